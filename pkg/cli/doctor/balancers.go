package doctor

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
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
		own := reach.Of(c.Snapshot, live)
		c.state(here, own)
		for _, l := range want.Listeners {
			e := entrance{own.Walk(l.Port), resource.ListenerOf(want.Name, l.Port), l.Join}
			c.ownIngress(e, l)
			c.clientNetwork(e)
			c.listener(e, want, l)
		}
	}
}

func (c *checker) state(here check, live reach.Balancer) {
	reason := cmp.Or(live.Reason, "no reason given")
	switch private := live.PrivateSubnets(); {
	case live.State == "provisioning":
		here.broken("wait: a new balancer takes a few minutes", "AWS is still provisioning it")
	case !live.Routes():
		here.broken("check that its subnets have free addresses, then ask AWS", "AWS reports it as %s: %s", live.State, reason)
	case len(private) > 0 && len(live.SubnetsWithPaths()) == 0: // the rough check that stands in when the routes could not be read
		for _, subnet := range private {
			here.broken("give the subnet that route, or choose public subnets", "it is internet-facing, but %s has no route to an internet gateway", subnet.ID)
		}
	case live.State != "active":
		here.note("it routes, but AWS reports it as %s: %s; check that its subnets have free addresses", live.State, reason)
	default:
		here.ok("%s, %s, in %s", live.State, live.Scheme, term.Count(len(live.Subnets), "zone"))
	}
}

func (c *checker) listener(e entrance, want spec.LoadBalancer, l spec.Listener) {
	switch here, g := c.check("listener", e.id), e.TargetGroup; {
	case e.Listener == nil:
		here.broken(c.selfRepair, "nothing listens on the port, and the listener must be created")
	case here.brokenByFinding(here.on, finding.ListenerConflict):
	case g == nil:
		here.broken(c.selfRepair, "it forwards to no single target group, and must be pointed back")
	case c.Cluster.Owns(g.Tags):
		pool, traffic := g.Resource(), reach.TrafficTo(g, g.Port)
		traffic.PreserveClientIP = l.PreserveClientIP // which Fairlead leaves off while the nodes would shut clients out
		here.ok("forwards to %s", pool)
		c.targets(pool, g.Targets.Value)
		c.nodeRules(e, want, traffic)
		c.nodeNetwork(e, pool, traffic)
		c.health(pool, g.Targets.Value, g.HealthCheck.Protocol != spec.TCP)
	case !here.brokenByFinding(g.Resource(), finding.NameTaken):
		here.broken(c.selfRepair, "it forwards to target-group/%s, which is not this cluster's, and must be pointed back", g.Name)
	}
}
