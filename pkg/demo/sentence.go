package demo

import (
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
)

// logLine is one line of the functions' log.
type logLine struct {
	Msg, Action, Resource, Old, New, Result, Cause string
	SpecVersion                                    int
	Code                                           finding.Code
	Severity                                       finding.Severity
}

// sentence puts the line in plain words. It is empty for detail that would hide the story, such as single rules and tags.
func (l logLine) sentence() string {
	switch {
	case l.Msg == "spec accepted":
		return fmt.Sprintf("accepts version %d of the spec", l.SpecVersion)
	case l.Code == finding.SpecInvalid:
		version, problem, _ := strings.Cut(l.Cause, ": ")
		return "refuses " + version + ", and goes on with the last good one:\n" + problem
	case l.Msg == "finding" && l.Severity != finding.Info:
		return fmt.Sprintf("reports %s: %s", l.Code, l.Cause)
	case l.Msg == "action" && l.Result == "done":
		return l.deed()
	}
	return ""
}

func (l logLine) deed() string {
	kind, name, _ := strings.Cut(l.Resource, "/")
	record, _, _ := strings.Cut(name, " ")
	switch l.Action + " " + kind {
	case "create balancer":
		return "creates the NLB"
	case "point record":
		return "points " + record + " at it"
	case "register target-group":
		return "registers " + nodeIn(l.New) + " in the target group"
	case "deregister target-group":
		return "starts to drain " + nodeIn(l.Old) + ", which the group wants to terminate"
	case "release launch-hook":
		return "lets " + name + " into service: " + l.New
	case "release terminate-hook":
		return "lets " + name + " terminate: " + l.New
	case "set-health-check target-group":
		was, _, _ := strings.Cut(l.Old, " (")
		is, _, _ := strings.Cut(l.New, " (")
		return "sets the health check from " + was + " back to " + is
	case "switch record":
		return "switches " + record + " to the NLB, now as healthy as the old one"
	case "detach auto-scaling-group":
		return "detaches the old balancer from the group: its metrics show no clients"
	case "delete classic":
		return "deletes " + name
	}
	return ""
}

// nodeIn takes the port off a target.
func nodeIn(target string) string {
	node, _, _ := strings.Cut(target, ":")
	return node
}
