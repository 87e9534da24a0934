package targets

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// SharedPool is the ledger's entry for an external pool.
type SharedPool struct {
	Key     string `json:"key"`
	Classic bool   `json:"classic,omitempty"`
	Port    int32  `json:"port,omitempty"`
	// Attached are the groups to which Fairlead attached it.
	Attached []string `json:"attached,omitempty"`
}

// ExternalPools lists the pools in a spec's external, and those of the ledger that it has dropped.
func ExternalPools(s spec.Spec, ledger []SharedPool) []snapshot.PoolRef {
	var refs []snapshot.PoolRef
	for _, e := range s.External {
		refs = append(refs, snapshot.PoolRef{Role: snapshot.External, Key: cmp.Or(e.Classic, e.TargetGroupARN), Classic: e.Classic != "", Port: e.Port, Attach: e.Attach})
	}
	for _, e := range ledger {
		if !slices.ContainsFunc(refs, func(r snapshot.PoolRef) bool { return r.Key == e.Key }) {
			refs = append(refs, snapshot.PoolRef{Role: snapshot.Dropped, Key: e.Key, Classic: e.Classic, Port: e.Port})
		}
	}
	return refs
}

// Attachments is the plan for which pools are attached to which groups.
type Attachments struct {
	plan.Plan
	// Ledger lists the external pools to remember.
	Ledger []SharedPool
	// Groups have a pool that Fairlead attached, or is about to.
	Groups []string
}

// Attach attaches and detaches the external pools that ask for it, and the cluster's own for kOps, which drains only what is attached.
func (p Planner) Attach(ledger []SharedPool) (out Attachments) {
	for _, pool := range p.Snapshot.Pools {
		switch ref := pool.Ref; {
		case ref.Role == snapshot.External, ref.Role == snapshot.Dropped:
			p.attachShared(&out, pool, ledger)
		case ref.Role == snapshot.Own && ref.Attach && p.Access(pool) == roster.Usable && p.usesAttachments(pool):
			changes, groups := p.attachPool(pool, p.HookedGroups)
			out.Add(changes)
			out.Groups = append(out.Groups, groups...)
		}
	}
	return out
}

func (p Planner) attachShared(out *Attachments, pool snapshot.Pool, ledger []SharedPool) {
	entry := SharedPool{Key: pool.Ref.Key, Classic: pool.Ref.Classic, Port: pool.Ref.Port}
	known := slices.IndexFunc(ledger, func(s SharedPool) bool { return s.Key == entry.Key })
	if known >= 0 {
		entry.Attached = ledger[known].Attached
	}
	remember := known >= 0 && (!pool.Exists.OK || pool.Exists.Value && !pool.Targets.OK)
	if p.Access(pool) == roster.Usable {
		var changes plan.Plan
		changes, entry.Attached = p.attachPool(pool, entry.Attached)
		out.Add(changes)
		remember = !p.Retiring(pool) || len(entry.Attached) > 0 || p.holdsOurs(pool)
		if pool.Ref.Role == snapshot.Dropped && !p.Retiring(pool) {
			out.Report(finding.New(finding.RemovalBlocked, pool.Resource(), "external no longer lists it, but a balancer uses it, so it keeps its nodes").
				WithRemedy("take it out of use, and the nodes are removed; or remove its %s tag, and it is left as it is", names.TagAllow))
		}
	}
	if remember {
		out.Ledger, out.Groups = append(out.Ledger, entry), append(out.Groups, entry.Attached...)
	}
}

func (p Planner) holdsOurs(pool snapshot.Pool) bool {
	return !p.Complete || slices.ContainsFunc(pool.Targets.Value, func(t snapshot.Target) bool {
		n, ok := p.owner(pool, t)
		return ok && !n.RegisteredByGroup(pool) && t.Port == pool.NodePort()
	})
}

// attachPool attaches or detaches one pool. It returns the groups to which Fairlead has attached it, or is about to.
func (p Planner) attachPool(pool snapshot.Pool, before []string) (out plan.Plan, ours []string) {
	for _, g := range p.Snapshot.Groups.Value {
		attachment, own := plan.Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Ref.Classic}, pool.Ref.Role == snapshot.Own
		wanted := pool.Ref.Attach && p.UsesGroup(g.Name) && !p.Retiring(pool)
		drainedByHand := func(n roster.Node) bool { return n.Group == g.Name && n.Lifecycle.InService() && n.Leaving != "" }
		switch {
		case g.Attaches(pool) && slices.Contains(before, g.Name):
			if ours = append(ours, g.Name); !wanted {
				out.Add(p.detach(pool, g, attachment))
			}
		case g.Attaches(pool), !wanted, p.TooMany:
		case unattachable(g, pool) != "":
			f := finding.New(finding.AttachConflict, pool.Resource(), "not attached, and filled directly: %s", unattachable(g, pool))
			if own {
				f = f.WithRemedy("remove the cause, or run fairlead drain on each node before kops rolling-update ends it")
			}
			out.Report(f)
		case own && slices.ContainsFunc(p.Nodes, drainedByHand):
			// Attaching registers each node in service, and would undo the drain of one that is about to be ended.
			out.Postpone(plan.Attach{Attachment: attachment}, "its drained nodes to go or come back", time.Time{})
		default:
			ours = append(ours, g.Name)
			out.Do(plan.Attach{Attachment: attachment})
		}
	}
	slices.Sort(ours)
	return out, ours
}

// detach deregisters every member of the group, so it waits until nothing relies on them.
func (p Planner) detach(pool snapshot.Pool, g snapshot.Group, attachment plan.Attachment) (out plan.Plan) {
	succeeded := !p.UsesGroup(g.Name) && !roster.SelectsGroup(p.Spec.Nodes, g) && p.Resolved && p.StayingNodeServes(pool, "")
	switch {
	case p.Spec.State == spec.Released, !p.Cluster.Deployment.Allowed(g.Tags):
	case p.Retiring(pool), !pool.InUse, succeeded:
		out.Do(plan.Detach{Attachment: attachment})
	case pool.Ref.Role == snapshot.External && p.UsesGroup(g.Name):
		out.Report(finding.New(finding.RemovalBlocked, pool.Resource(), "it stays attached to group %s: detaching would deregister every node", g.Name).
			WithRemedy("put attach: true back, or detach it yourself at a quiet time"))
	}
	return out
}

// HandOver is for state: released. It attaches every pool in use to every selected group, and reports whether that is done.
func (p Planner) HandOver() (out plan.Plan, done bool) {
	for _, f := range p.Findings {
		if f.Code != finding.SelectorEmpty && f.Code != finding.StrangerKept {
			out.Report(finding.New(finding.ReleaseBlocked, f.Resource, "%s", f.Cause))
		}
	}
	for _, g := range p.Groups {
		for _, pool := range p.Pools {
			if !pool.InUse || g.Attaches(pool) {
				continue
			}
			if why := unattachable(g, pool); why != "" {
				out.Report(finding.New(finding.ReleaseBlocked, pool.Resource(), "%s", why))
			}
			out.Do(plan.Attach{Attachment: plan.Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Ref.Classic}})
		}
	}
	if len(out.Findings)+len(p.UnreadPools) > 0 || !p.Complete {
		return plan.Plan{Findings: out.Findings}, false
	}
	return out, len(out.Actions) == 0
}

func unattachable(g snapshot.Group, pool snapshot.Pool) string {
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
