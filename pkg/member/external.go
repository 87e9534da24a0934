package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// planAttachments attaches and detaches other people's pools, and returns the ones to remember.
func (p *planner) planAttachments() []Shared {
	var remember []Shared
	for _, pool := range p.Snapshot.Pools {
		ref := pool.Ref
		if ref.Role != External && ref.Role != Dropped {
			continue
		}
		entry := Shared{Key: ref.Key, Classic: ref.Classic, Port: ref.Port}
		known := slices.IndexFunc(p.Ledger.External, func(s Shared) bool { return s.Key == ref.Key })
		if known >= 0 {
			entry.Attached = p.Ledger.External[known].Attached
		}
		usable := slices.ContainsFunc(p.pools, func(u Pool) bool { return u.Ref == ref })
		unread := !pool.Exists.OK || pool.Exists.Value && !pool.Targets.OK
		if usable {
			entry.Attached = p.planAttachment(pool, entry.Attached)
		}
		if unread && known >= 0 || usable && (!p.retiring(pool) || len(entry.Attached) > 0 || p.holdsOurs(pool)) {
			remember = append(remember, entry)
		}
		if usable && ref.Role == Dropped && !p.retiring(pool) {
			p.report(finding.New(finding.RemovalBlocked, pool.String(), "external no longer lists it, but a balancer uses it, so it keeps its nodes").
				WithRemedy("take it out of use, and the nodes are removed; or remove its %s tag, and it is left as it is", names.TagAllow))
		}
	}
	return remember
}

// planOwnAttachments attaches the cluster's own target groups for kOps, which drains a node only from what is attached to its group.
// It returns the groups that have one attached, or are about to.
func (p *planner) planOwnAttachments() (groups []string) {
	for _, pool := range p.pools {
		if pool.Ref.Role == Own && pool.Ref.Attach && pool.InUse && p.Spec.State != spec.Released && p.Spec.State != spec.Absent {
			groups = append(groups, p.planAttachment(pool, p.Ledger.Groups)...)
		}
	}
	return groups
}

func (p *planner) holdsOurs(pool Pool) bool {
	return !p.roster.Complete || slices.ContainsFunc(pool.Targets.Value, func(t Target) bool {
		n, ok := p.owner(pool, t)
		return ok && !n.registeredByGroup(pool) && t.Port == pool.nodePort()
	})
}

// planAttachment attaches or detaches one pool. It returns the groups to which Fairlead has attached it, or is about to.
func (p *planner) planAttachment(pool Pool, before []string) []string {
	var ours []string
	for _, g := range p.Snapshot.Groups.Value {
		attachment := Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Ref.Classic}
		selected := slices.ContainsFunc(p.roster.Groups, func(s Group) bool { return s.Name == g.Name })
		wanted := pool.Ref.Attach && selected && !p.retiring(pool)
		attached := slices.Contains(g.Attached, pool.ID)
		switch {
		case attached && slices.Contains(before, g.Name):
			ours = append(ours, g.Name)
			// Detaching deregisters every member, so it waits until nothing relies on them.
			switch {
			case wanted, p.Spec.State == spec.Released, !p.Cluster.Deployment.Allowed(g.Tags):
			case p.retiring(pool) || !pool.InUse || !selected && p.roster.resolved && p.stayingNodeServes(pool, "") && !SelectsGroup(p.Spec.Nodes, g):
				p.do(Detach{Attachment: attachment})
			case pool.Ref.Role == External && selected:
				p.report(finding.New(finding.RemovalBlocked, pool.String(), "it stays attached to group %s: detaching would deregister every node", g.Name).
					WithRemedy("put attach: true back, or detach it yourself at a quiet time"))
			}
		case attached || !wanted || p.roster.tooMany:
		case unattachable(g, pool) != "":
			f := finding.New(finding.AttachConflict, pool.String(), "not attached, and filled directly: %s", unattachable(g, pool))
			if pool.Ref.Role == Own {
				f = f.WithRemedy("remove the cause, or run fairlead drain on each node before kops rolling-update ends it")
			}
			p.report(f)
		case pool.Ref.Role == Own && slices.ContainsFunc(p.roster.Nodes, func(n Node) bool { return n.Group == g.Name && n.Lifecycle == inService && n.Leaving != "" }):
			// Attaching registers each node in service, and would undo the drain of one that is about to be ended.
			p.wait(Attach{Attachment: attachment}, "its drained nodes to go or come back", time.Time{})
		default:
			ours = append(ours, g.Name)
			p.do(Attach{Attachment: attachment})
		}
	}
	slices.Sort(ours)
	return ours
}
