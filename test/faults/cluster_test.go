package faults

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

const (
	apiRecord   = "api.example.com"
	oldClassic  = "legacy"
	spareGroup  = "cp-b"
	certificate = "arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"
	eightHours  = 8 * 3600
)

// drawTimings mostly has ELB at the quick end, since a story's cost is its length.
func (s *story) drawTimings() {
	s.spec = promise.Spec{State: "active", Nodes: promise.Nodes{Max: 20, Drain: 300, LaunchTimeout: 480, LastNodeHold: eightHours, QueueTimeout: eightHours}}
	if s.chance(10) {
		return
	}
	s.spec.Nodes.Drain, s.spec.Nodes.LaunchTimeout = pick[promise.Seconds](s, 40, 70, 120), pick(s, 240, 240, 480)
	s.spec.Nodes.LastNodeHold, s.spec.Nodes.QueueTimeout = pick(s, 0, 300, eightHours, eightHours), pick(s, 420, eightHours, eightHours)
	if s.chance(10) {
		s.spec.Nodes.MaxUnavailable = 2
	}
	s.Set(func(set *sim.Settings) {
		set.Timings.Provision = sim.Span{Min: 10 * time.Second, Max: 40 * time.Second}
		set.Timings.Register = sim.Span{Min: 10 * time.Second, Max: time.Minute}
		set.Timings.Deregister = sim.Span{Min: 10 * time.Second, Max: time.Duration(s.spec.Nodes.Drain) * time.Second}
		set.Timings.Boot = sim.Span{Min: 10 * time.Second, Max: time.Minute}
		set.Timings.Late.Max = 3 * time.Minute
	})
}

func (s *story) drawCluster(prepare func(*sim.Group)) {
	s.protected = s.theme != nlbMigration && s.theme != outage && s.chance(50)
	s.drawNodes(prepare)
	api := s.newBalancer("api")
	if s.migrating() || s.theme == outage || s.chance(50) {
		api.DNS, s.hasRecord = []promise.Record{{Name: apiRecord, ZoneID: s.Zone}}, true
	}
	if s.theme == classicMigration {
		s.addClassic()
		api.Replaces = &promise.Replaces{Classic: oldClassic, Hold: pick(s, 120, 1200), Delete: s.chance(60)}
	} else if !s.migrating() && s.chance(15) {
		api.Listeners = append(api.Listeners, promise.Listener{Port: 9345, TargetPort: 9345, Protocol: "TCP"})
	}
	if !s.migrating() && s.chance(10) {
		api.Listeners = append(api.Listeners, promise.Listener{Port: 8443, TargetPort: 6443, Protocol: "TLS", Certificate: certificate})
	}
	if s.theme != classicMigration && s.chance(20) {
		api.IPAddressType, api.Allow = "dualstack", append(api.Allow, s.VPC.IPv6CIDR)
		s.ipv6Client = s.theme != outage && s.chance(50)
	}
	s.spec.LoadBalancers = []promise.Balancer{api}
	if s.migrating() {
		return
	}
	if s.chance(8) {
		s.spec.LoadBalancers = append(s.spec.LoadBalancers, s.publicBalancer())
	}
	if s.chance(15) {
		s.offerTargetGroup()
	}
	if s.theme != goodRoll && s.chance(10) {
		s.takeBalancerName()
	}
}

