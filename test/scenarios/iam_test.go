package scenarios

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

// roleCalls makes calls with one role's credentials.
type roleCalls struct {
	ctx context.Context
	cfg aws.Config
}

func errorOf[T any](_ T, err error) error { return err }

func (c roleCalls) changeBalancer(arn string) error {
	return errorOf(elb.NewFromConfig(c.cfg).ModifyLoadBalancerAttributes(c.ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &arn,
		Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}}}))
}

func (c roleCalls) register(group, id string) error {
	return errorOf(elb.NewFromConfig(c.cfg).RegisterTargets(c.ctx, &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
}

func (c roleCalls) hook(group string) error {
	return errorOf(autoscaling.NewFromConfig(c.cfg).PutLifecycleHook(c.ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: &group, LifecycleHookName: new("fairlead-launch"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING")}))
}

// tag gives a resource a tag whose value is the deployment.
func (c roleCalls) tag(resource, key string) error {
	value := new(string(names.Default))
	switch {
	case strings.HasPrefix(resource, "arn:"):
		return errorOf(elb.NewFromConfig(c.cfg).AddTags(c.ctx, &elb.AddTagsInput{ResourceArns: []string{resource}, Tags: []elbtypes.Tag{{Key: &key, Value: value}}}))
	case strings.HasPrefix(resource, "sg-"), strings.HasPrefix(resource, "i-"):
		return errorOf(ec2.NewFromConfig(c.cfg).CreateTags(c.ctx, &ec2.CreateTagsInput{Resources: []string{resource}, Tags: []ec2types.Tag{{Key: &key, Value: value}}}))
	}
	return errorOf(autoscaling.NewFromConfig(c.cfg).CreateOrUpdateTags(c.ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []astypes.Tag{
		{ResourceId: &resource, ResourceType: new("auto-scaling-group"), Key: &key, Value: value, PropagateAtLaunch: new(false)}}}))
}

func (c roleCalls) record(zone, name string) error {
	return errorOf(route53.NewFromConfig(c.cfg).ChangeResourceRecordSets(c.ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone,
		ChangeBatch: &r53types.ChangeBatch{Changes: []r53types.Change{{Action: "UPSERT", ResourceRecordSet: &r53types.ResourceRecordSet{
			Name: &name, Type: "A", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("192.0.2.1")}}}}}}}))
}

func (c roleCalls) create(scheme elbtypes.LoadBalancerSchemeEnum, subnets []string) error {
	return errorOf(elb.NewFromConfig(c.cfg).CreateLoadBalancer(c.ctx, &elb.CreateLoadBalancerInput{Name: new("new-" + string(scheme)), Type: "network",
		Scheme: scheme, Subnets: subnets, Tags: []elbtypes.Tag{{Key: new(names.TagDeployment), Value: new("fairlead")}}}))
}

func (c roleCalls) parameter(folder names.Folder) error {
	return errorOf(ssm.NewFromConfig(c.cfg).PutParameter(c.ctx, &ssm.PutParameterInput{
		Name: new(names.Default.Parameter(folder, "x")), Value: new(rig.Minimal), Type: "String", Overwrite: new(true)}))
}

func TestARoleMayTouchOnlyWhatIsOursOrOffered(t *testing.T) {
	nodeStory(t, 1, 1, func(r *rig.Rig, nodes []string) {
		r.Stack.Stop()
		ours, theirs, offered := r.Live("api"), addExternalNLB(r, "theirs", false), addExternalNLB(r, "offered", true)
		r.AddGroup(sim.Group{Name: "workers"})
		otherZone := r.AddHostedZone("example.org")
		// A name of its own keeps these calls from counting as the function's use of a grant.
		as := func(principal string) roleCalls {
			r.Check(r.Restrict("as "+principal, policies.Private().Policy(principal, r.Zone)))
			return roleCalls{r.T.Context(), r.Config("as " + principal)}
		}
		existing := []string{theirs.arn, theirs.group, theirs.listener, r.VPC.NodeSecurityGroup, nodes[0], "workers"}
		for _, f := range rig.Functions {
			c := as(string(f))
			check := func(what string, err error, allowed bool) {
				if allowed && err != nil || !allowed && !awsclient.Denied(err) {
					r.T.Errorf("%s: %s: allowed should be %t, but the answer is %v", f, what, allowed, err)
				}
			}
			pair := func(what string, forbidden, twin error) {
				check(what, forbidden, false)
				check("the twin of "+what, twin, f == events.Reconcile)
			}
			pair("changing an untagged balancer", c.changeBalancer(theirs.arn), c.changeBalancer(ours.ARN))
			pair("hooking a group without consent", c.hook("workers"), c.hook(rig.Group))
			pair("a record that was not granted", c.record(r.Zone, "www.example.com"), c.record(r.Zone, "api.example.com"))
			check("a zone that was not granted", c.record(otherZone, "api.example.org"), false)
			pair("an internet-facing balancer", c.create("internet-facing", r.VPC.Public), c.create("internal", r.VPC.Private))
			pair("writing a spec", c.parameter(names.Specs), c.parameter(names.Accepted))
			check("approving a spec", c.parameter(names.Approved), false)
			pair("offering what it owns", c.tag(ours.ARN, names.TagAllow), c.tag(ours.ARN, "team"))
			check("taking what is offered", c.tag(offered.group, names.TagDeployment), false)
			check("registering without consent", c.register(theirs.group, nodes[0]), false)
			check("registering with it", c.register(offered.group, nodes[0]), true)
			for _, resource := range existing {
				check("consent on "+resource, c.tag(resource, names.TagAllow), false)
				check("ownership of "+resource, c.tag(resource, names.TagDeployment), false)
			}
		}
		operator := as("operator")
		for _, resource := range existing {
			r.Check(operator.tag(resource, names.TagAllow))
		}
		r.Check(operator.parameter(names.Specs))
		r.Check(operator.parameter(names.Approved))
		if err := as("reader").parameter(names.Approved); !awsclient.Denied(err) {
			r.T.Errorf("a reader's approval: %v", err)
		}
		r.Check(roleCalls{r.T.Context(), r.Config(r.Stack.Caller(events.Reconcile))}.create("internet-facing", r.VPC.Public)) // the rig's stack has the prop
	})
}

func TestADenialIsAFindingThatNamesThePropAndTheRestConverges(t *testing.T) {
	t.Parallel()
	rig.Run(t, 2, func(r *rig.Rig) {
		r.Check(r.Restrict(r.Stack.Caller(events.Reconcile), policies.Private().Policy("reconcile", r.Zone)))
		nodes, otherZone := r.Nodes(2), r.AddHostedZone("example.org")
		r.Putf(`nodes: {autoScalingGroups: [cp]}
loadBalancers:
  - {name: api, dns: [{name: www.example.com, zoneId: %s}]}
  - {name: second, dns: [{name: api.example.org, zoneId: %s}]}
  - {name: public, scheme: internet-facing, allow: [203.0.113.0/24]}
`, r.Zone, otherZone)
		time.Sleep(12 * time.Minute)
		awaitOnly(r, apiPool(r).Name, nodes...)
		findings := r.Status().Findings
		for _, remedy := range [][2]string{{"InternetFacing", ""}, {"HostedZones", r.Zone + ":www.example.com"}, {"HostedZones", "api.example.org"}} {
			if !slices.ContainsFunc(findings, func(f finding.Finding) bool {
				return f.Code == finding.AccessDenied && strings.Contains(f.Remedy, remedy[0]) && strings.Contains(f.Remedy, remedy[1])
			}) {
				r.T.Errorf("no denial's remedy names %v: %v", remedy, findings)
			}
		}
	})
}
