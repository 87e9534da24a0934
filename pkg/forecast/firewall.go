package forecast

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// nodePort is a port of the nodes that a balancer connects to.
type nodePort struct {
	balancerARN string
	port        int32
}

// learnPrefixLists notes which prefix lists today's healthy targets depend on. A list's entries are not read, so that is the
// only sign of what it holds. One that merely stands beside a rule that does the work may hold anything, such as an office.
func (a *account) learnPrefixLists() {
	a.listsInUse = map[nodePort]map[reach.Gate][]string{}
	for _, b := range reach.Balancers(a.Snapshot) {
		for _, l := range b.Listeners {
			path := b.Walk(l.Port)
			for _, t := range path.Targets.Value {
				if node := a.instance(t.ID); path.TargetGroup != nil && t.Health == snapshot.Healthy && node.ID != "" {
					a.learnFrom(b, path.Hop(node, reach.TrafficTo(path.TargetGroup, t.Port)))
				}
			}
		}
	}
}

func (a *account) learnFrom(b reach.Balancer, crossings []reach.Crossing) {
	for _, c := range crossings {
		port := nodePort{b.ARN, c.Port}
		if a.listsInUse[port] == nil {
			a.listsInUse[port] = map[reach.Gate][]string{}
		}
		if !c.Sure {
			a.listsInUse[port][c.Gate] = sortedSet(append(a.listsInUse[port][c.Gate], c.PrefixLists...))
		}
	}
}

// closure is how much of a port's traffic the security groups keep from a node.
type closure int

const (
	openToAll closure = iota
	closedToSome
	closedToAll
)

// closureOf trusts only the prefix lists that a target depends on today. On a port that is not in use yet, every list is taken on trust.
func (a *account) closureOf(b reach.Balancer, crossings []reach.Crossing) (worst closure) {
	for _, c := range crossings {
		lists, inUse := a.listsInUse[nodePort{b.ARN, c.Port}]
		switch trusted := func(id string) bool { return !inUse || slices.Contains(lists[c.Gate], id) }; {
		case c.Sure || slices.ContainsFunc(c.PrefixLists, trusted):
		case c.Partial:
			worst = closedToSome
		default:
			return closedToAll
		}
	}
	return worst
}
