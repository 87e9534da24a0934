package awsclient

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

var transitions = map[snapshot.Transition]string{
	snapshot.Launch:    "autoscaling:EC2_INSTANCE_LAUNCHING",
	snapshot.Terminate: "autoscaling:EC2_INSTANCE_TERMINATING",
}

func (c *Client) groupsNamed(ctx context.Context, names []string) (all []snapshot.Group, err error) {
	err = chunks(names, 50, func(chunk []string) error {
		found, err := c.groups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: chunk}, true)
		all = append(all, found...)
		return err
	})
	return all, err
}

func (c *Client) groupsTagged(ctx context.Context, tags map[string]string) ([]snapshot.Group, error) {
	if len(tags) == 0 {
		return nil, nil
	}
	filters := fromMap(tags, func(key, value *string) astypes.Filter {
		return astypes.Filter{Name: aws.String("tag:" + *key), Values: []string{*value}}
	})
	return c.groups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{Filters: filters}, true)
}

func (c *Client) groups(ctx context.Context, input *autoscaling.DescribeAutoScalingGroupsInput, warmPools bool) ([]snapshot.Group, error) {
	var all, warm []snapshot.Group
	input.MaxRecords = aws.Int32(100)
	err := pages(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(c.autoscaling, input), func(page *autoscaling.DescribeAutoScalingGroupsOutput) {
		for _, g := range page.AutoScalingGroups {
			all = append(all, group(g))
			if warmPools && g.WarmPoolConfiguration != nil {
				warm = append(warm, all[len(all)-1])
			}
		}
	})
	// A group's own list leaves out its warm pool, where hooks hold instances too.
	for _, g := range warm {
		if err == nil {
			pool := autoscaling.NewDescribeWarmPoolPaginator(c.autoscaling, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &g.Name})
			err = pages(ctx, pool, func(page *autoscaling.DescribeWarmPoolOutput) { addMembers(g, page.Instances) })
		}
	}
	return all, err
}

func group(in astypes.AutoScalingGroup) snapshot.Group {
	g := snapshot.Group{
		Name: aws.ToString(in.AutoScalingGroupName), Zones: in.AvailabilityZones, Members: map[string]snapshot.Lifecycle{},
		Tags:      toMap(in.Tags, func(t astypes.TagDescription) (*string, *string) { return t.Key, t.Value }),
		Subnets:   distinct(convert(strings.Split(aws.ToString(in.VPCZoneIdentifier), ","), strings.TrimSpace)),
		ELBHealth: strings.Contains(aws.ToString(in.HealthCheckType), "ELB"),
		Desired:   int(aws.ToInt32(in.DesiredCapacity)), MemberZones: map[string]string{},
		Template: template(templateIn(in.LaunchTemplate, in.MixedInstancesPolicy), in.LaunchConfigurationName), MemberTemplates: map[string]snapshot.Template{},
	}
	if policy := in.InstanceLifecyclePolicy; policy != nil && policy.RetentionTriggers != nil {
		g.Retains = policy.RetentionTriggers.TerminateHookAbandon == astypes.RetentionActionRetain
	}
	g.AddingSuspended = slices.ContainsFunc(in.SuspendedProcesses, func(p astypes.SuspendedProcess) bool { return aws.ToString(p.ProcessName) == "AddToLoadBalancer" })
	g.PassesOnConsent = slices.ContainsFunc(in.Tags, func(t astypes.TagDescription) bool {
		return aws.ToString(t.Key) == names.TagAllow && aws.ToBool(t.PropagateAtLaunch)
	})
	sources := convert(in.TrafficSources, func(s astypes.TrafficSourceIdentifier) string { return aws.ToString(s.Identifier) })
	g.Attached = distinct(append(append(sources, in.TargetGroupARNs...), in.LoadBalancerNames...))
	addMembers(g, in.Instances)
	return g
}

