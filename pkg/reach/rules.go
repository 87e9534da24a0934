// Package reach answers one question, for the planners and for doctor alike: can this source reach that TCP port?
// It is pure: no SDK, no I/O and no clock.
package reach

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Covers reports whether every address of inner is in outer.
func Covers(outer, inner netip.Prefix) bool {
	return outer.Overlaps(inner) && outer.Bits() <= inner.Bits()
}

// Rules are those of all the security groups on one network interface. Any one of them is enough to allow a connection.
type Rules []snapshot.Rule

// Inbound lists the rules that let something in on a port.
func (rules Rules) Inbound(port int32) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r snapshot.Rule) bool { return r.Egress || !r.Opens(port) })
}

// Outbound lists the rules that let something out to a port.
func (rules Rules) Outbound(port int32) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r snapshot.Rule) bool { return !r.Egress || !r.Opens(port) })
}

// Cover reports whether one rule's CIDR holds the whole range.
func (rules Rules) Cover(cidr netip.Prefix) bool {
	return slices.ContainsFunc(rules, func(r snapshot.Rule) bool { return Covers(r.CIDR, cidr) })
}

// NameGroup reports whether a rule's peer is one of these security groups.
func (rules Rules) NameGroup(groups []string) bool {
	return slices.ContainsFunc(rules, func(r snapshot.Rule) bool { return slices.Contains(groups, r.Group) })
}

// NamePrefixList reports whether a rule's peer is a prefix list whose entries are not known. This package assumes
// that such a list holds whatever is asked about; a caller that has read the entries calls Expand first.
func (rules Rules) NamePrefixList() bool {
	return slices.ContainsFunc(rules, func(r snapshot.Rule) bool { return r.PrefixList != "" })
}

// PrefixLists lists the prefix lists that the rules name.
func (rules Rules) PrefixLists() (ids []string) {
	for _, r := range rules {
		if r.PrefixList != "" {
			ids = append(ids, r.PrefixList)
		}
	}
	return ids
}

// WithoutPrefixLists leaves out each rule that names a prefix list, but for those of the lists to keep.
// It is for a caller that would cut traffic if it wrongly took a list to hold an address.
func (rules Rules) WithoutPrefixLists(keep ...string) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r snapshot.Rule) bool { return r.PrefixList != "" && !slices.Contains(keep, r.PrefixList) })
}

// Expand replaces each rule that names one of these prefix lists with a rule for each of the list's entries.
func (rules Rules) Expand(prefixLists map[string][]netip.Prefix) (expanded Rules) {
	for _, r := range rules {
		entries, known := prefixLists[r.PrefixList]
		if !known {
			expanded = append(expanded, r)
		}
		for _, cidr := range entries {
			r.PrefixList, r.CIDR = "", cidr
			expanded = append(expanded, r)
		}
	}
	return expanded
}
