package etcd_test

import (
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/steps"
)

func withSteps(stories []nodestory.Story) []nodestory.Story {
	for i, s := range stories {
		stories[i].Given = func(w *nodestory.World) { w.WithSteps(); s.Given(w) }
	}
	return stories
}

func TestALeavingNodesSteps(t *testing.T) {
	const held = "heartbeat terminate a"
	drained := func(done ...steps.Action) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.Terminating("a")
			w.Target("api", "a", "")
			for _, action := range done {
				w.Ran(action, steps.Drained, "a", steps.Done)
			}
		}
	}
	nodestory.Tell(t, withSteps([]nodestory.Story{
		{"a sound cluster runs none", func(*nodestory.World) {}, ""},
		{"a node serves on until a survivor has checked etcd", func(w *nodestory.World) { w.Terminating("a") }, held + "; run-step a check (terminating) on b"},
		{"and then drains", func(w *nodestory.World) {
			w.Terminating("a")
			w.Ran(steps.Check, steps.Terminating, "a", steps.Done)
		}, held + "; deregister api a"},
		{"a step that is running is not sent again", func(w *nodestory.World) {
			w.Terminating("a")
			w.Ran(steps.Check, steps.Terminating, "a", steps.Running)
		}, held},
		{"one that keeps failing is tried again, and is a finding", func(w *nodestory.World) {
			w.Terminating("a")
			for range 3 {
				w.Ran(steps.Check, steps.Terminating, "a", steps.Failed)
			}
		}, held + "; run-step a check (terminating) on b, try 4; step-failing a"},
		{"a function that has not read the commands only holds the hook", func(w *nodestory.World) {
			w.Terminating("a")
			w.Snapshot.Commands = snapshot.Commands{}
		}, held},
		{"once it has drained, etcd is checked again", drained(), held + "; run-step a check (drained) on b"},
		{"then the node leaves", drained(steps.Check), held + "; run-step a leave (drained) on a"},
		{"then a survivor evicts it", drained(steps.Check, steps.Leave), held + "; run-step a evict (drained) on b"},
		{"then its hook is released", drained(steps.Check, steps.Leave, steps.Evict), "release terminate a"},
		{"a node that can't run its step is evicted without it", func(w *nodestory.World) {
			drained(steps.Check)(w)
			w.Snapshot.Commands.Online = []string{"b"}
		}, held + "; run-step a evict (drained) on b"},
		{"an eviction that keeps failing holds it only until queueTimeout", func(w *nodestory.World) {
			w.Spec.Nodes.QueueTimeout = 20 * time.Minute
			drained(steps.Check, steps.Leave)(w)
			w.After(0)
			w.Now = w.Now.Add(30 * time.Minute)
			w.Ran(steps.Evict, steps.Drained, "a", steps.Failed)
		}, "release terminate a"},
		{"after a long drain, a group that retains is told to before AWS ends the wait", func(w *nodestory.World) {
			w.Spec.Nodes.Drain, w.Group("cp").Retains = time.Hour, true
			drained(steps.Check, steps.Leave)(w)
			w.Ran(steps.Evict, steps.Drained, "a", steps.Running)
			w.Record("a", func(r *node.Record) {
				r.Phase, r.Since, r.TerminateHook.Since = node.LeavingEtcd, w.Now.Add(-3*time.Minute), w.Now.Add(-499*time.Minute)
			})
		}, "abandon terminate a"},
		{"a forced node gets one try at an eviction", func(w *nodestory.World) {
			drained()(w)
			w.Instance("a").Tags[names.TagExclude] = names.ExcludeForce
		}, "run-step a evict (drained) on b"},
		{"and no more", func(w *nodestory.World) {
			drained()(w)
			w.Instance("a").Tags[names.TagExclude] = names.ExcludeForce
			w.Ran(steps.Evict, steps.Drained, "a", steps.Failed)
		}, "release terminate a"},
	}))
}

func TestATerminatedNodesEviction(t *testing.T) {
	nodestory.Tell(t, withSteps([]nodestory.Story{
		{"a survivor evicts it", func(w *nodestory.World) { w.TerminatedUnseen() }, "run-step a evict (terminated) on b"},
		{"once", func(w *nodestory.World) {
			w.TerminatedUnseen()
			w.Ran(steps.Evict, steps.Terminated, "a", steps.Done)
		}, ""},
		{"not again after the eviction at its hook", func(w *nodestory.World) {
			w.Ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.TerminatedUnseen()
		}, ""},
		{"unless it may have joined only after that", func(w *nodestory.World) {
			w.Ledger.Steps.Nodes[0].State = etcd.Unchecked
			w.Ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.TerminatedUnseen()
		}, "run-step a evict (terminated) on b"},
		{"the script is told if a running instance has its address", func(w *nodestory.World) {
			w.TerminatedUnseen()
			w.Instance("x").IPv4 = "10.0.0.1"
		}, "run-step a evict (replaced) on b"},
		{"it waits while a stopped instance has its address", func(w *nodestory.World) {
			w.TerminatedUnseen()
			w.Instance("x").IPv4, w.Instance("x").Power = "10.0.0.1", snapshot.NotRunning
		}, ""},
		{"but not for one in the warm pool, which may stay there for good", func(w *nodestory.World) {
			w.TerminatedUnseen()
			warm := w.Node("cp", "x", "Warmed:Stopped")
			warm.IPv4, warm.Power = "10.0.0.1", snapshot.NotRunning
		}, "run-step a evict (terminated) on b"},
		{"one that died on its way to the warm pool is evicted", func(w *nodestory.World) {
			w.TerminatedUnseen()
			w.Group("cp").Members["a"] = "Warmed:Pending:Proceed"
			w.After(time.Second)
			delete(w.Group("cp").Members, "a")
		}, "run-step a evict (terminated) on b"},
		{"so is one that joined again after its eviction", func(w *nodestory.World) {
			w.Ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.After(time.Minute)
			w.TerminatedUnseen()
			w.Ran(steps.Check, steps.Joining, "b", steps.Done)
			w.Snapshot.Commands.Value[1].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3\n"
		}, "run-step a evict (terminated) on b"},
		{"a stopped node keeps its member", func(w *nodestory.World) {
			w.Instance("a").Power = snapshot.NotRunning
			w.Target("api", "a", "")
		}, ""},
		{"a member that is no node's is reported, and not evicted", func(w *nodestory.World) {
			w.Ran(steps.Check, steps.Joining, "b", steps.Done)
			w.Snapshot.Commands.Value[0].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3 10.9.9.9\n"
		}, "etcd-member-unknown nodes.steps"},
	}))
}

