package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

var stateCodes = map[string]int32{pending: 0, running: 16, shuttingDown: 32, terminated: 48, stopping: 64, stopped: 80}

func (w *World) serveInstances() {
	serve(w, w.describeInstances)
	serve(w, w.describeTemplateVersions)
	serve(w, w.createTags)
	serve(w, w.deleteTags)
}

func addressText(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

func (w *World) describeInstances(c *Call, in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	if c.Caller != Operator && w.reachesFailedZone(in.InstanceIds) {
		return nil, ErrZoneOutage
	}
	networked := func(i *instance) bool { return i.state.at(c.AsOf) != terminated || w.set.Facts.TerminatedKeepsAddress }
	ifNetworked := func(f func(*instance) string) func(*instance) string {
		return func(i *instance) string {
			if !networked(i) {
				return ""
			}
			return f(i)
		}
	}
	known := fields[*instance]{
		"instance-id":         func(i *instance) string { return i.id },
		"instance-state-name": func(i *instance) string { return i.state.at(c.AsOf) },
		"vpc-id":              ifNetworked(func(i *instance) string { return i.subnet.VPC }),
		"private-ip-address":  ifNetworked(func(i *instance) string { return i.ip.String() }),
		"network-interface.ipv6-addresses.ipv6-address": ifNetworked(func(i *instance) string { return addressText(i.ipv6) }),
	}
	found, errIDs := pick(&w.instances, in.InstanceIds, "InvalidInstanceID.NotFound")
	// The commonest look-ups go by an index, so that their cost does not grow with the account.
	if len(in.InstanceIds) == 0 && len(in.Filters) > 0 && !hasWildcards(in.Filters[0].Values) {
		switch values := distinct(in.Filters[0].Values); value(in.Filters[0].Name) {
		case "instance-id":
			found = without(each(values, w.instances.get), nil)
		case "tag:" + groupNameTag:
			found = slices.Concat(each(values, func(name string) []*instance { return w.launchedBy[name] })...)
			slices.SortFunc(found, func(a, b *instance) int { return cmp.Compare(a.id, b.id) })
		}
	}
	found, errFilter := filter(found, in.Filters, known, func(i *instance) Tags { return i.node.Tags })
	found = where(found, func(i *instance) bool {
		state := i.state.at(c.AsOf)
		return state != "" && (state != terminated || w.now.Sub(i.state.last().since) < w.seconds(3600))
	})
	found, next, errPage := ec2Page(w, c, found, known["instance-id"], in.NextToken, in.MaxResults, in.InstanceIds)
	out := &ec2.DescribeInstancesOutput{NextToken: next}
	for _, i := range found {
		out.Reservations = append(out.Reservations, ec2types.Reservation{Instances: []ec2types.Instance{i.describe(i.state.at(c.AsOf), networked(i))}})
	}
	if c.dice.with("order").under(0.5) {
		slices.Reverse(out.Reservations)
	}
	return out, cmp.Or(errIDs, errFilter, errPage)
}

func (i *instance) describe(state string, networked bool) ec2types.Instance {
	out := ec2types.Instance{
		InstanceId: new(i.id), ImageId: new(i.image()), LaunchTime: new(i.launched), Tags: ec2Tags(i.node.Tags),
		State:     &ec2types.InstanceState{Name: ec2types.InstanceStateName(state), Code: new(stateCodes[state])},
		Placement: &ec2types.Placement{AvailabilityZone: new(i.subnet.Zone)},
	}
	if networked {
		out.VpcId, out.SubnetId = new(i.subnet.VPC), new(i.subnet.id)
		out.PrivateIpAddress, out.Ipv6Address = new(i.ip.String()), optional(addressText(i.ipv6))
		for _, address := range slices.Compact([]netip.Addr{i.ip, i.peerAddress()}) {
			out.NetworkInterfaces = append(out.NetworkInterfaces, ec2types.InstanceNetworkInterface{
				PrivateIpAddresses: []ec2types.InstancePrivateIpAddress{{PrivateIpAddress: new(address.String())}},
			})
		}
		out.SecurityGroups = each(i.node.SecurityGroups, func(id string) ec2types.GroupIdentifier { return ec2types.GroupIdentifier{GroupId: &id} })
	}
	return out
}

func (w *World) ec2TagsOf(id string) (Tags, error) {
	if i := w.instances.get(id); i != nil {
		return i.node.Tags, nil
	}
	if g := w.securityGroups.get(id); g != nil {
		return g.tags, nil
	}
	if s := w.subnets.get(id); s != nil {
		return s.Tags, nil
	}
	kind, _, _ := strings.Cut(id, "-")
	codes := map[string]string{"i": "InvalidInstanceID.NotFound", "sg": "InvalidGroup.NotFound", "subnet": "InvalidSubnetID.NotFound"}
	return nil, refusal(cmp.Or(codes[kind], "InvalidID"), "The ID '%s' does not exist", id)
}

func (w *World) createTags(_ *Call, in *ec2.CreateTagsInput) (*ec2.CreateTagsOutput, error) {
	add := fromEC2Tags(in.Tags)
	for _, id := range in.Resources {
		tags, err := w.ec2TagsOf(id)
		if err = cmp.Or(err, add.check("InvalidParameterValue")); err != nil {
			return nil, err
		}
		if len(tags.with(add)) > maxTags {
			return nil, refusal("TagLimitExceeded", "The maximum number of tags is %d", maxTags)
		}
	}
	for _, id := range in.Resources {
		tags, _ := w.ec2TagsOf(id)
		for k, v := range add {
			tags[k] = v
		}
	}
	return &ec2.CreateTagsOutput{}, nil
}

// deleteTags deletes a tag whose value matches, if one is given, and every tag if none is named.
func (w *World) deleteTags(_ *Call, in *ec2.DeleteTagsInput) (*ec2.DeleteTagsOutput, error) {
	for _, id := range in.Resources {
		tags, err := w.ec2TagsOf(id)
		if err != nil {
			return nil, err
		}
		for k, v := range tags {
			named := slices.ContainsFunc(in.Tags, func(t ec2types.Tag) bool { return value(t.Key) == k && valueOr(t.Value, v) == v })
			if (named || len(in.Tags) == 0) && !strings.HasPrefix(k, "aws:") {
				delete(tags, k)
			}
		}
	}
	return &ec2.DeleteTagsOutput{}, nil
}
