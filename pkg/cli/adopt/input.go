// Package adopt decides how a cluster takes over what others made: the spec that describes a live
// balancer, and the ownership and consent tags to set. It is pure: no SDK, no I/O and no clock.
package adopt

import (
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Options are the operator's choices.
type Options struct {
	// Name is the balancer's name in the spec.
	Name string
	// Groups are the nodes' Auto Scaling groups, in place of those that the targets lead to.
	Groups []string
	// Ports are the only listeners to take. None means each that can be kept.
	Ports []int32
}

// Input is all that a Draft depends on.
type Input struct {
	Options
	Cluster names.Cluster
	Now     time.Time
	// Stored is the cluster's spec. StoredText is nil if it has no valid one.
	Stored     spec.Spec
	StoredText []byte

	// Exactly one of Live and Classic is set.
	Live    *snapshot.Balancer
	Classic *snapshot.ClassicSetup
	// Snapshot has Live's target groups, and in Attachments every Auto Scaling group of the account.
	Snapshot snapshot.Snapshot
	// Instances are those that the targets lead to, and those that GivenNodes selects.
	Instances []snapshot.Instance
	Zones     Zones
	// FormerSecurityGroup is the one that Fairlead made for the balancer before it was released, if it did.
	FormerSecurityGroup snapshot.SecurityGroup
}

// StoredEntry finds the stored spec's entry for the balancer: the one that is it, or that replaces a Classic one.
func (in Input) StoredEntry() (spec.LoadBalancer, bool) {
	for _, b := range in.Stored.LoadBalancers {
		if in.Live != nil && balancer.AWSName(in.Cluster, b) == in.Live.Name ||
			in.Classic != nil && b.Replaces != nil && b.Replaces.Classic == in.Classic.Name {
			return b, true
		}
	}
	return spec.LoadBalancer{}, false
}

// Pools presents the balancer's targets as a cluster's own, so that a read of nodes follows them to their instances.
func (in Input) Pools() (pools []snapshot.Pool) {
	if c := in.Classic; c != nil {
		return []snapshot.Pool{{ID: c.Name, Targets: c.Targets}}
	}
	for _, l := range in.Live.Listeners {
		if g := targetGroupOf(in.Snapshot, l); g != nil && (g.TargetType == spec.InstanceTarget || g.TargetType == spec.IPTarget) {
			pools = append(pools, snapshot.Pool{ID: g.ARN, Targets: g.Targets})
		}
	}
	return pools
}

// targetGroupOf is nil if the listener does anything but forward to one target group.
func targetGroupOf(s snapshot.Snapshot, l snapshot.Listener) *snapshot.TargetGroup {
	for _, g := range s.TargetGroups {
		if g != nil && g.ARN == l.TargetGroup {
			return g
		}
	}
	return nil
}
