package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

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
			latest := page.InstanceRefreshes[0]
			return snapshot.Refresh{
				Running: latest.Status == astypes.InstanceRefreshStatusPending || latest.Status == astypes.InstanceRefreshStatusInProgress,
				Started: aws.ToTime(latest.StartTime), OwnTemplate: latest.DesiredConfiguration != nil,
			}, nil
		}
	}
	return snapshot.Refresh{}, nil
}

// cancelRefresh does not wait for the terminations under way. AWS would otherwise stay Cancelling, and start no other refresh,
// for as long as the roll guard holds a good node.
func (c *Client) cancelRefresh(ctx context.Context, group string) error {
	_, err := c.autoscaling.CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &group, WaitForTransitioningInstances: aws.Bool(false)})
	return ignore(err, "ActiveInstanceRefreshNotFound")
}
