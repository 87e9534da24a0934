package doctor

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

var internet = netip.MustParsePrefix("0.0.0.0/0")

// obstacle is something in a network ACL or a route table that stops traffic, or may.
type obstacle struct {
	on            resource.ID
	cause, remedy string
	// certain means that none of the traffic gets through.
	certain bool
}

func blocked(obstacles []obstacle) bool {
	return slices.ContainsFunc(obstacles, func(o obstacle) bool { return o.certain })
}

// report makes notes of the obstacles, unless they stop traffic that must get through.
// One ACL or route table stands in the way of many pairs of addresses, and the first is enough to show it.
func (c *checker) report(link string, obstacles []obstacle, mustPass bool) {
	for _, o := range obstacles {
		broken := o.certain && mustPass
		if !slices.ContainsFunc(c.links, func(l Link) bool {
			return l.Name == link && l.Resource == o.on.String() && (l.State == Broken) == broken
		}) {
			c.check(link, o.on).brokenIf(broken, o.remedy, "%s", o.cause)
		}
	}
}

// aclObstacles keeps the gravest denial: an ACL that denies everything is one fault.
func aclObstacles(acl reach.ACL, denials []reach.Denial) []obstacle {
	if len(denials) == 0 {
		return nil
	}
	d := denials[max(0, slices.IndexFunc(denials, func(d reach.Denial) bool { return !d.Partial }))]
	return []obstacle{{resource.NetworkACL.Named(acl.ID), d.String(),
		"allow that in the ACL; it keeps no state, so a connection needs a rule in each direction", !d.Partial}}
}

// clientNetwork checks the network ACLs and routes between clients and each of the balancer's subnets.
func (c *checker) clientNetwork(e entrance) {
	subnets := c.subnetsOf(e.balancer)
	if c.group(func() {
		for _, subnet := range subnets {
			c.clients("network", e, func(client netip.Prefix) []obstacle { return c.between(client, subnet, e) })
		}
	}) && len(subnets) > 0 {
		c.check("network", e.listener).ok("ACLs and routes let clients in")
	}
}

// clients reports the obstacles for each range that the listener admits. Such a range may have no
// client in it, so the link is broken only for the address that was given, or if every range is blocked.
func (c *checker) clients(link string, e entrance, find func(client netip.Prefix) []obstacle) {
	var all [][]obstacle
	for _, client := range c.admittedRanges(e) {
		all = append(all, find(client))
	}
	if given := reach.Host(c.From); c.clientUses(e) && c.canArrive(given, e) {
		c.report(link, find(given), true)
	}
	c.report(link, slices.Concat(all...), every(all, blocked))
}

func (c *checker) admittedRanges(e entrance) (ranges []netip.Prefix) {
	for _, r := range c.expandedRules(e.balancer.SecurityGroups).Inbound(e.port()) {
		if r.CIDR.IsValid() {
			ranges = append(ranges, r.CIDR)
		} else if !e.public() { // a security group, whose members are most likely in the VPC
			ranges = append(ranges, c.network(e.balancer).CIDRs...)
		}
	}
	// An internal balancer that admits everyone is still meant for its VPC.
	if !e.public() && (!e.filtered() || slices.Contains(ranges, internet)) {
		ranges = slices.Clone(c.network(e.balancer).CIDRs)
	}
	ranges = slices.DeleteFunc(ranges, func(client netip.Prefix) bool { return !c.canArrive(client, e) })
	if e.public() && len(ranges) == 0 {
		return []netip.Prefix{internet}
	}
	return ranges
}

// canArrive reports whether the balancer could see a client at such an address.
func (c *checker) canArrive(client netip.Prefix, e entrance) bool {
	return hasFamily(e.balancer, client.Addr()) && e.public() != c.private(client.Addr())
}

func (c *checker) between(client netip.Prefix, subnet reach.Subnet, e entrance) []obstacle {
	if subnet.Holds(client) {
		return nil
	}
	found := aclObstacles(subnet.ACL, subnet.ACL.Accepting(client, e.port(), reach.ClientPorts))
	if own, inVPC := c.subnetHolding(e.balancer.VPC, client); inVPC {
		found = append(found, aclObstacles(own.ACL, own.ACL.Connecting(subnet.Range(client.Addr().Is6()), e.port(), reach.ClientPorts))...)
	}
	return append(found, replyRoute(subnet.RouteTable, client, e.public())...)
}

