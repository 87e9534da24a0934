package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// nodeRules checks the security groups at both ends of the hop from the balancer to each node.
func (c *checker) nodeRules(e entrance, want spec.LoadBalancer, g *snapshot.TargetGroup, preserveClientIP bool) {
	groups, network := e.balancer.SecurityGroups, c.network(e.balancer)
	sender := reach.Balancer{Groups: groups, Rules: c.expandedRules(groups), VPC: network.CIDRs, InternetFacing: e.public()}
	for _, subnet := range network.Subnets {
		if hasSubnet(e.balancer, subnet.ID) {
			sender.Subnets = append(sender.Subnets, subnet.CIDR)
		}
	}
	ipv6 := g.IPType == spec.IPv6
	if c.group(func() {
		for _, port := range nodePorts(g) {
			c.balancerEgress(sender, want, g, port)
		}
		for _, n := range c.runningNodes() {
			rules := c.expandedRules(n.SecurityGroups)
			for _, port := range nodePorts(g) {
				if !sender.AdmittedBy(rules, port, ipv6) {
					c.nodeClosed(n, "its security groups do not admit balancer/%s on port %d, and a rule must be added", want.Name, port)
				}
			}
			if clients, shut := sender.ClientsShutOut(rules, e.port(), g.Port, ipv6); shut && preserveClientIP {
				c.nodeClosed(n, "its security groups do not admit %s on port %d, which preserveClientIP needs", clients, g.Port)
			}
		}
	}) && len(c.runningNodes()) > 0 {
		c.check("node-rules", resource.TargetGroup.Named(g.Name)).ok("the nodes admit the balancer")
	}
}

func (c *checker) balancerEgress(sender reach.Balancer, want spec.LoadBalancer, g *snapshot.TargetGroup, port int32) {
	var cutOff []string
	for _, n := range c.runningNodes() {
		if !sender.SendsTo(addressOf(n, g.IPType), n.SecurityGroups, port) {
			cutOff = append(cutOff, n.ID)
		}
	}
	if len(cutOff) == 0 {
		return
	}
	remedy := "add an outbound rule to one of its securityGroups"
	if slices.ContainsFunc(want.Listeners, func(l spec.Listener) bool { return len(l.Allow) > 0 }) {
		remedy = c.selfRepair
	}
	c.check("node-rules", resource.Balancer.Named(want.Name)).
		broken(remedy, "its security groups let nothing out to %s on port %d, and a rule must be added", strings.Join(cutOff, ", "), port)
}

func (c *checker) nodeClosed(n member.Node, format string, args ...any) {
	here := c.check("node-rules", resource.Instance.Named(n.ID))
	remedy := fmt.Sprintf("set nodes.securityGroup to one of its groups (%s), or admit the balancer there yourself", strings.Join(n.SecurityGroups, ", "))
	for _, id := range c.Spec.Nodes.SecurityGroups {
		if slices.Contains(n.SecurityGroups, id) {
			if here.brokenByFinding(resource.SecurityGroup.Named(id), finding.ConsentMissing) {
				return
			}
			remedy = c.selfRepair
		}
	}
	here.broken(remedy, format, args...)
}

func (c *checker) runningNodes() []member.Node {
	return slices.DeleteFunc(c.roster.Staying(), func(n member.Node) bool { return n.Power != member.Running })
}

// nodePorts are the ports of a target group's traffic and of its health check.
func nodePorts(g *snapshot.TargetGroup) []int32 {
	return slices.Compact([]int32{g.Port, cmp.Or(g.HealthCheck.Port, g.Port)})
}

// addressOf is invalid if the node has no address of that family.
func addressOf(n member.Node, family spec.IPType) netip.Addr {
	text := n.IPv4
	if family == spec.IPv6 {
		text = n.IPv6
	}
	address, _ := netip.ParseAddr(text)
	return address
}
