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
	HasIPv6  bool
	Public   bool
	// Edge means a place where an NLB can't be put: a Local Zone, a Wavelength Zone, an Outpost or a constrained zone.
	Edge bool
	Free int32
	Tags map[string]string
}

// Subnet finds one of the VPC's subnets.
func (n *Network) Subnet(id string) (Subnet, bool) {
	if at := slices.IndexFunc(n.Subnets, func(s Subnet) bool { return s.ID == id }); at >= 0 {
		return n.Subnets[at], true
	}
	return Subnet{}, false
}
