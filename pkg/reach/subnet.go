package reach

import (
	"net/netip"
	"slices"
)

// Subnet is a subnet with the network ACL and the route table that apply to it.
type Subnet struct {
	ID         string
	Ranges     []netip.Prefix
	ACL        ACL
	RouteTable RouteTable
}

// Holds reports whether the whole range is in the subnet. Traffic within a subnet meets neither its ACL nor its routes.
func (s Subnet) Holds(cidr netip.Prefix) bool {
	return slices.ContainsFunc(s.Ranges, func(own netip.Prefix) bool { return Covers(own, cidr) })
}

// Range is the subnet's range of one family. It is invalid if there is none.
func (s Subnet) Range(ipv6 bool) netip.Prefix {
	for _, own := range s.Ranges {
		if own.Addr().Is6() == ipv6 {
			return own
		}
	}
	return netip.Prefix{}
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

// To finds the most specific route that carries the whole range.
func (t RouteTable) To(cidr netip.Prefix) (best Route, found bool) {
	for _, r := range t.Routes {
		if Covers(r.Destination, cidr) && (!found || r.Destination.Bits() > best.Destination.Bits()) {
			best, found = r, true
		}
	}
	return best, found
}

// Within lists the routes that carry only a part of the range.
func (t RouteTable) Within(cidr netip.Prefix) []Route {
	return slices.DeleteFunc(slices.Clone(t.Routes), func(r Route) bool { return r.Destination == cidr || !Covers(cidr, r.Destination) })
}

// HostedZone says who can resolve the records of a Route 53 zone.
type HostedZone struct {
	Private bool
	VPCs    []string
}

// AnswersIn reports whether a VPC's resolver finds the zone's records.
func (z HostedZone) AnswersIn(vpc string) bool { return !z.Private || slices.Contains(z.VPCs, vpc) }
