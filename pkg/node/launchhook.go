package node

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// launchHook holds a new node until it is healthy wherever another node is. So a first boot, which may need the balancer
// in order to finish, is not held. check is the check of its etcd member.
func (l *look) launchHook(n *node, hook plan.LifecycleAction, check etcd.Status) decision {
	waitsFor, why := l.launchWaitsFor(n, check)
	until := n.record.LaunchHook.Since.Add(l.LaunchTimeout)
	early := waitsFor != "" && l.Now.Before(until)
	// Without the table a launch hook is left to time out, unless it is what keeps a refresh from going on.
	if !early || !l.canStore() {
		if d, held := l.holdUpRefresh(n, hook, check); held {
			return d
		}
	}
	switch {
	case early:
		return holding(hook, hold{waitsFor: Health, text: waitsFor, until: until, lookAgain: slowLook, letExpire: !l.canStore()})
	case waitsFor == "":
		return releasing(hook, why)
	}
	d := releasing(hook, "launchTimeout has passed")
	d.incident = Incident{Code: finding.LaunchTimedOut, Cause: launchTimedOut}
	return d
}

// launchWaitsFor says what the node lacks. If it lacks nothing, why says why it may go into service.
func (l *look) launchWaitsFor(n *node, check etcd.Status) (waitsFor, why string) {
	waitsFor, why = l.MissingRead(n.Node), "it need not wait to turn healthy"
	for _, pool := range l.Pools {
		// Without the instances, any healthy target may be a staying node.
		served := l.StayingNodeServes(pool, n.ID) || !l.Complete && snapshot.Count(pool.Targets.Value, snapshot.Healthy) > 0
		switch {
		case n.RegisteredByGroup(pool) || !l.targets.MayJoin(pool, n.Node) || !served:
		case l.Target(pool, n.Node).Health == snapshot.Healthy:
			why = "it is healthy"
		default:
			waitsFor = "it to turn healthy in " + pool.String()
		}
	}
	if waitsFor == "" && l.anotherServesAPI(n) { // the first node is not held for its check
		waitsFor = check.WaitsFor
	}
	return waitsFor, why
}

// holdUpRefresh keeps a node that is not sound at its hook, because an instance refresh would take it for sound and go on
// to the next: with EC2 health checks, a refresh never looks at the API. held is false where no refresh is at stake.
//
//	until launchTimeout        quietly
//	until cancelRefreshAfter   with the finding roll-stalled
//	then                       the refresh is cancelled
//	once it is cancelled       the node is abandoned, or let in if its group would only launch another like it
func (l *look) holdUpRefresh(n *node, hook plan.LifecycleAction, check etcd.Status) (d decision, held bool) {
	refresh, since := l.Group(n.Group).Refresh, n.record.LaunchHook.Since
	sound, heldItUp := n.Healthy && (check.Done() || !l.anotherServesAPI(n)), n.record.Waiting.For == RefreshCancel
	// A group registers a node in an attached pool only after the hook.
	checkable := len(l.UnreadPools) > 0 || slices.ContainsFunc(l.APIPools, func(pool snapshot.Pool) bool { return !n.RegisteredByGroup(pool) })
	// lastNodeHold: 0 is the spec's way to say that a successor needs the old node gone.
	if sound || !checkable || !l.HasServed || l.LaunchTimeout == 0 || l.LastNodeHold == 0 {
		return d, false
	}
	h := hold{waitsFor: Health, text: "it to turn healthy", until: since.Add(l.cancelRefreshAfter()), lookAgain: slowLook}
	if n.Healthy {
		h.text = check.WaitsFor
	}
	if heldItUp {
		h.waitsFor = RefreshCancel
	}
	switch {
	case !refresh.OK:
		h.letExpire = !l.canStore()
		d = holding(hook, h)
		d.needsRefresh = true
		return d, heldItUp || l.Now.Before(h.until)
	case !refresh.Value.Running:
		// Someone may cancel the refresh before the node is overdue.
		launchedByIt := !n.Launched.Before(refresh.Value.Started) && n.Launched.Before(refresh.Value.Ended) && !refresh.Value.Succeeded()
		return l.afterCancelledRefresh(n, hook), heldItUp || launchedByIt
	case l.replacesUnhealthyNode(n, refresh.Value):
		return d, false
	case l.Now.Sub(since) < l.LaunchTimeout, l.Now.Before(h.until) && l.waitedOnlyForFairlead(n, check):
		return holding(hook, h), true
	}
	if refresh.Value.Started.After(since) {
		h.until = refresh.Value.Started.Add(l.cancelRefreshAfter())
	}
	h.waitsFor, h.lookAgain = RefreshCancel, 0
	d = holding(hook, h)
	d.Report(finding.New(finding.RollStalled, n.Resource(), "it is new and waits for %s, so its launch hook holds up the instance refresh of %s, which is cancelled at %s",
		h.text, n.Group, timestamp(h.until)).WithRemedy("%s; if this node is only slow, raise nodes.launchTimeout", l.stallRemedy()))
	// A healthy node whose check has yet to fail may only have waited for Fairlead.
	if !l.Now.Before(h.until) && l.MissingRead(n.Node) == "" && l.Complete && (!n.Healthy || check.PutOff) {
		d.Do(plan.CancelRefresh{Group: n.Group})
	}
	return d, true
}

