package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestAllowAdmitsEachKindOfSourceAndNobodyElse(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		bastions := e.AddSecurityGroup(sim.SecurityGroup{})
		bastion := e.AddInstance(sim.Instance{Node: sim.Node{SecurityGroups: []string{bastions}}})
		clients := map[string]string{"vpc": "10.0.255.10", "172.16.0.0/16": "172.16.0.9", e.AddPrefixList("192.168.0.0/24"): "192.168.0.9", bastions: bastion}
		e.Nodes(3)
		for source := range clients {
			e.apply("allow: [%s]", source)
			for other, from := range clients {
				e.admits(sim.Client{From: from}, other == source || source == "vpc" && from == bastion)
			}
		}
		own := e.firewall("")
		e.same("egress", own.Egress, []sim.Rule{sim.TCP(6443, e.VPC.CIDR)})
		e.same("the first rule", own.Ingress[0], sim.Rule{Protocol: "icmp", From: 3, To: 4, Peer: "0.0.0.0/0"})
	})
}

func TestEachPortMayHaveItsOwnAllow(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		e.start("scheme: internet-facing, allow: [203.0.113.0/24], extraListeners: [{port: 8132, allow: [natGateways]}]")
		e.admits(sim.Client{From: sim.Internet}, true)
		e.admits(sim.Client{}, false)
		e.admits(sim.Client{From: sim.Internet, Port: 8132}, false)
		e.admits(sim.Client{Port: 8132}, true)

		e.store("scheme: internet-facing, allow: [203.0.113.0/24], extraListeners: [{port: 8132, allow: []}]")
		e.finds(finding.ListenerPortClosed, "listener/api:8132")
	})
}

func TestASourceThatAWSRefusesShutsNobodyOut(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		e.start("")
		client := e.client(sim.Client{})
		e.store("allow: [pl-0123456789abcdef0], crossZone: false")
		e.finds(finding.WriteFailed, "security-group/api", "pl-0123456789abcdef0")
		e.same("the rest of the edit", e.api().Attributes["load_balancing.cross_zone.enabled"], "false")
		e.apply("allow: [10.0.128.0/17]")
		e.same("rules", e.tcpRules(e.firewall("").Ingress), []string{"6443 10.0.128.0/17"})
		e.Unbroken(client)
	})
}

func TestALongAllowListIsReplacedWithinTheRuleQuota(t *testing.T) {
	runEditor(t, func(e *editor) {
		offices := func(net int) (list []string) {
			for i := range 40 {
				list = append(list, fmt.Sprintf("172.%d.%d.0/24", net, i))
			}
			return list
		}
		e.start("allow: [vpc, %s]", strings.Join(offices(16), ", "))
		client := e.client(sim.Client{})
		e.apply("allow: [vpc, %s]", strings.Join(offices(17), ", "))
		e.Unbroken(client)
		e.admits(sim.Client{From: "172.17.9.1"}, true)
		e.admits(sim.Client{From: "172.16.9.1"}, false)
	})
}

func TestFurtherGroupsComeAndGoUnderTraffic(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.closedNodes(rig.Consent())
		e.nodes = "securityGroup: " + nodes
		further := e.AddSecurityGroup(sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(6443, "10.0.0.0/8")}})
		untouched := e.firewall(further)
		e.apply("")
		client := e.client(sim.Client{})
		e.apply("securityGroups: [%s]", further)
		e.same("groups", e.api().SecurityGroups, []string{e.firewall("").ID, further})

		e.apply("securityGroups: [%s], allow: []", further)
		e.same("groups", e.api().SecurityGroups, []string{further})
		e.same("its own group", e.firewall("").ID, "")
		e.same("the nodes' rules", e.tcpRules(e.firewall(nodes).Ingress), []string{"6443 " + further})

		e.apply("")
		e.same("groups", e.api().SecurityGroups, []string{e.firewall("").ID})
		e.same("the further group", e.firewall(further), untouched)
		e.Unbroken(client)
		e.Silent()
	})
}

