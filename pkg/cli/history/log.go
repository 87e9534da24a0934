package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/announce"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

// line has the fields that package activity logs. An earlier release's lines lack Node, Reason, Type and Detail.
type line struct {
	Time                time.Time
	Msg, Cluster        string
	SpecVersion         int64
	Action              resource.Verb
	Resource            resource.ID
	Old, New            string
	Result              activity.Result
	Error, Node, Reason string
	Caller              string
	Code, Cause         string
	Severity            finding.Severity
	Type                events.DetailType
	Detail              events.Detail
}

// repeatGap is longer than a large deployment takes to come back to a cluster. After such a silence, the same finding is news again.
const repeatGap = 20 * time.Minute

// reader turns lines into entries. Each pass logs a lasting finding or failure again, so it folds those into the first.
type reader struct {
	cluster names.Cluster
	entries []Entry
	// lasting finds the entry to fold a repeat into, by its subject and then its cause.
	lasting map[subject]map[string]int
}

// subject is a finding's code and resource, or a failed change.
type subject struct{ what, on string }

func fromLog(cluster names.Cluster, log []string) []Entry {
	var lines []line
	for _, text := range log {
		var l line
		if json.Unmarshal([]byte(text), &l) == nil && l.Cluster == cluster.Name { // Lambda's own lines are not JSON
			lines = append(lines, l)
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.Time.Compare(b.Time) })
	r := reader{cluster: cluster, lasting: map[subject]map[string]int{}}
	for _, l := range lines {
		e := Entry{Time: l.Time.UTC(), Severity: finding.Info, Node: nodeOf(l.Resource)}
		switch l.Msg {
		case "action":
			r.action(l, e)
		case "finding":
			e.Kind, e.Severity, e.Text = Finding, l.Severity, fmt.Sprintf("%s %s: %s: %s", l.Severity, l.Code, l.Resource, l.Cause)
			r.addOrFold(subject{l.Code, l.Resource.String()}, l.Cause, e)
		case "spec accepted":
			e.Kind, e.Text = Spec, fmt.Sprintf("version %d accepted", l.SpecVersion)
			r.entries = append(r.entries, e)
		case "change":
			r.event(l, e)
		}
	}
	return r.entries
}

// changingParts matches what may differ from pass to pass while a cause stays the same. Ids, ports and versions do not match.
var changingParts = regexp.MustCompile(strings.Join([]string{
	`\d{4}-\d\d-\d\dT[\d:.]+Z`, // a time
	` (\d[\d.]*(h|ms|m|s))+\b`, // a duration
	` \d+ (\w+ )?(node|target|connection|time|second|minute|hour)s?\b`, // a count
	`(?i:request ?id|failure message): \S+`,                            // AWS's id for one call, or its encoded denial
	`\b(dial|read|write) (tcp|udp) \S+`,                                // the addresses of one connection to AWS
}, "|"))

func (r *reader) addOrFold(s subject, cause string, e Entry) {
	cause = changingParts.ReplaceAllString(cause, "")
	if r.lasting[s] == nil {
		r.lasting[s] = map[string]int{}
	}
	if at, found := r.lasting[s][cause]; found {
		if first := &r.entries[at]; e.Time.Sub(cmp.Or(first.Last, first.Time)) < repeatGap {
			first.Repeats, first.Last = first.Repeats+1, e.Time
			return
		}
	}
	r.lasting[s][cause], r.entries = len(r.entries), append(r.entries, e)
}

func (r *reader) action(l line, e Entry) {
	if l.Result == activity.AlreadyDone || l.Result == activity.Done && l.Action == resource.Heartbeat {
		return
	}
	change := plan.Change{Verb: l.Action, Resource: l.Resource, Old: l.Old, New: l.New}.String()
	e.Kind, e.Text = Action, change
	if l.Action == resource.Register || l.Action == resource.Deregister {
		target := l.Old + l.New
		if host, _, err := net.SplitHostPort(target); err == nil {
			target = host
		}
		if e.Node = cmp.Or(l.Node, target); e.Node != target {
			e.Text += " of " + e.Node
		}
	}
	if l.Reason != "" {
		e.Text += ", because " + l.Reason
	}
	if e.By = l.Caller; e.By != "" {
		e.Text += ", after an edit by " + e.By
	}
	if l.Result == activity.Failed {
		e.Severity, e.Text = finding.Warning, fmt.Sprintf("failed to %s: %s", e.Text, l.Error)
		r.addOrFold(subject{what: change}, l.Error, e)
		return
	}
	delete(r.lasting, subject{what: change})
	r.entries = append(r.entries, e)
}

// event passes over those that another line already tells of.
func (r *reader) event(l line, e Entry) {
	d := l.Detail
	e.Severity, e.Text = finding.Severity(d.Severity), strings.TrimPrefix(d.Summary, announce.Heading(r.cluster))
	switch {
	case d.Verdict != nil:
		e.Kind, e.Text = Verdict, strings.TrimSuffix(d.Verdict.To+": "+d.Verdict.Reason, ": ")
	case d.Node != nil:
		e.Kind, e.Node = Node, d.Node.ID
	case d.Migration != nil:
		e.Kind = Migration
	case d.Spec != nil && l.Type == events.SpecRefused:
		e.Kind, e.Text = Spec, fmt.Sprintf("version %d refused", d.Spec.Version)
		delete(r.lasting, subject{string(finding.SpecInvalid), resource.Parameter.Named(r.cluster.Deployment.Parameter(names.Specs, r.cluster.Name)).String()})
	case d.Finding != nil && l.Type == events.FindingEnded:
		e.Kind, e.Node = Finding, nodeOf(resource.Parse(d.Finding.Resource))
		delete(r.lasting, subject{d.Finding.Code, d.Finding.Resource})
	default:
		return
	}
	r.entries = append(r.entries, e)
}

func nodeOf(id resource.ID) string {
	if id.Kind == resource.Instance || id.Kind == resource.LaunchHook || id.Kind == resource.TerminateHook {
		return id.Name
	}
	return ""
}
