package sim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/sim"
)

func filters(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

func TestFilters(t *testing.T) {
	story(t, func(a account) {
		ctx := a.t.Context()
		for pattern, want := range map[string]int{"public": 3, "p*": 6, "p?blic": 3, `p\*`: 0, "Public": 0} {
			is(a, pattern, len(must(a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filters("tag:tier", pattern)})).Subnets), want)
		}
		is(a, "an unknown filter", codeOf(a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filters("colour", "red")})), "InvalidParameterValue")
		is(a, "a bad id", codeOf(a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{"i-0123"}})), "InvalidInstanceID.NotFound")
		found := must(a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters("instance-id", "i-0123", a.AddInstance(sim.Instance{}))}))
		is(a, "a bad id beside a good one in a filter", len(found.Reservations), 1)
	})
}

func TestSecurityGroupRules(t *testing.T) {
	story(t, func(a account) {
		ctx, id := a.t.Context(), a.AddSecurityGroup(sim.SecurityGroup{})
		rules := func(description string, cidrs ...string) (out []ec2types.IpPermission) {
			for _, cidr := range cidrs {
				out = append(out, ec2types.IpPermission{
					IpProtocol: new("tcp"), FromPort: new(int32(22)), ToPort: new(int32(22)), IpRanges: []ec2types.IpRange{{CidrIp: &cidr, Description: &description}},
				})
			}
			return out
		}
		allow := func(p []ec2types.IpPermission) string {
			return codeOf(a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &id, IpPermissions: p}))
		}
		revoke := func(p []ec2types.IpPermission) string {
			return codeOf(a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &id, IpPermissions: p}))
		}
		is(a, "a rule", allow(rules("one", "10.1.2.3/8")), "ok")
		is(a, "another spelling of it", allow(rules("two", "172.16.0.0/12", "10.0.0.0/8")), "InvalidPermission.Duplicate")
		is(a, "an apostrophe", allow(rules("it's", "192.168.0.0/16")), "InvalidParameterValue")
		is(a, "revoking what the failed call held", revoke(rules("", "10.0.0.0/8", "172.16.0.0/12")), "InvalidPermission.NotFound")
		is(a, "revoking under another description", revoke(rules("other", "10.0.0.0/8")), "ok")

		must(a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: new(a.addNLB("api", id).arn)}))
		is(a, "deleting while interfaces linger", codeOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})), "DependencyViolation")
		time.Sleep(2 * time.Minute)
		is(a, "deleting later", codeOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})), "ok")
	})
}
