package member

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a plan depends on.
type Input struct {
	Cluster  names.Cluster
	Spec     spec.Spec
	Ledger   Ledger
	Snapshot Snapshot
	Now      time.Time
}

// Plan holds actions that do not depend on each other, and the changes that must wait.
type Plan struct {
	Actions  []Action
	Waiting  []Wait
	Findings []finding.Finding
	// Notes are all the notes that are still worth keeping.
	Notes []Note
	// NotesFirst means that they must be stored before the actions are sent, since no later look could make them again:
	// that a target in a shared pool is ours, or that a node which is about to drain has been healthy after all.
	NotesFirst bool
	// Next is when to look again at a held hook; zero if none is held, or the next sweep is soon enough.
	Next      time.Time
	Capacity  Capacity
	Survivors Survivors
	// CommandsOn are the nodes whose Run Command history the plan needs. With that in the snapshot, it can go further.
	CommandsOn []string
	// Roster is what Select gives for the same input.
	Roster Roster
}

// planner holds what is worked out once from an input, and the plan so far.
type planner struct {
	Input
	roster Roster
	// pools are those that exist, may be used and were read. apiPools are the ones among them that lead clients to the API.
	pools, apiPools []Pool
	// unreadPool is a pool whose targets are unknown. Any node may be in it.
	unreadPool *Pool
	poolTargets
	notes     map[noteKey]time.Time
	instances map[string]int        // where in the snapshot each is, selected or not, by every id that a target can have
	serving   map[string][]string   // the healthy staying nodes, by pool id
	queued    map[string]queuedNode // by instance id, from findQueued
	lastNodes map[string]lastNode   // by instance id, from planTargets
	plan      Plan
}

// Membership plans targets and the release of hooks. Its parts run in this order because each reads what the
// earlier ones worked out:
//
//	findQueued   which terminating nodes must wait for their turn
//	planSteps    which etcd check a queued node waits for
//	planTargets  which leaving nodes are deregistered, and which stay as the last of a pool
//	planHooks    which hooks are held for any of that, and which are released
func Membership(in Input) Plan {
	p := newPlanner(in)
	p.queued = p.findQueued()
	p.plan.Roster, p.plan.Capacity, p.plan.Survivors = p.roster, p.capacity(), p.countSurvivors()
	p.plan.Findings = slices.Clone(p.roster.Findings)
	p.planSteps()
	if in.Spec.State != spec.Frozen && in.Snapshot.Groups.OK {
		for _, pool := range p.pools {
			p.planTargets(pool)
		}
	}
	p.planHooks()
	p.noteHealth()
	p.reportPools()
	p.reportSize()
	p.noteLeavingWhileFrozen()
	p.keepRecentNotes()
	p.reportRecentTrouble()
	return p.sorted()
}

func newPlanner(in Input) *planner {
	p := newPoolPlanner(in)
	p.roster, p.lastNodes = p.selectNodes(), map[string]lastNode{}
	p.instances = byTargetID(in.Snapshot.Instances.Value, func(i *Instance) *Instance { return i })
	p.serving = p.findServing()
	return p
}

// instance is the one behind a target's id, or zero.
func (p *planner) instance(id string) Instance {
	if at, ok := p.instances[id]; ok {
		return p.Snapshot.Instances.Value[at]
	}
	return Instance{}
}

// newPoolPlanner knows the pools and the notes, but not yet the nodes.
func newPoolPlanner(in Input) *planner {
	p := &planner{Input: in, notes: indexNotes(in.Snapshot.Notes.Value)}
	for _, pool := range in.Snapshot.Pools {
		switch in.access(pool) {
		case poolUsable:
			p.pools = append(p.pools, pool)
		case poolUnread:
			p.unreadPool = &pool
		}
	}
	p.poolTargets, p.apiPools = indexTargets(p.pools), p.findAPIPools()
	return p
}

type poolAccess int

const (
	poolUsable poolAccess = iota
	poolUnread
	poolMissing
	poolNotOurs
)

func (in Input) access(pool Pool) poolAccess {
	switch own := pool.Ref.Role == Own; {
	case !pool.Exists.OK, !pool.Exists.Value && pool.Ref.JustMade:
		return poolUnread
	case !pool.Exists.Value:
		return poolMissing
	case own && !in.Cluster.Owns(pool.Tags) && in.Spec.State != spec.Released:
		return poolUnread // a read of tags can lag a create; only state: released removes them
	case own && !in.Cluster.Owns(pool.Tags), !own && !in.Cluster.Deployment.Allowed(pool.Tags):
		return poolNotOurs
	case !pool.Targets.OK:
		return poolUnread
	}
	return poolUsable
}

// missingRead says which failed read could be hiding a target of the node, if any.
func (p *planner) missingRead(n Node) string {
	switch {
	case p.unreadPool != nil:
		return "a read of " + p.unreadPool.String()
	case !p.Snapshot.Instances.OK && n.Power == "" && slices.ContainsFunc(p.pools, func(pool Pool) bool { return pool.ByIP || pool.IPv6 }):
		return "a read of the nodes' addresses"
	}
	return ""
}

func (p *planner) do(a Action)              { p.plan.Actions = append(p.plan.Actions, a) }
func (p *planner) report(f finding.Finding) { p.plan.Findings = append(p.plan.Findings, f) }

func (p *planner) wait(a Action, reason string, until time.Time) {
	p.plan.Waiting = append(p.plan.Waiting, Wait{Change: a.Change(), For: reason, Until: until})
}

// Registrations come first: they are the urgent ones, and go stale the soonest.
func (p *planner) sorted() Plan {
	rank := func(a Action) int {
		if _, ok := a.(Register); ok {
			return 0
		}
		return 1
	}
	slices.SortFunc(p.plan.Actions, func(a, b Action) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return a.Change().Compare(b.Change())
	})
	slices.SortFunc(p.plan.Waiting, func(a, b Wait) int { return a.Compare(b.Change) })
	p.plan.Findings = finding.Sorted(p.plan.Findings)
	return p.plan
}

// Pairs writes tags or attributes as key=value, in order.
func Pairs(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+values[key])
	}
	return strings.Join(pairs, ", ")
}
