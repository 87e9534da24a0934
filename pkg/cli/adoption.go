package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

type adoptOptions struct {
	name    string
	groups  []string
	classic bool
}

// adoption is all that adopt has read. What follows from it is decided here, with no call to AWS.
type adoption struct {
	adoptOptions
	cluster names.Cluster
	now     time.Time
	// storedText is nil if the cluster has no valid spec.
	stored     spec.Spec
	storedText []byte

	// One of live and classicSetup is set.
	live         *balancer.Balancer
	classicSetup *cloud.ClassicSetup
	snapshot     balancer.Snapshot
	instances    []member.Instance
	// formerGroup is the security group that Fairlead once made for the balancer, if it did.
	formerGroup balancer.SecurityGroup
}

// draft is the spec that adopt prints, and the tags that it sets.
type draft struct {
	name  string
	text  []byte
	notes []string
	marks []cloud.Mark
	// fresh means that the text is not the stored spec, and reactivate that it must be stored before the tags are set.
	fresh, reactivate bool
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// entry finds the stored spec's entry for the balancer: the one that is it, or that replaces a Classic one.
func (a adoption) entry() (spec.LoadBalancer, bool) {
	for _, b := range a.stored.LoadBalancers {
		if a.live != nil && cmp.Or(b.AWSName, a.cluster.Balancer(b.Name)) == a.live.Name ||
			a.classicSetup != nil && b.Replaces != nil && b.Replaces.Classic == a.classicSetup.Name {
			return b, true
		}
	}
	return spec.LoadBalancer{}, false
}

func (a adoption) draft() (d draft, err error) {
	entry, listed := a.entry()
	switch {
	case a.live != nil && otherOwner(a.cluster, a.live.Tags) != "":
		return d, fmt.Errorf("%s belongs to %s; release it there first", a.live.Name, otherOwner(a.cluster, a.live.Tags))
	case a.stored.State == spec.Absent:
		return d, fmt.Errorf("cluster %s has state: absent, so Fairlead would delete what it adopts; finish destroying it, or change the state", a.cluster.Name)
	case listed && a.name != "" && a.name != entry.Name:
		return d, fmt.Errorf("the stored spec already lists it as %s; leave out --name", entry.Name)
	case !listed && a.stored.State == spec.Released:
		return d, fmt.Errorf("cluster %s has state: released; first adopt a balancer that its spec lists, or delete the spec", a.cluster.Name)
	case !listed:
		return a.describe()
	}
	d = draft{name: entry.Name, text: a.storedText}
	d.note("the stored spec already lists it as %s, and is what is printed", entry.Name)
	if a.live == nil {
		return d, nil
	}
	if a.stored.State == spec.Released {
		d.note("the spec has state: released, so it is stored again with state: active")
		d.reactivate = true
		if d.text, err = spec.WithState(d.text, spec.Active); err != nil {
			return d, err
		}
	}
	return d, a.own(&d, slices.DeleteFunc(slices.Clone(a.live.Listeners), func(l balancer.Listener) bool {
		return l.Tags[names.TagTemporary] == "" && !slices.ContainsFunc(entry.Listeners, func(want spec.Listener) bool { return want.Port == l.Port })
	}))
}

// describe drafts a spec for a balancer that the cluster does not list yet.
func (a adoption) describe() (d draft, err error) {
	d.fresh = true
	if d.name, err = a.logicalName(); err != nil {
		return d, err
	}
	s := a.stored
	if a.storedText != nil {
		d.note("this is the stored spec with one more balancer, and without its comments")
	} else if s.Nodes, err = a.nodes(&d); err != nil {
		return d, err
	}
	if a.live == nil {
		s.LoadBalancers = append(slices.Clone(s.LoadBalancers), successorOf(*a.classicSetup, &d))
		_, err := d.format(s)
		return d, err
	}
	listeners := a.adoptable(&d)
	if len(listeners) == 0 {
		return d, fmt.Errorf("%s has no listener that Fairlead can manage: one that is not UDP, and forwards to one group of instances or addresses", a.live.Name)
	}
	if err := a.own(&d, listeners); err != nil {
		return d, err
	}
	if a.storedText == nil {
		s.Nodes.Drain = longestDrain(a.snapshot, listeners, s.Nodes.Drain)
	}
	s.LoadBalancers = append(slices.Clone(s.LoadBalancers), liveEntry(d.name, *a.live, listeners, a.snapshot))
	d.note("stop the tool that made it from managing it and its target groups, or the two will undo each other's changes")
	return d, a.fit(&d, s)
}

func (a adoption) logicalName() (string, error) {
	name := a.name
	if a.live != nil {
		if tagged := a.live.Tags[names.TagBalancer]; tagged != "" && a.cluster.Owns(a.live.Tags) {
			name = cmp.Or(name, tagged)
		}
	}
	name = cmp.Or(name, "api")
	if slices.ContainsFunc(a.stored.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Name == name }) {
		return "", fmt.Errorf("cluster %s already has a balancer named %s; give this one another with --name", a.cluster.Name, name)
	}
	return name, nil
}

