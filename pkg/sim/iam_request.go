package sim

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	clbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

const elbPrefix = "elasticloadbalancing"

func (w *World) authorize(c *Call) error {
	if c.accessKey != "" {
		return w.authorizeSession(c)
	}
	if err := w.checkZoneAccount(c, Account); err != nil && c.Caller != Operator {
		return err
	}
	p := w.policies[c.Caller]
	if p == nil {
		return nil
	}
	for _, r := range w.requests(c) {
		if !w.allows(p, r) {
			codes := map[Service]string{EC2: "UnauthorizedOperation", SSM: "AccessDeniedException", DynamoDB: "AccessDeniedException",
				EventBridge: "AccessDeniedException", Logs: "AccessDeniedException"}
			return refusal(cmp.Or(codes[c.Service], "AccessDenied"), "User: %s is not authorized to perform: %s on resource: %s because no identity-based policy allows the %[2]s action",
				principal(c.Caller), r.action, r.resource)
		}
	}
	return nil
}

func (r request) with(key string, values ...string) request {
	r.keys = maps.Clone(r.keys)
	r.keys[strings.ToLower(key)] = without(values, "")
	return r
}

// on names the resource, with the tags that it has.
func (r request) on(resource string, tags Tags) request {
	service, _, _ := strings.Cut(r.action, ":")
	r.resource, r.keys = resource, maps.Clone(r.keys)
	for k, v := range tags {
		k = strings.ToLower(k)
		r.keys["aws:resourcetag/"+k], r.keys[service+":resourcetag/"+k] = []string{v}, []string{v}
	}
	return r
}

// tagging names the tags that the call sets.
func (r request) tagging(tags Tags) request {
	r = r.with("aws:TagKeys", tags.keys()...)
	for k, v := range tags {
		r.keys["aws:requesttag/"+strings.ToLower(k)] = []string{v}
	}
	return r
}

// andTags adds the tagging action that a create with tags also needs, on the new resource.
func (r request) andTags(action, resource string, tags Tags) []request {
	if len(tags) == 0 {
		return []request{r}
	}
	service, create, _ := strings.Cut(r.action, ":")
	tag := request{service + ":" + action, resource, map[string][]string{"aws:requestedregion": {Region}}}
	return []request{r.tagging(tags), tag.tagging(tags).with(service+":CreateAction", create)}
}

// named reads the first of these string fields that the input has.
func named(input any, fields ...string) string {
	for _, name := range fields {
		if f := reflect.ValueOf(input).Elem().FieldByName(name); f.IsValid() {
			return value(f.Interface().(*string))
		}
	}
	return ""
}

// requests lists what IAM is asked before a call.
func (w *World) requests(c *Call) []request {
	if ask := w.standIns[reflect.TypeOf(c.Input)]; ask != nil {
		return []request{ask(c)}
	}
	prefix := string(c.Service)
	if oneOf(c.Service, ELB, ELBv2) {
		prefix = elbPrefix
	}
	r := request{prefix + ":" + c.Operation, "*", map[string][]string{"aws:requestedregion": {Region}}}
	switch {
	case c.Service == SSM:
		if requests := w.commandRequests(r, c.Input); requests != nil {
			return requests
		}
		return parameterRequests(r, c.Input)
	case c.Service == STS:
		return []request{r.on(named(c.Input, "RoleArn"), nil).with("sts:RoleSessionName", named(c.Input, "RoleSessionName"))}
	case c.Service == EventBridge:
		return eventBusRequests(r, c.Input)
	case c.Service == Logs:
		return []request{logRequest(r, c.Input)}
	case c.Service == DynamoDB:
		return tableRequests(r, c.Input)
	case c.Service == Route53 && c.Operation != "ListHostedZones":
		return []request{recordRequest(r, c.Input)}
	case c.Operation == "GetManagedPrefixListEntries":
		return []request{r.on(arn("ec2", "prefix-list/"+named(c.Input, "PrefixListId")), nil)}
	case !c.Write:
		return []request{r}
	case c.Service == EC2:
		if requests := w.snapshotRequests(r, c.Input); requests != nil {
			return requests
		}
		return w.ec2Requests(r, c.Input)
	case c.Service == AutoScaling:
		return w.groupRequests(r, c.Input)
	case c.Service == ELB:
		return w.classicRequests(r, c.Input)
	}
	return w.balancerRequests(r, c)
}

