package balancer

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// zoneLag is how long a zone takes to come into service, or to go out of it.
const zoneLag = 3 * time.Minute

// zones moves a balancer towards the wanted subnets: it grows first, then gives
// up one zone at a time. AWS swaps a subnet within its zone only by remove, then add.
func (s *site) zones(want []Mapping) {
	var grow, extra []Mapping
	blocked := false
	for _, w := range want {
		live, used := first(s.live.Subnets, func(m Mapping) bool { return m.Zone == w.Zone })
		switch {
		case !used && s.addressTaken(w):
			blocked = true
		case !used && slices.ContainsFunc(s.live.Subnets, w.sharesAddress): // its Elastic IP must first leave another zone
		case !used:
			grow = append(grow, w)
		case live.Subnet == w.Subnet:
			s.immutable("Elastic IP in "+w.Zone, cmp.Or(live.AllocationID, "none"), cmp.Or(w.AllocationID, "none"))
			s.immutable("private address in "+w.Zone, cmp.Or(live.PrivateIPv4, "any"), cmp.Or(w.PrivateIPv4, live.PrivateIPv4, "any"))
			if s.live.IPAddressType == spec.Dualstack {
				s.immutable("IPv6 address in "+w.Zone, cmp.Or(live.IPv6Address, "any"), cmp.Or(w.IPv6Address, live.IPv6Address, "any"))
			}
		}
	}
	for _, m := range slices.SortedFunc(slices.Values(s.live.Subnets), byZone) {
		if !slices.ContainsFunc(want, func(w Mapping) bool { return w.Subnet == m.Subnet }) {
			extra = append(extra, m)
		}
	}
	if len(grow) > 0 {
		s.grow(grow)
	} else if !blocked {
		s.shrink(extra)
	}
}

func (s *site) grow(more []Mapping) {
	set := s.setSubnets(slices.Concat(s.keptSubnets(""), more))
	if key := s.zoneHold(); !s.Holds.Started[key].IsZero() {
		if until, over := s.hold(key, zoneLag); !over {
			s.waitUntil(set, "the subnet that it left to be let go", until)
			return
		}
	}
	s.after(unless(s.live.State != "provisioning", "the balancer to be active"), set)
}

func (s *site) shrink(extra []Mapping) {
	for _, m := range extra {
		rest := s.keptSubnets(m.Zone)
		set := s.setSubnets(rest)
		blocked := finding.New(finding.RemovalBlocked, s.resource(), "it keeps %s, which the spec does not choose: leaving %s cuts the connections there", m.Subnet, m.Zone)
		switch {
		case s.entry.Protected:
			s.find(blocked)
		case !s.roster.Complete:
		case len(rest) < s.fewestZones() || s.strands(rest):
			s.find(blocked.WithRemedy("first add another zone, with a healthy node in it"))
		default:
			// The hold lets a zone that was just added come into service.
			if until, over := s.hold("shrink/"+s.entry.Name+"/"+subnetIDs(s.live.Subnets), zoneLag); !over {
				s.waitUntil(set, "the other zones to settle", until)
			} else {
				s.out.Holds.Started[s.zoneHold()] = s.Now
				s.do(set)
			}
			return
		}
	}
}

func (s *site) zoneHold() string { return "left-zone/" + s.entry.Name }

// strands reports whether a listener would be left without a node that can serve.
func (s *site) strands(rest []Mapping) bool {
	return slices.ContainsFunc(s.live.Listeners, func(l Listener) bool {
		group := s.groupByARN(l.TargetGroup)
		if group == nil || !group.Targets.OK {
			return l.TargetGroup != ""
		}
		targets := group.Targets.Value
		serves := member.Healthy
		if healthy(group.Targets) == 0 {
			serves = member.Unhealthy // the balancer fails open
		}
		return member.Count(targets, serves) > 0 && !slices.ContainsFunc(targets, func(t member.Target) bool {
			node, _ := s.roster.Find(t.ID)
			return t.Health == serves && node.Staying() && slices.ContainsFunc(rest, func(m Mapping) bool { return m.Zone == node.Zone })
		})
	})
}

// keptSubnets repeats the live mappings but one, with only the addresses that AWS accepts back.
func (s *site) keptSubnets(butZone string) []Mapping {
	var kept []Mapping
	for _, m := range s.live.Subnets {
		if s.live.Scheme != spec.Internal || s.live.Type == spec.ALB {
			m.PrivateIPv4 = ""
		}
		if s.live.Type == spec.ALB {
			m.IPv6Address = ""
		}
		if m.Zone != butZone {
			kept = append(kept, m)
		}
	}
	return kept
}

func (s *site) setSubnets(subnets []Mapping) SetSubnets {
	slices.SortFunc(subnets, byZone)
	d := change("set-subnets", s.resource(), subnetIDs(s.live.Subnets), subnetIDs(subnets))
	return SetSubnets{d.cuts(len(subnets) < len(s.live.Subnets)), s.live.ARN, subnets}
}
