package balancer

import (
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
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
func onlyReportIfPaused(in Input, made Plan) Plan {
	if in.Spec.State != spec.Paused && in.Spec.State != spec.Frozen {
		return made
	}
	report := func(c plan.Change) {
		made.Findings = append(made.Findings, finding.New(finding.Drift, c.Resource, "%s, so not done: %s", in.Spec.State, c))
	}
	for _, a := range made.Actions {
		report(a.Change())
	}
	for _, w := range made.Waiting {
		if !w.Verb.OnlyReads() {
			report(w.Change)
		}
	}
	made.Actions, made.Waiting, made.Needs, made.Ledger = nil, nil, Needs{}, in.Ledger
	made.Holds = in.Holds.Current(in.Now)
	clear(made.Holds.Started)
	return made
}
