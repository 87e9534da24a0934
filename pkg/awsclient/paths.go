package awsclient

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// The reads in this file are for doctor alone: no plan depends on them.

// AddSubnetPaths gives each subnet of a VPC its network ACL and its route table.
func (c *Client) AddSubnetPaths(ctx context.Context, vpc string, network *snapshot.Network) error {
	within := []ec2types.Filter{exactly("vpc-id", vpc)}
	acls, err := c.networkACLs(ctx, within)
	if err != nil {
		return err
	}
	tables, main, err := c.routeTablesBySubnet(ctx, within)
	if err != nil {
		return err
	}
	for i, s := range network.Subnets {
		table, explicit := tables[s.ID]
		if !explicit {
			table = main
		}
		network.Subnets[i].ACL, network.Subnets[i].RouteTable = new(acls[s.ID]), &table
	}
	return nil
}

// networkACLs are by subnet.
func (c *Client) networkACLs(ctx context.Context, within []ec2types.Filter) (map[string]snapshot.ACL, error) {
	acls := map[string]snapshot.ACL{}
	return acls, pages(ctx, ec2.NewDescribeNetworkAclsPaginator(c.ec2, &ec2.DescribeNetworkAclsInput{Filters: within}), func(page *ec2.DescribeNetworkAclsOutput) {
		for _, acl := range page.NetworkAcls {
			entries := convert(acl.Entries, aclEntry)
			for _, a := range acl.Associations {
				acls[aws.ToString(a.SubnetId)] = snapshot.ACL{ID: aws.ToString(acl.NetworkAclId), Entries: entries}
			}
		}
	})
}

func aclEntry(e ec2types.NetworkAclEntry) snapshot.ACLEntry {
	protocol := aws.ToString(e.Protocol)
	rule := snapshot.Rule{
		Egress: aws.ToBool(e.Egress), Protocol: cmp.Or(protocolNames[protocol], protocol),
		CIDR: prefix(cmp.Or(aws.ToString(e.CidrBlock), aws.ToString(e.Ipv6CidrBlock))),
	}
	if e.PortRange != nil {
		rule.From, rule.To = aws.ToInt32(e.PortRange.From), aws.ToInt32(e.PortRange.To)
	}
	return snapshot.ACLEntry{Rule: rule, Number: aws.ToInt32(e.RuleNumber), Allow: e.RuleAction == ec2types.RuleActionAllow}
}

// routeTablesBySubnet also returns the main table, which serves each subnet that has no table of its own.
func (c *Client) routeTablesBySubnet(ctx context.Context, within []ec2types.Filter) (tables map[string]snapshot.RouteTable, main snapshot.RouteTable, err error) {
	var listed []ec2types.RouteTable
	err = pages(ctx, ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: within}), func(page *ec2.DescribeRouteTablesOutput) {
		listed = append(listed, page.RouteTables...)
	})
	tables, lists := map[string]snapshot.RouteTable{}, map[string][]netip.Prefix{}
	for _, t := range listed {
		table := snapshot.RouteTable{ID: aws.ToString(t.RouteTableId)}
		for _, r := range t.Routes {
			destinations := []netip.Prefix{prefix(cmp.Or(aws.ToString(r.DestinationCidrBlock), aws.ToString(r.DestinationIpv6CidrBlock)))}
			if id := aws.ToString(r.DestinationPrefixListId); id != "" {
				if _, read := lists[id]; !read && err == nil {
					lists[id], err = c.PrefixList(ctx, id)
				}
				destinations = lists[id]
			}
			for _, destination := range destinations {
				table.Routes = append(table.Routes, snapshot.Route{Destination: destination, Target: routeTarget(r), Blackhole: r.State == ec2types.RouteStateBlackhole})
			}
		}
		for _, a := range t.Associations {
			if aws.ToBool(a.Main) {
				main = table
			}
			tables[aws.ToString(a.SubnetId)] = table
		}
	}
	return tables, main, err
}

func routeTarget(r ec2types.Route) string {
	return aws.ToString(cmp.Or(r.GatewayId, r.NatGatewayId, r.TransitGatewayId, r.VpcPeeringConnectionId, r.NetworkInterfaceId,
		r.EgressOnlyInternetGatewayId, r.LocalGatewayId, r.CarrierGatewayId, r.CoreNetworkArn, r.InstanceId))
}

// PrefixList reads the entries of a managed prefix list.
func (c *Client) PrefixList(ctx context.Context, id string) (entries []netip.Prefix, err error) {
	input := &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &id}
	err = pages(ctx, ec2.NewGetManagedPrefixListEntriesPaginator(c.ec2, input), func(page *ec2.GetManagedPrefixListEntriesOutput) {
		entries = append(entries, convert(page.Entries, func(e ec2types.PrefixListEntry) netip.Prefix { return prefix(aws.ToString(e.Cidr)) })...)
	})
	return entries, err
}

// HostedZone reads whether a zone is private, and to which VPCs.
func (c *Client) HostedZone(ctx context.Context, id string) (snapshot.HostedZone, error) {
	as, err := c.zoneRoles.toRead(ctx, id)
	if err != nil {
		return snapshot.HostedZone{}, err
	}
	out, err := c.route53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &id}, as...)
	if err != nil {
		return snapshot.HostedZone{}, err
	}
	return snapshot.HostedZone{
		Private: out.HostedZone.Config != nil && out.HostedZone.Config.PrivateZone,
		VPCs:    convert(out.VPCs, func(v r53types.VPC) string { return aws.ToString(v.VPCId) }),
	}, nil
}

// ExternalBalancers reads the balancers in front of a cluster's external target groups.
func (c *Client) ExternalBalancers(ctx context.Context, of balancer.Query, members snapshot.Members) (snapshot.Snapshot, []Failure) {
	var f failures
	q, pools := balancer.Query{Cluster: of.Cluster}, c.Pools(ctx, of)
	for _, ref := range of.Pools {
		if ref.Role != snapshot.External || ref.Classic {
			continue
		}
		if g, _ := pools.groups.get(ref.Key, resource.TargetGroup.Named(ref.Key), &f); g != nil {
			for _, arn := range g.Balancers {
				if parts := strings.Split(arn, "/"); len(parts) == 4 { // …:loadbalancer/net/NAME/ID
					q.Balancers = append(q.Balancers, parts[2])
				}
			}
		}
	}
	read, failed := c.Balancers(ctx, c.Catalog(ctx, q), q, members)
	return read, append(f.sorted(), failed...)
}