func parameterRequests(r request, input any) []request {
	names := []string{strings.TrimSuffix(named(input, "Name", "Path"), "/")}
	if in, ok := input.(*ssm.GetParametersInput); ok {
		names = in.Names
	}
	return each(names, func(name string) request {
		name, _, _ = strings.Cut(name, ":")
		return r.on(parameterARN(name), nil)
	})
}

func tableRequests(r request, input any) []request {
	table := func(name string, keys ...wireItem) request {
		return r.on(arn("dynamodb", "table/"+name), nil).with("dynamodb:LeadingKeys", each(keys, keyOf)...)
	}
	var key wireItem
	switch in := input.(type) {
	case *dynamodb.BatchGetItemInput:
		return each(slices.Sorted(maps.Keys(in.RequestItems)), func(name string) request { return table(name, in.RequestItems[name].Keys...) })
	case *dynamodb.GetItemInput:
		key = in.Key
	case *dynamodb.DeleteItemInput:
		key = in.Key
	case *dynamodb.PutItemInput:
		key = in.Item
	}
	return []request{table(named(input, "TableName"), key)}
}

func recordRequest(r request, input any) request {
	if in, ok := input.(*route53.GetChangeInput); ok {
		return r.on("arn:aws:route53:::change/"+strings.TrimPrefix(*in.Id, "/change/"), nil)
	}
	r = r.on("arn:aws:route53:::hostedzone/"+zoneID(new(named(input, "HostedZoneId", "Id"))), nil)
	var names, kinds, actions []string
	if in, ok := input.(*route53.ChangeResourceRecordSetsInput); ok {
		for _, change := range in.ChangeBatch.Changes {
			names = append(names, strings.ReplaceAll(dnsName(*change.ResourceRecordSet.Name), "*", `\052`))
			kinds, actions = append(kinds, string(change.ResourceRecordSet.Type)), append(actions, string(change.Action))
		}
	}
	const key = "route53:ChangeResourceRecordSets"
	return r.with(key+"NormalizedRecordNames", names...).with(key+"RecordTypes", kinds...).with(key+"Actions", actions...)
}

func (w *World) ec2Requests(r request, input any) []request {
	on := func(r request, ids ...string) []request {
		return each(ids, func(id string) request {
			kind, _, _ := strings.Cut(id, "-")
			tags, _ := w.ec2TagsOf(id)
			return r.on(arn("ec2", cmp.Or(map[string]string{"i": "instance", "sg": "security-group"}[kind], kind)+"/"+id), tags)
		})
	}
	switch in := input.(type) {
	case *ec2.CreateSecurityGroupInput:
		// The request's tags are not among the keys for the VPC, so a policy must grant that apart.
		group := arn("ec2", "security-group/*")
		return append(r.on(group, nil).andTags("CreateTags", group, specifiedTags(in.TagSpecifications)), on(r, value(in.VpcId))...)
	case *ec2.CreateTagsInput:
		return on(r.tagging(fromEC2Tags(in.Tags)), in.Resources...)
	case *ec2.DeleteTagsInput:
		return on(r.with("aws:TagKeys", fromEC2Tags(in.Tags).keys()...), in.Resources...)
	}
	return on(r, named(input, "GroupId"))
}

