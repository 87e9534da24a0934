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
	wantsOwn := slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return len(l.Allow) > 0 })
	groups = s.furtherGroups()
	own, hasOwn := s.ownGroup()
	ports, complete := s.nodePorts(pairs)
	switch bare := s.live != nil && len(s.live.SecurityGroups) == 0; {
	case bare && (wantsOwn || len(groups) > 0):
		s.immutable("security groups", "none", "some")
		groups = nil
	case wantsOwn:
		waitFor = s.ownPaths(own, ports, complete)
		waitFor = cmp.Or(waitFor, s.ownSources(own))
		if !hasOwn {
			s.createGroup()
			return nil, waitFor
		}
		groups = add([]string{own.ID}, groups...)
	case s.live == nil && len(groups) == 0 && len(s.want.SecurityGroups) > 0:
		return nil, "its security groups to exist"
	case s.live != nil && !bare && len(groups) == 0:
		s.immutable("security groups", "some", "none")
		groups = sorted(s.live.SecurityGroups)
	}
	if !wantsOwn && slices.Contains(groups, own.ID) { // it stays as it is, but must still reach the nodes
		groups, waitFor = add([]string{own.ID}, groups...), s.ownPaths(own, ports, complete)
	}
	attached := s.live != nil && slices.Equal(sorted(groups), sorted(s.live.SecurityGroups))
	waitFor = cmp.Or(waitFor, s.nodeRules(groups, ports, complete && attached))
	groups = sorted(groups)
	if hasOwn && attached && !slices.Contains(groups, own.ID) {
		s.after(unless(!s.referenced(own.ID), "the rules that name it to go"), remove(s.securityRef(own), false))
	}
	return groups, waitFor
}

// furtherGroups lists the spec's groups that exist. While one does not, none is detached: it may be the successor.
func (s *site) furtherGroups() (groups []string) {
	for _, id := range s.want.SecurityGroups {
		if _, exists := s.securityGroup(id); exists {
			groups = append(groups, id)
		} else {
			s.find(finding.New(finding.SourceUnresolved, s.resource(), "%s in securityGroups does not exist", id))
		}
	}
	if s.live != nil && len(groups) < len(s.want.SecurityGroups) {
		groups = add(groups, sorted(s.live.SecurityGroups)...)
	}
	return groups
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
