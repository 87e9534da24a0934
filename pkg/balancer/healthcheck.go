package balancer

import (
	"fmt"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// checkLag is how long a changed check may take to reach AWS's checkers.
const checkLag = 3 * time.Minute

// healthCheck changes a check in place, and undoes a change that turns every healthy node unhealthy.
func (s *site) healthCheck(group *TargetGroup, want spec.HealthCheck, open string) {
	live := group.HealthCheck
	set := func(to spec.HealthCheck, fallback *spec.HealthCheck) SetHealthCheck {
		return SetHealthCheck{change("set-health-check", groupResource(group.Name), describeCheck(live), describeCheck(to)), group.ARN, group.Name, to, fallback}
	}
	trial, tried := s.Holds.Trials[group.Name]
	watching := tried && trial.UndoneIn == "" && live == trial.After
	failing := healthy(group.Targets) == 0 && member.Count(group.Targets.Value, member.Unhealthy) > 0
	until := trial.At.Add(trial.After.Interval*time.Duration(max(trial.After.UnhealthyThreshold, trial.After.HealthyThreshold)) + checkLag)
	if watching && failing && want == trial.After && (!trial.Recovering || !s.Now.Before(until)) {
		trial.UndoneIn = s.Revision
	}
	if tried && trial.UndoneIn == s.Revision {
		s.out.Holds.Trials[group.Name] = trial
		s.find(finding.New(finding.HealthCheckUndone, groupResource(group.Name), "%s turned every node unhealthy, so the check is %s again", describeCheck(trial.After), describeCheck(trial.Before)))
		if live != trial.Before {
			s.do(set(trial.Before, nil))
		}
		return
	}
	var fallback *spec.HealthCheck
	switch {
	case watching && (s.Now.Before(until) || failing || !group.Targets.OK):
		s.out.Holds.Trials[group.Name] = trial
		s.waitUntil(change("confirm-health-check", groupResource(group.Name), "", describeCheck(live)), "the nodes to stay healthy", until)
		fallback = &trial.Before // the live check is itself unproven
	case healthy(group.Targets) > 0:
		fallback = &live
	case tried && trial.UndoneIn != "" && live == trial.Before:
		fallback = &live // the nodes are still recovering from the last edit
		s.out.Holds.Trials[group.Name] = trial
	}
	if fallback != nil && *fallback == want {
		fallback = nil
	}
	if live != want {
		if tried && trial.UndoneIn == "" && live == trial.Before {
			s.out.Holds.Trials[group.Name] = trial // the read may be older than the edit
		}
		if !group.Targets.OK {
			open = "a read of its targets"
		}
		s.after(open, set(want, fallback))
	}
}

func describeCheck(c spec.HealthCheck) string {
	what := string(c.Protocol)
	if c.Port != 0 {
		what += fmt.Sprintf(" port %d", c.Port)
	}
	if c.Path != "" {
		what += fmt.Sprintf(" %s (%s)", c.Path, c.Codes)
	}
	return fmt.Sprintf("%s every %s, timeout %s, %d up, %d down", what, c.Interval, c.Timeout, c.HealthyThreshold, c.UnhealthyThreshold)
}
