package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

const certificateNamed = "arn:aws:acm:" + sim.Region + ":" + sim.Account + ":certificate/"

func (m moveStory) writeRecord(action r53types.ChangeAction, set r53types.ResourceRecordSet) {
	rig.Must(m.Route53.ChangeResourceRecordSets(m.T.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &m.Zone, ChangeBatch: &r53types.ChangeBatch{Changes: []r53types.Change{{Action: action, ResourceRecordSet: &set}}},
	}))
}

func cnameTo(name, target string) r53types.ResourceRecordSet {
	return r53types.ResourceRecordSet{Name: &name, Type: "CNAME", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: &target}}}
}

func TestTeardownWaitsForEachOtherPartyThatDependsOnTheBalancer(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		ctx := r.T.Context()
		m, entry := onOwnNLB(r)
		theirs := rig.Must(r.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: new("theirs"), Protocol: "TCP", Port: new(int32(9345)), VpcId: &r.VPC.ID}))
		listener := rig.Must(r.ELB.CreateListener(ctx, &elb.CreateListenerInput{
			LoadBalancerArn: &m.old.ARN, Protocol: "TCP", Port: new(int32(9345)),
			DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: theirs.TargetGroups[0].TargetGroupArn}},
		})).Listeners[0].ListenerArn
		service := *rig.Must(r.EC2.CreateVpcEndpointServiceConfiguration(ctx, &ec2.CreateVpcEndpointServiceConfigurationInput{
			NetworkLoadBalancerArns: []string{m.old.ARN},
		})).ServiceConfiguration.ServiceId
		record := cnameTo("k8s.example.com", m.old.DNSName)
		m.writeRecord("CREATE", record)
		client := m.client()

		r.Put("state: absent\n" + moveSpec(entry))
		findingSays(r, finding.RemovalBlocked, "listener on port 9345")
		rig.Must(r.ELB.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: listener}))
		findingSays(r, finding.RemovalBlocked, "k8s.example.com")
		m.writeRecord("DELETE", record)
		r.Until(time.Hour, "the endpoint service alone", func(s reconcile.Status) bool {
			return len(slices.DeleteFunc(s.Findings, func(f finding.Finding) bool { return f.Code != finding.RemovalBlocked })) == 1
		})
		findingSays(r, finding.RemovalBlocked, service)
		r.Unbroken(client)
		m.stands(m.old, true)

		rig.Must(r.EC2.DeleteVpcEndpointServiceConfigurations(ctx, &ec2.DeleteVpcEndpointServiceConfigurationsInput{ServiceIds: []string{service}}))
		r.Until(time.Hour, "the end", func(s reconcile.Status) bool { return s.Finished })
		if left := r.Balancers(); len(left) > 0 {
			r.T.Errorf("left: %v", left)
		}
	})
}

func TestARecordDoesNotMoveFromPassthroughToAListenerThatEndsTLS(t *testing.T) {
	t.Parallel()
	rig.Run(t, 2, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		listeners := `listeners: [{port: 6443, protocol: TLS, certificate: "` + certificateNamed + `one"}, {port: 8443, targetPort: 6443}]`
		r.Put(moveSpec(m.entry("next", "replaces: {classic: legacy}, "+listeners)))
		findingSays(r, finding.MigrationBlocked, "client certificates would be lost")
		time.Sleep(5 * time.Minute)
		m.stands(m.old, true)
	})
}

func TestASuccessorNeedsEveryCertificateOfTheOldBalancer(t *testing.T) {
	t.Parallel()
	rig.Run(t, 3, func(r *rig.Rig) {
		m, ctx := moveStory{Rig: r}, r.T.Context()
		r.Nodes(3)
		fields := `deletionProtection: false, listeners: [{port: 6443, protocol: TLS, certificate: "` + certificateNamed + `one"}]`
		addSecond := func(b sim.Balancer) {
			arn := rig.Must(r.ELB.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: &b.ARN})).Listeners[0].ListenerArn
			rig.Must(r.ELB.AddListenerCertificates(ctx, &elb.AddListenerCertificatesInput{
				ListenerArn: arn, Certificates: []elbtypes.Certificate{{CertificateArn: new(certificateNamed + "two")}},
			}))
		}
		r.Boot(moveSpec(m.entry("api", fields)))
		m.old = r.Live("api")
		addSecond(m.old)

		r.Put(moveSpec(m.entry("api", fields), m.entry("next", fields+", replaces: {loadBalancer: api}")))
		findingSays(r, finding.MigrationBlocked, certificateNamed+"two")
		m.stands(m.old, true)
		addSecond(r.Live("next"))
		m.reach(balancer.Holding)
		m.stands(r.Live("next"), true)
	})
}

func TestWhatTheOldBalancerHadIsCarriedOverOrShown(t *testing.T) {
	t.Parallel()
	rig.Run(t, 4, func(r *rig.Rig) {
		m, ctx := onLegacyClassic(r), r.T.Context()
		rig.Must(r.Classic.AddTags(ctx, &classic.AddTagsInput{LoadBalancerNames: []string{legacyName}, Tags: []classictypes.Tag{{Key: new("cost-centre"), Value: new("7")}}}))
		rig.Must(r.Classic.ModifyLoadBalancerAttributes(ctx, &classic.ModifyLoadBalancerAttributesInput{
			LoadBalancerName: new(legacyName), LoadBalancerAttributes: &classictypes.LoadBalancerAttributes{ConnectionSettings: &classictypes.ConnectionSettings{IdleTimeout: new(int32(3600))}},
		}))
		m.writeRecord("UPSERT", r53types.ResourceRecordSet{
			Name: new(movedName), Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &m.old.DNSName, HostedZoneId: &m.old.HostedZone, EvaluateTargetHealth: true},
		})
		second := cnameTo("second.example.com", m.old.DNSName)
		m.writeRecord("CREATE", second)

		m.leaveClassic("delete: true")
		for _, words := range []string{"cost-centre", "second.example.com", "on the old balancer 1h"} {
			findingSays(r, finding.NotCarriedOver, words)
		}
		findingSays(r, finding.MigrationBlocked, "not deleted: the record second.example.com")
		m.stands(r.Live("next"), true)
		if !slices.ContainsFunc(r.Records(), func(record sim.Record) bool { return record.Name == movedName && record.EvaluateHealth }) {
			r.T.Errorf("EvaluateTargetHealth was dropped: %+v", r.Records())
		}
		m.writeRecord("DELETE", second)
		m.finish()
	})
}

func TestARecordThatWasOverwrittenShowsWhereItLeads(t *testing.T) {
	t.Parallel()
	rig.Run(t, 5, func(r *rig.Rig) {
		m, _ := onOwnNLB(r)
		m.writeRecord("UPSERT", r53types.ResourceRecordSet{
			Name: new(movedName), Type: "A", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("192.0.2.1")}},
		})
		findingSays(r, finding.RecordConflict, "192.0.2.1")
	})
}
