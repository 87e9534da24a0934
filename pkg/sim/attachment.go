package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func (w *World) serveAttachments() {
	serve(w, func(c *Call, in *autoscaling.AttachLoadBalancerTargetGroupsInput) (*autoscaling.AttachLoadBalancerTargetGroupsOutput, error) {
		return &autoscaling.AttachLoadBalancerTargetGroupsOutput{}, w.attach(c, in.AutoScalingGroupName, ELBv2, in.TargetGroupARNs)
	})
	serve(w, func(c *Call, in *autoscaling.AttachLoadBalancersInput) (*autoscaling.AttachLoadBalancersOutput, error) {
		return &autoscaling.AttachLoadBalancersOutput{}, w.attach(c, in.AutoScalingGroupName, ELB, in.LoadBalancerNames)
	})
	serve(w, func(c *Call, in *autoscaling.DetachLoadBalancersInput) (*autoscaling.DetachLoadBalancersOutput, error) {
		return &autoscaling.DetachLoadBalancersOutput{}, w.detach(c, in.AutoScalingGroupName, ELB, in.LoadBalancerNames)
	})
	serve(w, func(c *Call, in *autoscaling.DetachLoadBalancerTargetGroupsInput) (*autoscaling.DetachLoadBalancerTargetGroupsOutput, error) {
		return &autoscaling.DetachLoadBalancerTargetGroupsOutput{}, w.detach(c, in.AutoScalingGroupName, ELBv2, in.TargetGroupARNs)
	})
	serve(w, func(c *Call, in *autoscaling.DetachTrafficSourcesInput) (*autoscaling.DetachTrafficSourcesOutput, error) {
		if slices.ContainsFunc(in.TrafficSources, func(s astypes.TrafficSourceIdentifier) bool { return valueOr(s.Type, "elbv2") != "elbv2" }) {
			return nil, unsimulated("a traffic source other than elbv2")
		}
		arns := each(in.TrafficSources, func(s astypes.TrafficSourceIdentifier) string { return *s.Identifier })
		return &autoscaling.DetachTrafficSourcesOutput{}, w.detach(c, in.AutoScalingGroupName, ELBv2, arns)
	})
}

func (g *group) attachments(kind Service) *[]string {
	if kind == ELB {
		return &g.Classics
	}
	return &g.TargetGroups
}

// poolOf finds a target group by ARN, or a Classic balancer's instances by its name.
func (w *World) poolOf(name string) *pool {
	if b := w.classics.get(name); b != nil {
		return b.instances
	}
	return w.targetGroupByARN(name)
}

// attached lists what is attached to the group and still exists.
func (w *World) attached(g *group) []*pool {
	return without(each(slices.Concat(g.TargetGroups, g.Classics), w.poolOf), nil)
}

func (w *World) attach(c *Call, groupName *string, kind Service, names []string) error {
	g, err := w.findGroup(groupName)
	if err = cmp.Or(err, atMost("attachments", len(names), 10)); err != nil {
		return err
	}
	for _, name := range names {
		switch p := w.poolOf(name); {
		case p == nil || p.classic != (kind == ELB) || p.vpc != g.subnets[0].VPC:
			return invalid("Provided load balancers or target groups may not be valid. Please ensure they exist and try again.")
		case p.byIP:
			return invalid("Provided Target Groups have invalid target type. Please ensure all provided Target Groups have target type of instance.")
		}
	}
	list := g.attachments(kind)
	all := distinct(slices.Concat(*list, names))
	if len(all) > 50 {
		return invalid("A group may have 50 attachments of a kind")
	}
	*list = all
	for _, p := range each(names, w.poolOf) {
		w.note("group", g.Name, "%s attached by %s", p.name, c.Caller)
		for _, i := range g.in(inService) {
			w.register(p, i.id, p.port, g.Name)
		}
	}
	return nil
}

func (w *World) detach(c *Call, groupName *string, kind Service, names []string) error {
	g, err := w.findGroup(groupName)
	if err = cmp.Or(err, atMost("attachments", len(names), 10)); err != nil {
		return err
	}
	list := g.attachments(kind)
	if slices.ContainsFunc(names, func(name string) bool { return !oneOf(name, *list...) }) {
		return invalid("Trying to remove load balancers or target groups that are not part of the group")
	}
	for _, name := range names {
		*list = without(*list, name)
		w.note("group", g.Name, "%s detached by %s", nameInARN(name), c.Caller)
		if p := w.poolOf(name); p != nil {
			for _, i := range where(g.members, func(i *instance) bool { return i.lifecycle.latest() != "" }) {
				w.deregister(p.find(i.id, p.port), g.Name)
			}
		}
	}
	return nil
}

// deregisterMember returns how long the drains take.
func (w *World) deregisterMember(i *instance) (longest time.Duration) {
	for _, p := range w.attached(i.group) {
		if t := p.find(i.id, p.port); t != nil {
			w.deregister(t, i.group.Name)
			longest = max(longest, t.drained.Sub(w.now))
		}
	}
	return longest
}
