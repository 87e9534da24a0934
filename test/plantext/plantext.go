// Package plantext writes a balancer plan, and what it was made from, for a person to read.
package plantext

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/plan"
)

type page struct{ strings.Builder }

func (p *page) line(label, format string, args ...any) {
	fmt.Fprintf(p, "%-8s%s\n", label, fmt.Sprintf(format, args...))
}

func clock(t time.Time) string { return t.UTC().Format(time.TimeOnly) }

func change(c plan.Change) string {
	if c.Cuts {
		return c.String() + " (cuts traffic)"
	}
	return c.String()
}

func asJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Plan has a line for each thing that the plan does, waits for, finds, asks to have read or stores.
// Of the ledger it shows only the fields that differ from the input's.
func Plan(in balancer.Input, plan balancer.Plan) string {
	var p page
	for _, s := range plan.Summaries {
		if s.Migration != nil {
			p.line("phase", "%s", s.Migration.Phase)
		}
	}
	for _, a := range plan.Actions {
		p.line("do", "%s", change(a.Change()))
	}
	for _, w := range plan.Waiting {
		until := ""
		if !w.Until.IsZero() {
			until = ", until " + clock(w.Until)
		}
		p.line("wait", "%s\n%10sfor %s%s", change(w.Change), "", w.For, until)
	}
	for _, f := range plan.Findings {
		p.line("finding", "%s %s: %s", f.Code, f.Resource, f.Cause)
	}
	var needs map[string]json.RawMessage
	for _, kind := range fields(plan.Needs, &needs) {
		if value := string(needs[kind]); value != "null" && value != "false" {
			p.line("read", "%s %s", kind, value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(plan.Holds.Started)) {
		p.line("timer", "%s, since %s", key, clock(plan.Holds.Started[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Holds.Trials)) {
		p.line("trial", "%s", name)
	}
	p.ledger(in.Ledger, plan.Ledger)
	if !plan.Serving {
		p.line("note", "some listener has no healthy target")
	}
	if plan.Lagging {
		p.line("note", "a read may be older than a create")
	}
	if p.Len() == 0 {
		return "nothing to do\n"
	}
	return p.String()
}

// fields adds a struct's fields to a map, as JSON, and returns the map's keys in order.
func fields(v any, into *map[string]json.RawMessage) []string {
	if err := json.Unmarshal([]byte(asJSON(v)), into); err != nil {
		panic(err)
	}
	return slices.Sorted(maps.Keys(*into))
}

func (p *page) ledger(before, after balancer.Ledger) {
	for _, e := range before {
		if !slices.ContainsFunc(after, func(o balancer.Entry) bool { return o.Name == e.Name }) {
			p.line("ledger", "%s is forgotten", e.Name)
		}
	}
	for _, e := range after {
		at := slices.IndexFunc(before, func(o balancer.Entry) bool { return o.Name == e.Name })
		if at < 0 {
			p.line("ledger", "%s is entered", e.Name)
			continue
		}
		var old, next map[string]json.RawMessage
		keys := slices.Concat(fields(before[at], &old), fields(e, &next))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if next[key] == nil {
				p.line("ledger", "%s has no %s", e.Name, key)
			} else if string(old[key]) != string(next[key]) {
				p.line("ledger", "%s has %s %s", e.Name, key, next[key])
			}
		}
	}
}

// Input has a line for each thing that the planner was given. What was never read has no line.
func Input(in balancer.Input) string {
	var p page
	s := in.Snapshot
	p.line("now", "%s; some read failed: %t", clock(in.Now), in.Partial)
	p.line("spec", "%+v", in.Spec)
	p.line("ledger", "%s", asJSON(in.Ledger))
	p.line("holds", "%s", asJSON(in.Holds))
	for _, n := range in.Members.Roster().Nodes {
		p.line("node", "%s in %s: %s, %s, selected %t, leaving %q", n.ID, n.Zone, n.Power, n.Lifecycle, n.Selected, n.Leaving)
	}
	each(&p, "elb", s.Balancers)
	each(&p, "classic", s.Classics)
	each(&p, "targets", s.TargetGroups)
	each(&p, "vpc", s.Networks)
	for _, g := range s.SecurityGroups.Value {
		p.line("rules", "%s: %v", g.ID, g.Rules)
	}
	var records []string
	for r, sets := range s.Records {
		records = append(records, fmt.Sprintf("%s in %s: %+v", r.Name, r.ZoneID, sets))
	}
	for _, text := range slices.Sorted(slices.Values(records)) {
		p.line("record", "%s", text)
	}
	p.line("other", "parameters %+v; in sync %v; traffic %+v", s.Parameters, s.InSync, s.Traffic)
	return p.String()
}

func each[T any](p *page, label string, byName map[string]*T) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if byName[name] == nil {
			p.line(label, "%s does not exist", name)
		} else {
			p.line(label, "%s: %s", name, asJSON(byName[name]))
		}
	}
}
