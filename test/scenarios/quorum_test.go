package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func expectMembers(r *rig.Rig, want int) {
	r.T.Helper()
	if voters, _ := r.Voters(); len(voters) != want {
		r.T.Errorf("etcd has the voters %v, want %d", voters, want)
	}
}

func expectNoPage(r *rig.Rig, since time.Time) {
	r.T.Helper()
	if got := pages(r, since); len(got) > 0 {
		r.T.Errorf("someone was paged: %q", got)
	}
}

func TestTheReadmesSpecKeepsTheQuorum(t *testing.T) {
	for name, c := range map[string]struct {
		from, to int
		change   func(*rig.Rig)
	}{
		"three are refreshed, terminating first": {3, 3, func(r *rig.Rig) { r.Roll(sim.TerminateFirst) }},
		"one is refreshed":                       {1, 1, func(r *rig.Rig) { r.Roll(sim.TerminateFirst) }},
		"three are scaled to one":                {3, 1, func(r *rig.Rig) { r.Scale(rig.Group, 1) }},
		"five are refreshed at 200%":             {5, 5, func(r *rig.Rig) { r.RefreshInBatches(rig.Group, sim.LaunchFirst, 5) }},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, 1, func(r *rig.Rig) {
				r.EtcdNodes(c.from)
				r.Boot(rig.Minimal)
				client, start := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second}), time.Now()
				c.change(r)
				expectEtcdWhole(r)
				expectMembers(r, c.to)
				r.Unbroken(client)
				expectNoPage(r, start)
			})
		})
	}
}

func TestARollThatStartsBeforeTheBalancerServesKeepsTheQuorum(t *testing.T) {
	for _, size := range []int{1, 3} {
		rig.Run(t, 1, func(r *rig.Rig) {
			ids := r.EtcdNodes(size)
			r.Put(quickSteps)
			time.Sleep(10 * time.Second)
			for _, id := range ids {
				r.Replace(id)
			}
			expectEtcdWhole(r)
			expectMembers(r, size)
		}, quickBalancers)
	}
}

func TestAScaleToZeroThatIsUndoneEndsWithThreeMembers(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.EtcdNodes(3)
		r.Boot(rig.Minimal)
		r.Scale(rig.Group, 0)
		time.Sleep(time.Minute)
		r.Scale(rig.Group, 3)
		expectEtcdWhole(r)
		expectMembers(r, 3)
	})
}

func TestADroppedGroupKeepsItsHooksWhileItHasMembers(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(sim.Group{Name: "blue", Size: 3, Tags: rig.Consent(), Node: rig.EtcdNode()})
		r.Boot(strings.Replace(rig.Minimal, "[cp]", "[blue]", 1))
		client := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
		r.AddGroup(sim.Group{Name: rig.Group, Tags: rig.Consent(), Node: rig.EtcdNode()})
		r.PutApproved(rig.Minimal)
		r.Scale(rig.Group, 3)
		time.Sleep(10 * time.Minute)
		r.Scale("blue", 0)
		expectEtcdWhole(r)
		expectMembers(r, 3)
		r.Unbroken(client)
		r.MustAwait(time.Hour, "the hooks to leave the old group", func() bool { g, _ := r.Group("blue"); return len(g.Hooks) == 0 })
	})
}

func TestASwapOfGroupsEndsBeforeTerraformGivesUp(t *testing.T) {
	for seed := range uint64(3) {
		rig.Run(t, seed+1, func(r *rig.Rig) {
			tags := rig.Consent()
			tags["role"] = "cp"
			r.AddGroup(sim.Group{Name: "old", Size: 3, Tags: tags, Node: rig.EtcdNode()})
			r.Boot("nodes: {autoScalingGroupTags: {role: cp}}\nloadBalancers: [{name: api}]\n")
			client := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
			r.AddGroup(sim.Group{Name: rig.Group, Tags: tags, Node: rig.EtcdNode()})
			r.Scale(rig.Group, 3)
			r.MustAwait(time.Hour, "six healthy nodes", func() bool { return len(r.Routes(r.Endpoint("api"), 6443)) == 6 })
			r.Scale("old", 0)
			r.MustAwait(10*time.Minute, "the old group to empty", func() bool { return len(r.Members("old")) == 0 })
			expectEtcdWhole(r)
			r.Unbroken(client)
		})
	}
}

