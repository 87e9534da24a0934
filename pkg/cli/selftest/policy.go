package selftest

import (
	"encoding/json"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
)

// tagSelfTest is on the throwaway instances. Its value is the deployment.
const tagSelfTest = names.TagPrefix + "selftest"

type statement struct {
	Sid       string
	Effect    string
	Action    []string
	Resource  []string
	Condition conditions `json:",omitempty"`
}

// conditions holds values by operator and key.
type conditions map[string]map[string]string

// Policy is the IAM policy that the self-test needs beside the stack's Reader policy.
func Policy(d names.Deployment) string {
	clusters, stacks := clusterPrefix+"*", stackName(d, clusterPrefix+"*")
	allow := func(sid, service, actions string, when conditions, resources ...string) statement {
		s := statement{Sid: sid, Effect: "Allow", Resource: resources, Condition: when}
		for action := range strings.FieldsSeq(actions) {
			s.Action = append(s.Action, service+":"+action)
		}
		return s
	}
	owned := conditions{
		"StringEquals": {"aws:ResourceTag/" + names.TagDeployment: string(d)},
		"StringLike":   {"aws:ResourceTag/" + names.TagCluster: clusters},
	}
	byCloudFormation := conditions{"ForAnyValue:StringEquals": {"aws:CalledVia": "cloudformation.amazonaws.com"}}
	var parameters []string
	for _, folder := range []names.Folder{names.Specs, names.Accepted, names.Ledgers, names.Endpoints, names.Outputs} {
		parameters = append(parameters, "arn:*:ssm:*:*:parameter"+d.Parameter(folder, clusters))
	}
	group := "arn:*:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/" + stacks
	statements := []statement{
		allow("Stack", "cloudformation", "CreateStack UpdateStack DeleteStack DescribeStacks DescribeStackEvents", nil, "arn:*:cloudformation:*:*:stack/"+stacks+"/*"),
		allow("FindLeftovers", "cloudformation", "ListStacks", nil, "*"),
		allow("StackNetworkAndInstances", "ec2", `CreateVpc DeleteVpc ModifyVpcAttribute CreateSubnet DeleteSubnet CreateSecurityGroup DeleteSecurityGroup
			AuthorizeSecurityGroupIngress CreateLaunchTemplate DeleteLaunchTemplate RunInstances TerminateInstances CreateTags DeleteTags Describe*`, byCloudFormation, "*"),
		allow("StackGroup", "autoscaling", `CreateAutoScalingGroup UpdateAutoScalingGroup DeleteAutoScalingGroup CreateOrUpdateTags
			PutScheduledUpdateGroupAction DeleteScheduledAction`, byCloudFormation, group),
		allow("StackGroupReads", "autoscaling", "Describe*", byCloudFormation, "*"),
		allow("StackInstanceReads", "ssm", "ListAssociations DescribeAssociation", byCloudFormation, "*"),
		allow("WhyALaunchFailed", "autoscaling", "DescribeScalingActivities", nil, "*"),
		allow("StackImage", "ssm", "GetParameters", nil, "arn:*:ssm:*::parameter/aws/service/ami-amazon-linux-latest/*"),
		allow("FirstGroupInAnAccount", "iam", "CreateServiceLinkedRole", conditions{"StringEquals": {"iam:AWSServiceName": "autoscaling.amazonaws.com"}}, "*"),
		allow("Nodes", "autoscaling", `SetDesiredCapacity TerminateInstanceInAutoScalingGroup
			CompleteLifecycleAction RecordLifecycleActionHeartbeat PutLifecycleHook DeleteLifecycleHook`, nil, group),
		allow("Instances", "ec2", "GetConsoleOutput TerminateInstances", conditions{"StringEquals": {"aws:ResourceTag/" + tagSelfTest: string(d)}}, "arn:*:ec2:*:*:instance/*"),
		allow("Parameters", "ssm", "PutParameter DeleteParameter", nil, parameters...),
		// The clean-up runs Fairlead's own teardown here, so that it works when the functions do not.
		allow("HandEditAndTeardown", "elasticloadbalancing", `ModifyTargetGroupAttributes ModifyLoadBalancerAttributes RegisterTargets DeregisterTargets
			DeleteListener DeleteTargetGroup DeleteLoadBalancer`, owned, "arn:*:elasticloadbalancing:*:*:*"),
		allow("TeardownSecurityGroup", "ec2", "DeleteSecurityGroup", owned, "arn:*:ec2:*:*:security-group/*"),
		allow("TeardownItems", "dynamodb", "PutItem DeleteItem", conditions{"ForAllValues:StringLike": {"dynamodb:LeadingKeys": "*#" + clusters}}, "arn:*:dynamodb:*:*:table/"+d.Table()),
	}
	text, _ := json.MarshalIndent(struct { // strings always marshal
		Version   string
		Statement []statement
	}{"2012-10-17", statements}, "", "  ")
	return string(text) + "\n"
}
