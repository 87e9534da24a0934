package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// movedName is the record by which clients know the cluster, and legacyName the balancer that another tool made.
const movedName, legacyName = "api.example.com", "legacy"

// moveStory is a cluster whose balancer is about to be replaced by the entry "next".
type moveStory struct {
	*rig.Rig
	old sim.Balancer
}

// onLegacyClassic has a Classic balancer serve three nodes, through their group.
func onLegacyClassic(r *rig.Rig) moveStory {
	ctx := r.T.Context()
	rig.Must(r.Classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new(legacyName), Scheme: new("internal"), Subnets: r.VPC.Private,
		SecurityGroups: []string{r.AddSecurityGroup(sim.SecurityGroup{Name: legacyName, Ingress: []sim.Rule{sim.TCP(6443, r.VPC.CIDR)}})},
		Listeners:      []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
		Tags:           []classictypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
	}))
	rig.Must(r.Classic.ConfigureHealthCheck(ctx, &classic.ConfigureHealthCheckInput{LoadBalancerName: new(legacyName), HealthCheck: &classictypes.HealthCheck{
		Target: new("SSL:6443"), Interval: new(int32(10)), Timeout: new(int32(5)), HealthyThreshold: new(int32(2)), UnhealthyThreshold: new(int32(2)),
	}}))
	// Or it fails clients by itself whenever a zone's only node is replaced.
	rig.Must(r.Classic.ModifyLoadBalancerAttributes(ctx, &classic.ModifyLoadBalancerAttributesInput{
		LoadBalancerName: new(legacyName), LoadBalancerAttributes: &classictypes.LoadBalancerAttributes{CrossZoneLoadBalancing: &classictypes.CrossZoneLoadBalancing{Enabled: true}},
	}))
	r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Classics: []string{legacyName}})
	return servingLegacy(r)
}

// onLegacyNLB has an NLB with no security groups do the same.
func onLegacyNLB(r *rig.Rig, adjust ...func(*elb.CreateLoadBalancerInput)) moveStory {
	ctx, consent := r.T.Context(), []elbtypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}}
	create := &elb.CreateLoadBalancerInput{Name: new(legacyName), Type: "network", Scheme: "internal", Subnets: r.VPC.Private, Tags: consent}
	for _, change := range adjust {
		change(create)
	}
	nlb := rig.Must(r.ELB.CreateLoadBalancer(ctx, create)).LoadBalancers[0]
	group := rig.Must(r.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: new(legacyName), Protocol: "TCP", Port: new(int32(6443)), VpcId: &r.VPC.ID, Tags: consent,
	})).TargetGroups[0].TargetGroupArn
	rig.Must(r.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: nlb.LoadBalancerArn, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}},
	}))
	rig.Must(r.ELB.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: nlb.LoadBalancerArn, Protocol: "TCP", Port: new(int32(6443)), DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: group}},
	}))
	r.Nodes(3)
	rig.Must(r.AutoScaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{
		AutoScalingGroupName: new(rig.Group), TargetGroupARNs: []string{*group},
	}))
	return servingLegacy(r)
}

func servingLegacy(r *rig.Rig) moveStory {
	m := moveStory{Rig: r}
	m.old, _ = r.Balancer(legacyName)
	m.pointByHand(m.old, "A")
	time.Sleep(8 * time.Minute)
	return m
}

// onOwnNLB has Fairlead's own entry "api" serve them, and returns that entry too.
func onOwnNLB(r *rig.Rig) (m moveStory, entry string) {
	m.Rig = r
	r.Nodes(3)
	entry = m.entry("api", "deletionProtection: false")
	r.Boot(moveSpec(entry))
	m.old = r.Live("api")
	return m, entry
}

func moveSpec(entries ...string) string {
	return "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [" + strings.Join(entries, ", ") + "]\n"
}

func (m moveStory) entry(name, fields string) string {
	return fmt.Sprintf("{name: %s, dns: [{name: %s, zoneId: %s}], %s}", name, movedName, m.Zone, fields)
}

