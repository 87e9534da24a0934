package roster

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// SelectsGroup reports whether a selector names the group.
func SelectsGroup(nodes spec.Nodes, g snapshot.Group) bool {
	return slices.Contains(nodes.AutoScalingGroups, g.Name) || hasAll(g.Tags, nodes.AutoScalingGroupTags)
}

// SelectsInstance reports whether a selector names the instance itself.
func SelectsInstance(nodes spec.Nodes, i snapshot.Instance) bool {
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

// emptySelectors reports each selector that matches nothing. Once a cluster has served that is most likely a
// slip, and pages. A lone node beside other matches is the exception: a bootstrap node is meant to go.
func (in Input) emptySelectors() (findings []finding.Finding) {
	want, groups, instances := in.Spec.Nodes, in.Snapshot.Groups.Value, in.Snapshot.Instances.Value
	matched := false
	check := func(matches bool, field string, selector string) {
		if matched = matched || matches; !matches {
			findings = append(findings, finding.New(finding.SelectorEmpty, resource.Nodes.Named(field), "nothing matches %s", selector))
		}
	}
	for _, name := range want.AutoScalingGroups {
		check(slices.ContainsFunc(groups, func(g snapshot.Group) bool { return g.Name == name }), "autoScalingGroups", fmt.Sprintf("%q", name))
	}
	if tags := want.AutoScalingGroupTags; len(tags) > 0 {
		check(slices.ContainsFunc(groups, func(g snapshot.Group) bool { return hasAll(g.Tags, tags) }), "autoScalingGroupTags", plan.Pairs(tags))
	}
	aboutGroups := len(findings)
	if in.Snapshot.Instances.OK {
		for _, id := range want.InstanceIDs {
			check(slices.ContainsFunc(instances, func(i snapshot.Instance) bool { return i.ID == id }), "instanceIds", id)
		}
		if tags := want.InstanceTags; len(tags) > 0 {
			check(slices.ContainsFunc(instances, func(i snapshot.Instance) bool { return hasAll(i.Tags, tags) }), "instanceTags", plan.Pairs(tags))
		}
	}
	for i := range findings {
		if in.HasServed && in.Spec.State != spec.Absent && (i < aboutGroups || !matched) {
			findings[i].Severity = finding.Critical
		}
	}
	return findings
}

// claimedBy is the finding for a group whose hooks name another cluster, as after a cluster was renamed.
// Deleting those hooks would end the finding, and leave that cluster's endpoint without new nodes.
func claimedBy(name string, cluster names.Cluster, g snapshot.Group) finding.Finding {
	other := names.Cluster{Deployment: cluster.Deployment, Name: name}
	return finding.New(finding.GroupClaimed, g.Resource(), "its hooks belong to cluster %q", name).
		WithRemedy("select the group in one cluster only. To rename that cluster and keep its endpoint, run: %s; then, for each of its balancers: %s",
			other.Command("release"), cluster.Command("adopt", "BALANCER"))
}

// NoConsent is the finding for something that its owner has not offered to the deployment.
func NoConsent(cluster names.Cluster, id resource.ID) finding.Finding {
	return finding.New(finding.ConsentMissing, id, "it lacks the tag %s=%s", names.TagAllow, cluster.Deployment).
		WithRemedy("run: %s", cluster.Command("allow"))
}
