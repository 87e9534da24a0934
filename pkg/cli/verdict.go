package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/engine"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/store"
)

// outcome is how following a spec ended.
type outcome string

const (
	outcomeNotFollowed outcome = "not-followed"
	outcomePending     outcome = "pending"
	outcomeConverged   outcome = "converged"
	outcomeHolding     outcome = "holding"
	outcomeFinished    outcome = "finished"
	outcomeBlocked     outcome = "blocked"
)

// longHold is how far off the end of a hold must be for a command not to sit it out.
const longHold = 8 * time.Minute

// goal is what a command is following.
type goal struct {
	// revision is the write of the spec that must rule.
	revision store.Revision
	// after is when the cluster was last checked before the command began. It is
	// Fairlead's own time, so the operator's clock plays no part in what is fresh.
	after  time.Time
	ending bool
}

// stuck are the warnings that mean a wait will not end by itself.
var stuck = []finding.Code{finding.ReplacementUnhealthy, finding.MigrationBlocked, finding.MigrationFrozen}

// unmet are the warnings that mean AWS is not as the spec says, though nothing is left to do.
var unmet = []finding.Code{finding.SubnetsUnresolved, finding.SourceUnresolved, finding.ImmutableChange, finding.HealthCheckUndone}

// judge says what a status means for a goal. An error says why it won't be reached.
func judge(s engine.Status, g goal, now time.Time) (outcome, error) {
	switch {
	case s.Seen.Modified.After(g.revision.Modified):
		return outcomeBlocked, fmt.Errorf("someone has since stored version %d of the spec", s.Seen.Version)
	case !s.Seen.Equal(g.revision):
		return outcomePending, nil
	case s.Finished:
		return outcomeFinished, nil
	case !s.Checked.After(g.after):
		return outcomePending, nil
	}
	if err := blocking(s.Findings, g.ending, stuck); err != nil {
		return outcomeBlocked, err
	}
	switch {
	case g.ending || !s.Spec.Equal(g.revision) && g.revision.Version != 0:
		return outcomePending, nil
	case s.Converged:
		return settled(s.Findings)
	case !onlyLongHolds(s, now):
		return outcomePending, nil
	}
	if result, err := settled(s.Findings); err != nil {
		return result, err
	}
	return outcomeHolding, nil
}

// settled judges a cluster in which nothing is left to do.
func settled(findings []finding.Finding) (outcome, error) {
	if err := blocking(findings, false, slices.Concat(stuck, unmet)); err != nil {
		return outcomeBlocked, err
	}
	return outcomeConverged, nil
}

// blocking passes over a lack of healthy targets: a first node can't boot until its endpoint exists.
func blocking(findings []finding.Finding, ending bool, also []finding.Code) error {
	for _, f := range findings {
		if f.Severity == finding.Critical && f.Code != finding.NoHealthyTarget || slices.Contains(also, f.Code) || ending && f.Code == finding.RemovalBlocked {
			return fmt.Errorf("the spec is stored, but can't be met: %s: %s: %s\n%s", f.Code, f.Resource, f.Cause, f.Remedy)
		}
	}
	return nil
}

func onlyLongHolds(s engine.Status, now time.Time) bool {
	if len(s.Waiting) == 0 || hasFinding(s.Findings, finding.ReadFailed) || hasFinding(s.Findings, finding.WriteFailed) {
		return false
	}
	return !slices.ContainsFunc(s.Waiting, func(w member.Wait) bool {
		// A migration that is holding may also wait for clients to move, which has no end time.
		held := slices.ContainsFunc(s.Balancers, func(b balancer.Summary) bool {
			return b.Migration != nil && b.Migration.From == w.Resource && b.Migration.Phase == balancer.Holding && w.Until.IsZero()
		})
		return !held && w.Until.Sub(now) < longHold
	})
}
