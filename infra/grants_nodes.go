package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/fairlead/fairlead/pkg/names"
)

// lastCopyGrants let reconcile snapshot a node that may hold the last copy of etcd's data. They give no way to read, share or restore a snapshot.
func lastCopyGrants(s settings) []grant {
	// A snapshot's ARN has no account.
	snapshots := []string{"arn:" + *awscdk.Aws_PARTITION() + ":ec2:" + *awscdk.Aws_REGION() + "::snapshot/*"}
	const why = "Snapshot the volumes of an instance with the consent tag, before it ends with etcd's quorum or last member"
	return []grant{
		{to: reconcile | localSteps, actions: do("ec2", "CreateSnapshots"), on: arns("ec2", "instance/*"), why: why,
			when: []condition{equals("aws:ResourceTag/"+names.TagAllow, string(s.deployment))}},
		{to: reconcile | localSteps, actions: do("ec2", "CreateSnapshots"), on: arns("ec2", "volume/*"), why: why},
		{to: reconcile | localSteps, actions: do("ec2", "CreateSnapshots"), on: snapshots, why: why,
			when: []condition{equals("aws:RequestTag/"+names.TagDeployment, string(s.deployment))}},
		{to: reconcile | localSteps, actions: do("ec2", "CreateTags"), on: snapshots,
			when: []condition{equals("ec2:CreateAction", "CreateSnapshots"), requestLacksTag(names.TagAllow)},
			why:  "Tag a snapshot in the call that creates it; never with the consent tag"},
		{to: reconcile | localSteps, actions: do("ec2", "DeleteSnapshot"), on: snapshots,
			when: []condition{equals("aws:ResourceTag/"+names.TagDeployment, string(s.deployment))},
			why:  "Delete its own snapshots, beyond a cluster's newest three sets"},
		{to: readsAll, actions: do("ec2", "DescribeSnapshots"), on: anything,
			why: "See that those snapshots are complete"},
	}
}

// rollGrants let an operator replace the nodes of a group that has the consent tag.
func rollGrants(s settings) []grant {
	// Only Auto Scaling can use these, so an operator can't launch an instance or pass a role by any call of their own.
	viaAutoScaling := equals("aws:CalledViaLast", "autoscaling.amazonaws.com")
	const dryRun = "`roll --launch-template-version`: Auto Scaling tries the version as the caller, in a dry run"
	return []grant{
		{to: operator, actions: do("ec2", "DescribeLaunchTemplateVersions"), on: anything,
			why: "`roll` sees which nodes are behind their group's launch template"},
		{to: operator, actions: do("autoscaling", "StartInstanceRefresh CancelInstanceRefresh TerminateInstanceInAutoScalingGroup CompleteLifecycleAction"),
			on: arns("autoscaling", "autoScalingGroup:*"), when: []condition{equals("aws:ResourceTag/"+names.TagAllow, string(s.deployment))},
			why: "Replace the nodes of a group with the consent tag: `roll` and `replace`"},
		{to: operator, actions: do("ec2", "RunInstances CreateTags"), on: anything, when: []condition{viaAutoScaling}, why: dryRun, indirect: true},
		{to: operator, actions: do("iam", "PassRole"), on: anything, when: []condition{viaAutoScaling, equals("iam:PassedToService", "ec2.amazonaws.com")}, why: dryRun, indirect: true},
	}
}
