package reach

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Balancer is a load balancer as the security groups between it and the nodes see it.
type Balancer struct {
	// Groups are its security groups, and Rules are theirs. A balancer with no group filters nothing.
	Groups []string
	Rules  Rules
	// Subnets has the IPv4 range of each of its subnets, and VPC has all the ranges of its VPC.
	Subnets, VPC   []netip.Prefix
	InternetFacing bool
}

// AdmittedBy reports whether a node's rules let the balancer in on a port, from each of its subnets.
// The balancer's own addresses change without notice, so a rule for any part of a subnet counts.
func (b Balancer) AdmittedBy(node Rules, port int32, ipv6 bool) bool {
	rules := node.Inbound(port)
	if rules.NamePrefixList() || rules.NameGroup(b.Groups) {
		return true
	}
	for _, subnet := range b.Subnets {
		if !slices.ContainsFunc(rules, func(r snapshot.Rule) bool {
			if ipv6 {
				return r.CIDR.Addr().Is6() && slices.ContainsFunc(b.VPC, r.CIDR.Overlaps)
			}
			return r.CIDR.Overlaps(subnet)
		}) {
			return false
		}
	}
	return true
}

// SendsTo reports whether the balancer's own rules let it out to a port of a node with this address and these groups.
func (b Balancer) SendsTo(address netip.Addr, groups []string, port int32) bool {
	rules := b.Rules.Outbound(port)
	return len(b.Groups) == 0 || rules.NamePrefixList() || rules.NameGroup(groups) || rules.Cover(Host(address))
}

// ClientsShutOut is for a listener that preserves client addresses. It finds clients that the balancer admits and
// the node does not. A rule that names the balancer's group admits them all, whatever address they show.
func (b Balancer) ClientsShutOut(node Rules, listenerPort, targetPort int32, ipv6 bool) (clients netip.Prefix, found bool) {
	rules := node.Inbound(targetPort)
	if rules.NamePrefixList() || rules.NameGroup(b.Groups) {
		return netip.Prefix{}, false
	}
	// With no group on the balancer, the node's rules are the only list of who may connect. That list
	// is surely wrong only if the balancer faces the internet and the list names nothing outside the VPC.
	if len(b.Groups) == 0 && b.InternetFacing && !slices.ContainsFunc(rules, b.outsideVPC) {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0), true
	}
	for _, source := range b.Rules.Inbound(listenerPort) {
		// ELB does not preserve an address of another family than the target's.
		if source.CIDR.IsValid() && source.CIDR.Addr().Is6() == ipv6 && !rules.Cover(source.CIDR) {
			return source.CIDR, true
		}
	}
	return netip.Prefix{}, false
}

func (b Balancer) outsideVPC(r snapshot.Rule) bool {
	return !slices.ContainsFunc(b.VPC, func(vpc netip.Prefix) bool { return Covers(vpc, r.CIDR) })
}

// Host is the range that holds one address.
func Host(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }
