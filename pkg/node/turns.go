package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// grantTurns is the roll guard. A node that its group is terminating keeps serving until its turn, which comes when:
//
//	the node is  the floor of other nodes are  and
//	healthy      healthy                       fewer than maxUnavailable are draining, or the cluster has its full size without it
//	unhealthy    running, and have served      or it only keeps successors out of etcd: see onlyInTheWay
//
// With steps, etcd must also be seen to do without it. The floor is the cluster's size less maxUnavailable.
// With size 3, floor 2, A and B terminating, and C staying:
//
//	healthy       A                            B
//	A B C         drains: B and C are healthy  waits: only C would be left
//	B C D (new)   has drained, and ends        drains: C and D are healthy
//
// A node keeps its turn once it has been deregistered. The floor is still counted again at each look,
// so that a node which was drained just before another failed is not ended.
func (l *look) grantTurns() {
	var line []*node
	left := headcount{healthy: map[string]int{}}
	for _, n := range l.nodes {
		if n.record.Phase.hasTurn() && n.record.DrainStarted.IsZero() && n.RegisteredInAPI() && l.needsTurn(n) {
			n.record.Phase = WaitingForTurn // it has not used its turn, so it must ask again
		}
		switch phase := n.record.Phase; {
		case n.unsure:
		case (phase == WaitingForTurn || phase.hasTurn()) && l.needsTurn(n):
			line = append(line, n)
			l.count(&left, n, 1)
		case phase == WaitingForTurn:
			l.giveTurn(n)
		case (phase == Joining || phase == InService || phase == OutOfService) && n.Selected && !n.SpotNotice && n.Lifecycle.InCapacity():
			l.count(&left, n, 1)
		}
		if l.isDraining(n) {
			left.draining++
		}
	}
	slices.SortStableFunc(line, inTurnOrder)
	for _, n := range line {
		l.count(&left, n, -1)
		n.blocked = l.whatBlocks(n, left)
		if n.isBlocked() && n.blocked.waitsFor != EtcdCheck {
			l.count(&left, n, 1)
		} else if n.RegisteredInAPI() && !l.isDraining(n) { // this look deregisters it, or the next one will
			left.draining++
		}
		if !n.isBlocked() && n.record.Phase == WaitingForTurn {
			l.giveTurn(n)
		}
	}
	// Only the node that has waited longest is said to wait for the floor, and only while the roll does not move.
	// So is an unhealthy one: its member may be what keeps the successors out of etcd.
	// A successor that failed and is replaced in its turn does not move the roll.
	draining := left.draining > len(l.where(func(n *node) bool { return l.isDraining(n) && n.record.Served == NeverServed }))
	moving := draining
	for _, n := range line {
		if n.blocked.waitsFor == Floor && moving && (!n.unhealthy() || draining) {
			n.blocked.waitsFor = OtherDrain
		}
		moving = moving || n.blocked.waitsFor == Floor
	}
}

// giveTurn keeps the time of a turn that the node had at the last look.
func (l *look) giveTurn(n *node) {
	if before := l.input.Records.Value.Nodes[n.ID]; before.Phase.hasTurn() {
		n.record.Phase, n.record.Since = before.Phase, before.Since
	} else {
		n.record.enter(Draining, l.Now)
	}
}

// needsTurn is false for a node that can't be held, or whose loss costs nothing, as once its member has been evicted.
func (l *look) needsTurn(n *node) bool {
	// Without a pool of the API nobody can turn healthy, and a cluster that is ending will get none.
	ending := (l.Spec.State == spec.Absent || l.Spec.State == spec.Released) && len(l.APIPools)+len(l.UnreadPools) == 0
	if l.Size == 0 || l.Spec.State == spec.Frozen || ending || n.record.Member.State == etcd.Evicted {
		return false
	}
	mayBeLastMember := l.etcd.AwaitsFirstCheck(n.Node) && !l.etcd.HasOtherMember(n.Node)
	return n.Power != snapshot.NotRunning && !n.SpotNotice && !n.Forced() && (n.record.Served != NeverServed || mayBeLastMember)
}

// inTurnOrder puts the nodes that are already on their way first, and a retained one, which has no hook to time out, last.
func inTurnOrder(a, b *node) int {
	rank := func(n *node) int {
		switch {
		case n.record.Phase.hasTurn() || !n.RegisteredInAPI():
			return 0
		case n.Lifecycle.Retained():
			return 2
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), a.record.LeavingSince.Compare(b.record.LeavingSince))
}

// headcount is who would be left if the nodes that have their turn were gone.
type headcount struct {
	healthy map[string]int // by the id of a pool of the API
	// served are running and have served, healthy or not.
	served, draining int
}

// count counts a node in, by 1, or out again, by -1.
func (l *look) count(left *headcount, n *node, by int) {
	if l.etcd.MayLackVote(n.Node) {
		return
	}
	if n.Power == snapshot.Running && n.record.Served == HasServed {
		left.served += by
	}
	if !n.Staying() && (n.record.Phase != WaitingForTurn || l.isDraining(n)) {
		return // it is about to be deregistered, or has been
	}
	for _, pool := range l.APIPools {
		// A node outside a balancer's zones is Unused there and never checked, so it counts if another pool finds it healthy.
		if t := l.Target(pool, n.Node); t.Serves() || t.Health == snapshot.Unused && n.InAPI(snapshot.Healthy) {
			left.healthy[pool.ID] += by
		}
	}
}

