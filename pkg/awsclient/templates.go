package awsclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// templateIn finds a launch template in either of the two places where a group or a refresh can name it.
func templateIn(plain *astypes.LaunchTemplateSpecification, mixed *astypes.MixedInstancesPolicy) *astypes.LaunchTemplateSpecification {
	if mixed != nil && mixed.LaunchTemplate != nil {
		return mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	return plain
}

func template(in *astypes.LaunchTemplateSpecification, launchConfiguration *string) snapshot.Template {
	if in == nil {
		return snapshot.Template{Name: aws.ToString(launchConfiguration)}
	}
	return snapshot.Template{ID: aws.ToString(in.LaunchTemplateId), Name: aws.ToString(in.LaunchTemplateName), Version: cmp.Or(aws.ToString(in.Version), "$Default")}
}

// TemplateVersions is empty for a launch template that has been deleted.
func (c *Client) TemplateVersions(ctx context.Context, id string) (out snapshot.TemplateVersions, _ error) {
	list := ec2.NewDescribeLaunchTemplateVersionsPaginator(c.ec2, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, MaxResults: aws.Int32(200)})
	err := pages(ctx, list, func(page *ec2.DescribeLaunchTemplateVersionsOutput) {
		for _, v := range page.LaunchTemplateVersions {
			number := strconv.FormatInt(aws.ToInt64(v.VersionNumber), 10)
			if out.All = append(out.All, number); aws.ToBool(v.DefaultVersion) {
				out.Default = number
			}
		}
	})
	slices.SortFunc(out.All, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return out, ignore(err, "InvalidLaunchTemplateId.NotFound")
}

// configurationAt is a group's own configuration with another version of its template. A refresh that named only the
// template would drop the group's mixed instances policy.
func (c *Client) configurationAt(ctx context.Context, group, version string) (*astypes.DesiredConfiguration, error) {
	var own astypes.DesiredConfiguration
	list := autoscaling.NewDescribeAutoScalingGroupsPaginator(c.autoscaling, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{group}})
	err := pages(ctx, list, func(page *autoscaling.DescribeAutoScalingGroupsOutput) {
		for _, g := range page.AutoScalingGroups {
			own = astypes.DesiredConfiguration{LaunchTemplate: g.LaunchTemplate, MixedInstancesPolicy: g.MixedInstancesPolicy}
		}
	})
	named := templateIn(own.LaunchTemplate, own.MixedInstancesPolicy)
	if err != nil || named == nil {
		return nil, cmp.Or(err, fmt.Errorf("group %s has no launch template", group))
	}
	named.Version, named.LaunchTemplateName = &version, nil // AWS gives the id and the name, but takes only one
	return &own, nil
}
