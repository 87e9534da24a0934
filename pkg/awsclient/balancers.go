package awsclient

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

var balancerTypes = map[spec.Type]elbtypes.LoadBalancerTypeEnum{
	spec.NLB: elbtypes.LoadBalancerTypeEnumNetwork,
	spec.ALB: elbtypes.LoadBalancerTypeEnumApplication,
}

func (c *Client) describeBalancers(ctx context.Context) func([]string, map[string]snapshot.Balancer) error {
	return func(batch []string, found map[string]snapshot.Balancer) error {
		return pages(ctx, elb.NewDescribeLoadBalancersPaginator(c.elb, &elb.DescribeLoadBalancersInput{Names: batch}), func(page *elb.DescribeLoadBalancersOutput) {
			for _, b := range convert(page.LoadBalancers, loadBalancer) {
				found[b.Name] = b
			}
		})
	}
}

func loadBalancer(in elbtypes.LoadBalancer) snapshot.Balancer {
	b := snapshot.Balancer{
		ARN: aws.ToString(in.LoadBalancerArn), Name: aws.ToString(in.LoadBalancerName), Alias: alias(in.DNSName, in.CanonicalHostedZoneId),
		Type: spec.Type(in.Type), Scheme: spec.Scheme(in.Scheme), IPAddressType: cmp.Or(spec.IPType(in.IpAddressType), spec.IPv4),
		VPC: aws.ToString(in.VpcId), Created: aws.ToTime(in.CreatedTime), SecurityGroups: in.SecurityGroups,
	}
	for ours, theirs := range balancerTypes {
		if in.Type == theirs {
			b.Type = ours
		}
	}
	if in.State != nil {
		b.State, b.Reason = string(in.State.Code), aws.ToString(in.State.Reason)
	}
	for _, zone := range in.AvailabilityZones {
		m := snapshot.Mapping{Zone: aws.ToString(zone.ZoneName), Subnet: aws.ToString(zone.SubnetId)}
		for _, a := range zone.LoadBalancerAddresses {
			m.AllocationID = cmp.Or(m.AllocationID, aws.ToString(a.AllocationId))
			m.PrivateIPv4 = cmp.Or(m.PrivateIPv4, aws.ToString(a.PrivateIPv4Address))
			m.IPv6Address = cmp.Or(m.IPv6Address, plainAddress(a.IPv6Address))
		}
		b.Subnets = append(b.Subnets, m)
	}
	slices.SortFunc(b.Subnets, func(x, y snapshot.Mapping) int { return cmp.Compare(x.Zone, y.Zone) })
	return b
}

func subnetMappings(subnets []snapshot.Mapping) []elbtypes.SubnetMapping {
	return convert(subnets, func(m snapshot.Mapping) elbtypes.SubnetMapping {
		return elbtypes.SubnetMapping{
			SubnetId: &m.Subnet, AllocationId: optional(m.AllocationID), PrivateIPv4Address: optional(m.PrivateIPv4), IPv6Address: optional(m.IPv6Address),
		}
	})
}

func toELBTags(tags map[string]string) []elbtypes.Tag {
	return fromMap(tags, func(key, value *string) elbtypes.Tag { return elbtypes.Tag{Key: key, Value: value} })
}

func (c *Client) createBalancer(ctx context.Context, a balancer.CreateBalancer) error {
	_, err := c.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &a.Name, Type: balancerTypes[a.Type], Scheme: elbtypes.LoadBalancerSchemeEnum(a.Scheme), IpAddressType: elbtypes.IpAddressType(a.IPAddressType),
		SubnetMappings: subnetMappings(a.Subnets), SecurityGroups: a.SecurityGroups, Tags: toELBTags(a.Tags),
	})
	return err
}
