package doctor

import (
	"cmp"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// external checks someone else's pool, and the balancer in front of it.
func (c *checker) external(pool snapshot.Pool) {
	id := pool.Resource()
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
		c.nodeNetwork(entrances[0], id, reach.Traffic{TargetPort: nodePort(pool), CheckPort: nodePort(pool), IPv6: pool.IPv6})
	}
	c.health(id, pool.Targets.Value, pool.HTTPCheck)
}

func nodePort(pool snapshot.Pool) int32 { return cmp.Or(pool.Ref.Port, pool.Port) }

func (in Input) externalEntrances(pool snapshot.Pool) (all []entrance) {
	for _, b := range reach.Balancers(in.Snapshot) {
		for _, path := range b.Paths() {
			if pool.Exists.Value && path.LeadsTo(pool.ID) {
				all = append(all, entrance{Path: path, id: resource.ListenerOf(b.Name, path.Port)})
			}
		}
	}
	return all
}
