package snapshot

import (
	"net/netip"
	"slices"
)

// Network is a VPC.
type Network struct {
	CIDRs   []netip.Prefix
	Subnets []Subnet
	// Matches are the ids of the subnets that each of the spec's filters matches, by FilterKey.
	Matches map[string][]string
	// NATAddresses are read only if the spec allows natGateways.
	NATAddresses []netip.Prefix
}

// Subnet is a subnet.
type Subnet struct {
	ID, Zone string
	CIDR     netip.Prefix // invalid on an IPv6-only subnet
	IPv6CIDR netip.Prefix // invalid on an IPv4-only subnet
	Public   bool
	// Edge means a place where an NLB can't be put: a Local Zone, a Wavelength Zone, an Outpost or a constrained zone.
	Edge bool
	Free int32
	Tags map[string]string
	// ACL and RouteTable are nil unless doctor has read them.
	ACL        *ACL
	RouteTable *RouteTable
}

// Subnet finds one of the VPC's subnets.
func (n *Network) Subnet(id string) (Subnet, bool) {
	if at := slices.IndexFunc(n.Subnets, func(s Subnet) bool { return s.ID == id }); at >= 0 {
		return n.Subnets[at], true
	}
	return Subnet{}, false
}

// ACL is a network ACL. Unlike a security group it can deny, and it keeps no state, so replies need rules of their own.
type ACL struct {
	ID      string
	Entries []ACLEntry
}

// ACLEntry is one rule of an ACL. Of those that match a packet, the one with the lowest number decides.
type ACLEntry struct {
	Rule
	Number int32
	Allow  bool
}

// RouteTable is a route table. A route to a prefix list stands once for each of the list's entries.
type RouteTable struct {
	ID     string
	Routes []Route
}

// Route sends a range to a target: "local", or the id of a gateway, an interface or a peering connection.
type Route struct {
	Destination netip.Prefix
	Target      string
	// Blackhole means that the target is gone.
	Blackhole bool
}
