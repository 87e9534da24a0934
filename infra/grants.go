package infra

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/fairlead/fairlead/pkg/names"
)

// These are the sets of policies that most grants go to. The command plans with the functions' own code, and runs a
// whole pass under apply --local, so it reads and writes what reconcile does.
const (
	allFunctions = register | deregister | reconcile
	readsNodes   = allFunctions | reader
	readsAll     = reconcile | reader
	writesNodes  = allFunctions | localPass
	writesAll    = reconcile | localPass
	writesRecord = reconcile | localRecords
)

const elb = "elasticloadbalancing"

var anything = []string{"*"}

// grants lists every permission of a deployment. docs/security.md is held to it.
func grants(s settings) []grant {
	return slices.Concat(storeGrants(s), readGrants(), ownedGrants(s), offeredGrants(s), recordGrants(s, s.HostedZones), stepGrants(s), lastCopyGrants(s), taggingGrants(s), rollGrants(s), onCallGrants(s), indirectGrants(s))
}

// do turns a service and its actions, with spaces between them, into IAM's service:Action.
func do(service, actions string) []string {
	var out []string
	for action := range strings.FieldsSeq(actions) {
		out = append(out, service+":"+action)
	}
	return out
}

// arns names resources of one service in the stack's account and region.
func arns(service string, resources ...string) []string {
	var out []string
	for _, resource := range resources {
		out = append(out, strings.Join([]string{"arn", *awscdk.Aws_PARTITION(), service, *awscdk.Aws_REGION(), *awscdk.Aws_ACCOUNT_ID(), resource}, ":"))
	}
	return out
}

func equals(key string, values ...string) condition { return condition{"StringEquals", key, values} }

func allLike(key string, values ...string) condition {
	return condition{"ForAllValues:StringLike", key, values}
}

// requestLacksTag holds when a request sets no such tag. IAM ignores the key's case here, as it does on a resource's tags.
func requestLacksTag(tag string) condition {
	return condition{"Null", "aws:RequestTag/" + tag, []string{"true"}}
}

func storeGrants(s settings) []grant {
	parameters := func(suffix string, folders ...names.Folder) []string {
		var paths []string
		for _, folder := range folders {
			paths = append(paths, "parameter"+s.deployment.Parameter(folder)+suffix)
		}
		return arns("ssm", paths...)
	}
	table := arns("dynamodb", "table/"+s.deployment.Table())
	out := []grant{
		{to: readsNodes, actions: do("ssm", "GetParameters"), on: parameters("/*", names.Specs, names.Approved, names.Accepted, names.Ledgers),
			why: "Read a cluster's spec, its approval, its last accepted spec and its ledger"},
		{to: readsAll, actions: do("ssm", "GetParameters"), on: parameters("/*", names.Endpoints, names.Outputs),
			why: "Read what has been published, to write only what differs"},
		{to: readsAll, actions: do("ssm", "GetParameters"), on: arns("ssm", "parameter"+s.deployment.ZoneRoles()),
			why: "Read which hosted zones have a role to assume"},
		{to: readsNodes, actions: do("ssm", "GetParametersByPath"), on: parameters("", names.Accepted),
			why: "List the accepted specs, to find the cluster of a node"},
		{to: readsAll, actions: do("ssm", "GetParametersByPath"), on: parameters("", names.Specs, names.Ledgers),
			why: "List the specs; and with the table lost, the ledgers, to find a cluster whose spec is gone"},
		{to: reader, actions: do("ssm", "GetParameterHistory"), on: parameters("/*", names.Specs),
			why: "List a spec's earlier versions"},
		{to: writesAll, actions: do("ssm", "PutParameter DeleteParameter"), on: parameters("/*", names.Accepted, names.Ledgers, names.Endpoints, names.Outputs),
			why: "Keep accepted specs, ledgers, endpoints and outputs; never a spec or an approval"},
		{to: operator, actions: do("ssm", "PutParameter DeleteParameter"), on: parameters("/*", names.Specs, names.Approved),
			why: "Store, approve or remove a spec"},
		{to: readsNodes, actions: do("dynamodb", "BatchGetItem"), on: table,
			why: "Read status, holds and node records in the deployment's table"},
		{to: readsAll, actions: do("dynamodb", "Scan"), on: table,
			why: "Read the status of every cluster"},
		{to: writesAll, actions: do("dynamodb", "PutItem DeleteItem"), on: table,
			why: "Keep status, holds, node records and leases"},
	}
	for _, function := range functions {
		if roleOf[function] != reconcile {
			out = append(out, grant{to: roleOf[function], actions: do("dynamodb", "PutItem"), on: table,
				when: []condition{allLike("dynamodb:LeadingKeys", names.NodesPrefix+"*", names.FunctionPrefix(string(function))+"*")},
				why:  "Keep the records of nodes and the function's own items, and no other item"})
		}
	}
	return out
}