func (s *story) drawNodes(prepare func(*sim.Group)) {
	nodes := &s.spec.Nodes
	group := sim.Group{Name: rig.Group, Size: pick(s, 1, 2, 3, 3, 3, 3), Tags: rig.Consent(), Node: sim.Node{Tags: rig.Consent()}}
	s.drawEtcd(&group)
	if nodes.Groups = []string{rig.Group}; s.chance(25) {
		nodes.Groups, nodes.GroupTags, group.Tags["role"] = nil, map[string]string{"role": "cp"}, "cp"
	}
	if s.chance(15) {
		group.WarmPool, group.Reuse = 1, s.chance(60)
	}
	if s.chance(15) {
		nodes.ReadyTag, group.Node.ReadyTag = "joined", "joined"
	}
	if s.chance(20) {
		theirs := sim.Hook{Name: "etcd", Terminate: s.chance(70), Heartbeat: pick[int32](s, 30, 200), Continue: true}
		group.Hooks = []sim.Hook{theirs}
		s.check.MustNotChange("someone else's hook", func() bool {
			g, exists := s.Group(rig.Group)
			return !exists || slices.Contains(g.Hooks, theirs)
		})
	}
	if s.theme != classicMigration && s.chance(20) {
		theirs := sim.TCP(22, "192.0.2.0/24")
		nodes.SecurityGroup = s.AddSecurityGroup(sim.SecurityGroup{Name: "control-plane", Tags: rig.Consent(), Ingress: []sim.Rule{theirs}})
		group.Node.SecurityGroups = []string{nodes.SecurityGroup}
		s.check.MustNotChange("someone else's rule", func() bool {
			return slices.ContainsFunc(s.SecurityGroups(), func(g sim.SecurityGroup) bool { return slices.Contains(g.Ingress, theirs) })
		})
	}
	if s.theme != released && s.takesRandomSteps() && s.chance(12) {
		nodes.InstanceTags = map[string]string{"role": "lone"}
		lone := group.Node
		lone.Tags = sim.Tags{"role": "lone", names.TagAllow: string(names.Default)}
		s.AddInstance(sim.Instance{Node: lone})
	}
	if prepare != nil {
		prepare(&group)
	}
	if s.stacked = group.Node.Etcd != ""; s.stacked {
		s.check.WatchEtcd(rig.EtcdName)
	}
	size := group.Size
	if s.theme != classicMigration && s.chance(15) { // a first boot
		group.Size, s.spec.VPC = 0, s.VPC.ID
	}
	s.AddGroup(group)
	s.Scale(rig.Group, size)
}

func (s *story) newBalancer(name string) promise.Balancer {
	b := promise.Balancer{
		Name: name, Type: "nlb", Scheme: "internal", IPAddressType: "ipv4", Allow: []string{s.VPC.CIDR}, CrossZone: true, Protected: s.protected, TargetType: "instance",
		HealthCheck: pick(s, promise.HealthCheck{Protocol: "HTTPS", Path: "/readyz", Interval: 5}, promise.HealthCheck{Protocol: "TCP", Interval: 10}),
		Listeners:   []promise.Listener{{Port: 6443, TargetPort: 6443, Protocol: "TCP"}},
	}
	if s.zonalShifts {
		b.Attributes = map[string]string{"zonal_shift.config.enabled": "true"}
	}
	if s.theme != released && s.chance(25) {
		b.TargetType = "ip"
	}
	return b
}

func (s *story) publicBalancer() promise.Balancer {
	b := s.newBalancer("public")
	b.Scheme, b.Allow, b.Attributes = "internet-facing", []string{"203.0.113.0/24"}, nil
	if s.chance(50) {
		b.DNS = []promise.Record{{Name: "public.example.com", ZoneID: s.Zone}}
	}
	if s.chance(30) {
		b.Type, b.Listeners[0].Protocol, b.HealthCheck = "alb", "HTTP", promise.HealthCheck{Protocol: "HTTPS", Path: "/readyz", Interval: 5}
	}
	return b
}

// apiName also runs on the checker's goroutine, so it must not read the spec.
func (s *story) apiName() string {
	if s.hasRecord {
		return apiRecord
	}
	return s.Endpoint("api")
}

func (s *story) api() *promise.Balancer { return &s.spec.LoadBalancers[0] }

// store stores a spec that the operator means, and so approves.
func (s *story) store() {
	s.Note("the spec is now %s", s.spec.Text())
	s.lastMeant = s.spec.Text()
	s.PutApproved(s.lastMeant)
}

func (s *story) accepted() bool { return s.parameter(names.Accepted) == s.spec.Text() }

func (s *story) parameter(folder names.Folder) string {
	path := names.Default.Parameter(folder, rig.Cluster)
	return s.Parameters(path)[path]
}

func (s *story) theirTargetGroup(name string, tags ...elbtypes.Tag) string {
	return *rig.Must(s.ELB.CreateTargetGroup(s.T.Context(), &elb.CreateTargetGroupInput{
		Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &s.VPC.ID, Tags: tags,
	})).TargetGroups[0].TargetGroupArn
}

func (s *story) theirBalancer(name string) *string {
	return rig.Must(s.ELB.CreateLoadBalancer(s.T.Context(), &elb.CreateLoadBalancerInput{
		Name: &name, Type: "network", Scheme: "internal", Subnets: s.VPC.Private,
	})).LoadBalancers[0].LoadBalancerArn
}

