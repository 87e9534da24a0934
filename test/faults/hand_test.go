package faults

import (
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// A record that leads nowhere is pointed at the new balancer at once, so clients may get there before its listener does.
var balancerDeleted = promise.Damage{What: "the balancer deleted", Symptoms: []string{"is deleted", "does not resolve", "has no listener"}, MovesName: true}

// editByHand changes the API's balancer behind Fairlead's back. Like a person's, the edit may lose a race and fail.
func (s *story) editByHand() {
	b, built := s.Balancer(s.Endpoint("api"))
	if !built || len(b.Listeners) == 0 || b.Listeners[0].Port != 6443 {
		return
	}
	ctx, listener, group := s.T.Context(), b.Listeners[0], b.Listeners[0].TargetGroup
	attribute := func(key, value string) error {
		return errOf(s.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: &b.ARN, Attributes: []elbtypes.LoadBalancerAttribute{{Key: &key, Value: &value}},
		}))
	}
	edit := pick(s, []struct {
		what   string
		damage *promise.Damage
		do     func() error
	}{
		{"cross-zone off", &promise.Damage{}, func() error { return attribute("load_balancing.cross_zone.enabled", "false") }},
		{"protection off", nil, func() error { return attribute("deletion_protection.enabled", "false") }},
		{"a slower check", nil, func() error {
			return errOf(s.ELB.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{TargetGroupArn: &group.ARN, HealthCheckIntervalSeconds: new(int32(20))}))
		}},
		{"the listener deleted", &promise.Damage{Symptoms: []string{"has no listener"}}, func() error {
			return errOf(s.ELB.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &listener.ARN}))
		}},
		{"a node deregistered", &promise.Damage{}, func() error { return s.deregisterByHand(group) }},
		{"a stranger registered", nil, func() error { return s.registerStranger(group) }},
		{"the ingress revoked", &promise.Damage{Symptoms: []string{"does not admit"}}, func() error {
			return errOf(s.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &b.SecurityGroups[0], IpPermissions: permit(6443, s.VPC.CIDR)}))
		}},
		{"port 22 opened", nil, func() error {
			return errOf(s.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &b.SecurityGroups[0], IpPermissions: permit(22, "0.0.0.0/0")}))
		}},
		{"a hook deleted", nil, func() error {
			return errOf(s.AutoScaling.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{
				AutoScalingGroupName: new(rig.Group), LifecycleHookName: new(pick(s, names.Default.LaunchHook(), names.Default.TerminateHook())),
			}))
		}},
		{"a tag added", nil, func() error { return s.addTheirTag(b) }},
		{"a listener added", nil, func() error { return s.addTheirListener(b) }},
		{"the balancer deleted, if it has a record", &balancerDeleted, func() error {
			if !s.hasRecord {
				return errors.New("it has none")
			}
			s.deletedByHand[b.ARN] = true
			return errOf(s.ELB.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &b.ARN}))
		}},
	}...)
	err := edit.do()
	s.Note("by hand: %s (error: %v)", edit.what, err)
	if err == nil && edit.damage != nil {
		damage := *edit.damage
		damage.What = edit.what
		s.check.Damaged(damage)
	}
}

func errOf[T any](_ T, err error) error { return err }

func permit(port int32, cidr string) []ec2types.IpPermission {
	return []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []ec2types.IpRange{{CidrIp: &cidr}}}}
}

func (s *story) deregisterByHand(group sim.TargetGroup) error {
	if len(group.Targets) == 0 {
		return nil
	}
	t := pick(s, group.Targets...)
	return errOf(s.ELB.DeregisterTargets(s.T.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &group.ARN, Targets: []elbtypes.TargetDescription{{Id: &t.ID, Port: &t.Port}}}))
}

// registerStranger adds an instance that answers as a node would, so that it fails no connection.
func (s *story) registerStranger(group sim.TargetGroup) error {
	nodes, _ := s.Group(rig.Group)
	nodes.Node.Sick, nodes.Node.Etcd = false, ""
	stranger, _ := s.Instance(s.AddInstance(sim.Instance{Node: nodes.Node}))
	id := map[string]string{"instance": stranger.ID, "ip": stranger.IP}[group.TargetType]
	return errOf(s.ELB.RegisterTargets(s.T.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &group.ARN, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
}

func (s *story) addTheirTag(b sim.Balancer) error {
	_, err := s.ELB.AddTags(s.T.Context(), &elb.AddTagsInput{ResourceArns: []string{b.ARN}, Tags: []elbtypes.Tag{{Key: new("cost-centre"), Value: new("42")}}})
	if err == nil {
		s.mustNotChangeOn(b, "someone else's tag", func(now sim.Balancer) bool { return now.Tags["cost-centre"] == "42" })
	}
	return err
}

func (s *story) addTheirListener(b sim.Balancer) error {
	group := s.theirTargetGroup("metrics")
	made, err := s.ELB.CreateListener(s.T.Context(), forward(&b.ARN, 9100, group))
	if err != nil {
		return err
	}
	arn := *made.Listeners[0].ListenerArn
	s.theirListeners = append(s.theirListeners, arn)
	// It must outlast a teardown too: the balancer may not go while the listener is on it.
	s.check.MustNotChange("someone else's listener", func() bool {
		now, exists := s.Balancer(b.DNSName)
		return !slices.Contains(s.theirListeners, arn) || !exists && s.deletedByHand[b.ARN] ||
			slices.ContainsFunc(now.Listeners, func(l sim.Listener) bool { return l.TargetGroup.ARN == group })
	})
	return nil
}

// removeTheirListeners is what the finding removal-blocked asks of the operator, before a balancer can go.
func (s *story) removeTheirListeners() {
	listeners := s.theirListeners
	s.theirListeners = nil
	for _, arn := range listeners {
		_, err := s.ELB.DeleteListener(s.T.Context(), &elb.DeleteListenerInput{ListenerArn: &arn})
		s.Note("by hand: someone else's listener removed (error: %v)", err)
	}
}

// mustNotChangeOn protects something for as long as its balancer exists.
func (s *story) mustNotChangeOn(b sim.Balancer, what string, intact func(sim.Balancer) bool) {
	s.check.MustNotChange(what, func() bool {
		now, exists := s.Balancer(b.DNSName)
		return !exists || intact(now)
	})
}
