// Package specgen draws valid specs, and edits of them, for a simulated account.
package specgen

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Account is what the specs may name.
type Account struct {
	// Node is what the group should launch. Its security group admits nothing until a spec has it opened.
	Node sim.Node

	group, further, prefixList string
	vpc                        sim.VPC
	records                    []spec.Record
	elasticIPs                 []string
}

// Furnish adds to a world what the specs name, but for the Auto Scaling group. It needs two record names.
func Furnish(w *sim.World, group, zone string, records []string) Account {
	nodes := w.AddSecurityGroup(sim.SecurityGroup{Name: "control-plane", Tags: sim.Tags{names.TagAllow: string(names.Default)}})
	return Account{
		Node: sim.Node{SecurityGroups: []string{nodes}}, group: group, vpc: w.VPC,
		further:    w.AddSecurityGroup(sim.SecurityGroup{Name: "further", Ingress: []sim.Rule{{Protocol: "tcp", From: 1, To: 30000, Peer: "0.0.0.0/0"}}}),
		prefixList: w.AddPrefixList("198.51.100.0/24"),
		records:    []spec.Record{{Name: records[0], ZoneID: zone}, {Name: records[1], ZoneID: zone}},
		elasticIPs: []string{w.AddElasticIP(), w.AddElasticIP()},
	}
}

// Spec is the text of a seed's spec after some edits. Each edit draws about a
// third of the choices again, and seldom one that AWS can't change in place.
// There is always a balancer named api, and sometimes one named other.
func (a Account) Spec(seed uint64, edits int) (string, error) {
	d := dice{seed: seed, edits: edits}
	s := spec.Spec{
		Preset: pick[spec.Preset](d, "preset", "kubeadm", "kubeadm", "rke2", "openshift"),
		VPC:    pick(d, "vpc", "", a.vpc.ID),
		Tags:   pick(d, "tags", nil, map[string]string{"team": "a"}, map[string]string{"team": "b c", "Name": "API", "empty": ""}),
		Nodes:  spec.DefaultNodes(),
	}
	s.Nodes.AutoScalingGroups, s.Nodes.SecurityGroups = []string{a.group}, a.Node.SecurityGroups
	s.Nodes.Drain = pick(d, "drain", 5*time.Minute, 6*time.Minute)
	for i, name := range []string{"api", "other"}[:pick(d, "balancers", 1, 1, 2)] {
		s.LoadBalancers = append(s.LoadBalancers, a.balancer(d.within(name), name, i))
	}
	text, err := spec.Format(s)
	return string(text), err
}

func (a Account) balancer(d dice, name string, nth int) spec.LoadBalancer {
	b := spec.LoadBalancer{
		Name:               name,
		Type:               pick(d.seldom(), "type", spec.NLB, spec.NLB, spec.NLB, spec.NLB, spec.ALB),
		Scheme:             pick(d.seldom(), "scheme", spec.Internal, spec.Internal, spec.InternetFacing),
		IPAddressType:      pick(d, "family", spec.IPv4, spec.IPv4, spec.Dualstack),
		SecurityGroups:     pick(d, "groups", nil, nil, []string{a.further}),
		DeletionProtection: pick(d, "protection", false, false, false, true),
		AccessLogs:         pick(d, "logs", nil, nil, &spec.AccessLogs{Bucket: "logs"}, &spec.AccessLogs{Bucket: "logs", Prefix: "api"}),
		Attributes:         pick(d, "attributes", nil, map[string]string{"zonal_shift.config.enabled": "true"}),
		DNS:                pick(d, "dns", nil, a.records[nth:nth+1]),
	}
	b.CrossZone = b.Type == spec.ALB || pick(d, "crossZone", true, true, false)
	b.Subnets = a.subnets(d, b, nth)
	for _, port := range pick(d, "ports", []int32{6443}, []int32{6443}, []int32{6443, 9345}, []int32{443, 6443}, []int32{443}) {
		b.Listeners = append(b.Listeners, a.listener(d.within(fmt.Sprint(port)), b, port))
	}
	return b
}

