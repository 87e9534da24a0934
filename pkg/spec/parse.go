package spec

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Limits on a whole spec, which bound the work of one pass and the size of its status.
const (
	maxListeners = 30
	maxRecords   = 20
)

// Parse reads a spec in YAML or JSON, in any encoding that Read takes. It returns the spec with its
// defaults filled in, and its warnings. An error is of type Problems and holds all that is wrong.
func Parse(data []byte) (Spec, []Problem, error) { return parse(data, false) }

// ParseAccepted is Parse for a spec that may be in effect already, so it lets slips pass.
func ParseAccepted(data []byte) (Spec, []Problem, error) { return parse(data, true) }

func parse(data []byte, accepted bool) (Spec, []Problem, error) {
	text, err := Read(bytes.NewReader(data))
	if err != nil {
		return Spec{}, nil, err
	}
	root, err := parseTree(text)
	if err != nil {
		return Spec{}, nil, err
	}
	var doc document
	r := newReport()
	r.lines[""], r.accepted = root.Line, accepted
	r.decode(root, reflect.ValueOf(&doc).Elem(), "", "")
	s := r.spec(doc)
	if len(r.errors) > 0 {
		return Spec{}, sortedByLine(r.warnings), Problems(sortedByLine(r.errors))
	}
	return s, sortedByLine(r.warnings), nil
}

const balancersPath path = "loadBalancers"

func (r *report) spec(doc document) Spec {
	s := Spec{
		Version: 1,
		Preset:  cmp.Or(doc.Preset, defaultPreset),
		Readyz:  doc.Readyz,
		State:   cmp.Or(doc.State, Active),
		VPC:     doc.VPC,
		Tags:    r.tags(doc.Tags, "tags"),
	}
	s.Nodes = r.nodes(doc.Nodes, "nodes", s.Preset)
	s.External = r.externals(doc.External, "external", s.Nodes)
	for i, lb := range doc.LoadBalancers {
		s.LoadBalancers = append(s.LoadBalancers, r.balancer(lb, balancersPath.index(i), s.Preset.ports(s.Readyz)))
	}
	if len(doc.LoadBalancers)+len(doc.External) == 0 {
		r.fail(balancersPath, "required unless there is an external entry; the least is loadBalancers: [{name: api}]")
	}
	r.warnOfKopsRolls(s)
	r.checkNames(s.LoadBalancers)
	r.checkTotals(s.LoadBalancers)
	r.checkAddresses(doc.LoadBalancers)
	r.linkReplacements(s)
	r.checkRecords(doc.LoadBalancers, s.LoadBalancers)
	return s
}

func (r *report) tags(tags map[string]string, at path) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if lower := strings.ToLower(key); strings.HasPrefix(lower, "aws:") || strings.HasPrefix(lower, "fairlead:") {
			r.fail(at.entry(key), "keys that start with aws: or fairlead: are reserved")
		}
	}
	return r.checkKeys(tags, at, "tag key")
}

// checkKeys checks the keys of a mapping. It gives nil for an empty one.
func (r *report) checkKeys(entries map[string]string, at path, keyForm string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, err := forms[keyForm].parse(key); err != nil {
			r.refuse(at.entry(key), "the key %v", err)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return entries
}

func (r *report) checkTotals(balancers []LoadBalancer) {
	listeners, records := 0, 0
	for _, lb := range balancers {
		listeners += len(lb.Listeners)
		records += len(lb.DNS)
	}
	if listeners > maxListeners {
		r.fail(balancersPath, "has %d listeners in all; the limit is %d", listeners, maxListeners)
	}
	if records > maxRecords {
		r.fail(balancersPath, "has %d dns records in all; the limit is %d", records, maxRecords)
	}
}
