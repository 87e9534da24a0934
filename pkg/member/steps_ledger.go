package member

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/steps"
)

const (
	// listedWithin is how long EC2 may take to list a new instance. One that it does not list after that has long terminated.
	listedWithin = 10 * time.Minute
	// mostTerminated keeps the ledger small while a group launches and loses nodes around an etcd that can evict nobody.
	mostTerminated = 20
)

// UnlistedNodes are the nodes in the ledger that the snapshot lacks. Only a read by id shows whether they have terminated.
func (in Input) UnlistedNodes() (ids []string) {
	for _, entry := range in.Ledger.Steps.Nodes {
		listed := slices.ContainsFunc(in.Snapshot.Instances.Value, func(i Instance) bool { return i.ID == entry.ID })
		if in.Spec.Nodes.Steps.On() && !listed {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func (i Instance) addresses() []string {
	return slices.DeleteFunc([]string{i.IPv4, i.IPv6}, func(address string) bool { return address == "" })
}

func (p *planner) addresses(id string) []string {
	if live := p.instance(id).addresses(); len(live) > 0 {
		return live
	}
	return p.Ledger.Steps.Find(id).Addresses
}

func (p *planner) everyInstance() []Instance {
	return slices.Concat(p.Snapshot.Instances.Value, p.Snapshot.Steps.Unlisted.Value)
}

// terminated is true only if EC2 says so, or has forgotten the instance. An instance that is stopped, or that a group no longer lists, may come back.
func (p *planner) terminated(entry steps.Node) bool {
	all := p.everyInstance()
	if at := slices.IndexFunc(all, func(i Instance) bool { return i.ID == entry.ID }); at >= 0 {
		return all[at].Terminated
	}
	return p.Snapshot.Steps.Unlisted.OK && p.Now.Sub(entry.Since) > listedWithin
}

// terminatedNodes are the nodes in the ledger that have terminated, and whose members are not known to be gone.
func (p *planner) terminatedNodes() []steps.Node {
	return slices.DeleteFunc(slices.Clone(p.Ledger.Steps.Nodes), func(entry steps.Node) bool {
		return !p.terminated(entry) || entry.Spared || p.evicted(entry)
	})
}

// evicted does not trust the eviction at the hook of a node that never passed its check: it may have joined just after.
func (p *planner) evicted(entry steps.Node) bool {
	done := func(state steps.State) bool {
		return p.progress(steps.Step{Action: steps.Evict, State: state, Node: entry.ID}).Done
	}
	return entry.Leaving && (entry.Check == steps.Passed || p.inWarmPool(entry.ID)) && done(steps.Drained) || done(steps.Terminated) || done(steps.Replaced)
}

// eviction is the step for a terminated node. There is none while a stopped instance has its
// address: a member there would not answer, whether it was the old node's or the new one's. One in a warm pool needs no member.
func (p *planner) eviction(former steps.Node) (step steps.Step, ok bool) {
	step = steps.Step{Action: steps.Evict, State: steps.Terminated, Node: former.ID}
	for _, i := range p.everyInstance() {
		if !i.Terminated && !p.inWarmPool(i.ID) && slices.ContainsFunc(former.Addresses, i.is) {
			step.State = steps.Replaced
			return step, i.Power != Dead
		}
	}
	return step, true
}

func (p *planner) pendingEvictions() (pending []steps.Step) {
	for _, former := range p.terminatedNodes() {
		if step, ok := p.eviction(former); ok {
			pending = append(pending, step)
		}
	}
	return pending
}

// inWarmPool reports whether an instance is stopped there. If its hook ended before its eviction, its member
// blocks every join. Fairlead evicts no stopped instance, so it reports the member as no node's.
func (p *planner) inWarmPool(id string) bool {
	n, _ := p.roster.Find(id)
	return n.Power == Dead && !n.Terminated && strings.HasPrefix(string(n.Lifecycle), "Warmed:")
}

// failsToJoinAt returns the node at an address, if it is long overdue to join etcd. A member there
// may not be its own, but that of an earlier instance with the address, or of its earlier root volume.
func (p *planner) failsToJoinAt(address string) (id string) {
	for _, n := range p.roster.Staying() {
		entry := p.Ledger.Steps.Find(n.ID)
		if n.is(address) && n.Power == Running && p.sick(n) && !p.passedCheck(n) && !entry.Leaving && p.Now.Sub(later(n.Launched, entry.Since)) > joinWithin {
			return n.ID
		}
	}
	return ""
}

// unknownMembers goes by the latest list that a script has printed, or else by the ledger.
func (p *planner) unknownMembers() []string {
	members, at := p.Snapshot.Steps.Commands.Value.Members()
	if at.IsZero() || !p.roster.Complete {
		members = slices.Clone(p.Ledger.Steps.Unknown)
	}
	for _, entry := range p.Ledger.Steps.Nodes {
		if at.IsZero() && p.Snapshot.Steps.Commands.OK && p.inWarmPool(entry.ID) && !p.evicted(entry) {
			members = append(members, entry.Addresses[0])
		}
	}
	members = slices.DeleteFunc(members, func(address string) bool {
		mayOwn := func(id string) bool { return !p.inWarmPool(id) && id != p.failsToJoinAt(address) }
		return slices.ContainsFunc(p.everyInstance(), func(i Instance) bool { return i.is(address) && !i.Terminated && mayOwn(i.ID) }) ||
			slices.ContainsFunc(p.Ledger.Steps.Nodes, func(entry steps.Node) bool { return slices.Contains(entry.Addresses, address) && mayOwn(entry.ID) })
	})
	slices.Sort(members)
	members = slices.Compact(members)
	return members[:min(len(members), mostTerminated)]
}

// planStepLedger records each node as soon as it has an address, and forgets a terminated one once its member is gone.
func (p *planner) planStepLedger() (next steps.Ledger) {
	switch {
	case !p.Spec.Nodes.Steps.On():
		return steps.Ledger{}
	case !p.roster.Complete:
		return p.Ledger.Steps
	}
	for _, n := range p.roster.Nodes {
		if entry := p.Ledger.Steps.Find(n.ID); !n.Terminated && (entry.ID != "" && !p.inWarmPool(n.ID) || p.mayHaveMember(n)) {
			next.Nodes = append(next.Nodes, p.updated(entry, n))
		}
	}
	var terminated []steps.Node
	for _, entry := range p.Ledger.Steps.Nodes {
		entry.Spared = entry.Spared || p.roster.size == 0
		switch {
		case next.Find(entry.ID).ID != "":
		case p.inWarmPool(entry.ID) && p.Snapshot.Steps.Commands.OK: // it is in Unknown now, if its member stayed
		case !p.terminated(entry):
			next.Nodes = append(next.Nodes, entry)
		case !entry.Spared && !p.evicted(entry):
			terminated = append(terminated, entry)
		}
	}
	// The oldest are kept: those after them could not join while their members stayed.
	slices.SortFunc(terminated, func(a, b steps.Node) int { return a.Since.Compare(b.Since) })
	next.Nodes = append(next.Nodes, terminated[:min(len(terminated), mostTerminated)]...)
	slices.SortFunc(next.Nodes, func(a, b steps.Node) int { return cmp.Compare(a.ID, b.ID) })
	next.Unknown = p.unknownMembers()
	return next
}

// mayHaveMember leaves out a warm pool, and what a selector that matches too much has caught.
func (p *planner) mayHaveMember(n Node) bool {
	return !p.roster.tooMany && len(n.addresses()) > 0 && (n.Lifecycle.inCapacity() || n.Lifecycle.terminating())
}

func (p *planner) updated(entry steps.Node, n Node) steps.Node {
	// A stale read can show a node in service just after it has begun to leave.
	back := n.Staying() && n.Power == Running && !p.justLeft(n) && (entry.Leaving || entry.Spared && p.roster.size > 0)
	if entry.ID == "" || back {
		entry = steps.Node{ID: n.ID, Since: p.Now.UTC().Truncate(time.Second), Returned: entry.Leaving}
	}
	entry.Addresses = p.addresses(n.ID)
	entry.Leaving = entry.Leaving || n.Lifecycle.beforeTerminateHookEnds()
	entry.Spared = entry.Spared || p.roster.size == 0
	switch check := p.progressInLife(joinCheck(n), entry); {
	case check.Done:
		entry.Check = steps.Passed
	case len(check.Setbacks) > 0:
		entry.Check = steps.NotPassed
	}
	return entry
}
