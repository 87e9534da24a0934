package sim_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/sim"
)

func (a account) deploy(work func(context.Context, *ssm.Client)) *sim.Deployment {
	return a.Deploy("fairlead", func(_ events.Function, cfg aws.Config) sim.Handler {
		client := ssm.NewFromConfig(cfg)
		return func(ctx context.Context, _ json.RawMessage) error {
			if work != nil {
				work(ctx, client)
			}
			return nil
		}
	})
}

func write(ctx context.Context, client *ssm.Client, name string) {
	_, _ = client.PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Value: new("x"), Type: "String", Overwrite: new(true)})
}

func TestEventsReachTheirFunctionsAndDecode(t *testing.T) {
	story(t, func(a account) {
		a.deploy(nil).Stop(sim.Schedule)
		a.AddGroup(sim.Group{Name: "cp", Hooks: append([]sim.Hook{
			{Name: "fairlead-launch", Heartbeat: 30, Continue: true}, {Name: "fairlead-terminate", Terminate: true, Heartbeat: 30},
		}, bothHooks...)})
		a.put("/fairlead/clusters/a", "x")
		a.put("/other/clusters/a", "x")
		a.Scale("cp", 1)
		a.settle()
		a.Scale("cp", 0)
		time.Sleep(5 * time.Minute)
		var got []string
		for _, inv := range a.Invocations() {
			got = append(got, fmt.Sprint(inv.Function, ":", must(events.Decode("fairlead", inv.Function, inv.Payload)).Kind))
		}
		is(a, "events", strings.Join(got, " "), "reconcile:spec-change register:node-change register:launch-hook register:node-change "+
			"deregister:terminate-hook reconcile:terminate-hook deregister:node-change deregister:node-change")
	})
}

func TestScriptedFaults(t *testing.T) {
	for fault, want := range map[sim.Fault]struct {
		written, attempts int
		end               error
	}{
		{}:                        {3, 3, nil},
		{KillBefore: true}:        {1, 2, sim.ErrKilled},
		{KillAfter: true}:         {2, 2, sim.ErrKilled},
		{LoseReply: true}:         {3, 5, nil},
		{Throttle: true}:          {2, 5, nil},
		{Err: sim.ErrUnavailable}: {2, 5, nil},
		{Delay: time.Minute}:      {1, 1, sim.ErrTimedOut},
	} {
		story(t, func(a account) {
			d := a.deploy(func(ctx context.Context, client *ssm.Client) {
				for _, name := range []string{"/x/1", "/x/2", "/x/3"} {
					write(context.WithoutCancel(ctx), client, name)
				}
			})
			d.Stop(sim.Schedule)
			a.Intercept(func(c sim.Call) sim.Fault {
				if *c.Input.(*ssm.PutParameterInput).Name == "/x/2" {
					return fault
				}
				return sim.Fault{}
			})
			err := d.Invoke(events.Reconcile, nil)
			time.Sleep(time.Minute)
			if written, attempts := len(a.Parameters("/x/")), len(a.Calls()); written != want.written || attempts != want.attempts || !errors.Is(err, want.end) {
				a.t.Errorf("%+v: %d written in %d attempts, ending in %v; want %v", fault, written, attempts, err, want)
			}
		})
	}
}

func TestThrottledEventsExpire(t *testing.T) {
	story(t, func(a account) {
		a.Set(func(s *sim.Settings) { s.Limits.Concurrency = 1 })
		a.deploy(func(context.Context, *ssm.Client) { time.Sleep(50 * time.Second) }).Stop(sim.Schedule)
		for range 10 {
			a.put("/fairlead/clusters/a", "x")
		}
		time.Sleep(10 * time.Minute)
		n := len(a.Invocations())
		is(a, "two or three of ten fit into the maximum age", n == 2 || n == 3, true)
	})
}

func TestELBAllowsABurstOfForty(t *testing.T) {
	story(t, func(a account) {
		a.Set(func(s *sim.Settings) { s.Limits.Rates = true })
		client := elb.NewFromConfig(a.Config("greedy"), func(o *elb.Options) { o.RetryMaxAttempts = 1 })
		var calls sync.WaitGroup
		for range 100 {
			calls.Go(func() { _, _ = client.DescribeLoadBalancers(a.t.Context(), &elb.DescribeLoadBalancersInput{}) })
		}
		calls.Wait()
		codes := map[string]int{}
		for _, c := range a.Calls() {
			codes[codeOf(nil, c.Err)]++
		}
		is(a, "answers", fmt.Sprint(codes), "map[ThrottlingException:60 ok:40]")
	})
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	trace := func(seed uint64) (text string) {
		synctest.Test(t, func(t *testing.T) {
			a := open(t, sim.New(seed, func(s *sim.Settings) {
				s.Limits = sim.Limits{Rates: true, Concurrency: 2}
				s.Faults = sim.Faults{LostEvents: .1, RepeatedEvents: .3, LateEvents: .2, Errors: .1, Throttles: .1, LostReplies: .1, Kills: .02, Stalls: .02}
			}))
			a.deploy(func(ctx context.Context, client *ssm.Client) {
				var calls sync.WaitGroup
				for n := range 5 {
					calls.Go(func() { write(ctx, client, fmt.Sprint("/x/", n)) })
				}
				calls.Wait()
			})
			b, _ := a.serving()
			client := a.Connect(sim.Client{Name: b.dns})
			a.Refresh("cp", sim.LaunchFirst)
			a.settle()
			text = fmt.Sprint(a.Timeline(), a.Calls(), a.Dump(), client.Stop().Failures)
		})
		return text
	}
	for seed := range uint64(10) {
		if first := trace(seed); first != trace(seed) || first == trace(seed+1) {
			t.Errorf("seed %d does not give one trace of its own", seed)
		}
	}
}
