package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// externalNLB is someone else's balancer, with one listener and its target group.
type externalNLB struct{ arn, dnsName, listener, group string }

func addExternalNLB(r *rig.Rig, name string, offered bool) externalNLB {
	ctx := r.T.Context()
	var tags []elbtypes.Tag
	if offered {
		tags = []elbtypes.Tag{{Key: new(names.TagAllow), Value: new("fairlead")}}
	}
	b := rig.Must(r.ELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{Name: &name, Type: "network", Scheme: "internal", Subnets: r.VPC.Private})).LoadBalancers[0]
	g := rig.Must(r.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &r.VPC.ID, Tags: tags})).TargetGroups[0]
	l := rig.Must(r.ELB.CreateListener(ctx, &elb.CreateListenerInput{LoadBalancerArn: b.LoadBalancerArn, Protocol: "TCP", Port: new(int32(6443)),
		DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: g.TargetGroupArn}}})).Listeners[0]
	rig.Must(r.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: b.LoadBalancerArn,
		Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}}}))
	time.Sleep(10 * time.Second)
	return externalNLB{*b.LoadBalancerArn, *b.DNSName, *l.ListenerArn, *g.TargetGroupArn}
}

func addExternalClassic(r *rig.Rig, name string) (dnsName string) {
	ctx := r.T.Context()
	group := r.AddSecurityGroup(sim.SecurityGroup{Name: name, Ingress: []sim.Rule{sim.TCP(6443, r.VPC.CIDR)}})
	out := rig.Must(r.Classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: &name, Scheme: new("internal"), Subnets: r.VPC.Private, SecurityGroups: []string{group},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
		Tags:      []classictypes.Tag{{Key: new(names.TagAllow), Value: new("fairlead")}},
	}))
	rig.Must(r.Classic.ModifyLoadBalancerAttributes(ctx, &classic.ModifyLoadBalancerAttributesInput{LoadBalancerName: &name,
		LoadBalancerAttributes: &classictypes.LoadBalancerAttributes{CrossZoneLoadBalancing: &classictypes.CrossZoneLoadBalancing{Enabled: true}}}))
	time.Sleep(10 * time.Second)
	return *out.DNSName
}

// addExternalTarget registers someone else's instance.
func addExternalTarget(r *rig.Rig, group string) string {
	id := r.AddInstance(sim.Instance{})
	rig.Must(r.ELB.RegisterTargets(r.T.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
	return id
}

func TestExternalPoolsGetNodesFromTheFirstPassAndAreToldFromOurOwn(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes, theirs := r.Nodes(3), addExternalNLB(r, "theirs", true)
		legacy := addExternalClassic(r, "legacy")
		stranger := addExternalTarget(r, theirs.group)
		before, _ := r.TargetGroup(theirs.group)
		cluster := strings.Repeat("a-long-name.", 8) + "example.com"
		r.PutFor(cluster, fmt.Sprintf("%sexternal: [{targetGroupArn: %q}, {classic: legacy}]", rig.Minimal, theirs.group))
		for _, pool := range []string{theirs.group, "legacy"} {
			awaitState(r, 10*time.Second, pool, nodes[2], "initial", "unused")
		}
		time.Sleep(10 * time.Minute)
		if s := r.StatusOf(cluster); !s.Converged || !s.Ready || len(s.Findings) > 0 || len(s.External) != 2 || len(s.Balancers) != 1 {
			r.T.Fatalf("the status is %+v", s)
		}
		r.Silent()

		clients := []*sim.Traffic{r.Connect(sim.Client{Name: theirs.dnsName}), r.Connect(sim.Client{Name: legacy})}
		r.Replace(nodes[0])
		awaitSettled(r)
		awaitOnly(r, theirs.group, append(inServiceIDs(r), stranger)...)
		awaitOnly(r, "legacy", inServiceIDs(r)...)
		for _, client := range clients {
			r.Unbroken(client)
		}
		allHooksReleased(r)
		after, _ := r.TargetGroup(theirs.group)
		if after.Targets = before.Targets; fmt.Sprint(after) != fmt.Sprint(before) {
			r.T.Errorf("their target group was %+v, and is %+v", before, after)
		}
	})
}

// Any look plans the whole membership, so each function may have to do the other's half.
func TestAnyOneFunctionMendsAllOfMembership(t *testing.T) {
	for _, f := range rig.Functions {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			rig.Run(t, 2, func(r *rig.Rig) {
				nodes := r.AddGroup(sim.Group{Name: rig.Group, Size: 3, WarmPool: 1, Tags: rig.Consent()})
				lone := r.AddInstance(sim.Instance{Node: sim.Node{Tags: rig.Consent()}})
				addExternalClassic(r, "legacy")
				r.Boot("nodes: {autoScalingGroups: [cp], instanceIds: [" + lone + "]}\nloadBalancers: [{name: api}]\nexternal: [{classic: legacy}]")
				r.Stack.Stop()
				r.Stop(lone)
				r.Retire(nodes[0])
				added := scaleOutByOne(r, rig.Group)
				time.Sleep(time.Minute)
				var payload []byte
				if state, ok := map[events.Function]string{events.Register: "running", events.Deregister: "stopped"}[f]; ok {
					payload = fmt.Appendf(nil, `{"source":"aws.ec2","detail-type":"EC2 Instance State-change Notification","detail":{"instance-id":%q,"state":%q}}`, lone, state)
					r.Check(r.Stack.Invoke(f, []byte(strings.Replace(string(payload), lone, added, 1))))
				}
				r.Check(r.Stack.Invoke(f, payload))
				for _, pool := range []string{apiPool(r).Name, "legacy"} {
					awaitState(r, 0, pool, added, "initial", "unhealthy", "healthy")
					awaitState(r, 0, pool, nodes[0], "draining", "")
					awaitState(r, 0, pool, lone, "draining", "")
				}
			})
		})
	}
}