func TestAHungAgentDoesNotHoldUpTheEvictionOfADeadNode(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		r.Replace(ids[0])
		r.MustAwait(time.Hour, "a drain", func() bool { return anyTarget(r, "draining") })
		r.SetNode(ids[2], func(n *sim.Node) { n.Agent = sim.AgentHangs })
		r.Terminate(ids[1])
		r.MustAwait(10*time.Minute, "the dead node's eviction", func() bool {
			return !slices.ContainsFunc(r.Etcd(rig.EtcdName).Members, func(m sim.EtcdMember) bool { return m.Instance == ids[1] })
		})
		r.SetNode(ids[2], func(n *sim.Node) { n.Agent = "" })
		expectEtcdWhole(r)
	})
}

func anyTarget(r *rig.Rig, state string) bool {
	return slices.ContainsFunc(r.TargetGroups()[0].Targets, func(t sim.Target) bool { return t.State == state })
}

func TestEtcdIsWholeAgainWhileAZoneIsOut(t *testing.T) {
	for seed := range uint64(3) {
		etcdStory(t, seed+1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
			lost, _ := r.Instance(ids[0])
			r.FailZone(lost.Zone)
			r.MustAwait(30*time.Minute, "three members, without the lost one", func() bool {
				voters, whole := r.Voters()
				return whole && len(voters) == 3 && !slices.Contains(voters, lost.ID)
			})
		})
	}
}

func TestADetachedNodeIsNotTakenForDeadWhileEC2CannotBeRead(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "DescribeInstances" {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		r.Detach(ids[0])
		time.Sleep(10 * time.Minute)
		if slices.ContainsFunc(r.Commands(), func(c sim.Command) bool { return c.Parameters["Action"] == "evict" }) {
			r.T.Error("an eviction was sent")
		}
	})
}

func TestAMemberOnASecondInterfaceIsEvicted(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		node := rig.EtcdNode()
		node.EtcdOnSecondInterface = true
		ids := r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: node})
		r.Boot(quickSteps)
		r.Replace(ids[0])
		expectEtcdWhole(r)
		r.Terminate(ids[1])
		time.Sleep(time.Minute)
		expectEtcdWhole(r)
	}, quickBalancers)
}

func TestAnAccountThatLaunchesFirstHealsAfterANodeDies(t *testing.T) {
	for name, kill := range map[string]func(*rig.Rig, string){"stopped": (*rig.Rig).Stop, "terminated": (*rig.Rig).Terminate} {
		t.Run(name, func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
				r.Set(func(s *sim.Settings) { s.LaunchBeforeTerminate = true })
				kill(r, ids[0])
				time.Sleep(time.Minute)
				expectEtcdWhole(r)
				expectMembers(r, 3)
			})
		})
	}
}

func TestANodeThatAZonalShiftAvoidsDoesNotCountTowardsTheFloor(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.EtcdNodes(3)
		r.Boot(strings.Replace(quickSteps, "name: api", "name: api, attributes: {zonal_shift.config.enabled: true}", 1))
		client := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
		shifted, _ := r.Instance(ids[0])
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Boot = 20 * time.Minute })
		end := r.ShiftAwayFrom(shifted.Zone)
		r.Replace(ids[1])
		time.Sleep(5 * time.Minute)
		if state := stateIn(r, apiPool(r).Name, ids[1]); state != "healthy" {
			r.T.Errorf("the node is %q, which leaves clients only one other", state)
		}
		end()
		expectEtcdWhole(r)
		r.Unbroken(client)
	}, quickBalancers)
}

