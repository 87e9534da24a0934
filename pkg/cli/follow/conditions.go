package follow

import (
	"fmt"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/store"
)

// Stale reports whether a status is too old to be believed.
func Stale(s reconcile.Status, now time.Time) bool { return now.Sub(s.Checked) > serving.StaleAfter }

// Ready is done once the stored spec is in effect, and a fresh status shows a healthy node behind each listener.
func Ready(s reconcile.Status, stored store.Parameter, now time.Time) (term.Progress, error) {
	switch {
	case !showsSpec(s, stored, now):
		return NotSeen(stored.Revision), nil
	case Ending(s.State):
		return term.Progress{}, fmt.Errorf("the spec has state: %s, so the cluster will not become ready", s.State)
	}
	return term.Progress{Done: s.Ready, WaitingFor: "a healthy node behind each listener", Facts: Facts(s)}, nil
}

// Serving is done once the stored spec is in effect, and a fresh status shows every path whole.
func Serving(s reconcile.Status, stored store.Parameter, now time.Time) (term.Progress, error) {
	switch {
	case !showsSpec(s, stored, now):
		return NotSeen(stored.Revision), nil
	case Ending(s.State):
		return term.Progress{}, fmt.Errorf("the spec has state: %s, so Fairlead will not see the cluster serve", s.State)
	}
	return term.Progress{Done: s.Verdict.Reachable(), WaitingFor: "it to serve; it is " + DescribeVerdict(s), Facts: Facts(s)}, nil
}

// DescribeVerdict gives the verdict, and its reason if it has one.
func DescribeVerdict(s reconcile.Status) string {
	if s.VerdictReason == "" {
		return string(s.Verdict)
	}
	return fmt.Sprintf("%s: %s", s.Verdict, s.VerdictReason)
}

// showsSpec reports whether a status is fresh, and was made under the stored spec.
func showsSpec(s reconcile.Status, stored store.Parameter, now time.Time) bool {
	return s.Seen.Equal(stored.Revision) && (stored.Text == "" || s.Spec.Equal(s.Seen)) && !Stale(s, now)
}

// Gone is done once a released or absent cluster is no longer Fairlead's.
func Gone(s reconcile.Status, stored store.Revision) term.Progress {
	if !s.Seen.Equal(stored) {
		return NotSeen(stored)
	}
	return term.Progress{Done: s.Finished, WaitingFor: "Fairlead to let go of the cluster", Facts: Facts(s)}
}

// NotSeen is the progress of a spec that no pass has read yet.
func NotSeen(r store.Revision) term.Progress {
	return term.Progress{WaitingFor: fmt.Sprintf("Fairlead to get to version %d", r.Version)}
}
