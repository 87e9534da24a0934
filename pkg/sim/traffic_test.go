package sim_test

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/sim"
)

func TestRoutingLagsDeregistration(t *testing.T) {
	for wait, fails := range map[time.Duration]bool{time.Minute: true, 5 * time.Minute: false} {
		story(t, func(a account) {
			b, nodes := a.serving()
			client := a.Connect(sim.Client{Name: b.dns})
			a.deregister(b.group, nodes[0])
			time.Sleep(wait)
			a.Terminate(nodes[0])
			time.Sleep(5 * time.Minute)
			is(a, "failures when the node dies after "+wait.String(), client.Stop().Failed > 0, fails)
		})
	}
}

func TestHairpinFailsOnlyWithThePreservedAddress(t *testing.T) {
	for preserve, fails := range map[string]bool{"true": true, "false": false} {
		story(t, func(a account) {
			b, nodes := a.serving()
			a.setAttribute(b.group, "preserve_client_ip.enabled", preserve)
			client := a.Connect(sim.Client{Name: b.dns, From: nodes[0]})
			time.Sleep(time.Minute)
			is(a, "failures with preservation "+preserve, client.Stop().Failed > 0, fails)
		})
	}
}

func TestADrainCutsOnlyIfAsked(t *testing.T) {
	for terminate, cuts := range map[string]int{"true": 1, "false": 0} {
		story(t, func(a account) {
			b, _ := a.serving()
			a.setAttribute(b.group, "deregistration_delay.connection_termination.enabled", terminate)
			watch := a.Connect(sim.Client{Name: b.dns, LongLived: true})
			for node := range watch.Counts().Served {
				a.deregister(b.group, node)
			}
			time.Sleep(6 * time.Minute)
			is(a, "cuts", watch.Stop().Cut, cuts)
		})
	}
}

func TestRemovingAZoneStrandsItsTargets(t *testing.T) {
	story(t, func(a account) {
		b, nodes := a.serving()
		fresh, cached := a.Connect(sim.Client{Name: b.dns}), a.Connect(sim.Client{Name: b.dns, Cache: time.Hour})
		must(a.elb.SetSubnets(a.t.Context(), &elb.SetSubnetsInput{LoadBalancerArn: &b.arn, Subnets: a.VPC.Private[1:]}))
		time.Sleep(5 * time.Minute)
		is(a, "the zone's node", a.health(b.group, nodes[0]), "unused")
		is(a, "failures of a client that heeds the TTL", fresh.Stop().Failed, 0)
		is(a, "a client that keeps old addresses fails", cached.Stop().Failed > 0, true)
		is(a, "failures from the internet", a.Connect(sim.Client{Name: b.dns, From: sim.Internet}).Stop().Failed, 1)
	})
}

func TestAnALBServesIPv6AddressesAndSaysWhyACheckFails(t *testing.T) {
	story(t, func(a account) {
		ctx := a.t.Context()
		node, _ := a.Instance(a.AddInstance(sim.Instance{}))
		b := must(a.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
			Name: new("api"), Scheme: "internal", IpAddressType: "dualstack", Subnets: a.VPC.Private, SecurityGroups: []string{a.VPC.NodeSecurityGroup},
		})).LoadBalancers[0]
		group := must(a.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
			Name: new("api"), Protocol: "HTTPS", Port: new(int32(6443)), VpcId: &a.VPC.ID, TargetType: "ip", IpAddressType: "ipv6",
		})).TargetGroups[0].TargetGroupArn
		listener := listenerTo(*b.LoadBalancerArn, *group)
		is(a, "a TCP listener", codeOf(a.elb.CreateListener(ctx, listener)), "UnsupportedProtocol")
		listener.Protocol = "HTTP"
		must(a.elb.CreateListener(ctx, listener))
		is(a, "an address of the other family", a.register(*group, node.IP), "ValidationError")
		a.register(*group, node.IPv6)
		time.Sleep(5 * time.Minute)
		seen, _ := a.TargetGroup("api")
		is(a, "a check of /, which gives 404", seen.Targets[0].Reason, "Target.ResponseCodeMismatch")
		must(a.elb.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckPath: new("/readyz")}))
		time.Sleep(3 * time.Minute)
		is(a, "a check of /readyz", a.health(*group, node.IPv6), "healthy")
		is(a, "an IPv6 client's connections", a.Connect(sim.Client{Name: *b.DNSName, From: "2001:db8:1::9"}).Stop().Served[node.ID], 1)
		a.Terminate(node.ID)
		time.Sleep(10 * time.Minute)
		is(a, "the address of a terminated node", a.health(*group, node.IPv6), "unhealthy")
	})
}