func TestAnExternalPortIsOverriddenAndMovedWithoutAGap(t *testing.T) {
	t.Parallel()
	rig.Run(t, 3, func(r *rig.Rig) {
		nodes, theirs := r.Nodes(2), addExternalNLB(r, "theirs", true)
		const spec = "nodes: {autoScalingGroups: [cp]}\nexternal: [{targetGroupArn: %q, port: %d}]"
		r.Boot(fmt.Sprintf(spec, theirs.group, 8443))
		client := r.Connect(sim.Client{Name: theirs.dnsName})
		onPort := func(port int32) {
			awaitThat(r, 15*time.Minute, fmt.Sprint("only port ", port), func() bool {
				g, _ := r.TargetGroup(theirs.group)
				return !slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.Port != port })
			})
		}
		onPort(8443)
		r.Putf(spec, theirs.group, 9443)
		onPort(9443)
		awaitOnly(r, theirs.group, nodes...)
		r.Retire(nodes[0])
		awaitSettled(r)
		awaitOnly(r, theirs.group, nodes[1])
		r.Unbroken(client)
	})
}

func TestAttachLeavesExternalPoolsToTheGroupAndFollowsTheSelectors(t *testing.T) {
	t.Parallel()
	rig.Run(t, 4, func(r *rig.Rig) {
		nodes, theirs := r.Nodes(2), addExternalNLB(r, "theirs", true)
		addExternalClassic(r, "legacy")
		const spec = "nodes: {autoScalingGroups: [%s]}\nexternal: [{targetGroupArn: %q, attach: true}, {classic: legacy, attach: true}]"
		attached := func(group string) int {
			g, _ := r.Group(group)
			return len(g.TargetGroups) + len(g.Classics)
		}
		r.Boot(fmt.Sprintf(spec, rig.Group, theirs.group))
		start, client := time.Now(), r.Connect(sim.Client{Name: theirs.dnsName})
		r.Replace(nodes[0])
		awaitSettled(r)
		awaitOnly(r, theirs.group, inServiceIDs(r)...)
		if writes := slices.DeleteFunc(r.Writes(start), func(c sim.Call) bool { return c.Service == sim.AutoScaling || c.Service == sim.SSM }); attached(rig.Group) != 2 || len(writes) > 0 {
			r.T.Errorf("%d pools are attached, and Fairlead sent %v", attached(rig.Group), writes)
		}

		green := r.AddGroup(sim.Group{Name: "green", Size: 2, Tags: rig.Consent()})
		r.Putf(spec, "green", theirs.group)
		awaitOnly(r, theirs.group, green...)
		awaitOnly(r, "legacy", green...)
		r.Converge()
		if attached(rig.Group) != 0 || attached("green") != 2 {
			r.T.Errorf("the groups are %+v", r.Groups())
		}
		r.Unbroken(client)
		r.Silent()
	})
}

func TestADroppedExternalPoolKeepsItsNodesUntilItIsOutOfUse(t *testing.T) {
	for _, attach := range []bool{false, true} {
		t.Run(fmt.Sprint("attach ", attach), func(t *testing.T) {
			t.Parallel()
			rig.Run(t, 5, func(r *rig.Rig) {
				nodes, theirs := r.Nodes(3), addExternalNLB(r, "theirs", true)
				stranger := addExternalTarget(r, theirs.group)
				r.Boot(fmt.Sprintf("%sexternal: [{targetGroupArn: %q, attach: %t}]", rig.Minimal, theirs.group, attach))
				r.Put(rig.Minimal)
				r.Finding(finding.RemovalBlocked)
				r.Stack.EmptyTable()
				time.Sleep(2 * time.Minute)
				awaitOnly(r, theirs.group, nodes[0], nodes[1], nodes[2], stranger)

				rig.Must(r.ELB.DeleteListener(r.T.Context(), &elb.DeleteListenerInput{ListenerArn: &theirs.listener}))
				for _, id := range nodes {
					awaitState(r, 10*time.Minute, theirs.group, id, "")
				}
				awaitState(r, 0, theirs.group, stranger, "unused")
				time.Sleep(2 * time.Minute)
				if s := r.Converge(); len(s.External)+len(s.Findings) > 0 {
					r.T.Errorf("it is not forgotten: %+v", s)
				}
				r.Silent()
			})
		})
	}
}

func TestANodeIsNotReleasedWhileAnExternalPoolsTagsCannotBeRead(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes, theirs := r.Nodes(3), addExternalNLB(r, "theirs", true)
		r.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [cp], steps: none, maxUnavailable: 3}\nexternal: [{targetGroupArn: %q}]", theirs.group))
		remove := r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "DescribeTags" {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		r.Replace(nodes[0])
		time.Sleep(4 * time.Minute)
		if !isRunning(r, nodes[0]) {
			r.T.Error("the node was ended while it still served")
		}
		remove()
		awaitSettled(r)
	})
}
