package node_test

import (
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
)

func TestANodeThatHasServedIsNotTakenForNew(t *testing.T) {
	const held = "heartbeat terminate a"
	young := func(w *nodestory.World, health snapshot.Health) {
		for _, id := range []string{"a", "b", "c"} {
			w.Instance(id).Launched = w.Now.Add(-5 * time.Minute)
			w.Target("api", id, health)
		}
	}
	// a is terminating before its first result, and the floor is not met without it.
	leavesUnchecked := func(w *nodestory.World) {
		w.Target("api", "a", snapshot.Initial)
		w.Target("api", "b", snapshot.Healthy)
		w.Target("api", "c", snapshot.Initial)
		w.After(time.Minute)
		w.Terminating("a")
	}
	// Every node fails and a is terminating, before the ledger says that the cluster has served.
	notInLedger := func(w *nodestory.World) {
		w.Ledger.Served = false
		young(w, snapshot.Unhealthy)
		w.Record("a", func(r *node.Record) { r.Phase, r.Served = node.InService, node.HasServed })
		w.Terminating("a")
		w.Instance("c").Tags[names.TagExclude] = ""
		w.Target("api", "c", "")
		w.Group("cp").Desired = 4
	}
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"one that is new goes at once", func(w *nodestory.World) {
			young(w, snapshot.Healthy)
			leavesUnchecked(w)
		}, "deregister api a; " + held},
		{"after it was excluded", func(w *nodestory.World) {
			young(w, snapshot.Healthy)
			w.Instance("a").Tags[names.TagExclude] = ""
			w.After(time.Minute)
			w.Target("api", "a", "")
			w.After(time.Minute)
			delete(w.Instance("a").Tags, names.TagExclude)
			leavesUnchecked(w)
		}, held},
		{"after it was deregistered by hand", func(w *nodestory.World) {
			young(w, snapshot.Healthy)
			w.Target("api", "a", snapshot.Draining)
			w.After(time.Minute)
			leavesUnchecked(w)
		}, held},
		{"after the listener had gone", func(w *nodestory.World) {
			young(w, snapshot.Unused)
			w.Pool("api").InUse = false
			w.After(time.Minute)
			w.Pool("api").InUse = true
			leavesUnchecked(w)
		}, held},
		{"after the listener was put back", func(w *nodestory.World) {
			young(w, snapshot.Initial)
			w.After(time.Minute)
			leavesUnchecked(w)
		}, held},
		{"while the ledger is late", notInLedger, held + "; no-healthy-target api"},
		{"or only an event's look has seen it serve", func(w *nodestory.World) {
			w.Ledger.Served = false
			young(w, snapshot.Healthy)
			w.After(time.Minute)
			young(w, snapshot.Unhealthy)
			w.Terminating("a")
			w.Group("cp").Desired = 4
		}, held + "; no-healthy-target api"},
		{"or neither its targets nor the table can be read", func(w *nodestory.World) {
			w.Ledger.Served, w.Records, w.Pool("api").Targets = false, snapshot.Known[node.Records]{}, snapshot.Known[[]snapshot.Target]{}
			w.Terminating("a")
		}, held},
	}))
}

func TestANodeThatIsExcludedWhileItLaunchesHasNotServed(t *testing.T) {
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{{"so a sick node still waits", func(w *nodestory.World) {
		w.Terminating("a")
		w.Target("api", "a", snapshot.Unhealthy)
		w.Node("cp", "c", "Pending").Tags[names.TagExclude] = ""
		w.Target("api", "c", "")
	}, "heartbeat terminate a"}}))
}

func TestTheFloorHoldsANodeOnItsWayToAWarmPool(t *testing.T) {
	drained := func(w *nodestory.World) {
		w.Node("cp", "a", "Warmed:Pending:Wait")
		w.After(time.Minute)
		w.Target("api", "a", "")
	}
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"it goes once it has drained", drained, "release launch a; release terminate a"},
		{"unless the floor has been lost meanwhile", func(w *nodestory.World) {
			drained(w)
			w.Target("api", "c", snapshot.Initial)
		}, "release launch a; heartbeat terminate a"},
		{"a sick one waits for others that have served", func(w *nodestory.World) {
			w.Node("cp", "a", "Warmed:Pending:Wait")
			w.Target("api", "a", snapshot.Unhealthy)
			w.Group("cp").Desired = 4
		}, "release launch a; heartbeat terminate a"},
		{"a new one with a dead node's address does not", func(w *nodestory.World) {
			w.Node("cp", "a", "Warmed:Pending:Wait")
			w.Target("api", "a", snapshot.Unhealthy)
			w.Group("cp").Desired = 4
			w.ByIP()
		}, "deregister api 10.0.0.1; release launch a; heartbeat terminate a"},
	}))
}
