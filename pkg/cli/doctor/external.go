package doctor

import (
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// external checks someone else's pool, and the balancer in front of it.
func (c *checker) external(pool member.Pool) {
	id := resource.Parse(pool.String())
	if c.check("targets", id).brokenByFinding(id, finding.ExternalMissing, finding.ConsentMissing) {
		return
	}
	entrances := c.externalEntrances(pool)
	if len(entrances) == 0 {
		c.check("ingress", id).note("no listener was seen to forward to it by default, so no client was checked")
	}
	for _, e := range entrances {
		c.externalIngress(e)
		c.clientNetwork(e)
	}
	c.targets(id, pool.Targets.Value)
	if len(entrances) > 0 && !pool.Ref.Classic {
		c.nodeNetwork(entrances[0], &snapshot.TargetGroup{Name: pool.Name, Shape: shapeOf(pool)}, false)
	}
	c.health(id, pool.Targets.Value, pool.HTTPCheck)
}

func shapeOf(pool member.Pool) snapshot.Shape {
	shape := snapshot.Shape{Port: pool.Port, IPType: spec.IPv4}
	if pool.Ref.Port != 0 {
		shape.Port = pool.Ref.Port
	}
	if pool.IPv6 {
		shape.IPType = spec.IPv6
	}
	return shape
}

func (in Input) externalEntrances(pool member.Pool) (all []entrance) {
	if classic := in.Snapshot.Classics[pool.Ref.Key]; classic != nil && pool.Ref.Classic {
		// Its subnets are not read, so neither are its ACLs and routes checked.
		b := &snapshot.Balancer{Name: classic.Name, Alias: classic.Alias, Scheme: classic.Scheme, SecurityGroups: classic.SecurityGroups}
		for _, port := range classic.Ports {
			all = append(all, entrance{listener: resource.ListenerOf(b.Name, port), balancer: b})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.External.Balancers)) {
		if b := in.External.Balancers[name]; b != nil {
			for _, l := range b.Listeners {
				if l.TargetGroup == pool.ID {
					all = append(all, entrance{listener: resource.ListenerOf(name, l.Port), balancer: b})
				}
			}
		}
	}
	return all
}
