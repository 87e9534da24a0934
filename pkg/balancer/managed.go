package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// presence is what a look says about something that Fairlead expects under a name.
type presence int

const (
	unknown presence = iota // its read failed, or may be older than its create
	absent
	foreign // it exists without our ownership tags
	ours
)

// managed is one of the cluster's balancers: what the spec wants of it, what the ledger says and what AWS has.
// Its methods only answer questions.
type managed struct {
	cluster names.Cluster
	goal    goal
	// want is nil once the spec has dropped the balancer.
	want     *spec.LoadBalancer
	specTags map[string]string
	// entry is the next ledger's entry, which the planners edit.
	entry *Entry

	presence presence
	live     *snapshot.Balancer // nil unless it is ours
	// vpc is empty until the balancer's own planning has settled it.
	vpc    string
	aws    snapshot.Snapshot
	timers timers

	// migration is the one in which this balancer is the successor, and successor is the balancer that replaces it.
	migration *migration
	successor *managed
	// replaced means that the successor's migration has come to deleting this balancer.
	replaced bool
	// forgotten means that nothing is left of it, so its ledger entry goes.
	forgotten bool
}

// newManaged finds a ledger entry's balancer in the snapshot, and adds to the entry what it lacks.
func newManaged(in Input, e Entry) *managed {
	b := &managed{cluster: in.Cluster, specTags: in.Spec.Tags, entry: e.clone(), aws: in.Snapshot, timers: timers{in.Holds, in.Now}}
	if want, ok := first(in.Spec.LoadBalancers, func(want spec.LoadBalancer) bool { return want.Name == e.Name }); ok {
		b.want, b.entry.Protected = &want, want.DeletionProtection
	}
	b.goal = goalFor(in.Spec.State, b.want != nil)
	b.live, b.presence = b.findIn(in.Snapshot.Balancers)
	// An edit of awsName is followed only while nothing of ours has the earlier name.
	if b.want != nil && b.entry.AWSName != AWSName(in.Cluster, *b.want) && (b.presence == absent || b.presence == foreign) {
		b.entry.AWSName = AWSName(in.Cluster, *b.want)
		b.live, b.presence = b.findIn(in.Snapshot.Balancers)
	}
	if b.live != nil {
		b.entry.Addresses = add(b.entry.Addresses, b.live.DNSName)
		b.entry.Slots = b.slotsWithAdopted()
	}
	return b
}

// findIn allows for a balancer, and then its tags, taking a while to show after a create.
func (b *managed) findIn(balancers map[string]*snapshot.Balancer) (*snapshot.Balancer, presence) {
	live, read := balancers[b.entry.AWSName]
	switch {
	case !read, b.timers.justMade(b.id()) && (live == nil || len(live.Tags) == 0):
		return nil, unknown
	case live == nil:
		return nil, absent
	case !b.owns(live.Tags):
		return nil, foreign
	}
	return live, ours
}

// targetGroup returns a target group only if it is this balancer's.
func (b *managed) targetGroup(name string) (*snapshot.TargetGroup, presence) {
	group, read := b.aws.TargetGroups[name]
	switch {
	case !read, b.timers.justMade(resource.TargetGroup.Named(name)) && (group == nil || len(group.Tags) == 0):
		return nil, unknown
	case group == nil:
		return nil, absent
	case !b.owns(group.Tags):
		return nil, foreign
	}
	return group, ours
}

// slotsWithAdopted adds the target groups of ours that the ledger lacks, as after an adoption.
func (b *managed) slotsWithAdopted() []Slot {
	slots := slices.Clone(b.entry.Slots)
	for _, l := range b.live.Listeners {
		group := b.aws.TargetGroups.ByARN(l.TargetGroup)
		// Someone else's listener may forward to the same target group, and its port is not the one to record.
		if group != nil && b.owns(group.Tags) && b.owns(l.Tags) && !slices.ContainsFunc(slots, func(slot Slot) bool { return slot.Name == group.Name }) {
			slots = append(slots, Slot{Name: group.Name, Port: l.Port})
		}
	}
	return slots
}

func (b *managed) owns(tags map[string]string) bool {
	return b.cluster.Owns(tags) && tags[names.TagBalancer] == b.entry.Name
}

func (b *managed) id() resource.ID { return resource.Balancer.Named(b.entry.Name) }
func (b *managed) ref() Ref        { return Ref{KindBalancer, b.live.ARN, b.id()} }

func (b *managed) listenerID(port int32) resource.ID { return resource.ListenerOf(b.entry.Name, port) }
func (b *managed) listenerRef(l snapshot.Listener) Ref {
	return Ref{KindListener, l.ARN, b.listenerID(l.Port)}
}

