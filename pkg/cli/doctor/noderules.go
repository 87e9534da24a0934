package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// nodeRules checks the security groups at both ends of the hop from the balancer to each node.
func (c *checker) nodeRules(e entrance, want spec.LoadBalancer, traffic reach.Traffic) {
	if c.group(func() {
		for _, port := range []int32{traffic.TargetPort, traffic.CheckPort} {
			c.balancerEgress(e, want, traffic, port)
		}
		for _, n := range c.runningNodes() {
			for _, crossing := range e.Hop(n.Instance, traffic) {
				if crossing.Gate != reach.BalancerOut && !crossing.Passes() {
					c.nodeClosed(n, crossing.Refusal(resource.Balancer.Named(want.Name)))
				}
			}
		}
	}) && len(c.runningNodes()) > 0 {
		c.check("node-rules", e.TargetGroup.Resource()).ok("the nodes admit the balancer")
	}
}

func (c *checker) balancerEgress(e entrance, want spec.LoadBalancer, traffic reach.Traffic, port int32) {
	var cutOff []string
	for _, n := range c.runningNodes() {
		if !e.SendsTo(n.Instance, port, traffic.IPv6).Passes() {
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

func (c *checker) nodeClosed(n roster.Node, cause string) {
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
	here.broken(remedy, "%s, and a rule must be added", cause)
}

func (c *checker) runningNodes() []roster.Node {
	return slices.DeleteFunc(c.roster.Staying(), func(n roster.Node) bool { return n.Power != snapshot.Running })
}