func (a Account) subnets(d dice, b spec.LoadBalancer, nth int) []spec.Subnet {
	tier, ids := "public", a.vpc.Public
	if b.Scheme == spec.Internal && pick(d, "private", true, true, false) {
		tier, ids = "private", a.vpc.Private
	}
	listed := []spec.Subnet{{ID: ids[0]}, {ID: ids[1]}, {ID: ids[2]}}
	if b.Type == spec.NLB && b.Scheme == spec.InternetFacing {
		listed[2].AllocationID = pick(d.seldom(), "address", "", a.elasticIPs[nth])
	}
	filtered := []spec.Subnet{{Filters: []spec.Filter{{Name: "tag:tier", Values: []string{tier}}}}}
	return pick(d, "subnets", nil, nil, filtered, listed, listed[:2], listed[1:])
}

func (a Account) listener(d dice, b spec.LoadBalancer, port int32) spec.Listener {
	office := spec.Source{CIDR: netip.MustParsePrefix("203.0.113.0/24")}
	l := spec.Listener{
		Port: port, TargetPort: pick(d, "targetPort", port, port, 6443, 8443),
		Protocol:   pick(d, "protocol", spec.TCP, spec.TCP, spec.TCP, spec.TLS),
		TargetType: pick(d, "targetType", spec.InstanceTarget, spec.InstanceTarget, spec.IPTarget),
		Allow: pick(d, "allow", []spec.Source{{VPC: true}}, []spec.Source{office, {VPC: true}, {NATGateways: true}},
			[]spec.Source{office, {PrefixList: a.prefixList}, {SecurityGroup: a.further}}),
		HealthCheck: pick(d, "check", spec.HealthCheck{}, spec.HealthCheck{Protocol: spec.TCP},
			spec.HealthCheck{Protocol: spec.HTTPS, Path: "/livez", Port: 10259, Interval: 10 * time.Second}),
		TargetGroupAttributes: pick(d, "attributes", nil, nil,
			map[string]string{"load_balancing.cross_zone.enabled": "true"},
			map[string]string{"target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": "2"}),
	}
	if b.IPAddressType == spec.Dualstack {
		l.TargetIPType = pick(d, "targetFamily", spec.IPv4, spec.IPv6)
	}
	if len(b.SecurityGroups) > 0 && pick(d.within("closed"), "allow", false, true) {
		l.Allow = nil
	}
	switch {
	case b.Type == spec.ALB:
		l.Protocol, l.HealthCheck.Protocol, l.HealthCheck.Path = spec.HTTPS, spec.HTTPS, "/livez"
	case l.Protocol == spec.TCP:
		l.IdleTimeout, l.PreserveClientIP = pick(d, "idle", 0, time.Hour), pick(d, "preserve", false, false, true)
	}
	if l.Protocol != spec.TCP {
		l.Certificate = fmt.Sprintf("arn:aws:acm:%s:%s:certificate/%s", sim.Region, sim.Account, pick(d, "certificate", "old", "new"))
	}
	return l
}

// dice gives each choice a stream of its own, so that an edit can change one and leave the others.
type dice struct {
	seed  uint64
	edits int
	scope string
	rare  bool
}

func (d dice) within(scope string) dice {
	d.scope += scope + "/"
	return d
}

func (d dice) seldom() dice {
	d.rare = true
	return d
}

func pick[T any](d dice, choice string, options ...T) T {
	stream := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d/%s%s", d.seed, d.scope, choice))))
	odds := 3
	if d.rare {
		odds = 12
	}
	chosen := stream.IntN(len(options))
	for range d.edits {
		if stream.IntN(odds) == 0 {
			chosen = stream.IntN(len(options))
		}
	}
	return options[chosen]
}