func (b *managed) securityGroupID() resource.ID { return resource.SecurityGroup.Named(b.entry.Name) }
func (b *managed) securityGroupRef(g snapshot.SecurityGroup) Ref {
	return Ref{KindSecurityGroup, g.ID, b.securityGroupID()}
}

func (b *managed) ownSecurityGroup() (snapshot.SecurityGroup, bool) {
	return first(b.aws.SecurityGroups.Value, func(g snapshot.SecurityGroup) bool { return b.owns(g.Tags) && (b.vpc == "" || g.VPC == b.vpc) })
}

// dualstack reports whether the balancer takes IPv6 clients, or is about to.
func (b *managed) dualstack() bool {
	return b.want.IPAddressType == spec.Dualstack || b.live != nil && b.live.IPAddressType == spec.Dualstack
}

// scheme is the one that the balancer has, whatever the spec now says.
func (b *managed) scheme() spec.Scheme {
	if b.live != nil {
		return b.live.Scheme
	}
	return b.want.Scheme
}

func (b *managed) wantsPort(port int32) bool {
	return slices.ContainsFunc(b.want.Listeners, func(l spec.Listener) bool { return l.Port == port })
}

func (b *managed) listenerOn(port int32) *snapshot.Listener {
	if b.live != nil {
		if l, ok := first(b.live.Listeners, func(l snapshot.Listener) bool { return l.Port == port }); ok {
			return &l
		}
	}
	return nil
}

// behind is the target group that a port forwards to.
func (b *managed) behind(port int32) *snapshot.TargetGroup {
	if l := b.listenerOn(port); l != nil {
		return b.aws.TargetGroups.ByARN(l.TargetGroup)
	}
	return nil
}

func (b *managed) forwardsTo(group *snapshot.TargetGroup) bool {
	return b.live != nil && slices.ContainsFunc(b.live.Listeners, func(l snapshot.Listener) bool { return l.TargetGroup == group.ARN })
}

func (b *managed) ownsTemporary(l snapshot.Listener) bool { return b.owns(l.Tags) && l.Temporary() }

// dropped reports whether a listener is ours but no longer in the spec.
func (b *managed) dropped(l snapshot.Listener) bool {
	return b.owns(l.Tags) && !l.Temporary() && !b.wantsPort(l.Port)
}

// clientListeners are the listeners of ours that clients use.
func (b *managed) clientListeners() []snapshot.Listener {
	return filter(b.live.Listeners, func(l snapshot.Listener) bool { return b.owns(l.Tags) && !l.Temporary() })
}

// serves reports whether each wanted listener has a healthy target.
func (b *managed) serves() bool {
	return b.live != nil && all(b.want.Listeners, func(want spec.Listener) bool { return b.servesOn(want.Port) })
}

func (b *managed) servesOn(port int32) bool {
	group := b.behind(port)
	return group != nil && healthy(group.Targets) > 0
}

// idle reports whether a listener certainly has no target to send anything to.
func (b *managed) idle(l snapshot.Listener) bool {
	group := b.aws.TargetGroups.ByARN(l.TargetGroup)
	return group != nil && group.Targets.OK && len(group.Targets.Value) == 0
}

// pointsHere reports whether a record set is ours, which it is only while it aliases our balancer.
func (b *managed) pointsHere(set snapshot.RecordSet) bool {
	return slices.Contains(b.entry.Addresses, set.Target)
}

// keptByProtection is the finding for a listener or a record that the spec has dropped, as a rollback may.
func (b *managed) keptByProtection(id resource.ID, outcome string) finding.Finding {
	return finding.New(finding.RemovalBlocked, id, "the spec no longer lists it, but deletionProtection is on, so %s", outcome).
		WithRemedy("to delete it, set deletionProtection: false on %s, apply that, and turn the protection on again; to keep it, put it back in the spec", b.id())
}

// immutable is the finding for an edit that AWS can't make in place, or nothing if the values are the same.
func (b *managed) immutable(what, live, want string) []finding.Finding {
	if live == want {
		return nil
	}
	return []finding.Finding{finding.New(finding.ImmutableChange, b.id(), "AWS can't change its %s from %s to %s in place", what, live, want).
		WithRemedy("undo the edit, and add a balancer with the new setting: {name: %s-2, replaces: {loadBalancer: %s}}", b.entry.Name, b.entry.Name)}
}

// balancers are all of a cluster's, by name.
type balancers []*managed

// anyOther reports whether a balancer other than b matches.
func (list balancers) anyOther(b *managed, match func(*managed) bool) bool {
	return slices.ContainsFunc(list, func(other *managed) bool { return other != b && match(other) })
}

// wantElsewhere reports whether the spec gives one of b's records to another balancer that is to stay.
func (list balancers) wantElsewhere(b *managed, record spec.Record) bool {
	return list.anyOther(b, func(other *managed) bool { return other.goal == keep && slices.Contains(other.want.DNS, record) })
}
