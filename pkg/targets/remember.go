package targets

import (
	"cmp"
	"time"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Remember returns what the next look should know, once these actions have been sent.
func (p Planner) Remember(actions []plan.Action) Memory {
	next := Memory{Ours: map[string]map[string]time.Time{}, Unchecked: map[string]time.Time{}}
	keep := func(pool snapshot.Pool, target string) {
		if next.Ours[pool.ID] == nil {
			next.Ours[pool.ID] = map[string]time.Time{}
		}
		next.Ours[pool.ID][target] = cmp.Or(p.Memory.Ours[pool.ID][target], p.Now)
	}
	for _, pool := range p.Snapshot.Pools {
		if pool.Ref.Role != snapshot.Own {
			pool.ID = pool.Ref.Key // an unread pool has no other
			for _, target := range p.oursIn(pool) {
				keep(pool, target)
			}
		}
	}
	for _, a := range actions {
		if register, ok := a.(plan.Register); ok && register.Pool.Ref.Role != snapshot.Own {
			keep(register.Pool, register.Target.String())
		}
	}
	if len(p.UnreadPools) > 0 || !p.Complete {
		next.Unchecked = p.Memory.Unchecked
		return next
	}
	for _, pool := range p.Pools {
		if p.unchecked(pool) {
			next.Unchecked[pool.ID] = cmp.Or(p.Memory.Unchecked[pool.ID], p.Now)
		}
	}
	return next
}

// oursIn lists the cluster's targets in someone else's pool. A stale read may lack one that has just been registered.
func (p Planner) oursIn(pool snapshot.Pool) (targets []string) {
	for target, since := range p.Memory.Ours[pool.ID] {
		if p.Access(pool) == roster.Unread || p.Now.Sub(since) < snapshot.Staleness {
			targets = append(targets, target)
		}
	}
	if p.Access(pool) != roster.Usable {
		return targets
	}
	for _, t := range pool.Targets.Value {
		n, ours := p.owner(pool, t)
		handedOver := p.Spec.State == spec.Released && n.RegisteredByGroup(pool)
		if !handedOver && (ours && t.Port == pool.NodePort() || p.remembered(pool, t)) {
			targets = append(targets, t.String())
		}
	}
	return targets
}
