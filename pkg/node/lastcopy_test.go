package node_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"
)

// scaledToZero has node a drained, at size 0, with so many earlier sets of snapshots.
func scaledToZero(w *nodestory.World, earlierSets int) {
	w.WithSteps()
	w.Group("cp").Desired = 0
	for _, id := range []string{"a", "b", "c"} {
		w.Target("api", id, "")
	}
	w.Terminating("a")
	w.Node("cp", "b", "Terminating:Proceed")
	w.Node("cp", "c", "Terminating:Proceed")
	w.Snapshot.VolumeSnapshots.OK = true
	for i := range earlierSets {
		addSnapshot(w, fmt.Sprint("old", i), "z", time.Duration(i+1)*time.Hour, snapshot.SnapshotCompleted)
	}
	w.After(2 * time.Minute)
}

func neverServed(w *nodestory.World) {
	w.Ledger.Steps.Nodes = nil
	w.Record("a", func(r *node.Record) { r.Served, r.Member.State = node.NeverServed, etcd.NotVoting })
}

func addSnapshot(w *nodestory.World, id, instance string, age time.Duration, state snapshot.VolumeSnapshotState) {
	all := &w.Snapshot.VolumeSnapshots.Value
	*all = append(*all, snapshot.VolumeSnapshot{ID: id, Instance: instance, Set: id, Started: w.Now.Add(-age), State: state})
}

func TestTheLastCopy(t *testing.T) {
	const held, empty = "heartbeat terminate a", "no-healthy-target api; "
	nodestory.Tell(t, []nodestory.Story{
		{"its volumes are snapshotted first", func(w *nodestory.World) { scaledToZero(w, 0) }, empty + held + "; create-snapshots a"},
		{"and only once", func(w *nodestory.World) {
			scaledToZero(w, 0)
			addSnapshot(w, "new", "a", 0, snapshot.SnapshotPending)
		}, empty + held},
		{"not while the snapshots can't be listed", func(w *nodestory.World) {
			scaledToZero(w, 0)
			w.Snapshot.VolumeSnapshots.OK = false
		}, empty + held},
		{"a set that failed is made again, and pages in the end", func(w *nodestory.World) {
			scaledToZero(w, 0)
			w.After(5 * time.Minute)
			addSnapshot(w, "new", "a", time.Minute, "error")
		}, empty + held + "; create-snapshots a; snapshot-failing a"},
		{"a set that is the last to complete is not pruned", func(w *nodestory.World) {
			scaledToZero(w, 0)
			addSnapshot(w, "new", "a", time.Minute, snapshot.SnapshotCompleted)
			for i, id := range []string{"x", "y", "z"} {
				addSnapshot(w, id, id, time.Duration(i)*time.Second, snapshot.SnapshotCompleted)
			}
		}, empty + "release terminate a; etcd-snapshotted a; delete snapshot/z"},
		{"a node that never served may have joined unseen", func(w *nodestory.World) {
			scaledToZero(w, 0)
			neverServed(w)
		}, empty + held + "; create-snapshots a"},
		{"but its set pushes out none of those that served", func(w *nodestory.World) {
			scaledToZero(w, 3)
			neverServed(w)
			for _, a := range w.Plan().Actions {
				if create, is := a.(plan.CreateSnapshots); is {
					addSnapshot(w, create.Tags[names.TagSet], "a", 0, snapshot.SnapshotCompleted)
					w.Snapshot.VolumeSnapshots.Value[3].ID = "new"
				}
			}
		}, empty + "release terminate a; etcd-snapshotted a"},
		{"two that are complete at once leave three sets", func(w *nodestory.World) {
			scaledToZero(w, 2)
			w.Terminating("b")
			w.Record("b", func(r *node.Record) { r.Phase = node.LeavingEtcd })
			addSnapshot(w, "of-a", "a", time.Minute, snapshot.SnapshotCompleted)
			addSnapshot(w, "of-b", "b", time.Minute, snapshot.SnapshotCompleted)
			addSnapshot(w, "of-c", "c", 0, snapshot.SnapshotCompleted)
		}, empty + "release terminate a; etcd-snapshotted a; release terminate b; etcd-snapshotted b; delete snapshot/old0; delete snapshot/old1"},
		{"once it is complete the node goes, and the fourth newest set too", func(w *nodestory.World) {
			scaledToZero(w, 3)
			addSnapshot(w, "new", "a", 0, snapshot.SnapshotCompleted)
		}, empty + "release terminate a; etcd-snapshotted a; delete snapshot/old2"},
	})
}