func forward(balancer *string, port int32, group string) *elb.CreateListenerInput {
	return &elb.CreateListenerInput{
		LoadBalancerArn: balancer, Port: &port, Protocol: "TCP", DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: &group}},
	}
}

// offerTargetGroup lists in external a target group that holds a target of its owner's.
func (s *story) offerTargetGroup() {
	if s.shared == "" {
		ctx, theirs := s.T.Context(), s.AddInstance(sim.Instance{})
		s.shared = s.theirTargetGroup("shared", elbtypes.Tag{Key: new(names.TagAllow), Value: new(string(names.Default))})
		rig.Must(s.ELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: &s.shared, Attributes: []elbtypes.TargetGroupAttribute{{Key: new("deregistration_delay.timeout_seconds"), Value: new("90")}},
		}))
		if nodes := s.spec.Nodes.SecurityGroup; nodes != "" { // Fairlead opens it to its own balancers only
			rig.Must(s.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &nodes, IpPermissions: permit(6443, s.VPC.CIDR)}))
		}
		rig.Must(s.ELB.CreateListener(ctx, forward(s.theirBalancer("theirs"), 6443, s.shared)))
		rig.Must(s.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &s.shared, Targets: []elbtypes.TargetDescription{{Id: &theirs}}}))
		s.check.MustNotChange("someone else's target in a shared target group", func() bool {
			g, _ := s.TargetGroup(s.shared)
			return slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.ID == theirs && t.State != "draining" })
		})
	}
	s.spec.External = []promise.External{{TargetGroup: s.shared, Attach: s.chance(30)}}
}

// takeBalancerName adds an entry whose AWS name someone else has.
func (s *story) takeBalancerName() {
	s.theirBalancer("taken")
	b := s.newBalancer("extra")
	b.AWSName = "taken"
	s.spec.LoadBalancers = append(s.spec.LoadBalancers, b)
	s.whenFaultsStop(func() {
		// A dropped balancer rightly stays until each one in the spec serves.
		if s.dropped != nil {
			s.spec.LoadBalancers = slices.DeleteFunc(s.spec.LoadBalancers, func(b promise.Balancer) bool { return b.Name == "extra" })
			s.store()
		}
	})
	s.check.MustNotChange("someone else's balancer", func() bool {
		theirs, exists := s.Balancer("taken")
		return exists && len(theirs.Listeners)+len(theirs.Tags) == 0
	})
}

// addClassic builds what kOps leaves: a Classic balancer behind the API's record, often attached to the group.
func (s *story) addClassic() {
	ctx, name := s.T.Context(), new(oldClassic)
	admits := s.AddSecurityGroup(sim.SecurityGroup{Name: oldClassic, Ingress: []sim.Rule{sim.TCP(6443, s.VPC.CIDR)}})
	rig.Must(s.Classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: name, Scheme: new("internal"), Subnets: s.VPC.Private, SecurityGroups: []string{admits},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
		Tags:      []classictypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
	}))
	rig.Must(s.Classic.ConfigureHealthCheck(ctx, &classic.ConfigureHealthCheckInput{LoadBalancerName: name, HealthCheck: &classictypes.HealthCheck{
		Target: new("TCP:6443"), Interval: new(int32(10)), Timeout: new(int32(5)), HealthyThreshold: new(int32(2)), UnhealthyThreshold: new(int32(2)),
	}}))
	rig.Must(s.Classic.ModifyLoadBalancerAttributes(ctx, &classic.ModifyLoadBalancerAttributesInput{
		LoadBalancerName: name, LoadBalancerAttributes: &classictypes.LoadBalancerAttributes{CrossZoneLoadBalancing: &classictypes.CrossZoneLoadBalancing{Enabled: true}},
	}))
	if s.chance(60) {
		rig.Must(s.AutoScaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: new(rig.Group), LoadBalancerNames: []string{oldClassic}}))
	}
	old, _ := s.Balancer(oldClassic)
	rig.Must(s.Route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &s.Zone, ChangeBatch: &r53types.ChangeBatch{
		Changes: []r53types.Change{{Action: "CREATE", ResourceRecordSet: &r53types.ResourceRecordSet{
			Name: new(apiRecord), Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &old.DNSName, HostedZoneId: &old.HostedZone},
		}}},
	}}))
}