func addMembers(g snapshot.Group, instances []astypes.Instance) {
	for _, i := range instances {
		g.Members[aws.ToString(i.InstanceId)] = snapshot.Lifecycle(i.LifecycleState)
		g.MemberZones[aws.ToString(i.InstanceId)] = aws.ToString(i.AvailabilityZone)
		g.MemberTemplates[aws.ToString(i.InstanceId)] = template(i.LaunchTemplate, i.LaunchConfigurationName)
	}
}

func (c *Client) hooks(ctx context.Context, group string) ([]snapshot.Hook, error) {
	out, err := c.autoscaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, err
	}
	return convert(out.LifecycleHooks, func(h astypes.LifecycleHook) snapshot.Hook {
		hook := snapshot.Hook{
			Name: aws.ToString(h.LifecycleHookName), Transition: snapshot.Launch, Metadata: aws.ToString(h.NotificationMetadata),
			DefaultResult: aws.ToString(h.DefaultResult), Timeout: duration(h.HeartbeatTimeout),
		}
		if aws.ToString(h.LifecycleTransition) == transitions[snapshot.Terminate] {
			hook.Transition = snapshot.Terminate
		}
		return hook
	}), nil
}

func duration(seconds *int32) time.Duration { return time.Duration(aws.ToInt32(seconds)) * time.Second }
func seconds(d time.Duration) *int32        { return aws.Int32(int32(d / time.Second)) }

func (c *Client) putHook(ctx context.Context, a plan.PutHook) error {
	_, err := c.autoscaling.PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook.Name, LifecycleTransition: aws.String(transitions[a.Hook.Transition]),
		NotificationMetadata: &a.Hook.Metadata, DefaultResult: &a.Hook.DefaultResult, HeartbeatTimeout: seconds(a.Hook.Timeout),
	})
	return err
}

func (c *Client) deleteHook(ctx context.Context, a plan.DeleteHook) error {
	_, err := c.autoscaling.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook})
	return err
}

// release and heartbeat go by instance id, so that they need no event's token.
func (c *Client) release(ctx context.Context, p plan.Release) error {
	result := "CONTINUE"
	if p.Abandon {
		result = "ABANDON"
	}
	_, err := c.autoscaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &p.Group, LifecycleHookName: &p.Hook, InstanceId: &p.Instance, LifecycleActionResult: &result,
	})
	return pendingError(err)
}

func (c *Client) heartbeat(ctx context.Context, p plan.LifecycleAction) error {
	_, err := c.autoscaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &p.Group, LifecycleHookName: &p.Hook, InstanceId: &p.Instance,
	})
	return pendingError(err)
}

// pendingError goes by the text, because AWS has no code of its own for this.
func pendingError(err error) error {
	if code(err) == "ValidationError" && strings.Contains(err.Error(), "No active Lifecycle Action") {
		return ErrNotPending
	}
	return err
}

func (c *Client) attach(ctx context.Context, a plan.Attachment) (err error) {
	if a.Classic {
		_, err = c.autoscaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: &a.Group, LoadBalancerNames: []string{a.Pool}})
	} else {
		_, err = c.autoscaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &a.Group, TargetGroupARNs: []string{a.Pool}})
	}
	return err
}

func (c *Client) detach(ctx context.Context, a plan.Attachment) (err error) {
	if a.Classic {
		_, err = c.autoscaling.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: &a.Group, LoadBalancerNames: []string{a.Pool}})
		return err
	}
	// This call undoes either way of attaching a target group; the older one does not.
	_, err = c.autoscaling.DetachTrafficSources(ctx, &autoscaling.DetachTrafficSourcesInput{
		AutoScalingGroupName: &a.Group, TrafficSources: []astypes.TrafficSourceIdentifier{{Identifier: &a.Pool, Type: aws.String("elbv2")}},
	})
	return err
}

// markUnhealthy ignores the group's grace period, since the node has served and has long been unhealthy.
func (c *Client) markUnhealthy(ctx context.Context, instance string) error {
	_, err := c.autoscaling.SetInstanceHealth(ctx, &autoscaling.SetInstanceHealthInput{
		InstanceId: &instance, HealthStatus: aws.String("Unhealthy"), ShouldRespectGracePeriod: aws.Bool(false),
	})
	return err
}
