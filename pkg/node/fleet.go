package node

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Fleet is every group and instance that has been offered to a deployment. A few
// reads of it show which clusters need a look first, at no cost in ELB calls.
type Fleet struct {
	groups    []snapshot.Group
	byName    map[string]snapshot.Group
	instances map[string]snapshot.Instance
	offered   []snapshot.Instance
}

// NewFleet indexes the groups and instances, so that a glance at a cluster need not read them all.
func NewFleet(d names.Deployment, groups []snapshot.Group, instances []snapshot.Instance) Fleet {
	f := Fleet{groups: groups, byName: map[string]snapshot.Group{}, instances: map[string]snapshot.Instance{}}
	for _, g := range groups {
		f.byName[g.Name] = g
	}
	for _, i := range instances {
		f.instances[i.ID] = i
		if d.Allowed(i.Tags) {
			f.offered = append(f.offered, i)
		}
	}
	return f
}

// Glance returns a digest of all that decides which of a cluster's nodes are
// staying, and whether a hook is holding one of them.
func (f Fleet) Glance(nodes spec.Nodes) (fingerprint string, held bool) {
	var lines []string
	line := func(id string, state snapshot.Lifecycle) {
		i := f.instances[id]
		exclude, excluded := i.Tags[names.TagExclude]
		_, ready := i.Tags[nodes.ReadyTag]
		lines = append(lines, fmt.Sprintln(id, state, i.Power, excluded, exclude, ready))
		held = held || state.Waits(snapshot.Launch) || state.Waits(snapshot.Terminate)
	}
	group := func(g snapshot.Group) {
		lines = append(lines, fmt.Sprintln(g.Name))
		for id, state := range g.Members {
			line(id, state)
		}
	}
	for _, name := range nodes.AutoScalingGroups {
		group(f.byName[name])
	}
	if len(nodes.AutoScalingGroupTags) > 0 {
		for _, g := range f.groups {
			if !slices.Contains(nodes.AutoScalingGroups, g.Name) && roster.SelectsGroup(nodes, g) {
				group(g)
			}
		}
	}
	if len(nodes.InstanceIDs)+len(nodes.InstanceTags) > 0 {
		for _, i := range f.offered {
			if roster.SelectsInstance(nodes, i) {
				line(i.ID, "")
			}
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	return hex.EncodeToString(sum[:8]), held
}

// WaitingHooks lists the hooks that hold a cluster's nodes, but for those that Fairlead has released.
// Only the records tell of a group that the spec has dropped, or that has lost its consent tag.
func (f Fleet) WaitingHooks(d names.Deployment, nodes spec.Nodes, records Records) []plan.LifecycleAction {
	hooks := slices.DeleteFunc(records.OpenHooks(d), func(hook plan.LifecycleAction) bool {
		g, surveyed := f.byName[hook.Group]
		return surveyed && roster.SelectsGroup(nodes, g)
	})
	for _, g := range f.groups {
		if !roster.SelectsGroup(nodes, g) {
			continue
		}
		for id, state := range g.Members {
			for _, on := range snapshot.Transitions {
				if hook := (plan.LifecycleAction{Group: g.Name, Hook: on.Hook(d), Instance: id, On: on}); state.Waits(on) && !records.HasReleased(hook) {
					hooks = append(hooks, hook)
				}
			}
		}
	}
	slices.SortFunc(hooks, func(a, b plan.LifecycleAction) int { return cmp.Compare(a.String(), b.String()) })
	return hooks
}

// Offered reports whether a hook's group has the consent tag, without which IAM refuses its heartbeat.
func (f Fleet) Offered(hook plan.LifecycleAction) bool {
	_, surveyed := f.byName[hook.Group]
	return surveyed
}
