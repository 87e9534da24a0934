package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// pathMTU admits the message of path MTU discovery, which comes from any router on the way.
func (s *site) pathMTU() []Rule {
	rules := []Rule{{Protocol: "icmp", From: 3, To: 4, CIDR: anyIPv4}}
	if s.dualstack() {
		rules = append(rules, Rule{Protocol: "icmpv6", From: 2, To: -1, CIDR: anyIPv6})
	}
	return rules
}

// ownPaths plans the rules by which the balancer reaches the nodes, and returns what is still to happen.
func (s *site) ownPaths(own SecurityGroup, ports []nodePort, complete bool) (waitFor string) {
	want := s.pathMTU()
	for _, p := range ports {
		for _, cidr := range s.network.CIDRs {
			if cidr.Addr().Is6() == p.ipv6 {
				want = append(want, Rule{Egress: true, Protocol: "tcp", From: p.port, To: p.port, CIDR: cidr})
			}
		}
	}
	ref := s.securityRef(own)
	waitFor = unless(s.authorize(ref, own.Rules, want), "its security group's rules")
	for _, r := range own.Rules {
		if r.Egress && complete && !slices.ContainsFunc(want, r.same) {
			s.after(waitFor, revoke(ref, r, false))
		}
	}
	return waitFor
}

// ownSources plans who may connect. It adds before it revokes, so that no source is shut out in between.
func (s *site) ownSources(own SecurityGroup) (waitFor string) {
	var sources []Rule
	for _, l := range s.want.Listeners {
		for _, source := range l.Allow {
			sources = add(sources, s.resolve(tcp(l.Port), source)...)
		}
	}
	if s.scheme() == spec.InternetFacing && s.want.Scheme == spec.Internal {
		sources = nil // what is safe on an internal balancer may open this one to the world
	}
	ref := s.securityRef(own)
	// A source that AWS refuses is a finding of its own, and holds up nothing but revoking.
	admitted := s.authorize(ref, own.Rules, sources)
	missing := filter(sources, func(r Rule) bool { return !slices.ContainsFunc(own.Rules, r.same) })
	for _, r := range own.Rules {
		if r.Egress || slices.ContainsFunc(sources, r.same) || slices.ContainsFunc(s.pathMTU(), r.same) || s.keepsOpen(r) {
			continue
		}
		// A rule that certainly stands in for no missing one goes at once, which also makes room in a full group.
		standsIn := slices.ContainsFunc(missing, func(m Rule) bool {
			return r.Opens(m.From) && (!r.CIDR.IsValid() || !m.CIDR.IsValid() || r.CIDR.Overlaps(m.CIDR))
		})
		serves := s.live != nil && slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return r.Opens(l.Port) })
		s.after(unless(!standsIn, "the new rules"), revoke(ref, r, serves))
	}
	return unless(admitted || s.live == nil || slices.Contains(s.live.SecurityGroups, own.ID), "its security group's rules")
}

// keepsOpen reports whether an ingress rule serves something that stays against the spec.
func (s *site) keepsOpen(r Rule) bool {
	return s.live != nil && slices.ContainsFunc(s.live.Listeners, func(l Listener) bool {
		// An allow written for the other scheme would shut out today's clients.
		stays := s.dropped(l) || s.live.Scheme != s.want.Scheme
		return stays && r.Protocol == "tcp" && r.From == l.Port && r.To == l.Port
	})
}

func (s *site) resolve(port Rule, source spec.Source) []Rule {
	var rules []Rule
	switch {
	case source.VPC:
		for _, cidr := range s.network.CIDRs {
			if cidr.Addr().Is4() || s.dualstack() {
				rules = append(rules, port.with(cidr))
			}
		}
	case source.NATGateways:
		for _, address := range s.network.NATAddresses {
			rules = append(rules, port.with(address))
		}
		if len(rules) == 0 {
			s.find(finding.New(finding.SourceUnresolved, s.resource(), "allow has natGateways, but %s has no public NAT gateway", s.vpc))
		}
	default:
		port.CIDR, port.PrefixList, port.Group = source.CIDR, source.PrefixList, source.SecurityGroup
		rules = append(rules, port)
	}
	return rules
}
