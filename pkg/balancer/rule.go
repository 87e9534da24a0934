package balancer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
)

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

var (
	anyIPv4 = netip.MustParsePrefix("0.0.0.0/0")
	anyIPv6 = netip.MustParsePrefix("::/0")
)

func tcp(port int32) Rule { return Rule{Protocol: "tcp", From: port, To: port} }

func (r Rule) with(cidr netip.Prefix) Rule {
	r.CIDR = cidr
	return r
}

func (r Rule) same(other Rule) bool {
	r.GroupOwner, r.Description = other.GroupOwner, other.Description
	return r == other
}

// Opens reports whether the rule lets its peer reach a TCP port.
func (r Rule) Opens(port int32) bool { return reach.Rule(r).Opens(port) }

func (r Rule) peer() string {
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
		return what + " to " + r.peer()
	}
	return what + " from " + r.peer()
}

// authorize plans the wanted rules that a security group lacks, and reports whether it has them all.
func (out *builder) authorize(group Ref, live, want []Rule) bool {
	complete := true
	for _, r := range want {
		if !slices.ContainsFunc(live, r.same) {
			complete = false
			out.after(unless(group.ID != "", "the group to exist"), SetRule{described: change(resource.Authorize, group.id(), "", r.String()), Group: group.ID, Rule: r})
		}
	}
	return complete
}

func revoke(group Ref, r Rule, cuts bool) SetRule {
	return SetRule{change(resource.Revoke, group.id(), r.String(), "").cuts(cuts), group.ID, r, true}
}
