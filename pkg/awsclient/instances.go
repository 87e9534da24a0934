package awsclient

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// filterValues is the most values that EC2 takes in the filters of one call.
const filterValues = 200

var wildcards = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

// exactly makes a filter in which users' text is only text.
func exactly(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: convert(values, wildcards.Replace)}
}

func tagFilters(tags map[string]string) []ec2types.Filter {
	return fromMap(tags, func(key, value *string) ec2types.Filter { return exactly("tag:"+*key, *value) })
}

func ec2Tags(tags []ec2types.Tag) map[string]string {
	return toMap(tags, func(t ec2types.Tag) (*string, *string) { return t.Key, t.Value })
}

func toEC2Tags(tags map[string]string) []ec2types.Tag {
	return fromMap(tags, func(key, value *string) ec2types.Tag { return ec2types.Tag{Key: key, Value: value} })
}

// filterFor is the filter that finds the instance behind a target's id.
func filterFor(id string) string {
	switch {
	case strings.HasPrefix(id, "i-"):
		return "instance-id"
	case strings.Contains(id, ":"):
		return "network-interface.ipv6-addresses.ipv6-address"
	}
	return "private-ip-address"
}

// instancesWhere uses a filter even for ids, since one unknown id would fail a call that lists them.
func (c *Client) instancesWhere(ctx context.Context, filter string, values []string) (all []snapshot.Instance, err error) {
	err = chunks(values, filterValues, func(chunk []string) error {
		found, err := c.instances(ctx, exactly(filter, chunk...))
		all = append(all, found...)
		return err
	})
	return all, err
}

func (c *Client) instancesTagged(ctx context.Context, tags map[string]string) ([]snapshot.Instance, error) {
	if len(tags) == 0 {
		return nil, nil
	}
	return c.instances(ctx, tagFilters(tags)...)
}

func (c *Client) instances(ctx context.Context, filters ...ec2types.Filter) ([]snapshot.Instance, error) {
	return c.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(200)})
}

// instancesByZone reads what it can of the groups' members. While a zone is down, EC2
// answers only a call that lists instance ids, and only if none of them is in that zone.
func (c *Client) instancesByZone(ctx context.Context, groups []snapshot.Group) []snapshot.Instance {
	ids := map[string][]string{}
	for _, g := range groups {
		for id, zone := range g.MemberZones {
			ids[zone] = append(ids[zone], id)
		}
	}
	found := make([][]snapshot.Instance, len(ids))
	var reads []func()
	for i, inZone := range sortedValues(ids) {
		reads = append(reads, func() {
			found[i], _ = c.describeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: distinct(inZone)})
		})
	}
	together(reads...)
	return slices.Concat(found...)
}

func (c *Client) describeInstances(ctx context.Context, input *ec2.DescribeInstancesInput) (all []snapshot.Instance, err error) {
	err = pages(ctx, ec2.NewDescribeInstancesPaginator(c.ec2, input), func(page *ec2.DescribeInstancesOutput) {
		for _, reservation := range page.Reservations {
			all = append(all, convert(reservation.Instances, instance)...)
		}
	})
	return all, err
}

func instance(in ec2types.Instance) snapshot.Instance {
	out := snapshot.Instance{
		ID: aws.ToString(in.InstanceId), Launched: aws.ToTime(in.LaunchTime), VPC: aws.ToString(in.VpcId), Tags: ec2Tags(in.Tags),
		IPv4: aws.ToString(in.PrivateIpAddress), IPv6: plainAddress(in.Ipv6Address), PublicIPv4: aws.ToString(in.PublicIpAddress),
		Image:          aws.ToString(in.ImageId),
		SecurityGroups: convert(in.SecurityGroups, func(g ec2types.GroupIdentifier) string { return aws.ToString(g.GroupId) }),
	}
	for _, nic := range in.NetworkInterfaces {
		out.OtherAddresses = slices.Concat(out.OtherAddresses,
			convert(nic.PrivateIpAddresses, func(a ec2types.InstancePrivateIpAddress) string { return aws.ToString(a.PrivateIpAddress) }),
			convert(nic.Ipv6Addresses, func(a ec2types.InstanceIpv6Address) string { return plainAddress(a.Ipv6Address) }))
	}
	out.OtherAddresses = slices.DeleteFunc(distinct(out.OtherAddresses), func(a string) bool { return a == out.IPv4 || a == out.IPv6 })
	if in.Placement != nil {
		out.Zone = aws.ToString(in.Placement.AvailabilityZone)
	}
	switch {
	case in.State == nil:
	case in.State.Name == ec2types.InstanceStateNamePending:
		out.Power = snapshot.Starting
	case in.State.Name == ec2types.InstanceStateNameRunning:
		out.Power = snapshot.Running
	default:
		out.Power, out.Terminated = snapshot.NotRunning, in.State.Name == ec2types.InstanceStateNameTerminated
		out.Stopped = in.State.Name == ec2types.InstanceStateNameStopped
	}
	return out
}
