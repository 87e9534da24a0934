package node

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

const (
	// setsKept is how many sets of snapshots a cluster keeps. A set is one node's volumes at one moment.
	setsKept = 3
	// neverServedMark ends the name of a set that is most likely empty. Such sets are counted apart, so that a bad image can't push the good ones out.
	neverServedMark = " never-served"
	// untimedSetLife is how old a set may be and still count, while the table can't say when the node began to leave.
	untimedSetLife = time.Hour
	// snapshotsRetryAfter keeps a set that has failed, or that EC2 is late to list, from being followed by another at each look.
	snapshotsRetryAfter = time.Minute
)

// awaitLastCopy snapshots the volumes of a node whose end takes etcd's quorum or its last member. It holds the node until
// they are complete, since AWS does not say whether a snapshot outlives an instance that ends sooner.
func (l *look) awaitLastCopy(n *node, hook plan.LifecycleAction) (d decision, waits bool) {
	if !l.Steps.On() || n.Terminated || !l.mayBeLastCopy(n) {
		return d, false
	}
	sets, since := setsOf(l.Snapshot.VolumeSnapshots.Value), l.setsCountFrom(n)
	var latest snapshotSet
	if at := slices.IndexFunc(sets, func(s snapshotSet) bool { return s[0].Instance == n.ID && !s[0].Started.Before(since) }); at >= 0 {
		latest = sets[at]
	}
	if latest.all(snapshot.SnapshotCompleted) {
		d.incident = Incident{Code: finding.EtcdSnapshotted, Cause: "it may have ended with etcd's quorum or its last member, so its volumes were saved as " + strings.Join(latest.ids(), ", ")}
		d.Do(l.pruning(slices.DeleteFunc(sets, func(set snapshotSet) bool { return set.neverServed() != latest.neverServed() }))...)
		d.needsSnapshots = true
		return d, false
	}
	until := n.record.TerminateHook.Since.Add(longestHookWait)
	d = holding(hook, hold{waitsFor: Snapshots, text: "snapshots of its volumes, since it may hold the last copy of etcd's data", until: until, lookAgain: slowLook})
	d.needsSnapshots = true
	underWay := latest.all(snapshot.SnapshotCompleted, snapshot.SnapshotPending)
	if l.Snapshot.VolumeSnapshots.OK && !underWay && (latest == nil || l.Now.Sub(latest[0].Started) >= snapshotsRetryAfter) {
		set := n.ID + " " + timestamp(l.Now)
		if n.record.Served == NeverServed {
			set += neverServedMark
		}
		d.Do(plan.CreateSnapshots{Instance: n.ID, Tags: map[string]string{
			names.TagDeployment: string(l.Cluster.Deployment), names.TagCluster: l.Cluster.Name, names.TagInstance: n.ID, names.TagSet: set,
		}})
	}
	if !underWay && l.waited(n, Snapshots) >= stepPagesAfter { // a large volume may take far longer, once it has started
		d.Report(finding.New(finding.SnapshotFailing, n.Resource(), "it may hold the last copy of etcd's data, and no snapshot of its volumes is under way; AWS ends it at %s", timestamp(until)))
	}
	return d, true
}

// mayBeLastCopy is true even of a node that never served, if no other is known to keep the data. It may have joined etcd unseen.
func (l *look) mayBeLastCopy(n *node) bool {
	keepsData := func(other *node) bool {
		return other.ID != n.ID && other.staysUp() && (other.Healthy || other.record.Member.State == etcd.Voting)
	}
	if n.record.Served != NeverServed && l.quorumNeeds(n) {
		return true
	}
	return l.mayBeMember(n) && n.Power != snapshot.NotRunning && n.Power != snapshot.Starting && !slices.ContainsFunc(l.nodes, keepsData)
}

// pruning deletes the sets that have failed, and the complete ones beyond the newest setsKept. Those of the nodes that are
// only now released count first, and all stay, so that no finding names a snapshot which the same plan deletes.
func (l *look) pruning(sets []snapshotSet) (actions []plan.Action) {
	var justMade, earlier, failed []snapshotSet
	for _, set := range sets {
		releasedNow := slices.ContainsFunc(l.nodes, func(n *node) bool {
			return n.ID == set[0].Instance && n.record.Phase.hasTurn() && !set[0].Started.Before(l.setsCountFrom(n))
		})
		switch {
		case set.all(snapshot.SnapshotCompleted) && releasedNow:
			justMade = append(justMade, set)
		case set.all(snapshot.SnapshotCompleted):
			earlier = append(earlier, set)
		case !set.all(snapshot.SnapshotCompleted, snapshot.SnapshotPending):
			failed = append(failed, set)
		}
	}
	kept := min(len(earlier), max(0, setsKept-len(justMade)))
	for _, set := range slices.Concat(earlier[kept:], failed) {
		for _, id := range set.ids() {
			actions = append(actions, plan.DeleteSnapshot{ID: id})
		}
	}
	return actions
}

// setsCountFrom is when a set must have been started to hold the node's last data.
func (l *look) setsCountFrom(n *node) time.Time {
	if !l.canStore() {
		return l.Now.Add(-untimedSetLife)
	}
	return n.record.LeavingSince
}

type snapshotSet []snapshot.VolumeSnapshot

// setsOf groups snapshots by the call that made them, the newest first.
func setsOf(all []snapshot.VolumeSnapshot) (sets []snapshotSet) {
	for _, s := range all {
		if at := slices.IndexFunc(sets, func(set snapshotSet) bool { return set[0].Set == s.Set }); at >= 0 {
			sets[at] = append(sets[at], s)
		} else {
			sets = append(sets, snapshotSet{s})
		}
	}
	slices.SortStableFunc(sets, func(a, b snapshotSet) int { return b[0].Started.Compare(a[0].Started) })
	return sets
}

func (set snapshotSet) neverServed() bool { return strings.HasSuffix(set[0].Set, neverServedMark) }

// all is false for an empty set.
func (set snapshotSet) all(states ...snapshot.VolumeSnapshotState) bool {
	return len(set) > 0 && !slices.ContainsFunc(set, func(s snapshot.VolumeSnapshot) bool { return !slices.Contains(states, s.State) })
}

func (set snapshotSet) ids() (ids []string) {
	for _, s := range set {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	return ids
}
