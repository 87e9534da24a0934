package selftest

import (
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
)

func TestFailuresCountAsRoutingLagOnlyIfTheOldNodeAnsweredToTheEndOfItsDrain(t *testing.T) {
	const deregistered, never = 1000, -1000
	log := []logLine{
		{Time: time.Unix(deregistered, 0), Action: "deregister", Old: "i-old:6443", Result: activity.Done},
		{Time: time.Unix(deregistered+20, 0), Action: "register", New: "i-new:6443", Result: activity.Done},
	}
	for name, c := range map[string]struct {
		lastAnswer, lastFailure, want int64
		covers                        bool
	}{
		"routing stops early":                       {60, never, 60, true},
		"routing stops just in time":                {297, never, 297, true},
		"a failure long after routing stopped":      {60, 350, 60, true},
		"a failure before the last answer":          {297, 100, 297, true},
		"the last answer is just before the end":    {297, 350, 350, false},
		"the last answer is just after the end":     {303, 350, 350, false},
		"the node outlives the lag, and none fails": {303, never, 303, false},
		"no answer after the deregistration":        {-1, never, 0, true},
	} {
		client := totals{LastFailure: deregistered + c.lastFailure, Nodes: map[string]struct{ First, Last int64 }{
			"i-old": {Last: deregistered + c.lastAnswer}, "i-new": {First: deregistered + 170},
		}}
		got := routing(log, observations{replaced: "i-old", successor: "i-new", steps: []played{{name: Replacement, after: client}}})
		if want := (Routing{NewNodeSeconds: 150, DeregisteredSeconds: c.want, DrainSeconds: 300, DrainCovers: c.covers}); got == nil || *got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
