package balancer

import (
	"maps"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// tagPlanner keeps the tags of all that was made for a balancer.
type tagPlanner struct {
	b *managed
	// named is the balancer that has its name. Once a release has untagged that, its listeners may still be ours.
	named *snapshot.Balancer
	out   *builder
}

// tagged is something that was made for a balancer.
type tagged struct {
	Ref
	name string // its Name tag, unless the spec gives one
	tags map[string]string
}

// owned lists what carries the balancer's ownership tags, and reports whether all of it was read.
func (p tagPlanner) owned() (list []tagged, allRead bool) {
	b := p.b
	allRead = b.presence != unknown && p.b.aws.SecurityGroups.OK
	if live := p.named; live != nil {
		list = append(list, tagged{Ref{KindBalancer, live.ARN, b.id()}, live.Name, live.Tags})
		for _, l := range live.Listeners {
			list = append(list, tagged{b.listenerRef(l), live.Name, l.Tags})
		}
	}
	for _, slot := range b.entry.Slots {
		group, presence := b.targetGroup(slot.Name)
		allRead = allRead && presence != unknown
		if presence == ours {
			list = append(list, tagged{targetGroupRef(group), group.Name, group.Tags})
		}
	}
	for _, g := range p.b.aws.SecurityGroups.Value {
		list = append(list, tagged{b.securityGroupRef(g), b.cluster.Balancer(b.entry.Name), g.Tags})
	}
	return filter(list, func(t tagged) bool { return b.owns(t.tags) }), allRead
}

// newTags are those that a resource is created with.
func (b *managed) newTags(name string) map[string]string {
	tags := map[string]string{names.TagName: name}
	maps.Copy(tags, b.specTags)
	maps.Copy(tags, b.cluster.Ownership(b.entry.Name))
	return tags
}

// plan sets the spec's tags and removes those that it has dropped. Other people's stay.
func (p tagPlanner) plan() {
	b := p.b
	keys := slices.Collect(maps.Keys(b.specTags))
	owned, droppedAreGone := p.owned()
	for _, t := range owned {
		want := map[string]string{}
		var drop []string
		for _, key := range b.entry.TagKeys {
			switch _, has := t.tags[key]; {
			case slices.Contains(keys, key):
			case key == names.TagName:
				want[key] = t.name
				droppedAreGone = droppedAreGone && t.tags[key] == t.name
			case has:
				drop, droppedAreGone = append(drop, key), false
			}
		}
		maps.Copy(want, b.specTags)
		p.out.tag(t.Ref, t.tags, want)
		p.out.untag(t.Ref, t.tags, drop...)
	}
	if !droppedAreGone {
		keys = append(keys, b.entry.TagKeys...)
	}
	b.entry.TagKeys = sorted(keys)
}

// release takes the ownership tags off, once the Auto Scaling groups register the nodes themselves.
// The endpoint parameters stay, because the user data of later nodes reads them.
func (p tagPlanner) release(handedOver bool) {
	owned, allRead := p.owned()
	for _, t := range owned {
		switch {
		case t.tags[names.TagTemporary] != "":
			p.out.do(remove(t.Ref, false))
		case handedOver:
			p.out.untag(t.Ref, t.tags, names.TagDeployment, names.TagCluster, names.TagBalancer, names.TagPrevious, names.TagSwitched, names.TagTargetPort)
		default:
			p.out.after("the groups to take over", change(resource.Untag, t.Resource, names.TagDeployment, ""))
		}
	}
	p.b.forgotten = handedOver && allRead && len(owned) == 0
}

// tag plans the wanted tags that a resource lacks.
func (out *builder) tag(ref Ref, live, want map[string]string) {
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
		out.do(Tag{change(resource.Tag, ref.Resource, plan.Pairs(old), plan.Pairs(values)), ref, values})
	}
}

// untag plans to remove those of the keys that a resource has.
func (out *builder) untag(ref Ref, live map[string]string, keys ...string) {
	keys = filter(sorted(keys), func(key string) bool { _, has := live[key]; return has })
	if len(keys) > 0 {
		out.do(Untag{change(resource.Untag, ref.Resource, strings.Join(keys, ", "), ""), ref, keys})
	}
}
