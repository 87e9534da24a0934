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
	// Next is when to look again at a held hook; zero if none is held.
	Next time.Time
}

type planner struct {
	Input
	roster Roster
	pools  []Pool // those that exist, may be used and were read
	// blindPool is a pool whose targets are unknown. Any node may be in it.
	blindPool *Pool
	// kept are the leaving nodes that serve on because nothing else does, and until when they hold their hooks.
	kept map[string]time.Time
	plan Plan
}

// Membership plans targets and the release of hooks.
func Membership(in Input) Plan {
	p := newPlanner(in)
	p.plan.Findings = append(p.plan.Findings, p.roster.Findings...)
	if in.Spec.State != spec.Frozen && in.Snapshot.Groups.OK {
		for _, pool := range p.pools {
			p.targets(pool)
		}
	}
	for _, pool := range p.pools {
		p.health(pool)
	}
	p.hooks()
	p.keepNotes()
	p.mishaps()
	return p.sorted()
}

func newPlanner(in Input) *planner {
	p := &planner{Input: in, roster: Select(in), kept: map[string]time.Time{}}
	for _, pool := range in.Snapshot.Pools {
		p.admit(pool)
	}
	return p
}

// admit sorts a pool into usable, unknown or none of our business.
func (p *planner) admit(pool Pool) {
	role := pool.Ref.Role
	switch {
	case !pool.Exists.OK, !pool.Exists.Value && pool.Ref.JustMade:
		p.blindPool = &pool
	case !pool.Exists.Value:
		if role == External {
			p.find(finding.New(finding.ExternalMissing, pool.String(), "it does not exist"))
		}
	case role == Own && !p.Cluster.Owns(pool.Tags):
		if p.Spec.State != spec.Released { // which removes the tags
			p.blindPool = &pool
		}
	case role != Own && !p.Cluster.Deployment.Allowed(pool.Tags):
		if role != Dropped {
			p.find(NoConsent(p.Cluster, pool.String()))
		}
	case !pool.Targets.OK:
		p.blindPool = &pool
	default:
		p.pools = append(p.pools, pool)
	}
}

func (p *planner) do(a Action)            { p.plan.Actions = append(p.plan.Actions, a) }
func (p *planner) find(f finding.Finding) { p.plan.Findings = append(p.plan.Findings, f) }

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
