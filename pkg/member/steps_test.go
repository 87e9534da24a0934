package member

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/steps"
)

// withSteps turns steps on for three nodes that have passed their checks.
// Only a and b have an agent online, so that a step about either has one node to run on.
func (w *world) withSteps() {
	w.threeNodes()
	w.Spec.Nodes.Steps.Preset = "kubeadm"
	w.Snapshot.Steps = StepSnapshot{Commands: Is(steps.Log{}), Online: []string{"a", "b"}, Unlisted: Is([]Instance{})}
	for _, id := range []string{"a", "b", "c"} {
		w.instance(id).Tags[names.TagAllow] = string(names.Default)
		w.Ledger.Steps.Nodes = append(w.Ledger.Steps.Nodes,
			steps.Node{ID: id, Addresses: []string{w.instance(id).IPv4}, Since: w.Now.Add(-time.Hour), Check: steps.Passed})
	}
}

// ran adds a command about a node, and lets the time to a retry pass.
func (w *world) ran(action steps.Action, state steps.State, id string, outcome steps.Outcome) {
	log := &w.Snapshot.Steps.Commands.Value
	*log = append(*log, steps.Command{Step: steps.Step{Action: action, State: state, Node: id}, On: "b", Sent: w.Now, Outcome: outcome})
	w.Now = w.Now.Add(10 * time.Second)
}

// terminatedUnseen ends node a with no hook, as a hardware failure would. EC2 forgets its address.
func (w *world) terminatedUnseen() {
	const id = "a"
	delete(w.group("cp").Members, id)
	w.target("api", id, "")
	*w.instance(id) = Instance{ID: id, Power: Dead, Terminated: true}
}

func withSteps(stories []story) []story {
	for i, s := range stories {
		stories[i].given = func(w *world) { w.withSteps(); s.given(w) }
	}
	return stories
}

func TestALeavingNodesSteps(t *testing.T) {
	const held = "heartbeat terminate a"
	drained := func(done ...steps.Action) func(*world) {
		return func(w *world) {
			w.terminating("a")
			w.target("api", "a", "")
			for _, action := range done {
				w.ran(action, steps.Drained, "a", steps.Done)
			}
		}
	}
	tell(t, withSteps([]story{
		{"a sound cluster runs none", func(*world) {}, ""},
		{"a node serves on until a survivor has checked etcd", func(w *world) { w.terminating("a") }, held + "; run-step a check (terminating) on b"},
		{"and then drains", func(w *world) {
			w.terminating("a")
			w.ran(steps.Check, steps.Terminating, "a", steps.Done)
		}, held + "; deregister api a"},
		{"a step that is running is not sent again", func(w *world) {
			w.terminating("a")
			w.ran(steps.Check, steps.Terminating, "a", steps.Running)
		}, held},
		{"one that keeps failing is tried again, and is a finding", func(w *world) {
			w.terminating("a")
			for range 3 {
				w.ran(steps.Check, steps.Terminating, "a", steps.Failed)
			}
		}, held + "; run-step a check (terminating) on b, try 4; step-failing a"},
		{"a function that has not read the commands only holds the hook", func(w *world) {
			w.terminating("a")
			w.Snapshot.Steps = StepSnapshot{}
		}, held},
		{"once it has drained, etcd is checked again", drained(), held + "; run-step a check (drained) on b"},
		{"then the node leaves", drained(steps.Check), held + "; run-step a leave (drained) on a"},
		{"then a survivor evicts it", drained(steps.Check, steps.Leave), held + "; run-step a evict (drained) on b"},
		{"then its hook is released", drained(steps.Check, steps.Leave, steps.Evict), "release terminate a"},
		{"a node that can't run its step is evicted without it", func(w *world) {
			drained(steps.Check)(w)
			w.Snapshot.Steps.Online = []string{"b"}
		}, held + "; run-step a evict (drained) on b"},
		{"an eviction that keeps failing holds it only until queueTimeout", func(w *world) {
			w.Spec.Nodes.QueueTimeout = 20 * time.Minute
			drained(steps.Check, steps.Leave)(w)
			w.Snapshot.Notes.Value = []Note{{Kind: Terminate.Seen(), Node: "a", Of: "cp", At: w.Now}, {Kind: noteDrained, Node: "a", At: w.Now}}
			w.Now = w.Now.Add(30 * time.Minute)
			w.ran(steps.Evict, steps.Drained, "a", steps.Failed)
		}, "release terminate a"},
		{"after a long drain, a group that retains is told to before AWS ends the wait", func(w *world) {
			w.Spec.Nodes.Drain, w.group("cp").Retains = time.Hour, true
			drained(steps.Check, steps.Leave)(w)
			w.ran(steps.Evict, steps.Drained, "a", steps.Running)
			w.note(Terminate.Seen(), "a", "cp", longestWait-time.Minute)
			w.note(noteDrained, "a", "", 3*time.Minute)
		}, "abandon terminate a"},
		{"a forced node gets one try at an eviction", func(w *world) {
			drained()(w)
			w.instance("a").Tags[names.TagExclude] = names.ExcludeForce
		}, "run-step a evict (drained) on b"},
		{"and no more", func(w *world) {
			drained()(w)
			w.instance("a").Tags[names.TagExclude] = names.ExcludeForce
			w.ran(steps.Evict, steps.Drained, "a", steps.Failed)
		}, "release terminate a"},
	}))
}

