package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// predecessor is the balancer that a migration replaces, whatever its kind.
type predecessor struct {
	Ref
	// live is empty unless the balancer exists and was read.
	live reach.Balancer
	// presence is foreign for one that its owner has not offered, and ours for one that may be used.
	presence presence
	// pools are what an Auto Scaling group may have attached of someone else's balancer.
	pools []Ref
	// protected is true unless deletion protection is known to be off.
	protected bool
	own       *managed // if it is the cluster's
}

func (old predecessor) meter() snapshot.Meter { return snapshot.Meter{ID: old.ID, Type: old.live.Type} }

func (old predecessor) ports() (ports []int32) {
	for _, path := range old.live.Paths() {
		ports = append(ports, path.Port)
	}
	return sorted(ports)
}

// targets are those behind a port. listens is false if clients can't use it.
func (old predecessor) targets(port int32) (_ snapshot.Known[[]snapshot.Target], listens bool) {
	if !slices.Contains(old.ports(), port) {
		return snapshot.Known[[]snapshot.Target]{}, false
	}
	return old.live.Walk(port).Targets, true
}

// serves reports whether any of its ports has a healthy target.
func (old predecessor) serves() bool {
	return slices.ContainsFunc(old.live.Paths(), func(path reach.Path) bool { return healthy(path.Targets) > 0 })
}

// linkMigration finds the balancer that b replaces, or clears away a migration that the spec no longer has.
func (c *clusterPlanner) linkMigration(b *managed) {
	if b.want == nil || b.goal == release {
		return
	}
	replaces, ownName := b.want.Replaces, c.in.ownPredecessor(*b.want)
	// On the way to deletion a migration only serves to give records back to someone else's balancer.
	if replaces == nil || b.goal == discard && (b.entry.Protected || ownName != "") {
		c.clearMigration(b)
		return
	}
	var old predecessor
	switch {
	case replaces.Classic != "":
		old = classicPredecessor(replaces.Classic, c.in.Snapshot, b.cluster.Deployment)
	case ownName != "":
		if old = ownPredecessor(ownName, c.balancers); old.own != nil {
			old.own.successor = b
		}
	default:
		if old = foreignPredecessor(replaces.LoadBalancer, c.in.Snapshot.Balancers, b); old.presence != unknown {
			b.entry.Inherited, b.entry.InheritedPorts = old.inherited(c.in.Snapshot.Balancers[replaces.LoadBalancer], b, c.nodes)
		}
	}
	s := c.in.Snapshot
	b.migration = &migration{
		next: b, old: old, spec: *replaces, records: s.Records, nodes: c.nodes,
		inSync: s.InSync, traffic: s.Traffic, attachments: c.deleter().attachments, dependents: c.dependentFinder(),
	}
	b.migration.spec.Revert = replaces.Revert || b.goal == discard
}

func (c *clusterPlanner) clearMigration(b *managed) {
	b.entry.Inherited, b.entry.InheritedPorts = nil, nil
	if b.goal != keep {
		return
	}
	// An endpoint stays taken over until an entry wants its name back, or the operator deletes it.
	parameters := c.in.Snapshot.Parameters
	b.entry.Endpoints = filter(b.entry.Endpoints, func(name string) bool {
		_, exists := parameters.Value[parameterPath(b.cluster, names.Endpoints, name)]
		wanted := slices.ContainsFunc(c.in.Spec.LoadBalancers, func(other spec.LoadBalancer) bool { return other.Name == name })
		return !wanted && (exists || !parameters.OK)
	})
	if b.live != nil {
		c.out.untag(b.ref(), b.live.Tags, names.TagPrevious, names.TagSwitched)
	}
}

func classicPredecessor(name string, aws snapshot.Snapshot, deployment names.Deployment) predecessor {
	old := predecessor{Ref: Ref{KindClassic, name, resource.Classic.Named(name)}}
	switch live, read := aws.Classics[name]; {
	case live != nil:
		old.live, old.presence, old.pools = reach.OfClassic(aws, live), offered(deployment, live.Tags), []Ref{old.Ref}
	case read:
		old.presence = absent
	}
	return old
}

func ownPredecessor(name string, list balancers) predecessor {
	own, listed := first(list, func(b *managed) bool { return b.entry.Name == name })
	if !listed {
		return missingPredecessor(name, absent)
	}
	old := missingPredecessor(name, own.presence)
	if own.live != nil {
		old = livePredecessor(name, own.live, own.aws)
	}
	old.own, old.presence, old.protected = own, own.presence, own.entry.Protected
	return old
}

// foreignPredecessor is someone else's NLB or ALB.
func foreignPredecessor(name string, list map[string]*snapshot.Balancer, next *managed) predecessor {
	live, read := list[name]
	switch {
	case !read:
		return missingPredecessor(name, unknown)
	case live == nil || name == next.entry.AWSName: // no balancer is its own predecessor
		return missingPredecessor(name, absent)
	}
	old := livePredecessor(name, live, next.aws)
	old.presence = offered(next.cluster.Deployment, live.Tags)
	old.protected = !live.Attributes.OK || live.Attributes.Value[attribute.DeletionProtection] == "true"
	for _, l := range live.Listeners {
		if group := next.aws.TargetGroups.ByARN(l.TargetGroup); group != nil {
			old.pools = add(old.pools, targetGroupRef(group))
		}
	}
	return old
}

// inherited lists the target groups of someone else's balancer that get the cluster's nodes until it goes: those on
// the ports that the successor takes over, and those that have had a node. Any other may be an ingress's.
func (old predecessor) inherited(live *snapshot.Balancer, next *managed, nodes nodes) (arns []string, ports map[string]int32) {
	if old.presence != ours {
		return nil, nil
	}
	ports = map[string]int32{}
	for _, l := range live.Listeners {
		arn, group := l.TargetGroup, next.aws.TargetGroups.ByARN(l.TargetGroup)
		known := slices.Contains(next.entry.Inherited, arn)
		switch {
		case known:
			// The port is settled once, while the targets are still only their owner's.
			if port, overridden := next.entry.InheritedPorts[arn]; overridden {
				ports[arn] = port
			}
		case group == nil || !group.Targets.OK || !next.wantsPort(l.Port) && !slices.ContainsFunc(group.Targets.Value, nodes.has):
			continue
		case !slices.Contains(portsInUse(group), group.Port):
			ports[arn] = portsInUse(group)[0]
		}
		arns = add(arns, arn)
	}
	return arns, ports
}

func missingPredecessor(name string, why presence) predecessor {
	return predecessor{Ref: Ref{KindBalancer, "", resource.Balancer.Named(name)}, presence: why}
}

func livePredecessor(name string, live *snapshot.Balancer, aws snapshot.Snapshot) predecessor {
	return predecessor{Ref: Ref{KindBalancer, live.ARN, resource.Balancer.Named(name)}, live: reach.Of(aws, live)}
}

func offered(deployment names.Deployment, tags map[string]string) presence {
	if deployment.Allowed(tags) {
		return ours
	}
	return foreign
}
