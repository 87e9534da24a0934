// Package plan holds what planners return: actions, the changes that must wait, and findings, all as data.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
)

// Change describes an action to a person. Two actions with the same Change do the same thing.
type Change struct {
	Verb     resource.Verb `json:"verb"`
	Resource resource.ID   `json:"resource"`
	Old      string        `json:"old,omitempty"`
	New      string        `json:"new,omitempty"`
	// Cuts marks a change that ends connections or closes a way in.
	Cuts bool `json:"cuts,omitempty"`
}

func (c Change) String() string {
	switch {
	case c.Old != "" && c.New != "":
		return fmt.Sprintf("%s %s: %s -> %s", c.Verb, c.Resource, c.Old, c.New)
	case c.Old != "" || c.New != "":
		return fmt.Sprintf("%s %s: %s", c.Verb, c.Resource, c.Old+c.New)
	}
	return fmt.Sprint(c.Verb, " ", c.Resource)
}

// Compare orders changes, so that a plan does not depend on the order of AWS's answers.
func (c Change) Compare(other Change) int {
	return cmp.Or(c.Resource.Compare(other.Resource), cmp.Compare(c.Verb, other.Verb),
		cmp.Compare(c.New, other.New), cmp.Compare(c.Old, other.Old))
}

// Wait is a change that can't be made yet.
type Wait struct {
	Change
	For   string    `json:"for"`
	Until time.Time `json:"until,omitzero"`
}

// Plan holds actions on nodes and their groups that do not depend on each other, and the changes that must wait.
type Plan struct {
	Actions  []Action
	Waiting  []Wait
	Findings []finding.Finding
}

// Do adds actions.
func (p *Plan) Do(actions ...Action) { p.Actions = append(p.Actions, actions...) }

// Postpone adds an action that must wait. A zero time means that the wait has no bound.
func (p *Plan) Postpone(a Action, waitsFor string, until time.Time) {
	p.Waiting = append(p.Waiting, Wait{Change: a.Change(), For: waitsFor, Until: until})
}

// Report adds findings.
func (p *Plan) Report(findings ...finding.Finding) { p.Findings = append(p.Findings, findings...) }

// Add adds all of another plan.
func (p *Plan) Add(other Plan) {
	p.Do(other.Actions...)
	p.Waiting = append(p.Waiting, other.Waiting...)
	p.Report(other.Findings...)
}

// Sorted drops repeats, and puts registrations first: they are the urgent actions, and go stale the soonest.
func (p Plan) Sorted() Plan {
	rank := func(a Action) int {
		if _, ok := a.(Register); ok {
			return 0
		}
		return 1
	}
	slices.SortFunc(p.Actions, func(a, b Action) int { return cmp.Or(rank(a)-rank(b), a.Change().Compare(b.Change())) })
	p.Actions = slices.CompactFunc(p.Actions, func(a, b Action) bool { return a.Change() == b.Change() })
	slices.SortFunc(p.Waiting, func(a, b Wait) int { return a.Compare(b.Change) })
	p.Findings = finding.Sorted(p.Findings)
	return p
}

// Has reports whether any of the actions is of that type.
func Has[T Action](actions []Action) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { _, is := a.(T); return is })
}

// Pairs writes tags or attributes as key=value, in order.
func Pairs(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+values[key])
	}
	return strings.Join(pairs, ", ")
}
