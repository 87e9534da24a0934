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
	if d, waits := l.awaitEviction(n, hook); waits {
		return d
	}
	d, waits := l.awaitLastCopy(n, hook)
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

func (l *look) awaitEviction(n *node, hook plan.LifecycleAction) (_ decision, waits bool) {
	// The last member stays, and so does that of a node which is all that serves.
	if !l.etcd.MustEvict(n.Node) || !l.etcd.HasOtherMember(n.Node) || n.InAPI(snapshot.Healthy) {
		return decision{}, false
	}
	step, until := l.etcd.Remove(n.Node), l.evictionEnd(n.record.TerminateHook.Since, n.record.Since)
	if !l.needsTurn(n) {
		var tried bool
		step, tried = l.etcd.Evict(n.Node)
		// A successor that never served may vote all the same, and of two members the one that is left can't evict a dead one.
		if n.Forced() || n.SpotNotice || !l.quorumNeeds(n) || !slices.ContainsFunc(l.nodes, func(other *node) bool { return other.ID != n.ID && other.Healthy }) {
			until = n.record.Since.Add(oneEvictionTry)
			h := hold{waitsFor: Eviction, text: step.WaitsFor, until: until, lookAgain: slowLook, letExpire: true}
			return stepping(step).and(holding(hook, h)), !step.Done() && !tried && l.Now.Before(until)
		}
	}
	switch timeIsUp := !l.Now.Before(until); {
	case step.Done(), timeIsUp && !n.Retains:
		return decision{}, false
	case timeIsUp:
		return retaining(hook), true
	}
	d := stepping(step).and(holding(hook, hold{waitsFor: waitForStep(n, step), text: step.WaitsFor, until: until, lookAgain: slowLook}))
	d.Report(l.stepFailing(n, step)...)
	return d, true
}
