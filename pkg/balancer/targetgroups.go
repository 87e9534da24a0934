package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// openConnections is how long an NLB keeps connections to a target group that its listener has left.
const openConnections = time.Hour

// pair is a wanted listener, with the listener that has its port and the target group that it should use.
type pair struct {
	want     spec.Listener
	listener *Listener
	name     string
	group    *TargetGroup // nil unless it is ours
	presence presence
}

func (g *TargetGroup) ref() Ref { return Ref{KindTargetGroup, g.ARN, groupResource(g.Name)} }

func (s *site) group(name string) (*TargetGroup, presence) {
	group, read := s.Snapshot.TargetGroups[name]
	justMade := s.Holds.justMade(groupResource(name), s.Now)
	switch {
	case !read, justMade && (group == nil || len(group.Tags) == 0):
		return nil, unknown
	case group == nil:
		return nil, absent
	case !s.owns(group.Tags):
		return nil, foreign
	}
	return group, ours
}

func (p *planner) groupByARN(arn string) *TargetGroup {
	for _, group := range p.Snapshot.TargetGroups {
		if group != nil && group.ARN == arn {
			return group
		}
	}
	return nil
}

// claimTargetGroups enters in the ledger the groups of ours that it lacks, as after an adoption.
func (s *site) claimTargetGroups() {
	for _, l := range s.live.Listeners {
		group := s.groupByARN(l.TargetGroup)
		if group != nil && s.owns(group.Tags) && !slices.ContainsFunc(s.entry.Slots, func(slot Slot) bool { return slot.Name == group.Name }) {
			s.entry.Slots = append(s.entry.Slots, Slot{Name: group.Name, Port: l.Port})
		}
	}
}

func (s *site) shape(l spec.Listener) Shape {
	return Shape{Protocol: l.Protocol, Port: l.TargetPort, TargetType: l.TargetType, IPType: l.TargetIPType, VPC: s.vpc}
}

// pair picks each listener's target group: one that was made for its port and
// has the right shape, whatever its name, or else the one with the derived name.
func (s *site) pair() []pair {
	var pairs []pair
	for _, want := range s.want.Listeners {
		p := pair{want: want, listener: s.listenerOn(want.Port), name: s.slot(s.entry.Name, want).Name}
		found, blind := false, false
		for _, slot := range s.entry.Slots {
			group, presence := s.group(slot.Name)
			blind = blind || slot.Port == want.Port && presence == unknown
			if slot.Port == want.Port && presence == ours && group.Shape == s.shape(want) &&
				(!found || p.listener != nil && p.listener.TargetGroup == group.ARN) {
				p.name, found = slot.Name, true
			}
		}
		s.entry.Slots = add(s.entry.Slots, Slot{Name: p.name, Port: want.Port})
		p.group, p.presence = s.group(p.name)
		if blind && (!found || p.listener == nil || p.listener.TargetGroup != p.group.ARN) {
			p.group, p.presence = nil, unknown
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// targetGroup plans a listener's target group, and returns what must happen before a listener may use it.
func (s *site) targetGroup(p pair, open string) (waitFor string) {
	resource, shape := groupResource(p.name), s.shape(p.want)
	create := CreateTargetGroup{
		described: change("create", resource, "", fmt.Sprintf("%s %d, %s targets", shape.Protocol, shape.Port, shape.TargetType)),
		Name:      p.name, Shape: shape, HealthCheck: p.want.HealthCheck, Tags: s.newTags(p.name),
	}
	switch {
	case p.presence == unknown:
		s.unseen(resource)
	case p.presence == absent:
		s.do(create)
	case p.presence == foreign:
		s.find(finding.New(finding.NameTaken, resource, "it exists without this balancer's ownership tags").
			WithRemedy("put the tags back with: %s; or delete it", s.Cluster.Command("adopt", s.entry.AWSName)))
	case p.group.Shape != shape: // left in another VPC by a balancer that has vanished
		s.deleteGroup(p.group)
	default:
		s.healthCheck(p.group, p.want.HealthCheck, open)
		always, extra := s.groupAttributes(p.want, p.listener != nil && p.listener.TargetGroup != p.group.ARN)
		return cmp.Or(unless(s.attributes(p.group.ref(), p.name, p.group.Attributes, always, extra), "its target group's attributes"), open)
	}
	return "its target group"
}

// retireGroups deletes the target groups that no listener wants or uses.
func (s *site) retireGroups(pairs []pair) {
	for _, slot := range slices.Clone(s.entry.Slots) {
		group, presence := s.group(slot.Name)
		if presence == ours && s.forwardsTo(group) {
			s.broken = append(s.broken, "retire/"+slot.Name)
		}
		if slices.ContainsFunc(pairs, func(p pair) bool { return p.name == slot.Name }) {
			continue
		}
		switch {
		case presence == absent || presence == foreign:
			s.entry.Slots = without(s.entry.Slots, slot)
			s.forgetRestores(slot.Name)
		case presence == unknown || len(group.Balancers) > 0 || s.forwardsTo(group):
		case s.listenerOn(slot.Port) == nil:
			s.deleteGroup(group)
		case !slices.ContainsFunc(pairs, func(p pair) bool { return p.want.Port == slot.Port && p.presence == unknown }):
			if until, over := s.hold("retire/"+slot.Name, openConnections); over {
				s.deleteGroup(group)
			} else {
				s.waitUntil(remove(group.ref(), false), "its open connections to end", until)
			}
		}
	}
}

func (s *site) forwardsTo(group *TargetGroup) bool {
	return s.live != nil && slices.ContainsFunc(s.live.Listeners, func(l Listener) bool { return l.TargetGroup == group.ARN })
}

func (s *site) deleteGroup(group *TargetGroup) {
	if s.detached(group.ref()) {
		s.do(remove(group.ref(), false))
	}
}
