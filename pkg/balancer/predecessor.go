package balancer

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// predecessor is the balancer that a migration replaces, whatever its kind.
type predecessor struct {
	Ref
	Alias
	// presence is foreign for one that its owner has not offered, and ours for one that may be used.
	presence       presence
	meter          Meter
	scheme         spec.Scheme
	securityGroups []string
	targets        map[int32]member.Known[[]member.Target] // by port
	// protected is true unless deletion protection is known to be off.
	protected bool
	own       *site // if it is the cluster's
}

// link finds the balancer that this one replaces.
func (s *site) link() {
	if s.want == nil || s.want.Replaces == nil || s.Spec.State == spec.Absent || s.Spec.State == spec.Released {
		s.unlink()
		return
	}
	m := &migration{site: s, Replaces: *s.want.Replaces}
	switch name := s.replaced(*s.want); {
	case m.Classic != "":
		m.old = s.classic(m.Classic)
	case name != "":
		m.old = predecessor{Ref: Ref{Resource: balancerResource(name)}, presence: absent}
		if own, ok := first(s.sites, func(o *site) bool { return o.entry.Name == name }); ok {
			if own.live != nil {
				m.old = s.modern(own.live, name)
			}
			m.old.own, m.old.presence, m.old.protected = own, own.presence, own.entry.Protected
			own.successor = s
		}
	default:
		m.old = s.inherit(m.LoadBalancer)
	}
	s.migration = m
}

func (s *site) classic(name string) predecessor {
	old := predecessor{Ref: Ref{KindClassic, name, "classic/" + name}, meter: Meter{ID: name}}
	switch live, read := s.Snapshot.Classics[name]; {
	case live != nil:
		old.Alias, old.scheme, old.securityGroups, old.presence = live.Alias, live.Scheme, live.SecurityGroups, s.offered(live.Tags)
		old.targets = map[int32]member.Known[[]member.Target]{}
		for _, port := range live.Ports {
			old.targets[port] = live.Targets
		}
	case read:
		old.presence = absent
	}
	return old
}

// inherit looks at someone else's NLB or ALB, whose target groups get the cluster's nodes until it goes.
func (s *site) inherit(name string) predecessor {
	live, read := s.Snapshot.Balancers[name]
	if !read {
		return predecessor{Ref: Ref{Resource: balancerResource(name)}}
	}
	s.entry.Inherited = nil
	if live == nil {
		return predecessor{Ref: Ref{Resource: balancerResource(name)}, presence: absent}
	}
	old := s.modern(live, name)
	old.presence, old.protected = s.offered(live.Tags), !live.Attributes.OK || live.Attributes.Value[attrProtection] == "true"
	for _, l := range live.Listeners {
		if l.TargetGroup != "" && old.presence == ours {
			s.entry.Inherited = add(s.entry.Inherited, l.TargetGroup)
		}
	}
	return old
}

func (s *site) modern(live *Balancer, name string) predecessor {
	old := predecessor{
		Ref: Ref{KindBalancer, live.ARN, balancerResource(name)}, Alias: live.Alias, meter: Meter{live.ARN, live.Type},
		scheme: live.Scheme, securityGroups: live.SecurityGroups, targets: map[int32]member.Known[[]member.Target]{},
	}
	for _, l := range live.Listeners {
		switch group := s.groupByARN(l.TargetGroup); {
		case isTemporary(l):
		case group != nil:
			old.targets[l.Port] = group.Targets
		default:
			old.targets[l.Port] = member.Known[[]member.Target]{OK: l.TargetGroup == ""}
		}
	}
	return old
}

func (s *site) offered(tags map[string]string) presence {
	if s.Cluster.Deployment.Allowed(tags) {
		return ours
	}
	return foreign
}

func (old predecessor) ports() []int32 { return slices.Sorted(maps.Keys(old.targets)) }

// serves reports whether any of its ports has a healthy target.
func (old predecessor) serves() bool {
	return slices.ContainsFunc(old.ports(), func(port int32) bool { return healthy(old.targets[port]) > 0 })
}

// narrower says whom the old balancer admits and the successor does not, if anyone.
// Health checks ignore inbound rules, so health alone would not show it.
func (m *migration) narrower() string {
	live := m.live
	if m.old.scheme == spec.InternetFacing && live.Scheme == spec.Internal {
		return "the old balancer is internet-facing, and this one is internal"
	}
	if m.hadIPv6() && live.IPAddressType != spec.Dualstack {
		return "the record has AAAA, and this balancer is not dualstack"
	}
	for _, port := range m.old.ports() {
		if !m.wantsPort(port) {
			return fmt.Sprintf("it has no listener on port %d", port)
		}
		admitted := m.sources(live.SecurityGroups, port)
		for _, source := range m.sources(m.old.securityGroups, port) {
			if source.CIDR.Addr().Is6() && !m.hadIPv6() {
				continue
			}
			if m.old.scheme != live.Scheme {
				source = Rule{CIDR: anyIPv4} // private clients will come from public addresses that no rule names
			}
			if !slices.ContainsFunc(admitted, func(r Rule) bool { return m.covers(r, source) }) {
				return fmt.Sprintf("it does not admit %s on port %d", source.peer(), port)
			}
		}
	}
	return ""
}

// sources lists who may reach a port. A balancer with no security group admits everyone.
func (m *migration) sources(groups []string, port int32) []Rule {
	if len(groups) == 0 {
		return []Rule{{CIDR: anyIPv4}, {CIDR: anyIPv6}}
	}
	return m.ingress(groups, port)
}

func (m *migration) covers(wide, narrow Rule) bool {
	contains := func(r Rule) bool { return wide.CIDR.Overlaps(r.CIDR) && wide.CIDR.Bits() <= r.CIDR.Bits() }
	switch network := m.Snapshot.Networks[m.live.VPC]; {
	case narrow.CIDR.IsValid():
		return contains(narrow)
	case wide.peer() == narrow.peer() || wide.CIDR == anyIPv4:
		return true
	case narrow.Group != "" && network != nil: // a group's members are in the VPC
		return all(network.CIDRs, func(cidr netip.Prefix) bool { return cidr.Addr().Is6() || contains(Rule{CIDR: cidr}) })
	}
	return false
}
