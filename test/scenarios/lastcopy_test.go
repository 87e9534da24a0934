package scenarios

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// snapshotted lists the instances that have a complete snapshot.
func snapshotted(r *rig.Rig) []string {
	ids := map[string]bool{}
	for _, s := range r.Snapshots() {
		if s.State == "completed" {
			ids[s.Instance] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

func awaitAllEnded(r *rig.Rig, ids []string) {
	r.T.Helper()
	r.MustAwait(2*time.Hour, "the old nodes to end", func() bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return isRunning(r, id) })
	})
}

func TestAClusterThatIsScaledToZeroLeavesSnapshotsAndKeepsThreeSets(t *testing.T) {
	etcdStory(t, 1, 5, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		r.Scale(rig.Group, 0)
		awaitAllEnded(r, ids)
		if kept := snapshotted(r); len(kept) != 3 {
			r.T.Errorf("these have snapshots: %v", kept)
		}
		if f := r.Finding(finding.EtcdSnapshotted); !strings.Contains(f.Cause, "snap-") {
			r.T.Errorf("the finding names no snapshot: %v", f)
		}
	})
}

func TestNodesWhoseHoldsRunOutBesideABadImageLeaveSnapshots(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.EtcdNodes(3)
		r.Boot(strings.Replace(quickSteps, "drain:", "queueTimeout: 10m, lastNodeHold: 10m, drain:", 1))
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Sick = true })
		for _, id := range ids {
			r.Replace(id)
		}
		awaitAllEnded(r, ids)
		members := r.Etcd(rig.EtcdName).Members
		if !slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return slices.Contains(snapshotted(r), m.Instance) }) {
			r.T.Errorf("etcd ended with the members %+v, and only %v have snapshots", members, snapshotted(r))
		}
	}, quickBalancers)
}

func TestAGoodRollMakesNoSnapshot(t *testing.T) {
	for _, size := range []int{1, 3} {
		etcdStory(t, 1, size, func(r *rig.Rig, _ []string, _ *sim.Traffic) {
			if r.Roll(sim.TerminateFirst); len(r.Snapshots()) > 0 {
				r.T.Errorf("a roll of %d made %v", size, r.Snapshots())
			}
		})
	}
}

func TestASnapshotThatFailsHoldsTheNodeAndPages(t *testing.T) {
	etcdStory(t, 1, 1, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		mend := r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "CreateSnapshots" {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		r.Scale(rig.Group, 0)
		r.Finding(finding.SnapshotFailing)
		if time.Sleep(20 * time.Minute); !isRunning(r, ids[0]) {
			r.T.Fatal("the node ended without a snapshot")
		}
		mend()
		if awaitAllEnded(r, ids); !slices.Equal(snapshotted(r), ids) {
			r.T.Errorf("these have snapshots: %v", snapshotted(r))
		}
	})
}