// waitedOnlyForFairlead reports whether a new node has yet to fail anything, because it was registered or checked late, as when hundreds of clusters roll.
func (l *look) waitedOnlyForFairlead(n *node, check etcd.Status) bool {
	unjudged := n.InAPI(snapshot.Initial) || plan.Has[plan.Register](l.targets.Join(n.Node).Actions)
	return n.Healthy && check.FirstTry || unjudged && !n.unhealthy()
}

// replacesUnhealthyNode reports whether the group has an unhealthy node from before the refresh. etcd
// refuses a new member while one is down, so the successor may have to wait for that node to go.
func (l *look) replacesUnhealthyNode(n *node, refresh snapshot.Refresh) bool {
	return len(l.UnreadPools) == 0 && slices.ContainsFunc(l.nodes, func(old *node) bool {
		notServing := old.unhealthy() || old.record.Served == NeverServed && old.Staying() || old.InAPI(snapshot.Unused) && !old.InAPI(snapshot.Healthy)
		return notServing && old.Power == snapshot.Running && old.Group == n.Group && old.Launched.Before(refresh.Started) && !old.Lifecycle.Launching()
	})
}

func (l *look) afterCancelledRefresh(n *node, hook plan.LifecycleAction) decision {
	group, release := l.Group(n.Group), plan.Release{LifecycleAction: hook, Abandon: l.MissingRead(n.Node) == ""}
	switch {
	case release.Abandon && group.Count(snapshot.Lifecycle.InService) >= group.Desired:
		release.Why = "it is not healthy, and its group has its size without it"
	case release.Abandon && group.Refresh.Value.OwnTemplate:
		release.Why = "it is not healthy, and its group still has the launch template from before the refresh"
	default:
		release.Abandon, release.Why = false, "the refresh is cancelled, and its group would only launch another like it"
	}
	d := doing(release)
	d.incident = Incident{Code: finding.RefreshCancelled, Cause: neverTurnedHealthy}
	return d
}

// launchHookOfLeavingNode releases the launch hook of an instance that will not be a target.
func (l *look) launchHookOfLeavingNode(n *node, hook plan.LifecycleAction) decision {
	since := n.record.LaunchHook.Since
	h := hold{text: "it to drain", until: since.Add(l.LaunchTimeout), lookAgain: slowLook, letExpire: !l.canStore()}
	// An instance for a warm pool is stopped once it is released. It is a target if it has taken a dead node's address.
	waits := n.Lifecycle.EnteringWarmPool() && n.InAPI(snapshot.Healthy, snapshot.Draining)
	// EC2 may be late to show that an instance from a warm pool has been started.
	if n.Selected && n.Leaving == string(snapshot.NotRunning) {
		waits, h.text, h.until, h.lookAgain = true, "the instance to run", since.Add(snapshot.Staleness), closeLook
	}
	if waits && l.Now.Before(h.until) {
		return holding(hook, h)
	}
	// A refresh would take a node that is let in for sound, and end a healthy one. Its group replaces one that is abandoned.
	if _, drained := n.Tags[names.TagExclude]; drained {
		h.text, h.until = "a read of its group's refresh", since.Add(l.cancelRefreshAfter())
		switch refresh := l.Group(n.Group).Refresh; {
		case refresh.Value.Running:
			return doing(plan.Release{LifecycleAction: hook, Abandon: true, Why: "it was drained before it joined, during an instance refresh"})
		case !refresh.OK && l.Now.Before(h.until):
			d := holding(hook, h)
			d.needsRefresh = true
			return d
		}
	}
	return releasing(hook, "it is not joining")
}