// isDraining is also true just after a deregistration, which ELB may be late to show.
func (l *look) isDraining(n *node) bool {
	justStarted := l.input.mayPredate(n.record.DrainStarted) && n.RegisteredInAPI()
	return n.Power != snapshot.NotRunning && !n.record.LeavingSince.IsZero() && (n.InAPI(snapshot.Draining) || justStarted)
}

// whatBlocks says what must happen before the node may go, given who would be left. It is zero if nothing must, or if the time is up.
func (l *look) whatBlocks(n *node, left headcount) blocker {
	b := blocker{waitsFor: Floor, until: l.drainMustStart(n.holdsStart(), l.QueueTimeout)}
	lastMember := l.etcd.MustEvict(n.Node) && !l.etcd.HasOtherMember(n.Node)
	asking := n.record.Phase == WaitingForTurn && (n.RegisteredInAPI() && !l.isDraining(n) || lastMember)
	switch b.text = l.belowFloor(n, left); {
	case b.text != "":
	case !asking:
		return blocker{}
	case !l.canStore():
		b.text = "the table: a turn must be stored before the node is deregistered"
	case !n.unhealthy() && left.draining >= l.MaxUnavailable() && l.healthyWithout(n, left) < l.Size:
		b.waitsFor, b.text = OtherDrain, "its turn: another node is draining"
	case !l.etcd.MustEvict(n.Node):
		return blocker{}
	case !lastMember:
		if b.step = l.etcd.CheckBeforeDrain(n.Node); b.step.Done() {
			return blocker{}
		}
		b.waitsFor, b.text = EtcdCheck, b.step.WaitsFor
	case l.etcd.AwaitsFirstCheck(n.Node):
		b.step = l.etcd.CheckQueued(n.Node)
		b.waitsFor, b.text = EtcdCheck, b.step.WaitsFor
	case !n.unhealthy():
		var needed bool
		b.until, needed = l.successorEnd(n, true)
		b.waitsFor, b.text, b.expendable = Successor, "another node to join etcd", !needed
	}
	if b.text == "" || !l.Now.Before(b.until) && (!n.Retains || b.expendable) {
		return blocker{}
	}
	return b
}

// belowFloor says why the floor is not seen to be met without the node, if it is not.
func (l *look) belowFloor(n *node, left headcount) string {
	floor, healthy := l.Floor(), l.healthyWithout(n, left)
	noBalancer := len(l.APIPools)+len(l.UnreadPools) == 0 // so nobody can be seen healthy
	switch {
	case !l.Snapshot.Instances.OK && len(l.InstanceIDs)+len(l.InstanceTags) > 0:
		return "a read of the lone nodes"
	case l.healthIsOld():
		return "quicker reads: the last took so long that the targets' health was out of date"
	case n.unhealthy(), noBalancer:
		if left.served < floor && !l.onlyInTheWay(n) {
			return fmt.Sprintf("its turn: it may hold etcd's data, and other running nodes that have served number %d, against a floor of %d", left.served, floor)
		}
	case healthy < floor:
		return cmp.Or(l.MissingRead(n.Node), fmt.Sprintf("its turn: other healthy nodes number %d, against a floor of %d", healthy, floor))
	}
	return ""
}

// onlyInTheWay reports whether a hung node may go though the floor is not met, as when its group has just grown: etcd takes no new member while
// one is down, so the floor never would be. No staying node may fail, some other must show no fault, and etcd's own check must still pass.
func (l *look) onlyInTheWay(n *node) bool {
	others := l.where(func(other *node) bool {
		return other.ID != n.ID && other.Power == snapshot.Running && other.record.Member.State == etcd.Voting
	})
	overdue := n.unhealthy() && l.Now.Sub(n.record.UnhealthySince) >= l.overdueAfter()
	return overdue && len(l.UnreadPools) == 0 && l.etcd.MustEvict(n.Node) &&
		!slices.ContainsFunc(others, func(other *node) bool { return other.Staying() && !other.Healthy }) &&
		slices.ContainsFunc(others, func(other *node) bool { return !other.unhealthy() })
}

// healthIsOld reports whether other reads have stalled since that of a pool of the API. The rest of
// snapshot.Staleness is left for acting on the plan. Each pool adds a second, since ELB's reads are paced.
func (l *look) healthIsOld() bool {
	limit := 20*time.Second + time.Duration(len(l.Pools))*time.Second
	return slices.ContainsFunc(l.APIPools, func(pool snapshot.Pool) bool { return !pool.Read.IsZero() && l.Now.Sub(pool.Read) > limit })
}

// healthyWithout is how many other nodes are healthy in the worst pool that this node serves. A node that serves
// no pool takes nothing from any, and then the best pool shows how many API servers are up.
func (l *look) healthyWithout(n *node, left headcount) int {
	var inPoolsServed []int
	best := 0
	for _, pool := range l.APIPools {
		best = max(best, left.healthy[pool.ID])
		if l.Target(pool, n.Node).Health == snapshot.Healthy {
			inPoolsServed = append(inPoolsServed, left.healthy[pool.ID])
		}
	}
	return slices.Min(append(inPoolsServed, best))
}