func (w *World) groupRequests(r request, input any) []request {
	on := func(r request, name string) request {
		if g := w.groups.get(name); g != nil {
			return r.on(g.arn, g.Tags)
		}
		return r.on(arn("autoscaling", "autoScalingGroup:*:autoScalingGroupName/"+name), nil)
	}
	tag := func(t astypes.Tag) request { return on(r.tagging(Tags{*t.Key: value(t.Value)}), value(t.ResourceId)) }
	switch in := input.(type) {
	case *autoscaling.CreateOrUpdateTagsInput:
		return each(in.Tags, tag)
	case *autoscaling.DeleteTagsInput:
		return each(in.Tags, tag)
	case *autoscaling.SetInstanceHealthInput, *autoscaling.TerminateInstanceInAutoScalingGroupInput:
		return []request{on(r, value(value(w.instances.get(named(input, "InstanceId"))).group).Name)}
	case *autoscaling.StartInstanceRefreshInput:
		if in.DesiredConfiguration != nil {
			// Auto Scaling tries the template as the caller, in a dry run. IAM documents aws:CalledViaLast for such calls in general, not for this one.
			via := r.with("aws:CalledViaLast", "autoscaling.amazonaws.com")
			return []request{
				on(r, value(in.AutoScalingGroupName)),
				{"ec2:RunInstances", arn("ec2", "instance/*"), via.keys},
				{"ec2:CreateTags", arn("ec2", "instance/*"), via.with("ec2:CreateAction", "RunInstances").keys},
				{"iam:PassRole", "arn:aws:iam::" + Account + ":role/node", via.with("iam:PassedToService", "ec2.amazonaws.com").keys},
			}
		}
	}
	return []request{on(r, named(input, "AutoScalingGroupName"))}
}

func (w *World) classicRequests(r request, input any) []request {
	names := []string{named(input, "LoadBalancerName")}
	switch in := input.(type) {
	case *clb.AddTagsInput:
		tags, _ := checkedClassicTags(in.Tags)
		r, names = r.tagging(tags), in.LoadBalancerNames
	case *clb.RemoveTagsInput:
		r, names = r.with("aws:TagKeys", each(in.Tags, func(t clbtypes.TagKeyOnly) string { return value(t.Key) })...), in.LoadBalancerNames
	}
	return each(names, func(name string) request {
		return r.on(arn(elbPrefix, "loadbalancer/"+name), value(w.classics.get(name)).tags)
	})
}

func (w *World) balancerRequests(r request, c *Call) []request {
	on := func(r request, arns ...string) []request {
		return each(arns, func(arn string) request {
			tags, _ := w.findELBTags(c, &arn)
			return r.on(arn, tags)
		})
	}
	subnetIDs := func(mappings []mapping, _ error) []string {
		return each(mappings, func(m mapping) string { return m.subnetID })
	}
	switch in := c.Input.(type) {
	case *elb.CreateLoadBalancerInput:
		created := arn(elbPrefix, "loadbalancer/"+map[bool]string{true: "net/", false: "app/"}[in.Type == nlb]+*in.Name+"/*")
		return r.on(created, nil).with(elbPrefix+":Scheme", cmp.Or(string(in.Scheme), internetFacing)).with(elbPrefix+":SecurityGroup", in.SecurityGroups...).
			with(elbPrefix+":Subnet", subnetIDs(mappingsFrom(in.Subnets, in.SubnetMappings))...).andTags("AddTags", created, fromELBTags(in.Tags))
	case *elb.CreateTargetGroupInput:
		created := arn(elbPrefix, "targetgroup/"+*in.Name+"/*")
		return r.on(created, nil).andTags("AddTags", created, fromELBTags(in.Tags))
	case *elb.CreateListenerInput:
		created := strings.Replace(*in.LoadBalancerArn, ":loadbalancer/", ":listener/", 1) + "/*"
		return on(r, *in.LoadBalancerArn)[0].with(elbPrefix+":ListenerProtocol", string(in.Protocol)).andTags("AddTags", created, fromELBTags(in.Tags))
	case *elb.AddTagsInput:
		return on(r.tagging(fromELBTags(in.Tags)), in.ResourceArns...)
	case *elb.RemoveTagsInput:
		return on(r.with("aws:TagKeys", in.TagKeys...), in.ResourceArns...)
	case *elb.SetSubnetsInput:
		r = r.with(elbPrefix+":Subnet", subnetIDs(mappingsFrom(in.Subnets, in.SubnetMappings))...)
	case *elb.SetSecurityGroupsInput:
		r = r.with(elbPrefix+":SecurityGroup", in.SecurityGroups...)
	}
	return on(r, named(c.Input, "LoadBalancerArn", "TargetGroupArn", "ListenerArn"))
}
