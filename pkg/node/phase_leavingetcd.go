package node

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// leavingEtcd takes a drained node out of etcd, and then releases its hook, which can't be undone.
func (l *look) leavingEtcd(n *node) decision {
	if n.isBlocked() {
		return l.waitingForTurn(n)
	}
	hook, _ := l.terminateHook(n)
	d, waits, evicted := l.awaitEviction(n, hook)
	if !waits && !evicted {
		d, waits = l.awaitLastCopy(n, hook)
	}
	switch {
	case waits:
		return d
	case n.Power == snapshot.NotRunning:
		return d.and(releasing(hook, "it is not running"))
	case l.listingOf(n).registered:
		return d.and(releasing(hook, "there is no other node to drain to"))
	}
	return d.and(releasing(hook, "drained"))
}

// awaitEviction gives a decision only while the node waits.
func (l *look) awaitEviction(n *node, hook plan.LifecycleAction) (_ decision, waits, evicted bool) {
	// The last member stays, and so does that of a node which is all that serves.
	if !l.etcd.MustEvict(n.Node) || !l.etcd.HasOtherMember(n.Node) || n.InAPI(snapshot.Healthy) {
		return decision{}, false, false
	}
	if until := n.Launched.Add(l.overdueAfter()); l.mayYetJoin(n) && l.Now.Before(until) {
		return holding(hook, hold{waitsFor: Boot, text: "it to finish booting, since it may yet join etcd", until: until, letExpire: !l.canStore()}), true, false
	}
	step, until := l.etcd.Remove(n.Node), l.evictionEnd(n.record.TerminateHook.Since, n.record.Since)
	if !l.needsTurn(n) && !l.mayYetJoin(n) {
		var tried bool
		step, tried = l.etcd.Evict(n.Node)
		if l.oneTryWillDo(n) {
			if until = l.Now.Add(oneEvictionTry - l.waited(n, Eviction)); step.Done() || tried || !l.Now.Before(until) {
				return decision{}, false, step.Done()
			}
			return stepping(step).and(holding(hook, hold{waitsFor: Eviction, text: step.WaitsFor, until: until, lookAgain: slowLook, letExpire: true})), true, false
		}
	}
	switch timeIsUp := !l.Now.Before(until); {
	case step.Done(), timeIsUp && !n.Retains:
		return decision{}, false, step.Done()
	case timeIsUp:
		return retaining(hook), true, false
	}
	d := stepping(step).and(holding(hook, hold{waitsFor: waitForStep(n, step), text: step.WaitsFor, until: until, lookAgain: slowLook}))
	d.Report(l.stepFailing(n, step)...)
	return d, true, false
}

// mayYetJoin is for a new node beside etcd's only member. If it joined just after its eviction, its end would take the quorum.
// So it is given the time to boot, and then the step leave, after which it can't join.
func (l *look) mayYetJoin(n *node) bool {
	return n.record.Served != HasServed && len(l.otherVoters(n)) == 1 && !n.Forced() && !n.SpotNotice
}

// oneTryWillDo reports whether a node that needs no turn may go even if its eviction fails. One that never served
// may vote all the same, so not if the quorum needs it, nor while another such node is leaving too.
func (l *look) oneTryWillDo(n *node) bool {
	leavesUnevicted := func(other *node) bool {
		return other.ID != n.ID && other.record.Served == NeverServed && !other.Staying() && l.mayBeMember(other)
	}
	return n.Forced() || n.SpotNotice || !l.quorumNeeds(n) && !slices.ContainsFunc(l.nodes, leavesUnevicted)
}
