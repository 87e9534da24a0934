package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// This file plans the rules of the security group that Fairlead makes for a balancer.

// pathMTU admits the message of path MTU discovery, which comes from any router on the way.
func (p securityPlanner) pathMTU() []snapshot.Rule {
	rules := []snapshot.Rule{{Protocol: "icmp", From: 3, To: 4, CIDR: reach.AnyIPv4}}
	if p.b.dualstack() {
		rules = append(rules, snapshot.Rule{Protocol: "icmpv6", From: 2, To: -1, CIDR: reach.AnyIPv6})
	}
	return rules
}

// planEgress plans the rules by which the balancer reaches the nodes, and returns what is still to happen.
func (p securityPlanner) planEgress(own snapshot.SecurityGroup, ports []nodePort, mayRevoke bool) (waitFor string) {
	want := p.pathMTU()
	for _, to := range ports {
		for _, cidr := range add(slices.Clone(p.network.CIDRs), p.peered.Value...) {
			if cidr.Addr().Is6() == to.ipv6 {
				want = append(want, snapshot.Rule{Egress: true, Protocol: "tcp", From: to.port, To: to.port, CIDR: cidr})
			}
		}
	}
	ref := p.b.securityGroupRef(own)
	waitFor = unless(p.out.authorize(ref, own.Rules, want), "its security group's rules")
	for _, r := range own.Rules {
		if r.Egress && mayRevoke && p.peered.OK && !slices.ContainsFunc(want, r.Same) {
			p.out.after(waitFor, revoke(ref, r, false))
		}
	}
	return waitFor
}

// planIngress plans who may connect. It adds before it revokes, so that no source is shut out in between.
func (p securityPlanner) planIngress(own snapshot.SecurityGroup) (waitFor string) {
	b := p.b
	var want []snapshot.Rule
	for _, l := range b.want.Listeners {
		for _, source := range l.Allow {
			rules := reach.Allowing(tcp(l.Port), source, p.network, b.dualstack())
			if want = add(want, rules...); source.NATGateways && len(rules) == 0 {
				p.out.report(finding.New(finding.SourceUnresolved, b.id(), "allow has natGateways, but %s has no public NAT gateway", b.vpc))
			}
		}
	}
	if b.scheme() == spec.InternetFacing && b.want.Scheme == spec.Internal {
		want = nil // what is safe on an internal balancer may open this one to the world
	}
	ref := b.securityGroupRef(own)
	// A source that AWS refuses is a finding of its own, and holds up nothing but revoking.
	complete := p.out.authorize(ref, own.Rules, want)
	missing := filter(want, func(r snapshot.Rule) bool { return !slices.ContainsFunc(own.Rules, r.Same) })
	for _, r := range own.Rules {
		if r.Egress || slices.ContainsFunc(want, r.Same) || slices.ContainsFunc(p.pathMTU(), r.Same) || p.outlivesSpec(r) {
			continue
		}
		// A rule that certainly stands in for no missing one goes at once, which also makes room in a full group.
		standsIn := slices.ContainsFunc(missing, func(m snapshot.Rule) bool {
			return r.Opens(m.From) && (!r.CIDR.IsValid() || !m.CIDR.IsValid() || r.CIDR.Overlaps(m.CIDR))
		})
		admitsClients := b.live != nil && slices.ContainsFunc(b.want.Listeners, func(l spec.Listener) bool { return r.Opens(l.Port) })
		p.out.after(unless(!standsIn, "the new rules"), revoke(ref, r, admitsClients))
	}
	return unless(complete || b.live == nil || slices.Contains(b.live.SecurityGroups, own.ID), "its security group's rules")
}

// outlivesSpec reports whether an ingress rule serves something that stays although the spec says otherwise.
func (p securityPlanner) outlivesSpec(r snapshot.Rule) bool {
	b := p.b
	return b.live != nil && slices.ContainsFunc(b.live.Listeners, func(l snapshot.Listener) bool {
		// An allow written for the other scheme would shut out today's clients.
		stays := b.dropped(l) || b.live.Scheme != b.want.Scheme
		return stays && r.Protocol == "tcp" && r.From == l.Port && r.To == l.Port
	})
}
