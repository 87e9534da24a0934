package targets

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// firstCheck is twice what an NLB is known to take from a registration to its first health check.
const firstCheck = 10 * time.Minute

// PoolFindings reports on the pools that are missing, not offered, attached, or without a healthy target.
func (p Planner) PoolFindings() (findings []finding.Finding) {
	for _, pool := range p.Snapshot.Pools {
		switch access, role := p.Access(pool), pool.Ref.Role; {
		case access == roster.Usable:
			findings = slices.Concat(findings, p.noHealthyTarget(pool), p.attachedFindings(pool))
		case access == roster.Missing && role == snapshot.External:
			findings = append(findings, finding.New(finding.ExternalMissing, pool.Resource(), "it does not exist"))
		case access == roster.NotOurs && (role == snapshot.External || role == snapshot.Replaced):
			findings = append(findings, roster.NoConsent(p.Cluster, pool.Resource()))
		}
	}
	return findings
}

// Failing lists the pools whose health check a node fails while another target passes it.
func (p Planner) Failing(n roster.Node) (pools []snapshot.Pool) {
	for _, pool := range p.Pools {
		if p.Target(pool, n).Health == snapshot.Unhealthy && p.mustServe(pool) && snapshot.Count(pool.Targets.Value, snapshot.Healthy) > 0 {
			pools = append(pools, pool)
		}
	}
	return pools
}

func (p Planner) mustServe(pool snapshot.Pool) bool {
	return pool.InUse && pool.Ref.Role != snapshot.Replaced && !p.Retiring(pool) && p.Complete
}

// unchecked reports whether a pool has nodes to serve it, and no result of a health check.
func (p Planner) unchecked(pool snapshot.Pool) bool {
	checked := snapshot.Count(pool.Targets.Value, snapshot.Healthy) + snapshot.Count(pool.Targets.Value, snapshot.Unhealthy)
	return p.mustServe(pool) && checked == 0 && slices.ContainsFunc(p.Nodes, roster.Node.Staying)
}

// noHealthyTarget only reports. Nobody is removed for it: with nothing healthy a balancer tries every target, and the fault may be in the check.
func (p Planner) noHealthyTarget(pool snapshot.Pool) []finding.Finding {
	targets := pool.Targets.Value
	failing := slices.IndexFunc(targets, func(t snapshot.Target) bool { return t.Health == snapshot.Unhealthy })
	var f finding.Finding
	switch {
	case !p.mustServe(pool), snapshot.Count(targets, snapshot.Healthy) > 0, len(p.Nodes)+len(p.Groups) == 0 && failing < 0:
		return nil
	case failing >= 0:
		f = finding.New(finding.NoHealthyTarget, pool.Resource(), "every node is unhealthy (%s: %s)", targets[failing], cmp.Or(targets[failing].Reason, "no reason given"))
		if pool.HTTPCheck {
			f = f.WithRemedy("%s; with anonymous access off it answers a balancer with 401, so use healthCheck: {protocol: TCP}", f.Remedy)
		}
	case !p.unchecked(pool):
		f = finding.New(finding.NoHealthyTarget, pool.Resource(), "no selected node is running").WithRemedy("start a node")
	case p.Now.Sub(cmp.Or(p.Memory.Unchecked[pool.ID], p.Now)) >= firstCheck:
		f = finding.New(finding.NoHealthyTarget, pool.Resource(), "no node has been checked there for %s", firstCheck).
			WithRemedy("see the other findings for why no node is registered, or none is in the balancer's zones")
	default:
		return nil
	}
	return []finding.Finding{f}
}

// attachedFindings reports on the groups that have the pool attached, and so register and drain their nodes there by themselves.
func (p Planner) attachedFindings(pool snapshot.Pool) (findings []finding.Finding) {
	for _, g := range p.Groups {
		if !g.Attaches(pool) || !p.usesAttachments(pool) {
			continue
		}
		if pool.Ref.Role == snapshot.Own || pool.Ref.Role == snapshot.External {
			findings = append(findings, protectionsOff(pool, g))
		}
		if g.AddingSuspended {
			findings = append(findings, finding.New(finding.GroupNotRegistering, g.Resource(), "its process AddToLoadBalancer is suspended, so it won't register new nodes in %s", pool))
		}
	}
	return findings
}

func protectionsOff(pool snapshot.Pool, g snapshot.Group) finding.Finding {
	f := finding.New(finding.GroupAttached, pool.Resource(),
		"group %s registers and drains its nodes here before any hook, so the roll guard, the last-node hold, readyTag and fairlead drain do not apply", g.Name)
	switch {
	case pool.Ref.Role == snapshot.External:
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