func TestCommandsThatCannotBeListedOnOneNodeStopNoOtherStep(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, client *sim.Traffic) {
		r.Intercept(func(c sim.Call) (f sim.Fault) {
			if in, ok := c.Input.(*ssm.ListCommandInvocationsInput); ok && *in.InstanceId == ids[2] {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		r.Replace(ids[0])
		expectEtcdWhole(r)
		r.Unbroken(client)
	})
}

func TestKopsNodesGoOneAtATimeWhateverTheirNumber(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		var ids []string
		for _, name := range []string{"a", "b", "c"} {
			ids = append(ids, r.AddGroup(sim.Group{Name: name, Size: 1, Tags: rig.Consent()})...)
		}
		r.AddGroup(sim.Group{Name: "api-only", Size: 3, Tags: rig.Consent()})
		r.Boot("nodes: {autoScalingGroups: [a, b, c, api-only], steps: none}\nloadBalancers: [{name: api}]\n")
		r.Replace(ids[0])
		r.Replace(ids[1])
		time.Sleep(time.Minute)
		if draining := slices.DeleteFunc(r.TargetGroups()[0].Targets, func(t sim.Target) bool { return t.State != "draining" }); len(draining) != 1 {
			r.T.Errorf("want one node draining, got %v", draining)
		}
	})
}

func TestAnotherTerminateHookIsNamed(t *testing.T) {
	for continues, says := range map[bool]string{true: `"drain-pods" waits side by side`, false: `"drain-pods" times out, after 15m0s, AWS ends the node at once`} {
		rig.Run(t, 1, func(r *rig.Rig) {
			r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: rig.EtcdNode(), Hooks: []sim.Hook{{Name: "drain-pods", Terminate: true, Heartbeat: 900, Continue: continues}}})
			r.Boot(rig.Minimal)
			if f := r.Finding(finding.OtherHook); !strings.Contains(f.Cause, says) {
				r.T.Errorf("the finding does not say %q: %v", says, f)
			}
		})
	}
}

func TestAScaleInDuringTheFirstBootKeepsTheQuorum(t *testing.T) {
	for _, hooks := range [][]sim.Hook{nil, {{Name: "drain-pods", Terminate: true, Heartbeat: 900, Continue: true}}} {
		for _, after := range []time.Duration{15 * time.Second, time.Minute, 2 * time.Minute} {
			t.Run(fmt.Sprint(len(hooks), " other hooks, after ", after), func(t *testing.T) {
				rig.Run(t, 1, func(r *rig.Rig) {
					n := rig.EtcdNode()
					n.Boot = 2 * time.Minute
					r.AddGroup(sim.Group{Name: rig.Group, Tags: rig.Consent(), Node: n, Hooks: hooks})
					r.Put(rig.Minimal)
					time.Sleep(6 * time.Minute)
					r.Scale(rig.Group, 3)
					time.Sleep(after)
					r.Scale(rig.Group, 1)
					expectEtcdWhole(r)
				})
			})
		}
	}
}

// The new nodes have no member to evict when they begin to terminate, and the other hook gives them the time to join.
func TestNewNodesBehindAnotherHookCannotOutvoteTheRest(t *testing.T) {
	for name, c := range map[string]struct{ size, extra, retired int }{
		"three become six, and three again":        {3, 3, 0},
		"two become four, and two again":           {2, 2, 0},
		"two become three, and then one":           {2, 1, 1},
		"three become five, and then two, at once": {3, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, 1, func(r *rig.Rig) {
				slow := rig.EtcdNode()
				slow.Boot = 4 * time.Minute
				old := r.AddGroup(sim.Group{Name: rig.Group, Size: c.size, Tags: rig.Consent(), Node: slow, Hooks: []sim.Hook{{Name: "drain-pods", Terminate: true, Heartbeat: 900}}})
				r.Boot(quickSteps)
				r.Scale(rig.Group, c.size+c.extra)
				r.MustAwait(time.Minute, "the new nodes to launch", func() bool { return len(r.Members(rig.Group, "Pending:Wait")) == c.extra })
				time.Sleep(30 * time.Second)
				for _, n := range r.Members(rig.Group, "Pending:Wait") {
					r.Retire(n.ID)
				}
				for _, id := range old[:c.retired] {
					r.Retire(id)
				}
				expectEtcdWhole(r)
				expectMembers(r, c.size-c.retired)
			}, quickBalancers)
		})
	}
}