// replyRoute checks that replies go back the way that a client came: by an internet gateway if it came from the internet, and otherwise not.
func replyRoute(table reach.RouteTable, client netip.Prefix, public bool) []obstacle {
	leadsBack := func(r reach.Route) bool {
		switch kind, _, _ := strings.Cut(r.Target, "-"); {
		case r.Blackhole, kind == "nat", kind == "eigw":
			return false
		case kind == "igw", kind == "local":
			return public == (kind == "igw")
		}
		return true
	}
	o := obstacle{on: resource.RouteTable.Named(table.ID), remedy: fmt.Sprintf("add a route to %s, by the peering, VPN or transit gateway that it comes in by", client)}
	if public {
		o.remedy = "give the balancer's subnets a default route to an internet gateway, or choose public subnets"
	}
	route, found := table.To(client)
	switch {
	case found && leadsBack(route) && public && !toInternetGateway(route):
		o.cause = fmt.Sprintf("replies to %s go through %s, which is not checked", client, route.Target)
		return []obstacle{o}
	case found && leadsBack(route):
		return nil
	case !public && slices.ContainsFunc(table.Within(client), leadsBack):
		return nil // a range such as 10.0.0.0/8 is seldom meant to be routed whole
	case public && slices.ContainsFunc(table.Within(client), toInternetGateway): // private subnets too have routes to endpoints and peers
		o.cause = fmt.Sprintf("only a part of %s has a route for the balancer's replies", client)
		return []obstacle{o}
	case !found:
		o.cause = fmt.Sprintf("it has no route for the balancer's replies to %s", client)
	case route.Blackhole:
		o.cause = fmt.Sprintf("the balancer's replies to %s go to %s, which is gone", client, route.Target)
	default:
		o.cause = fmt.Sprintf("the balancer's replies to %s go to %s, which does not lead back there", client, route.Target)
	}
	o.certain = true
	return []obstacle{o}
}

func toInternetGateway(r reach.Route) bool {
	return !r.Blackhole && strings.HasPrefix(r.Target, "igw-")
}

// nodeNetwork checks the network ACLs between each of the balancer's subnets and each node.
func (c *checker) nodeNetwork(e entrance, g *snapshot.TargetGroup, preserveClientIP bool) {
	const link = "node-network"
	checked := false
	if c.group(func() {
		for _, n := range c.runningNodes() {
			address := reach.Host(addressOf(n, g.IPType))
			own, found := c.subnetHolding(n.VPC, address)
			if !found {
				continue
			}
			checked = true
			c.report(link, toNode(c.subnetsOf(e.balancer), own, address, nodePorts(g)), true)
			if preserveClientIP {
				c.clients(link, e, func(client netip.Prefix) []obstacle {
					if own.Holds(client) || client.Addr().Is6() != address.Addr().Is6() {
						return nil
					}
					return aclObstacles(own.ACL, own.ACL.Accepting(client, g.Port, reach.ClientPorts))
				})
			}
		}
	}) && checked {
		c.check(link, resource.TargetGroup.Named(g.Name)).ok("ACLs let the balancer reach the nodes")
	}
}

func toNode(senders []reach.Subnet, own reach.Subnet, node netip.Prefix, ports []int32) (found []obstacle) {
	for _, sender := range senders {
		from := sender.Range(node.Addr().Is6())
		if sender.ID == own.ID || !from.IsValid() {
			continue
		}
		for _, port := range ports {
			found = append(found, aclObstacles(sender.ACL, sender.ACL.Connecting(node, port, reach.BalancerPorts))...)
			found = append(found, aclObstacles(own.ACL, own.ACL.Accepting(from, port, reach.BalancerPorts))...)
		}
	}
	return found
}

// nodesAsClients checks that the nodes can reach their own API, if the only way to it is by the internet.
func (c *checker) nodesAsClients() {
	if schemes := c.schemes(); len(schemes) == 0 || slices.Contains(schemes, spec.Internal) {
		return
	}
	for _, n := range c.runningNodes() {
		own, found := c.subnetHolding(n.VPC, reach.Host(addressOf(n, spec.IPv4)))
		if route, routed := own.RouteTable.To(internet); found && (!routed || route.Blackhole) {
			c.check("node-network", resource.RouteTable.Named(own.RouteTable.ID)).broken("give the nodes' subnets a default route, or add an internal balancer",
				"it has no working default route, so the nodes can't reach the API: every balancer is internet-facing")
		}
	}
}

func (c *checker) subnetsOf(live *snapshot.Balancer) []reach.Subnet {
	return slices.DeleteFunc(slices.Clone(c.Subnets[live.VPC]), func(s reach.Subnet) bool { return !hasSubnet(live, s.ID) })
}

func (c *checker) subnetHolding(vpc string, cidr netip.Prefix) (reach.Subnet, bool) {
	for _, s := range c.Subnets[vpc] {
		if s.Holds(cidr) {
			return s, true
		}
	}
	return reach.Subnet{}, false
}
