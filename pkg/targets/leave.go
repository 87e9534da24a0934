package targets

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Leaving is the plan that takes a node out of every pool.
type Leaving struct {
	plan.Plan
	// Last are the deregistrations that the plan leaves out, because no other node would serve that pool.
	Last []plan.Deregister
}

// Leave deregisters a leaving node, except where it is the last to serve.
func (p Planner) Leave(n roster.Node) (l Leaving) {
	alive := n.Power != snapshot.NotRunning
	for _, pool := range p.Pools {
		for _, t := range p.Of(pool, n) {
			switch {
			case t.Health == snapshot.Draining:
			case n.RegisteredByGroup(pool) && (!alive || !n.Lifecycle.Waits(snapshot.Terminate)):
				// A group drains an attached pool before the hook. Taking a node out behind its back can get the node replaced.
				if alive && n.Lifecycle.Stays() {
					l.Report(finding.New(finding.AttachConflict, n.Resource(), "it is %s, but its group keeps it in %s", n.Leaving, pool).
						WithRemedy("put the instance in Standby"))
				}
			case !alive, t.Health != snapshot.Healthy, p.servedWithout(pool, n.ID), p.Retiring(pool), n.Forced():
				l.Do(p.deregister(pool, t))
			default:
				l.Last = append(l.Last, plan.Deregister{Pool: pool, Target: t})
			}
		}
	}
	return l
}

// DroppedGroupServes reports whether a node of a group that the spec has dropped is still healthy in the pool.
func (p Planner) DroppedGroupServes(pool snapshot.Pool) bool {
	return slices.ContainsFunc(p.Nodes, func(n roster.Node) bool { return !n.Selected && n.Leaving == "" && p.Target(pool, n).Serves() })
}
