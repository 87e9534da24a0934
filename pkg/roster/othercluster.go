package roster

import (
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// clusterTagPrefix starts the tag by which Kubernetes's tools say which cluster a group or an instance belongs to.
const clusterTagPrefix = "kubernetes.io/cluster/"

// kubernetesClusters are the names in such tags.
type kubernetesClusters []string

func clustersIn(tags map[string]string) (found kubernetesClusters) {
	for key := range tags {
		if name, ok := strings.CutPrefix(key, clusterTagPrefix); ok {
			found = append(found, name)
		}
	}
	return found
}

// clustersOfGroup adds its instances' tags, which may come from the launch template alone.
func (r *Roster) clustersOfGroup(g snapshot.Group) kubernetesClusters {
	found := clustersIn(g.Tags)
	for id := range g.Members {
		found = append(found, clustersIn(r.Instance(id).Tags)...)
	}
	return found
}

// homeClusters are the names that a new node must share. The first of these that names any cluster decides:
// the registered nodes, the groups that have Fairlead's hooks, and what all the selected groups have in common.
// If the selected groups have no name in common, nobody can tell which is meant, and the result excludes them all.
func (r *Roster) homeClusters() (home kubernetesClusters) {
	for _, pool := range r.APIPools {
		for _, t := range pool.Targets.Value {
			if instance := r.Instance(t.ID); t.Health != snapshot.Draining {
				home = slices.Concat(home, clustersIn(instance.Tags), clustersIn(r.Group(instance.Tags[snapshot.GroupTag]).Tags))
			}
		}
	}
	for _, name := range r.HookedGroups {
		if len(home) == 0 {
			home = r.clustersOfGroup(r.Group(name))
		}
	}
	if len(home) > 0 {
		return home
	}
	for _, g := range r.Snapshot.Groups.Value {
		if named := r.clustersOfGroup(g); SelectsGroup(r.Spec.Nodes, g) && home.excludes(named) {
			return kubernetesClusters{undecided}
		} else if SelectsGroup(r.Spec.Nodes, g) {
			home = append(home, named...)
		}
	}
	return home
}

// undecided is a name that no tag can hold.
const undecided = "\x00"

// excludes is false if either side names no cluster, since nothing then tells them apart.
func (home kubernetesClusters) excludes(named kubernetesClusters) bool {
	return len(home) > 0 && len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return slices.Contains(home, name) })
}

func (home kubernetesClusters) refuse(id resource.ID, named kubernetesClusters) finding.Finding {
	if home[0] == undecided {
		return finding.New(finding.OtherCluster, id, "it is tagged for the Kubernetes cluster %q, and another selected group for a different one, so neither is registered", slices.Min(named))
	}
	return finding.New(finding.OtherCluster, id, "it is tagged for the Kubernetes cluster %q, and the nodes that serve for %q, so it is not registered", slices.Min(named), slices.Min(home))
}
