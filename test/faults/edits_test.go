package faults

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// tweakSpec makes an edit that AWS can carry out in place, and that cuts nothing.
func (s *story) tweakSpec() {
	switch api := s.api(); s.dice.IntN(6) {
	case 0:
		api.HealthCheck.Interval = 15 - api.HealthCheck.Interval
	case 1:
		s.spec.Tags = pick(s, nil, map[string]string{"team": "red"}, map[string]string{"team": "blue"})
	case 2:
		if !s.migrating() {
			api.Allow = pick(s, []string{s.VPC.CIDR}, []string{s.VPC.CIDR, "192.168.0.0/16"}, []string{"10.0.0.0/8"})
			if s.ipv6Client {
				api.Allow = append(api.Allow, s.VPC.IPv6CIDR)
			}
		}
	case 3:
		s.spec.Nodes.Drain += 20
	default:
		s.spec.State = pick(s, "paused", "paused", "frozen")
		s.undoWithin(4*time.Minute, func() {
			if s.spec.State == "paused" || s.spec.State == "frozen" {
				s.spec.State = "active"
			}
			s.storeHarmless()
		})
	}
	s.storeHarmless()
}

// reshapeSpec makes an edit that adds, removes or replaces something.
func (s *story) reshapeSpec() {
	switch api := s.api(); s.dice.IntN(13) {
	case 0, 1:
		if len(api.Listeners) > 1 {
			api.Listeners = api.Listeners[:1]
		} else {
			api.Listeners = append(api.Listeners, promise.Listener{Port: 9345, TargetPort: 9345, Protocol: "TCP"})
		}
	case 2, 3:
		s.togglePublic()
	case 4:
		api.Listeners[0].TargetPort = 6443 + 7443 - api.Listeners[0].TargetPort
	case 5:
		api.TargetType = map[string]string{"ip": "instance", "instance": "ip"}[api.TargetType]
	case 6:
		if len(s.spec.External) > 0 {
			s.spec.External = nil
		} else {
			s.offerTargetGroup()
		}
	case 7:
		s.swapGroups()
	case 8, 10:
		s.toggleZone()
	case 9:
		api.HealthCheck = promise.HealthCheck{Protocol: "HTTPS", Path: "/livez", Interval: 5}
	case 12:
		if !s.ipv6Client {
			api.IPAddressType = map[string]string{"ipv4": "dualstack", "dualstack": "ipv4"}[api.IPAddressType]
			api.Allow = []string{s.VPC.CIDR}
		}
	case 11:
		second := promise.Record{Name: "internal.example.com", ZoneID: s.Zone}
		if at := slices.Index(api.DNS, second); at >= 0 {
			api.DNS = api.DNS[:at]
		} else if len(api.DNS) > 0 {
			api.DNS = append(api.DNS, second)
		}
	}
	s.store()
}

// toggleZone adds a fourth zone, which has no node, or drops it again.
func (s *story) toggleZone() {
	if api := s.api(); len(api.Subnets) == 0 {
		api.Subnets = append(slices.Clone(s.VPC.Private), s.AddSubnet(sim.Subnet{Zone: sim.ZoneD}))
	} else {
		api.Subnets = api.Subnets[:3]
	}
}

func (s *story) togglePublic() {
	if at := slices.IndexFunc(s.spec.LoadBalancers, func(b promise.Balancer) bool { return b.Name == "public" }); at >= 0 {
		s.dropped = new(s.spec.LoadBalancers[at])
		s.spec.LoadBalancers = slices.Delete(s.spec.LoadBalancers, at, at+1)
		return
	}
	if s.dropped == nil {
		s.dropped = new(s.publicBalancer())
	}
	s.spec.LoadBalancers = append(s.spec.LoadBalancers, *s.dropped)
}

// swapGroups moves the cluster to another group, at once or by way of both.
func (s *story) swapGroups() {
	if _, exists := s.Group(spareGroup); !exists {
		first, _ := s.Group(rig.Group)
		first.Node.Sick = false
		s.AddGroup(sim.Group{Name: spareGroup, Size: 2, Tags: rig.Consent(), Node: first.Node})
	}
	s.spec.Nodes.GroupTags, s.spec.Nodes.Groups = nil, pick(s, []string{spareGroup}, []string{rig.Group, spareGroup}, []string{rig.Group})
}

// putBadSpec makes an edit that Fairlead must refuse, or can't carry out.
func (s *story) putBadSpec() {
	switch s.dice.IntN(6) {
	case 0, 1:
		s.Put(pick(s, "nodes: {autoScalingGroup: [cp]}\nloadBalancers: []\n", "state: absent\nnodes: [", "loadBalancers: [{name: api}]\n"))
	case 2, 3:
		_, err := s.SSM.DeleteParameter(s.T.Context(), &ssm.DeleteParameterInput{Name: new(names.Default.Parameter(names.Specs, rig.Cluster))})
		s.Note("the spec is deleted: %v", err)
	case 4:
		if _, exists := s.Group("workers"); exists || len(s.spec.Nodes.Groups) == 0 || s.theme == released || s.theme == absent {
			return
		}
		s.AddGroup(sim.Group{Name: "workers", Size: 1})
		s.check.MustNotChange("a group that was not offered", func() bool {
			g, _ := s.Group("workers")
			return len(g.Hooks)+len(g.TargetGroups) == 0
		})
		s.spec.Nodes.Groups = append(s.spec.Nodes.Groups, "workers")
		s.store()
		s.whenFaultsStop(func() {
			// While a selector does not resolve, a dropped group rightly keeps its nodes and hooks.
			if _, swapped := s.Group(spareGroup); swapped {
				s.spec.Nodes.Groups = slices.DeleteFunc(s.spec.Nodes.Groups, func(name string) bool { return name == "workers" })
				s.store()
			}
		})
	case 5:
		s.api().HealthCheck = promise.HealthCheck{Protocol: "HTTPS", Path: promise.UnservedPath, Interval: 5}
		s.store()
		s.undoWithin(6*time.Minute, func() {
			s.api().HealthCheck = promise.HealthCheck{Protocol: "HTTPS", Path: "/readyz", Interval: 5}
			s.store()
		})
	}
	s.maybeMoveNodes()
}

func (s *story) replaceNLB() {
	next := s.newBalancer("next")
	next.IPAddressType, next.Allow = s.api().IPAddressType, s.api().Allow
	next.DNS, next.Replaces = s.api().DNS, &promise.Replaces{LoadBalancer: "api", Hold: pick(s, 120, 1200), Delete: s.chance(60)}
	s.spec.LoadBalancers = append(s.spec.LoadBalancers, next)
	s.store()
}

// steerMigration lets a migration get on, and may then turn it round.
func (s *story) steerMigration() {
	time.Sleep(s.upTo(5 * time.Minute))
	if replaces := s.spec.LoadBalancers[len(s.spec.LoadBalancers)-1].Replaces; replaces.Revert || s.chance(40) {
		replaces.Revert = !replaces.Revert
		s.store()
	}
}

func (s *story) endCluster() {
	s.pause()
	s.spec.State = "released"
	if s.theme == absent {
		s.check.Disconnect()
		s.spec.State = "absent"
		for i := range s.spec.LoadBalancers {
			s.spec.LoadBalancers[i].Protected = false
		}
	}
	s.store()
}
