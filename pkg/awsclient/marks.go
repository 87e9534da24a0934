package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// Markable is a kind of resource that an operator can tag.
type Markable int

// The kinds.
const (
	MarkGroup   Markable = iota // an Auto Scaling group, by name
	MarkEC2                     // an instance or a security group, by id
	MarkELB                     // a balancer, listener or target group, by ARN
	MarkClassic                 // a Classic balancer, by name
)

// Mark is a set of tags for something that exists. Only an operator's credentials can set one.
type Mark struct {
	Kind Markable `json:"-"`
	// Resource is what plans and findings call it.
	Resource string            `json:"resource"`
	ID       string            `json:"id"`
	Tags     map[string]string `json:"tags"`
	// Propagate has an Auto Scaling group put the tags on the instances that it launches.
	Propagate bool `json:"propagate,omitempty"`
}

// Mark sets a mark's tags and leaves the others.
func (c *Client) Mark(ctx context.Context, m Mark) (err error) {
	switch m.Kind {
	case MarkGroup:
		// Unless steps need it there, consent to a group must not pass to its instances, and stay on one that is detached.
		_, err = c.autoscaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: fromMap(m.Tags, func(key, value *string) astypes.Tag {
			return astypes.Tag{ResourceId: &m.ID, ResourceType: aws.String("auto-scaling-group"), Key: key, Value: value, PropagateAtLaunch: &m.Propagate}
		})})
	case MarkEC2:
		_, err = c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{m.ID}, Tags: toEC2Tags(m.Tags)})
	case MarkELB:
		_, err = c.elb.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{m.ID}, Tags: toELBTags(m.Tags)})
	case MarkClassic:
		_, err = c.classic.AddTags(ctx, &classic.AddTagsInput{LoadBalancerNames: []string{m.ID}, Tags: fromMap(m.Tags, func(key, value *string) classictypes.Tag {
			return classictypes.Tag{Key: key, Value: value}
		})})
	}
	return err
}

// UnmarkInstance removes one tag from an instance.
func (c *Client) UnmarkInstance(ctx context.Context, id, key string) error {
	_, err := c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: &key}}})
	return err
}
