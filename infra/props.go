package infra

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"

	"github.com/fairlead/fairlead/pkg/names"
)

// Props configures a deployment. It must say whom to page, with AlarmTopic, AlarmEmail or NoAlarmTopic.
type Props struct {
	// Deployment gives every other name. The default is "fairlead".
	Deployment string
	// HostedZones are the Route 53 records that specs may claim, in up to 25 zones. The default is none.
	HostedZones []HostedZone
	// InternetFacing lets specs create internet-facing balancers.
	InternetFacing bool
	// NoBuiltInSteps leaves out the SSM documents for kubeadm, RKE2 and k3s, which
	// reconcile may otherwise run as root on nodes with the consent tag.
	NoBuiltInSteps bool
	// KubeadmSteps has no effect.
	//
	// Deprecated: the built-in steps are granted unless NoBuiltInSteps is set.
	KubeadmSteps bool
	// StepDocuments are SSM documents of your own that specs may name in nodes.steps, with the same power.
	StepDocuments []string
	// Schedule is the time between sweeps: one minute (the default), two or three.
	Schedule time.Duration
	// LogRetention defaults to one month.
	LogRetention awslogs.RetentionDays
	// PermissionsBoundary is set on each function's role.
	PermissionsBoundary awsiam.IManagedPolicy
	// Binaries is a folder of prebuilt arm64 functions, each <function>.zip or
	// <function>/bootstrap. Without it they are built from the module's source.
	Binaries string
	// AlarmTopic hears when an alarm starts and ends, and gets a message for each critical event.
	AlarmTopic awssns.ITopic
	// AlarmEmail is an address that gets the same, through a topic that the stack makes.
	AlarmEmail string
	// NoAlarmTopic says that it is no oversight to set neither.
	NoAlarmTopic bool
	// Dashboard adds a CloudWatch dashboard.
	Dashboard bool
}

// settings are props that have been checked and defaulted.
type settings struct {
	Props
	deployment names.Deployment
}

// toSettings checks the props and fills in the defaults. Its error names every mistake.
func (p Props) toSettings() (settings, error) {
	deployment, err := names.ParseDeployment(p.Deployment)
	errs := []error{err, checkStepDocuments(p.StepDocuments), p.checkWhomToPage()}
	s := settings{Props: p, deployment: deployment}
	s.LogRetention = cmp.Or(p.LogRetention, awslogs.RetentionDays_ONE_MONTH)
	s.Schedule = cmp.Or(p.Schedule, time.Minute)
	if s.Schedule%time.Minute != 0 || s.Schedule < time.Minute || s.Schedule > 3*time.Minute {
		errs = append(errs, fmt.Errorf("schedule %s: use 1, 2 or 3 minutes; a lifecycle hook times out unless a sweep renews it within 5", p.Schedule))
	}
	s.HostedZones, err = checkZones(p.HostedZones)
	return s, errors.Join(append(errs, err)...)
}

const deadLettersName = "dead-letters"

func (s settings) name(part string) string { return string(s.deployment) + "-" + part }

func (s settings) logGroup(function string) string { return s.deployment.LogGroup(function) }

func seconds(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }

func minutes(d time.Duration) awscdk.Duration { return awscdk.Duration_Minutes(new(d.Minutes())) }
