package member

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Capacity is how many nodes a cluster should have, and how many serve. It is zero if the groups could not be read.
type Capacity struct {
	// Size is the desired capacity of the cluster's Auto Scaling groups, plus its Standby and lone nodes.
	Size int
	// Floor is the fewest healthy nodes that a roll may leave.
	Floor int
	// Healthy counts the nodes that serve the API, those that wait for their turn to leave included.
	Healthy int
}

// Survivors counts the nodes that have served, and so may vote in etcd, by what has become of them.
type Survivors struct {
	// Up are healthy, or running and out of the target groups with no failed check against them.
	Up int
	// Failing are running, and fail their health check.
	Failing int
	// Stopped are lone nodes, which Size leaves out while they are stopped.
	Stopped int
}

func (p *planner) countSurvivors() (s Survivors) {
	for _, n := range p.roster.Nodes {
		switch {
		case !p.hasServed(n), n.Terminated, n.Lifecycle.inWarmPool():
		case n.Power == Dead && n.Lifecycle == "":
			s.Stopped++
		case n.Power == Dead:
		case p.sick(n):
			s.Failing++
		default:
			s.Up++
		}
	}
	return s
}

func (p *planner) maxUnavailable() int {
	return cmp.Or(p.Spec.Nodes.MaxUnavailable, max(1, p.roster.size/3))
}

func (p *planner) floor() int { return max(0, p.roster.size-p.maxUnavailable()) }

func (p *planner) capacity() Capacity {
	c := Capacity{Size: p.roster.size, Floor: p.floor()}
	for _, n := range p.roster.Nodes {
		if _, queued := p.queued[n.ID]; (n.Staying() || queued) && p.healthy(n) {
			c.Healthy++
		}
	}
	return c
}

func (p *planner) reportSize() {
	if p.roster.size == 2 && p.roster.Complete && p.Spec.State != spec.Absent {
		p.report(finding.New(finding.TwoNodes, resource.Nodes.All().String(), "the cluster's size is 2, so a roll keeps a path to the API but not a quorum"))
	}
}

// findAPIPools lists the pools through which clients reach the API, as opposed to a join port or an extra port: those on the
// preset's API port, or behind a listener on it. Where no pool is on that port, any but a join port may be the API's.
func (p *planner) findAPIPools() []Pool {
	apiPort := cmp.Or(p.Spec.Preset, "kubeadm").APIPort()
	onAPIPort := slices.ContainsFunc(p.Snapshot.Pools, func(pool Pool) bool { return pool.InUse && pool.nodePort() == apiPort })
	return slices.DeleteFunc(slices.Clone(p.pools), func(pool Pool) bool {
		behind := func(wanted func(spec.Listener) bool) bool {
			return slices.ContainsFunc(p.Spec.LoadBalancers, func(b spec.LoadBalancer) bool {
				return slices.ContainsFunc(b.Listeners, func(l spec.Listener) bool { return l.TargetPort == pool.nodePort() && wanted(l) })
			})
		}
		switch {
		case !pool.InUse || p.retiring(pool):
			return true
		case pool.Ref.Classic: // its targets have no port
			return false
		case onAPIPort:
			return pool.nodePort() != apiPort && !behind(func(l spec.Listener) bool { return l.Port == apiPort && !l.Join })
		}
		return behind(func(l spec.Listener) bool { return l.Join })
	})
}

func (p *planner) isAPIPool(pool Pool) bool {
	return slices.ContainsFunc(p.apiPools, func(api Pool) bool { return api.ID == pool.ID })
}

// inAPIPool reports whether the node has one of these states in some API pool.
func (p *planner) inAPIPool(n Node, states ...Health) bool {
	return slices.ContainsFunc(p.apiPools, func(pool Pool) bool { return slices.Contains(states, p.health(pool, n)) })
}

// healthy reports whether the node serves the API, and fails no check that another node passes.
func (p *planner) healthy(n Node) bool {
	return p.inAPIPool(n, Healthy) && !slices.ContainsFunc(p.apiPools, func(pool Pool) bool {
		return p.health(pool, n) == Unhealthy && p.stayingNodeServes(pool, n.ID)
	})
}
