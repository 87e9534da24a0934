package scenarios

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func pagedWithin(r *rig.Rig, since time.Time, limit time.Duration) {
	r.T.Helper()
	if at := firstAlarm(r, since, names.MetricCritical); at.IsZero() || at.Sub(since) > limit {
		r.T.Errorf("want a page within %s; the first came at %s, and the story began at %s", limit, at, since)
	}
}

func neverCritical(r *rig.Rig) {
	r.T.Helper()
	for _, l := range r.Log() {
		if l.Msg == "finding" && l.Level == "ERROR" {
			r.T.Fatalf("a critical finding: %s", l.Raw)
		}
	}
}

// fewestHealthy lets time pass until done or the limit, and returns the fewest healthy targets that the API had meanwhile.
func fewestHealthy(r *rig.Rig, limit time.Duration, done func() bool) int {
	pool := apiPool(r).Name
	fewest := 1000
	_ = r.Await(limit, func() bool { // some callers only let time pass
		g, _ := r.TargetGroup(pool)
		fewest = min(fewest, len(slices.DeleteFunc(g.Targets, func(t sim.Target) bool { return t.State != "healthy" })))
		return done()
	})
	return fewest
}

func never() bool { return false }

func useImage(r *rig.Rig, good bool) { r.SetTemplate(rig.Group, func(n *sim.Node) { n.Sick = !good }) }

func TestARefreshToABadImageIsStoppedAndAGoodOneRepairsIt(t *testing.T) {
	for i, c := range []struct {
		strategy sim.Strategy
		batch    int
	}{{sim.LaunchFirst, 1}, {sim.TerminateFirst, 1}, {sim.TerminateFirst, 3}, {sim.RootVolume, 1}} {
		t.Run(fmt.Sprint(c.strategy, " by ", c.batch), func(t *testing.T) {
			nodeStory(t, uint64(21+i), 3, func(r *rig.Rig, _ []string) {
				client, start := r.Connect(sim.Client{Name: r.Endpoint("api")}), time.Now()
				useImage(r, false)
				r.RefreshInBatches(rig.Group, c.strategy, c.batch)
				if fewest := fewestHealthy(r, 45*time.Minute, never); fewest < 2 {
					r.T.Errorf("only %d nodes served at one time", fewest)
				}
				pagedWithin(r, start, 20*time.Minute)
				if refresh := r.Refreshes(rig.Group)[0]; refresh.CancelledBy == "" {
					r.T.Errorf("the refresh was not cancelled: %+v", refresh)
				}
				useImage(r, true)
				if c.batch == 1 {
					r.Roll(sim.LaunchFirst)
				} else { // two old nodes are still held, so the bad ones are replaced by hand
					for _, id := range inServiceIDs(r) {
						r.Replace(id)
					}
					awaitSettled(r)
				}
				awaitOnly(r, apiPool(r).Name, inServiceIDs(r)...)
				r.Unbroken(client)
			})
		})
	}
}

func TestACancelledRefreshEndsThoughAGoodNodeWaitsAtItsHook(t *testing.T) {
	nodeStory(t, 23, 3, func(r *rig.Rig, _ []string) {
		useImage(r, false)
		r.RefreshInBatches(rig.Group, sim.TerminateFirst, 3)
		r.MustAwait(time.Hour, "the cancel", func() bool { return r.Refreshes(rig.Group)[0].CancelledBy != "" })
		time.Sleep(time.Minute)
		if refresh, held := r.Refreshes(rig.Group)[0], r.Members(rig.Group, "Terminating:Wait"); refresh.Status != "Cancelled" || len(held) == 0 {
			r.T.Errorf("the refresh is %s, so that no other can start, with %d nodes held", refresh.Status, len(held))
		}
	})
}

func TestTwoNodesReplacedAtOnceLeaveOneAtATime(t *testing.T) {
	nodeStory(t, 25, 3, func(r *rig.Rig, nodes []string) {
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Boot = 7 * time.Minute })
		r.Replace(nodes[0])
		r.Replace(nodes[1])
		if fewest := fewestHealthy(r, time.Hour, func() bool { return r.Settled(rig.Group) }); fewest < 2 || !r.Settled(rig.Group) {
			r.T.Errorf("%d nodes served at the worst time, and the roll has ended: %t", fewest, r.Settled(rig.Group))
		}
		r.Unbroken(client)
	})
}

// Turns go by instance id, so a function that has also seen the second node terminate would give the turn to that one.
func TestANodeThatTerminatesWhileAnotherIsBeingTakenOutGetsNoTurnAsWell(t *testing.T) {
	nodeStory(t, 31, 3, func(r *rig.Rig, nodes []string) {
		first, second := slices.Max(nodes), slices.Min(nodes)
		var slowed atomic.Bool
		r.Intercept(func(c sim.Call) sim.Fault {
			if in, ok := c.Input.(*elb.DeregisterTargetsInput); !ok || *in.Targets[0].Id != first {
				return sim.Fault{}
			}
			if !slowed.Swap(true) {
				r.Replace(second)
			}
			return sim.Fault{Delay: 4 * time.Second}
		})
		r.Replace(first)
		if fewest := fewestHealthy(r, time.Hour, func() bool { return r.Settled(rig.Group) }); fewest < 2 || !slowed.Load() || !r.Settled(rig.Group) {
			r.T.Errorf("%d nodes served at the worst time; a call was slow: %t; the roll has ended: %t", fewest, slowed.Load(), r.Settled(rig.Group))
		}
	})
}

