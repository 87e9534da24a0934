// Package doctor checks each link of the path from a client to a cluster's nodes.
// It is pure: what was read goes in, and a diagnosis comes out.
package doctor

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Diagnosis is the links from clients to the nodes, in that order.
type Diagnosis struct {
	Cluster string `json:"cluster"`
	Fine    bool   `json:"fine"`
	// Links ends at the first broken link, which is where scripts look for it. LaterLinks has the rest.
	Links      []Link `json:"links"`
	LaterLinks []Link `json:"laterLinks"`
}

// All lists every link.
func (d Diagnosis) All() []Link { return slices.Concat(d.Links, d.LaterLinks) }

// Link is the result of one check on one resource.
type Link struct {
	Name     string      `json:"link"`
	Resource resource.ID `json:"resource"`
	State    State       `json:"state"`
	Detail   string      `json:"detail"`
	Remedy   string      `json:"remedy,omitempty"`
}

// State says whether a link carries traffic.
type State string

// The states. A Note is something to know, or something that could not be checked.
const (
	OK     State = "ok"
	Note   State = "note"
	Broken State = "broken"
)

// checker collects links. It goes on past a broken one, to whatever can still be checked.
type checker struct {
	Input
	roster *roster.Roster
	// selfRepair is the remedy for what Fairlead puts right by itself.
	selfRepair string
	links      []Link
}

// Diagnose checks a cluster.
func Diagnose(in Input) Diagnosis {
	c := &checker{Input: in, roster: in.Members.Roster(), links: []Link{}}
	c.selfRepair = "Fairlead's next pass does this. If it has not in a few minutes, its status says why; or run: " + in.LocalPass
	if c.Spec.State != spec.Active {
		c.selfRepair = fmt.Sprintf("the spec has state: %s; with state: active, Fairlead does this", c.Spec.State)
	}
	for _, unread := range c.Unread {
		c.check("read", unread.Resource).note("not checked: %s", unread.Cause)
	}
	for _, want := range c.Spec.LoadBalancers {
		c.balancer(want)
	}
	for _, pool := range c.externalPools() {
		c.external(pool)
	}
	c.majority()
	c.nodesAsClients()
	c.hooks()
	c.steps()
	c.criticalFindings()
	for _, attempt := range c.Attempts {
		c.attempt(attempt)
	}
	first := slices.IndexFunc(c.links, func(l Link) bool { return l.State == Broken })
	if first < 0 {
		return Diagnosis{c.Cluster.Name, true, c.links, []Link{}}
	}
	return Diagnosis{c.Cluster.Name, false, c.links[:first+1], c.links[first+1:]}
}

// criticalFindings reports what needs a person, unless a link has already said so.
func (c *checker) criticalFindings() {
	reported := slices.Clone(c.links)
	for _, f := range c.Findings {
		if f.Severity == finding.Critical && !slices.ContainsFunc(reported, func(l Link) bool { return l.State == Broken && l.Resource == f.Resource }) {
			c.check("fairlead", f.Resource).broken(f.Remedy, "%s", f.Cause)
		}
	}
}

// group runs some checks, and reports whether they had nothing to say.
func (c *checker) group(checks func()) (silent bool) {
	earlier := c.links
	c.links = nil
	checks()
	found := c.links
	c.links = earlier
	for _, l := range found {
		c.add(l)
	}
	return len(found) == 0
}

// add drops a repeat: listeners share their nodes and subnets, and so their faults.
func (c *checker) add(l Link) {
	if !slices.Contains(c.links, l) {
		c.links = append(c.links, l)
	}
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// check is a link whose state is yet to be given.
type check struct {
	checker *checker
	name    string
	on      resource.ID
}

func (c *checker) check(name string, on resource.ID) check { return check{c, name, on} }

func (k check) is(state State, remedy, format string, args ...any) {
	k.checker.add(Link{k.name, k.on, state, fmt.Sprintf(format, args...), remedy})
}

func (k check) ok(format string, args ...any)             { k.is(OK, "", format, args...) }
func (k check) note(format string, args ...any)           { k.is(Note, "", format, args...) }
func (k check) broken(remedy, format string, args ...any) { k.is(Broken, remedy, format, args...) }

// brokenIf makes a note of a fault that does not stop every connection.
func (k check) brokenIf(certain bool, remedy, format string, args ...any) {
	if certain {
		k.broken(remedy, format, args...)
	} else {
		k.note(format, args...)
	}
}

// anyResource makes brokenByFinding look at the code alone.
var anyResource resource.ID

// brokenByFinding marks the link broken, in the planners' own words, if they have a finding on the resource with one of these codes.
func (k check) brokenByFinding(on resource.ID, codes ...finding.Code) (found bool) {
	for _, f := range k.checker.Findings {
		if slices.Contains(codes, f.Code) && (on == anyResource || on == f.Resource) {
			k.on, found = f.Resource, true
			k.broken(f.Remedy, "%s", f.Cause)
		}
	}
	return found
}
