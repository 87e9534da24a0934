package roster

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Access says what the cluster can do with a pool.
type Access int

// The kinds of access.
const (
	Usable Access = iota
	Unread
	Missing
	NotOurs
)

// Access tells whether a pool was read, exists, and is the cluster's or offered to it.
func (in Input) Access(pool snapshot.Pool) Access {
	switch own := pool.Ref.Role == snapshot.Own; {
	case !pool.Exists.OK, !pool.Exists.Value && !pool.Ref.JustMade.IsZero():
		return Unread
	case !pool.Exists.Value:
		return Missing
	case own && !in.Cluster.Owns(pool.Tags) && in.Spec.State != spec.Released:
		return Unread // a read of tags can lag a create; only state: released removes them
	case own && !in.Cluster.Owns(pool.Tags), !own && !in.Cluster.Deployment.Allowed(pool.Tags):
		return NotOurs
	case !pool.Targets.OK:
		return Unread
	}
	return Usable
}

// Retiring reports whether the cluster is leaving someone else's pool.
func (in Input) Retiring(pool snapshot.Pool) bool {
	switch pool.Ref.Role {
	case snapshot.External:
		return in.TornDown()
	case snapshot.Dropped:
		return in.TornDown() || !pool.InUse
	}
	return false
}

// TornDown reports whether state: absent has removed every target group of the cluster's own.
func (in Input) TornDown() bool {
	return in.Spec.State == spec.Absent && !slices.ContainsFunc(in.Snapshot.Pools, func(pool snapshot.Pool) bool {
		return pool.Ref.Role == snapshot.Own && (!pool.Exists.OK || pool.Exists.Value)
	})
}

func (r *Roster) sortPools() {
	r.targets = map[targetKey][]snapshot.Target{}
	for _, pool := range r.Snapshot.Pools {
		switch r.Access(pool) {
		case Unread:
			r.UnreadPools = append(r.UnreadPools, pool)
		case Usable:
			r.Pools = append(r.Pools, pool)
			for _, t := range pool.Targets.Value {
				r.targets[targetKey{pool.ID, t.ID}] = append(r.targets[targetKey{pool.ID, t.ID}], t)
			}
			if r.leadsToAPI(pool) {
				r.APIPools = append(r.APIPools, pool)
			}
		}
	}
}

// leadsToAPI tells the API from a join port or an extra port. A pool of the API is on the preset's API port, or behind
// a listener on that port. Where no pool is on that port, any pool but a join port's may be the API's.
func (in Input) leadsToAPI(pool snapshot.Pool) bool {
	apiPort := cmp.Or(in.Spec.Preset, "kubeadm").APIPort()
	behind := func(wanted func(spec.Listener) bool) bool {
		return slices.ContainsFunc(in.Spec.LoadBalancers, func(b spec.LoadBalancer) bool {
			return slices.ContainsFunc(b.Listeners, func(l spec.Listener) bool { return l.TargetPort == pool.NodePort() && wanted(l) })
		})
	}
	switch {
	case !pool.InUse || in.Retiring(pool):
		return false
	case pool.Ref.Classic, pool.NodePort() == apiPort: // a Classic balancer's targets have no port
		return true
	case slices.ContainsFunc(in.Snapshot.Pools, func(other snapshot.Pool) bool { return other.InUse && other.NodePort() == apiPort }):
		return behind(func(l spec.Listener) bool { return l.Port == apiPort && !l.Join })
	}
	return !behind(func(l spec.Listener) bool { return l.Join })
}

// IsAPIPool reports whether the pool is one of APIPools.
func (r *Roster) IsAPIPool(pool snapshot.Pool) bool {
	return slices.ContainsFunc(r.APIPools, func(api snapshot.Pool) bool { return api.ID == pool.ID })
}

// AnyAPITarget reports whether some target of the API is in that state.
func (r *Roster) AnyAPITarget(health snapshot.Health) bool {
	return slices.ContainsFunc(r.APIPools, func(pool snapshot.Pool) bool { return snapshot.Count(pool.Targets.Value, health) > 0 })
}

// TargetsWithID lists a pool's targets that have an id, on any port.
func (r *Roster) TargetsWithID(pool snapshot.Pool, id string) []snapshot.Target {
	return r.targets[targetKey{pool.ID, id}]
}

// Target is the node's target on the pool's node port. It is zero if the pool lacks the node.
func (r *Roster) Target(pool snapshot.Pool, n Node) snapshot.Target {
	want := pool.TargetFor(n.Instance)
	for _, t := range r.TargetsWithID(pool, want.ID) {
		if t.Port == want.Port {
			return t
		}
	}
	return snapshot.Target{}
}

// StayingNodeServes reports whether a staying node, other than the one named, serves the pool.
func (r *Roster) StayingNodeServes(pool snapshot.Pool, but string) bool {
	return slices.ContainsFunc(r.serving[pool.ID], func(id string) bool { return id != but })
}

// placeInPools works out how each node stands in the pools.
func (r *Roster) placeInPools() {
	r.serving = map[string][]string{}
	for _, n := range r.Nodes {
		for _, pool := range r.Pools {
			if n.Staying() && !n.JustLeft && r.Target(pool, n).Serves() {
				r.serving[pool.ID] = append(r.serving[pool.ID], n.ID)
			}
		}
	}
	for at := range r.Nodes {
		n, failsAlone := &r.Nodes[at], false
		for _, pool := range r.APIPools {
			if health := r.Target(pool, *n).Health; health != "" {
				n.inAPI = append(n.inAPI, health)
				failsAlone = failsAlone || health == snapshot.Unhealthy && r.StayingNodeServes(pool, n.ID)
			}
		}
		n.Healthy = n.InAPI(snapshot.Healthy) && !failsAlone
	}
}

// MissingRead says which failed read could be hiding a target of the node, if any.
func (r *Roster) MissingRead(n Node) string {
	if len(r.UnreadPools) > 0 {
		return "a read of " + r.UnreadPools[0].String()
	}
	return r.MissingAddresses(n)
}

// MissingAddresses is the part of MissingRead that is about EC2: without its addresses, a node can't be found among ip targets.
func (r *Roster) MissingAddresses(n Node) string {
	if !r.Snapshot.Instances.OK && n.Power == "" && slices.ContainsFunc(r.Pools, func(pool snapshot.Pool) bool { return pool.ByIP || pool.IPv6 }) {
		return "a read of the nodes' addresses"
	}
	return ""
}
