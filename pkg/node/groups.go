package node

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// GroupsPlan is the plan for the Auto Scaling groups themselves: which have the two lifecycle hooks, which pools are attached
// to them, and which node they are to replace. Unlike the nodes' plan, it is carried out only under the cluster's lease.
type GroupsPlan struct {
	plan.Plan
	// Ledger must be stored before the actions are carried out.
	Ledger Ledger
	// Finished means that a released or absent cluster has let go of every group and external pool.
	Finished bool
}

// PlanGroups plans for the same look.
func (r Result) PlanGroups() (out GroupsPlan) {
	l := r.look
	if l.Spec.State == spec.Frozen || !l.Snapshot.Groups.OK {
		return GroupsPlan{Ledger: l.input.Ledger}
	}
	attachments := l.targets.Attach(l.input.Ledger.External)
	out.Plan = attachments.Plan
	out.Ledger = Ledger{External: attachments.Ledger, Served: l.HasServed, Steps: l.etcdLedger(), LastRepair: l.input.Ledger.LastRepair}
	out.Ledger.HadEtcd = !l.Steps.On() && l.input.Ledger.EtcdOnNodes()
	handedOver := false
	if l.Spec.State == spec.Released {
		var handOver plan.Plan
		handOver, handedOver = l.targets.HandOver()
		out.Add(handOver)
	}
	if handedOver {
		out.Ledger.External, attachments.Groups = nil, nil
	}
	for _, g := range l.Snapshot.Groups.Value {
		hooks, hooked := l.groupHooks(g, handedOver)
		// Only a group in the ledger is read once it is dropped, and an attachment can outlast the hooks.
		if out.Add(hooks); hooked || slices.Contains(attachments.Groups, g.Name) {
			out.Ledger.Groups = append(out.Ledger.Groups, g.Name)
		}
	}
	slices.Sort(out.Ledger.Groups)
	if hung := l.nodeToRepair(); hung != nil {
		out.Do(plan.Replace{Instance: hung.ID})
		if last := out.Ledger.LastRepair; last.Node != hung.ID || l.Now.Sub(last.At) >= time.Minute {
			out.Ledger.LastRepair = Repair{hung.ID, inSeconds(l.Now)} // the hour counts from the last try
		}
	}
	if last := l.input.Ledger.LastRepair; l.Now.Sub(last.At) < incidentLife {
		out.Report(finding.New(finding.NodeReplaced, resource.Instance.Named(last.Node), "it was unhealthy, so Fairlead asked its group to replace it"))
	}
	out.Plan, out.Finished = out.Sorted(), (handedOver || l.TornDown()) && len(out.Ledger.Groups)+len(out.Ledger.External) == 0
	return out
}

// etcdLedger takes the members from the records, whose times are as they will be stored.
func (l *look) etcdLedger() etcd.Ledger {
	members := etcd.Members{ByNode: map[string]etcd.Member{}, Unknown: l.etcd.Unknown}
	for _, n := range l.nodes {
		members.ByNode[n.ID] = n.record.Member
	}
	return members.Ledger()
}

// groupHooks puts or removes a group's hooks. hooked means that the group has them, or is about to.
func (l *look) groupHooks(g snapshot.Group, handedOver bool) (out plan.Plan, hooked bool) {
	inLedger, claim := slices.Contains(l.HookedGroups, g.Name), g.Claim(l.Cluster.Deployment)
	wanted := l.UsesGroup(g.Name) && !handedOver && !l.TornDown()
	switch {
	case !g.Hooks.OK:
		return out, inLedger
	case claim != "" && claim != l.Cluster.Name, !inLedger && (!l.UsesGroup(g.Name) || wanted && l.TooMany):
		return out, false
	}
	for _, on := range snapshot.Transitions {
		want := snapshot.Hook{Name: on.Hook(l.Cluster.Deployment), Transition: on, Metadata: l.Cluster.Name, DefaultResult: "CONTINUE", Timeout: HookTimeout}
		live, has := g.Hook(want.Name)
		hooked = hooked || has || wanted
		switch remove := (plan.DeleteHook{Group: g.Name, Hook: want.Name}); {
		case wanted && live != want:
			out.Do(plan.PutHook{Group: g.Name, Hook: want})
		case wanted, !has, !l.Cluster.Deployment.Allowed(g.Tags): // the last is already a finding
		case !handedOver && l.hasEtcdMember(g):
			out.Report(finding.New(finding.RemovalBlocked, g.Resource(), "no selector names it, but its nodes are etcd members, so it keeps its hooks").
				WithRemedy("scale it to 0: Fairlead takes each node out of etcd before it ends"))
		case l.needsHooks(g, handedOver) != "":
			out.Postpone(remove, l.needsHooks(g, handedOver), time.Time{})
		default:
			out.Do(remove)
		}
	}
	if wanted {
		out.Report(l.otherTerminateHooks(g)...)
	}
	return out, hooked
}

// hasEtcdMember reports whether a node of the group would leave its member behind if it ended with no hook.
func (l *look) hasEtcdMember(g snapshot.Group) bool {
	return l.etcd.StepsRun() && slices.ContainsFunc(l.nodes, func(n *node) bool {
		return n.Group == g.Name && n.record.Phase != Gone && l.etcd.MayHaveMember(n.ID) && (n.record.Member.State != etcd.NotVoting || n.record.Served == HasServed)
	})
}

// needsHooks says why a group must keep its hooks for now. Deleting one abandons the launches that it holds.
func (l *look) needsHooks(g snapshot.Group, handedOver bool) string {
	if reason := l.MissingRead(roster.Node{}); reason != "" {
		return reason
	}
	if g.Count(snapshot.Lifecycle.NearHook) > 0 {
		return "its launches and terminations to end"
	}
	for _, pool := range l.Pools {
		if pool.Ref.Role == snapshot.Replaced && l.TornDown() || handedOver || g.Attaches(pool) {
			continue
		}
		for _, t := range pool.Targets.Value {
			if n, ok := l.Find(t.ID); ok && n.Group == g.Name && t.Port == pool.NodePort() {
				return "its nodes to leave " + pool.String()
			}
		}
	}
	return ""
}

// otherTerminateHooks names the hooks that wait beside Fairlead's. AWS gives a group's hooks no order.
func (l *look) otherTerminateHooks(g snapshot.Group) (findings []finding.Finding) {
	for _, hook := range g.Hooks.Value {
		switch {
		case hook.Transition != snapshot.Terminate || hook.Name == l.Cluster.Deployment.TerminateHook():
		case hook.DefaultResult == "ABANDON" && !g.Retains:
			findings = append(findings, finding.New(finding.OtherHook, g.Resource(),
				"if its terminate hook %q times out, after %s, AWS ends the node at once, though it may still serve and etcd may need it", hook.Name, hook.Timeout).
				WithRemedy("give that hook the default result CONTINUE, which lets Fairlead's hook finish"))
		case l.hasEtcdMember(g):
			findings = append(findings, finding.New(finding.OtherHook, g.Resource(),
				"its terminate hook %q waits side by side with Fairlead's, so a node's API server and etcd member may stop before that hook's work is done", hook.Name))
		}
	}
	return findings
}
