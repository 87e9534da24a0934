package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	// clockSkew is how far AWS's times may be from the functions'.
	clockSkew = 5 * time.Second
	// stillNew is how long after its launch a node that has yet to be checked is taken never to have served.
	stillNew = 30 * time.Minute
)

// observe starts a look. It moves each record on by what AWS shows, and makes one for a node that has none.
func observe(in Input) *look {
	l := &look{Roster: in.Roster(), limits: limits{in.Spec.Nodes}, input: in}
	records := restoredRecords(in, l.Roster)
	members := etcd.Members{ByNode: map[string]etcd.Member{}, Unknown: in.Records.Value.UnknownMembers, Alarms: in.Records.Value.Alarms}
	if in.Records.Value.Nodes == nil {
		members.Unknown = in.Ledger.Steps.Unknown
	}
	all := make([]node, len(records))
	for at, id := range slices.Sorted(maps.Keys(records)) {
		n := &all[at]
		shown, listed := l.Find(id)
		n.Node, n.record = shown, records[id]
		if n.ID = id; listed {
			l.observeListed(n)
		} else {
			l.observeUnlisted(n)
		}
		if l.nodes = append(l.nodes, n); !n.record.Member.IsZero() {
			members.ByNode[id] = n.record.Member
		}
	}
	l.etcd = etcd.Observe(l.Roster, members)
	for _, n := range l.nodes {
		n.record.Member = l.etcd.ByNode[n.ID]
		n.record.Member.Since = inSeconds(n.record.Member.Since)
		n.record.Served = l.servedByEtcd(n)
	}
	return l
}

// servedByEtcd corrects what the target groups show. Until the first node is healthy behind
// Fairlead's balancer, they can't tell a new cluster from one that has long served behind another.
func (l *look) servedByEtcd(n *node) Served {
	failsAtRest := n.Staying() && n.InAPI(snapshot.Unhealthy)
	switch {
	case n.record.Member.State == etcd.Voting:
		return HasServed
	case n.record.Served == MayHaveServed && l.etcd.HasNoMember(n.ID):
		return NeverServed
	case !l.HasServed && n.record.Served == NeverServed && l.etcd.AwaitsFirstCheck(n.Node) && !n.Lifecycle.Launching() && !failsAtRest:
		return MayHaveServed
	}
	return n.record.Served
}

// restoredRecords has a record for each node that AWS, the table or the ledger knows of.
func restoredRecords(in Input, r *roster.Roster) map[string]Record {
	records := make(map[string]Record, len(r.Nodes))
	for _, n := range r.Nodes {
		records[n.ID] = Record{}
	}
	maps.Copy(records, in.Records.Value.Nodes)
	for _, entry := range in.Ledger.Steps.Nodes {
		if record := records[entry.ID]; record.Member.IsZero() {
			record.Member = entry.Member
			records[entry.ID] = record
		}
	}
	return records
}

func (l *look) observeListed(n *node) {
	r := &n.record
	// A stale read can show a node in service just after it has begun to leave.
	if n.JustLeft && n.Lifecycle.InCapacity() && (n.Leaving == "" || r.Phase.terminating()) {
		n.unsure = true
		return
	}
	if isBackWithoutData(n) {
		*r = Record{LaunchHook: r.LaunchHook, Incident: r.Incident, Member: etcd.Returned(n.Node, inSeconds(l.Now))}
	}
	r.Group = n.Group
	launchUnwatched := r.LaunchHook.open() && n.Lifecycle.InService()
	for _, on := range snapshot.Transitions {
		*r.hook(on) = l.hookWaitShown(n, on)
	}
	r.Served = l.servedShown(n, launchUnwatched)
	switch {
	case n.InAPI(snapshot.Healthy):
		r.UnhealthySince = time.Time{}
	case n.failsCheck() && (!n.unhealthy() || l.awaitsOldVolume(n)) && l.HasServed:
		r.UnhealthySince = inSeconds(l.Now)
	}
	if !n.SpotNotice {
		r.SpotNotice = time.Time{}
	}
	l.moveTo(n, l.phaseShown(n))
	if r.DrainStarted.IsZero() && n.Leaving != "" && n.Power != snapshot.NotRunning && l.drainsAnywhere(n) {
		r.DrainStarted = inSeconds(l.Now)
	}
}

// failsCheck goes by its etcd check for a node that began to terminate before it was registered, and so has no health check.
func (n *node) failsCheck() bool {
	return n.InAPI(snapshot.Unhealthy) || n.record.Phase == WaitingForTurn && !n.RegisteredInAPI() && n.record.Member.State == etcd.NotVoting
}

// awaitsOldVolume reports whether a successor can't be expected to serve yet, because its group's old node has not ended.
// Its time as unhealthy then starts again, at most once a minute so that the record is not written at each look.
func (l *look) awaitsOldVolume(n *node) bool {
	return l.LastNodeHold == 0 && n.record.Served == NeverServed && l.Now.Sub(n.record.UnhealthySince) >= time.Minute &&
		l.Group(n.Group).Count(snapshot.Lifecycle.Terminating) > 0
}

// isBackWithoutData reports whether an instance is starting a new life under its old id: from a warm pool, or with a new root volume.
func isBackWithoutData(n *node) bool {
	launchesAgain := n.Lifecycle == "Pending:Wait" && n.record.Phase == InService && n.record.LaunchHook.Released.IsZero()
	return launchesAgain || n.record.Phase.terminating() && n.Lifecycle != "" && n.Lifecycle.InCapacity()
}

