package awsclient

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/plan"
)

// ApplyMember carries out one action on targets, hooks or attachments.
func (c *Client) ApplyMember(ctx context.Context, action plan.Action) error {
	switch a := action.(type) {
	case plan.Register:
		return c.register(urgently(ctx), a)
	case plan.Deregister:
		return c.deregister(urgently(ctx), a)
	case plan.Release:
		return c.release(ctx, a)
	case plan.CancelRefresh:
		return c.CancelRefresh(ctx, a.Group)
	case plan.Heartbeat:
		return c.heartbeat(ctx, a.LifecycleAction)
	case plan.RunStep:
		return c.runStep(ctx, a)
	case plan.Replace:
		return c.markUnhealthy(ctx, a.Instance)
	case plan.CreateSnapshots:
		return c.createSnapshots(ctx, a)
	case plan.DeleteSnapshot:
		return c.deleteSnapshot(ctx, a.ID)
	case plan.PutHook:
		return c.putHook(ctx, a)
	case plan.DeleteHook:
		return c.deleteHook(ctx, a)
	case plan.Attach:
		return c.attach(ctx, a.Attachment)
	case plan.Detach:
		return c.detach(ctx, a.Attachment)
	}
	return fmt.Errorf("no way to carry out %T", action)
}

// ApplyBalancer carries out one action on a balancer or what belongs to it. A change of records returns its id.
func (c *Client) ApplyBalancer(ctx context.Context, action balancer.Action) (changeID string, err error) {
	unanswered := false
	ctx = context.WithValue(ctx, unansweredKey{}, &unanswered)
	switch a := action.(type) {
	case balancer.CreateBalancer:
		err = c.createBalancer(ctx, a)
	case balancer.CreateTargetGroup:
		err = c.createTargetGroup(ctx, a)
	case balancer.CreateListener:
		err = c.createListener(ctx, a)
	case balancer.CreateSecurityGroup:
		err = c.createSecurityGroup(ctx, a)
	case balancer.SetAttributes:
		err = c.setAttributes(ctx, a)
	case balancer.SetListener:
		_, err = c.elb.ModifyListener(ctx, listenerInput(a.ARN, a.ListenerSettings))
	case balancer.SetHealthCheck:
		_, err = c.elb.ModifyTargetGroup(ctx, checkInput(a.ARN, a.New))
	case balancer.SetSubnets:
		_, err = c.elb.SetSubnets(ctx, &elb.SetSubnetsInput{LoadBalancerArn: &a.ARN, SubnetMappings: subnetMappings(a.Subnets), IpAddressType: elbtypes.IpAddressType(a.IPAddressType)})
	case balancer.SetSecurityGroups:
		_, err = c.elb.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{LoadBalancerArn: &a.ARN, SecurityGroups: a.Groups})
	case balancer.SetIPAddressType:
		_, err = c.elb.SetIpAddressType(ctx, &elb.SetIpAddressTypeInput{LoadBalancerArn: &a.ARN, IpAddressType: elbtypes.IpAddressType(a.Type)})
	case balancer.SetRule:
		err = c.setRule(ctx, a)
	case balancer.ChangeRecords:
		changeID, err = c.changeRecords(ctx, a)
	case balancer.Tag:
		err = c.tag(ctx, a)
	case balancer.Untag:
		err = c.untag(ctx, a)
	case balancer.Detach:
		err = c.detach(ctx, a.Attachment)
	case balancer.Delete:
		err = c.delete(ctx, a.Ref)
	default:
		err = fmt.Errorf("no way to carry out %T", action)
	}
	if err != nil && unanswered {
		err = unsure{err}
	}
	return changeID, err
}

func (c *Client) tag(ctx context.Context, a balancer.Tag) (err error) {
	if a.Kind == balancer.KindSecurityGroup {
		_, err = c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{a.ID}, Tags: toEC2Tags(a.Values)})
	} else {
		_, err = c.elb.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{a.ID}, Tags: toELBTags(a.Values)})
	}
	return err
}

func (c *Client) untag(ctx context.Context, a balancer.Untag) (err error) {
	if a.Kind == balancer.KindSecurityGroup {
		keys := convert(a.Keys, func(key string) ec2types.Tag { return ec2types.Tag{Key: &key} })
		_, err = c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{a.ID}, Tags: keys})
	} else {
		_, err = c.elb.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: []string{a.ID}, TagKeys: a.Keys})
	}
	return err
}

func (c *Client) delete(ctx context.Context, ref balancer.Ref) (err error) {
	switch ref.Kind {
	case balancer.KindBalancer:
		_, err = c.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &ref.ID})
	case balancer.KindTargetGroup:
		_, err = c.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &ref.ID})
	case balancer.KindListener:
		_, err = c.elb.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &ref.ID})
	case balancer.KindSecurityGroup:
		_, err = c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &ref.ID})
	case balancer.KindClassic:
		_, err = c.classic.DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &ref.ID})
	}
	if Gone(err) {
		return nil
	}
	return err
}
