package balancer

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a plan depends on.
type Input struct {
	Cluster names.Cluster
	Spec    spec.Spec
	// Revision differs each time that the spec is stored.
	Revision string
	Ledger   Ledger
	Holds    Holds
	Members  member.Input
	Snapshot Snapshot
	// Partial means that some read failed, so a rule that is silent may only be blind.
	Partial bool
	// HandedOver means that the groups of a released cluster now fill its target groups.
	HandedOver bool
	Now        time.Time
}

// Plan holds actions that do not depend on each other, and the changes that must wait.
type Plan struct {
	Actions  []Action
	Waiting  []member.Wait
	Findings []finding.Finding
	// Ledger and Holds must be stored before the actions are carried out.
	Ledger    Ledger
	Holds     Holds
	Needs     Needs
	Summaries []Summary
	// Serving means that each of the spec's listeners has a healthy target.
	Serving bool
	// Lagging means that something waits only for reads to show a create.
	Lagging bool
}

type planner struct {
	Input
	roster member.Roster
	sites  []*site
	// broken are the holds that must start again, even if a read failed.
	broken []string
	out    Plan
}

// Converge plans a cluster's balancers.
func Converge(in Input) Plan {
	p := &planner{Input: in, roster: member.Select(in.Members), out: Plan{Holds: newHolds()}}
	maps.Copy(p.out.Holds.Created, in.Holds.Current(in.Now).Created)
	for _, e := range in.entries() {
		p.sites = append(p.sites, p.locate(e))
	}
	for _, s := range p.sites {
		s.link()
	}
	// A migration decides what becomes of the old balancer, so it is planned first.
	for _, s := range p.sites {
		if s.migration != nil {
			s.migration.plan()
		}
	}
	for _, s := range p.sites {
		s.plan()
	}
	for _, s := range p.sites {
		if !s.forgotten {
			p.out.Ledger = append(p.out.Ledger, *s.entry)
		}
		if s.presence == ours {
			p.out.Summaries = append(p.out.Summaries, s.summary())
		}
	}
	p.out.Serving = all(p.sites, func(s *site) bool { return s.want == nil || s.successor != nil || s.serves() })
	p.keepHolds()
	slices.SortFunc(p.out.Actions, func(a, b Action) int { return a.Change().Compare(b.Change()) })
	p.out.Actions = slices.CompactFunc(p.out.Actions, func(a, b Action) bool { return a.Change() == b.Change() })
	slices.SortStableFunc(p.out.Waiting, func(a, b member.Wait) int { return a.Compare(b.Change) })
	if in.Spec.State == spec.Paused || in.Spec.State == spec.Frozen {
		p.onlyReport()
	}
	p.out.Findings = finding.Sorted(p.out.Findings)
	return p.out
}

// keepHolds stops a failed read from restarting the clocks of the rules that it blinded.
func (p *planner) keepHolds() {
	if !p.Partial {
		return
	}
	old, next := p.Holds.Current(p.Now), p.out.Holds
	maps.Copy(old.Started, next.Started)
	maps.Copy(old.Changes, next.Changes)
	maps.Copy(old.Trials, next.Trials)
	for _, key := range p.broken {
		delete(old.Started, key)
	}
	p.out.Holds = old
}

// onlyReport turns the plan into findings. The holds go, so each starts afresh when the pause ends.
func (p *planner) onlyReport() {
	report := func(c member.Change) {
		p.find(finding.New(finding.Drift, c.Resource, "%s, so not done: %s", p.Spec.State, c))
	}
	for _, a := range p.out.Actions {
		report(a.Change())
	}
	for _, w := range p.out.Waiting {
		if !slices.Contains([]string{"check", "confirm-health-check"}, w.Verb) { // these change nothing
			report(w.Change)
		}
	}
	p.out.Actions, p.out.Waiting, p.out.Needs, p.out.Ledger = nil, nil, Needs{}, p.Ledger
	p.out.Holds = p.Holds.Current(p.Now)
	clear(p.out.Holds.Started)
}

func (p *planner) do(a Action)            { p.out.Actions = append(p.out.Actions, a) }
func (p *planner) find(f finding.Finding) { p.out.Findings = append(p.out.Findings, f) }

func (p *planner) waitUntil(a Action, reason string, until time.Time) {
	p.out.Waiting = append(p.out.Waiting, member.Wait{Change: a.Change(), For: reason, Until: until})
}

// after plans the action, unless there is something to wait for.
func (p *planner) after(reason string, a Action) {
	if reason == "" {
		p.do(a)
	} else {
		p.waitUntil(a, reason, time.Time{})
	}
}

// unseen waits for a read that shows whether something exists.
func (p *planner) unseen(resource string) {
	p.out.Lagging = p.out.Lagging || p.Holds.justMade(resource, p.Now)
	p.after("a read that shows whether it exists", change("check", resource, "", ""))
}

// unless is the reason to wait if a condition does not hold.
func unless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

// serving counts the healthy targets that are not on their way out.
func (p *planner) serving(targets []member.Target) int {
	n := 0
	for _, t := range targets {
		if node, _ := p.roster.Find(t.ID); t.Health == member.Healthy && node.Leaving == "" {
			n++
		}
	}
	return n
}

func healthy(targets member.Known[[]member.Target]) int {
	return member.Count(targets.Value, member.Healthy)
}

// detached plans taking a pool off every group, and reports whether it is off them all.
func (p *planner) detached(pool Ref) bool {
	if !p.Snapshot.Attachments.OK {
		p.out.Needs.Attachments = true
		p.after("a read of the Auto Scaling groups", remove(pool, false))
		return false
	}
	users := filter(p.Snapshot.Attachments.Value, func(g member.Group) bool { return slices.Contains(g.Attached, pool.ID) })
	// Detaching only some would take nodes from a pool that has to stay.
	consented := all(users, func(g member.Group) bool { return p.Cluster.Deployment.Allowed(g.Tags) })
	for _, g := range users {
		if resource := "auto-scaling-group/" + g.Name; consented {
			p.do(Detach{change("detach", resource, pool.Resource, ""), member.Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Kind == KindClassic}})
		} else if !p.Cluster.Deployment.Allowed(g.Tags) {
			p.find(finding.New(finding.ConsentMissing, resource, "%s is attached to it, and deleting that would make its launches fail", pool.Resource).
				WithRemedy("detach it, or tag the group %s=%s", names.TagAllow, p.Cluster.Deployment))
		}
	}
	return len(users) == 0
}
