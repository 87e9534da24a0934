package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// latestRefresh reads only as far as the first refresh, since AWS lists the newest first.
func (c *Client) latestRefresh(ctx context.Context, group string) (snapshot.Refresh, error) {
	list := autoscaling.NewDescribeInstanceRefreshesPaginator(c.autoscaling,
		&autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(1)})
	for list.HasMorePages() {
		page, err := list.NextPage(ctx)
		if err != nil {
			return snapshot.Refresh{}, err
		}
		if len(page.InstanceRefreshes) > 0 {
			return refresh(page.InstanceRefreshes[0]), nil
		}
	}
	return snapshot.Refresh{}, nil
}

func refresh(in astypes.InstanceRefresh) snapshot.Refresh {
	out := snapshot.Refresh{
		ID: aws.ToString(in.InstanceRefreshId), Status: string(in.Status), Reason: aws.ToString(in.StatusReason), Percent: int(aws.ToInt32(in.PercentageComplete)),
		Running: in.Status == astypes.InstanceRefreshStatusPending || in.Status == astypes.InstanceRefreshStatusInProgress,
		Started: aws.ToTime(in.StartTime), Ended: aws.ToTime(in.EndTime),
	}
	if desired := in.DesiredConfiguration; desired != nil {
		out.OwnTemplate, out.Template = true, template(templateIn(desired.LaunchTemplate, desired.MixedInstancesPolicy), nil)
	}
	return out
}

// GroupsWithRefreshes reads groups, each with its latest instance refresh.
func (c *Client) GroupsWithRefreshes(ctx context.Context, names []string) ([]snapshot.Group, error) {
	groups, err := c.groupsNamed(ctx, names)
	for i := 0; i < len(groups) && err == nil; i++ {
		groups[i].Refresh.Value, err = c.latestRefresh(ctx, groups[i].Name)
		groups[i].Refresh.OK = err == nil
	}
	return groups, err
}

// StartRefresh is content if the group already has a refresh under way, as it has when a reply was lost and the call is repeated.
func (c *Client) StartRefresh(ctx context.Context, a plan.StartRefresh) (err error) {
	input := &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: &a.Group, Preferences: &astypes.RefreshPreferences{
		MinHealthyPercentage: aws.Int32(int32(a.MinHealthy)), MaxHealthyPercentage: aws.Int32(int32(a.MaxHealthy)), SkipMatching: &a.SkipMatching,
		// The launch hook holds a node until it serves, so a warm-up would only add to that.
		InstanceWarmup: aws.Int32(0), ScaleInProtectedInstances: astypes.ScaleInProtectedInstancesRefresh,
	}}
	if a.Version != "" {
		if input.DesiredConfiguration, err = c.configurationAt(ctx, a.Group, a.Version); err != nil {
			return err
		}
	}
	_, err = c.autoscaling.StartInstanceRefresh(ctx, input)
	return ignore(err, "InstanceRefreshInProgress")
}

// EndNode has a node's group terminate it, and launch another.
func (c *Client) EndNode(ctx context.Context, id string) error {
	_, err := c.autoscaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: aws.Bool(false)})
	return err
}

// Abandon ends a node that waits at a launch hook. Its group launches another.
func (c *Client) Abandon(ctx context.Context, hook plan.LifecycleAction) error {
	return c.release(ctx, plan.Release{LifecycleAction: hook, Abandon: true})
}

// CancelRefresh does not wait for the terminations under way. AWS would otherwise stay Cancelling, and start no other refresh,
// for as long as the roll guard holds a good node.
func (c *Client) CancelRefresh(ctx context.Context, group string) error {
	_, err := c.autoscaling.CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &group, WaitForTransitioningInstances: aws.Bool(false)})
	return ignore(err, "ActiveInstanceRefreshNotFound")
}
