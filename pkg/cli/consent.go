package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
)

// consent gathers what a spec names and has not been offered to the deployment.
type consent struct {
	balancer.Input
	marks    []cloud.Mark
	refusals []error
}

// consentMarks lists the consent tags that a spec needs. It refuses all of them
// if one would take something from another deployment or cluster, or if the selectors look wrong.
func consentMarks(in balancer.Input) ([]cloud.Mark, error) {
	c := &consent{Input: in}
	c.nodes()
	for _, g := range in.Snapshot.SecurityGroups.Value {
		if slices.Contains(in.Spec.Nodes.SecurityGroups, g.ID) {
			c.need(cloud.MarkEC2, "security-group/"+g.ID, g.ID, g.Tags)
		}
	}
	for _, pool := range in.Members.Snapshot.Pools {
		switch {
		case !pool.Exists.Value:
		case pool.Ref.Classic && (pool.Ref.Role == member.External || pool.Ref.Role == member.Replaced):
			c.need(cloud.MarkClassic, pool.String(), pool.ID, pool.Tags)
		case pool.Ref.Role == member.External:
			c.need(cloud.MarkELB, pool.String(), pool.ID, pool.Tags)
		}
	}
	for _, b := range in.Spec.LoadBalancers {
		if b.Replaces != nil {
			c.replaced(b.Replaces.LoadBalancer)
		}
	}
	if len(c.refusals) > 0 {
		return nil, fmt.Errorf("nothing was tagged:\n%w", errors.Join(c.refusals...))
	}
	return c.marks, nil
}

func (c *consent) nodes() {
	want, before := c.Spec.Nodes, len(c.marks)
	var grouped []string
	selected := 0
	for _, g := range c.Members.Snapshot.Groups.Value {
		if !member.SelectsGroup(want, g) {
			continue
		}
		c.need(cloud.MarkGroup, "auto-scaling-group/"+g.Name, g.Name, g.Tags)
		for id, state := range g.Members {
			if grouped = append(grouped, id); state == "InService" {
				selected++
			}
		}
	}
	for _, i := range c.Members.Snapshot.Instances.Value {
		if member.SelectsInstance(want, i) && !slices.Contains(grouped, i.ID) && (i.Power != member.Dead || i.VPC != "" && slices.Contains(want.InstanceIDs, i.ID)) {
			c.need(cloud.MarkEC2, "instance/"+i.ID, i.ID, i.Tags)
			if i.Power != member.Dead {
				selected++
			}
		}
	}
	if selected > want.Max && len(c.marks) > before {
		c.refusals = append(c.refusals, fmt.Errorf("%d nodes are selected, and nodes.max is %d; narrow the selectors, or raise it", selected, want.Max))
	}
}

// replaced covers someone else's NLB or ALB, whose target groups get the cluster's nodes until it goes.
func (c *consent) replaced(name string) {
	old := c.Snapshot.Balancers[name]
	if old == nil || c.Cluster.Owns(old.Tags) {
		return
	}
	c.need(cloud.MarkELB, "balancer/"+name, old.ARN, old.Tags)
	for _, l := range old.Listeners {
		if g := groupBehind(c.Snapshot, l); g != nil {
			c.need(cloud.MarkELB, "target-group/"+g.Name, g.ARN, g.Tags)
		}
	}
}

func (c *consent) need(kind cloud.Markable, resource, id string, tags map[string]string) {
	deployment := c.Cluster.Deployment
	switch {
	case deployment.Allowed(tags), slices.ContainsFunc(c.marks, func(m cloud.Mark) bool { return m.Kind == kind && m.ID == id }):
	case tags[names.TagAllow] != "":
		c.refusals = append(c.refusals, fmt.Errorf("%s is offered to deployment %q, which would lose it; remove its %s tag first", resource, tags[names.TagAllow], names.TagAllow))
	case otherOwner(c.Cluster, tags) != "":
		c.refusals = append(c.refusals, fmt.Errorf("%s belongs to %s", resource, otherOwner(c.Cluster, tags)))
	default:
		c.marks = append(c.marks, cloud.Mark{Kind: kind, Resource: resource, ID: id, Tags: map[string]string{names.TagAllow: string(deployment)}})
	}
}

// otherOwner names the cluster that these tags claim a resource for, unless that is this one. Part of a claim counts.
func otherOwner(c names.Cluster, tags map[string]string) string {
	deployment, cluster := cmp.Or(tags[names.TagDeployment], string(c.Deployment)), cmp.Or(tags[names.TagCluster], c.Name)
	if deployment == string(c.Deployment) && cluster == c.Name {
		return ""
	}
	return fmt.Sprintf("cluster %q of deployment %q", cluster, deployment)
}

// groupBehind is nil if the listener does anything but forward to one target group.
func groupBehind(s balancer.Snapshot, l balancer.Listener) *balancer.TargetGroup {
	for _, g := range s.TargetGroups {
		if g != nil && g.ARN == l.TargetGroup {
			return g
		}
	}
	return nil
}
