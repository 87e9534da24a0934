package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
)

// successorGrace is how long the last nodes wait for a successor instance to exist.
const successorGrace = 2 * time.Minute

func (p *planner) leave(pool Pool, t Target, n Node) {
	if n.Power == Dead {
		if !n.fills(pool) {
			p.deregister(pool, t)
		}
		return
	}
	left := later(p.since(noteLeaving, n.ID, ""), p.noted(Terminate.Seen(), n.ID, n.Group))
	if n.hooked && n.Lifecycle.Waits(Terminate) { // whether or not its event has come
		left = later(left, p.waitingSince(n, Terminate))
	}
	switch {
	case n.fills(pool) && !n.Lifecycle.Waits(Terminate):
		// A group drains what it fills before the hook. Taking a node out behind its back can get the node replaced.
		if n.Lifecycle.stays() {
			p.find(finding.New(finding.AttachConflict, "instance/"+n.ID, "it is %s, but its group keeps it in %s", n.Leaving, pool).
				WithRemedy("put the instance in Standby"))
		}
	case t.Health != Healthy || p.served(pool, n.ID) || p.retiring(pool) || n.Tags[names.TagExclude] == names.ExcludeForce:
		p.deregister(pool, t)
	default:
		p.keepLast(pool, t, n, left)
	}
}

// keepLast lets a healthy leaving node serve on where no staying node does.
func (p *planner) keepLast(pool Pool, t Target, n Node, left time.Time) {
	hold := p.Spec.Nodes.LastNodeHold
	if p.roster.Complete && len(p.roster.Staying()) == 0 {
		hold = min(hold, successorGrace)
	}
	p.kept[n.ID] = left.Add(hold)
	switch {
	case p.Now.Before(left.Add(hold)):
		p.wait(Deregister{Pool: pool, Target: t}, "another node to turn healthy", left.Add(hold))
	case slices.ContainsFunc(p.roster.Nodes, func(o Node) bool { return !o.Selected && o.Leaving == "" && pool.health(o) == Healthy }):
		p.do(Deregister{Pool: pool, Target: t}) // a dropped group still serves, so there is somewhere to drain to
	default:
		p.find(finding.New(finding.LastNodeKept, "instance/"+n.ID, "it is %s, but no staying node is healthy in %s", n.Leaving, pool))
	}
}

// stranger handles a target that no selector names, or a node on the wrong port.
func (p *planner) stranger(pool Pool, t Target, formerNode bool) {
	if pool.Ref.Role != Own {
		if !formerNode && p.noted(noteShared, t.String(), pool.ID).IsZero() {
			return // someone else's
		}
		p.since(noteShared, t.String(), pool.ID)
	}
	if !p.roster.Complete {
		return
	}
	behind := p.behind(t)
	// EC2 may not list a new instance yet, so only failing checks confirm that it is gone.
	dead := behind.Power == Dead || behind.ID == "" && (t.Health == Unhealthy || t.Health == Unused)
	group := slices.IndexFunc(p.roster.Groups, func(g Group) bool { return g.Name == behind.Tags[GroupTag] })
	switch {
	case group >= 0 && slices.Contains(p.roster.Groups[group].Attached, pool.ID): // its group's business
	case dead || p.retiring(pool):
		p.deregister(pool, t)
	case t.Health == Initial && (behind.ID == "" || group >= 0 && p.Now.Sub(behind.Launched) < successorGrace):
		p.wait(Deregister{Pool: pool, Target: t}, "reads to show whose it is", time.Time{})
	case p.roster.resolved && (p.served(pool, "") || !pool.InUse), t.Health == Unhealthy && p.served(pool, ""):
		p.deregister(pool, t)
	default:
		p.find(finding.New(finding.StrangerKept, pool.String(), "no selector names %s, but it may be all that serves", t))
	}
}

func (p *planner) deregister(pool Pool, t Target) {
	p.do(Deregister{Pool: pool, Target: t, Last: t.Health == Healthy && !p.served(pool, "") || p.retiring(pool) && pool.InUse})
}
