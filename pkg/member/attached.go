package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// This file reports on the pools that an Auto Scaling group has attached, and so registers and drains by itself.

// groupRegisters is how long a group gets to register a node that is in service.
const groupRegisters = 5 * time.Minute

func (p *planner) reportAttached(pool Pool) {
	if !pool.InUse || p.Spec.State == spec.Absent || p.Spec.State == spec.Released {
		return
	}
	for _, g := range p.roster.Groups {
		if !slices.Contains(g.Attached, pool.ID) {
			continue
		}
		if pool.Ref.Role == Own || pool.Ref.Role == External {
			p.report(protectionsOff(pool, g))
		}
		if g.AddingSuspended {
			p.report(finding.New(finding.GroupNotRegistering, groupID(g.Name), "its process AddToLoadBalancer is suspended, so it won't register new nodes in %s", pool))
		}
	}
	for _, n := range p.roster.Staying() {
		missing := n.registeredByGroup(pool) && n.Lifecycle == "InService" && n.Power == Running && p.health(pool, n) == ""
		if missing && p.Now.Sub(p.keepNote(noteUnregistered, n.ID, pool.ID)) >= groupRegisters {
			p.report(finding.New(finding.GroupNotRegistering, instanceID(n.ID), "it is in service, but group %s has not registered it in %s", n.Group, pool).
				WithRemedy("register it yourself, or put it in Standby and back: a group does not make up for a node that was deregistered, or launched while AddToLoadBalancer was suspended"))
		}
	}
}

func protectionsOff(pool Pool, g Group) finding.Finding {
	f := finding.New(finding.GroupAttached, pool.String(),
		"group %s registers and drains its nodes here before any hook, so the roll guard, the last-node hold, readyTag and fairlead drain do not apply", g.Name)
	switch {
	case pool.Ref.Role == External:
		f = f.WithRemedy("to have them, move its clients to a target group that is not attached")
	case pool.Ref.Attach:
		f = f.WithRemedy("unless kOps made it, list %s in the InstanceGroup's spec.externalLoadBalancers: kops update cluster detaches any other, which deregisters the nodes", pool.ID)
	case g.ELBHealth:
		f = f.WithRemedy("set the group's health check type to EC2; then %s", f.Remedy)
	}
	if pool.Ref.Attach {
		f.Severity = finding.Info // the spec asks for it
	}
	return f
}
