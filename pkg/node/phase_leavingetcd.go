package node

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// leavingEtcd takes a drained node out of etcd, and then releases its hook, which can't be undone.
func (l *look) leavingEtcd(n *node) decision {
	if n.isBlocked() {
		return l.waitingForTurn(n)
	}
	hook, _ := l.terminateHook(n)
	if d, waits := l.awaitKeptOut(n, hook); waits {
		return d
	}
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
	if !l.etcd.MustEvict(n.Node) || !l.mayHaveOtherMember(n) || n.InAPI(snapshot.Healthy) {
		return decision{}, false, false
	}
	step, until := l.etcd.Remove(n.Node), l.evictionEnd(n.record.TerminateHook.Since, n.record.Since)
	if !l.needsTurn(n) {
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

// awaitKeptOut has a new node run the step leave, after which it can't join etcd. It could otherwise do so between its eviction and its end,
// which someone else's hook can put off, and then take the quorum with it. While it may be booting, the step is tried until it succeeds.
func (l *look) awaitKeptOut(n *node, hook plan.LifecycleAction) (d decision, waits bool) {
	until := later(l.bootEnd(n), n.record.Since.Add(etcd.LeaveWithin))
	if n.record.Served == HasServed || n.Forced() || n.SpotNotice || !l.mayHaveOtherMember(n) || !l.Now.Before(until) {
		return d, false
	}
	step, tried := l.etcd.KeepOut(n.Node)
	// A node that needs a turn gets its one try after etcd's check.
	if step.Done() || !l.Now.Before(l.bootEnd(n)) && (tried || l.needsTurn(n)) {
		return d, false
	}
	return stepping(step).and(holding(hook, hold{waitsFor: EtcdLeave, text: step.WaitsFor, until: until, lookAgain: slowLook, letExpire: !l.canStore()})), true
}

// bootEnd is until when a node that has not served is taken to be booting.
func (l *look) bootEnd(n *node) time.Time { return n.Launched.Add(l.overdueAfter()) }

// mayHaveOtherMember is also true in a cluster's first boot, in which nodes join etcd minutes before any is healthy and checked.
func (l *look) mayHaveOtherMember(n *node) bool {
	booting := n.record.Served != HasServed && l.Now.Before(l.bootEnd(n))
	return l.etcd.HasOtherMember(n.Node) || booting && slices.ContainsFunc(l.nodes, (*node).surelyStaying)
}

// oneTryWillDo reports whether a node that needs no turn may go even if its eviction fails. One that never served
// may vote all the same, so not if the quorum needs it, nor while another such node is leaving too.
func (l *look) oneTryWillDo(n *node) bool {
	leavesUnevicted := func(other *node) bool {
		return other.ID != n.ID && other.record.Served == NeverServed && !other.Staying() && l.mayBeMember(other)
	}
	return n.Forced() || n.SpotNotice || !l.quorumNeeds(n) && !slices.ContainsFunc(l.nodes, leavesUnevicted)
}
