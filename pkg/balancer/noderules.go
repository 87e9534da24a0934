package balancer

import (
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

func sharedRef(g SecurityGroup) Ref { return Ref{KindSecurityGroup, g.ID, securityResource(g.ID)} }

// marked reports whether a rule on someone else's group was put there for this balancer,
// or left to the cluster's other balancers by one that is gone.
func (s *site) marked(r Rule) bool {
	name, cluster := strings.CutPrefix(r.Description, s.Cluster.RuleMark(""))
	return !r.Egress && cluster && !slices.ContainsFunc(s.sites, func(o *site) bool { return o != s && o.entry.Name == name })
}

// shared reports whether another balancer reaches the nodes by the same rule, which a group holds only once.
func (s *site) shared(g SecurityGroup, r Rule) bool {
	return slices.Contains(s.Spec.Nodes.SecurityGroups, g.ID) && slices.ContainsFunc(s.sites, func(o *site) bool {
		if o == s || o.live == nil {
			return false
		}
		ports, complete := o.nodePorts(nil)
		admits := slices.Contains(o.live.SecurityGroups, r.Group) || r.Group == "" && len(o.live.SecurityGroups) == 0
		return admits && (!complete || slices.ContainsFunc(ports, func(p nodePort) bool { return r.Opens(p.port) }))
	})
}

// nodeRules keeps rules on the nodes' groups that admit the balancer: the first of
// its groups, or the VPC if it has none. It returns what is still to happen.
func (s *site) nodeRules(groups []string, ports []nodePort, mayRevoke bool) (waitFor string) {
	peer := ""
	if len(groups) > 0 {
		peer = groups[0]
	}
	var want []Rule
	for _, p := range ports {
		rule := tcp(p.port)
		rule.Group, rule.Description = peer, s.Cluster.RuleMark(s.entry.Name)
		for _, cidr := range s.network.CIDRs {
			if peer == "" && cidr.Addr().Is6() == p.ipv6 {
				want = add(want, rule.with(cidr))
			}
		}
		if peer != "" {
			want = add(want, rule)
		}
	}
	for _, id := range s.Spec.Nodes.SecurityGroups {
		g, exists := s.securityGroup(id)
		switch {
		case !exists:
			s.find(finding.New(finding.SourceUnresolved, securityResource(id), "nodes.securityGroup names it, but it does not exist"))
		case !s.Cluster.Deployment.Allowed(g.Tags):
			s.find(member.NoConsent(s.Cluster, securityResource(id)))
		default:
			s.entry.NodeGroups = add(s.entry.NodeGroups, id)
			if s.authorize(sharedRef(g), g.Rules, want) {
				continue
			}
			mayRevoke = false
			// A refused rule must not stop the balancer from being made, nor from using nodes that admit it anyway.
			if s.live != nil && !all(ports, func(p nodePort) bool { return s.admitted(s.ingress([]string{id}, p.port), groups, p.ipv6) }) {
				waitFor = "the nodes' rules"
			}
		}
	}
	if mayRevoke {
		s.revokeNodeRules(want)
	}
	return waitFor
}

// revokeNodeRules removes this balancer's rules, but for those to keep on the groups that the spec names.
func (s *site) revokeNodeRules(keep []Rule) {
	if slices.ContainsFunc(s.sites, func(o *site) bool { return o.presence == unknown }) {
		return // it may share one
	}
	for _, id := range slices.Clone(s.entry.NodeGroups) {
		g, _ := s.securityGroup(id)
		own := filter(g.Rules, func(r Rule) bool { return s.marked(r) && !s.shared(g, r) })
		named := keep != nil && slices.Contains(s.Spec.Nodes.SecurityGroups, id)
		if !named && len(own) == 0 {
			s.entry.NodeGroups = without(s.entry.NodeGroups, id)
		}
		for _, r := range own {
			switch {
			case named && slices.ContainsFunc(keep, r.same):
			case !s.Cluster.Deployment.Allowed(g.Tags):
				s.find(member.NoConsent(s.Cluster, securityResource(id)))
			case slices.ContainsFunc(keep, r.same) && s.reliedOn(g, r):
				s.find(finding.New(finding.RemovalBlocked, securityResource(id), "it keeps the rule %s: nothing else lets %s reach the nodes", r, s.resource()).
					WithRemedy("put the group back in nodes.securityGroup, or admit the balancer by a rule of your own"))
			default:
				s.do(revoke(sharedRef(g), r, false))
			}
		}
	}
}

// reliedOn reports whether some node would be closed to the balancer without a rule.
func (s *site) reliedOn(g SecurityGroup, r Rule) bool {
	ports, _ := s.nodePorts(nil)
	return !s.roster.Complete || slices.ContainsFunc(s.roster.Nodes, func(n member.Node) bool {
		others := slices.DeleteFunc(s.ingress(n.SecurityGroups, r.From), func(other Rule) bool {
			return s.marked(other) && !slices.ContainsFunc(s.Spec.Nodes.SecurityGroups, func(id string) bool { return slices.Contains(n.SecurityGroups, id) })
		})
		// Only a rule that names the balancer's group is sure to admit clients whose addresses are preserved.
		byGroup := slices.ContainsFunc(others, func(o Rule) bool { return slices.Contains(s.live.SecurityGroups, o.Group) })
		preserves := slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return l.PreserveClientIP && r.Opens(l.TargetPort) })
		open := byGroup || !preserves && all(ports, func(p nodePort) bool { return p.port != r.From || s.admitted(others, s.live.SecurityGroups, p.ipv6) })
		return n.Power != member.Dead && slices.Contains(n.SecurityGroups, g.ID) && !open
	})
}

// admitted reports whether rules let the balancer in from each of its subnets, if it has
// these groups. A prefix list is not read, so it gets the benefit of the doubt.
func (s *site) admitted(rules []Rule, groups []string, ipv6 bool) bool {
	return all(s.live.Subnets, func(m Mapping) bool {
		subnet, _ := s.subnet(m.Subnet)
		return slices.ContainsFunc(rules, func(r Rule) bool {
			return r.PrefixList != "" || slices.Contains(groups, r.Group) || !ipv6 && r.CIDR.Overlaps(subnet.CIDR) ||
				ipv6 && r.CIDR.Addr().Is6() && slices.ContainsFunc(s.network.CIDRs, r.CIDR.Overlaps)
		})
	})
}

// referenced reports whether a rule of ours still names a group, which AWS then refuses to delete.
func (s *site) referenced(group string) bool {
	return slices.ContainsFunc(s.Snapshot.SecurityGroups.Value, func(g SecurityGroup) bool {
		return slices.ContainsFunc(g.Rules, func(r Rule) bool { return r.Group == group && s.marked(r) })
	})
}
