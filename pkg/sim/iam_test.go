package sim_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

func (a account) restrict(statements string) error {
	return a.Restrict("role", []byte(`{"Version": "2012-10-17", "Statement": [`+statements+`]}`))
}

func TestTagConditions(t *testing.T) {
	story(t, func(a account) {
		is(a, "the policy", a.restrict(`
			{"Effect": "Allow", "Action": "elasticloadbalancing:CreateLoadBalancer", "Resource": "arn:aws:elasticloadbalancing:*:*:loadbalancer/net/*",
			 "Condition": {"StringEquals": {"aws:RequestTag/owner": "us", "elasticloadbalancing:Scheme": "internal"}}},
			{"Effect": "Allow", "Action": "elasticloadbalancing:AddTags", "Resource": "*", "Condition": {"Null": {"elasticloadbalancing:CreateAction": false}}},
			{"Effect": "Allow", "Action": ["elasticloadbalancing:Delete*", "ssm:GetParameter"], "Resource": "*", "Condition": {"StringEquals": {"aws:ResourceTag/owner": "us"}}}`), nil)
		ctx, role, tags := a.t.Context(), elb.NewFromConfig(a.Config("role")), []elbtypes.Tag{{Key: new("owner"), Value: new("us")}}
		theirs, in := a.addNLB("theirs"), elb.CreateLoadBalancerInput{Name: new("ours"), Type: "network", Subnets: a.VPC.Private, Tags: tags}
		is(a, "the default scheme", codeOf(role.CreateLoadBalancer(ctx, &in)), "AccessDenied")
		in.Scheme = "internal"
		ours := must(role.CreateLoadBalancer(ctx, &in)).LoadBalancers[0].LoadBalancerArn
		is(a, "tagging theirs", codeOf(role.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{theirs.arn}, Tags: tags})), "AccessDenied")
		is(a, "deleting theirs", codeOf(role.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &theirs.arn})), "AccessDenied")
		is(a, "deleting ours", codeOf(role.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: ours})), "ok")
		is(a, "grants", fmt.Sprint(a.Grants("role")),
			"map[elasticloadbalancing:AddTags:true elasticloadbalancing:CreateLoadBalancer:true elasticloadbalancing:Delete*:true ssm:GetParameter:false]")
	})
}

func TestResourcesSetsAndDenials(t *testing.T) {
	story(t, func(a account) {
		is(a, "an unknown operator is taken", a.restrict(`{"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {"Alike": {"a": "b"}}}`) == nil, false)
		is(a, "the policy", a.restrict(`
			{"Effect": "Allow", "Action": "ssm:*", "Resource": "arn:aws:ssm:us-east-1:123456789012:parameter/d/*"},
			{"Effect": "Deny", "Action": "ssm:GetParameters", "Resource": "arn:aws:ssm:*:*:parameter/d/secret"},
			{"Effect": "Allow", "Action": ["ec2:CreateSecurityGroup", "ec2:CreateTags"], "Resource": "*", "Condition": {"StringEquals": {"aws:RequestTag/owner": "us"}}},
			{"Effect": "Allow", "Action": "route53:ChangeResourceRecordSets", "Resource": "*",
			 "Condition": {"ForAllValues:StringLike": {"route53:ChangeResourceRecordSetsNormalizedRecordNames": ["api.*"]}}}`), nil)
		ctx, cfg := a.t.Context(), a.Config("role")
		for name, want := range map[string]string{"/d/a": "ok", "/e/a": "AccessDeniedException", "/d/secret": "AccessDeniedException"} {
			is(a, name, codeOf(ssm.NewFromConfig(cfg).GetParameters(ctx, &ssm.GetParametersInput{Names: []string{"/d/b", name}})), want)
		}
		is(a, "a group without a grant on its VPC", codeOf(ec2.NewFromConfig(cfg).CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			GroupName: new("g"), Description: new("g"), VpcId: &a.VPC.ID,
			TagSpecifications: []ec2types.TagSpecification{{ResourceType: "security-group", Tags: []ec2types.Tag{{Key: new("owner"), Value: new("us")}}}},
		})), "UnauthorizedOperation")
		dns, zone := route53.NewFromConfig(cfg), a.AddHostedZone("example.com")
		b, _ := a.Balancer(a.addClassic())
		granted := alias("UPSERT", "API.example.com.", b)
		is(a, "a granted name", codeOf(dns.ChangeResourceRecordSets(ctx, batch(zone, granted))), "ok")
		is(a, "with another beside it", codeOf(dns.ChangeResourceRecordSets(ctx, batch(zone, granted, alias("UPSERT", "www.example.com", b)))), "AccessDenied")
	})
}
