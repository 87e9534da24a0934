package awsclient

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// securityGroups reads the cluster's own groups, by their tags, and the others given.
func (c *Client) securityGroups(ctx context.Context, cluster names.Cluster, ids []string, f *failures) snapshot.Known[[]snapshot.SecurityGroup] {
	found := map[string]snapshot.SecurityGroup{}
	read := func(filters ...ec2types.Filter) error {
		return pages(ctx, ec2.NewDescribeSecurityGroupsPaginator(c.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters}), func(page *ec2.DescribeSecurityGroupsOutput) {
			for _, g := range page.SecurityGroups {
				found[aws.ToString(g.GroupId)] = snapshot.SecurityGroup{
					ID: aws.ToString(g.GroupId), VPC: aws.ToString(g.VpcId), Tags: ec2Tags(g.Tags),
					Rules: append(rules(g.IpPermissions, false), rules(g.IpPermissionsEgress, true)...),
				}
			}
		})
	}
	err := read(tagFilters(map[string]string{names.TagDeployment: string(cluster.Deployment), names.TagCluster: cluster.Name})...)
	if err == nil {
		err = chunks(ids, filterValues, func(chunk []string) error { return read(exactly("group-id", chunk...)) })
	}
	return snapshot.Known[[]snapshot.SecurityGroup]{Value: sortedValues(found), OK: f.ok(resource.SecurityGroups.All(), err)}
}

// protocolNames undoes the numbers that EC2 may answer with.
var protocolNames = map[string]string{"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6"}

// rules splits permissions, each of which may hold many peers.
func rules(permissions []ec2types.IpPermission, egress bool) []snapshot.Rule {
	var all []snapshot.Rule
	for _, p := range permissions {
		add := func(r snapshot.Rule, description *string) {
			r.Egress, r.Protocol, r.From, r.To = egress, aws.ToString(p.IpProtocol), aws.ToInt32(p.FromPort), aws.ToInt32(p.ToPort)
			if name, ok := protocolNames[r.Protocol]; ok {
				r.Protocol = name
			}
			r.Description = aws.ToString(description)
			all = append(all, r)
		}
		for _, r := range p.IpRanges {
			add(snapshot.Rule{CIDR: prefix(aws.ToString(r.CidrIp))}, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(snapshot.Rule{CIDR: prefix(aws.ToString(r.CidrIpv6))}, r.Description)
		}
		for _, l := range p.PrefixListIds {
			add(snapshot.Rule{PrefixList: aws.ToString(l.PrefixListId)}, l.Description)
		}
		for _, g := range p.UserIdGroupPairs {
			add(snapshot.Rule{Group: aws.ToString(g.GroupId), GroupOwner: aws.ToString(g.UserId)}, g.Description)
		}
	}
	return all
}

func permission(r snapshot.Rule) []ec2types.IpPermission {
	p := ec2types.IpPermission{IpProtocol: &r.Protocol}
	if r.Protocol != "-1" {
		p.FromPort, p.ToPort = &r.From, &r.To
	}
	switch description := optional(r.Description); {
	case r.Group != "":
		p.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &r.Group, UserId: optional(r.GroupOwner), Description: description}}
	case r.PrefixList != "":
		p.PrefixListIds = []ec2types.PrefixListId{{PrefixListId: &r.PrefixList, Description: description}}
	case r.CIDR.Addr().Is4():
		p.IpRanges = []ec2types.IpRange{{CidrIp: aws.String(r.CIDR.String()), Description: description}}
	default:
		p.Ipv6Ranges = []ec2types.Ipv6Range{{CidrIpv6: aws.String(r.CIDR.String()), Description: description}}
	}
	return []ec2types.IpPermission{p}
}

func (c *Client) setRule(ctx context.Context, a balancer.SetRule) (err error) {
	switch p := permission(a.Rule); {
	case a.Revoke && a.Rule.Egress:
		_, err = c.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: &a.Group, IpPermissions: p})
	case a.Revoke:
		_, err = c.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &a.Group, IpPermissions: p})
	case a.Rule.Egress:
		_, err = c.ec2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: &a.Group, IpPermissions: p})
	default:
		_, err = c.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &a.Group, IpPermissions: p})
	}
	return ignore(err, "InvalidPermission.Duplicate", "InvalidPermission.NotFound")
}

func (c *Client) createSecurityGroup(ctx context.Context, a balancer.CreateSecurityGroup) error {
	_, err := c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &a.Name, VpcId: &a.VPC, Description: aws.String("Kubernetes API load balancer. Fairlead undoes edits to this group."),
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: toEC2Tags(a.Tags)}},
	})
	return err
}
