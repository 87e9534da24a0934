package sim_test

import (
	"errors"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/sim"
)

func (a account) setAttribute(group, key, value string) string {
	return codeOf(a.elb.ModifyTargetGroupAttributes(a.t.Context(), &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: &group, Attributes: []elbtypes.TargetGroupAttribute{{Key: &key, Value: &value}},
	}))
}

func TestELBRefusesWhatAWSRefuses(t *testing.T) {
	story(t, func(a account) {
		ctx, b, other := a.t.Context(), a.addNLB("api"), a.addNLB("other")
		is(a, "a repeated create", a.addNLB("api"), b)
		create := func(name string, subnets ...string) string {
			return codeOf(a.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{Name: &name, Type: "network", Subnets: subnets}))
		}
		is(a, "other settings", create("api", a.VPC.Public...), "DuplicateLoadBalancerName")
		is(a, "a reserved prefix", create("internal-api", a.VPC.Public...), "ValidationError")
		is(a, "two subnets in a zone", create("new", a.VPC.Public[0], a.VPC.Private[0]), "InvalidConfigurationRequest")
		is(a, "a full subnet", create("new", a.AddSubnet(sim.Subnet{Full: true})), "InvalidSubnet")
		is(a, "a swap within a zone", codeOf(a.elb.SetSubnets(ctx, &elb.SetSubnetsInput{LoadBalancerArn: &b.arn, Subnets: a.VPC.Public})), "InvalidConfigurationRequest")
		is(a, "groups for an NLB born without", codeOf(a.elb.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{
			LoadBalancerArn: &b.arn, SecurityGroups: []string{a.VPC.NodeSecurityGroup}})), "InvalidConfigurationRequest")
		is(a, "one group for two balancers", codeOf(a.elb.CreateListener(ctx, listenerTo(other.arn, b.group))), "TargetGroupAssociationLimit")
		is(a, "deleting a group in use", codeOf(a.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &b.group})), "ResourceInUse")
		is(a, "a timeout over the interval", codeOf(a.elb.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
			TargetGroupArn: &b.group, HealthCheckTimeoutSeconds: new(int32(6))})), "ValidationError")
		is(a, "a path on a TCP check", codeOf(a.elb.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
			TargetGroupArn: &b.group, HealthCheckProtocol: "TCP", HealthCheckPath: new("/")})), "InvalidConfigurationRequest")
		is(a, "an ALB's attribute", a.setAttribute(b.group, "slow_start.duration_seconds", "30"), "ValidationError")
		is(a, "a delay out of range", a.setAttribute(b.group, "deregistration_delay.timeout_seconds", "3601"), "ValidationError")
		is(a, "an unmodelled call", codeOf(a.elb.DescribeRules(ctx, &elb.DescribeRulesInput{})) == "ok", false)

		_, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{"api", "missing"}})
		_, typed := errors.AsType[*elbtypes.LoadBalancerNotFoundException](err)
		is(a, "one miss fails a batch, with a typed error", typed, true)
	})
}

func TestATargetsLife(t *testing.T) {
	story(t, func(a account) {
		b, node, dead := a.addNLB("api"), a.AddInstance(sim.Instance{}), a.AddInstance(sim.Instance{})
		a.Stop(dead)
		is(a, "a batch with a stopped node", a.register(b.group, node, dead), "InvalidTarget")
		is(a, "its good node", a.health(b.group, node), "unused")
		a.register(b.group, node)
		time.Sleep(2 * time.Minute)
		is(a, "after two minutes", a.health(b.group, node), "initial")
		time.Sleep(4 * time.Minute)
		is(a, "after six", a.health(b.group, node), "healthy")

		a.setAttribute(b.group, "target_health_state.unhealthy.connection_termination.enabled", "false")
		a.setAttribute(b.group, "target_health_state.unhealthy.draining_interval_seconds", "300")
		a.SetNode(node, func(n *sim.Node) { n.Unauthorized = true })
		time.Sleep(time.Minute)
		is(a, "answering 401", a.health(b.group, node), "unhealthy.draining")
		time.Sleep(5 * time.Minute)
		is(a, "after the draining interval", a.health(b.group, node), "unhealthy")
		is(a, "fail-open routes", len(a.Routes(b.dns, 6443)), 1)

		a.deregister(b.group, node)
		is(a, "deregistered", a.health(b.group, node), "draining")
		a.register(b.group, node)
		time.Sleep(6 * time.Minute)
		is(a, "registering undoes the drain", a.health(b.group, node), "unhealthy")
		must(a.elb.DeleteListener(a.t.Context(), &elb.DeleteListenerInput{ListenerArn: &b.listener}))
		is(a, "with no listener", a.health(b.group, node), "unused")
	})
}

func TestChecksObeyEgressAndNotIngress(t *testing.T) {
	for port, want := range map[int32]string{6443: "healthy", 443: "unhealthy"} {
		story(t, func(a account) {
			b, nodes := a.serving(a.AddSecurityGroup(sim.SecurityGroup{Egress: []sim.Rule{sim.TCP(port, a.VPC.NodeSecurityGroup)}}))
			is(a, "health", a.health(b.group, nodes[0]), want)
			is(a, "failures of a client that no rule admits", a.Connect(sim.Client{Name: b.dns}).Stop().Failed, 1)
		})
	}
}

func TestReadsLagWrites(t *testing.T) {
	story(t, func(a account) {
		a.Set(func(s *sim.Settings) { s.Facts.NotFoundAfterCreate, s.Timings.Visible.Min = true, 3*time.Second })
		ctx, reader := a.t.Context(), elb.NewFromConfig(a.Config("reader"))
		b, nodes := a.serving()
		a.addNLB("new")
		find := &elb.DescribeLoadBalancersInput{Names: []string{"new"}}
		is(a, "just after a create", codeOf(reader.DescribeLoadBalancers(ctx, find)), "LoadBalancerNotFound")
		time.Sleep(5 * time.Second)
		is(a, "later", codeOf(reader.DescribeLoadBalancers(ctx, find)), "ok")

		a.deregister(b.group, nodes[0])
		a.Intercept(func(sim.Call) sim.Fault { return sim.Fault{Stale: time.Second} })
		stale := must(reader.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &b.group, Targets: targets(nodes[0])}))
		is(a, "a stale read", stale.TargetHealthDescriptions[0].TargetHealth.State, "healthy")
	})
}
