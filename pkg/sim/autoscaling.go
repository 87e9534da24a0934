package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func (w *World) serveGroups() {
	serve(w, w.describeGroups)
	serve(w, w.describeGroupInstances)
	serve(w, w.describeWarmPool)
	serve(w, w.setInstanceHealth)
	serve(w, w.terminateInGroup)
	w.serveRefreshes()
	serve(w, func(_ *Call, in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
		return &autoscaling.CreateOrUpdateTagsOutput{}, w.editGroupTags(in.Tags, func(g *group, t astypes.Tag) error {
			if t.PropagateAtLaunch == nil {
				return invalid("Incomplete tags information: PropagateAtLaunch is required")
			}
			if g.Tags[*t.Key] = value(t.Value); *t.PropagateAtLaunch {
				g.Node.Tags[*t.Key] = value(t.Value)
			}
			return nil
		})
	})
	serve(w, func(_ *Call, in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
		return &autoscaling.DeleteTagsOutput{}, w.editGroupTags(in.Tags, func(g *group, t astypes.Tag) error {
			delete(g.Tags, *t.Key)
			return nil
		})
	})
}

func (w *World) findGroup(name *string) (*group, error) {
	if g := w.groups.get(value(name)); g != nil {
		return g, nil
	}
	return nil, invalid("AutoScalingGroup name not found - AutoScalingGroup '%s' not found", value(name))
}