func TestAMistypedFurtherGroupDetachesNothing(t *testing.T) {
	runEditor(t, func(e *editor) {
		const typo = "securityGroups: [sg-0123456789abcdef0]"
		further := e.AddSecurityGroup(sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(6443, "172.16.0.0/16")}})
		e.Nodes(3)
		e.store(typo)
		e.settle(finding.SourceUnresolved)
		e.apply("securityGroups: [%s]", further)
		client := e.client(sim.Client{From: "172.16.0.9"})
		e.store(typo)
		e.settle(finding.SourceUnresolved)
		e.Silent()
		e.Unbroken(client)
	})
}

func TestAnNLBBornWithoutGroupsNeverGetsAny(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.closedNodes(rig.Consent())
		e.nodes = "securityGroup: " + nodes
		rig.Must(e.ELB.CreateLoadBalancer(e.T.Context(), &elb.CreateLoadBalancerInput{ // as adopt leaves it
			Name: new("adopted"), Type: "network", Scheme: "internal", Subnets: e.VPC.Private, Tags: []elbtypes.Tag{
				{Key: new(names.TagDeployment), Value: new(string(names.Default))}, {Key: new(names.TagCluster), Value: new(rig.Cluster)}, {Key: new(names.TagBalancer), Value: new("api")},
			},
		}))
		time.Sleep(time.Minute)
		e.apply("awsName: adopted, allow: []")
		e.same("the nodes' rules", e.tcpRules(e.firewall(nodes).Ingress), []string{"6443 " + e.VPC.CIDR})
		e.store("awsName: adopted, extraListeners: [{port: 8132}]")
		e.settle(finding.ImmutableChange)
		e.finds(finding.ImmutableChange, "security groups", "replaces: {loadBalancer: api}")
		e.same("groups", len(e.api().SecurityGroups), 0)
		e.admits(sim.Client{Port: 8132}, true)
		e.Silent()
	})
}

func TestAnNLBThatCannotLoseItsLastGroupStillReachesNewPorts(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		e.start("")
		client := e.client(sim.Client{})
		e.store("allow: [], healthCheck: {port: 10259}")
		time.Sleep(5 * time.Minute)
		e.settle(finding.ImmutableChange)
		e.same("the probe port", e.pool().HealthCheck.Port, "10259")
		e.Unbroken(client)
	})
}

func TestAnAllowMeantForAnInternalBalancerNeverOpensAPublicOne(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("scheme: internet-facing, allow: [203.0.113.0/24]")
		e.store("scheme: internal, allow: [0.0.0.0/0]")
		e.settle(finding.ImmutableChange)
		e.admits(sim.Client{From: sim.Internet}, true)
		e.admits(sim.Client{From: "198.51.100.1"}, false)
	})
}

func TestRulesOnTheNodesGroupLeaveOthersAlone(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		const ssh = "22 172.16.0.0/16"
		nodes := e.closedNodes(rig.Consent(), sim.TCP(22, "172.16.0.0/16"))
		e.nodes = "securityGroup: " + nodes
		e.apply("deletionProtection: false, extraListeners: [{port: 8132, healthCheck: {port: 8133}}]")
		own := e.firewall("").ID
		e.same("rules", e.tcpRules(e.firewall(nodes).Ingress), []string{ssh, "6443 " + own, "8132 " + own, "8133 " + own})
		e.undone(func() { e.setRule(false, nodes, 8132, own) })

		client := e.client(sim.Client{})
		e.setRule(true, nodes, 10250, own)
		e.apply("deletionProtection: false")
		e.same("rules", e.tcpRules(e.firewall(nodes).Ingress), []string{ssh, "6443 " + own, "10250 " + own})

		e.nodes = ""
		e.store("")
		e.finds(finding.RemovalBlocked, nodes, "tcp 6443")
		e.setRule(true, nodes, 6443, e.VPC.CIDR)
		e.settle()
		e.same("rules", e.tcpRules(e.firewall(nodes).Ingress), []string{ssh, "6443 " + e.VPC.CIDR, "10250 " + own})
		e.Unbroken(client)
		e.Silent()
	})
}

