package reconcile

import (
	"slices"
	"testing"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/serving"
)

func TestAFewClustersWhoseAlarmIsInDoubtGoAheadOfARoll(t *testing.T) {
	with := func(code finding.Code) Status {
		return Status{Findings: []finding.Finding{finding.New(code, "instance/i-1", "a cause")}}
	}
	for name, c := range map[string]struct {
		before statusItem
		ahead  int
	}{
		"no verdict":                 {statusItem{Status: Status{Verdict: serving.Unknown}, Served: true, InFlight: true}, maxInDoubt},
		"a stalled roll":             {statusItem{Status: with(finding.RollStalled), InFlight: true}, maxInDoubt},
		"a finding that stands":      {statusItem{Status: with(finding.AccessDenied)}, 0},
		"one that the sweep decides": {statusItem{Status: with(finding.FallingBehind), InFlight: true}, 0},
	} {
		jobs := append(slices.Repeat([]job{{before: c.before}}, maxInDoubt+1), job{cluster: "rolling", nodesChanged: true})
		if at := slices.IndexFunc(inOrder(jobs), func(j job) bool { return j.cluster == "rolling" }); at != c.ahead {
			t.Errorf("%s: %d went ahead, not %d", name, at, c.ahead)
		}
	}
}
