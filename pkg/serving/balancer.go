package serving

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
)

// liveBalancer is what a path needs to know of an NLB, an ALB or a Classic balancer.
type liveBalancer struct {
	id, name       string
	active         bool
	securityGroups []string
	// targets are by the port of each listener that forwards.
	targets map[int32]member.Known[[]member.Target]
}

// balancerAt finds the balancer that has a DNS name, among the cluster's and those that they replace.
func (in Input) balancerAt(address string) (liveBalancer, bool) {
	targets := map[int32]member.Known[[]member.Target]{}
	for _, b := range in.Snapshot.Balancers {
		if b != nil && b.DNSName == address {
			for _, l := range b.Listeners {
				if l.TargetGroup != "" {
					targets[l.Port] = in.targetsOf(l.TargetGroup)
				}
			}
			// An impaired balancer still routes, though it can't scale.
			active := b.State == "active" || b.State == "active_impaired"
			return liveBalancer{resource.Balancer.Named(cmp.Or(b.Tags[names.TagBalancer], b.Name)).String(), b.Name, active, b.SecurityGroups, targets}, true
		}
	}
	for _, b := range in.Snapshot.Classics {
		if b != nil && b.DNSName == address {
			for _, port := range b.Ports {
				targets[port] = b.Targets
			}
			return liveBalancer{id: resource.Classic.Named(b.Name).String(), active: true, securityGroups: b.SecurityGroups, targets: targets}, true
		}
	}
	return liveBalancer{}, false
}

func (in Input) targetsOf(arn string) member.Known[[]member.Target] {
	for _, g := range in.Snapshot.TargetGroups {
		if g != nil && g.ARN == arn {
			return g.Targets
		}
	}
	return member.Known[[]member.Target]{}
}

// balancerUnread reports whether a failed read could be hiding a balancer.
func (in Input) balancerUnread() bool {
	return slices.ContainsFunc(in.Query().Balancers, func(name string) bool { _, read := in.Snapshot.Balancers[name]; return !read }) ||
		slices.ContainsFunc(in.Members.Snapshot.Pools, func(pool member.Pool) bool { return pool.Ref.Classic && !pool.Exists.OK })
}
