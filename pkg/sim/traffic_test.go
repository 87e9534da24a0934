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
