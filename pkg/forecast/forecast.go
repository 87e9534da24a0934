// Package forecast works out everything that follows from a spec. It runs the planners, applies their
// actions to a copy of the snapshot, and repeats until nothing is left to do. It has no rule of its
// own about what to change, and is pure: no SDK, no I/O and no clock.
//
// What no snapshot can show, it assumes: AWS accepts each write, a node answers on each port that the
// security groups let the balancer reach, each node step succeeds, and clients leave a balancer once its records have moved.
package forecast

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/steps"
)

// Input is what a forecast is made from. Every read in its snapshots must have succeeded.
type Input struct {
	balancer.Input
	// Findings are the cluster's today. Those about its parameters come from no planner, and are carried over.
	Findings []finding.Finding
	// Previous is the spec that was accepted last, or nil if there is none.
	Previous *spec.Spec
	// Consent lists the tags that the command sets before it stores the spec.
	Consent []resource.Tagging
}

// Forecast is what would happen, in order, and where it would end.
type Forecast struct {
	Steps []Step
	// Unfinished are the waits that end in no step: today's holds, and those that only people or Auto Scaling can end.
	Unfinished []plan.Wait
	// Findings are those that the planners would have at the end.
	Findings []finding.Finding
	Ports    []Port
	// Cuts are the ways in which this change would harm a port that serves today.
	// Risks are the ways in which a port would be exposed although it was so before, or is new.
	Cuts, Risks []Harm
	// Held are the cuts for which reconcile holds the edit until it is approved.
	// StillAdmitted are the sources that a held edit would shut out.
	Held          []Harm
	StillAdmitted []string
	// Takeovers are the records that would move from the nodes' own addresses to a balancer.
	Takeovers []resource.ID
	// Needs is set if the forecast stopped early. Add these reads to the snapshot, and make it again.
	Needs *balancer.Needs

	// takes lists what the cluster would take that only one cluster can have.
	takes []string
	// shutOut are the Cuts that take a source from a balancer, and shutOutSources are those sources.
	shutOut        []Harm
	shutOutSources []string
	keepsWaysIn    bool
	// hazards are the Cuts that come at the next roll.
	hazards []rollHazard
}

// Step is one write.
type Step struct {
	// For is empty unless the write must wait for more than the steps before it.
	plan.Wait
	// First means that it depends on no other step but the consent tags.
	First bool
	// After is roughly how long from now it comes.
	After time.Duration
	// Details has a line for each attribute that it sets.
	Details []string
}

const (
	mostRounds = 300
	// settleTime stands for a target's first health checks, or its drain.
	settleTime = 3 * time.Minute
	// patience outlasts each wait that a planner gives no end time for, and each delay before it reports one.
	patience = 2*balancer.QuietWindow + settleTime
)

// forecaster is one forecast in the making.
type forecaster struct {
	*account
	start time.Time
	watch *watch
	// planned holds the last round's actions. As in a real pass, one that had no effect is not sent again.
	planned map[plan.Change]bool
	// waited holds what a planner was waiting for when time had to pass.
	waited map[plan.Change]plan.Wait
	out    Forecast
}

// run plays a spec out to its end.
func run(in Input) Forecast {
	f := &forecaster{account: newAccount(in.Input), start: in.Now, waited: map[plan.Change]plan.Wait{}}
	f.watch = newWatch(f.account, in.Previous)
	for _, t := range in.Consent {
		f.editTags(t.AWSID, t.Tags, nil)
		change := plan.Change{Verb: resource.Tag, Resource: t.Resource, New: plan.Pairs(t.Tags)}
		f.out.Steps = append(f.out.Steps, Step{Wait: plan.Wait{Change: change}, First: true})
	}
	var today []plan.Wait
	lastChange := f.Now
	for round := range mostRounds {
		plans, ok := f.plan()
		if !ok {
			return Forecast{Needs: &plans.balancers.Needs}
		}
		f.out.Unfinished = slices.Concat(plans.members.Waiting, plans.upkeep.Waiting, plans.balancers.Waiting)
		f.out.Findings = finding.Sorted(slices.Concat(plans.members.Findings, plans.upkeep.Findings, plans.balancers.Findings))
		if round == 0 {
			today = f.out.Unfinished
		}
		if f.carryOut(plans, round == 0) {
			lastChange = f.Now
			continue
		}
		for _, w := range f.out.Unfinished {
			f.waited[withoutMark(w.Change)] = w
		}
		if f.pass(settleTime) {
			f.watch.compare(false) // a node that has turned healthy may be closed to traffic
			lastChange = f.Now
		} else if end, held := nextEnd(plans.balancers.Waiting, f.Now); held {
			// The nodes' clock stays behind. Auto Scaling would launch successors during a long hold, and none
			// is projected, so each node that is queued today would seem to run out of time.
			f.Now, lastChange = end, end
		} else if len(f.out.Unfinished) == 0 || f.Now.Sub(lastChange) > patience {
			break
		}
	}
	f.addHolds(today)
	ofParameters := without(in.Findings, func(f finding.Finding) bool { return f.Resource.Kind != resource.Parameter })
	f.out.Findings = finding.Sorted(with(f.out.Findings, ofParameters...))
	f.out.Ports, f.out.Cuts, f.out.Risks = f.watch.conclude()
	f.out.Risks = append(f.out.Risks, f.undoneChecks(in.Holds)...)
	f.out.shutOut, f.out.shutOutSources = f.watch.shutOut, sortedSet(f.watch.shutOutSources)
	f.out.hazards = f.watch.hazards
	f.out.keepsWaysIn = len(f.out.shutOut) > 0 && f.watch.keepsWaysIn(f.routes())
	return f.out
}