func TestWhereStepsCannotRunARollStopsAndPages(t *testing.T) {
	for name, c := range map[string]struct {
		node sim.Node
		says string
	}{
		"no agent":       {sim.Node{Etcd: rig.EtcdName, Tags: rig.Consent(), Agent: sim.NoAgent}, "SSM agent"},
		"no consent tag": {sim.Node{Etcd: rig.EtcdName, Tags: sim.Tags{}}, "lacks the tag"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, 1, func(r *rig.Rig) {
				ids := r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: c.node})
				start := time.Now()
				r.Boot(quickSteps)
				if f := r.Finding(finding.NodeUnchecked); f.Severity != finding.Warning || !strings.Contains(f.Cause, c.says) || !strings.Contains(f.Remedy, "steps: none") {
					r.T.Errorf("at rest: %v", f)
				}
				expectNoPage(r, start)
				client, start := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 5 * time.Second}), time.Now()
				r.Refresh(rig.Group, sim.TerminateFirst)
				r.Finding(finding.RefreshCancelled)
				pagedWithin(r, start, 20*time.Minute)
				for _, id := range ids {
					if n, _ := r.Instance(id); n.State != "running" {
						r.T.Errorf("%s is %s", id, n.State)
					}
				}
				r.Unbroken(client)
			}, quickBalancers)
		})
	}
}

func TestAnotherClustersGroupGetsNoClient(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		tagged := func(cluster string) sim.Tags {
			tags := rig.Consent()
			tags["role"], tags["kubernetes.io/cluster/"+cluster] = "cp", "owned"
			return tags
		}
		r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: tagged("prod"), Node: rig.EtcdNode()})
		r.Boot("nodes: {autoScalingGroupTags: {role: cp}}\nloadBalancers: [{name: api}]\n")
		client, start := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second}), time.Now()
		theirs := r.AddGroup(sim.Group{Name: "staging", Size: 3, Tags: tagged("staging"), Node: sim.Node{Etcd: "staging"}})
		time.Sleep(10 * time.Minute)
		served := r.Unbroken(client).Served
		if slices.ContainsFunc(theirs, func(id string) bool { return served[id] > 0 }) || !strings.Contains(r.Finding(finding.OtherCluster).Resource.Name, "staging") {
			r.T.Errorf("the connections went to %v", served)
		}
		pagedWithin(r, start, 5*time.Minute)
	})
}

func TestFiveHundredNodesAreScaledToThreeWithNoFalseFinding(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Stack.Stop()
		r.Nodes(500)
		time.Sleep(time.Minute) // the nodes were there before Fairlead, which gets none of their events
		r.Stack.Start()
		r.Boot("nodes: {autoScalingGroups: [cp], max: 500, steps: none}\nloadBalancers: [{name: api}]\n")
		r.Set(func(s *sim.Settings) { s.Limits = sim.Limits{Rates: true, Concurrency: 10} })
		start := time.Now()
		r.Scale(rig.Group, 3)
		r.MustAwait(time.Hour, "the scale-in", func() bool { return r.Settled(rig.Group) })
		r.Converge()
		expectNoPage(r, start)
		if strings.Contains(strings.Join(r.RawLog(), ""), string(finding.DiedDraining)) {
			r.T.Error("a node was said to have died while draining")
		}
	})
}
