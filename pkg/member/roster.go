package member

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Node is an instance that a selector names, or one in a group that still has the cluster's hooks.
type Node struct {
	Instance
	Group     string
	Lifecycle Lifecycle
	Selected  bool
	// Leaving says why the node is on its way out, if it is.
	Leaving string
	// hooked means that the node's group is the cluster's, so its hooks are too.
	hooked   bool
	attached []string
}

// Staying reports whether the node should be a target.
func (n Node) Staying() bool { return n.Selected && n.Leaving == "" }

// Roster is who the selectors name.
type Roster struct {
	Nodes []Node
	// Groups are the selected groups that the cluster may use.
	Groups []Group
	// Complete means that groups and instances were both read.
	Complete bool
	Findings []finding.Finding

	resolved, overfull bool
}

// Staying lists the nodes that should be targets.
func (r Roster) Staying() []Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return !n.Staying() })
}

// Find returns the node behind a target's id. An address passes from a dead instance to a new one.
func (r Roster) Find(id string) (found Node, ok bool) {
	for _, n := range r.Nodes {
		if n.is(id) && (!ok || found.Power == Dead) {
			found, ok = n, true
		}
	}
	return found, ok
}

func (i Instance) is(id string) bool { return id == i.ID || id == i.IPv4 || id == i.IPv6 }

// SelectsGroup reports whether a selector names the group.
func SelectsGroup(nodes spec.Nodes, g Group) bool {
	return slices.Contains(nodes.AutoScalingGroups, g.Name) || hasAll(g.Tags, nodes.AutoScalingGroupTags)
}

// SelectsInstance reports whether a selector names the instance itself.
func SelectsInstance(nodes spec.Nodes, i Instance) bool {
	return slices.Contains(nodes.InstanceIDs, i.ID) || hasAll(i.Tags, nodes.InstanceTags)
}

// hasAll is false for an empty selector, which must never mean everything.
func hasAll(tags, selector map[string]string) bool {
	for key, want := range selector {
		if got, ok := tags[key]; !ok || got != want {
			return false
		}
	}
	return len(selector) > 0
}

// Select works out a cluster's roster.
func Select(in Input) Roster {
	r := Roster{Complete: in.Snapshot.Groups.OK && in.Snapshot.Instances.OK}
	if !in.Snapshot.Groups.OK {
		return r // a group's word beats every selector, so nobody's state is known
	}
	r.resolved = r.Complete
	nodes := map[string]Node{}
	r.fromGroups(in, nodes)
	r.fromInstances(in, nodes)
	r.checkSelectors(in)
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[id]
		node.Leaving = in.whyLeaving(node)
		r.Nodes = append(r.Nodes, node)
	}
	if n := len(r.Staying()); n > in.Spec.Nodes.Max {
		r.overfull = true
		r.unresolved(finding.New(finding.TooManyNodes, "nodes", "%d nodes are selected, and nodes.max is %d", n, in.Spec.Nodes.Max))
	}
	return r
}

func (r *Roster) fromGroups(in Input, nodes map[string]Node) {
	for _, g := range in.Snapshot.Groups.Value {
		selected, held := SelectsGroup(in.Spec.Nodes, g), slices.Contains(in.Ledger.Groups, g.Name)
		switch claim := g.Claim(in.Cluster.Deployment); {
		case !selected && !held:
			continue
		case !selected && !in.Cluster.Deployment.Allowed(g.Tags):
			r.Findings = append(r.Findings, finding.New(finding.RemovalBlocked, groupResource(g.Name),
				"no selector names it, but without the tag %s=%s it can't be tidied up", names.TagAllow, in.Cluster.Deployment).
				WithRemedy("put the tag back until its hooks are gone, or delete %s and %s yourself", in.hookName(Launch), in.hookName(Terminate)))
			continue
		case !in.Cluster.Deployment.Allowed(g.Tags):
			r.unresolved(NoConsent(in.Cluster, groupResource(g.Name)))
			continue
		case claim != "" && claim != in.Cluster.Name:
			if selected {
				r.unresolved(finding.New(finding.GroupClaimed, groupResource(g.Name), "its hooks belong to cluster %q", claim))
			}
			continue
		case !g.Hooks.OK && !held:
			r.resolved = false // it may be another cluster's
			continue
		case selected:
			r.Groups = append(r.Groups, g)
		}
		for id, state := range g.Members {
			nodes[id] = Node{Instance: Instance{ID: id}, Group: g.Name, Lifecycle: state, Selected: selected, hooked: true, attached: g.Attached}
		}
	}
}

