package reach

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// replyRoute checks that replies go back the way that a client came: by an internet gateway if it came from the internet, and otherwise not.
func replyRoute(table *snapshot.RouteTable, client netip.Prefix, public bool) []Obstacle {
	leadsBack := func(r snapshot.Route) bool {
		switch kind, _, _ := strings.Cut(r.Target, "-"); {
		case r.Blackhole, kind == "nat", kind == "eigw":
			return false
		case kind == "igw", kind == "local":
			return public == (kind == "igw")
		}
		return true
	}
	o := Obstacle{On: resource.RouteTable.Named(table.ID), Remedy: fmt.Sprintf("add a route to %s, by the peering, VPN or transit gateway that it comes in by", client)}
	if public {
		o.Remedy = "give the balancer's subnets a default route to an internet gateway, or choose public subnets"
	}
	route, found := routeTo(table, client)
	switch {
	case found && leadsBack(route) && public && !toInternetGateway(route):
		o.Cause = fmt.Sprintf("replies to %s go through %s, which is not checked", client, route.Target)
		return []Obstacle{o}
	case found && leadsBack(route):
		return nil
	case !public && slices.ContainsFunc(routesWithin(table, client), leadsBack):
		return nil // a range such as 10.0.0.0/8 is seldom meant to be routed whole
	case public && slices.ContainsFunc(routesWithin(table, client), toInternetGateway): // private subnets too have routes to endpoints and peers
		o.Cause = fmt.Sprintf("only a part of %s has a route for the balancer's replies", client)
		return []Obstacle{o}
	case !found:
		o.Cause = fmt.Sprintf("it has no route for the balancer's replies to %s", client)
	case route.Blackhole:
		o.Cause = fmt.Sprintf("the balancer's replies to %s go to %s, which is gone", client, route.Target)
	default:
		o.Cause = fmt.Sprintf("the balancer's replies to %s go to %s, which does not lead back there", client, route.Target)
	}
	o.Certain = true
	return []Obstacle{o}
}

func toInternetGateway(r snapshot.Route) bool {
	return !r.Blackhole && strings.HasPrefix(r.Target, "igw-")
}

// routeTo finds the most specific route that carries the whole range.
func routeTo(table *snapshot.RouteTable, cidr netip.Prefix) (best snapshot.Route, found bool) {
	for _, r := range table.Routes {
		if Covers(r.Destination, cidr) && (!found || r.Destination.Bits() > best.Destination.Bits()) {
			best, found = r, true
		}
	}
	return best, found
}

// routesWithin lists the routes that carry only a part of the range.
func routesWithin(table *snapshot.RouteTable, cidr netip.Prefix) []snapshot.Route {
	return slices.DeleteFunc(slices.Clone(table.Routes), func(r snapshot.Route) bool { return r.Destination == cidr || !Covers(cidr, r.Destination) })
}

// NoDefaultRoute finds the route table that keeps a node from the internet, if it was read.
func NoDefaultRoute(s snapshot.Snapshot, node snapshot.Instance) (table resource.ID, found bool) {
	own, read := subnetHolding(s, node.VPC, Host(Address(node, false)))
	if !read {
		return resource.ID{}, false
	}
	route, routed := routeTo(own.RouteTable, AnyIPv4)
	return resource.RouteTable.Named(own.RouteTable.ID), !routed || route.Blackhole
}
