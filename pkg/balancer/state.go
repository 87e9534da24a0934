package balancer

import (
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// This file is the only one that reads the spec's state.
//
//	state           each balancer's goal          the finished plan
//	active          keep, or discard if unlisted  carried out
//	paused, frozen  the same                      turned into findings
//	absent          discard                       carried out
//	released        release                       carried out

// goal is what should become of one balancer.
type goal int

const (
	keep    goal = iota // make it as the spec says
	discard             // delete it and all that was made for it
	release             // leave it working, and take the ownership tags off
)

func goalFor(state spec.State, listed bool) goal {
	switch {
	case state == spec.Released:
		return release
	case state == spec.Absent || !listed:
		return discard
	}
	return keep
}

// onlyReportIfPaused turns each change into a finding. The timers go, so each starts afresh when the pause ends.
func onlyReportIfPaused(in Input, plan Plan) Plan {
	if in.Spec.State != spec.Paused && in.Spec.State != spec.Frozen {
		return plan
	}
	report := func(c member.Change) {
		plan.Findings = append(plan.Findings, finding.New(finding.Drift, c.Resource, "%s, so not done: %s", in.Spec.State, c))
	}
	for _, a := range plan.Actions {
		report(a.Change())
	}
	for _, w := range plan.Waiting {
		if !resource.Verb(w.Verb).OnlyReads() {
			report(w.Change)
		}
	}
	plan.Actions, plan.Waiting, plan.Needs, plan.Ledger = nil, nil, Needs{}, in.Ledger
	plan.Holds = in.Holds.Current(in.Now)
	clear(plan.Holds.Started)
	return plan
}