func TestANodeStaysGuardedIfTheOnlyFunctionThatSawItHealthyIsKilled(t *testing.T) {
	nodeStory(t, 32, 3, func(r *rig.Rig, _ []string) {
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Boot = 4 * time.Minute })
		r.Scale(rig.Group, 4)
		time.Sleep(3 * time.Minute) // sweeps note that the new node has not served
		r.Stack.Stop()
		time.Sleep(10 * time.Minute)
		young := r.Members(rig.Group)[3].ID
		awaitState(r, 0, apiPool(r).Name, young, "healthy")
		r.Replace(young)
		r.Intercept(func(c sim.Call) sim.Fault {
			in, ok := c.Input.(*elb.DeregisterTargetsInput)
			return sim.Fault{KillAfter: ok && *in.Targets[0].Id == young}
		})
		r.Stack.Start()
		awaitState(r, 2*time.Minute, apiPool(r).Name, young, "draining")
		useImage(r, false)
		r.Scale(rig.Group, 9) // the floor is now out of reach
		time.Sleep(10 * time.Minute)
		if n, _ := r.Instance(young); n.Lifecycle != "Terminating:Wait" {
			r.T.Errorf("the node is %q", n.Lifecycle)
		}
	})
}

func TestAGoodRollNeverQueuesAndPagesNobody(t *testing.T) {
	for i, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst} {
		t.Run(string(strategy), func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(26+i), func(r *rig.Rig) {
				r.Nodes(3)
				r.Boot(rig.Minimal)
				r.Roll(strategy)
				for _, h := range r.HookOutcomes() {
					if h.Terminate {
						heldFor(r, h, 0, 5*time.Minute+30*time.Second) // the drain, and no wait before it
					}
				}
				neverCritical(r)
			}, func(s *sim.Settings) { s.Facts.RefreshIgnoresTerminating = false })
		})
	}
}

func TestAForcedNodeLeavesAStalledRoll(t *testing.T) {
	nodeStory(t, 28, 3, func(r *rig.Rig, nodes []string) {
		useImage(r, false)
		r.Replace(nodes[0])
		r.Replace(nodes[1])
		held := max(nodes[0], nodes[1])
		if f := r.Finding(finding.RollStalled); f.Resource.String() != "instance/"+held {
			r.T.Errorf("the finding is about the wrong node: %v", f)
		}
		awaitState(r, 0, apiPool(r).Name, held, "healthy")
		tagNode(r, held, names.TagExclude, names.ExcludeForce)
		start := time.Now()
		if h := hookEnd(r, "fairlead-terminate", held); h.Expired || time.Since(start) > 7*time.Minute {
			r.T.Errorf("after %s: %+v", time.Since(start), h)
		}
	})
}

func TestAGroupThatRetainsKeepsANeededNodePastTheQueuesEnd(t *testing.T) {
	t.Parallel()
	rig.Run(t, 29, func(r *rig.Rig) {
		nodes := r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Retain: true, Tags: rig.Consent()})
		r.Boot("nodes: {autoScalingGroups: [cp], queueTimeout: 12m}\nloadBalancers: [{name: api}]")
		client, held := r.Connect(sim.Client{Name: r.Endpoint("api")}), max(nodes[0], nodes[1])
		useImage(r, false)
		r.Replace(nodes[0])
		r.Replace(nodes[1])
		fewest := fewestHealthy(r, 22*time.Minute, never)
		if node, _ := r.Instance(held); fewest < 2 || node.Lifecycle != "Terminating:Retained" {
			r.T.Errorf("%d nodes served at the worst time, and the second is %s", fewest, node.Lifecycle)
		}
		r.Finding(finding.RollStalled)
		useImage(r, true)
		r.Replace(slices.DeleteFunc(inServiceIDs(r), func(id string) bool { return id == nodes[2] })[0])
		awaitState(r, 20*time.Minute, apiPool(r).Name, held, "")
		r.Unbroken(client)
	})
}

func TestTheOnlyNodeIsHeldThoughItsFirstHeartbeatIsRefused(t *testing.T) {
	nodeStory(t, 30, 1, func(r *rig.Rig, nodes []string) {
		client, refused := r.Connect(sim.Client{Name: r.Endpoint("api")}), 0
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation != "RecordLifecycleActionHeartbeat" || len(r.HookOutcomes()) == 0 || time.Since(r.HookOutcomes()[0].Start) > 25*time.Second {
				return sim.Fault{}
			}
			refused++
			return sim.Fault{Err: sim.Refusal("ValidationError", "No active Lifecycle Action found with instance ID "+nodes[0])}
		})
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Boot = 6 * time.Minute })
		time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute + 50*time.Second))) // a sweep is about to start
		r.Replace(nodes[0])
		heldFor(r, hookEnd(r, "fairlead-terminate", nodes[0]), 6*time.Minute, 20*time.Minute)
		if refused == 0 {
			r.T.Error("no heartbeat was refused")
		}
		r.Unbroken(client)
	})
}
