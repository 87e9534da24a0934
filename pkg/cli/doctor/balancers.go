package doctor

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (c *checker) balancer(want spec.LoadBalancer) {
	here, live := c.check("balancer", resource.Balancer.Named(want.Name)), c.live(want)
	switch {
	case live == nil && slices.ContainsFunc(c.Spec.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Replaces != nil && b.Replaces.LoadBalancer == want.Name }):
		here.note("it has been replaced, and can be dropped from the spec")
	case here.brokenByFinding(here.on, finding.NameTaken, finding.BalancerVanished, finding.BalancerFailed, finding.AddressInUse):
	case live == nil && here.brokenByFinding(anyResource, finding.ConsentMissing, finding.GroupClaimed):
	case live == nil && here.brokenByFinding(here.on, finding.SubnetsUnresolved, finding.SourceUnresolved):
	case live == nil:
		here.broken(c.selfRepair, "it does not exist, and must be created")
	default:
		for _, r := range want.DNS {
			c.record(r, want, live)
			c.zone(r, live)
		}
		c.state(here, live)
		for _, l := range want.Listeners {
			e := entrance{listener: resource.ListenerOf(want.Name, l.Port), balancer: live, join: l.Join}
			c.ownIngress(e, l)
			c.clientNetwork(e)
			c.listener(e, want, l)
		}
	}
}

func (c *checker) state(here check, live *snapshot.Balancer) {
	switch live.State {
	case "active":
		if c.group(func() { c.publicSubnets(here, live) }) {
			here.ok("%s, %s, in %s", live.State, live.Scheme, term.Count(len(live.Subnets), "zone"))
		}
	case "provisioning":
		here.broken("wait: a new balancer takes a few minutes", "AWS is still provisioning it")
	default:
		here.broken("check that its subnets have free addresses, then ask AWS", "AWS reports it as %s: %s", live.State, cmp.Or(live.Reason, "no reason given"))
	}
}

// publicSubnets is the rough check that stands in when the routes could not be read.
func (c *checker) publicSubnets(here check, live *snapshot.Balancer) {
	if _, read := c.Subnets[live.VPC]; read || live.Scheme != spec.InternetFacing {
		return
	}
	for _, subnet := range c.network(live).Subnets {
		if hasSubnet(live, subnet.ID) && !subnet.Public {
			here.broken("give the subnet that route, or choose public subnets", "it is internet-facing, but %s has no route to an internet gateway", subnet.ID)
		}
	}
}

func hasSubnet(live *snapshot.Balancer, id string) bool {
	return slices.ContainsFunc(live.Subnets, func(m snapshot.Mapping) bool { return m.Subnet == id })
}

func (c *checker) listener(e entrance, want spec.LoadBalancer, l spec.Listener) {
	here := c.check("listener", e.listener)
	found := slices.IndexFunc(e.balancer.Listeners, func(live snapshot.Listener) bool { return live.Port == l.Port })
	if found < 0 {
		here.broken(c.selfRepair, "nothing listens on the port, and the listener must be created")
		return
	}
	switch g := targetGroupOf(c.Snapshot, e.balancer.Listeners[found]); {
	case here.brokenByFinding(here.on, finding.ListenerConflict):
	case g == nil:
		here.broken(c.selfRepair, "it forwards to no single target group, and must be pointed back")
	case c.Cluster.Owns(g.Tags):
		pool := resource.TargetGroup.Named(g.Name)
		here.ok("forwards to %s", pool)
		c.targets(pool, g.Targets.Value)
		c.nodeRules(e, want, g, l.PreserveClientIP)
		c.nodeNetwork(e, g, l.PreserveClientIP)
		c.health(pool, g.Targets.Value, g.HealthCheck.Protocol != spec.TCP)
	case !here.brokenByFinding(resource.TargetGroup.Named(g.Name), finding.NameTaken):
		here.broken(c.selfRepair, "it forwards to target-group/%s, which is not this cluster's, and must be pointed back", g.Name)
	}
}
