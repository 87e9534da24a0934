package member

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Fleet is every group and instance that has been offered to a deployment. A few
// reads of it show which clusters need a look first, at no cost in ELB calls.
type Fleet struct {
	groups    []Group
	byName    map[string]Group
	instances map[string]Instance
	offered   []Instance
}

// NewFleet indexes the groups and instances, so that a glance at a cluster need not read them all.
func NewFleet(d names.Deployment, groups []Group, instances []Instance) Fleet {
	f := Fleet{groups: groups, byName: map[string]Group{}, instances: map[string]Instance{}}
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
	line := func(id string, state Lifecycle) {
		i := f.instances[id]
		exclude, excluded := i.Tags[names.TagExclude]
		_, ready := i.Tags[nodes.ReadyTag]
		lines = append(lines, fmt.Sprintln(id, state, i.Power, excluded, exclude, ready))
		held = held || state.Waits(Launch) || state.Waits(Terminate)
	}
	group := func(g Group) {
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
			if hasAll(g.Tags, nodes.AutoScalingGroupTags) {
				group(g)
			}
		}
	}
	if len(nodes.InstanceIDs)+len(nodes.InstanceTags) > 0 {
		for _, i := range f.offered {
			if SelectsInstance(nodes, i) {
				line(i.ID, "")
			}
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	return hex.EncodeToString(sum[:8]), held
}
