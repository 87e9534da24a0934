package node

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// waitingForTurn keeps a node as it is until what blocks it has happened. The later phases come back here if the floor is lost.
func (l *look) waitingForTurn(n *node) decision {
	b := n.blocked
	d := stepping(b.step).and(stepping(l.etcd.CheckQueued(n.Node)))
	hook, held := l.terminateHook(n)
	if !held {
		return d.and(l.waitingWithoutHook(n))
	}
	if !l.Now.Before(b.until) { // only a group that retains abandoned instances keeps a node blocked this long
		return retaining(hook)
	}
	h := hold{waitsFor: b.waitsFor, text: b.text, until: b.until, lookAgain: slowLook}
	if b.waitsFor != EtcdCheck {
		return d.and(l.holdingUpRoll(n, hook, h, b.waitsFor != OtherDrain && !b.expendable))
	}
	d = d.and(holding(hook, h)).and(l.cancelRefreshForSteps(n))
	d.Report(l.stepFailing(n, b.step)...)
	return d
}

// holdingUpRoll holds a terminate hook. If the wait should be short, it pages once that has lasted launchTimeout.
func (l *look) holdingUpRoll(n *node, hook plan.LifecycleAction, h hold, shouldBeShort bool) decision {
	if !shouldBeShort || l.waited(n, h.waitsFor) < l.overdueAfter() {
		return holding(hook, h)
	}
	h.lookAgain = 0
	d := holding(hook, h)
	d.Report(l.rollStalled(n, h))
	return d
}

// waitingWithoutHook is for the moments before the hook begins to wait, and for a node that its group has retained.
func (l *look) waitingWithoutHook(n *node) (d decision) {
	until := n.blocked.until
	if n.Lifecycle.Retained() {
		until = time.Time{}
		d.Report(finding.New(finding.RollStalled, n.Resource(), "its group has retained it, and it serves on while it waits for %s", n.blocked.text).
			WithRemedy("%s; terminate this node once it has drained", l.stallRemedy()))
	}
	for _, pool := range l.Pools {
		for _, t := range l.targets.Of(pool, n.Node) {
			if t.Health != snapshot.Draining && !n.RegisteredByGroup(pool) {
				d.Postpone(plan.Deregister{Pool: pool, Target: t}, n.blocked.text, until)
			}
		}
	}
	return d
}

// cancelRefreshForSteps stops a refresh whose old nodes can't be taken out of etcd. It would go on to launch members beside them.
func (l *look) cancelRefreshForSteps(n *node) (d decision) {
	if l.waited(n, EtcdCheck) < l.cancelRefreshAfter() || !n.blocked.step.PutOff {
		return d
	}
	if d.needsRefresh = true; l.Group(n.Group).Refresh.Value.Running {
		d.Do(plan.CancelRefresh{Group: n.Group})
		d.incident = Incident{Code: finding.RefreshCancelled, Cause: "no step could check etcd before it left, so the instance refresh that is replacing it has been stopped"}
	}
	return d
}
