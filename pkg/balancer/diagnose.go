package balancer

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// diagnose reports what breaks a path although the balancer is as the spec says.
func (s *site) diagnose() {
	for _, l := range s.want.Listeners {
		if len(l.Allow) == 0 && len(s.live.SecurityGroups) > 0 && len(s.ingress(s.live.SecurityGroups, l.Port)) == 0 {
			s.find(finding.New(finding.ListenerPortClosed, listenerResource(s.entry.Name, l.Port), "none of the balancer's security groups admits the port"))
		}
	}
	for _, m := range s.live.Subnets {
		if subnet, exists := s.subnet(m.Subnet); exists && !subnet.Public && s.live.Scheme == spec.InternetFacing {
			s.find(finding.New(finding.SubnetsUnresolved, s.resource(), "%s has no route to an internet gateway, so clients may not reach it in %s", m.Subnet, m.Zone).
				WithRemedy("use a public subnet there, unless a firewall carries its traffic"))
		}
	}
	for _, n := range s.runningNodes() {
		s.diagnoseNode(n)
	}
}

func (s *site) runningNodes() []member.Node {
	return filter(s.roster.Staying(), func(n member.Node) bool { return n.Power == member.Running })
}

func (s *site) diagnoseNode(n member.Node) {
	resource := "instance/" + n.ID
	if !slices.ContainsFunc(s.live.Subnets, func(m Mapping) bool { return m.Zone == n.Zone }) {
		s.find(finding.New(finding.NodeZoneMissing, resource, "it is in %s, where %s has no subnet, so it gets no traffic", n.Zone, s.resource()))
	}
	for _, l := range s.want.Listeners {
		for _, port := range []int32{l.TargetPort, cmp.Or(l.HealthCheck.Port, l.TargetPort)} {
			if !s.admitted(s.ingress(n.SecurityGroups, port), s.live.SecurityGroups, l.TargetIPType == spec.IPv6) {
				s.find(finding.New(finding.NodePortClosed, resource, "its security groups do not admit %s on port %d", s.resource(), port))
			}
		}
		if clients, shut := s.shutOut(n, l); shut {
			s.find(finding.New(finding.NodePortClosed, resource, "its security groups do not admit %s on port %d, which preserveClientIP needs", clients, l.TargetPort))
		}
	}
}

// nodesAdmitClients reports whether the nodes would let a listener's clients in under their own addresses.
func (s *site) nodesAdmitClients(l spec.Listener) bool {
	return s.roster.Complete && s.Snapshot.SecurityGroups.OK && all(s.runningNodes(), func(n member.Node) bool {
		_, shut := s.shutOut(n, l)
		return !shut
	})
}

// shutOut finds clients that the balancer admits and the node does not. A rule
// that names the balancer's group admits them all, whatever address they show.
func (s *site) shutOut(n member.Node, l spec.Listener) (clients netip.Prefix, shut bool) {
	rules := s.ingress(n.SecurityGroups, l.TargetPort)
	if !l.PreserveClientIP || slices.ContainsFunc(rules, func(r Rule) bool { return r.PrefixList != "" || slices.Contains(s.live.SecurityGroups, r.Group) }) {
		return clients, false
	}
	if len(s.live.SecurityGroups) == 0 { // the nodes' rules are then the only list of who may connect
		return anyIPv4, s.live.Scheme == spec.InternetFacing && all(rules, func(r Rule) bool { return slices.ContainsFunc(s.network.CIDRs, r.within) })
	}
	source, shut := first(s.ingress(s.live.SecurityGroups, l.Port), func(source Rule) bool {
		// An address of the other family is not preserved.
		return source.CIDR.IsValid() && source.CIDR.Addr().Is6() == (l.TargetIPType == spec.IPv6) &&
			!slices.ContainsFunc(rules, func(r Rule) bool { return source.within(r.CIDR) })
	})
	return source.CIDR, shut
}
