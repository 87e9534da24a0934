package demo

import (
	"context"
	"errors"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

const oldBalancer = "legacy-elb"

func migration(ctx context.Context, s *stage) error {
	if err := addLegacyCluster(ctx, s); err != nil {
		return err
	}
	s.say(byAWS, "three nodes serve behind the Classic balancer %s, made by another tool", oldBalancer)
	s.connect(legacy)
	s.say(byOperator, "stores a spec: an NLB with replaces: {classic: %s, delete: true}", oldBalancer)
	if err := s.store(ctx, legacy, s.spec(legacy, "replaces: {classic: "+oldBalancer+", delete: true}")); err != nil {
		return err
	}
	return s.until(ctx, legacy, "the Classic balancer to go", func(status reconcile.Status) bool {
		_, exists := s.Balancer(oldBalancer)
		group, _ := s.Group(legacy)
		return !exists && len(group.Classics) == 0 && s.sound(status)
	})
}

// addLegacyCluster builds what kOps or Terraform would have: a record, a Classic balancer and a group attached to it.
func addLegacyCluster(ctx context.Context, s *stage) error {
	if _, err := classic.NewFromConfig(s.operator).CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new(oldBalancer), Scheme: new("internal"), Subnets: s.VPC.Private, SecurityGroups: []string{s.VPC.NodeSecurityGroup},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: port, InstancePort: new(int32(port))}},
		Tags:      []classictypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
	}); err != nil {
		return err
	}
	old, _ := s.Balancer(oldBalancer)
	if _, err := route53.NewFromConfig(s.operator).ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &s.zone,
		ChangeBatch: &dnstypes.ChangeBatch{Changes: []dnstypes.Change{{
			Action: dnstypes.ChangeActionCreate,
			ResourceRecordSet: &dnstypes.ResourceRecordSet{
				Name: new(host(legacy)), Type: dnstypes.RRTypeA, AliasTarget: &dnstypes.AliasTarget{DNSName: &old.DNSName, HostedZoneId: &old.HostedZone},
			},
		}}},
	}); err != nil {
		return err
	}
	group := controlPlane(legacy)
	group.Classics = []string{oldBalancer}
	s.AddGroup(group)
	if !s.Await(patience, func() bool { return len(s.Routes(host(legacy), port)) == 3 }) {
		return errors.New("the Classic balancer never served")
	}
	return nil
}
