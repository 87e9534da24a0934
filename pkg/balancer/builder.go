package balancer

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

// builder collects a plan. Only code that is given one can add to the plan; all the rest only answers questions.
type builder struct {
	timers timers
	plan   Plan
	// restarted are the timers that must start again, even if a read failed.
	restarted []string
}

func newBuilder(t timers) *builder {
	out := &builder{timers: t, plan: Plan{Holds: newHolds()}}
	out.plan.Holds.Created = t.stored.Current(t.now).Created
	return out
}

func (out *builder) do(a Action) { out.plan.Actions = append(out.plan.Actions, a) }

func (out *builder) report(findings ...finding.Finding) {
	out.plan.Findings = append(out.plan.Findings, findings...)
}

func (out *builder) waitUntil(a Action, waitFor string, until time.Time) {
	out.plan.Waiting = append(out.plan.Waiting, plan.Wait{Change: a.Change(), For: waitFor, Until: until})
}

// after plans the action now if there is nothing to wait for, and otherwise lists it as waiting.
// Throughout the package, a waitFor finishes the sentence "it waits for ...", and is empty when nothing is in the way.
func (out *builder) after(waitFor string, a Action) {
	if waitFor == "" {
		out.do(a)
	} else {
		out.waitUntil(a, waitFor, time.Time{})
	}
}

// unless returns waitFor, unless it is already done.
func unless(done bool, waitFor string) string {
	if done {
		return ""
	}
	return waitFor
}

// awaitRead waits for a read that shows whether something exists.
func (out *builder) awaitRead(id resource.ID) {
	out.plan.Lagging = out.plan.Lagging || out.timers.justMade(id)
	out.after("a read that shows whether it exists", change(resource.Check, id, "", ""))
}

// keepTimer starts a timer or keeps it running. A timer that no rule keeps is dropped, so it measures how long its
// rule has applied without a break.
func (out *builder) keepTimer(key string) { out.plan.Holds.Started[key] = out.timers.start(key) }

// runTimer keeps a timer, and says when it ends.
func (out *builder) runTimer(key string, length time.Duration) (until time.Time, over bool) {
	out.keepTimer(key)
	return out.timers.ends(key, length)
}

func (out *builder) restartTimer(key string) { out.restarted = append(out.restarted, key) }

// finish puts the plan in an order that does not depend on that of AWS's answers.
func (out *builder) finish(someReadFailed bool) Plan {
	result := out.plan
	slices.SortFunc(result.Actions, func(a, b Action) int { return a.Change().Compare(b.Change()) })
	result.Actions = slices.CompactFunc(result.Actions, func(a, b Action) bool { return a.Change() == b.Change() })
	slices.SortStableFunc(result.Waiting, func(a, b plan.Wait) int { return a.Compare(b.Change) })
	if someReadFailed {
		// A rule that could not run has not kept its timer, and a failed read must not restart a wait.
		kept := out.timers.stored.Current(out.timers.now)
		maps.Copy(kept.Started, result.Holds.Started)
		maps.Copy(kept.Changes, result.Holds.Changes)
		maps.Copy(kept.Trials, result.Holds.Trials)
		for _, key := range out.restarted {
			delete(kept.Started, key)
		}
		result.Holds = kept
	}
	return result
}

// need asks for costly reads. The plan is made again once they are in the snapshot.
func (out *builder) need(more Needs) {
	needs := &out.plan.Needs
	needs.Changes = add(needs.Changes, more.Changes...)
	needs.Traffic = add(needs.Traffic, more.Traffic...)
	needs.Dependents = needs.Dependents || more.Dependents
	needs.Attachments = needs.Attachments || more.Attachments
}