func (w *World) editGroupTags(tags []astypes.Tag, edit func(*group, astypes.Tag) error) error {
	for _, t := range tags {
		g, err := w.findGroup(t.ResourceId)
		if err := cmp.Or(err, unless(value(t.ResourceType) == "auto-scaling-group", "The resource type must be auto-scaling-group"),
			Tags{*t.Key: value(t.Value)}.check("ValidationError")); err != nil {
			return err
		}
		if err := edit(g, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *World) describeGroups(c *Call, in *autoscaling.DescribeAutoScalingGroupsInput) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	size := valueOr(in.MaxRecords, 50)
	if err := cmp.Or(inRange("maxRecords", &size, 1, 100), atMost("autoScalingGroupNames", len(in.AutoScalingGroupNames), int(size))); err != nil {
		return nil, err
	}
	found := w.groups.values
	if len(in.AutoScalingGroupNames) > 0 {
		found = without(each(distinct(in.AutoScalingGroupNames), w.groups.get), nil)
	}
	for _, f := range in.Filters {
		key, byTag := strings.CutPrefix(value(f.Name), "tag:")
		if err := cmp.Or(unless(byTag || key == "tag-key", "Filter type %s is not correct", key), atMost("filters.values", len(f.Values), 5)); err != nil {
			return nil, err
		}
		found = where(found, func(g *group) bool {
			if !byTag {
				return slices.ContainsFunc(f.Values, func(k string) bool { _, ok := g.Tags[k]; return ok })
			}
			v, ok := g.Tags[key]
			return ok && oneOf(v, f.Values...)
		})
	}
	found, next, err := page(w, c, found, func(g *group) string { return g.Name }, in.NextToken, size)
	return &autoscaling.DescribeAutoScalingGroupsOutput{NextToken: next, AutoScalingGroups: each(found, func(g *group) astypes.AutoScalingGroup {
		out := g.describe()
		if valueOr(in.IncludeInstances, true) {
			out.Instances = g.describeMembers(c.AsOf, false)
		}
		return out
	})}, err
}

func (g *group) describe() astypes.AutoScalingGroup {
	out := astypes.AutoScalingGroup{
		AutoScalingGroupName: new(g.Name), AutoScalingGroupARN: new(g.arn), AvailabilityZones: slices.Clone(g.Zones),
		DesiredCapacity: new(int32(g.Size)), MinSize: new(int32(0)), MaxSize: new(int32(g.Max)),
		HealthCheckType: new("EC2"), HealthCheckGracePeriod: new(int32(g.Grace / time.Second)),
		VPCZoneIdentifier: new(strings.Join(g.Subnets, ",")), WarmPoolConfiguration: g.warmPoolConfiguration(),
		TargetGroupARNs: slices.Clone(g.TargetGroups), LoadBalancerNames: slices.Clone(g.Classics),
		Tags: tagList(g.Tags, func(k, v *string) astypes.TagDescription {
			atLaunch, ok := g.Node.Tags[*k]
			return astypes.TagDescription{Key: k, Value: v, ResourceId: new(g.Name), ResourceType: new("auto-scaling-group"), PropagateAtLaunch: new(ok && atLaunch == *v)}
		}),
	}
	launches := g.configuration(g.TemplateVersion)
	out.LaunchTemplate, out.MixedInstancesPolicy = launches.LaunchTemplate, launches.MixedInstancesPolicy
	onAbandon := astypes.RetentionActionTerminate
	if g.Retain {
		onAbandon = astypes.RetentionActionRetain
	}
	out.InstanceLifecyclePolicy = &astypes.InstanceLifecyclePolicy{RetentionTriggers: &astypes.RetentionTriggers{TerminateHookAbandon: onAbandon}}
	if g.addingSuspended {
		out.SuspendedProcesses = []astypes.SuspendedProcess{{ProcessName: new(addToLoadBalancer)}}
	}
	if g.ELBHealth {
		*out.HealthCheckType = "ELB"
	}
	for _, name := range g.Classics {
		out.TrafficSources = append(out.TrafficSources, astypes.TrafficSourceIdentifier{Identifier: &name, Type: new(string(ELB))})
	}
	for _, name := range g.TargetGroups {
		out.TrafficSources = append(out.TrafficSources, astypes.TrafficSourceIdentifier{Identifier: &name, Type: new(string(ELBv2))})
	}
	return out
}

func (g *group) warmPoolConfiguration() *astypes.WarmPoolConfiguration {
	if g.WarmPool == 0 && !g.Reuse {
		return nil
	}
	return &astypes.WarmPoolConfiguration{
		MinSize: new(int32(g.WarmPool)), PoolState: "Stopped", InstanceReusePolicy: &astypes.InstanceReusePolicy{ReuseOnScaleIn: new(g.Reuse)},
	}
}

func (g *group) describeMembers(asOf time.Time, warm bool) (out []astypes.Instance) {
	for _, i := range g.members {
		if state := i.lifecycle.at(asOf); state != "" && strings.HasPrefix(state, "Warmed:") == warm {
			out = append(out, astypes.Instance{
				InstanceId: new(i.id), AvailabilityZone: new(i.subnet.Zone), LifecycleState: astypes.LifecycleState(state),
				HealthStatus: new("Healthy"), ProtectedFromScaleIn: new(false), LaunchTemplate: g.template(strconv.Itoa(i.version)),
			})
		}
	}
	slices.SortFunc(out, func(a, b astypes.Instance) int { return strings.Compare(*a.InstanceId, *b.InstanceId) })
	return out
}

func (w *World) describeGroupInstances(c *Call, in *autoscaling.DescribeAutoScalingInstancesInput) (*autoscaling.DescribeAutoScalingInstancesOutput, error) {
	if err := cmp.Or(inRange("maxRecords", in.MaxRecords, 1, 50), atMost("instanceIds", len(in.InstanceIds), 50)); err != nil {
		return nil, err
	}
	found := w.instances.values
	if len(in.InstanceIds) > 0 {
		found = each(distinct(in.InstanceIds), w.instances.get)
	}
	found = where(found, func(i *instance) bool { return i != nil && i.lifecycle.at(c.AsOf) != "" })
	found, next, err := page(w, c, found, func(i *instance) string { return i.id }, in.NextToken, valueOr(in.MaxRecords, 50))
	return &autoscaling.DescribeAutoScalingInstancesOutput{NextToken: next, AutoScalingInstances: each(found, func(i *instance) astypes.AutoScalingInstanceDetails {
		return astypes.AutoScalingInstanceDetails{
			InstanceId: new(i.id), AutoScalingGroupName: new(i.group.Name), AvailabilityZone: new(i.subnet.Zone),
			LifecycleState: new(i.lifecycle.at(c.AsOf)), HealthStatus: new("HEALTHY"), ProtectedFromScaleIn: new(false),
		}
	})}, err
}

func (w *World) describeWarmPool(c *Call, in *autoscaling.DescribeWarmPoolInput) (*autoscaling.DescribeWarmPoolOutput, error) {
	g, err := w.findGroup(in.AutoScalingGroupName)
	if err = cmp.Or(err, inRange("maxRecords", in.MaxRecords, 1, 50)); err != nil {
		return nil, err
	}
	found, next, err := page(w, c, g.describeMembers(c.AsOf, true), func(i astypes.Instance) string { return *i.InstanceId }, in.NextToken, valueOr(in.MaxRecords, 50))
	return &autoscaling.DescribeWarmPoolOutput{Instances: found, NextToken: next, WarmPoolConfiguration: g.warmPoolConfiguration()}, err
}
