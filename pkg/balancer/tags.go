package balancer

import (
	"maps"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
)

// tagged is something that was made for a balancer.
type tagged struct {
	Ref
	name string // its Name tag, unless the spec gives one
	tags map[string]string
}

// owned lists what carries the balancer's ownership tags, and reports whether all of it was read.
func (s *site) owned() (all []tagged, complete bool) {
	complete = s.presence != unknown && s.Snapshot.SecurityGroups.OK
	if live := s.Snapshot.Balancers[s.entry.AWSName]; live != nil {
		all = append(all, tagged{Ref{KindBalancer, live.ARN, s.resource()}, live.Name, live.Tags})
		for _, l := range live.Listeners {
			all = append(all, tagged{s.listenerRef(l), live.Name, l.Tags})
		}
	}
	for _, slot := range s.entry.Slots {
		group, presence := s.group(slot.Name)
		complete = complete && presence != unknown
		if presence == ours {
			all = append(all, tagged{group.ref(), group.Name, group.Tags})
		}
	}
	for _, g := range s.Snapshot.SecurityGroups.Value {
		all = append(all, tagged{s.securityRef(g), s.Cluster.Balancer(s.entry.Name), g.Tags})
	}
	return slices.DeleteFunc(all, func(t tagged) bool { return !s.owns(t.tags) }), complete
}

func (s *site) newTags(name string) map[string]string {
	tags := map[string]string{names.TagName: name}
	maps.Copy(tags, s.Spec.Tags)
	maps.Copy(tags, s.Cluster.Ownership(s.entry.Name))
	return tags
}

// tags sets the spec's tags and removes those that it has dropped. Other people's stay.
func (s *site) tags() {
	keys := slices.Collect(maps.Keys(s.Spec.Tags))
	all, clean := s.owned()
	for _, t := range all {
		want := map[string]string{}
		var drop []string
		for _, key := range s.entry.TagKeys {
			switch _, has := t.tags[key]; {
			case slices.Contains(keys, key):
			case key == names.TagName:
				want[key] = t.name
				clean = clean && t.tags[key] == t.name
			case has:
				drop, clean = append(drop, key), false
			}
		}
		maps.Copy(want, s.Spec.Tags)
		s.tag(t.Ref, t.tags, want)
		s.untag(t.Ref, t.tags, drop...)
	}
	if !clean {
		keys = append(keys, s.entry.TagKeys...)
	}
	s.entry.TagKeys = sorted(keys)
}

func (p *planner) tag(ref Ref, live, want map[string]string) {
	old, values := map[string]string{}, map[string]string{}
	for key, value := range want {
		if was, has := live[key]; !has || was != value {
			values[key] = value
			if has {
				old[key] = was
			}
		}
	}
	if len(values) > 0 {
		p.do(Tag{change("tag", ref.Resource, member.Pairs(old), member.Pairs(values)), ref, values})
	}
}

func (p *planner) untag(ref Ref, live map[string]string, keys ...string) {
	keys = slices.DeleteFunc(sorted(keys), func(key string) bool { _, has := live[key]; return !has })
	if len(keys) > 0 {
		p.do(Untag{change("untag", ref.Resource, strings.Join(keys, ", "), ""), ref, keys})
	}
}
