package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	// drainSlack is added to a drain's length to bound its hook.
	drainSlack = 2 * time.Minute
	// longestDrain is the most that the owner of a shared pool can have set.
	longestDrain = time.Hour
	// clockSkew is how far AWS's times may be from the functions'.
	clockSkew = 5 * time.Second
	// A drain is watched closely; other holds can do with fewer calls.
	closeLook, slowLook = 6 * time.Second, 15 * time.Second
)

// Hook is the name of a deployment's hook on the transition.
func (t Transition) Hook(d names.Deployment) string {
	if t == Launch {
		return d.LaunchHook()
	}
	return d.TerminateHook()
}

func (in Input) hookName(on Transition) string { return on.Hook(in.Cluster.Deployment) }

func (p *planner) hooks() {
	if !p.Snapshot.Groups.OK {
		p.hooksFromNotes()
		return
	}
	for _, n := range p.roster.Nodes {
		for _, on := range []Transition{Launch, Terminate} {
			if n.hooked && n.Lifecycle.Waits(on) {
				p.hook(n, Pending{Group: n.Group, Hook: p.hookName(on), Instance: n.ID, On: on})
			} else {
				p.pastHook(n, on)
			}
		}
	}
	p.deaths()
}

// pastHook notes that a wait has ended. Just after a hook's event, a read may only be late to show it.
func (p *planner) pastHook(n Node, on Transition) {
	seen := p.noted(on.Seen(), n.ID, n.Group)
	if p.noted(on.over(), n.ID, n.Group).Before(seen) && (p.released(on, n.ID, n.Group, seen) || p.Now.Sub(seen) > staleness) {
		p.renew(on.over(), n.ID, n.Group)
	}
}

// released reports whether the wait that was seen then has been ended. An older note is from the id's earlier life.
func (p *planner) released(on Transition, node, group string, seen time.Time) bool {
	return !p.noted(on.released(), node, group).Before(seen)
}

// waitingSince is when the node's present wait was first seen. An instance that
// has been started since then is back from a warm pool, even if no look saw it there.
func (p *planner) waitingSince(n Node, on Transition) time.Time {
	seen := p.since(on.Seen(), n.ID, n.Group)
	if p.noted(on.over(), n.ID, n.Group).After(seen) || n.Launched.Sub(seen) > clockSkew {
		return p.renew(on.Seen(), n.ID, n.Group)
	}
	return seen
}

func (p *planner) hook(n Node, hook Pending) {
	switch seen := p.waitingSince(n, hook.On); {
	case p.released(hook.On, n.ID, n.Group, seen):
		p.since(hook.On.released(), n.ID, n.Group)
	case p.lacks(hook): // the wait is someone else's
	case p.Spec.State == spec.Frozen:
		p.do(Release{Pending: hook, Why: "the cluster is frozen"})
	case hook.On == Launch:
		p.launch(n, hook, seen)
	default:
		p.terminate(n, hook, seen)
	}
}

func (p *planner) lacks(hook Pending) bool {
	return slices.ContainsFunc(p.Snapshot.Groups.Value, func(g Group) bool {
		_, has := g.hook(hook.Hook)
		return g.Name == hook.Group && g.Hooks.OK && !has
	})
}

// launch holds a new node until it is healthy wherever another node is. So a
// first boot, which may need the balancer in order to finish, is not held.
func (p *planner) launch(n Node, hook Pending, seen time.Time) {
	// EC2 may be late to show that an instance from a warm pool has been started.
	if bound := seen.Add(staleness); n.Selected && n.Leaving == string(Dead) && p.Now.Before(bound) {
		p.hold(hook, "the instance to run", bound, p.Now.Add(closeLook), p.Snapshot.Notes.OK)
		return
	}
	if !n.Staying() {
		p.do(Release{Pending: hook, Why: "it is not joining"})
		return
	}
	reason, why := p.unread(), "it need not wait to turn healthy"
	for _, pool := range p.pools {
		// Without the instances, any healthy target may be a staying node.
		served := p.served(pool, n.ID) || !p.roster.Complete && Count(pool.Targets.Value, Healthy) > 0
		switch {
		case n.fills(pool) || p.retiring(pool) || !served:
		case pool.health(n) == Healthy:
			why = "it is healthy"
		default:
			reason = "it to turn healthy in " + pool.String()
		}
	}
	switch bound := seen.Add(p.Spec.Nodes.LaunchTimeout); {
	case reason == "":
		p.do(Release{Pending: hook, Why: why})
	case !p.Now.Before(bound):
		p.since(noteLaunchLate, n.ID, "")
		p.do(Release{Pending: hook, Why: "launchTimeout has passed"})
	default:
		p.hold(hook, reason, bound, p.Now.Add(slowLook), p.Snapshot.Notes.OK)
	}
}

