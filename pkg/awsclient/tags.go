package awsclient

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/resource"
)

// Tag sets some tags and leaves the others. Only an operator's credentials can.
func (c *Client) Tag(ctx context.Context, t resource.Tagging) (err error) {
	switch t.Resource.Kind {
	case resource.AutoScalingGroup:
		// Unless steps need it there, consent to a group must not pass to its instances, and stay on one that is detached.
		_, err = c.autoscaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: fromMap(t.Tags, func(key, value *string) astypes.Tag {
			return astypes.Tag{ResourceId: &t.AWSID, ResourceType: aws.String("auto-scaling-group"), Key: key, Value: value, PropagateAtLaunch: &t.Propagate}
		})})
	case resource.Instance, resource.SecurityGroup:
		_, err = c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{t.AWSID}, Tags: toEC2Tags(t.Tags)})
	case resource.Balancer, resource.Listener, resource.TargetGroup:
		_, err = c.elb.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{t.AWSID}, Tags: toELBTags(t.Tags)})
	case resource.Classic:
		_, err = c.classic.AddTags(ctx, &classic.AddTagsInput{LoadBalancerNames: []string{t.AWSID}, Tags: fromMap(t.Tags, func(key, value *string) classictypes.Tag {
			return classictypes.Tag{Key: key, Value: value}
		})})
	default:
		return fmt.Errorf("%s takes no tags", t.Resource)
	}
	return err
}

// UntagInstance removes one tag from an instance.
func (c *Client) UntagInstance(ctx context.Context, id, key string) error {
	_, err := c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: &key}}})
	return err
}
