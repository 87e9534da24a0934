package balancer

import (
	"cmp"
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
	for _, n := range s.roster.Staying() {
		if n.Power != member.Running {
			continue
		}
		if !slices.ContainsFunc(s.live.Subnets, func(m Mapping) bool { return m.Zone == n.Zone }) {
			s.find(finding.New(finding.NodeZoneMissing, "instance/"+n.ID, "it is in %s, where %s has no subnet, so it gets no traffic", n.Zone, s.resource()))
		}
		for _, l := range s.want.Listeners {
			for _, port := range []int32{l.TargetPort, cmp.Or(l.HealthCheck.Port, l.TargetPort)} {
				if !s.admitted(s.ingress(n.SecurityGroups, port)) {
					s.find(finding.New(finding.NodePortClosed, "instance/"+n.ID, "its security groups do not admit %s on port %d", s.resource(), port))
				}
			}
		}
	}
}

func (s *site) usesIPv6Targets() bool {
	return slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return l.TargetIPType == spec.IPv6 })
}