func TestAClosedNodeGroupIsReportedAndOpenedOnlyWithConsent(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.closedNodes(nil)
		e.store("")
		e.finds(finding.NodePortClosed, "6443", "nodes.securityGroup")
		e.nodes = "securityGroup: " + nodes
		e.store("")
		e.finds(finding.ConsentMissing, nodes, "fairlead allow prod")
		e.Silent()
		e.same("rules", len(e.firewall(nodes).Ingress), 0)

		e.consent(nodes)
		e.settle()
		e.admits(sim.Client{}, true)
	})
}

func TestAFullNodeGroupThatAdmitsTheVPCHoldsUpNoListener(t *testing.T) {
	runEditor(t, func(e *editor) {
		rules := []sim.Rule{sim.TCP(6443, e.VPC.CIDR)}
		for port := range int32(59) {
			rules = append(rules, sim.TCP(100+port, e.VPC.CIDR))
		}
		nodes := e.closedNodes(rig.Consent(), rules...)
		e.nodes = "securityGroup: " + nodes
		e.store("")
		time.Sleep(10 * time.Minute)
		e.finds(finding.WriteFailed, nodes, "RulesPerSecurityGroupLimitExceeded")
		e.admits(sim.Client{}, true)
	})
}

func TestClientAddressesArePreservedOnlyOnceTheNodesAdmitThem(t *testing.T) {
	runEditor(t, func(e *editor) {
		const public = "scheme: internet-facing, allow: [203.0.113.0/24], preserveClientIP: %t"
		nodes := e.closedNodes(rig.Consent(), sim.TCP(6443, e.VPC.CIDR))
		e.apply(public, false)
		client := e.client(sim.Client{From: sim.Internet})
		e.store(public, true)
		e.finds(finding.NodePortClosed, "203.0.113.0/24", "preserveClientIP")
		e.Silent()

		e.nodes = "securityGroup: " + nodes
		e.apply(public, true)
		e.same("preservation", e.pool().Attributes["preserve_client_ip.enabled"], "true")
		e.apply(public, false)
		e.same("preservation", e.pool().Attributes["preserve_client_ip.enabled"], "false")
		e.Unbroken(client)
	})
}

func TestANodeReachesItselfThroughItsBalancer(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		self := sim.Client{From: e.Nodes(1)[0]}
		e.apply("")
		e.admits(self, true)
		e.apply("preserveClientIP: true")
		e.finds(finding.SpecWarning, "can't reach itself")
		e.admits(self, false)
	})
}

func TestAPrefixListDoesNotStandInForTheRuleOnTheNodesGroup(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.closedNodes(rig.Consent(), sim.TCP(6443, e.AddPrefixList("192.168.0.0/24")))
		e.nodes = "securityGroup: " + nodes
		e.apply("")
		client := e.client(sim.Client{})
		e.nodes = ""
		e.store("")
		e.finds(finding.RemovalBlocked, nodes, "tcp 6443")
		e.Unbroken(client)
	})
}

func TestABalancerKeepsItsGroupWhileOnlyAPrefixListMightAdmitTheNextOne(t *testing.T) {
	runEditor(t, func(e *editor) {
		rules := []sim.Rule{sim.TCP(6443, e.AddPrefixList("192.168.0.0/24"))}
		for port := range int32(58) { // which leaves room for one rule
			rules = append(rules, sim.TCP(100+port, e.VPC.CIDR))
		}
		nodes := e.closedNodes(rig.Consent(), rules...)
		e.nodes = "securityGroup: " + nodes
		open := sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(6443, e.VPC.CIDR)}}
		old, next := e.AddSecurityGroup(open), e.AddSecurityGroup(open)
		e.apply("allow: [], securityGroups: [%s]", old)
		client := e.client(sim.Client{})
		e.store("allow: [], securityGroups: [%s]", next)
		time.Sleep(10 * time.Minute)
		e.finds(finding.WriteFailed, nodes, "RulesPerSecurityGroupLimitExceeded")
		e.same("groups", e.api().SecurityGroups, []string{old})
		e.Unbroken(client)
	})
}
