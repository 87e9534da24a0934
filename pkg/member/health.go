package member

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// firstCheck is twice what an NLB is known to take from a registration to its first check.
const firstCheck = 10 * time.Minute

// health reports on a pool that serves badly. It removes nobody: with nothing
// healthy a balancer tries every target, and the fault may be in the check.
func (p *planner) health(pool Pool) {
	targets := pool.Targets.Value
	if !pool.InUse || pool.Ref.Role == Replaced || p.retiring(pool) || p.Spec.State == spec.Absent || !p.roster.Complete {
		return
	}
	switch staying := p.roster.Staying(); {
	case Count(targets, Healthy) > 0:
		for _, n := range staying {
			if pool.health(n) == Unhealthy && !n.Lifecycle.Waits(Launch) {
				p.find(finding.New(finding.NodeUnhealthy, "instance/"+n.ID, "it fails the health check of %s", pool))
			}
		}
	case Count(targets, Unhealthy) > 0:
		sick := targets[slices.IndexFunc(targets, func(t Target) bool { return t.Health == Unhealthy })]
		f := finding.New(finding.NoHealthyTarget, pool.String(), "every node is unhealthy (%s: %s)", sick, cmp.Or(sick.Reason, "no reason given"))
		if pool.HTTPCheck {
			f = f.WithRemedy("%s; with anonymous access off it answers a balancer with 401, so use healthCheck: {protocol: TCP}", f.Remedy)
		}
		p.find(f)
	case len(staying) == 0 && len(p.roster.Nodes)+len(p.roster.Groups) > 0:
		p.find(finding.New(finding.NoHealthyTarget, pool.String(), "no selected node is running").WithRemedy("start a node"))
	case len(staying) > 0 && p.Now.Sub(p.since(noteUnserved, "", pool.ID)) >= firstCheck:
		p.find(finding.New(finding.NoHealthyTarget, pool.String(), "no node has been checked there for %s", firstCheck).
			WithRemedy("see the other findings for why no node is registered, or none is in the balancer's zones"))
	}
}

// mishaps reports what has lately gone wrong with a hook.
func (p *planner) mishaps() {
	for _, note := range p.plan.Notes {
		resource := "instance/" + note.Node
		switch note.Kind {
		case noteLaunchLate:
			p.find(finding.New(finding.LaunchTimedOut, resource, "its launch hook was released before it was seen healthy"))
		case noteDrainLate:
			p.find(finding.New(finding.DrainTimedOut, resource, "its terminate hook reached its bound before it was seen drained"))
		case noteDied:
			p.find(finding.New(finding.DiedDraining, resource, "it died before its drain had ended"))
		}
	}
}
