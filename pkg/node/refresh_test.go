package node_test

import (
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"testing"
	"time"
)

func TestABadRefresh(t *testing.T) {
	// d is new, and fails its check. The old nodes were launched long ago.
	launched := func(w *nodestory.World) {
		w.Group("cp").Refresh = snapshot.Is(snapshot.Refresh{Running: true, Started: w.Now})
		w.Node("cp", "d", "Pending:Wait").Launched = w.Now
		w.Target("api", "d", snapshot.Unhealthy)
	}
	cancelled := func(w *nodestory.World) {
		launched(w)
		w.After(30 * time.Minute)
		w.After(time.Second)
		w.Group("cp").Refresh.Value.Running = false
	}
	const timedOut = "release launch d; launch-timed-out d"
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"is held past launchTimeout, with a page", func(w *nodestory.World) {
			launched(w)
			w.After(8 * time.Minute)
		}, "heartbeat launch d; roll-stalled d"},
		{"even where no old node is staying", func(w *nodestory.World) {
			launched(w)
			w.Terminating("a", "b", "c")
			w.After(snapshot.Staleness)
		}, "heartbeat launch d; deregister api a; heartbeat terminate a; heartbeat terminate b; heartbeat terminate c"},
		{"a new node that is drained is replaced", func(w *nodestory.World) {
			launched(w)
			w.Instance("d").Tags[names.TagExclude] = "true"
		}, "deregister api d; abandon launch d"},
		{"a slow node lets it go on", func(w *nodestory.World) {
			launched(w)
			w.After(29 * time.Minute)
			w.Target("api", "d", snapshot.Healthy)
		}, "release launch d"},
		{"after 30 minutes it is cancelled", func(w *nodestory.World) {
			launched(w)
			w.After(30 * time.Minute)
		}, "cancel-refresh cp; heartbeat launch d; roll-stalled d"},
		{"or after twice launchTimeout", func(w *nodestory.World) {
			launched(w)
			w.Spec.Nodes.LaunchTimeout = 20 * time.Minute
			w.After(39 * time.Minute)
		}, "heartbeat launch d; roll-stalled d"},
		{"but not on a failed read", func(w *nodestory.World) {
			launched(w)
			w.After(30 * time.Minute)
			w.Pool("api").Targets = snapshot.Known[[]snapshot.Target]{}
		}, "heartbeat launch d; roll-stalled d"},
		{"a spare node is then abandoned", cancelled, "abandon launch d; refresh-cancelled d"},
		{"also if AWS has already ended the refresh", func(w *nodestory.World) {
			cancelled(w)
			w.Group("cp").Refresh = snapshot.Is(snapshot.Refresh{})
		}, "abandon launch d; refresh-cancelled d"},
		{"one that the group needs is let in", func(w *nodestory.World) {
			cancelled(w)
			delete(w.Group("cp").Members, "a")
			w.Target("api", "a", "")
		}, "release launch d; refresh-cancelled d"},
		{"unless the refresh had a launch template of its own, which the group has not taken", func(w *nodestory.World) {
			cancelled(w)
			w.Group("cp").Refresh.Value.OwnTemplate = true
			delete(w.Group("cp").Members, "a")
			w.Target("api", "a", "")
		}, "abandon launch d; refresh-cancelled d"},
		{"an unread refresh may be running", func(w *nodestory.World) {
			launched(w)
			w.Group("cp").Refresh = snapshot.Known[snapshot.Refresh]{}
			w.After(9 * time.Minute)
		}, "heartbeat launch d"},
		{"and one that the node has held up still is, however long ago", func(w *nodestory.World) {
			launched(w)
			w.After(29 * time.Minute)
			w.After(2 * time.Minute)
			w.Group("cp").Refresh = snapshot.Known[snapshot.Refresh]{}
		}, "heartbeat launch d"},
		{"a successor that needs the old node gone is let in at launchTimeout", func(w *nodestory.World) {
			launched(w)
			w.Spec.Nodes.LastNodeHold = 0
			w.After(8 * time.Minute)
		}, timedOut},
		{"so is one beside a node that was already sick", func(w *nodestory.World) {
			launched(w)
			w.Target("api", "a", snapshot.Unhealthy)
			w.After(8 * time.Minute)
		}, timedOut + "; node-unhealthy a"},
		{"launchTimeout: 0 holds nothing", func(w *nodestory.World) {
			launched(w)
			w.Spec.Nodes.LaunchTimeout = 0
		}, timedOut},
	}))
}
