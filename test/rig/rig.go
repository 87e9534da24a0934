// Package rig runs Fairlead in a simulated account, under the IAM policies that the stack synthesises.
package rig

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/demo"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/test/policies"
)

// Cluster is the cluster that the rig's methods act on, and Group its usual Auto Scaling group.
const (
	Cluster = "prod"
	Group   = "cp"
)

// Functions are the three functions.
var Functions = []events.Function{events.Register, events.Deregister, events.Reconcile}

// Records are the names in Zone that the stack grants.
var Records = policies.Records

// Consent returns the tag by which an owner offers something to the deployment.
func Consent() sim.Tags { return sim.Tags{names.TagAllow: string(names.Default)} }

// Rig is a world with Fairlead deployed in it.
type Rig struct {
	*sim.World
	T     *testing.T
	Stack *sim.Deployment
	// Zone is the id of the hosted zone example.com.
	Zone string
	// Engine and the clients have the operator's credentials, for reading status and for hand edits.
	Engine      *reconcile.Engine
	ELB         *elb.Client
	Classic     *classic.Client
	EC2         *ec2.Client
	AutoScaling *autoscaling.Client
	Route53     *route53.Client
	SSM         *ssm.Client

	approving bool
	log       logBuffer
	lastPlan  atomic.Pointer[madePlan]
}

// Run runs a test body, called a story, in simulated time. If it fails, the timeline, the functions' log and the last plan are printed.
func Run(t *testing.T, seed uint64, story func(*Rig), adjust ...func(*sim.Settings)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := sim.New(seed, adjust...)
		cfg := w.Config(sim.Operator)
		r := &Rig{
			World: w, T: t, Zone: w.AddHostedZone("example.com"), Engine: reconcile.New(cfg, names.Default, slog.New(slog.DiscardHandler)),
			ELB: elb.NewFromConfig(cfg), Classic: classic.NewFromConfig(cfg), EC2: ec2.NewFromConfig(cfg),
			AutoScaling: autoscaling.NewFromConfig(cfg), Route53: route53.NewFromConfig(cfg), SSM: ssm.NewFromConfig(cfg),
		}
		defer r.finish(recordDecisions(w))
		r.Stack = demo.Install(w, names.Default, slog.New(planCatcher{slog.NewJSONHandler(&r.log, nil), &r.lastPlan}))
		for _, preset := range spec.BuiltInSteps {
			name := names.Default.BuiltInSteps(string(preset))
			r.Check(w.AddDocument(name, policies.Document(name)))
		}
		for _, f := range Functions {
			r.Check(w.Restrict(r.Stack.Caller(f), policies.Full().Policy(string(f), r.Zone)))
		}
		story(r)
	})
}

func (r *Rig) finish(writeDecisions func() error) {
	r.Close()
	if err := writeDecisions(); err != nil {
		r.T.Error(err)
	}
	recordUsedGrants(r)
	if r.T.Failed() {
		r.T.Log("what happened:\n" + r.Story())
		r.T.Log(r.LastPlan())
	}
}

// Check fails the story on an error.
func (r *Rig) Check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Must returns an SDK call's output, for set-up and hand edits that the story depends on.
func Must[T any](out T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("the story's own call failed: %v", err))
	}
	return out
}
