package reach

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Obstacle is something in a network ACL or a route table that stops traffic, or may.
type Obstacle struct {
	On            resource.ID
	Cause, Remedy string
	// Certain means that none of the traffic gets through.
	Certain bool
}

// aclObstacles keeps the gravest denial: an ACL that denies everything is one fault.
func aclObstacles(acl *snapshot.ACL, denials []Denial) []Obstacle {
	if len(denials) == 0 {
		return nil
	}
	d := denials[max(0, slices.IndexFunc(denials, func(d Denial) bool { return !d.Partial }))]
	return []Obstacle{{resource.NetworkACL.Named(acl.ID), d.String(),
		"allow that in the ACL; it keeps no state, so a connection needs a rule in each direction", !d.Partial}}
}

// sharedAddresses are what carriers' NAT and many VPNs use.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

// Private reports whether a client could reach an internal balancer.
func Private(s snapshot.Snapshot, client netip.Addr) bool {
	return client.IsPrivate() || sharedAddresses.Contains(client) || InVPC(s, client)
}

// InVPC reports whether an address is in a VPC of the cluster's balancers or nodes.
func InVPC(s snapshot.Snapshot, address netip.Addr) bool {
	for _, n := range s.Networks {
		if n != nil && slices.ContainsFunc(n.CIDRs, func(vpc netip.Prefix) bool { return vpc.Contains(address) }) {
			return true
		}
	}
	return false
}

// CanSee reports whether a client could arrive at the balancer from such an address.
func (b Balancer) CanSee(client netip.Addr) bool {
	return b.HasFamily(client) && b.Public() != Private(b.aws, client)
}

// ClientRanges lists where the port's clients may be.
func (p Path) ClientRanges() (ranges []netip.Prefix) {
	for _, r := range p.Sources {
		if r.CIDR.IsValid() && (p.Filtered() || r.CIDR == AnyIPv4) {
			ranges = append(ranges, r.CIDR)
		} else if !p.Public() { // a security group, whose members are most likely in the VPC
			ranges = append(ranges, p.Network.CIDRs...)
		}
	}
	// An internal balancer that admits everyone is still meant for its VPC.
	if !p.Public() && slices.Contains(ranges, AnyIPv4) {
		ranges = slices.Clone(p.Network.CIDRs)
	}
	ranges = slices.DeleteFunc(ranges, func(client netip.Prefix) bool { return !p.CanSee(client.Addr()) })
	if p.Public() && len(ranges) == 0 {
		return []netip.Prefix{AnyIPv4}
	}
	return ranges
}

// SubnetsWithPaths lists those of the balancer's subnets whose ACL and routes were read.
func (b Balancer) SubnetsWithPaths() []snapshot.Subnet {
	return slices.DeleteFunc(b.subnets(), func(s snapshot.Subnet) bool { return s.ACL == nil })
}

// FromClient finds the obstacles between clients and one of the balancer's subnets.
func (p Path) FromClient(client netip.Prefix, subnet snapshot.Subnet) []Obstacle {
	if holds(subnet, client) {
		return nil
	}
	found := aclObstacles(subnet.ACL, accepting(subnet.ACL, client, p.Port, clientPorts))
	if own, inVPC := subnetHolding(p.aws, p.VPC, client); inVPC {
		found = append(found, aclObstacles(own.ACL, connecting(own.ACL, rangeOf(subnet, client.Addr().Is6()), p.Port, clientPorts))...)
	}
	return append(found, replyRoute(subnet.RouteTable, client, p.Public())...)
}

// ToNode finds the obstacles between each of the balancer's subnets and a node. read is false if the node's ACL is unknown.
func (b Balancer) ToNode(node snapshot.Instance, t Traffic) (found []Obstacle, read bool) {
	address := Host(Address(node, t.IPv6))
	own, read := subnetHolding(b.aws, node.VPC, address)
	for _, sender := range b.SubnetsWithPaths() {
		from := rangeOf(sender, t.IPv6)
		if !read || sender.ID == own.ID || !from.IsValid() {
			continue
		}
		for _, port := range []int32{t.TargetPort, t.CheckPort} {
			found = append(found, aclObstacles(sender.ACL, connecting(sender.ACL, address, port, balancerPorts))...)
			found = append(found, aclObstacles(own.ACL, accepting(own.ACL, from, port, balancerPorts))...)
		}
	}
	return found, read
}

// ClientToNode finds the obstacles that a node's ACL puts in the way of clients whose addresses are preserved.
func (b Balancer) ClientToNode(client netip.Prefix, node snapshot.Instance, t Traffic) []Obstacle {
	own, read := subnetHolding(b.aws, node.VPC, Host(Address(node, t.IPv6)))
	if !read || holds(own, client) || client.Addr().Is6() != t.IPv6 {
		return nil
	}
	return aclObstacles(own.ACL, accepting(own.ACL, client, t.TargetPort, clientPorts))
}

// subnetHolding finds a range's subnet, if its ACL and routes were read.
func subnetHolding(s snapshot.Snapshot, vpc string, cidr netip.Prefix) (snapshot.Subnet, bool) {
	for _, subnet := range cmp.Or(s.Networks[vpc], &snapshot.Network{}).Subnets {
		if subnet.ACL != nil && holds(subnet, cidr) {
			return subnet, true
		}
	}
	return snapshot.Subnet{}, false
}

// holds reports whether the whole range is in the subnet. Traffic within a subnet meets neither its ACL nor its routes.
func holds(subnet snapshot.Subnet, cidr netip.Prefix) bool {
	return Covers(rangeOf(subnet, cidr.Addr().Is6()), cidr)
}

func rangeOf(subnet snapshot.Subnet, ipv6 bool) netip.Prefix {
	if ipv6 {
		return subnet.IPv6CIDR
	}
	return subnet.CIDR
}