// readGrants are for actions that IAM cannot narrow to a resource.
func readGrants() []grant {
	return []grant{
		{to: readsNodes, actions: do(elb, "DescribeTargetGroups DescribeTargetHealth DescribeLoadBalancers DescribeInstanceHealth DescribeTags"), on: anything,
			why: "See who is in each target group and Classic balancer, and whose it is"},
		{to: readsAll, actions: do(elb, "DescribeListeners DescribeLoadBalancerAttributes DescribeTargetGroupAttributes DescribeListenerAttributes"), on: anything,
			why: "Compare balancers with the spec"},
		{to: readsNodes, actions: do("autoscaling", "DescribeAutoScalingGroups DescribeLifecycleHooks DescribeWarmPool"), on: anything,
			why: "See which nodes are joining, staying or leaving, and which hooks wait"},
		{to: readsAll, actions: do("autoscaling", "DescribeInstanceRefreshes"), on: anything,
			why: "See whether a node that is not healthy was launched by an instance refresh"},
		{to: readsNodes, actions: do("ec2", "DescribeInstances"), on: anything,
			why: "See each node's state, tags and addresses"},
		{to: readsAll, actions: do("ec2", "DescribeVpcs DescribeSubnets DescribeRouteTables DescribeAvailabilityZones DescribeNatGateways DescribeSecurityGroups"), on: anything,
			why: "Choose subnets, resolve `allow`, and compare security group rules"},
		{to: readsAll, actions: do(elb, "DescribeListenerCertificates"), on: anything,
			why: "See that a successor has each certificate of the balancer that it replaces"},
		{to: readsAll, actions: do("ec2", "DescribeVpcEndpointServiceConfigurations"), on: anything,
			why: "See that no endpoint service offers a balancer before deleting it"},
		{to: readsAll, actions: do("cloudwatch", "GetMetricStatistics"), on: anything,
			why: "See that clients have left a balancer before deleting it"},
	}
}

func indirectGrants(s settings) []grant {
	out := []grant{
		{to: allFunctions, actions: do("sqs", "SendMessage"), on: arns("sqs", s.name(deadLettersName)),
			why: "Lambda sends a failed or expired event to the dead-letter queue as the function"},
		{to: writesNodes, actions: do("ec2", "DescribeInternetGateways DescribeAccountAttributes DescribeVpcClassicLink"), on: anything,
			why: "ELB reads these as the caller when it registers a node or creates a balancer"},
		{to: readsNodes, actions: do("ec2", "DescribeClassicLinkInstances"), on: anything,
			why: "ELB reads this as the caller when it reports on or changes a Classic balancer's nodes"},
		{to: register | deregister, actions: do("ec2", "DescribeVpcs DescribeSubnets DescribeSecurityGroups"), on: anything,
			why: "ELB reads these as the caller when it registers a node or describes a Classic balancer"},
		{to: writesAll, actions: do("ec2", "DescribeAddresses GetSecurityGroupsForVpc"), on: anything,
			why: "ELB reads these as the caller when it creates a balancer"},
		{to: writesAll, actions: do("iam", "CreateServiceLinkedRole"), on: anything,
			when: []condition{equals("iam:AWSServiceName", "elasticloadbalancing.amazonaws.com")},
			why:  "An account's first balancer creates ELB's service-linked role, and only that one is allowed"},
	}
	for _, function := range functions {
		out = append(out, grant{to: roleOf[function], actions: do("logs", "CreateLogStream PutLogEvents"), on: arns("logs", "log-group:"+s.logGroup(string(function))+":*"),
			why: "Lambda writes the function's own log group as the function"})
	}
	for i := range out {
		out[i].indirect = true
	}
	return out
}
