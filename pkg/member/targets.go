package member

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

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
		n, ours := p.owner(pool, t)
		handedOver := p.Spec.State == spec.Released && n.fills(pool)
		if ours && pool.Ref.Role != Own && t.Port == pool.target(n).Port && !handedOver {
			p.since(noteShared, t.String(), pool.ID)
		}
		switch {
		case t.Health == Draining:
			if ours && n.Leaving != "" && n.Power != Dead {
				p.since(noteLeaving, n.ID, "")
				p.since(noteDraining, n.ID, pool.ID)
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

// owner is the node behind a target. A dead node's address may have passed to anyone.
func (p *planner) owner(pool Pool, t Target) (Node, bool) {
	n, ok := p.roster.Find(t.ID)
	if !ok || n.Power != Dead || t.ID == n.ID {
		return n, ok
	}
	answers := t.Health == Healthy || t.Health == Initial
	if p.behind(t).Power != Dead || pool.Ref.Role != Own && answers && p.noted(noteShared, t.String(), pool.ID).IsZero() {
		return Node{}, false
	}
	return n, true
}

// behind is the instance that a target leads to, selected or not; zero if no read showed one.
func (p *planner) behind(t Target) (found Instance) {
	for _, i := range p.Snapshot.Instances.Value {
		if i.is(t.ID) && (found.ID == "" || found.Power == Dead) {
			found = i
		}
	}
	return found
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