// terminate holds a node until no pool sends it anything.
func (p *planner) terminate(n Node, hook Pending, seen time.Time) {
	if n.Power == Dead {
		p.do(Release{Pending: hook, Why: "it is not running"})
		return
	}
	keptUntil, kept := p.kept[n.ID]
	reason, drain := p.unread(), p.Spec.Nodes.Drain
	draining, registered := false, false
	for _, pool := range p.pools {
		for _, t := range pool.Targets.Value {
			if !n.is(t.ID) {
				continue
			}
			reason = "it to drain from " + pool.String()
			draining, registered = draining || t.Health == Draining, registered || t.Health != Draining
			if t.Health == Draining && pool.Ref.Role != Own {
				drain = longestDrain
			}
		}
	}
	bound := seen.Add(p.Spec.Nodes.LastNodeHold + drain + drainSlack)
	if draining && !registered {
		bound = later(seen, p.drainStart(n.ID)).Add(drain + drainSlack)
	}
	switch {
	case reason == "":
		p.do(Release{Pending: hook, Why: "drained"})
	case kept && p.Now.Before(keptUntil):
		p.hold(hook, "another node to turn healthy", keptUntil, p.Now.Add(slowLook), p.Snapshot.Notes.OK || draining)
	case kept && !draining && p.unread() == "" && p.roster.Complete && !p.deregistering(n):
		p.do(Release{Pending: hook, Why: "there is no other node to drain to"})
	case !p.Now.Before(bound):
		// The node may still be serving, and these times may be those of an earlier wait whose end
		// was never stored. So the hook is left to time out, which gives a drain that starts now its time.
		p.since(noteDrainLate, n.ID, "")
		p.hold(hook, reason, time.Time{}, p.Now.Add(closeLook), false)
	default:
		p.hold(hook, reason, bound, p.Now.Add(closeLook), p.Snapshot.Notes.OK || draining)
	}
}

func (p *planner) deregistering(n Node) bool {
	return slices.ContainsFunc(p.plan.Actions, func(a Action) bool {
		d, ok := a.(Deregister)
		return ok && n.is(d.Target.ID)
	})
}

// unread says which failed read could be hiding a target, if any.
func (p *planner) unread() string {
	switch {
	case p.blindPool != nil:
		return "a read of " + p.blindPool.String()
	case !p.Snapshot.Instances.OK && slices.ContainsFunc(p.pools, func(pool Pool) bool { return pool.ByIP || pool.IPv6 }):
		return "a read of the nodes' addresses"
	}
	return ""
}

// hold keeps a hook waiting. A hook of unknown age gets a heartbeat only while
// a drain runs, since nothing else would ever end the hold.
func (p *planner) hold(hook Pending, reason string, bound, next time.Time, heartbeat bool) {
	p.wait(Release{Pending: hook}, reason, bound)
	if heartbeat {
		p.do(Heartbeat{Pending: hook})
	}
	if p.plan.Next.IsZero() || next.Before(p.plan.Next) {
		p.plan.Next = next
	}
}

// hooksFromNotes holds the hooks that were waiting when the groups were last read, each to its bound.
func (p *planner) hooksFromNotes() {
	nodes := p.Spec.Nodes
	longest := map[Transition]time.Duration{Launch: nodes.LaunchTimeout, Terminate: nodes.LastNodeHold + nodes.Drain + drainSlack}
	for _, note := range p.Snapshot.Notes.Value {
		for on, hold := range longest {
			bound := note.At.Add(hold)
			if note.Kind == on.Seen() && p.Now.Before(bound) && !p.released(on, note.Node, note.Of, note.At) {
				hook := Pending{Group: note.Of, Hook: p.hookName(on), Instance: note.Node, On: on}
				p.hold(hook, "a read of its group", bound, p.Now.Add(slowLook), p.Spec.State != spec.Frozen)
			}
		}
	}
}

// deaths notes the nodes that went while their hook should still have held them.
func (p *planner) deaths() {
	for _, note := range p.Snapshot.Notes.Value {
		if note.Kind != Terminate.Seen() || !p.roster.Complete {
			continue
		}
		n, listed := p.roster.Find(note.Node)
		drainEnds := p.drainStart(note.Node).Add(p.Spec.Nodes.Drain - staleness)
		switch {
		case !p.Now.Before(drainEnds) || p.released(Terminate, note.Node, note.Of, note.At):
		case !listed || n.Power == Dead:
			p.since(noteDied, note.Node, "")
		default:
			p.since(note.Kind, note.Node, note.Of) // someone else may have completed the hook
		}
	}
}
