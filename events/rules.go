// Package events says which events exist: the EventBridge rules that deliver
// them to each function, and how to read one.
package events

import (
	"time"

	"github.com/fairlead/fairlead/pkg/names"
)

// Function is one of the three Lambda functions.
type Function string

// The functions.
const (
	Register   Function = "register"
	Deregister Function = "deregister"
	Reconcile  Function = "reconcile"
)

const (
	// Timeout is each function's hard deadline. A lease outlasts it, and must
	// still have ended when the next minute's sweep starts.
	Timeout = 55 * time.Second
	// MaxAge is how long an event may wait for a free function. By then a sweep has done its work.
	MaxAge = 2 * time.Minute
)

const (
	sourceAutoScaling = "aws.autoscaling"
	sourceEC2         = "aws.ec2"
	sourceELB         = "aws.elasticloadbalancing"
	sourceSSM         = "aws.ssm"
	sourceSchedule    = "aws.events"

	typeLaunchHook    = "EC2 Instance-launch Lifecycle Action"
	typeTerminateHook = "EC2 Instance-terminate Lifecycle Action"
	typeLaunched      = "EC2 Instance Launch Successful"
	typeState         = "EC2 Instance State-change Notification"
	typeSpot          = "EC2 Spot Instance Interruption Warning"
	typeParameter     = "Parameter Store Change"
	typeAPICall       = "AWS API Call via CloudTrail"
	typeSchedule      = "Scheduled Event"
)

// Rule sends the events that match its pattern to a function.
type Rule struct {
	Name       string
	Function   Function
	Source     string
	DetailType string
	// Field, if set, is a field of the detail that must be one of Values, or start with Prefix.
	Field  string
	Values []string
	Prefix string
}

// Rules lists a deployment's rules, but for the schedule that runs Reconcile.
func Rules(deployment string) []Rule {
	d := names.Deployment(deployment)
	return []Rule{
		{Name: "LaunchHook", Function: Register, Source: sourceAutoScaling, DetailType: typeLaunchHook,
			Field: "LifecycleHookName", Values: []string{d.LaunchHook()}},
		{Name: "Launched", Function: Register, Source: sourceAutoScaling, DetailType: typeLaunched},
		{Name: "Running", Function: Register, Source: sourceEC2, DetailType: typeState,
			Field: "state", Values: []string{"running"}},
		{Name: "TerminateHook", Function: Deregister, Source: sourceAutoScaling, DetailType: typeTerminateHook,
			Field: "LifecycleHookName", Values: []string{d.TerminateHook()}},
		// Only Reconcile may send the step that comes before the node's drain.
		{Name: "TerminateHookCheck", Function: Reconcile, Source: sourceAutoScaling, DetailType: typeTerminateHook,
			Field: "LifecycleHookName", Values: []string{d.TerminateHook()}},
		{Name: "Stopped", Function: Deregister, Source: sourceEC2, DetailType: typeState,
			Field: "state", Values: []string{"stopping", "stopped", "shutting-down", "terminated"}},
		{Name: "SpotNotice", Function: Deregister, Source: sourceEC2, DetailType: typeSpot},
		{Name: "SpecChange", Function: Reconcile, Source: sourceSSM, DetailType: typeParameter,
			Field: "name", Prefix: d.Parameter(names.Specs) + "/"},
		{Name: "Approval", Function: Reconcile, Source: sourceSSM, DetailType: typeParameter,
			Field: "name", Prefix: d.Parameter(names.Approved) + "/"},
		// These come only where the account has a CloudTrail trail, and never for reads.
		{Name: "BalancerChange", Function: Reconcile, Source: sourceELB, DetailType: typeAPICall},
	}
}
