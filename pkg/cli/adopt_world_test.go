package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// layout is a balancer as another tool builds it. Its name is "theirs".
type layout struct {
	alb, public, noSecurityGroup, crossZone bool
	listeners                               []theirListener
}

// theirListener has a target group of its own, unless it shares that of an earlier port.
type theirListener struct {
	port, shares int32
	// groupPort is the target group's own, and targetPort where the nodes are registered. Each defaults to the one before.
	groupPort, targetPort int32
	// protocol defaults to TCP, and groupProtocol to protocol.
	protocol, groupProtocol string
	byIP, httpsCheck        bool
	nodes                   []string
	// strayPort, if set, is the port of the last node.
	strayPort  int32
	attachTo   []string
	attributes map[string]string
}

func certificateARN(n int) *string {
	return new(fmt.Sprintf("arn:aws:acm:us-east-1:123456789012:certificate/12345678-1234-1234-1234-%012d", n))
}

// build makes the balancer, points api.example.com at it, and waits until it serves.
func (o *operator) build(want layout) sim.Balancer {
	ctx := o.T.Context()
	create := &elb.CreateLoadBalancerInput{Name: new("theirs"), Type: "network", Scheme: "internal", Subnets: o.VPC.Private}
	if want.alb {
		create.Type = "application"
	}
	if want.public {
		create.Scheme, create.Subnets = "internet-facing", o.VPC.Public
	}
	if !want.noSecurityGroup {
		var rules []sim.Rule
		for _, l := range want.listeners {
			rules = append(rules, sim.TCP(l.port, "0.0.0.0/0"))
		}
		create.SecurityGroups = []string{o.AddSecurityGroup(sim.SecurityGroup{Name: "theirs", Ingress: rules})}
	}
	arn := rig.Must(o.ELB.CreateLoadBalancer(ctx, create)).LoadBalancers[0].LoadBalancerArn
	groups := map[int32]*string{}
	for _, l := range want.listeners {
		if groups[l.port] = groups[l.shares]; l.shares == 0 {
			groups[l.port] = o.createTargetGroup(l)
		}
	}
	time.Sleep(time.Minute) // until reads find them
	if want.crossZone && !want.alb {
		rig.Must(o.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: arn, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}},
		}))
	}
	for _, l := range want.listeners {
		input := &elb.CreateListenerInput{
			LoadBalancerArn: arn, Port: &l.port, Protocol: elbtypes.ProtocolEnum(cmp.Or(l.protocol, "TCP")),
			DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: groups[l.port]}},
		}
		if l.protocol == "TLS" || l.protocol == "HTTPS" {
			input.Certificates = []elbtypes.Certificate{{CertificateArn: certificateARN(0)}}
		}
		rig.Must(o.ELB.CreateListener(ctx, input))
		o.fill(groups[l.port], l)
	}
	time.Sleep(7 * time.Minute)
	live := o.theirs()
	o.point("api.example.com", live)
	return live
}

func (o *operator) theirs() sim.Balancer {
	o.T.Helper()
	live, exists := o.Balancer("theirs")
	if !exists {
		o.T.Fatal("the balancer is gone")
	}
	return live
}

func (o *operator) createTargetGroup(l theirListener) *string {
	input := &elb.CreateTargetGroupInput{
		Name: new(fmt.Sprint("theirs-", l.port)), Protocol: elbtypes.ProtocolEnum(cmp.Or(l.groupProtocol, l.protocol, "TCP")),
		Port: new(cmp.Or(l.groupPort, l.port)), VpcId: &o.VPC.ID,
	}
	if l.byIP {
		input.TargetType = "ip"
	}
	if l.httpsCheck {
		input.HealthCheckProtocol, input.HealthCheckPath = "HTTPS", new("/healthz")
	}
	return rig.Must(o.ELB.CreateTargetGroup(o.T.Context(), input)).TargetGroups[0].TargetGroupArn
}

func (o *operator) fill(group *string, l theirListener) {
	ctx := o.T.Context()
	for _, key := range slices.Sorted(maps.Keys(l.attributes)) {
		rig.Must(o.ELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: group, Attributes: []elbtypes.TargetGroupAttribute{{Key: &key, Value: new(l.attributes[key])}},
		}))
	}
	for _, name := range l.attachTo {
		rig.Must(o.AutoScaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &name, TargetGroupARNs: []string{*group}}))
	}
	for i, id := range l.nodes {
		target := elbtypes.TargetDescription{Id: &id, Port: new(cmp.Or(l.targetPort, l.groupPort, l.port))}
		if instance, _ := o.Instance(id); l.byIP {
			target.Id = &instance.IP
		}
		if i == len(l.nodes)-1 && l.strayPort != 0 {
			target.Port = &l.strayPort
		}
		rig.Must(o.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: []elbtypes.TargetDescription{target}}))
	}
}

// loneNodes adds an instance in each zone.
func (o *operator) loneNodes(node sim.Node) (ids []string) {
	for _, zone := range []string{sim.ZoneA, sim.ZoneB, sim.ZoneC} {
		ids = append(ids, o.AddInstance(sim.Instance{Zone: zone, Node: node}))
	}
	return ids
}

// ownMarks matches the lines of a dump that hold Fairlead's own tags and hooks.
var ownMarks = regexp.MustCompile(`(?m)^.* (tag fairlead:|attribute deletion_protection|hook \{Name:fairlead-).*\n`)

// configuration is every balancer, listener, target, attribute, attachment, rule and record, without Fairlead's tags and hooks.
func (o *operator) configuration() string { return ownMarks.ReplaceAllString(o.Dump(), "") }

func (o *operator) stillConfigured(before string) {
	o.T.Helper()
	if diff := gocmp.Diff(strings.Split(before, "\n"), strings.Split(o.configuration(), "\n")); diff != "" {
		o.T.Errorf("the account has changed (-before +after):\n%s", diff)
	}
}

// mustRun fails the story unless the command succeeds.
func (o *operator) mustRun(stdin string, args ...string) result {
	o.T.Helper()
	o.stdin = strings.NewReader(stdin)
	got := o.run(args...)
	if got.code != 0 {
		o.T.Fatalf("fairlead %s: exit code %d\n%s\n%s\n%s", strings.Join(args, " "), got.code, stdin, got.stdout, got.stderr)
	}
	return got
}

func (o *operator) applySpec(text string) {
	o.T.Helper()
	o.mustRun(text, "apply", "prod", "-f", "-", "--yes")
}

// takeOver adopts the balancer and applies the printed spec, and fails if that changes anything or fails a connection.
func (o *operator) takeOver(flags ...string) result {
	o.T.Helper()
	before, clients := o.configuration(), o.connectToEachPort()
	adopted := o.mustRun("", append([]string{"adopt", "prod", "theirs", "--yes"}, flags...)...)
	o.applySpec(adopted.stdout)
	time.Sleep(2 * time.Minute)
	o.stillConfigured(before)
	for _, client := range clients {
		o.Unbroken(client)
	}
	return adopted
}

func (o *operator) connectToEachPort() (clients []*sim.Traffic) {
	live := o.theirs()
	for _, l := range live.Listeners {
		clients = append(clients, o.Connect(sim.Client{Name: live.DNSName, Port: l.Port, Every: 3 * time.Second}))
	}
	return clients
}

// takenPorts lists the listeners that carry an ownership tag.
func (o *operator) takenPorts() (ports []int32) {
	for _, l := range o.theirs().Listeners {
		if l.Tags[names.TagCluster] != "" {
			ports = append(ports, l.Port)
		}
	}
	return ports
}
