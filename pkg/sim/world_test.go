package sim_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	clbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"

	"github.com/fairlead/fairlead/pkg/sim"
)

// account is a world and an operator's clients for it.
type account struct {
	*sim.World
	t   *testing.T
	elb *elb.Client
	clb *clb.Client
	asg *autoscaling.Client
	ec2 *ec2.Client
	ssm *ssm.Client
}

func open(t *testing.T, w *sim.World) account {
	t.Cleanup(w.Close)
	cfg := w.Config(sim.Operator)
	return account{w, t, elb.NewFromConfig(cfg), clb.NewFromConfig(cfg), autoscaling.NewFromConfig(cfg), ec2.NewFromConfig(cfg), ssm.NewFromConfig(cfg)}
}

// story runs in a world where every unconfirmed fact is false.
func story(t *testing.T, f func(a account)) {
	synctest.Test(t, func(t *testing.T) {
		f(open(t, sim.New(1, func(s *sim.Settings) { s.Facts = sim.Facts{} })))
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func codeOf(_ any, err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func is[T comparable](a account, what string, got, want T) {
	a.t.Helper()
	if got != want {
		a.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (a account) await(what string, done func() bool) {
	a.t.Helper()
	if !a.Await(a.Settings().Timings.Second*7200, done) {
		a.t.Fatalf("%s never happened:\n%v", what, a.Timeline())
	}
}

type nlb struct{ arn, dns, group, listener string }

// addNLB makes an internal NLB on 6443 that checks /readyz every five seconds.
func (a account) addNLB(name string, securityGroups ...string) nlb {
	ctx := a.t.Context()
	b := must(a.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &name, Type: "network", Scheme: "internal", Subnets: a.VPC.Private, SecurityGroups: securityGroups,
	})).LoadBalancers[0]
	g := must(a.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &a.VPC.ID, HealthCheckProtocol: "HTTPS", HealthCheckPath: new("/readyz"),
		HealthCheckIntervalSeconds: new(int32(5)), HealthCheckTimeoutSeconds: new(int32(4)),
	})).TargetGroups[0]
	l := must(a.elb.CreateListener(ctx, listenerTo(*b.LoadBalancerArn, *g.TargetGroupArn))).Listeners[0]
	must(a.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: b.LoadBalancerArn, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}},
	}))
	return nlb{*b.LoadBalancerArn, *b.DNSName, *g.TargetGroupArn, *l.ListenerArn}
}

func listenerTo(balancer, group string) *elb.CreateListenerInput {
	return &elb.CreateListenerInput{
		LoadBalancerArn: &balancer, Protocol: "TCP", Port: new(int32(6443)), DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: &group}},
	}
}

// addClassic makes an internal Classic balancer named old.
func (a account) addClassic() (dns string) {
	return *must(a.clb.CreateLoadBalancer(a.t.Context(), &clb.CreateLoadBalancerInput{
		LoadBalancerName: new("old"), Scheme: new("internal"), Subnets: a.VPC.Private, SecurityGroups: []string{a.VPC.NodeSecurityGroup},
		Listeners: []clbtypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
	})).DNSName
}

func targets(ids ...string) (out []elbtypes.TargetDescription) {
	for _, id := range ids {
		out = append(out, elbtypes.TargetDescription{Id: &id})
	}
	return out
}

func (a account) register(group string, ids ...string) string {
	return codeOf(a.elb.RegisterTargets(a.t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: targets(ids...)}))
}

func (a account) deregister(group string, ids ...string) {
	must(a.elb.DeregisterTargets(a.t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &group, Targets: targets(ids...)}))
}

func (a account) health(group, id string) string {
	out := must(a.elb.DescribeTargetHealth(a.t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &group, Targets: targets(id)}))
	return string(out.TargetHealthDescriptions[0].TargetHealth.State)
}

// serving makes an NLB with three healthy nodes, registered by hand.
func (a account) serving(securityGroups ...string) (nlb, []string) {
	b, nodes := a.addNLB("api", securityGroups...), a.AddGroup(sim.Group{Name: "cp", Size: 3})
	is(a, "register", a.register(b.group, nodes...), "ok")
	time.Sleep(6 * time.Minute)
	return b, nodes
}

func (a account) put(name, text string) string {
	return codeOf(a.ssm.PutParameter(a.t.Context(), &ssm.PutParameterInput{Name: &name, Value: &text, Type: "String", Overwrite: new(true)}))
}

func TestRealTimeWithAnOutsideProbe(t *testing.T) {
	a := open(t, sim.New(1, func(s *sim.Settings) { s.Timings = s.Timings.Faster(1000) }))
	a.Probe(func(target sim.Target, check sim.HealthCheck) bool {
		return target.IP == "127.0.0.2" && check.Port == "6443"
	})
	b := a.addNLB("api")
	a.register(b.group, a.AddGroup(sim.Group{Name: "cp", Size: 2, IPs: []string{"127.0.0.2", "127.0.0.3"}})...)
	a.await("routing to the one node that answers", func() bool {
		routes := a.Routes(b.dns, 6443)
		return len(routes) == 1 && routes[0].IP == "127.0.0.2" && routes[0].State == "healthy"
	})
}

func TestDumpIgnoresGeneratedIDs(t *testing.T) {
	story(t, func(a account) {
		empty, b := a.Dump(), a.addNLB("api")
		first := a.Dump()
		must(a.elb.DeleteLoadBalancer(a.t.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &b.arn}))
		is(a, "an orphaned target group goes unseen", a.Dump() == empty, false)
		time.Sleep(time.Minute)
		must(a.elb.DeleteTargetGroup(a.t.Context(), &elb.DeleteTargetGroupInput{TargetGroupArn: &b.group}))
		is(a, "after deleting", a.Dump(), empty)
		is(a, "the same ARN again", a.addNLB("api").arn == b.arn, false)
		is(a, "after making it again", a.Dump(), first)
	})
}
