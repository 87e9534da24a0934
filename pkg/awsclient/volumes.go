package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// volumeSnapshots lists the EBS snapshots that Fairlead has made of a cluster's nodes.
func (c *Client) volumeSnapshots(ctx context.Context, cluster names.Cluster, f *failures) (out snapshot.Known[[]snapshot.VolumeSnapshot]) {
	input := &ec2.DescribeSnapshotsInput{
		OwnerIds: []string{"self"}, Filters: tagFilters(map[string]string{names.TagDeployment: string(cluster.Deployment), names.TagCluster: cluster.Name}),
	}
	err := pages(ctx, ec2.NewDescribeSnapshotsPaginator(c.ec2, input), func(page *ec2.DescribeSnapshotsOutput) {
		for _, s := range page.Snapshots {
			if tags := ec2Tags(s.Tags); tags[names.TagSet] != "" {
				out.Value = append(out.Value, snapshot.VolumeSnapshot{
					ID: aws.ToString(s.SnapshotId), Instance: tags[names.TagInstance], Set: tags[names.TagSet],
					Started: aws.ToTime(s.StartTime), State: snapshot.VolumeSnapshotState(s.State),
				})
			}
		}
	})
	out.OK = f.ok(resource.Snapshots.All(), err)
	return out
}

// createSnapshots takes all of an instance's volumes at one instant, as a crash would leave them.
func (c *Client) createSnapshots(ctx context.Context, a plan.CreateSnapshots) error {
	_, err := c.ec2.CreateSnapshots(ctx, &ec2.CreateSnapshotsInput{
		InstanceSpecification: &ec2types.InstanceSpecification{InstanceId: &a.Instance},
		Description:           aws.String("The volumes of a control-plane node that may have held the last copy of etcd's data"),
		TagSpecifications:     []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSnapshot, Tags: toEC2Tags(a.Tags)}},
	})
	return err
}

func (c *Client) deleteSnapshot(ctx context.Context, id string) error {
	_, err := c.ec2.DeleteSnapshot(ctx, &ec2.DeleteSnapshotInput{SnapshotId: &id})
	return ignore(err, "InvalidSnapshot.NotFound")
}
