package node

import (
	"cmp"
	"time"

	"github.com/fairlead/fairlead/pkg/spec"
)

// WaitFor is what a node waits for. The values are stored.
//
//	phase           waits for       at the most                   pages after     and then
//	Joining         Health          launchTimeout                                 its hook is released
//	                RefreshCancel   cancelRefreshAfter            at once         the refresh is cancelled
//	InService       Registration                                                  a warning
//	WaitingForTurn  Floor           queueTimeout                  launchTimeout   it has its turn*
//	                OtherDrain      queueTimeout                                  it has its turn*
//	                Successor       successorHold                 launchTimeout   it has its turn*
//	                EtcdCheck       queueTimeout                  stepPagesAfter  it has its turn*
//	Draining        Floor           as above: the floor is counted again at each look
//	                Successor       successorHold                 launchTimeout   it goes on, still registered*
//	                Deregistration  drainMustStart, then a drain  launchTimeout   heartbeats stop, and the hook times out
//	                Drain           drain and drainSlack                          the same
//	LeavingEtcd     Floor           the same
//	                EtcdLeave       if it is new: bootEnd, or else one try        it is evicted
//	                EtcdCheck, EtcdLeave, Eviction
//	                                evictionEnd                   stepPagesAfter  it goes with its member*
//	                Eviction        oneEvictionTry, if the node needs no turn     it goes, and is evicted once it has ended
//	                Snapshots       longestHookWait               stepPagesAfter  AWS ends it
//	Gone            Eviction                                      stepPagesAfter
//
// * If its group retains abandoned instances and the cluster needs the node, its hook is abandoned instead.
type WaitFor string

// The waits.
const (
	Health         WaitFor = "health"         // its health check, and with steps the check of its etcd member
	RefreshCancel  WaitFor = "refresh-cancel" // the same, past launchTimeout, in an instance refresh
	Registration   WaitFor = "registration"   // its group to register it in an attached pool
	Floor          WaitFor = "floor"          // other nodes to be seen healthy, which also takes fresh reads and the table
	OtherDrain     WaitFor = "other-drain"    // a node ahead of it
	Successor      WaitFor = "successor"      // another node, where it is the last to serve a pool or the last etcd member
	EtcdCheck      WaitFor = "etcd-check"
	Deregistration WaitFor = "deregistration" // a read or a write that keeps failing
	Drain          WaitFor = "drain"
	EtcdLeave      WaitFor = "etcd-leave"
	Eviction       WaitFor = "eviction"
	Snapshots      WaitFor = "snapshots" // EBS snapshots of its volumes
)

const (
	// HookTimeout is how long a group waits if Fairlead is dead.
	HookTimeout = 5 * time.Minute
	// longestHookWait is the most that AWS lets a hook wait, however many heartbeats it gets.
	longestHookWait = 100 * HookTimeout
	// drainSlack is added to a drain's length to bound its hook.
	drainSlack = 2 * time.Minute
	// longestDrain is the most that the owner of a shared pool can have set.
	longestDrain = time.Hour
	// successorGrace is how long the last nodes wait for a successor instance to exist.
	successorGrace = 2 * time.Minute
	// otherPortHold is the longest that the last node of a join port or an extra port is held.
	otherPortHold = 10 * time.Minute
	// oneEvictionTry is how long a node that needs no turn is held for its eviction.
	oneEvictionTry = 2 * time.Minute
	// stepPagesAfter is how long a step or a snapshot may take before someone is paged.
	stepPagesAfter = 5 * time.Minute
	// groupRegistersWithin is how long a group gets to register a node that is in service.
	groupRegistersWithin = 5 * time.Minute
	// lastNodeReportedAfter is how long a last node that no hook holds may serve on before that is a finding.
	lastNodeReportedAfter = 10 * time.Minute
	// repairsApart is the least time between two nodes that Fairlead has replaced.
	repairsApart = time.Hour

	// NoticeLife is how long a Spot notice counts, and the age at which a hook's event is too old to say when a wait began.
	NoticeLife = 5 * time.Minute
	// incidentLife is how long an Incident stays a finding, and a node that is Gone keeps its record.
	incidentLife = 15 * time.Minute

	// closeLook and slowLook are times between looks. A drain, or a step that is soon due, is watched closely; other waits can do with fewer calls.
	closeLook, slowLook = 6 * time.Second, 15 * time.Second
)

// limits are the bounds that depend on the spec.
type limits struct{ spec.Nodes }

// overdueAfter is how long something may be late before it is a finding.
func (l limits) overdueAfter() time.Duration {
	return cmp.Or(l.LaunchTimeout, spec.DefaultNodes().LaunchTimeout)
}

// unhealthyPagesAfter is how long a node may be unhealthy before someone is paged: one more loss may end etcd's quorum.
func (l limits) unhealthyPagesAfter() time.Duration { return 2 * l.overdueAfter() }

// cancelRefreshAfter is how long a refresh may be held up. AWS itself fails one after an hour without progress.
func (l limits) cancelRefreshAfter() time.Duration { return max(30*time.Minute, 2*l.LaunchTimeout) }

// drainMustStart is when a node that began to leave at since, and may serve on for hold, must start its drain.
// It is early enough for the drain to end within longestHookWait, at which AWS would end the node in service.
func (l limits) drainMustStart(since time.Time, hold time.Duration) time.Time {
	return since.Add(min(hold, longestHookWait-l.Drain-2*drainSlack))
}

// heartbeatsEnd is when heartbeats stop for a node whose drain has not been seen to start.
func (l limits) heartbeatsEnd(since time.Time, drain time.Duration) time.Time {
	return l.drainMustStart(since, max(l.QueueTimeout, l.LastNodeHold)).Add(drain + drainSlack)
}

// evictionEnd is when a node that began to leave at since, and had drained at drained, goes with its member.
// However long it has queued, the steps get their time, as far as AWS lets the hook wait.
func (l limits) evictionEnd(since, drained time.Time) time.Time {
	return since.Add(min(max(l.QueueTimeout+l.Drain+drainSlack, drained.Add(stepPagesAfter).Sub(since)), longestHookWait-drainSlack))
}

// successorHold is how long the last node of a pool, or the last etcd member, waits for a successor.
// needed means that clients would lose the API with it, and that a successor is expected.
func (l limits) successorHold(api bool, floor int, successorExists bool) (hold time.Duration, needed bool) {
	if hold = l.LastNodeHold; floor > 0 {
		hold = l.QueueTimeout
	}
	switch {
	case api && (floor > 0 || successorExists):
		return hold, hold > 0
	case !successorExists:
		return min(hold, successorGrace), false
	}
	return min(hold, otherPortHold), false
}
