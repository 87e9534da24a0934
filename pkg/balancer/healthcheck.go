package balancer

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// checkLag is how long a changed check may take to reach AWS's checkers.
const checkLag = 3 * time.Minute

// checkState is where a target group's health check stands. A check is changed in place, so an edit that is wrong
// fails every node at once. Each edit is therefore a Trial, which remembers the check to go back to.
//
//	settled -> sent -> onTrial -> settled
//	                   onTrial -> failed -> undone -> recovering, once the spec is stored again -> sent
type checkState int

const (
	checkSettled    checkState = iota // no edit is being watched
	checkSent                         // an edit has been sent, and the read still shows the check before it
	checkOnTrial                      // the edit shows, and the nodes have yet to prove it
	checkFailed                       // the edit has turned every node unhealthy
	checkUndone                       // it failed under this revision of the spec, so it is not tried again
	checkRecovering                   // it was undone under an earlier revision, and no node is healthy again yet
)

// ends is when every node will have been judged by the new check.
func (t Trial) ends() time.Time {
	return t.At.Add(t.After.Interval*time.Duration(max(t.After.UnhealthyThreshold, t.After.HealthyThreshold)) + checkLag)
}

type healthCheckPlanner struct {
	// revision differs each time that the spec is stored.
	revision string
	out      *builder
}

func (t Trial) state(group *snapshot.TargetGroup, want spec.HealthCheck, revision string, now time.Time) checkState {
	live, over := group.HealthCheck, !now.Before(t.ends())
	noneHealthy := healthy(group.Targets) == 0
	failing := noneHealthy && snapshot.Count(group.Targets.Value, snapshot.Unhealthy) > 0
	switch undone := t.UndoneIn != ""; {
	case t.UndoneIn == revision:
		return checkUndone
	case undone && live == t.Before && noneHealthy:
		return checkRecovering
	case undone:
	case live == t.After && want == t.After && failing && (over || !t.Recovering):
		return checkFailed
	case live == t.After && (!over || failing || !group.Targets.OK):
		return checkOnTrial
	case live == t.Before && live != want:
		return checkSent
	}
	return checkSettled
}

func (p healthCheckPlanner) plan(group *snapshot.TargetGroup, want spec.HealthCheck, waitForRules string) {
	live, state := group.HealthCheck, checkSettled
	trial, tried := p.out.timers.stored.Trials[group.Name]
	if tried {
		state = trial.state(group, want, p.revision, p.out.timers.now)
	}
	if state == checkFailed {
		trial.UndoneIn = p.revision
	}
	if state != checkSettled {
		p.out.plan.Holds.Trials[group.Name] = trial
	}

	// fallback is the last check that is known to work, if there is one.
	var fallback *spec.HealthCheck
	switch state {
	case checkFailed, checkUndone:
		p.out.report(finding.New(finding.HealthCheckUndone, group.Resource(), "%s turned every node unhealthy, so the check is %s again", describeCheck(trial.After), describeCheck(trial.Before)))
		if live != trial.Before {
			p.out.do(setHealthCheck(group, trial.Before, nil))
		}
		return
	case checkOnTrial:
		p.out.waitUntil(change(resource.ConfirmHealthCheck, group.Resource(), "", describeCheck(live)), "the nodes to stay healthy", trial.ends())
		fallback = &trial.Before
	case checkRecovering:
		fallback = &live
	case checkSettled, checkSent:
		if healthy(group.Targets) > 0 {
			fallback = &live
		}
	}
	if live != want {
		p.out.after(cmp.Or(unless(group.Targets.OK, "a read of its targets"), waitForRules), setHealthCheck(group, want, fallback))
	}
}

func setHealthCheck(group *snapshot.TargetGroup, to spec.HealthCheck, fallback *spec.HealthCheck) SetHealthCheck {
	if fallback != nil && *fallback == to {
		fallback = nil // going back to a proven check needs no trial
	}
	return SetHealthCheck{change(resource.SetHealthCheck, group.Resource(), describeCheck(group.HealthCheck), describeCheck(to)), group.ARN, group.Name, to, fallback}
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
