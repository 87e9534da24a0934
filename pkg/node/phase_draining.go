package node

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// draining deregisters a node that has its turn, and holds its hook until a fresh read shows that no pool sends it anything.
// drained means that nothing of that is left to wait for.
func (l *look) draining(n *node) (d decision, drained bool) {
	in, unread := l.listingOf(n), l.readHiding(n)
	if n.isBlocked() && (in.registered || in.draining || unread != "") {
		return l.waitingForTurn(n), false
	}
	d, last := l.deregister(n)
	hook, held := l.terminateHook(n)
	onlyLast := last.is && !in.draining && l.Complete && !plan.Has[plan.Deregister](d.Actions)
	switch {
	case !held:
		return d, false
	case last.is && l.Now.Before(last.until):
		h := hold{waitsFor: Successor, text: "another node to turn healthy", until: last.until, lookAgain: slowLook}
		h.letExpire = !l.canStore() && !last.needed && !in.draining && !l.quorumNeeds(n)
		return d.and(l.holdingUpRoll(n, hook, h, last.needed)), false
	case last.needed && n.Retains:
		return d.and(retaining(hook)), false
	case n.Power == snapshot.NotRunning, unread == "" && (onlyLast || !in.draining && !in.registered):
		return d, true
	}
	return d.and(l.awaitDrain(n, hook, in, unread)), false
}

func (l *look) awaitDrain(n *node, hook plan.LifecycleAction, in listing, unread string) decision {
	since, length := n.record.TerminateHook.Since, l.Drain
	if in.sharedDrain {
		length = longestDrain
	}
	// Without the table the wait's age is unknown, and only a drain is sure to end.
	h := hold{waitsFor: Deregistration, text: "it to drain from " + in.pool.String(), until: l.heartbeatsEnd(since, length), lookAgain: closeLook, letExpire: !l.canStore() && !in.draining}
	if in.draining {
		h.waitsFor = Drain
	}
	switch {
	case in.draining && !in.registered:
		h.until = later(since, n.record.DrainStarted).Add(length + drainSlack)
	case !in.registered:
		h.text = unread
	}
	if l.Now.Before(h.until) {
		return l.holdingUpRoll(n, hook, h, !in.draining)
	}
	// Releasing the hook would end a node that may still be serving: the record may be left from an earlier
	// wait, with the drain only just begun. So heartbeats stop, and the drain has until the hook times out.
	h.until, h.letExpire = time.Time{}, true
	d := holding(hook, h)
	d.incident = Incident{Code: finding.DrainTimedOut, Cause: drainTimedOut}
	return d
}

// readHiding says which failed read could be hiding a target of a leaving node, if any. A target group
// that was made after the node began to leave can't have the node, whether or not a read shows that it exists.
func (l *look) readHiding(n *node) string {
	for _, pool := range l.UnreadPools {
		if pool.Ref.JustMade.Sub(n.record.LeavingSince) < snapshot.Staleness {
			return "a read of " + pool.String()
		}
	}
	return l.MissingAddresses(n.Node)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
