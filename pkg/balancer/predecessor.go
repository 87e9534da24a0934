package balancer

import (
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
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
	dualstack      bool
	// pools are what an Auto Scaling group may have attached of someone else's balancer.
	pools []Ref
	// protected is true unless deletion protection is known to be off.
	protected bool
	own       *site // if it is the cluster's
}

// link finds the balancer that this one replaces.
func (s *site) link() {
	if s.want == nil || s.want.Replaces == nil || s.Spec.State == spec.Released ||
		s.Spec.State == spec.Absent && (s.entry.Protected || s.replaced(*s.want) != "") {
		s.unlink()
		return
	}
	m := &migration{site: s, Replaces: *s.want.Replaces}
	// A record that was taken from someone else's balancer is given back, not deleted.
	m.Revert = m.Revert || s.Spec.State == spec.Absent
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
		old.pools, old.targets = []Ref{old.Ref}, map[int32]member.Known[[]member.Target]{}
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
	if live == nil || name == s.entry.AWSName { // no balancer is its own predecessor
		return predecessor{Ref: Ref{Resource: balancerResource(name)}, presence: absent}
	}
	old := s.modern(live, name)
	old.presence, old.protected = s.offered(live.Tags), !live.Attributes.OK || live.Attributes.Value[attrProtection] == "true"
	for _, l := range live.Listeners {
		if l.TargetGroup != "" && old.presence == ours {
			s.entry.Inherited = add(s.entry.Inherited, l.TargetGroup)
		}
		if group := s.groupByARN(l.TargetGroup); group != nil {
			old.pools = add(old.pools, group.ref())
		}
	}
	return old
}

func (s *site) modern(live *Balancer, name string) predecessor {
	old := predecessor{
		Ref: Ref{KindBalancer, live.ARN, balancerResource(name)}, Alias: live.Alias, meter: Meter{live.ARN, live.Type},
		scheme: live.Scheme, dualstack: live.IPAddressType == spec.Dualstack, securityGroups: live.SecurityGroups,
		targets: map[int32]member.Known[[]member.Target]{},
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

// letGo takes the old balancer off every group, and reports whether it is off them all.
// Detaching empties it, so no group is asked while one that lacks consent would keep it from being deleted.
func (m *migration) letGo() bool {
	for _, g := range m.Snapshot.Attachments.Value {
		pool, attached := first(m.old.pools, func(pool Ref) bool { return slices.Contains(g.Attached, pool.ID) })
		if attached && !m.Cluster.Deployment.Allowed(g.Tags) {
			m.find(finding.New(finding.ConsentMissing, "auto-scaling-group/"+g.Name, "%s is attached to it, so %s stays", pool.Resource, m.old.Resource).
				WithRemedy("detach it, or tag the group %s=%s", names.TagAllow, m.Cluster.Deployment))
			return false
		}
	}
	return len(filter(m.old.pools, func(pool Ref) bool { return !m.detached(pool) })) == 0
}
