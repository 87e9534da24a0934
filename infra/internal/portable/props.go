package portable

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is the form of a prop's value.
type Kind int

// The kinds.
const (
	// Text is a string that the construct only copies. With no Default it may be left out.
	Text Kind = iota
	// Number is one of Choices, which the construct only copies.
	Number
	// Switch is off by default.
	Switch
	// OptOut is a Switch that takes something out of the stack. Its flag is on while the prop is false.
	OptOut
	// Choice is one of Choices, from which the construct may work out other values.
	Choice
	// Names is a list of strings, each of which the construct copies into a list item of its own.
	Names
	// Zones is the hosted zones.
	Zones
)

// Prop is a key of the CDK app's context.
type Prop struct {
	Key, Description string
	Kind             Kind
	Default          string
	Choices          []string
	// Sample is a valid value that occurs nowhere else in the template. Text, Number and Names need one.
	Sample string
	// A Text or a name must match Pattern, and must not start with a match of Reserved.
	Pattern, Reserved string
	// With is the key of an earlier prop, if the stack has something that either of the two turns on.
	With string
	// Formerly is the key of the Switch that an OptOut has replaced. Users' scripts still pass it.
	Formerly string
	// None is the value by which a Text is left out on purpose. Such a prop must be set, unless one that is With it is.
	None string
}

// alternatives gives the keys of which one must be set for a prop with a None, and the message for when none is.
func (s *Stack) alternatives(p Prop, spell func(key string) string) (keys []string, message string) {
	for _, other := range s.props {
		if other.Key == p.Key || other.With == p.Key {
			keys = append(keys, spell(other.Key))
		}
	}
	return keys, fmt.Sprintf("Set %s. To do without, set %s to %s.", strings.Join(keys, " or "), spell(p.Key), p.None)
}

// A flag is a yes-or-no fact about the props, on which a part of the stack may depend.
type flag struct {
	name string
	prop *Prop
	// equals is the choice that the flag stands for.
	equals string
	// items is set if the flag says that this collection is not empty.
	items *collection
}

// A collection is what a part of the stack is repeated for.
type collection struct {
	prop *Prop
	// withRole tells the zones of other accounts from the account's own.
	withRole bool
}

// The fields of a collection's item.
const (
	fieldName    = "Name"
	fieldID      = "Id"
	fieldRecords = "Records"
	fieldRole    = "Role"
)

func (c *collection) samples() map[string]string {
	switch {
	case c.prop.Kind == Names:
		return map[string]string{fieldName: c.prop.Sample}
	case c.withRole:
		return map[string]string{fieldID: "ZSAMPLEWITHROLE", fieldRecords: "with-role.sample.invalid", fieldRole: "arn:aws:iam::999999999999:role/sample"}
	}
	return map[string]string{fieldID: "ZSAMPLEOWN", fieldRecords: "own.sample.invalid"}
}

func title(key string) string { return strings.ToUpper(key[:1]) + key[1:] }

func (p *Prop) flags() []*flag {
	name := "Has" + title(p.Key)
	switch {
	case p.Kind == Switch, p.Kind == Text && p.Default == "":
		return []*flag{{name: name, prop: p}}
	case p.Kind == OptOut:
		return []*flag{{name: "Has" + strings.TrimPrefix(p.Key, "no"), prop: p}}
	case p.Kind == Names:
		return []*flag{{name: name, prop: p, items: &collection{prop: p}}}
	case p.Kind == Zones:
		return []*flag{
			{name: "HasOwnZones", prop: p, items: &collection{prop: p}},
			{name: "HasZonesWithRole", prop: p, items: &collection{prop: p, withRole: true}},
		}
	case p.Kind == Choice:
		var flags []*flag
		for _, choice := range p.Choices {
			if choice != p.Default {
				flags = append(flags, &flag{name: title(p.Key) + "Is" + choice, prop: p, equals: choice})
			}
		}
		return flags
	}
	return nil
}