// observeUnlisted is for a node that the roster lacks. Just after an event, a read may only be late to show it.
func (l *look) observeUnlisted(n *node) {
	r := &n.record
	lateRead := r.Phase != Gone && slices.ContainsFunc([]time.Time{r.Since, r.SpotNotice, r.LaunchHook.Since, r.TerminateHook.Since}, l.input.mayPredate)
	if n.unsure = lateRead || !l.Complete && r.Phase != Gone && cmp.Or(r.Group, r.Member.Group) == ""; !n.unsure {
		l.moveTo(n, Gone)
		r.LaunchHook, r.TerminateHook = HookWait{}, HookWait{}
	}
}

// hookWaitShown starts a wait when AWS first shows it, and ends it once no read can be too stale to.
func (l *look) hookWaitShown(n *node, on snapshot.Transition) HookWait {
	wait, waits := *n.record.hook(on), n.Hooked && n.Lifecycle.Waits(on)
	// An instance that has been started since its wait began is back from a warm pool, even if no look saw it there.
	restarted := n.Launched.Sub(wait.Since) > clockSkew
	switch {
	case waits && (wait.Since.IsZero() || restarted):
		return HookWait{Since: inSeconds(l.Now)}
	case waits, l.input.mayPredate(wait.Since), l.input.mayPredate(wait.Released):
		return wait
	}
	return HookWait{}
}

// servedShown goes by the record. For a node without one, AWS does not say, so it may have served unless it is plainly new.
// launchUnwatched means that its group put it in service while Fairlead was not looking.
func (l *look) servedShown(n *node, launchUnwatched bool) Served {
	r, allRead := n.record, len(l.UnreadPools) == 0
	hasResult := n.InAPI(snapshot.Healthy, snapshot.Unhealthy, snapshot.Draining)
	othersHaveResults := l.AnyAPITarget(snapshot.Healthy) || l.AnyAPITarget(snapshot.Unhealthy)
	switch {
	case n.InAPI(snapshot.Healthy), r.Served == HasServed:
		return HasServed
	case !l.HasServed && allRead:
		return NeverServed
	case launchUnwatched:
		return MayHaveServed
	case r.Phase != "", r.Served == NeverServed:
		return r.Served
	case n.Lifecycle.Launching(), n.Lifecycle.InWarmPool():
		return NeverServed
	case n.Lifecycle.EnteringWarmPool():
		// A new instance shows the same states as one that leaves service. Among ip targets, it may have a dead node's address.
		if r.Member.IsZero() && (!hasResult && allRead || slices.ContainsFunc(l.APIPools, func(pool snapshot.Pool) bool { return pool.ByIP })) {
			return NeverServed
		}
	case n.Staying() && l.Now.Sub(n.Launched) < stillNew && allRead && !hasResult && othersHaveResults:
		return NeverServed
	}
	return MayHaveServed
}

// phaseShown is the phase that AWS's states put the node in. Only grantTurns gives a turn.
func (l *look) phaseShown(n *node) Phase {
	r := n.record
	releasedByFairlead := !r.TerminateHook.Since.IsZero() && !r.TerminateHook.open()
	holdable := n.Lifecycle.AtTerminateHook() && !releasedByFairlead && l.hasHook(n.Node, snapshot.Terminate)
	// A node that its group retains runs on with no hook, and stays registered while the floor needs it.
	retained := n.Retains && n.Lifecycle.Terminating() && r.Phase == WaitingForTurn || n.Lifecycle.Retained() && n.RegisteredInAPI()
	switch _, launching := l.heldAt(n, snapshot.Launch); {
	case n.Terminated && !holdable:
		return Gone
	case (holdable || retained) && r.Phase.hasTurn():
		return r.Phase
	case holdable, retained:
		return WaitingForTurn
	case n.Lifecycle.Terminating(), n.Lifecycle.AtTerminateHook(), n.Lifecycle.PastTerminateHook(), n.Lifecycle.InWarmPool():
		return Released
	case n.Leaving != "":
		return OutOfService
	case launching, r.Served == NeverServed:
		return Joining
	}
	return InService
}

// moveTo changes the node's phase, and with it the times that belong to leaving.
func (l *look) moveTo(n *node, phase Phase) {
	r := &n.record
	// A drain can end early, and the record lag behind that when hundreds of functions write it, so a pool must still show the drain.
	stillDraining := r.Phase == Draining && l.Now.Before(r.DrainStarted.Add(l.Drain-snapshot.Staleness)) && l.drainsAnywhere(n)
	if stillDraining && (phase == Gone || n.Power == snapshot.NotRunning || n.Lifecycle.PastTerminateHook()) {
		r.noteIncident(Incident{Code: finding.DiedDraining, Cause: diedDraining}, l.Now)
	}
	switch {
	case phase == Joining, phase == InService, phase == Gone:
		r.LeavingSince, r.DrainStarted = time.Time{}, time.Time{}
	case r.LeavingSince.IsZero(), phase.terminating() && !r.Phase.terminating():
		r.LeavingSince = inSeconds(l.Now)
	}
	stillListed := n.Lifecycle.Terminating() || n.RegisteredInAPI()
	if l.Spec.State == spec.Frozen && n.Leaving != "" && r.Served != NeverServed && stillListed {
		r.noteIncident(Incident{Code: finding.LeftWhileFrozen, Cause: "it is leaving or has left, and a frozen cluster neither drains a node nor registers its successor"}, l.Now)
	}
	r.enter(phase, l.Now)
}

func (l *look) drainsAnywhere(n *node) bool {
	return slices.ContainsFunc(l.Pools, func(pool snapshot.Pool) bool { return l.Target(pool, n.Node).Health == snapshot.Draining })
}
