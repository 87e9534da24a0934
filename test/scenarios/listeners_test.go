package scenarios

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestAnExtraListenerComesAndGoesBesideTheAPI(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		nodes := e.start("deletionProtection: false")
		before, client := e.Dump(), e.client(sim.Client{})
		e.apply("extraListeners: [{port: 443, targetPort: 8443}]")
		e.same("the target port", e.listener(443).TargetGroup.Port, int32(8443))
		e.same("its nodes", e.healthy(e.listener(443).TargetGroup), nodes)

		e.store("")
		e.finds(finding.RemovalBlocked, "listener/api:443")
		e.admits(sim.Client{Port: 443}, true)

		e.apply("deletionProtection: false")
		e.same("the account", e.Dump(), before)
		e.Unbroken(client)
		e.Silent()
	})
}

func TestTLSEndsBesideAPassthroughPort(t *testing.T) {
	runEditor(t, func(e *editor) {
		const fields = "extraListeners: [{port: 443, targetPort: 6443, protocol: TLS, certificate: %q, %s}]"
		const strict = "ELBSecurityPolicy-TLS13-1-3-2021-06"
		settings := func() [3]string {
			l := e.listener(443)
			return [3]string{l.TargetGroup.Protocol, l.Certificate, l.SSLPolicy}
		}
		e.start(fields, e.certificate("old"), "")
		e.same("TLS", settings(), [3]string{"TLS", e.certificate("old"), "ELBSecurityPolicy-TLS13-1-2-2021-06"})
		e.same("passthrough", e.listener(6443).Protocol, "TCP")
		client := e.client(sim.Client{Port: 443})
		e.apply(fields, e.certificate("new"), "sslPolicy: "+strict)
		e.same("TLS", settings(), [3]string{"TLS", e.certificate("new"), strict})
		e.undone(func() {
			rig.Must(e.ELB.ModifyListener(e.T.Context(), &elb.ModifyListenerInput{
				ListenerArn: new(e.listener(443).ARN), Certificates: []elbtypes.Certificate{{CertificateArn: new(e.certificate("old"))}},
			}))
		})
		e.Unbroken(client)
	})
}

func TestARefusedCertificateIsAFindingAboutThatListenerAlone(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.Nodes(3)
		e.store(`extraListeners: [{port: 443, protocol: TLS, certificate: "arn:aws:acm:eu-west-1:123456789012:certificate/elsewhere"}]`)
		time.Sleep(8 * time.Minute)
		e.finds(finding.WriteFailed, "listener/api:443", "CertificateNotFound")
		e.reports(finding.WriteFailed)
		e.admits(sim.Client{}, true)
	})
}

func TestARefusedAttributeHoldsUpNeitherTheOthersNorTheListener(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.Nodes(3)
		e.store(`attributes: {no.such.thing: "1", zonal_shift.config.enabled: true},
			listeners: [{port: 6443, targetGroupAttributes: {no.such.thing: "1", stickiness.enabled: true}}]`)
		time.Sleep(8 * time.Minute)
		e.finds(finding.WriteFailed, "balancer/api", "no.such.thing")
		e.finds(finding.WriteFailed, "target-group/", "no.such.thing")
		e.same("zonal shift", e.api().Attributes["zonal_shift.config.enabled"], "true")
		e.same("stickiness", e.pool().Attributes["stickiness.enabled"], "true")
		e.admits(sim.Client{}, true)
		e.apply("")
	})
}

func TestDroppedAttributesGoBackToWhatTheyWere(t *testing.T) {
	runEditor(t, func(e *editor) {
		const policy, least = "dns_record.client_routing_policy", "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count"
		e.start("")
		before, client := e.Dump(), e.client(sim.Client{})
		e.apply(`attributes: {%s: availability_zone_affinity, zonal_shift.config.enabled: false},
			listeners: [{port: 6443, idleTimeout: 1h, targetGroupAttributes: {%s: 2}}]`, policy, least)
		e.same("attributes", [3]string{e.api().Attributes[policy], e.listener(6443).Attributes["tcp.idle_timeout.seconds"], e.pool().Attributes[least]},
			[3]string{"availability_zone_affinity", "3600", "2"})
		e.undone(func() {
			e.setBalancerAttribute("zonal_shift.config.enabled", "true")
			e.setPoolAttribute(least, "1")
			rig.Must(e.ELB.ModifyListenerAttributes(e.T.Context(), &elb.ModifyListenerAttributesInput{
				ListenerArn: new(e.listener(6443).ARN), Attributes: []elbtypes.ListenerAttribute{{Key: new("tcp.idle_timeout.seconds"), Value: new("60")}},
			}))
		})
		e.apply("")
		e.same("the account", e.Dump(), before)
		e.Unbroken(client)

		e.setBalancerAttribute(policy, "availability_zone_affinity") // no longer the spec's
		e.Silent()
		for _, line := range e.Log() {
			if line.Result == "failed" {
				e.T.Errorf("a write failed on the way: %s", line.Raw)
			}
		}
	})
}

func TestAnAttributeThatCanOnlyRiseIsNotLowered(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("attributes: {secondary_ips.auto_assigned.per_subnet: 2}")
		e.store("")
		e.finds(finding.ImmutableChange, "secondary_ips.auto_assigned.per_subnet")
		e.Silent()
		e.apply("attributes: {secondary_ips.auto_assigned.per_subnet: 3}")
	})
}

