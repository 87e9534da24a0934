package node_test

import (
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/steps"
	"github.com/fairlead/fairlead/test/nodestory"
)

// hangFor has node c fail its health check for so long, in a cluster of three with steps.
func hangFor(w *nodestory.World, d time.Duration) {
	w.WithSteps()
	w.After(0)
	w.Target("api", "c", snapshot.Unhealthy)
	w.After(d)
}

func TestRepair(t *testing.T) {
	atRest := func(more func(*nodestory.World)) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.Spec.Nodes.ReplaceUnhealthyAfter = 10 * time.Minute
			hangFor(w, 20*time.Minute)
			more(w)
		}
	}
	const reported = "node-unhealthy c"
	nodestory.Tell(t, []nodestory.Story{
		{"at rest a hung node is only reported", func(w *nodestory.World) { hangFor(w, time.Hour) }, reported},
		{"unless the spec asks for more", atRest(func(*nodestory.World) {}), reported + "; mark-unhealthy c"},
		{"or etcd keeps refusing to do without another, though the floor is met", func(w *nodestory.World) {
			w.Spec.Nodes.MaxUnavailable = 2
			hangFor(w, 9*time.Minute)
			w.Terminating("a")
			for range 4 {
				w.Ran(steps.Check, steps.Terminating, "a", steps.NotYet)
			}
		}, reported + "; heartbeat terminate a; mark-unhealthy c"},
		{"not in a paused cluster", atRest(func(w *nodestory.World) { w.Spec.State = spec.Paused }), reported},
		{"not within the hour", atRest(func(w *nodestory.World) {
			w.Ledger.LastRepair = node.Repair{Node: "z", At: w.Now.Add(-50 * time.Minute)}
		}), reported},
		{"not beside a second one", atRest(func(w *nodestory.World) { w.Target("api", "b", snapshot.Unhealthy) }), reported + "; node-unhealthy b"},
		{"not while another is in Standby", atRest(func(w *nodestory.World) { w.Node("cp", "b", "Standby") }), reported + "; deregister api b"},
		{"not while another joins", atRest(func(w *nodestory.World) {
			w.Node("cp", "d", "Pending").Tags[names.TagAllow] = string(names.Default)
			w.Instance("d").Launched = w.Now
		}), reported + "; register api d"},
		{"not if a stray member leaves no majority", atRest(func(w *nodestory.World) {
			w.Records.Value.UnknownMembers, w.Snapshot.Commands.Online = []string{"10.9.9.9"}, nil
		}), reported + "; etcd-member-unknown nodes.steps"},
		{"one that holds up a roll is named, and replaced", func(w *nodestory.World) {
			hangFor(w, time.Minute)
			w.Terminating("a")
			w.After(9 * time.Minute)
		}, reported + "; heartbeat terminate a; roll-stalled c; mark-unhealthy c"},
	})
}

func TestAStepThatHoldsANode(t *testing.T) {
	const held = "heartbeat terminate a"
	drained := func(w *nodestory.World) {
		w.WithSteps()
		w.Terminating("a")
		w.Target("api", "a", "")
	}
	nodestory.Tell(t, []nodestory.Story{
		{"a drained node waits for its check", drained, held + "; run-step a check (drained) on b"},
		{"a forced one gets a single eviction", func(w *nodestory.World) {
			drained(w)
			w.Instance("a").Tags[names.TagExclude] = names.ExcludeForce
		}, "run-step a evict (drained) on b"},
		{"where no step can run, the refresh is cancelled in the end", func(w *nodestory.World) {
			w.WithSteps()
			w.Snapshot.Commands.Online = nil
			w.Group("cp").Refresh.Value.Running = true
			w.Terminating("a")
			w.After(31 * time.Minute)
		}, held + "; step-failing a; cancel-refresh cp; refresh-cancelled a"},
		{"a dead node's member that stays is a page", func(w *nodestory.World) {
			w.WithSteps()
			w.Snapshot.Commands.Online = nil
			w.TerminatedUnseen()
			w.After(6 * time.Minute)
		}, "step-failing a"},
		{"before the balancer serves, a node is checked before it is taken for new", func(w *nodestory.World) {
			w.WithSteps()
			w.Ledger.Served, w.Ledger.Steps = false, etcd.Ledger{}
			for _, id := range []string{"a", "b", "c"} {
				w.Target("api", id, snapshot.Initial)
			}
			w.Terminating("a")
		}, held + "; run-step a check (joining) on a"},
	})
}
