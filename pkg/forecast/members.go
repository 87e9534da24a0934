package forecast

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// applyMember does to the account what AWS would.
func (a *account) applyMember(action plan.Action) {
	switch action := action.(type) {
	case plan.Register:
		a.setTarget(action.Pool.ID, action.Target, snapshot.Initial)
	case plan.Deregister:
		a.setTarget(action.Pool.ID, action.Target, snapshot.Draining)
	case plan.Release:
		a.endWait(action.LifecycleAction, action.On == snapshot.Launch && !action.Abandon)
	case plan.CancelRefresh:
		a.editGroup(action.Group, func(g *snapshot.Group) { g.Refresh = snapshot.Is(snapshot.Refresh{}) })
	case plan.PutHook:
		a.editGroup(action.Group, func(g *snapshot.Group) { g.Hooks.Value = with(otherHooks(*g, action.Hook.Name), action.Hook) })
	case plan.DeleteHook:
		a.editGroup(action.Group, func(g *snapshot.Group) { g.Hooks.Value = otherHooks(*g, action.Hook) })
	case plan.Attach:
		a.attach(action.Attachment)
	case plan.Detach:
		a.detach(action.Attachment)
	case plan.RunStep:
		ran := steps.Command{Step: action.Step, On: action.On, Sent: a.Members.Now.Add(time.Second), Outcome: steps.Done}
		a.Members.Snapshot.Commands.Value = with(a.Members.Snapshot.Commands.Value, ran)
	case plan.Heartbeat, plan.Replace, plan.CreateSnapshots, plan.DeleteSnapshot: // none changes a balancer, or a group at once
	}
}

func otherHooks(g snapshot.Group, name string) []snapshot.Hook {
	return without(g.Hooks.Value, func(h snapshot.Hook) bool { return h.Name == name })
}

func (a *account) setTarget(poolID string, t snapshot.Target, health snapshot.Health) {
	pool := a.pools[poolID]
	others := without(pool.Targets.Value, func(o snapshot.Target) bool { return o.ID == t.ID && o.Port == t.Port })
	pool.Targets.Value = append(others, snapshot.Target{ID: t.ID, Port: t.Port, Health: health})
}

// endWait moves an instance past a lifecycle hook: into service, or to its end.
func (a *account) endWait(hook plan.LifecycleAction, stays bool) {
	a.editGroup(hook.Group, func(g *snapshot.Group) {
		g.Members = clone(g.Members)
		if stays && g.Members[hook.Instance] == "Pending:Wait" {
			g.Members[hook.Instance] = "InService"
		} else {
			delete(g.Members, hook.Instance)
		}
	})
	for i, instance := range a.Members.Snapshot.Instances.Value {
		if instance.ID == hook.Instance && !stays {
			a.Members.Snapshot.Instances.Value[i].Power = snapshot.NotRunning
		}
	}
}

// attach has an Auto Scaling group register its instances that are in service.
func (a *account) attach(at plan.Attachment) {
	pool := a.pools[at.Pool]
	a.editGroup(at.Group, func(g *snapshot.Group) {
		g.Attached = with(g.Attached, at.Pool)
		for _, id := range slices.Sorted(maps.Keys(g.Members)) {
			registered := slices.ContainsFunc(pool.Targets.Value, func(t snapshot.Target) bool { return t.ID == id && t.Port == pool.Port })
			if g.Members[id] == "InService" && !registered {
				a.setTarget(at.Pool, snapshot.Target{ID: id, Port: pool.Port}, snapshot.Initial)
			}
		}
	})
}

// detach has an Auto Scaling group deregister all its instances, whoever registered them.
func (a *account) detach(at plan.Attachment) {
	a.editGroup(at.Group, func(g *snapshot.Group) {
		g.Attached = without(g.Attached, func(id string) bool { return id == at.Pool })
		for _, t := range a.pools[at.Pool].Targets.Value {
			if _, isMember := g.Members[t.ID]; isMember {
				a.setTarget(at.Pool, t, snapshot.Draining)
			}
		}
	})
}

// pass lets time go by, in which instances start, balancers become active, drains end and targets are checked.
// It reports whether anything changed.
func (a *account) pass(d time.Duration) (changed bool) {
	a.Now, a.Members.Now = a.Now.Add(d), a.Members.Now.Add(d)
	for i, instance := range a.Members.Snapshot.Instances.Value {
		if instance.Power == snapshot.Starting {
			a.Members.Snapshot.Instances.Value[i].Power, changed = snapshot.Running, true
		}
	}
	for _, b := range a.balancers() {
		if b.State == "provisioning" {
			b.State, changed = "active", true
		}
	}
	for _, pool := range a.pools {
		targets := without(pool.Targets.Value, func(t snapshot.Target) bool { return t.Health == snapshot.Draining })
		for i, t := range targets {
			targets[i].Health = a.nextHealth(pool, t)
		}
		changed = changed || !slices.Equal(targets, pool.Targets.Value)
		pool.Targets.Value = targets
	}
	return changed
}