func TestAHealthCheckGoesFromTCPToHTTPSAndBackInPlace(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("healthCheck: {protocol: TCP}")
		before, client := e.pool(), e.client(sim.Client{})
		e.apply("healthCheck: {interval: 10s, codes: 200-299}")
		e.same("the check", e.pool().HealthCheck,
			sim.HealthCheck{Protocol: "HTTPS", Port: "traffic-port", Path: "/readyz", Codes: "200-299", Interval: 10, Timeout: 4, Healthy: 2, Unhealthy: 3})
		e.apply("healthCheck: {protocol: TCP}")
		e.same("the check", e.pool().HealthCheck, before.HealthCheck)
		e.same("the target group", e.pool().ARN, before.ARN)
		e.Unbroken(client)
		e.Silent()
	})
}

func TestAnIntervalInNanosecondsIsRefusedBeforeAnyCall(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.Nodes(3)
		since := time.Now()
		e.Put(e.spec("healthCheck: {interval: 10000000000}"))
		e.finds(finding.SpecInvalid, "healthCheck.interval", "5s", "300s")
		e.same("writes", len(e.Writes(since)), 0)
	})
}

func TestNodesThatAnswer401AreExplainedAndKept(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Unauthorized: true}})
		e.store("")
		e.finds(finding.NoHealthyTarget, "401", "protocol: TCP")
		e.Silent()
		e.same("targets", len(e.pool().Targets), 3)
		e.apply("healthCheck: {protocol: TCP}")
		e.same("healthy nodes", e.healthy(e.pool()), nodes)
	})
}

func TestAWatchOutlivesAFailedCheckButNotADrain(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		watch := e.client(sim.Client{LongLived: true})
		var node string
		for node = range watch.Counts().Served {
		}
		e.SetNode(node, func(n *sim.Node) { n.Unready = true })
		time.Sleep(2 * time.Minute)
		e.same("healthy nodes", len(e.healthy(e.pool())), 2)
		e.same("cuts in a graceful shutdown", watch.Counts().Cut, 0)

		e.SetNode(node, func(n *sim.Node) { n.Unready = false })
		time.Sleep(time.Minute)
		e.SetNode(node, func(n *sim.Node) { n.Tags = sim.Tags{"fairlead:exclude": "true"} })
		time.Sleep(8 * time.Minute)
		counts := e.Unbroken(watch)
		e.same("cuts, and connections to the drained node", [2]int{counts.Cut, counts.Served[node]}, [2]int{1, 1})
	})
}

func TestSomeoneElsesListenerStays(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("deletionProtection: false")
		rig.Must(e.ELB.CreateListener(e.T.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: new(e.api().ARN), Port: new(int32(8132)), Protocol: "TCP", DefaultActions: e.theirPool("theirs"),
		}))
		e.Silent()
		e.store("deletionProtection: false, extraListeners: [{port: 8132}]")
		e.finds(finding.ListenerConflict, "listener/api:8132")
		e.same("their listener's target group", e.listener(8132).TargetGroup.Name, "theirs")
	})
}

func TestIPTargetsOfBothFamiliesFollowARoll(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.nodes = "securityGroup: " + e.closedNodes(rig.Consent())
		e.apply("ipAddressType: dualstack, targetType: ip, extraListeners: [{port: 443, targetPort: 6443, targetIPType: ipv6}]")
		four, six := e.client(sim.Client{}), e.client(sim.Client{Port: 443, From: "2001:db8:1::99"})
		e.Replace(e.Members(rig.Group)[0].ID)
		time.Sleep(15 * time.Minute)
		e.settle()
		var v4, v6 []string
		for _, node := range e.Members(rig.Group) {
			v4, v6 = append(v4, node.IP), append(v6, node.IPv6)
		}
		e.same("IPv4 targets", e.healthy(e.pool()), v4)
		e.same("IPv6 targets", e.healthy(e.listener(443).TargetGroup), v6)
		e.Unbroken(four)
		e.Unbroken(six)
	})
}

func TestNodesOpenToIPv4AloneAreReportedForIPv6Targets(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.closedNodes(nil, sim.TCP(6443, e.VPC.CIDR))
		e.store("ipAddressType: dualstack, listeners: [{port: 6443, targetIPType: ipv6}]")
		e.finds(finding.NodePortClosed, "6443")
	})
}

func TestAnALBGetsTwoZonesAndKeepsQuietWatches(t *testing.T) {
	runEditor(t, func(e *editor) {
		const fields, idle = "type: alb, listeners: [{port: 6443, certificate: %q, %s}]", "idle_timeout.timeout_seconds"
		e.AddGroup(sim.Group{Name: rig.Group, Size: 2, Tags: rig.Consent(), Zones: []string{sim.ZoneC}})
		e.apply(fields, e.certificate("api"), "")
		e.same("zones", e.api().Zones, []string{sim.ZoneA, sim.ZoneC})
		e.same("settings", [3]string{e.api().Type, e.pool().Protocol, e.api().Attributes[idle]}, [3]string{"application", "HTTPS", "3600"})
		client := e.client(sim.Client{})
		e.apply(fields, e.certificate("api"), "idleTimeout: 10m")
		e.same("the idle timeout", e.api().Attributes[idle], "600")
		e.undone(func() { e.setBalancerAttribute(idle, "60") })
		e.Roll(sim.LaunchFirst)
		e.Unbroken(client)
	})
}
