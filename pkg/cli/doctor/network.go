package doctor

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

func blocked(obstacles []reach.Obstacle) bool {
	return slices.ContainsFunc(obstacles, func(o reach.Obstacle) bool { return o.Certain })
}

// report makes notes of the obstacles, unless they stop traffic that must get through.
// One ACL or route table stands in the way of many pairs of addresses, and the first is enough to show it.
func (c *checker) report(link string, obstacles []reach.Obstacle, mustPass bool) {
	for _, o := range obstacles {
		broken := o.Certain && mustPass
		if !slices.ContainsFunc(c.links, func(l Link) bool {
			return l.Name == link && l.Resource == o.On && (l.State == Broken) == broken
		}) {
			c.check(link, o.On).brokenIf(broken, o.Remedy, "%s", o.Cause)
		}
	}
}

// clientNetwork checks the network ACLs and routes between clients and each of the balancer's subnets.
func (c *checker) clientNetwork(e entrance) {
	subnets := e.SubnetsWithPaths()
	if c.group(func() {
		for _, subnet := range subnets {
			c.clients("network", e, func(client netip.Prefix) []reach.Obstacle { return e.FromClient(client, subnet) })
		}
	}) && len(subnets) > 0 {
		c.check("network", e.id).ok("ACLs and routes let clients in")
	}
}

// clients reports the obstacles for each range that the listener admits. Such a range may have no
// client in it, so the link is broken only for the address that was given, or if every range is blocked.
func (c *checker) clients(link string, e entrance, find func(client netip.Prefix) []reach.Obstacle) {
	var all [][]reach.Obstacle
	for _, client := range e.ClientRanges() {
		all = append(all, find(client))
	}
	if c.clientUses(e) && e.CanSee(c.From) {
		c.report(link, find(reach.Host(c.From)), true)
	}
	c.report(link, slices.Concat(all...), every(all, blocked))
}

// nodeNetwork checks the network ACLs between each of the balancer's subnets and each node.
func (c *checker) nodeNetwork(e entrance, pool resource.ID, traffic reach.Traffic) {
	const link = "node-network"
	checked := false
	if c.group(func() {
		for _, n := range c.runningNodes() {
			found, read := e.ToNode(n.Instance, traffic)
			checked = checked || read
			c.report(link, found, true)
			if traffic.PreserveClientIP {
				c.clients(link, e, func(client netip.Prefix) []reach.Obstacle { return e.ClientToNode(client, n.Instance, traffic) })
			}
		}
	}) && checked {
		c.check(link, pool).ok("ACLs let the balancer reach the nodes")
	}
}

// nodesAsClients checks that the nodes can reach their own API, if the only way to it is by the internet.
func (c *checker) nodesAsClients() {
	if schemes := c.schemes(); len(schemes) == 0 || slices.Contains(schemes, spec.Internal) {
		return
	}
	for _, n := range c.runningNodes() {
		if table, found := reach.NoDefaultRoute(c.Snapshot, n.Instance); found {
			c.check("node-network", table).broken("give the nodes' subnets a default route, or add an internal balancer",
				"it has no working default route, so the nodes can't reach the API: every balancer is internet-facing")
		}
	}
}
