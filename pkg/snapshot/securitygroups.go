package snapshot

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// SecurityGroup is a security group.
type SecurityGroup struct {
	ID, VPC string
	Tags    map[string]string
	Rules   []Rule
}

// SecurityGroup finds a security group by its id.
func (s Snapshot) SecurityGroup(id string) (SecurityGroup, bool) {
	if at := slices.IndexFunc(s.SecurityGroups.Value, func(g SecurityGroup) bool { return g.ID == id }); at >= 0 {
		return s.SecurityGroups.Value[at], true
	}
	return SecurityGroup{}, false
}

// Rule is one rule of a security group, with one peer: a CIDR, a prefix list or a group.
type Rule struct {
	Egress bool
	// Protocol is tcp, udp, icmp, icmpv6, a number, or -1 for all.
	Protocol string
	// From and To are ports, or an ICMP type and code.
	From, To          int32
	CIDR              netip.Prefix
	PrefixList, Group string
	// GroupOwner and Description play no part in whether two rules are the same.
	GroupOwner, Description string
}

// With is the same rule for a CIDR.
func (r Rule) With(cidr netip.Prefix) Rule {
	r.CIDR = cidr
	return r
}

// Same reports whether EC2 takes two rules for one.
func (r Rule) Same(other Rule) bool {
	r.GroupOwner, r.Description = other.GroupOwner, other.Description
	return r == other
}

// Opens reports whether the rule lets its peer reach a TCP port.
func (r Rule) Opens(port int32) bool {
	return r.Protocol == "-1" || r.Protocol == "tcp" && r.From <= port && port <= r.To
}

// Peer is the CIDR, prefix list or security group that the rule names.
func (r Rule) Peer() string {
	if r.CIDR.IsValid() {
		return r.CIDR.String()
	}
	return cmp.Or(r.PrefixList, r.Group)
}

func (r Rule) String() string {
	what := fmt.Sprintf("%s %d-%d", r.Protocol, r.From, r.To)
	switch {
	case r.Protocol == "-1":
		what = "all traffic"
	case r.Protocol == "icmp" || r.Protocol == "icmpv6":
		what = fmt.Sprintf("%s type %d", r.Protocol, r.From)
	case r.From == r.To:
		what = fmt.Sprintf("%s %d", r.Protocol, r.From)
	}
	if r.Egress {
		return what + " to " + r.Peer()
	}
	return what + " from " + r.Peer()
}
