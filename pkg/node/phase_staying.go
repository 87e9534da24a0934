package node

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// joining registers a new node, and holds its launch hook until it serves.
func (l *look) joining(n *node) decision {
	hook, held := l.heldAt(n, snapshot.Launch)
	if !held || !n.Selected {
		return l.inService(n)
	}
	check := l.etcd.CheckJoin(n.Node)
	return l.register(n).and(stepping(check)).and(l.launchHook(n, hook, check))
}

// inService keeps a node registered, checks its etcd member once, and reports on its health.
func (l *look) inService(n *node) decision {
	check := l.etcd.CheckJoin(n.Node)
	d := stepping(check)
	if !n.Selected {
		return d // its group is dropped, so its targets are strangers
	}
	d = l.register(n).and(d)
	unchecked := l.etcd.WhyUnchecked(n.Node)
	if d.Report(unchecked...); len(unchecked)+len(check.Send) == 0 && !check.Done() {
		d.Postpone(plan.RunStep{Step: check.Step}, check.WaitsFor, time.Time{})
	}
	for _, pool := range l.targets.Failing(n.Node) {
		if !n.Lifecycle.Waits(snapshot.Launch) {
			d.Report(l.nodeUnhealthy(n, pool))
		}
	}
	return d
}

func (l *look) register(n *node) decision {
	join := l.targets.Join(n.Node)
	d := decision{Plan: join.Plan}
	if join.LacksReadyTag && l.Now.Sub(n.record.Since) >= l.overdueAfter() {
		d.Report(finding.New(finding.ReadyTagMissing, n.Resource(), "it has run for over %s without the tag %q, so it is not registered", l.overdueAfter(), l.ReadyTag))
	}
	for _, pool := range join.MissedByGroup {
		if d.waitsFor = Registration; l.waited(n, Registration) >= groupRegistersWithin {
			d.Report(finding.New(finding.GroupNotRegistering, n.Resource(), "it is in service, but group %s has not registered it in %s", n.Group, pool).
				WithRemedy("register it yourself, or put it in Standby and back: a group does not make up for a node that was deregistered, or launched while AddToLoadBalancer was suspended"))
		}
	}
	return d
}

func (l *look) nodeUnhealthy(n *node, pool snapshot.Pool) finding.Finding {
	f := finding.New(finding.NodeUnhealthy, n.Resource(), "it fails the health check of %s", pool)
	if !n.unhealthy() || !l.IsAPIPool(pool) || l.Now.Sub(n.record.UnhealthySince) < l.unhealthyPagesAfter() {
		return f
	}
	f.Severity, f.Cause, f.Remedy = finding.Critical, f.Cause+", and has for over "+l.unhealthyPagesAfter().String(), l.mendOrReplace(n)
	if why := l.whyNotRepair(n); why != "" && l.ReplaceUnhealthyAfter > 0 {
		f.Remedy += ". Fairlead does not replace it by itself, because " + why
	}
	return f
}
