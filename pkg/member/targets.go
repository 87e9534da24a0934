package member

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// successorGrace is how long the last nodes wait for a successor instance to exist.
const successorGrace = 2 * time.Minute

// target is how a node is named in a pool. Its ID is empty if the node has no such address.
func (pool Pool) target(n Node) Target {
	t := Target{ID: n.ID, Port: cmp.Or(pool.Ref.Port, pool.Port)}
	switch {
	case pool.IPv6 && (pool.ByIP || n.IPv6 == ""):
		t.ID = n.IPv6
	case pool.ByIP:
		t.ID = n.IPv4
	}
	return t
}

// health is empty for a node that is not in the pool.
func (pool Pool) health(n Node) Health {
	want := pool.target(n)
	for _, t := range pool.Targets.Value {
		if t.ID == want.ID && t.Port == want.Port {
			return t.Health
		}
	}
	return ""
}

func (n Node) fills(pool Pool) bool { return slices.Contains(n.attached, pool.ID) }

// served reports whether a staying node, other than the one named, is healthy in the pool.
func (p *planner) served(pool Pool, but string) bool {
	return slices.ContainsFunc(p.roster.Nodes, func(n Node) bool {
		return n.ID != but && n.Staying() && pool.health(n) == Healthy && !p.justLeft(n)
	})
}

// justLeft distrusts a read that shows a node staying moments after it was seen leaving.
func (p *planner) justLeft(n Node) bool {
	seen := later(p.noted(noteLeaving, n.ID, ""), p.noted(Terminate.Seen(), n.ID, n.Group))
	return p.Now.Sub(seen) < staleness
}

// retiring reports whether the cluster is leaving someone else's pool.
func (p *planner) retiring(pool Pool) bool {
	switch pool.Ref.Role {
	case External:
		return p.tornDown()
	case Dropped:
		return p.tornDown() || !pool.InUse
	}
	return false
}

// tornDown reports whether state: absent has removed every target group of the cluster's own.
func (p *planner) tornDown() bool {
	return p.Spec.State == spec.Absent && !slices.ContainsFunc(p.Snapshot.Pools, func(pool Pool) bool {
		return pool.Ref.Role == Own && (!pool.Exists.OK || pool.Exists.Value)
	})
}

func (p *planner) targets(pool Pool) {
	for _, n := range p.roster.Staying() {
		if !p.retiring(pool) {
			p.join(pool, n)
		}
	}
	for _, t := range pool.Targets.Value {
		n, ours := p.roster.Find(t.ID)
		if ours && pool.Ref.Role != Own && t.Port == pool.target(n).Port {
			p.since(noteShared, t.String(), pool.ID)
		}
		switch {
		case t.Health == Draining:
			if ours && n.Leaving != "" && n.Power != Dead {
				p.since(noteLeaving, n.ID, "")
				p.since(noteDraining, n.ID, "")
			}
		case ours && n.Leaving != "":
			p.leave(pool, t, n)
		case ours && n.fills(pool): // its group's business
		case ours && p.retiring(pool) && t.Port == pool.target(n).Port:
			p.deregister(pool, t)
		case !ours || !n.Selected || t.Port != pool.target(n).Port:
			p.stranger(pool, t, ours && t.Port == pool.target(n).Port)
		}
	}
}

func (p *planner) join(pool Pool, n Node) {
	register := Register{Pool: pool, Target: pool.target(n)}
	health := pool.health(n)
	_, ready := n.Tags[p.Spec.Nodes.ReadyTag]
	switch {
	case health != "" && health != Draining, n.fills(pool), p.roster.overfull:
	case pool.Ref.Role == Own && p.Spec.State == spec.Absent && !pool.InUse:
	case n.Power != Running || p.justLeft(n):
		register.Target.ID = n.ID
		p.wait(register, "the instance to run", time.Time{})
	case register.Target.ID == "":
		p.find(finding.New(finding.NodeNoAddress, "instance/"+n.ID, "it has no address of the kind that %s takes", pool))
	case health == Draining && p.served(pool, n.ID):
		p.wait(register, "its drain to end", time.Time{}) // registering now would undo the drain
	case p.Spec.Nodes.ReadyTag != "" && !ready && Count(pool.Targets.Value, Healthy) > 0:
		p.wait(register, "the tag "+p.Spec.Nodes.ReadyTag, time.Time{})
	default:
		if pool.Ref.Role != Own {
			p.since(noteShared, register.Target.String(), pool.ID)
		}
		p.do(register)
	}
}

func (p *planner) leave(pool Pool, t Target, n Node) {
	if n.Power == Dead {
		if !n.fills(pool) {
			p.deregister(pool, t)
		}
		return
	}
	left := later(p.since(noteLeaving, n.ID, ""), p.noted(Terminate.Seen(), n.ID, n.Group))
	switch {
	case n.fills(pool) && !n.Lifecycle.Waits(Terminate):
		// A group drains what it fills before the hook. Taking a node out behind its back can get the node replaced.
		if n.Lifecycle.stays() {
			p.find(finding.New(finding.AttachConflict, "instance/"+n.ID, "it is %s, but its group keeps it in %s", n.Leaving, pool).
				WithRemedy("put the instance in Standby"))
		}
	case t.Health != Healthy || p.served(pool, n.ID) || n.Tags[names.TagExclude] == names.ExcludeForce:
		p.deregister(pool, t)
	default:
		hold := p.Spec.Nodes.LastNodeHold
		if len(p.roster.Staying()) == 0 {
			hold = min(hold, successorGrace)
		}
		p.kept[n.ID] = left.Add(hold)
		if p.Now.Before(left.Add(hold)) {
			p.wait(Deregister{Pool: pool, Target: t}, "another node to turn healthy", left.Add(hold))
		} else {
			p.find(finding.New(finding.LastNodeKept, "instance/"+n.ID, "it is %s, but no staying node is healthy in %s", n.Leaving, pool))
		}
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
	var behind Instance
	for _, i := range p.Snapshot.Instances.Value {
		if i.is(t.ID) && (behind.ID == "" || behind.Power == Dead) {
			behind = i
		}
	}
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
