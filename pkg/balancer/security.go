package balancer

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (s *site) securityRef(g SecurityGroup) Ref {
	return Ref{KindSecurityGroup, g.ID, securityResource(s.entry.Name)}
}

func (s *site) ownGroup() (SecurityGroup, bool) {
	return first(s.Snapshot.SecurityGroups.Value, func(g SecurityGroup) bool { return s.owns(g.Tags) && (s.vpc == "" || g.VPC == s.vpc) })
}

// secure plans the balancer's own security group and its rules on the nodes'.
// It returns the groups to attach, and what must happen before traffic can use them.
func (s *site) secure(pairs []pair) (groups []string, waitFor string) {
	if !s.Snapshot.SecurityGroups.OK {
		return nil, "a read of the security groups"
	}
	groups = slices.Clone(s.want.SecurityGroups)
	for _, id := range groups {
		if _, exists := s.securityGroup(id); !exists {
			s.find(finding.New(finding.SourceUnresolved, s.resource(), "%s in securityGroups does not exist", id))
			if s.live == nil {
				return nil, id + " to exist"
			}
			groups = slices.DeleteFunc(slices.Clone(groups), func(g string) bool { return g == id })
		}
	}
	wantsOwn := slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return len(l.Allow) > 0 })
	own, hasOwn := s.ownGroup()
	ports, complete := s.nodePorts(pairs)
	switch bare := s.live != nil && len(s.live.SecurityGroups) == 0; {
	case bare && (wantsOwn || len(groups) > 0):
		s.immutable("security groups", "none", "some")
		groups = nil
	case wantsOwn:
		waitFor = s.ownRules(own, ports, complete)
		if !hasOwn {
			s.createGroup()
			return nil, waitFor
		}
		groups = append([]string{own.ID}, groups...)
	case s.live != nil && !bare && len(groups) == 0:
		s.immutable("security groups", "some", "none")
		groups = s.live.SecurityGroups
	}
	peer := ""
	if len(groups) > 0 {
		peer = groups[0]
	}
	groups = sorted(groups)
	attached := s.live != nil && slices.Equal(groups, sorted(s.live.SecurityGroups))
	waitFor = cmp.Or(waitFor, s.nodeRules(peer, ports, complete && attached))
	if hasOwn && attached && !slices.Contains(groups, own.ID) {
		s.after(unless(!s.referenced(own.ID), "the rules that name it to go"), remove(s.securityRef(own), false))
	}
	return groups, waitFor
}

func (s *site) createGroup() {
	name := s.Cluster.Balancer(s.entry.Name)
	if resource := securityResource(s.entry.Name); s.Holds.justMade(resource, s.Now) {
		s.unseen(resource)
	} else {
		s.do(CreateSecurityGroup{change("create", resource, "", name), name, s.vpc, s.newTags(name)})
	}
}

// nodePort is a port on which the balancer reaches the nodes.
type nodePort struct {
	port int32
	ipv6 bool
}

// nodePorts lists the target and probe ports of the wanted target groups and of
// those that still exist, and reports whether all of those were read.
func (s *site) nodePorts(pairs []pair) (ports []nodePort, complete bool) {
	need := func(target int32, family spec.IPType, checks ...spec.HealthCheck) {
		ports = add(ports, nodePort{target, family == spec.IPv6})
		for _, check := range checks {
			ports = add(ports, nodePort{cmp.Or(check.Port, target), family == spec.IPv6})
		}
	}
	for _, p := range pairs {
		need(p.want.TargetPort, p.want.TargetIPType, p.want.HealthCheck)
	}
	complete = true
	for _, slot := range s.entry.Slots {
		switch group, presence := s.group(slot.Name); presence {
		case ours:
			need(group.Port, group.IPType, group.HealthCheck, s.Holds.Trials[group.Name].Before)
		case unknown, foreign:
			complete = false
		}
	}
	return ports, complete
}

// ownRules adds before it revokes, so that no source is shut out in between.
func (s *site) ownRules(own SecurityGroup, ports []nodePort, complete bool) (waitFor string) {
	// Path MTU discovery: the message comes from any router on the way.
	want := []Rule{{Protocol: "icmp", From: 3, To: 4, CIDR: anyIPv4}}
	if s.dualstack() {
		want = append(want, Rule{Protocol: "icmpv6", From: 2, To: -1, CIDR: anyIPv6})
	}
	for _, p := range ports {
		for _, cidr := range s.network.CIDRs {
			if cidr.Addr().Is6() == p.ipv6 {
				want = append(want, Rule{Egress: true, Protocol: "tcp", From: p.port, To: p.port, CIDR: cidr})
			}
		}
	}
	ref := s.securityRef(own)
	waitFor = unless(s.authorize(ref, own.Rules, want), "its security group's rules")
	var sources []Rule
	for _, l := range s.want.Listeners {
		for _, source := range l.Allow {
			sources = add(sources, s.resolve(tcp(l.Port), source)...)
		}
	}
	// A source that AWS refuses is a finding of its own, and holds up nothing but revoking.
	admitted := s.authorize(ref, own.Rules, sources)
	for _, r := range own.Rules {
		switch {
		case slices.ContainsFunc(slices.Concat(want, sources), r.same), !r.Egress && s.keepsOpen(r), r.Egress && !complete:
		case r.Egress:
			s.after(waitFor, revoke(ref, r, false))
		default:
			serves := slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return r.Opens(l.Port) })
			s.after(unless(admitted || !serves, "the new rules"), revoke(ref, r, serves && s.live != nil))
		}
	}
	if s.live != nil && !admitted && !slices.Contains(s.live.SecurityGroups, own.ID) {
		return "its security group's rules"
	}
	return waitFor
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
