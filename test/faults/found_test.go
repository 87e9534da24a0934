package faults

import (
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// Each test here is a bug that a seed found, cut down to its cause.

func TestACorrectedHealthCheckIsNotBlamedForTheOneBefore(t *testing.T) {
	t.Parallel()
	const spec = "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, healthCheck: {path: %s}}]\n"
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		r.Stack.Stop(sim.Schedule)
		r.Putf(spec, "/missing")
		time.Sleep(time.Minute)
		r.Putf(spec, "/livez")
		r.Stack.Start(sim.Schedule)
		r.Converge()
		if path := r.Live("api").Listeners[0].TargetGroup.HealthCheck.Path; path != "/livez" {
			r.T.Errorf("the check's path is %s", path)
		}
	})
}

func TestANodeFromAWarmPoolIsHeldWhileEC2StillShowsItStopped(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(sim.Group{Name: rig.Group, Size: 2, WarmPool: 1, Tags: rig.Consent()})
		r.Boot(rig.Minimal)
		warm := r.Members(rig.Group, "Warmed:Stopped")[0].ID
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation == "DescribeInstances" {
				return sim.Fault{Stale: 10 * time.Second}
			}
			return sim.Fault{}
		})
		r.Scale(rig.Group, 3)
		r.MustAwait(10*time.Minute, "three nodes in service", func() bool { return len(r.Members(rig.Group, "InService")) == 3 })
		if !slices.ContainsFunc(r.Routes(r.Endpoint("api"), 6443), func(t sim.Target) bool { return t.ID == warm }) {
			r.T.Error("it went into service before it was healthy")
		}
	}, func(s *sim.Settings) { s.Facts.HookWhilePending = true })
}

func TestALongExcludedLastNodeStillWaitsForItsSuccessorWhenTheEventIsLost(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		only := r.Nodes(1)[0]
		r.Boot(rig.Minimal)
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.SetNode(only, func(n *sim.Node) { n.Tags[names.TagExclude] = "true" })
		time.Sleep(12 * time.Minute)
		r.Stack.Deliver(onlyTheSchedule)
		r.Replace(only)
		r.MustAwait(time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
		r.Unbroken(client)
	})
}

func TestALaunchFromAWarmPoolIsReleasedThoughNoLookSawItParked(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(sim.Group{Name: rig.Group, Size: 2, WarmPool: 1, Tags: rig.Consent(), Hooks: []sim.Hook{{Name: "theirs", Heartbeat: 90, Continue: true}}})
		r.Boot(rig.Minimal)
		r.Scale(rig.Group, 3)
		r.MustAwait(time.Hour, "a launch into the warm pool", func() bool { return len(r.Members(rig.Group, "Warmed:Pending:Wait")) > 0 })
		warm := r.Members(rig.Group, "Warmed:Pending:Wait")[0].ID
		time.Sleep(80 * time.Second)
		r.Stack.Stop()
		r.MustAwait(time.Hour, "a node to stop in the warm pool", func() bool { return len(r.Members(rig.Group, "Warmed:Stopped")) > 0 })
		r.Scale(rig.Group, 4)
		time.Sleep(30 * time.Second)
		r.Stack.Start()
		r.MustAwait(time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
		for _, h := range r.HookOutcomes() {
			if h.Instance == warm && h.Hook == names.Default.LaunchHook() && h.Expired {
				r.T.Errorf("the hook was left to time out: %+v", h)
			}
		}
	})
}

func TestALateEventWritesNoRecordsForAReleasedCluster(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		play(r, 1, func(s *story) {
			s.Nodes(2)
			s.offerTargetGroup()
			spec := fmt.Sprintf("%sexternal: [{targetGroupArn: %q}]\n", rig.Minimal, s.shared)
			s.Boot(spec)
			s.Stack.Deliver(func(e sim.Event) []time.Duration {
				if e.Source == "aws.ssm" {
					return []time.Duration{0, 10 * time.Minute}
				}
				return []time.Duration{0}
			})
			s.Put(spec + "state: released\n")
			time.Sleep(9 * time.Minute)
			records := regexp.MustCompile(`nodes#` + rig.Cluster)
			s.Observe(func(c sim.Call) {
				if put, ok := c.Input.(*dynamodb.PutItemInput); ok && records.MatchString(fmt.Sprint(put.Item[names.TableKey])) {
					s.T.Errorf("%v wrote records", c)
				}
			})
			time.Sleep(2 * time.Minute)
		})
	})
}

func TestALastNodeInStandbyDoesNotHoldUpATeardown(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		play(r, 1, func(s *story) {
			only := s.Nodes(1)[0]
			s.offerTargetGroup()
			spec := fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, deletionProtection: false}]\nexternal: [{targetGroupArn: %q}]\n", s.shared)
			s.Boot(spec)
			s.Standby(only)
			s.Put(spec + "state: absent\n")
			s.Until(30*time.Minute, "end to the teardown", func(status reconcile.Status) bool { return status.Finished })
		})
	})
}

func TestAHookIsNotReleasedBlindOnTheAgeOfAnEarlierWait(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Refresh(rig.Group, sim.RootVolume)
		time.Sleep(2 * time.Minute)
		again := r.Members(rig.Group, "ReplacingRootVolume:Wait")[0].ID
		// From here on the table keeps that wait's record, and no event says when a later one begins. No other node gets a turn.
		rig.Must(r.AutoScaling.CancelInstanceRefresh(r.T.Context(), &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: new(rig.Group)}))
		r.Stack.Stop(events.Register, events.Deregister)
		var blind atomic.Bool
		r.Intercept(func(c sim.Call) sim.Fault {
			return sim.Fault{Throttle: c.Operation == "PutItem" || blind.Load() && c.Operation == "DescribeTargetHealth"}
		})
		r.MustAwait(2*time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
		time.Sleep(10 * time.Minute)

		blind.Store(true)
		r.Replace(again)
		time.Sleep(100 * time.Second)
		if node, _ := r.Instance(again); node.Lifecycle != "Terminating:Wait" {
			r.T.Errorf("while no read shows its targets, the node is %q", node.Lifecycle)
		}
		r.Unbroken(client)
	})
}

func TestALateEventAndAFailedReadPutNoHookOnAReleasedCluster(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(2)
		r.Boot(rig.Minimal)
		r.Stack.Deliver(func(e sim.Event) []time.Duration {
			if e.Source == "aws.ssm" {
				return []time.Duration{0, 10 * time.Minute}
			}
			return []time.Duration{0}
		})
		r.Put(rig.Minimal + "state: released\n")
		time.Sleep(9 * time.Minute)
		r.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{Throttle: c.Operation == "DescribeInstances"} })
		time.Sleep(2 * time.Minute)
		if g, _ := r.Group(rig.Group); len(g.Hooks) > 0 {
			r.T.Errorf("the group has the hooks %+v", g.Hooks)
		}
	})
}