// addHolds shows the holds that are running today. Only their end times are real: any other is on the forecast's clock.
func (f *forecaster) addHolds(today []plan.Wait) {
	for i := range f.out.Unfinished {
		f.out.Unfinished[i].Until = time.Time{}
	}
	for _, w := range today {
		same := func(other plan.Wait) bool { return withoutMark(other.Change) == withoutMark(w.Change) }
		if at := slices.IndexFunc(f.out.Steps, func(s Step) bool { return same(s.Wait) }); at >= 0 {
			if !w.Until.IsZero() {
				f.out.Steps[at].For, f.out.Steps[at].Until = w.For, w.Until
			}
		} else if at := slices.IndexFunc(f.out.Unfinished, same); at >= 0 {
			f.out.Unfinished[at].Until = w.Until
		} else if !w.Until.IsZero() || len(f.out.Steps) == 0 {
			f.out.Unfinished = append(f.out.Unfinished, w)
		}
	}
}

// plans are what the three planners make of one look.
type plans struct {
	members   node.Result
	upkeep    node.GroupsPlan
	balancers balancer.Plan
}

// plan is one round's look. It reports false if the plan needs a read that can't be assumed.
func (f *forecaster) plan() (p plans, ok bool) {
	in := f.look()
	p.members = node.Plan(in.Members)
	p.upkeep = p.members.PlanGroups()
	in.HandedOver = p.upkeep.Finished
	for p.balancers = balancer.Converge(in); f.assume(p.balancers.Needs); {
		p.balancers = balancer.Converge(in)
	}
	return p, !p.balancers.Needs.Attachments && !p.balancers.Needs.Dependents
}

// carryOut applies a round's plans, and reports whether the next look would differ.
func (f *forecaster) carryOut(p plans, first bool) (changed bool) {
	before := len(f.out.Steps)
	// A planner reads what the last round stored. So a rule that only a finished trial needed goes a round later.
	changed = !reflect.DeepEqual(f.Members.Ledger, p.upkeep.Ledger) || !reflect.DeepEqual(f.Ledger, p.balancers.Ledger) ||
		!maps.Equal(f.Holds.Trials, p.balancers.Holds.Trials)
	f.Members.Records = snapshot.Is(p.members.Records)
	f.Members.Ledger, f.Ledger, f.Holds = p.upkeep.Ledger, p.balancers.Ledger, p.balancers.Holds.Current(f.Now)
	f.watch.forgetReplaced(p.balancers.Summaries)
	repeated := f.planned
	f.planned = map[plan.Change]bool{}
	for _, a := range slices.Concat(p.members.Actions, p.upkeep.Actions) {
		f.planned[a.Change()] = true
		if _, beat := a.(plan.Heartbeat); !beat && !repeated[a.Change()] {
			f.applyMember(a)
			if run, ok := a.(plan.RunStep); ok && run.Step.Action == steps.Check {
				changed = true // but it only reads etcd, so the plan does not list it
			} else {
				f.record(a, Step{First: first})
			}
		}
	}
	for _, a := range p.balancers.Actions {
		f.planned[a.Change()] = true
		if !repeated[a.Change()] {
			step := Step{First: first, Details: f.details(a)}
			f.noteTakeover(a)
			f.Holds.Starting(a, f.Now)
			f.applyBalancer(a)
			f.Holds.Done(a, a.Change().Resource.String())
			f.record(a, step)
		}
	}
	return changed || len(f.out.Steps) > before
}

func (f *forecaster) noteTakeover(a balancer.Action) {
	if batch, ok := a.(balancer.ChangeRecords); ok {
		for _, edit := range batch.Edits {
			if len(edit.Delete) > 0 && edit.Delete[0].Addresses != "" {
				f.out.Takeovers = append(f.out.Takeovers, resource.Record.Named(edit.Name))
			}
		}
	}
}

// undoneChecks are the health checks that the forecast has taken to work, though they failed when they were last tried.
func (f *forecaster) undoneChecks(today balancer.Holds) (risks []Harm) {
	for _, name := range slices.Sorted(maps.Keys(today.Trials)) {
		if trial, g := today.Trials[name], f.Snapshot.TargetGroups[name]; trial.UndoneIn != "" && g != nil && g.HealthCheck == trial.After {
			risks = append(risks, Harm{Now, resource.TargetGroup.Named(name), "this health check turned every node unhealthy and was undone, and now it is tried again"})
		}
	}
	return risks
}

// action is one of either planner's.
type action interface{ Change() plan.Change }

// record adds the step of an action that has just been applied.
func (f *forecaster) record(a action, s Step) {
	s.Change, s.After = a.Change(), f.Now.Sub(f.start)
	s.For = f.waited[withoutMark(s.Change)].For
	// A migration waits as a whole, and not step by step.
	switch replaced := f.watch.replaced[s.Resource.String()]; {
	case s.First:
	case s.Verb == resource.Switch:
		s.For = "the balancer to be healthy"
	case s.Verb == resource.Delete && replaced:
		s.For = "the hold to end, and its clients to leave"
	}
	s.Cuts = f.watch.after(s.Change)
	f.out.Steps, f.out.takes = append(f.out.Steps, s), append(f.out.takes, takenBy(a)...)
}

func withoutMark(c plan.Change) plan.Change {
	c.Cuts = false
	return c
}

// nextEnd is the first end time that is still to come.
func nextEnd(waits []plan.Wait, now time.Time) (end time.Time, found bool) {
	for _, w := range waits {
		if w.Until.After(now) && (!found || w.Until.Before(end)) {
			end, found = w.Until, true
		}
	}
	return end, found
}