func TestATerminatedNodesEviction(t *testing.T) {
	tell(t, withSteps([]story{
		{"a survivor evicts it", func(w *world) { w.terminatedUnseen() }, "run-step a evict (terminated) on b"},
		{"once", func(w *world) {
			w.terminatedUnseen()
			w.ran(steps.Evict, steps.Terminated, "a", steps.Done)
		}, ""},
		{"not again after the eviction at its hook", func(w *world) {
			w.Ledger.Steps.Nodes[0].Leaving = true
			w.ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.terminatedUnseen()
		}, ""},
		{"unless it may have joined only after that", func(w *world) {
			w.Ledger.Steps.Nodes[0].Leaving, w.Ledger.Steps.Nodes[0].Check = true, ""
			w.ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.terminatedUnseen()
		}, "run-step a evict (terminated) on b"},
		{"the script is told if a running instance has its address", func(w *world) {
			w.terminatedUnseen()
			w.instance("x").IPv4 = "10.0.0.1"
		}, "run-step a evict (replaced) on b"},
		{"it waits while a stopped instance has its address", func(w *world) {
			w.terminatedUnseen()
			w.instance("x").IPv4, w.instance("x").Power = "10.0.0.1", Dead
		}, ""},
		{"but not for one in the warm pool, which may stay there for good", func(w *world) {
			w.terminatedUnseen()
			warm := w.node("cp", "x", "Warmed:Stopped")
			warm.IPv4, warm.Power = "10.0.0.1", Dead
		}, "run-step a evict (terminated) on b"},
		{"a stopped node keeps its member", func(w *world) {
			w.instance("a").Power = Dead
			w.target("api", "a", "")
		}, ""},
		{"a member that is no node's is reported, and not evicted", func(w *world) {
			w.ran(steps.Check, steps.Joining, "b", steps.Done)
			w.Snapshot.Steps.Commands.Value[0].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3 10.9.9.9\n"
		}, "etcd-member-unknown nodes.steps"},
	}))
}

func TestANewNodesCheck(t *testing.T) {
	launching := func(w *world) {
		w.node("cp", "d", "Pending:Wait").Tags[names.TagAllow] = string(names.Default)
		w.target("api", "d", Healthy)
		w.Snapshot.Steps.Online = append(w.Snapshot.Steps.Online, "d")
	}
	tell(t, withSteps([]story{
		{"a healthy node is held for it", launching, "heartbeat launch d; run-step d check (joining) on d"},
		{"and released once it has passed", func(w *world) {
			launching(w)
			w.ran(steps.Check, steps.Joining, "d", steps.Done)
		}, "release launch d"},
		{"but not in an etcd of its own", func(w *world) {
			launching(w)
			w.ran(steps.Check, steps.Joining, "d", steps.Done)
			w.Snapshot.Steps.Commands.Value[0].Output = "members: 10.0.0.4\n"
		}, "heartbeat launch d; run-step d check (joining) on d, try 2"},
		{"a node in service with no agent is a finding", func(w *world) { w.Ledger.Steps.Nodes[2].Check = "" }, "node-unchecked c"},
		{"one that has failed does not count towards the floor", func(w *world) {
			w.Ledger.Steps.Nodes[2].Check = steps.NotPassed
			w.terminating("a")
		}, "heartbeat terminate a; node-unchecked c"},
	}))
}

func TestTheLedgerKeepsATerminatedNodesAddressUntilItIsEvicted(t *testing.T) {
	w := newWorld()
	w.withSteps()
	w.terminatedUnseen()
	if diff := cmp.Diff([]string{"10.0.0.1"}, PlanUpkeep(w.Input).Ledger.Steps.Find("a").Addresses); diff != "" {
		t.Errorf("before the eviction (-want +got):\n%s", diff)
	}
	w.ran(steps.Evict, steps.Terminated, "a", steps.Done)
	if entry := PlanUpkeep(w.Input).Ledger.Steps.Find("a"); entry.ID != "" {
		t.Errorf("after it, the ledger still has %+v", entry)
	}
}

func TestAMemberAtTheAddressOfANodeThatFailsToJoin(t *testing.T) {
	for _, c := range []struct {
		name     string
		since    time.Duration
		check    steps.CheckResult
		health   Health
		reported bool
	}{
		{"is reported once the node is overdue", 11 * time.Minute, "", Unhealthy, true},
		{"not while it may still be starting", 5 * time.Minute, "", Unhealthy, false},
		{"nor once it is healthy", time.Hour, "", Healthy, false},
		{"nor if it has passed its check", time.Hour, steps.Passed, Unhealthy, false},
	} {
		w := newWorld()
		w.withSteps()
		w.Ledger.Steps.Nodes[2].Since, w.Ledger.Steps.Nodes[2].Check = w.Now.Add(-c.since), c.check
		w.target("api", "c", c.health)
		w.ran(steps.Check, steps.Joining, "b", steps.Done)
		w.Snapshot.Steps.Commands.Value[0].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3\n"
		if unknown := PlanUpkeep(w.Input).Ledger.Steps.Unknown; len(unknown) > 0 != c.reported {
			t.Errorf("%s: the unknown members are %v", c.name, unknown)
		}
	}
}

func TestACheckOfAnEarlierRootVolumeDoesNotCount(t *testing.T) {
	w := newWorld()
	w.withSteps()
	w.ran(steps.Check, steps.Joining, "a", steps.Done)
	w.Ledger.Steps.Nodes[0].Leaving = true
	w.target("api", "a", Unhealthy)
	for look := range 2 {
		w.Ledger = PlanUpkeep(w.Input).Ledger
		if entry := w.Ledger.Steps.Find("a"); entry.Leaving || entry.Check != "" {
			t.Errorf("after look %d the ledger has %+v", look+1, entry)
		}
	}
}
