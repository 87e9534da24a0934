package adopt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// GivenNodes is the selectors of the stored spec, or else of --group. It reports whether there are any.
func (in Input) GivenNodes() (spec.Nodes, bool) {
	if in.StoredText != nil {
		return in.Stored.Nodes, true
	}
	nodes := spec.DefaultNodes()
	nodes.AutoScalingGroups = slices.Compact(slices.Sorted(slices.Values(in.Groups)))
	return nodes, len(in.Groups) > 0
}

// selectNodes returns the given selectors, or else those that name exactly what is registered.
func (in Input) selectNodes(d *Draft, r registered) (spec.Nodes, error) {
	nodes, given := in.GivenNodes()
	if !given {
		in.selectRegistered(d, &nodes, r)
	}
	if !given && len(nodes.AutoScalingGroups)+len(nodes.InstanceIDs) == 0 {
		return nodes, errors.New("it has no running target and is attached to no Auto Scaling group, so its nodes are unknown; name their group with --group")
	}
	if in.StoredText == nil {
		nodes.Max = max(nodes.Max, len(nodes.InstanceIDs), len(in.roster(nodes).Staying()))
	}
	return nodes, nil
}

// selectRegistered names a group only if all of it is registered: selecting it would add the rest.
func (in Input) selectRegistered(d *Draft, nodes *spec.Nodes, r registered) {
	var inSelectedGroup []string
	for _, g := range in.Snapshot.Attachments.Value {
		members := slices.Sorted(maps.Keys(g.Members))
		left := where(members, func(id string) bool { return g.Members[id] == "InService" && !slices.Contains(r.instances, id) })
		switch {
		case r.isAttachedTo(g.Name), r.overlaps(members) && len(left) == 0:
			nodes.AutoScalingGroups, inSelectedGroup = append(nodes.AutoScalingGroups, g.Name), append(inSelectedGroup, members...)
		case r.overlaps(members):
			d.note("group %s is not selected, because that would add %s; with --group it is, and its nodes are then held and drained as they leave", g.Name, listOf(left))
		}
	}
	slices.Sort(nodes.AutoScalingGroups)
	for _, i := range in.Instances {
		if slices.Contains(r.instances, i.ID) && !slices.Contains(inSelectedGroup, i.ID) && i.Power != snapshot.NotRunning {
			nodes.InstanceIDs = append(nodes.InstanceIDs, i.ID)
		}
	}
	if len(nodes.InstanceIDs) > 0 {
		d.note("nodes.instanceIds will not cover a node that replaces one of these; select by instanceTags if they share a tag")
	}
}

func (r registered) isAttachedTo(group string) bool {
	return slices.ContainsFunc(r.attachedTo, func(g snapshot.Group) bool { return g.Name == group })
}

// roster is who the membership planner would select, once apply has set the consent tags.
func (in Input) roster(nodes spec.Nodes) *roster.Roster {
	consent := map[string]string{names.TagAllow: string(in.Cluster.Deployment)}
	groups, instances := slices.Clone(in.Snapshot.Attachments.Value), slices.Clone(in.Instances)
	for i, g := range groups {
		groups[i].Tags, groups[i].Hooks = merged(g.Tags, consent), snapshot.Is[[]snapshot.Hook](nil)
	}
	for i, instance := range instances {
		instances[i].Tags = merged(instance.Tags, consent)
	}
	return node.Input{
		Cluster: in.Cluster, Spec: spec.Spec{Nodes: nodes}, Now: in.Now,
		Snapshot: snapshot.Members{Groups: snapshot.Is(groups), Instances: snapshot.Is(instances)},
	}.Roster()
}

func merged(tags, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, tags)
	maps.Copy(all, more)
	return all
}

func stayingIDs(roster *roster.Roster) (ids []string) {
	for _, n := range roster.Staying() {
		ids = append(ids, n.ID)
	}
	return ids
}

// changesUnder says what Fairlead would do to these targets under a roster. It is empty if nothing.
func (r registered) changesUnder(roster *roster.Roster) string {
	// Fairlead leaves the members of an attached group to that group.
	registeredByGroup := func(id string) bool {
		n, _ := roster.Find(id)
		return n.Selected && r.isAttachedTo(n.Group)
	}
	staying := stayingIDs(roster)
	var changes []string
	if added := where(staying, func(id string) bool { return !slices.Contains(r.instances, id) && !registeredByGroup(id) }); len(added) > 0 {
		changes = append(changes, "register "+listOf(added))
	}
	if removed := where(r.instances, func(id string) bool { return !slices.Contains(staying, id) && !registeredByGroup(id) }); len(removed) > 0 {
		changes = append(changes, "deregister "+listOf(removed))
	}
	for _, g := range r.attachedTo {
		if !slices.ContainsFunc(roster.Groups, func(selected snapshot.Group) bool { return selected.Name == g.Name }) {
			changes = append(changes, fmt.Sprintf("deregister what group %s registers", g.Name))
		}
	}
	return strings.Join(changes, " and ")
}
