package forecast

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// probe is one health check of one instance.
type probe struct {
	instance string
	port     int32
	protocol spec.Protocol
	path     string
	codes    string
}

type poolTarget struct {
	pool, id string
	port     int32
}

func (a *account) probeOf(pool *snapshot.Pool, t snapshot.Target) probe {
	p := probe{instance: cmp.Or(a.instance(t.ID).ID, t.ID), port: t.Port}
	if g := a.Snapshot.TargetGroups.ByARN(pool.ID); g != nil {
		check := g.HealthCheck
		p.port, p.protocol, p.path, p.codes = cmp.Or(check.Port, t.Port), check.Protocol, check.Path, check.Codes
	}
	return p
}

// learnHealth notes what today's health says and the rest of the snapshot does not: that a node
// fails a check which reaches it, or passes one by a way that the security groups do not show.
func (a *account) learnHealth() {
	a.failing, a.passing = map[probe]bool{}, map[poolTarget]bool{}
	for _, pool := range a.pools {
		for _, t := range pool.Targets.Value {
			switch expected := a.expectedHealth(pool, t); {
			case t.Health == snapshot.Unhealthy && expected == snapshot.Healthy && !a.launching(t):
				a.failing[a.probeOf(pool, t)] = true
			case t.Health == snapshot.Healthy && expected == snapshot.Unhealthy:
				a.passing[poolTarget{pool.ID, t.ID, t.Port}] = true
			}
		}
	}
}

// launching reports whether a target's node waits at its launch hook, and so may only be booting.
func (a *account) launching(t snapshot.Target) bool {
	id := a.instance(t.ID).ID
	return slices.ContainsFunc(a.Members.Snapshot.Groups.Value, func(g snapshot.Group) bool { return g.Members[id].Waits(snapshot.Launch) })
}

// nextHealth is a registered target's health once it has been checked.
func (a *account) nextHealth(pool *snapshot.Pool, t snapshot.Target) snapshot.Health {
	switch expected := a.expectedHealth(pool, t); {
	case expected == snapshot.Healthy && t.Health != snapshot.Healthy && a.failing[a.probeOf(pool, t)]:
		return snapshot.Unhealthy
	case expected == snapshot.Unhealthy && a.passing[poolTarget{pool.ID, t.ID, t.Port}]:
		return snapshot.Healthy
	default:
		return expected
	}
}

// expectedHealth is a target's health if its node answers every check that reaches it.
func (a *account) expectedHealth(pool *snapshot.Pool, t snapshot.Target) snapshot.Health {
	node, b := a.instance(t.ID), a.userOf(pool)
	switch {
	case !pool.InUse, node.Power == snapshot.NotRunning:
		return snapshot.Unused
	case b == nil || node.ID == "": // too little was read of it to expect a change
		if t.Health == snapshot.Initial {
			return snapshot.Healthy
		}
		return t.Health
	}
	switch from := reach.Of(a.Snapshot, b); {
	case !from.SendsToZoneOf(node):
		return snapshot.Unused
	case a.closureOf(from, from.Connect(node, a.probeOf(pool, t).port, pool.IPv6)) != openToAll:
		return snapshot.Unhealthy
	}
	return snapshot.Healthy
}

// userOf is the balancer that forwards to a target group, if it is in the snapshot. AWS allows only one.
func (a *account) userOf(pool *snapshot.Pool) *snapshot.Balancer {
	if g := a.Snapshot.TargetGroups.ByARN(pool.ID); g != nil && len(g.Balancers) > 0 {
		return a.balancer(g.Balancers[0])
	}
	return nil
}
