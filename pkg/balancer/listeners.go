package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// warmUp is how long a new target group or balancer may take to turn healthy before that is a finding.
const warmUp = 10 * time.Minute

func (s *site) listenerRef(l Listener) Ref {
	return Ref{KindListener, l.ARN, listenerResource(s.entry.Name, l.Port)}
}

func (s *site) listenerOn(port int32) *Listener {
	if s.live != nil {
		if l, ok := first(s.live.Listeners, func(l Listener) bool { return l.Port == port }); ok {
			return &l
		}
	}
	return nil
}

func isTemporary(l Listener) bool { return l.Tags[names.TagTemporary] != "" }

func (s *site) temporary(l Listener) bool { return s.owns(l.Tags) && isTemporary(l) }

func (s *site) wantsPort(port int32) bool {
	return slices.ContainsFunc(s.want.Listeners, func(l spec.Listener) bool { return l.Port == port })
}

// dropped reports whether a listener is ours but no longer in the spec.
func (s *site) dropped(l Listener) bool {
	return s.owns(l.Tags) && !s.temporary(l) && !s.wantsPort(l.Port)
}

func (s *site) listeners(pairs []pair, open string) {
	var warming []string
	var taken []int32
	blind := false
	for _, p := range pairs {
		blind = blind || p.presence == unknown
		waitFor := s.targetGroup(p, open)
		want := ListenerSettings{Port: p.want.Port, Protocol: p.want.Protocol, Certificate: p.want.Certificate, SSLPolicy: p.want.SSLPolicy}
		if p.group != nil {
			want.TargetGroup = p.group.ARN
		}
		switch live := p.listener; {
		case live == nil || s.temporary(*live):
			if p.presence != foreign {
				s.after(cmp.Or(unless(s.live != nil, "the balancer"), unless(live == nil, "its port to be free"), waitFor), s.createListener(want, p.name, nil))
			}
		case !s.owns(live.Tags):
			s.find(finding.New(finding.ListenerConflict, s.listenerRef(*live).Resource, "someone else's listener has the port"))
		case p.presence == unknown || p.presence == foreign:
		case p.group == nil:
			s.after(waitFor, s.setListener(*live, want, p.name))
		case live.TargetGroup != want.TargetGroup:
			warming = append(warming, want.TargetGroup)
			s.replace(p, want, waitFor, &taken)
		default:
			if live.ListenerSettings != want {
				s.do(s.setListener(*live, want, p.name))
			}
			s.attributes(s.listenerRef(*live), listenerScopeOf(live.Port), live.Attributes, listenerAttributes(*s.want, p.want))
		}
	}
	if s.live != nil {
		s.retireListeners(warming, blind)
	}
	s.retireGroups(pairs)
}

func listenerScopeOf(port int32) string { return fmt.Sprint(listenerScope, port) }

func (s *site) createListener(settings ListenerSettings, group string, more map[string]string) CreateListener {
	create := CreateListener{
		described:        change("create", listenerResource(s.entry.Name, settings.Port), "", describeListener(settings, group)),
		ListenerSettings: settings, Tags: s.newTags(s.entry.AWSName),
	}
	for key, value := range more {
		create.Tags[key] = value
	}
	if s.live != nil {
		create.Balancer = s.live.ARN
	}
	return create
}

func (s *site) setListener(live Listener, want ListenerSettings, group string) SetListener {
	was := "no single target group"
	if g := s.groupByARN(live.TargetGroup); g != nil {
		was = g.Name
	}
	return SetListener{change("set-listener", s.listenerRef(live).Resource, describeListener(live.ListenerSettings, was), describeListener(want, group)), live.ARN, want}
}

func describeListener(l ListenerSettings, group string) string {
	if l.Certificate != "" {
		return fmt.Sprintf("%s (%s, %s) to %s", l.Protocol, l.Certificate, l.SSLPolicy, group)
	}
	return fmt.Sprintf("%s to %s", l.Protocol, group)
}

// replace points a listener at another target group once that is as healthy as
// the one in use. AWS checks no group that no listener uses, so a temporary
// listener on a closed port uses it meanwhile.
func (s *site) replace(p pair, want ListenerSettings, waitFor string, taken *[]int32) {
	set := s.setListener(*p.listener, want, p.name)
	old := s.groupByARN(p.listener.TargetGroup)
	need := 1
	if old != nil {
		need = max(1, s.servingNodes(old.Targets.Value))
	}
	switch {
	case p.listener.TargetGroup != "" && (old == nil || !old.Targets.OK), !p.group.Targets.OK, !s.roster.Complete:
		s.after("a read of both target groups", set)
	case old != nil && len(old.Targets.Value) == member.Count(old.Targets.Value, member.Draining): // nothing to break
		s.after(waitFor, set)
	case s.servingNodes(p.group.Targets.Value) >= need:
		s.do(set)
	default:
		if !s.forwardsTo(p.group) {
			probe := want
			probe.Port = s.closedPort(*taken)
			*taken = append(*taken, probe.Port)
			s.after(waitFor, s.createListener(probe, p.name, map[string]string{names.TagTemporary: "true"}))
		}
		s.after("the new target group to be as healthy as the old", set)
		if _, over := s.hold("warm/"+p.name, warmUp); over {
			s.find(finding.New(finding.ReplacementUnhealthy, groupResource(p.name), "it has %d healthy nodes, and needs %d to take over port %d",
				s.servingNodes(p.group.Targets.Value), need, p.want.Port))
		}
	}
}

// closedPort is a free port that the balancer's groups do not admit, if there is such a port.
func (s *site) closedPort(taken []int32) int32 {
	var open int32
	for port := int32(65535); port > 1024; port-- {
		switch {
		case s.listenerOn(port) != nil || s.wantsPort(port) || slices.Contains(taken, port):
		case len(s.ingress(s.live.SecurityGroups, port)) == 0:
			return port
		case open == 0:
			open = port
		}
	}
	return open
}

func (s *site) retireListeners(warming []string, blind bool) {
	for _, l := range s.live.Listeners {
		ref := s.listenerRef(l)
		switch {
		case s.temporary(l):
			if s.wantsPort(l.Port) || !blind && !slices.Contains(warming, l.TargetGroup) {
				s.do(remove(ref, false))
			}
		case !s.dropped(l):
		case s.entry.Protected:
			s.find(finding.New(finding.RemovalBlocked, ref.Resource, "the spec no longer lists it, but deletionProtection is on, so it stays and keeps its nodes"))
		default:
			s.forgetRestores(listenerScopeOf(l.Port))
			s.after(unless(s.serves() || s.idle(l), "the spec's listeners to serve"), remove(ref, true))
		}
	}
}

// serves reports whether each wanted listener has a healthy target.
func (s *site) serves() bool {
	return s.live != nil && !slices.ContainsFunc(s.want.Listeners, func(want spec.Listener) bool {
		group := s.behind(want.Port)
		return group == nil || healthy(group.Targets) == 0
	})
}

// idle reports whether a listener certainly has no target to send anything to.
func (s *site) idle(l Listener) bool {
	group := s.groupByARN(l.TargetGroup)
	return group != nil && group.Targets.OK && len(group.Targets.Value) == 0
}

// behind is the target group that a port forwards to.
func (s *site) behind(port int32) *TargetGroup {
	if l := s.listenerOn(port); l != nil {
		return s.groupByARN(l.TargetGroup)
	}
	return nil
}
