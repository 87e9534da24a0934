package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/fairlead/fairlead/pkg/names"
)

// ownedGrants cover what carries the ownership tag. A balancer may have any
// name, so tags are the boundary: a role can set the ownership tag only while
// it creates something, and the consent tag never.
func ownedGrants(s settings) []grant {
	groups := arns("ec2", "security-group/*")
	anyAccountsVPC := "arn:" + *awscdk.Aws_PARTITION() + ":ec2:" + *awscdk.Aws_REGION() + ":*:vpc/*"
	resources := slices.Concat(arns(elb, "*"), groups)
	owned := []condition{equals("aws:ResourceTag/"+names.TagDeployment, string(s.deployment))}
	taggedAsOwned := []condition{equals("aws:RequestTag/"+names.TagDeployment, string(s.deployment)), requestLacksTag(names.TagAllow)}
	balancer := taggedAsOwned
	if !s.InternetFacing {
		balancer = slices.Concat(taggedAsOwned, []condition{equals(elb+":Scheme", "internal")})
	}
	return []grant{
		{to: writesAll, actions: do(elb, "CreateLoadBalancer"), on: arns(elb, "loadbalancer/net/*", "loadbalancer/app/*"), when: balancer,
			why: "Create an owned NLB or ALB; internal only, unless `InternetFacing` is set"},
		{to: writesAll, actions: slices.Concat(do(elb, "CreateTargetGroup"), do("ec2", "CreateSecurityGroup")), on: resources, when: taggedAsOwned,
			why: "Create an owned target group or security group"},
		{to: writesAll, actions: do("ec2", "CreateSecurityGroup"), on: []string{anyAccountsVPC},
			why: "EC2 also checks the VPC in which a group is created, which may be shared by another account"},
		{to: writesAll, actions: do(elb, "CreateListener"), on: arns(elb, "*"), when: slices.Concat(owned, taggedAsOwned),
			why: "Create an owned listener on an owned balancer"},
		{to: writesAll, actions: do(elb, "AddTags"), on: arns(elb, "*"),
			when: []condition{equals(elb+":CreateAction", "CreateLoadBalancer", "CreateTargetGroup", "CreateListener"), requestLacksTag(names.TagAllow)},
			why:  "Tag a resource in the call that creates it; never with the consent tag"},
		{to: writesAll, actions: do("ec2", "CreateTags"), on: groups,
			when: []condition{equals("ec2:CreateAction", "CreateSecurityGroup"), requestLacksTag(names.TagAllow)},
			why:  "Tag a resource in the call that creates it; never with the consent tag"},
		{to: writesAll, actions: slices.Concat(do(elb, "AddTags"), do("ec2", "CreateTags")), on: resources,
			when: slices.Concat(owned, []condition{requestLacksTag(names.TagDeployment), requestLacksTag(names.TagAllow)}),
			why:  "Keep the spec's tags and a migration's marks on what is owned; never the ownership or the consent tag"},
		{to: writesAll, actions: slices.Concat(do(elb, "RemoveTags"), do("ec2", "DeleteTags")), on: resources, when: owned,
			why: "Remove tags that the spec has dropped from what is owned, and the ownership tags on release"},
		{to: writesNodes, actions: do(elb, "RegisterTargets DeregisterTargets"), on: resources, when: owned,
			why: "Add and drain nodes in owned target groups"},
		{to: writesAll, on: resources, when: owned,
			actions: do(elb, "ModifyLoadBalancerAttributes SetSubnets SetSecurityGroups SetIpAddressType ModifyTargetGroup ModifyTargetGroupAttributes ModifyListener ModifyListenerAttributes"),
			why:     "Bring what is owned in line with the spec"},
		{to: writesAll, on: resources, when: owned,
			actions: do("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress AuthorizeSecurityGroupEgress RevokeSecurityGroupEgress"),
			why:     "Keep the rules of owned security groups"},
		{to: writesAll, actions: slices.Concat(do(elb, "DeleteListener DeleteTargetGroup DeleteLoadBalancer"), do("ec2", "DeleteSecurityGroup")), on: resources, when: owned,
			why: "Remove what is owned and no longer wanted"},
	}
}

// offeredGrants cover what others made and gave the consent tag.
func offeredGrants(s settings) []grant {
	resources := slices.Concat(arns(elb, "*"), arns("ec2", "security-group/*"), arns("autoscaling", "autoScalingGroup:*"))
	offered := []condition{equals("aws:ResourceTag/"+names.TagAllow, string(s.deployment))}
	return []grant{
		{to: writesNodes, on: resources, when: offered,
			actions: do(elb, "RegisterTargets DeregisterTargets RegisterInstancesWithLoadBalancer DeregisterInstancesFromLoadBalancer"),
			why:     "Add and drain nodes in offered target groups and Classic balancers"},
		{to: writesNodes, actions: do("autoscaling", "CompleteLifecycleAction"), on: resources, when: offered,
			why: "Release a node's hook in an offered Auto Scaling group"},
		{to: writesAll, actions: do("autoscaling", "PutLifecycleHook DeleteLifecycleHook RecordLifecycleActionHeartbeat"), on: resources, when: offered,
			why: "Keep the two hooks on an offered Auto Scaling group, and renew one that must wait"},
		{to: writesAll, actions: do("autoscaling", "CancelInstanceRefresh"), on: resources, when: offered,
			why: "Stop an instance refresh whose new node never turns healthy"},
		{to: writesAll, actions: do("autoscaling", "SetInstanceHealth"), on: resources, when: offered,
			why: "Have an offered Auto Scaling group replace a hung node"},
		{to: writesAll, on: resources, when: offered,
			actions: do("autoscaling", "AttachLoadBalancerTargetGroups AttachLoadBalancers DetachLoadBalancers DetachTrafficSources"),
			why:     "Attach to an offered Auto Scaling group for `attach` and `released`, and detach before a delete"},
		{to: writesAll, actions: do("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress"), on: resources, when: offered,
			why: "Admit the balancers to the nodes' offered security groups"},
		{to: writesAll, actions: do(elb, "DeleteLoadBalancer"), on: resources, when: offered,
			why: "Delete an offered balancer at the end of a migration"},
	}
}

// taggingGrants let an operator set the ownership and consent tags on what exists, which no function may.
func taggingGrants(s settings) []grant {
	// With no keys, ForAllValues holds and DeleteTags removes every tag.
	keys := func(like ...string) []condition {
		return []condition{allLike("aws:TagKeys", like...), {"Null", "aws:TagKeys", []string{"false"}}}
	}
	onlyThisDeployment := func(tag string) condition {
		return condition{"StringEqualsIfExists", "aws:RequestTag/" + tag, []string{string(s.deployment)}}
	}
	return []grant{
		{to: operator, actions: slices.Concat(do(elb, "AddTags"), do("ec2", "CreateTags"), do("autoscaling", "CreateOrUpdateTags")),
			on:   slices.Concat(arns(elb, "*"), arns("ec2", "security-group/*", "instance/*"), arns("autoscaling", "autoScalingGroup:*")),
			when: append(keys(names.TagPrefix+"*"), onlyThisDeployment(names.TagAllow), onlyThisDeployment(names.TagDeployment)),
			why:  "Set `fairlead:` tags on anything, for this deployment only: `allow`, `adopt` and `drain`"},
		{to: operator, actions: do("ec2", "DeleteTags"), on: arns("ec2", "instance/*"), when: keys(names.TagExclude),
			why: "Remove `fairlead:exclude` from a node: `undrain`"},
	}
}
