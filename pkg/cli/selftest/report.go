package selftest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

// Step names a check. Scripts may match on these.
type Step string

// The story's steps, and then the checks of the run as a whole.
const (
	FirstBoot   Step = "first-boot"
	Replacement Step = "replacement"
	HandEdit    Step = "hand-edit"
	HardKill    Step = "hard-kill"
	Permissions Step = "permissions"
	Events      Step = "events"
	CleanUp     Step = "clean-up"
)

// Result is how a check ended.
type Result string

// The results.
const (
	Pass    Result = "pass"
	Fail    Result = "fail"
	Skipped Result = "skipped"
)

// Report is the outcome of a run. It holds no account id, so that it can be shared.
type Report struct {
	Passed bool    `json:"passed"`
	Region string  `json:"region"`
	Checks []Check `json:"checks"`
	// Denials are the calls that IAM refused the functions.
	Denials []string `json:"denials"`
	Events  []Event  `json:"events"`
	// Routing is missing if no node was replaced.
	Routing *Routing `json:"routing,omitempty"`
}

// Check is one line of a report.
type Check struct {
	Name   Step   `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
}

// Event says whether a function got a kind of event.
type Event struct {
	Function events.Function `json:"function"`
	Kind     events.Kind     `json:"kind"`
	Arrived  bool            `json:"arrived"`
}

// observations are all that a report is made from.
type observations struct {
	steps               []played
	client              totals
	replaced, successor string
	// statusWrites counts the statuses that were seen. A spec's event causes one or two, and each sweep another.
	statusWrites       int
	log                map[events.Function][]string
	logErr, cleanupErr error
}

// played is a step of the story, with the client's totals on either side of it, and the status at its end.
type played struct {
	name          Step
	err           error
	before, after totals
	status        reconcile.Status
}

// logLine has the fields of the functions' log that a report uses.
type logLine struct {
	function              events.Function
	Time                  time.Time
	Action, Old, New, Msg string
	Result                activity.Result
	Event                 events.Kind
	Code                  finding.Code
	Cause                 string
}

func judge(region string, seen observations) Report {
	var log []logLine
	for function, lines := range seen.log {
		for _, text := range lines {
			if line := (logLine{function: function}); json.Unmarshal([]byte(text), &line) == nil {
				log = append(log, line)
			}
		}
	}
	slices.SortFunc(log, func(a, b logLine) int { return a.Time.Compare(b.Time) })
	r := Report{Region: region, Denials: denials(log), Events: arrivals(log, seen), Routing: routing(log, seen)}
	for i, step := range story {
		if i < len(seen.steps) {
			r.Checks = append(r.Checks, judgeStep(seen.steps[i], r.Routing))
		} else {
			r.Checks = append(r.Checks, Check{step.name, Skipped, "an earlier step did not end"})
		}
	}
	r.Checks = append(r.Checks, judgePermissions(r.Denials, seen), judgeEvents(r.Events, seen), judgeCleanUp(seen.cleanupErr))
	for i := range r.Checks {
		r.Checks[i].Detail = withoutAccount(r.Checks[i].Detail)
	}
	r.Passed = !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Result != Pass })
	return r
}

var accountID = regexp.MustCompile(`\b\d{12}\b`)

func withoutAccount(text string) string { return accountID.ReplaceAllString(text, "ACCOUNT") }

func judgeStep(step played, routing *Routing) Check {
	tried, failed := step.after.Tried-step.before.Tried, step.after.Failed-step.before.Failed
	counts := fmt.Sprintf("%d of %d connections failed", failed, tried)
	switch {
	case step.err != nil:
		return Check{step.name, Fail, awsclient.Explain(step.err) + likelyCause(step)}
	case step.name == FirstBoot: // connections fail until there is a node
		return Check{step.name, Pass, "the balancer was built, and the client reached all three nodes"}
	case step.name == HardKill && failed == 0:
		return Check{step.name, Fail, counts + ", so the client may be unable to see a failure, and the other counts prove nothing"}
	case step.name == HardKill:
		return Check{step.name, Pass, counts + ", as some must: no hook holds a node that is ended through EC2"}
	case step.name == Replacement && routing != nil && !routing.DrainCovers:
		return Check{step.name, Fail, fmt.Sprintf("%s: the NLB routed to the old node for at least %d s after it was deregistered, which outlasts the drain of %d s; raise nodes.drain",
			counts, routing.DeregisteredSeconds, routing.DrainSeconds)}
	case failed > 0:
		return Check{step.name, Fail, counts}
	}
	return Check{step.name, Pass, counts}
}

// likelyCause is what the status says of a step that ran out of time.
func likelyCause(step played) (cause string) {
	if _, timedOut := errors.AsType[timeout](step.err); !timedOut {
		return ""
	}
	if step.status.Checked.IsZero() {
		return "; no function has looked at the cluster: check that the stack's EventBridge rules are enabled and may invoke the functions"
	}
	for _, f := range step.status.Findings {
		if f.Severity != finding.Info {
			cause += fmt.Sprintf("; %s: %s", f.Code, f.Cause)
		}
	}
	return cause
}

func denials(log []logLine) []string {
	found := []string{}
	for _, line := range log {
		if line.Code == finding.AccessDenied {
			found = append(found, withoutAccount(fmt.Sprintf("%s: %s", line.function, line.Cause)))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func judgePermissions(denials []string, seen observations) Check {
	switch {
	case len(denials) > 0:
		return Check{Permissions, Fail, "IAM refused the functions some calls"}
	case seen.logErr != nil:
		return Check{Permissions, Fail, "the functions' log could not be read: " + awsclient.Explain(seen.logErr)}
	case !seen.whole():
		return Check{Permissions, Skipped, "IAM refused the functions nothing, as far as the story got"}
	}
	return Check{Permissions, Pass, "IAM refused the functions nothing"}
}

func (seen observations) whole() bool {
	return len(seen.steps) == len(story) && seen.steps[len(story)-1].err == nil
}

// arrivals lists the events that the story causes.
func arrivals(log []logLine, seen observations) []Event {
	all := []Event{
		{Function: events.Reconcile, Kind: events.SpecChange},
		{Function: events.Register, Kind: events.LaunchHook}, {Function: events.Register, Kind: events.NodeChange},
		{Function: events.Deregister, Kind: events.TerminateHook}, {Function: events.Deregister, Kind: events.NodeChange},
	}
	for i, e := range all {
		all[i].Arrived = slices.ContainsFunc(log, func(line logLine) bool { return line.function == e.Function && line.Event == e.Kind })
	}
	return append(all, Event{Function: events.Reconcile, Kind: events.Tick, Arrived: seen.statusWrites > 3})
}

func judgeEvents(all []Event, seen observations) Check {
	var missing []string
	for _, e := range all {
		if !e.Arrived {
			missing = append(missing, fmt.Sprintf("%s to %s", e.Kind, e.Function))
		}
	}
	switch {
	case len(missing) == 0:
		return Check{Events, Pass, "each kind of event reached its function"}
	case !seen.whole():
		return Check{Events, Skipped, "the story ended early, so not every event was due"}
	}
	return Check{Events, Fail, "the stack's EventBridge rules did not deliver " + strings.Join(missing, ", ")}
}

func judgeCleanUp(err error) Check {
	if err != nil {
		return Check{CleanUp, Fail, awsclient.Explain(err) + "; run fairlead selftest --cleanup"}
	}
	return Check{CleanUp, Pass, "nothing is left"}
}
