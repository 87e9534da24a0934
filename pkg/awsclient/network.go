package awsclient

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// networks reads the given VPCs, and those of the given subnets.
func (c *Client) networks(ctx context.Context, q balancer.Query, vpcs, subnets []string, f *failures) (snapshot.Known[map[string]string], map[string]*snapshot.Network) {
	networks, vpcOf := map[string]*snapshot.Network{}, map[string]string{}
	read := func(vpcs []string) {
		for _, vpc := range distinct(vpcs) {
			if _, done := networks[vpc]; done {
				continue
			}
			if network, err := c.network(ctx, q, vpc); f.ok(resource.VPC.Named(vpc), err) {
				networks[vpc] = network
			}
			if network := networks[vpc]; network != nil {
				for _, subnet := range network.Subnets {
					vpcOf[subnet.ID] = vpc
				}
			}
		}
	}
	read(vpcs)
	var more []string
	err := chunks(slices.DeleteFunc(subnets, func(id string) bool { return vpcOf[id] != "" }), filterValues, func(ids []string) error {
		return c.subnets(ctx, []ec2types.Filter{exactly("subnet-id", ids...)}, func(s ec2types.Subnet) {
			vpcOf[aws.ToString(s.SubnetId)] = aws.ToString(s.VpcId)
			more = append(more, aws.ToString(s.VpcId))
		})
	})
	read(more)
	return snapshot.Known[map[string]string]{Value: vpcOf, OK: f.ok(resource.Subnets.All(), err)}, networks
}

// network is nil if the VPC does not exist.
func (c *Client) network(ctx context.Context, q balancer.Query, vpc string) (*snapshot.Network, error) {
	within := []ec2types.Filter{exactly("vpc-id", vpc)}
	n := &snapshot.Network{Matches: map[string][]string{}}
	err := pages(ctx, ec2.NewDescribeVpcsPaginator(c.ec2, &ec2.DescribeVpcsInput{Filters: within}), func(page *ec2.DescribeVpcsOutput) {
		for _, v := range page.Vpcs {
			n.CIDRs = vpcRanges(v)
		}
	})
	if err != nil || len(n.CIDRs) == 0 {
		return nil, err
	}
	if n.Subnets, err = c.placedSubnets(ctx, within); err != nil {
		return nil, err
	}
	for _, filters := range q.Filters {
		// These are the user's own filters, so their wildcards are meant.
		own := convert(filters, func(f spec.Filter) ec2types.Filter { return ec2types.Filter{Name: &f.Name, Values: f.Values} })
		key := balancer.FilterKey(filters)
		err := c.subnets(ctx, append(own, within...), func(s ec2types.Subnet) { n.Matches[key] = append(n.Matches[key], aws.ToString(s.SubnetId)) })
		if ignore(err, "InvalidParameterValue") != nil { // a filter that EC2 does not know matches nothing
			return nil, err
		}
	}
	if q.NATGateways {
		n.NATAddresses, err = c.natAddresses(ctx, within)
	}
	return n, err
}

func vpcRanges(v ec2types.Vpc) []netip.Prefix {
	blocks := []string{aws.ToString(v.CidrBlock)}
	for _, a := range v.CidrBlockAssociationSet {
		if a.CidrBlockState != nil && a.CidrBlockState.State == ec2types.VpcCidrBlockStateCodeAssociated {
			blocks = append(blocks, aws.ToString(a.CidrBlock))
		}
	}
	for _, a := range v.Ipv6CidrBlockAssociationSet {
		if a.Ipv6CidrBlockState != nil && a.Ipv6CidrBlockState.State == ec2types.VpcCidrBlockStateCodeAssociated {
			blocks = append(blocks, aws.ToString(a.Ipv6CidrBlock))
		}
	}
	return convert(distinct(blocks), prefix)
}

// prefix is invalid for an empty string, as on a subnet with no IPv4 range.
func prefix(cidr string) netip.Prefix {
	p, _ := netip.ParsePrefix(cidr)
	return p
}

// plainAddress writes an IP address in its one usual form, since IPv6 has many. It leaves any other text as it is.
func plainAddress(text *string) string {
	if text == nil {
		return ""
	}
	if address, err := netip.ParseAddr(*text); err == nil {
		return address.String()
	}
	return *text
}

func (c *Client) subnets(ctx context.Context, filters []ec2types.Filter, each func(ec2types.Subnet)) error {
	return pages(ctx, ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{Filters: filters}), func(page *ec2.DescribeSubnetsOutput) {
		for _, s := range page.Subnets {
			each(s)
		}
	})
}

// placedSubnets adds what a subnet's own description lacks: whether it is public, and its kind of zone.
func (c *Client) placedSubnets(ctx context.Context, within []ec2types.Filter) (all []snapshot.Subnet, err error) {
	const mainTable = ""
	public := map[string]bool{}
	err = pages(ctx, ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: within}), func(page *ec2.DescribeRouteTablesOutput) {
		for _, table := range page.RouteTables {
			open := slices.ContainsFunc(table.Routes, func(r ec2types.Route) bool { return strings.HasPrefix(aws.ToString(r.GatewayId), "igw-") })
			for _, a := range table.Associations {
				if aws.ToBool(a.Main) {
					public[mainTable] = open
				} else if a.SubnetId != nil {
					public[*a.SubnetId] = open
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	zones, err := c.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
	if err != nil {
		return nil, err
	}
	err = c.subnets(ctx, within, func(s ec2types.Subnet) {
		subnet := snapshot.Subnet{
			ID: aws.ToString(s.SubnetId), Zone: aws.ToString(s.AvailabilityZone), CIDR: prefix(aws.ToString(s.CidrBlock)),
			Free: aws.ToInt32(s.AvailableIpAddressCount), Tags: ec2Tags(s.Tags),
		}
		for _, a := range s.Ipv6CidrBlockAssociationSet {
			if a.Ipv6CidrBlockState != nil && a.Ipv6CidrBlockState.State == ec2types.SubnetCidrBlockStateCodeAssociated {
				subnet.IPv6CIDR = prefix(aws.ToString(a.Ipv6CidrBlock))
			}
		}
		var explicit bool
		if subnet.Public, explicit = public[subnet.ID]; !explicit {
			subnet.Public = public[mainTable]
		}
		subnet.Edge = aws.ToString(s.OutpostArn) != "" || slices.ContainsFunc(zones.AvailabilityZones, func(z ec2types.AvailabilityZone) bool {
			return aws.ToString(z.ZoneName) == subnet.Zone && (aws.ToString(z.ZoneType) != "availability-zone" || z.State == ec2types.AvailabilityZoneStateConstrained)
		})
		all = append(all, subnet)
	})
	return all, err
}

func (c *Client) natAddresses(ctx context.Context, within []ec2types.Filter) ([]netip.Prefix, error) {
	var addresses []string
	input := &ec2.DescribeNatGatewaysInput{Filter: append([]ec2types.Filter{exactly("state", "pending", "available")}, within...)}
	err := pages(ctx, ec2.NewDescribeNatGatewaysPaginator(c.ec2, input), func(page *ec2.DescribeNatGatewaysOutput) {
		for _, gateway := range page.NatGateways {
			addresses = append(addresses, convert(gateway.NatGatewayAddresses, func(a ec2types.NatGatewayAddress) string { return aws.ToString(a.PublicIp) })...)
		}
	})
	return convert(distinct(addresses), func(ip string) netip.Prefix { return prefix(ip + "/32") }), err
}
