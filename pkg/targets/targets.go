// Package targets plans who is registered where: it adds staying nodes to the pools, takes leaving ones out, and
// removes strangers. It is pure. When a node may leave is decided by package node, which calls it.
package targets

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Memory is what one look tells the next about the pools. Its keys are pool ids.
type Memory struct {
	// Ours has the cluster's targets in other people's pools, and when each was first seen. Once its instance
	// is gone, nothing else tells such a target from the owner's.
	Ours map[string]map[string]time.Time `json:"ours,omitempty"`
	// Unchecked is since when a pool has had nodes to serve it, and no result of a health check.
	Unchecked map[string]time.Time `json:"unchecked,omitempty"`
}

// Planner answers for one look.
type Planner struct {
	*roster.Roster
	Memory Memory
	// Queued are the terminating nodes that go on serving until their turn.
	Queued []roster.Node
}

// Of lists the node's targets in a pool that are Fairlead's to drain.
func (p Planner) Of(pool snapshot.Pool, n roster.Node) (targets []snapshot.Target) {
	for _, id := range n.TargetIDs() {
		for _, t := range p.TargetsWithID(pool, id) {
			if owner, ours := p.owner(pool, t); ours && owner.ID == n.ID {
				targets = append(targets, t)
			}
		}
	}
	return targets
}

// owner is the node behind a target that is Fairlead's.
func (p Planner) owner(pool snapshot.Pool, t snapshot.Target) (roster.Node, bool) {
	n, found := p.Find(t.ID)
	if !found || !p.mayDrain(pool, t, n) {
		return roster.Node{}, false
	}
	if n.Power != snapshot.NotRunning || t.ID == n.ID {
		return n, true
	}
	// A dead node's address may have passed to anyone.
	answers := t.Health == snapshot.Healthy || t.Health == snapshot.Initial
	if p.Instance(t.ID).Power != snapshot.NotRunning || pool.Ref.Role != snapshot.Own && answers && !p.remembered(pool, t) {
		return roster.Node{}, false
	}
	return n, true
}

// mayDrain is false where someone else has registered the same instance in their own pool, on another port.
func (p Planner) mayDrain(pool snapshot.Pool, t snapshot.Target, n roster.Node) bool {
	switch pool.Ref.Role {
	case snapshot.Own:
		return true
	case snapshot.Replaced: // all of it is the cluster's
		return !n.OwnPoolsOnly
	}
	return !n.OwnPoolsOnly && (t.Port == pool.NodePort() || p.remembered(pool, t))
}

func (p Planner) remembered(pool snapshot.Pool, t snapshot.Target) bool {
	_, is := p.Memory.Ours[pool.ID][t.String()]
	return is
}

// servedWithout reports whether another node will go on serving the pool: a staying one, or a queued one.
func (p Planner) servedWithout(pool snapshot.Pool, id string) bool {
	return p.StayingNodeServes(pool, id) ||
		slices.ContainsFunc(p.Queued, func(other roster.Node) bool { return other.ID != id && p.Target(pool, other).Serves() })
}

func (p Planner) deregister(pool snapshot.Pool, t snapshot.Target) plan.Deregister {
	owner, _ := p.Find(t.ID)
	last := t.Health == snapshot.Healthy && !p.StayingNodeServes(pool, "") && !p.servedWithout(pool, owner.ID)
	return plan.Deregister{Pool: pool, Target: t, Last: last || p.Retiring(pool) && pool.InUse}
}