// leaveClassic stores a spec that replaces the Classic balancer, with these further fields in replaces.
func (m moveStory) leaveClassic(fields string) {
	m.Put(moveSpec(m.entry("next", "replaces: {classic: legacy, "+fields+"}")))
}

// pointByHand makes the name's record sets those of the given types, in one batch.
func (m moveStory) pointByHand(to sim.Balancer, types ...r53types.RRType) {
	var changes []r53types.Change
	for _, set := range rig.Must(m.Route53.ListResourceRecordSets(m.T.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &m.Zone})).ResourceRecordSets {
		if *set.Name == movedName+"." {
			changes = append(changes, r53types.Change{Action: "DELETE", ResourceRecordSet: &set})
		}
	}
	for _, kind := range types {
		set := &r53types.ResourceRecordSet{Name: new(movedName), Type: kind, AliasTarget: &r53types.AliasTarget{DNSName: new(to.DNSName), HostedZoneId: &to.HostedZone}}
		if kind == "CNAME" {
			set.AliasTarget, set.TTL, set.ResourceRecords = nil, new(int64(300)), []r53types.ResourceRecord{{Value: &to.DNSName}}
		} else if to.Type == "classic" {
			set.AliasTarget.DNSName = new("dualstack." + to.DNSName) // as the console writes it
		}
		changes = append(changes, r53types.Change{Action: "CREATE", ResourceRecordSet: set})
	}
	rig.Must(m.Route53.ChangeResourceRecordSets(m.T.Context(), &route53.ChangeResourceRecordSetsInput{HostedZoneId: &m.Zone, ChangeBatch: &r53types.ChangeBatch{Changes: changes}}))
}

func (m moveStory) client() *sim.Traffic {
	return m.Connect(sim.Client{Name: movedName, Every: 2 * time.Second})
}

func migrationIn(s reconcile.Status) balancer.Migration {
	for _, b := range s.Balancers {
		if b.Migration != nil {
			return *b.Migration
		}
	}
	return balancer.Migration{}
}

func (m moveStory) reach(phase balancer.Phase) balancer.Migration {
	m.T.Helper()
	return migrationIn(m.Until(3*time.Hour, "phase "+string(phase), func(s reconcile.Status) bool { return migrationIn(s).Phase == phase }))
}

func (m moveStory) leadsTo(b sim.Balancer) bool {
	sets := slices.DeleteFunc(m.Records(), func(r sim.Record) bool { return r.Name != movedName })
	return len(sets) > 0 && !slices.ContainsFunc(sets, func(r sim.Record) bool {
		return !strings.Contains(strings.ToLower(r.Alias+r.Values), strings.ToLower(b.DNSName))
	})
}

// stands fails unless the record leads to a balancer, and the old one exists or not.
func (m moveStory) stands(recordAt sim.Balancer, oldExists bool) {
	m.T.Helper()
	if !m.leadsTo(recordAt) {
		m.T.Errorf("the record should lead to %s: %+v", recordAt.Name, m.Records())
	}
	if _, exists := m.Balancer(m.old.DNSName); exists != oldExists {
		m.T.Errorf("the old balancer exists: %t, want %t", exists, oldExists)
	}
}

// finish waits for the old balancer to go, and checks that nothing of it is left to break a launch.
func (m moveStory) finish() {
	m.T.Helper()
	m.reach(balancer.Done)
	status := m.Converge()
	m.stands(m.Live("next"), false)
	for _, g := range m.Groups() {
		if attached := slices.Concat(g.Classics, g.TargetGroups); len(attached) > 0 {
			m.T.Errorf("%v is still attached to %s", attached, g.Name)
		}
	}
	for _, f := range status.Findings {
		if f.Severity != finding.Info {
			m.T.Errorf("a finished migration left a finding: %v", f)
		}
	}
}

// findingSays waits for a finding, and fails unless its cause has these words.
func findingSays(r *rig.Rig, code finding.Code, words string) {
	r.T.Helper()
	r.Until(90*time.Minute, fmt.Sprintf("%s finding that says %q", code, words), func(s reconcile.Status) bool {
		return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Code == code && strings.Contains(f.Cause, words) })
	})
}