func TestANewNodesCheck(t *testing.T) {
	launching := func(w *nodestory.World) {
		w.Node("cp", "d", "Pending:Wait").Tags[names.TagAllow] = string(names.Default)
		w.Target("api", "d", snapshot.Healthy)
		w.Snapshot.Commands.Online = append(w.Snapshot.Commands.Online, "d")
	}
	nodestory.Tell(t, withSteps([]nodestory.Story{
		{"a healthy node is held for it", launching, "heartbeat launch d; run-step d check (joining) on d"},
		{"and released once it has passed", func(w *nodestory.World) {
			launching(w)
			w.Ran(steps.Check, steps.Joining, "d", steps.Done)
		}, "release launch d"},
		{"but not in an etcd of its own", func(w *nodestory.World) {
			launching(w)
			w.Ran(steps.Check, steps.Joining, "d", steps.Done)
			w.Snapshot.Commands.Value[0].Output = "members: 10.0.0.4\n"
		}, "heartbeat launch d; run-step d check (joining) on d, try 2"},
		{"a node in service with no agent is a finding", func(w *nodestory.World) { w.Ledger.Steps.Nodes[2].State = "" }, "node-unchecked c"},
		{"one that has failed does not count towards the floor", func(w *nodestory.World) {
			w.Ledger.Steps.Nodes[2].State = etcd.NotVoting
			w.Terminating("a")
		}, "heartbeat terminate a; node-unchecked c"},
	}))
}

func TestTheLedgerKeepsATerminatedNodesAddressUntilItIsEvicted(t *testing.T) {
	w := nodestory.New()
	w.WithSteps()
	w.TerminatedUnseen()
	if diff := cmp.Diff([]string{"10.0.0.1"}, w.Plan().PlanGroups().Ledger.Steps.Nodes[0].Addresses); diff != "" {
		t.Errorf("before the eviction (-want +got):\n%s", diff)
	}
	w.Ran(steps.Evict, steps.Terminated, "a", steps.Done)
	if entry := w.Plan().PlanGroups().Ledger.Steps.Nodes[0]; entry.ID == "a" {
		t.Errorf("after it, the ledger still has %+v", entry)
	}
}

func TestAMemberAtTheAddressOfANodeThatFailsToJoin(t *testing.T) {
	for _, c := range []struct {
		name     string
		since    time.Duration
		check    etcd.State
		health   snapshot.Health
		reported bool
	}{
		{"is reported once the node is overdue", 11 * time.Minute, "", snapshot.Unhealthy, true},
		{"not while it may still be starting", 5 * time.Minute, "", snapshot.Unhealthy, false},
		{"nor once it is healthy", time.Hour, "", snapshot.Healthy, false},
		{"nor if it has passed its check", time.Hour, etcd.Voting, snapshot.Unhealthy, false},
	} {
		w := nodestory.New()
		w.WithSteps()
		w.Instance("c").Launched, w.Ledger.Steps.Nodes[2].State = w.Now.Add(-c.since), c.check
		w.Target("api", "c", c.health)
		w.Ran(steps.Check, steps.Joining, "b", steps.Done)
		w.Snapshot.Commands.Value[0].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3\n"
		if unknown := w.Plan().PlanGroups().Ledger.Steps.Unknown; len(unknown) > 0 != c.reported {
			t.Errorf("%s: the unknown members are %v", c.name, unknown)
		}
	}
}

func TestACheckOfAnEarlierRootVolumeDoesNotCount(t *testing.T) {
	w := nodestory.New()
	w.WithSteps()
	w.Ran(steps.Check, steps.Joining, "a", steps.Done)
	w.Node("cp", "a", "RootVolumeReplaced")
	w.Target("api", "a", "")
	w.After(time.Minute)
	w.Node("cp", "a", "Pending:Wait")
	for look := range 2 {
		if member := w.Plan().Records.Nodes["a"].Member; member.State != etcd.Unchecked {
			t.Errorf("after look %d its member is %+v", look+1, member)
		}
		w.After(time.Second)
	}
}
