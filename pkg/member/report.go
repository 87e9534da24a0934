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

func (p *planner) reportPools() {
	for _, pool := range p.Snapshot.Pools {
		switch access, role := p.access(pool), pool.Ref.Role; {
		case access == poolUsable:
			p.reportHealth(pool)
			p.reportAttached(pool)
		case access == poolMissing && role == External:
			p.report(finding.New(finding.ExternalMissing, pool.String(), "it does not exist"))
		case access == poolNotOurs && (role == External || role == Replaced):
			p.report(NoConsent(p.Cluster, pool.String()))
		}
	}
}

// reportHealth reports on a pool that serves badly. Nobody is removed for it: with nothing
// healthy a balancer tries every target, and the fault may be in the check.
func (p *planner) reportHealth(pool Pool) {
	targets := pool.Targets.Value
	if !pool.InUse || pool.Ref.Role == Replaced || p.retiring(pool) || !p.roster.Complete {
		return
	}
	switch staying := p.roster.Staying(); {
	case Count(targets, Healthy) > 0:
		for _, n := range staying {
			if p.health(pool, n) == Unhealthy && !n.Lifecycle.Waits(Launch) {
				p.reportUnhealthy(pool, n)
			}
		}
	case Count(targets, Unhealthy) > 0:
		sick := targets[slices.IndexFunc(targets, func(t Target) bool { return t.Health == Unhealthy })]
		f := finding.New(finding.NoHealthyTarget, pool.String(), "every node is unhealthy (%s: %s)", sick, cmp.Or(sick.Reason, "no reason given"))
		if pool.HTTPCheck {
			f = f.WithRemedy("%s; with anonymous access off it answers a balancer with 401, so use healthCheck: {protocol: TCP}", f.Remedy)
		}
		p.report(f)
	case len(staying) == 0 && len(p.roster.Nodes)+len(p.roster.Groups) > 0:
		p.report(finding.New(finding.NoHealthyTarget, pool.String(), "no selected node is running").WithRemedy("start a node"))
	case len(staying) > 0 && p.Now.Sub(p.keepNote(noteUnserved, "", pool.ID)) >= firstCheck:
		p.report(finding.New(finding.NoHealthyTarget, pool.String(), "no node has been checked there for %s", firstCheck).
			WithRemedy("see the other findings for why no node is registered, or none is in the balancer's zones"))
	}
}

// reportUnhealthy pages for a node that has not served the API for twice launchTimeout: one more loss may end etcd's quorum.
func (p *planner) reportUnhealthy(pool Pool, n Node) {
	f := finding.New(finding.NodeUnhealthy, instanceID(n.ID), "it fails the health check of %s", pool)
	if limit := 2 * p.Spec.Nodes.LaunchTimeout; p.isAPIPool(pool) && p.sick(n) && p.Now.Sub(p.keepNote(noteFailing, n.ID, "")) >= limit {
		f.Severity, f.Cause = finding.Critical, f.Cause+", and has for over "+limit.String()
	}
	p.report(f)
}

// noteLeavingWhileFrozen makes a note, so that the page outlasts a node which is gone within a minute.
func (p *planner) noteLeavingWhileFrozen() {
	for _, n := range p.roster.Nodes {
		if p.Spec.State == spec.Frozen && n.Leaving != "" && p.hasServed(n) && (n.Lifecycle.terminating() || p.inAPIPool(n, Healthy, Unhealthy, Unused)) {
			p.renewNote(noteLeftFrozen, n.ID, "")
		}
	}
}

// reportRecentTrouble reports what has lately gone wrong with a hook.
func (p *planner) reportRecentTrouble() {
	for _, note := range p.plan.Notes {
		switch id := instanceID(note.Node); note.Kind {
		case noteLaunchLate:
			p.report(finding.New(finding.LaunchTimedOut, id, "its launch hook was released before it was seen healthy"))
		case noteDrainLate:
			p.report(finding.New(finding.DrainTimedOut, id, "its terminate hook reached its bound before it was seen drained"))
		case noteDied:
			p.report(finding.New(finding.DiedDraining, id, "it died before its drain had ended"))
		case noteLeftFrozen:
			if p.Spec.State == spec.Frozen {
				p.report(finding.New(finding.LeftWhileFrozen, id, "it is leaving or has left, and a frozen cluster neither drains a node nor registers its successor"))
			}
		case noteRefreshCancelled:
			p.report(finding.New(finding.RefreshCancelled, id, "it never turned healthy, and the instance refresh that launched it has been stopped"))
		}
	}
}
