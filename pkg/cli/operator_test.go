package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/cli/probe"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

// operator runs the command in a simulated account, under the policies that the stack synthesises for it.
type operator struct {
	*rig.Rig
	env     map[string]string
	machine probe.Machine
	// These three hold for the next run alone.
	stdin    io.Reader
	typing   bool
	terminal bool
	// ctx, if set, is that of each run, which a test can end as Ctrl-C would.
	ctx context.Context
}

// readOnly are the commands that the reader's policy must be enough for.
var readOnly = []string{"plan", "status", "doctor", "history", "get", "wait", "--list", "__complete"}

func operate(t *testing.T, story func(*operator), settings ...func(*sim.Settings)) {
	t.Helper()
	operateSeeded(t, 1, story, settings...)
}

func operateSeeded(t *testing.T, seed uint64, story func(*operator), settings ...func(*sim.Settings)) {
	t.Helper()
	rig.Run(t, seed, func(r *rig.Rig) {
		for _, role := range []string{"reader", "operator"} {
			r.Check(r.Restrict("cli/"+role, policies.Full().Policy(role, r.Zone)))
		}
		story(&operator{Rig: r, env: map[string]string{}})
	}, settings...)
}

type result struct {
	code           int
	stdout, stderr string
}

func (o *operator) run(args ...string) result {
	caller := "cli/operator"
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(readOnly, arg) }) {
		caller = "cli/reader"
	}
	var stdout, stderr strings.Builder
	code := run(cmp.Or(o.ctx, o.T.Context()), args, environment{
		stdin: cmp.Or(o.stdin, io.Reader(strings.NewReader(""))), stdout: &stdout, stderr: &stderr,
		stdinTerminal: o.typing, stdoutTerminal: o.terminal, stderrTerminal: o.terminal,
		getenv: func(key string) string { return o.env[key] }, machine: o.machine,
		loadAWS: func(context.Context, string, string) (aws.Config, error) {
			return o.Config(cmp.Or(o.env["CALLER"], caller)), nil
		},
	})
	o.stdin, o.typing, o.terminal = nil, false, false
	return result{code, stdout.String(), stderr.String()}
}

// offline runs a command that must not need AWS.
func offline(t *testing.T, stdin io.Reader, args ...string) result {
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, environment{
		stdin: stdin, stdout: &stdout, stderr: &stderr, getenv: func(string) string { return "" },
		loadAWS: func(context.Context, string, string) (aws.Config, error) {
			t.Error("the command asked for AWS")
			return aws.Config{}, errors.New("offline")
		},
	})
	return result{code, stdout.String(), stderr.String()}
}

func (o *operator) point(name string, at sim.Balancer) {
	rig.Must(o.Route53.ChangeResourceRecordSets(o.T.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &o.Zone, ChangeBatch: &r53types.ChangeBatch{Changes: []r53types.Change{{
			Action: r53types.ChangeActionUpsert, ResourceRecordSet: &r53types.ResourceRecordSet{
				Name: &name, Type: r53types.RRTypeA, AliasTarget: &r53types.AliasTarget{DNSName: &at.DNSName, HostedZoneId: &at.HostedZone},
			},
		}}},
	}))
}

// otherNLB makes a balancer as another tool would, with AWS's defaults. Its target group has the same name.
func (o *operator) otherNLB(name string, nodes ...string) sim.Balancer {
	ctx := o.T.Context()
	firewall := o.AddSecurityGroup(sim.SecurityGroup{Name: name, Ingress: []sim.Rule{sim.TCP(6443, o.VPC.CIDR)}})
	b := rig.Must(o.ELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &name, Type: "network", Scheme: "internal", Subnets: o.VPC.Private, SecurityGroups: []string{firewall},
	})).LoadBalancers[0]
	g := rig.Must(o.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &o.VPC.ID})).TargetGroups[0]
	time.Sleep(time.Minute) // until reads find both
	rig.Must(o.ELB.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: b.LoadBalancerArn, Protocol: "TCP", Port: new(int32(6443)),
		DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: g.TargetGroupArn}},
	}))
	for _, id := range nodes {
		rig.Must(o.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: g.TargetGroupArn, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
	}
	time.Sleep(10 * time.Minute)
	live, _ := o.Balancer(name)
	return live
}

// otherClassic makes a Classic balancer as kOps would, attached to the nodes' group.
func (o *operator) otherClassic(name string) sim.Balancer {
	ctx := o.T.Context()
	firewall := o.AddSecurityGroup(sim.SecurityGroup{Name: name + "-classic", Ingress: []sim.Rule{sim.TCP(443, o.VPC.CIDR)}})
	rig.Must(o.Classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: &name, Scheme: new("internal"), Subnets: o.VPC.Private, SecurityGroups: []string{firewall},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 443, InstancePort: new(int32(6443))}},
	}))
	rig.Must(o.AutoScaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: new(rig.Group), LoadBalancerNames: []string{name}}))
	time.Sleep(10 * time.Minute)
	live, _ := o.Balancer(name)
	return live
}