// format makes the spec the draft's text, and returns it as Fairlead will read it.
func (d *draft) format(s spec.Spec) (parsed spec.Spec, err error) {
	if d.text, err = spec.Format(s); err != nil {
		return parsed, err
	}
	if parsed, _, err = spec.Parse(d.text); err != nil {
		return parsed, fmt.Errorf("nothing was tagged, because these values do not make a valid spec:\n%w\nthe draft was:\n%s", err, d.text)
	}
	return parsed, nil
}

// own lists the ownership tags that are missing. The balancer's come last, since they set Fairlead to work on the rest.
func (a adoption) own(d *draft, listeners []balancer.Listener) (err error) {
	want := a.cluster.Ownership(d.name)
	mark := func(kind cloud.Markable, resource, id string, tags map[string]string) {
		if other := otherOwner(a.cluster, tags); other != "" {
			err = fmt.Errorf("%s belongs to %s", resource, other)
		}
		owned := a.cluster.Owns(tags) && tags[names.TagBalancer] == d.name
		if !owned && !slices.ContainsFunc(d.marks, func(m cloud.Mark) bool { return m.ID == id }) {
			d.marks = append(d.marks, cloud.Mark{Kind: kind, Resource: resource, ID: id, Tags: want})
		}
	}
	if slices.Contains(a.live.SecurityGroups, a.formerGroup.ID) {
		mark(cloud.MarkEC2, "security-group/"+a.formerGroup.ID, a.formerGroup.ID, a.formerGroup.Tags)
	}
	for _, l := range listeners {
		if g := groupBehind(a.snapshot, l); g != nil {
			mark(cloud.MarkELB, "target-group/"+g.Name, g.ARN, g.Tags)
		}
		mark(cloud.MarkELB, fmt.Sprintf("listener/%s:%d", a.live.Name, l.Port), l.ARN, l.Tags)
	}
	mark(cloud.MarkELB, "balancer/"+a.live.Name, a.live.ARN, a.live.Tags)
	return err
}

// pools are the balancer's, as if they were the cluster's own, so that a read follows their targets to instances.
func (a adoption) pools() (pools []member.Pool) {
	if c := a.classicSetup; c != nil {
		return []member.Pool{{ID: c.Name, Targets: c.Targets}}
	}
	for _, l := range a.adoptable(&draft{}) {
		g := groupBehind(a.snapshot, l)
		pools = append(pools, member.Pool{ID: g.ARN, Targets: g.Targets})
	}
	return pools
}

// nodes selects the groups that fill the balancer or hold its targets, and the targets that are in no group.
func (a adoption) nodes(d *draft) (spec.Nodes, error) {
	nodes := spec.DefaultNodes()
	groups, running := slices.Clone(a.groups), 0
	for _, g := range a.snapshot.Attachments.Value {
		if slices.ContainsFunc(a.pools(), func(p member.Pool) bool { return slices.Contains(g.Attached, p.ID) }) {
			groups = append(groups, g.Name)
		}
	}
	for _, i := range a.instances {
		if i.Power == member.Dead {
			continue
		}
		if running++; i.Tags[member.GroupTag] != "" {
			groups = append(groups, i.Tags[member.GroupTag])
		} else {
			nodes.InstanceIDs = append(nodes.InstanceIDs, i.ID)
		}
	}
	nodes.AutoScalingGroups, nodes.Max = slices.Compact(slices.Sorted(slices.Values(groups))), max(nodes.Max, running)
	if len(nodes.InstanceIDs) > 0 {
		d.note("nodes.instanceIds will not cover a node that replaces one of these; select by instanceTags if they share a tag")
	} else if len(groups) == 0 {
		return nodes, errors.New("it has no running target and is attached to no Auto Scaling group, so its nodes are unknown; name their group with --group")
	}
	return nodes, nil
}
