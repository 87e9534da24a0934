// Package follow says how far a change has come. Each function takes a stored status or a look at
// AWS, and returns an outcome or a line of progress. It makes no call and reads no clock.
package follow

import (
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

// Outcome is how following a spec ended. The values appear in the command's JSON.
type Outcome string

// The outcomes.
const (
	NotFollowed Outcome = "not-followed"
	NotStored   Outcome = "not-stored" // only as one of several clusters
	Pending     Outcome = "pending"
	Converged   Outcome = "converged"
	Holding     Outcome = "holding"
	Finished    Outcome = "finished"
	Blocked     Outcome = "blocked"
)

// longHold is how far off the end of a hold must be for a command not to wait for it.
const longHold = 8 * time.Minute

// Goal is the spec that a command is following.
type Goal struct {
	// Revision is the write of the spec that must take effect.
	Revision store.Revision
	// After is when the cluster was last checked before the command began. It is
	// Fairlead's own time, so the operator's clock plays no part in what is fresh.
	After time.Time
	// Ending means that the spec has state: released or absent.
	Ending bool
	// Approved means that the command has approved the spec, which a pass may not have seen yet.
	Approved bool
}

// Ending reports whether a spec in this state asks Fairlead to be done with the cluster.
func Ending(s spec.State) bool { return s == spec.Released || s == spec.Absent }

// Seen reports whether a pass has read the goal's spec since the command began.
func (g Goal) Seen(s reconcile.Status) bool {
	return s.Seen.Equal(g.Revision) && s.Checked.After(g.After)
}

// Judge says what a status means for the goal. An error says why the goal won't be reached.
func (g Goal) Judge(s reconcile.Status, now time.Time) (Outcome, error) {
	switch {
	case s.Seen.Modified.After(g.Revision.Modified):
		return Blocked, fmt.Errorf("someone has since stored version %d of the spec", s.Seen.Version)
	case s.Seen.Equal(g.Revision) && s.Finished:
		return Finished, nil
	case !g.Seen(s), g.Approved && slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Code == finding.EditHeld }):
		return Pending, nil
	}
	stages := []finding.Blocking{finding.BlocksStoring, finding.BlocksAtOnce}
	if g.Ending {
		stages = append(stages, finding.BlocksEnding)
	}
	if err := blocked(s.Findings, stages...); err != nil {
		return Blocked, err
	}
	switch {
	case g.Ending || !s.Spec.Equal(g.Revision) && g.Revision.Version != 0:
		return Pending, nil
	case !s.Converged && !onlyLongHolds(s, now):
		return Pending, nil
	}
	if result, err := Settled(s.Findings); err != nil {
		return result, err
	}
	switch {
	case !s.Converged:
		return Holding, nil
	case awaitsFirstChecks(s):
		return Pending, nil
	}
	return Converged, nil
}

// awaitsFirstChecks reports whether the verdict is short of serving while ELB has yet to check some target.
// To stop there would show a cluster whose nodes are all well as starting, and not ready.
func awaitsFirstChecks(s reconcile.Status) bool {
	return s.Verdict != serving.Serving && slices.ContainsFunc(s.Balancers, func(b balancer.Summary) bool {
		return slices.ContainsFunc(b.Ports, func(p balancer.Port) bool { return snapshot.Count(p.Targets, snapshot.Initial) > 0 })
	})
}

// Settled judges a cluster in which nothing is left to do.
func Settled(findings []finding.Finding) (Outcome, error) {
	if err := blocked(findings, finding.BlocksStoring, finding.BlocksAtOnce, finding.BlocksAtEnd); err != nil {
		return Blocked, err
	}
	return Converged, nil
}

// blocked describes the first finding that blocks in one of these ways.
func blocked(findings []finding.Finding, ways ...finding.Blocking) error {
	for _, f := range findings {
		if slices.Contains(ways, f.Blocking()) {
			return fmt.Errorf("the spec is stored, but can't be met: %s: %s: %s\n%s", f.Code, f.Resource, f.Cause, f.Remedy)
		}
	}
	return nil
}

func onlyLongHolds(s reconcile.Status, now time.Time) bool {
	callFailed := slices.ContainsFunc(s.Findings, func(f finding.Finding) bool {
		return f.Code == finding.ReadFailed || f.Code == finding.WriteFailed
	})
	if len(s.Waiting) == 0 || callFailed {
		return false
	}
	return !slices.ContainsFunc(s.Waiting, func(w plan.Wait) bool {
		// A migration that is holding may also wait for clients to move, which has no end time.
		held := slices.ContainsFunc(s.Balancers, func(b balancer.Summary) bool {
			return b.Migration != nil && b.Migration.From == w.Resource.String() && b.Migration.Phase == balancer.Holding && w.Until.IsZero()
		})
		return !held && w.Until.Sub(now) < longHold
	})
}