// turnOn adds to a context what makes the flag true.
func (f *flag) turnOn(context map[string]any) {
	switch key := f.prop.Key; f.prop.Kind {
	case Switch:
		context[key] = true
	case Choice:
		context[key] = f.equals
	case Names:
		context[key] = []any{f.prop.Sample}
	case Zones:
		if context[key] == nil {
			context[key] = map[string]any{}
		}
		zone := f.items.samples()
		context[key].(map[string]any)[zone[fieldID]] = map[string]any{"records": zone[fieldRecords], "role": zone[fieldRole]}
	default:
		context[key] = f.prop.Sample
	}
}

// A variant is one synthesis of the stack.
type variant struct {
	on map[*flag]bool
	// varied are the flags in which it may differ from the first variant, which has every feature on.
	varied []*flag
}

// variants tries every combination within a group of related flags, with the other groups as in the first variant.
// That is far fewer than every combination of all flags, and enough while no value depends on two groups.
func variants(props []Prop) []*variant {
	full := &variant{on: map[*flag]bool{}}
	groups := map[string][]*flag{}
	for i := range props {
		group := props[i].Key
		if props[i].With != "" {
			group = props[i].With
		}
		for _, f := range props[i].flags() {
			groups[group], full.on[f] = append(groups[group], f), f.equals == ""
		}
	}
	all := []*variant{full}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		for _, flipped := range subsets(groups[key]) {
			if len(flipped) > 1 && flipped[0].equals != "" {
				continue // A prop has one choice at a time.
			}
			v := &variant{on: maps.Clone(full.on), varied: groups[key]}
			for _, f := range flipped {
				v.on[f] = !v.on[f]
			}
			all = append(all, v)
		}
	}
	return all
}

// subsets leaves out the empty one, and gives the smallest first.
func subsets(flags []*flag) [][]*flag {
	var all [][]*flag
	for _, f := range flags {
		for _, earlier := range slices.Clone(all) {
			all = append(all, append(slices.Clone(earlier), f))
		}
		all = append(all, []*flag{f})
	}
	slices.SortStableFunc(all, func(a, b []*flag) int { return len(a) - len(b) })
	return all
}

func (v *variant) context(props []Prop) map[string]any {
	context := map[string]any{}
	for _, p := range props {
		if p.Sample != "" && p.Default != "" {
			context[p.Key] = p.Sample
		}
		if p.None != "" {
			context[p.Key] = p.None
		}
	}
	for f, on := range v.on {
		if f.prop.Kind == OptOut {
			context[f.prop.Key] = !on
		} else if on {
			f.turnOn(context)
		}
	}
	return context
}

// A clause holds if any of its flags is on or, negated, if none is.
type clause struct {
	flags   []*flag
	negated bool
}

func (c clause) holds(v *variant) bool {
	return slices.ContainsFunc(c.flags, func(f *flag) bool { return v.on[f] }) != c.negated
}

// A condition holds if all its clauses do.
type condition []clause

// explain finds the condition under which a part is present, given the variants that have it and those that have its parent.
func explain(all []*variant, present, parent map[*variant]bool) (condition, error) {
	var when condition
	full, done := all[0], map[*flag]bool{}
	for _, v := range all[1:] {
		if !parent[v] || done[v.varied[0]] || present[v] == (present[full] || !parent[full]) {
			continue
		}
		done[v.varied[0]] = true
		found, ok := simplestClause(v.varied, func(c clause) bool {
			return !slices.ContainsFunc(all, func(other *variant) bool {
				return parent[other] && (other == full || slices.Equal(other.varied, v.varied)) && c.holds(other) != present[other]
			})
		})
		if !ok || len(when) > 0 && !present[full] {
			return nil, fmt.Errorf("it depends on %s together with another prop, in a way that no condition here expresses", v.varied[0].prop.Key)
		}
		when = append(when, found)
	}
	return when, nil
}

func simplestClause(flags []*flag, fits func(clause) bool) (clause, bool) {
	for _, some := range subsets(flags) {
		for _, c := range []clause{{some, false}, {some, true}} {
			if fits(c) {
				return c, true
			}
		}
	}
	return clause{}, false
}
