package reach

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// The ranges that hold every address.
var (
	AnyIPv4 = netip.MustParsePrefix("0.0.0.0/0")
	AnyIPv6 = netip.MustParsePrefix("::/0")
)

// Host is the range that holds one address.
func Host(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

// Covers reports whether every address of inner is in outer.
func Covers(outer, inner netip.Prefix) bool {
	return outer.Overlaps(inner) && outer.Bits() <= inner.Bits()
}

// Rules are those of all the security groups on one network interface. Any one of them is enough to allow a connection.
type Rules []snapshot.Rule

// RulesOf lists the rules of some security groups.
func RulesOf(s snapshot.Snapshot, groups ...string) (rules Rules) {
	for _, id := range groups {
		g, _ := s.SecurityGroup(id)
		rules = append(rules, g.Rules...)
	}
	return rules.expand(s.PrefixLists)
}

// expand replaces each rule that names one of these prefix lists with a rule for each of the list's entries.
func (rules Rules) expand(prefixLists map[string][]netip.Prefix) (expanded Rules) {
	for _, r := range rules {
		entries, known := prefixLists[r.PrefixList]
		if !known {
			expanded = append(expanded, r)
		}
		for _, cidr := range entries {
			r.PrefixList = ""
			expanded = append(expanded, r.With(cidr))
		}
	}
	return expanded
}

// Allowing gives a rule for a port each peer that an entry of a spec's allow stands for.
func Allowing(port snapshot.Rule, source spec.Source, network *snapshot.Network, dualstack bool) (rules Rules) {
	switch {
	case source.VPC:
		for _, cidr := range network.CIDRs {
			if cidr.Addr().Is4() || dualstack {
				rules = append(rules, port.With(cidr))
			}
		}
	case source.NATGateways:
		for _, address := range network.NATAddresses {
			rules = append(rules, port.With(address))
		}
	default:
		port.CIDR, port.PrefixList, port.Group = source.CIDR, source.PrefixList, source.SecurityGroup
		rules = append(rules, port)
	}
	return rules
}

// Sources lists who may reach a port of a balancer with these security groups. With none, everyone may.
func Sources(s snapshot.Snapshot, groups []string, port int32) Rules {
	if len(groups) == 0 {
		return Rules{{CIDR: AnyIPv4}, {CIDR: AnyIPv6}}
	}
	return RulesOf(s, groups...).Inbound(port)
}

// Inbound lists the rules that let something in on a port.
func (rules Rules) Inbound(port int32) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r snapshot.Rule) bool { return r.Egress || !r.Opens(port) })
}

func (rules Rules) outbound(port int32) Rules {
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

// Match is whether security group rules let some traffic through.
type Match struct {
	// Sure means that a rule's CIDR or security group does.
	Sure bool
	// PrefixLists are the lists that the rules name, and whose entries have not been read. Any of them may.
	PrefixLists []string
}

// Passes takes a prefix list on trust. A caller that would cut traffic if the list let it down asks for Sure.
func (m Match) Passes() bool { return m.Sure || len(m.PrefixLists) > 0 }

func (rules Rules) match(sure bool) Match {
	m := Match{Sure: sure}
	for _, r := range rules {
		if r.PrefixList != "" {
			m.PrefixLists = append(m.PrefixLists, r.PrefixList)
		}
	}
	return m
}

// Admit matches a peer with this address and these security groups.
func (rules Rules) Admit(address netip.Addr, groups []string) Match {
	return rules.match(rules.Cover(Host(address)) || rules.NameGroup(groups))
}
