package scenarios

import (
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestOneEditAddsDualstackAndAnIPv6Address(t *testing.T) {
	runEditor(t, func(e *editor) {
		private := e.VPC.Private
		e.start("")
		e.apply(`ipAddressType: dualstack, subnets: [{id: %s, ipv6Address: "2001:DB8:1:1:0::99"}, %s, %s]`, private[0], private[1], private[2])
		e.same("addresses", e.addresses(), map[string]string{private[0]: "2001:db8:1:1::99"})
		e.Silent()
	})
}

func TestTheIPv6GatewaySettingIsSentOnlyWhileTheBalancerIsDualstack(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		const key, fields = "ipv6.deny_all_igw_traffic", "deletionProtection: false, attributes: {ipv6.deny_all_igw_traffic: false}"
		e.Nodes(3)
		e.store(fields)
		e.settle(finding.AttributeRefused)
		e.Silent()
		e.apply(fields + ", ipAddressType: dualstack")
		e.same(key, e.api().Attributes[key], "false")
		e.apply("deletionProtection: false")
		e.Silent()
	})
}

func TestDroppingALogWhoseBucketWasEmptyTurnsItOff(t *testing.T) {
	runEditor(t, func(e *editor) {
		const alb = `type: alb, listeners: [{port: 6443, certificate: "` + certificateNamed + `one"}]`
		e.start(alb + ", attributes: {connection_logs.s3.enabled: true, connection_logs.s3.bucket: logs, connection_logs.s3.prefix: api}")
		e.apply(alb)
		e.same("connection logs", e.api().Attributes["connection_logs.s3.enabled"], "false")
		e.Silent()
	})
}

func TestProxyProtocolTurnedOnByHandIsAFinding(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		const key = "proxy_protocol_v2.enabled"
		e.start("healthCheck: {protocol: TCP}")
		rig.Must(e.ELB.ModifyTargetGroupAttributes(e.T.Context(), &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: new(e.pool().ARN), Attributes: []elbtypes.TargetGroupAttribute{{Key: new(key), Value: new("true")}},
		}))
		e.finds(finding.AttributeRisky, key)
		e.apply("healthCheck: {protocol: TCP}, listeners: [{port: 6443, targetGroupAttributes: {%s: false}}]", key)
		e.apply("healthCheck: {protocol: TCP}")
		e.same(key, e.pool().Attributes[key], "false")
	})
}

func TestAnOnlyBalancerThatAdmitsOnlyAnOfficeShutsKubeletsOut(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.Nodes(3)
		e.store("scheme: internet-facing, allow: [203.0.113.0/24]")
		e.finds(finding.KubeletsShutOut, "natGateways")
		e.apply("scheme: internet-facing, allow: [203.0.113.0/24, natGateways]")
		e.same("findings", e.Status().Findings, []finding.Finding(nil))
	})
}

func TestAConstrainedZoneIsPassedOver(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.AddSubnet(sim.Subnet{Zone: sim.ZoneD, Tags: sim.Tags{"tier": "private"}, InConstrainedZone: true})
		e.start("subnets: [{filters: [{name: 'tag:tier', values: [private]}]}]")
		e.same("subnets", e.api().Subnets, e.VPC.Private)
	})
}
