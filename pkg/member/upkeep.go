package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// hookTimeout is how long a group waits if Fairlead is dead.
const hookTimeout = 5 * time.Minute

// Upkeep is the plan for the Auto Scaling groups' own settings: which have the two lifecycle hooks, and which
// pools are attached to them. Unlike Membership, it is carried out only under the cluster's lease.
type Upkeep struct {
	Plan
	// Ledger must be stored before the actions are carried out.
	Ledger Ledger
	// Finished means that a released or absent cluster has let go of every group and external pool.
	Finished bool
}

// PlanUpkeep plans hooks and attachments.
func PlanUpkeep(in Input) Upkeep {
	if in.Spec.State == spec.Frozen || !in.Snapshot.Groups.OK {
		return Upkeep{Ledger: in.Ledger}
	}
	p := newPlanner(in)
	ledger := Ledger{External: p.planAttachments(), Served: p.roster.everServed, Steps: p.planStepLedger()}
	withOwnPools := p.planOwnAttachments()
	handedOver := in.Spec.State == spec.Released && p.handOver()
	done := handedOver || p.tornDown()
	if handedOver {
		ledger.External = nil
	}
	for _, g := range in.Snapshot.Groups.Value {
		// Only a group in the ledger is read once it is dropped, and an attachment can outlast the hooks.
		attached := slices.ContainsFunc(ledger.External, func(s Shared) bool { return slices.Contains(s.Attached, g.Name) })
		if p.planGroupHooks(g, done, handedOver) || attached || slices.Contains(withOwnPools, g.Name) {
			ledger.Groups = append(ledger.Groups, g.Name)
		}
	}
	slices.Sort(ledger.Groups)
	return Upkeep{Plan: p.sorted(), Ledger: ledger, Finished: done && len(ledger.Groups)+len(ledger.External) == 0}
}

// planGroupHooks puts or removes a group's hooks, and reports whether the group belongs in the ledger.
func (p *planner) planGroupHooks(g Group, done, handedOver bool) bool {
	inLedger := slices.Contains(p.Ledger.Groups, g.Name)
	selected := slices.ContainsFunc(p.roster.Groups, func(s Group) bool { return s.Name == g.Name })
	claim := g.Claim(p.Cluster.Deployment)
	switch {
	case !g.Hooks.OK:
		return inLedger
	case claim != "" && claim != p.Cluster.Name, !inLedger && !selected:
		return false
	case selected && !done:
		if !inLedger && p.roster.tooMany {
			return false
		}
		for _, on := range []Transition{Launch, Terminate} {
			want := Hook{Name: p.hookName(on), Transition: on, Metadata: p.Cluster.Name, DefaultResult: "CONTINUE", Timeout: hookTimeout}
			if live, _ := g.hook(want.Name); live != want {
				p.do(PutHook{Group: g.Name, Hook: want})
			}
		}
		return true
	}
	left := false
	for _, on := range []Transition{Launch, Terminate} {
		if _, has := g.hook(p.hookName(on)); !has {
			continue
		}
		left = true
		switch remove, reason := (DeleteHook{Group: g.Name, Hook: p.hookName(on)}), p.needsHooks(g, handedOver); {
		case !p.Cluster.Deployment.Allowed(g.Tags): // already a finding
		case reason != "":
			p.wait(remove, reason, time.Time{})
		default:
			p.do(remove)
		}
	}
	return left
}

// needsHooks says why a group must keep its hooks for now. Deleting one abandons the launches that it holds.
func (p *planner) needsHooks(g Group, handedOver bool) string {
	if reason := p.missingRead(Node{}); reason != "" {
		return reason
	}
	for _, state := range g.Members {
		if state.nearHook() {
			return "its launches and terminations to end"
		}
	}
	for _, pool := range p.pools {
		if pool.Ref.Role == Replaced && p.tornDown() || handedOver || slices.Contains(g.Attached, pool.ID) {
			continue
		}
		for _, t := range pool.Targets.Value {
			if n, ok := p.roster.Find(t.ID); ok && n.Group == g.Name && t.Port == pool.nodePort() {
				return "its nodes to leave " + pool.String()
			}
		}
	}
	return ""
}

// handOver attaches every pool in use to every selected group, and reports whether that is done.
func (p *planner) handOver() bool {
	inUse := slices.DeleteFunc(slices.Clone(p.pools), func(pool Pool) bool { return !pool.InUse })
	done := p.unreadPool == nil && p.roster.Complete
	block := func(resource, cause string) {
		done = false
		p.report(finding.New(finding.ReleaseBlocked, resource, "%s", cause))
	}
	for _, f := range p.roster.Findings {
		if f.Code != finding.SelectorEmpty && f.Code != finding.StrangerKept {
			block(f.Resource, f.Cause)
		}
	}
	var attach []Action
	for _, g := range p.roster.Groups {
		for _, pool := range inUse {
			if slices.Contains(g.Attached, pool.ID) {
				continue
			}
			if why := unattachable(g, pool); why != "" {
				block(pool.String(), why)
			}
			attach = append(attach, Attach{Attachment: Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Ref.Classic}})
		}
	}
	if done {
		p.plan.Actions = append(p.plan.Actions, attach...)
	}
	return done && len(attach) == 0
}

func unattachable(g Group, pool Pool) string {
	switch {
	case pool.ByIP:
		return "an Auto Scaling group can't fill a target group of ip targets"
	case pool.Ref.Port != 0 && pool.Ref.Port != pool.Port:
		return "an Auto Scaling group registers on the target group's own port only"
	case g.AddingSuspended:
		return "group " + g.Name + " has its process AddToLoadBalancer suspended, and would register no new node"
	case g.ELBHealth:
		return "group " + g.Name + " has health check type ELB, and would replace any node that fails this check"
	}
	return ""
}
