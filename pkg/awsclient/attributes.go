package awsclient

import (
	"context"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

func (c *Client) attributes(ctx context.Context, ref balancer.Ref, f *failures) (out snapshot.Known[map[string]string]) {
	switch ref.Kind {
	case balancer.KindBalancer:
		got, err := c.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &ref.ID})
		if f.ok(ref.Resource, err) {
			out = snapshot.Is(toMap(got.Attributes, func(a elbtypes.LoadBalancerAttribute) (*string, *string) { return a.Key, a.Value }))
		}
	case balancer.KindTargetGroup:
		got, err := c.elb.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &ref.ID})
		if f.ok(ref.Resource, err) {
			out = snapshot.Is(toMap(got.Attributes, func(a elbtypes.TargetGroupAttribute) (*string, *string) { return a.Key, a.Value }))
		}
	case balancer.KindListener:
		got, err := c.elb.DescribeListenerAttributes(ctx, &elb.DescribeListenerAttributesInput{ListenerArn: &ref.ID})
		if f.ok(ref.Resource, err) {
			out = snapshot.Is(toMap(got.Attributes, func(a elbtypes.ListenerAttribute) (*string, *string) { return a.Key, a.Value }))
		}
	}
	return out
}

func (c *Client) setAttributes(ctx context.Context, a balancer.SetAttributes) (err error) {
	switch a.Kind {
	case balancer.KindBalancer:
		_, err = c.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &a.ID,
			Attributes: fromMap(a.Values, func(k, v *string) elbtypes.LoadBalancerAttribute {
				return elbtypes.LoadBalancerAttribute{Key: k, Value: v}
			})})
	case balancer.KindTargetGroup:
		_, err = c.elb.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &a.ID,
			Attributes: fromMap(a.Values, func(k, v *string) elbtypes.TargetGroupAttribute {
				return elbtypes.TargetGroupAttribute{Key: k, Value: v}
			})})
	case balancer.KindListener:
		_, err = c.elb.ModifyListenerAttributes(ctx, &elb.ModifyListenerAttributesInput{ListenerArn: &a.ID,
			Attributes: fromMap(a.Values, func(k, v *string) elbtypes.ListenerAttribute { return elbtypes.ListenerAttribute{Key: k, Value: v} })})
	}
	return err
}
