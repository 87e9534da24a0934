package follow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Node is where one instance stands in one cluster.
type Node struct {
	node    roster.Node
	input   node.Input
	waiting []plan.Wait
	roster  *roster.Roster
	pools   []poolStatus
}

// poolStatus is the node's health in one target group or Classic balancer; empty if it is not registered there.
type poolStatus struct {
	snapshot.Pool
	health snapshot.Health
}

// Selects reports whether a cluster with this spec manages an instance, which may be in a group.
// That includes a group which the spec has dropped, for as long as it has the cluster's hooks.
func Selects(cluster names.Cluster, s spec.Spec, group snapshot.Group, instance snapshot.Instance) bool {
	return !Ending(s.State) && (roster.SelectsGroup(s.Nodes, group) || group.Claim(cluster.Deployment) == cluster.Name || roster.SelectsInstance(s.Nodes, instance))
}

// FindNode also reports whether everything that the answer depends on was read.
func FindNode(preview reconcile.Preview, id string) (n Node, complete bool) {
	in := preview.Input.Members
	n = Node{input: in, waiting: preview.Waiting, roster: in.Roster()}
	n.node, _ = n.roster.Find(id)
	n.node.ID, complete = id, n.roster.Complete
	for _, pool := range in.Snapshot.Pools {
		complete = complete && pool.Exists.OK && (!pool.Exists.Value || pool.Targets.OK)
		if !pool.Exists.Value || pool.Ref.Role == snapshot.Dropped && !in.Cluster.Deployment.Allowed(pool.Tags) {
			continue
		}
		status := poolStatus{Pool: pool}
		for _, t := range pool.Targets.Value {
			if n.is(t.ID) && status.health != snapshot.Healthy {
				status.health = t.Health
			}
		}
		n.pools = append(n.pools, status)
	}
	return n, complete
}

// is reports whether a target's id, which may be an address, leads to this node.
func (n Node) is(targetID string) bool {
	found, _ := n.roster.Find(targetID)
	return found.ID == n.node.ID
}

// unmanaged says why Fairlead would not move the node at all.
func (n Node) unmanaged() error {
	cluster := n.input.Cluster
	if n.input.Spec.State == spec.Frozen {
		return fmt.Errorf("cluster %s has state: frozen, in which no node joins or leaves", cluster.Name)
	}
	if !n.node.Selected && len(n.roster.Findings) > 0 {
		f := finding.Sorted(n.roster.Findings)[0]
		return fmt.Errorf("cluster %s can't use %s: %s: %s\n%s", cluster.Name, n.node.ID, f.Resource, f.Cause, f.Remedy)
	}
	for _, p := range n.pools {
		if p.Ref.Role != snapshot.Own && !cluster.Deployment.Allowed(p.Tags) {
			f := roster.NoConsent(cluster, p.Resource())
			return fmt.Errorf("%s: %s\n%s", f.Resource, f.Cause, f.Remedy)
		}
	}
	return nil
}

// ExcludeValue is the value of the tag by which drain takes a node out.
func ExcludeValue(force bool) string {
	if force {
		return names.ExcludeForce
	}
	return "true"
}

// planIfDrained is what the planner would do if the node were tagged to leave.
// Asking it keeps the command from having rules of its own about who may leave.
func (n Node) planIfDrained(force bool) node.Result {
	in := n.input
	in.Snapshot.Instances.Value = slices.Clone(in.Snapshot.Instances.Value)
	for i, instance := range in.Snapshot.Instances.Value {
		if instance.ID == n.node.ID {
			tags := map[string]string{}
			maps.Copy(tags, instance.Tags)
			tags[names.TagExclude] = ExcludeValue(force)
			in.Snapshot.Instances.Value[i].Tags = tags
		}
	}
	return node.Plan(in)
}

// CheckDrain says why the node must not be drained, if there is a reason.
func (n Node) CheckDrain(force bool) error {
	if err := n.unmanaged(); err != nil {
		return err
	}
	id, group := n.node.ID, n.node.Group
	for _, p := range n.pools {
		attached := slices.ContainsFunc(n.input.Snapshot.Groups.Value, func(g snapshot.Group) bool {
			return g.Name == group && slices.Contains(g.Attached, p.ID)
		})
		if attached && p.health != "" && p.health != snapshot.Draining {
			return fmt.Errorf("%s is attached to group %s, which keeps %s in it\nto put the instance in Standby instead, run: %s", p.Pool, group, id,
				names.Shell("aws", "autoscaling", "enter-standby", "--instance-ids", id, "--auto-scaling-group-name", group, "--should-decrement-desired-capacity"))
		}
	}
	for _, action := range n.planIfDrained(true).Actions {
		if d, ok := action.(plan.Deregister); ok && d.Last && d.Target.Health == snapshot.Healthy && n.is(d.Target.ID) && !force {
			return fmt.Errorf("%s is the last healthy node in %s, so the API would be unreachable there\nbring up another node, or give --force", id, d.Pool)
		}
	}
	return nil
}

// BelowFloor says how draining the node would take the cluster below its floor of healthy nodes, if it would.
func (n Node) BelowFloor(force bool) (warning string, below bool) {
	before, after := node.Plan(n.input).Capacity, n.planIfDrained(force).Capacity
	warning = fmt.Sprintf("without %s, cluster %s has %s of %d, which is below its floor of %d; etcd may lose its quorum if that node is then stopped",
		n.node.ID, n.input.Cluster.Name, term.Count(after.Healthy, "healthy node"), after.Size, after.Floor)
	return warning, after.Healthy < min(before.Healthy, after.Floor)
}

// Drained is done once the node is out of every pool.
func (n Node) Drained() (term.Progress, error) {
	progress := term.Progress{Done: true}
	for _, p := range n.pools {
		if p.health != "" {
			progress.Done, progress.WaitingFor = false, n.node.ID+" to leave "+p.String()
			progress.Facts = append(progress.Facts, fmt.Sprintf("%s is %s in %s", n.node.ID, p.health, p.Pool))
		}
	}
	progress.Facts = append(progress.Facts, n.waits()...)
	return progress, n.unmanaged()
}

// Restored is done once the node is healthy in every pool that is in use.
func (n Node) Restored() (term.Progress, error) {
	// A read may show the tag for a moment after it has gone.
	if _, excluded := n.node.Tags[names.TagExclude]; n.node.Leaving != "" && !excluded {
		return term.Progress{}, fmt.Errorf("%s stays out, because it is %s", n.node.ID, n.node.Leaving)
	}
	progress := term.Progress{Done: true}
	for _, p := range n.pools {
		if p.InUse && (p.health != snapshot.Healthy || n.node.Leaving != "") {
			progress.Done, progress.WaitingFor = false, n.node.ID+" to be healthy in "+p.String()
			progress.Facts = append(progress.Facts, fmt.Sprintf("%s is %s in %s", n.node.ID, cmp.Or(p.health, "not"), p.Pool))
		}
	}
	progress.Facts = append(progress.Facts, n.waits()...)
	return progress, n.unmanaged()
}

// waits describes the node's registrations and deregistrations that must wait.
func (n Node) waits() (facts []string) {
	for _, w := range n.waiting {
		if id, _, _ := strings.Cut(w.Old+w.New, ":"); n.is(id) {
			w.Until = time.Time{} // a preview stores no start, so its end would move with each look
			facts = append(facts, DescribeWait(w))
		}
	}
	return facts
}
