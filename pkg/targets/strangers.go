package targets

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// groupListsWithin is how long after its launch an instance may be missing from a read of its group.
const groupListsWithin = 2 * time.Minute

// RemoveStrangers plans for the targets that neither Join nor Leave covers: those that no selector
// names, those on the wrong port, and those in a pool that the cluster is giving up.
func (p Planner) RemoveStrangers() (out plan.Plan) {
	for _, pool := range p.Pools {
		for _, t := range pool.Targets.Value {
			n, ours := p.owner(pool, t)
			onNodePort := ours && t.Port == pool.NodePort()
			switch {
			case t.Health == snapshot.Draining, ours && n.Leaving != "", ours && n.RegisteredByGroup(pool):
			case onNodePort && p.Retiring(pool):
				out.Do(p.deregister(pool, t))
			case onNodePort && n.Selected, !p.Complete:
			case pool.Ref.Role == snapshot.Own, onNodePort, p.remembered(pool, t): // any other is the owner's
				out.Add(p.removeStranger(pool, t))
			}
		}
	}
	return out
}

func (p Planner) removeStranger(pool snapshot.Pool, t snapshot.Target) (out plan.Plan) {
	instance := p.Instance(t.ID)
	group, unlisted, othersServe := p.Group(instance.Tags[snapshot.GroupTag]), instance.ID == "", p.StayingNodeServes(pool, "")
	// EC2 may not list a new instance yet, so only failing checks confirm that it is gone.
	gone := instance.Power == snapshot.NotRunning || unlisted && (t.Health == snapshot.Unhealthy || t.Health == snapshot.Unused)
	mayBeNew := unlisted || p.UsesGroup(group.Name) && p.Now.Sub(instance.Launched) < groupListsWithin
	switch {
	case p.UsesGroup(group.Name) && group.Attaches(pool): // its group's business
	case gone, p.Retiring(pool):
		out.Do(p.deregister(pool, t))
	case t.Health == snapshot.Initial && mayBeNew:
		out.Postpone(plan.Deregister{Pool: pool, Target: t}, "reads to show whose it is", time.Time{})
	case p.Resolved && (othersServe || !pool.InUse), t.Health == snapshot.Unhealthy && othersServe:
		out.Do(p.deregister(pool, t))
	default:
		out.Report(finding.New(finding.StrangerKept, pool.Resource(), "%s is not a selected node, but it may be all that serves", t))
	}
	return out
}
