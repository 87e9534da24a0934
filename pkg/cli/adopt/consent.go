package adopt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// consentCheck gathers what a spec names and its owner has not offered to the deployment.
type consentCheck struct {
	balancer.Input
	missing  []resource.Tagging
	refusals []error
}

// ConsentTags lists the consent tags that a spec needs. It refuses all of them if one would
// take something from another deployment or cluster, or if the selectors match too many nodes.
func ConsentTags(in balancer.Input) ([]resource.Tagging, error) {
	c := &consentCheck{Input: in}
	c.nodes()
	for _, g := range in.Snapshot.SecurityGroups.Value {
		if slices.Contains(in.Spec.Nodes.SecurityGroups, g.ID) {
			c.need(resource.SecurityGroup.Named(g.ID), g.ID, g.Tags)
		}
	}
	for _, pool := range in.Members.Snapshot.Pools {
		if pool.Exists.Value && (pool.Ref.Role == snapshot.External || pool.Ref.Role == snapshot.Replaced && pool.Ref.Classic) {
			c.need(pool.Resource(), pool.ID, pool.Tags)
		}
	}
	for _, b := range in.Spec.LoadBalancers {
		if b.Replaces != nil {
			c.replacedBalancer(b.Replaces.LoadBalancer)
		}
	}
	if len(c.refusals) > 0 {
		return nil, fmt.Errorf("nothing was tagged:\n%w", errors.Join(c.refusals...))
	}
	return c.missing, nil
}

func (c *consentCheck) nodes() {
	want, missingBefore := c.Spec.Nodes, len(c.missing)
	var inSelectedGroup []string
	selected := 0
	for _, g := range c.Members.Snapshot.Groups.Value {
		if !roster.SelectsGroup(want, g) {
			continue
		}
		c.need(resource.AutoScalingGroup.Named(g.Name), g.Name, g.Tags)
		if want.Steps.On() {
			c.instancesOf(g)
		}
		for id, state := range g.Members {
			inSelectedGroup = append(inSelectedGroup, id)
			if state == "InService" {
				selected++
			}
		}
	}
	for _, i := range c.Members.Snapshot.Instances.Value {
		stoppedAndNamed := !i.Terminated && slices.Contains(want.InstanceIDs, i.ID) // it may start again
		if roster.SelectsInstance(want, i) && !slices.Contains(inSelectedGroup, i.ID) && (i.Power != snapshot.NotRunning || stoppedAndNamed) {
			c.need(resource.Instance.Named(i.ID), i.ID, i.Tags)
			if i.Power != snapshot.NotRunning {
				selected++
			}
		}
	}
	if selected > want.Max && len(c.missing) > missingBefore {
		c.refusals = append(c.refusals, fmt.Errorf("%d nodes are selected, and nodes.max is %d; narrow the selectors, or raise it", selected, want.Max))
	}
}

// instancesOf covers a group's own instances, present and future: IAM lets a step run only on an instance with the tag.
func (c *consentCheck) instancesOf(g snapshot.Group) {
	group := resource.AutoScalingGroup.Named(g.Name)
	for _, i := range c.Members.Snapshot.Instances.Value {
		if _, inGroup := g.Members[i.ID]; inGroup && !i.Terminated {
			c.need(resource.Instance.Named(i.ID), i.ID, i.Tags)
		}
	}
	if !g.PassesOnConsent && c.Cluster.Deployment.Allowed(g.Tags) {
		c.need(group, g.Name, nil)
	}
	if at := slices.IndexFunc(c.missing, func(t resource.Tagging) bool { return t.Resource == group }); at >= 0 {
		c.missing[at].Propagate = true
	}
}

// replacedBalancer covers someone else's NLB or ALB, whose target groups get the cluster's nodes until it goes.
func (c *consentCheck) replacedBalancer(name string) {
	old := c.Snapshot.Balancers[name]
	if old == nil || c.Cluster.Owns(old.Tags) {
		return
	}
	c.need(resource.Balancer.Named(name), old.ARN, old.Tags)
	for _, l := range old.Listeners {
		if g := targetGroupOf(c.Snapshot, l); g != nil {
			c.need(resource.TargetGroup.Named(g.Name), g.ARN, g.Tags)
		}
	}
}

func (c *consentCheck) need(id resource.ID, awsID string, tags map[string]string) {
	deployment := c.Cluster.Deployment
	switch {
	case deployment.Allowed(tags), slices.ContainsFunc(c.missing, func(t resource.Tagging) bool { return t.Resource.Kind == id.Kind && t.AWSID == awsID }):
	case tags[names.TagAllow] != "":
		c.refusals = append(c.refusals, fmt.Errorf("%s is offered to deployment %q, which would lose it; remove its %s tag first", id, tags[names.TagAllow], names.TagAllow))
	case otherOwner(c.Cluster, tags) != "":
		c.refusals = append(c.refusals, fmt.Errorf("%s belongs to %s", id, otherOwner(c.Cluster, tags)))
	default:
		c.missing = append(c.missing, resource.Tagging{Resource: id, AWSID: awsID, Tags: map[string]string{names.TagAllow: string(deployment)}})
	}
}