func (r *Roster) fromInstances(in Input, nodes map[string]Node) {
	for _, instance := range in.Snapshot.Instances.Value {
		node, known := nodes[instance.ID]
		node.Instance = instance
		if !node.Selected && SelectsInstance(in.Spec.Nodes, instance) {
			switch {
			case in.Cluster.Deployment.Allowed(instance.Tags):
				node.Selected, known = true, true
				for _, g := range in.Snapshot.Groups.Value {
					if state, ok := g.Members[instance.ID]; ok {
						node.Group, node.Lifecycle, node.attached = g.Name, state, g.Attached
					}
				}
			case instance.Power != Dead:
				r.unresolved(NoConsent(in.Cluster, "instance/"+instance.ID))
			}
		}
		if known {
			nodes[instance.ID] = node
		}
	}
}

func (r *Roster) checkSelectors(in Input) {
	want, groups, instances := in.Spec.Nodes, in.Snapshot.Groups.Value, in.Snapshot.Instances.Value
	check := func(matches bool, field string, selector string) {
		if !matches {
			r.unresolved(finding.New(finding.SelectorEmpty, "nodes."+field, "nothing matches %s", selector))
		}
	}
	for _, name := range want.AutoScalingGroups {
		check(slices.ContainsFunc(groups, func(g Group) bool { return g.Name == name }), "autoScalingGroups", fmt.Sprintf("%q", name))
	}
	if tags := want.AutoScalingGroupTags; len(tags) > 0 {
		check(slices.ContainsFunc(groups, func(g Group) bool { return hasAll(g.Tags, tags) }), "autoScalingGroupTags", Pairs(tags))
	}
	if !in.Snapshot.Instances.OK {
		return
	}
	for _, id := range want.InstanceIDs {
		check(slices.ContainsFunc(instances, func(i Instance) bool { return i.ID == id }), "instanceIds", id)
	}
	if tags := want.InstanceTags; len(tags) > 0 {
		check(slices.ContainsFunc(instances, func(i Instance) bool { return hasAll(i.Tags, tags) }), "instanceTags", Pairs(tags))
	}
}

func (r *Roster) unresolved(f finding.Finding) {
	r.resolved = false
	r.Findings = append(r.Findings, f)
}

// Claim is the cluster that a group's hooks name. The terminate hook decides,
// so that of two clusters that each wrote one hook, one wins.
func (g Group) Claim(d names.Deployment) string {
	for _, on := range []Transition{Terminate, Launch} {
		if hook, ok := g.hook(on.Hook(d)); ok && hook.Metadata != "" {
			return hook.Metadata
		}
	}
	return ""
}

func (g Group) hook(name string) (Hook, bool) {
	at := slices.IndexFunc(g.Hooks.Value, func(h Hook) bool { return h.Name == name })
	if at < 0 {
		return Hook{}, false
	}
	return g.Hooks.Value[at], true
}

func (in Input) whyLeaving(n Node) string {
	_, excluded := n.Tags[names.TagExclude]
	switch {
	case n.Lifecycle != "" && !n.Lifecycle.stays():
		return string(n.Lifecycle)
	case n.Power == Dead:
		return string(Dead)
	case excluded:
		return "tagged " + names.TagExclude
	case in.Now.Sub(in.noted(NoteSpot, n.ID, "")) < NoticeLife:
		return "under a Spot notice"
	}
	return ""
}

// NoConsent is the finding for something that its owner has not offered to the deployment.
func NoConsent(cluster names.Cluster, resource string) finding.Finding {
	return finding.New(finding.ConsentMissing, resource, "it lacks the tag %s=%s", names.TagAllow, cluster.Deployment).
		WithRemedy("run: %s", cluster.Command("allow"))
}
