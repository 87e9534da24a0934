package node

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// quorumNeeds reports whether etcd would lose its quorum, or its last member, if the node ended with its member still listed.
// It goes by the nodes' health, since no script can be asked in time, and errs towards yes. A node that
// has never served counts neither way, and one that only may have served counts only if it is down.
func (l *look) quorumNeeds(n *node) bool {
	if !l.mayBeMember(n) {
		return false
	}
	members, up := 1, 0
	for _, address := range l.etcd.Unknown {
		if !slices.Contains(n.record.Member.Addresses, address) {
			members++
		}
	}
	for _, other := range l.nodes {
		counts := other.record.Served == HasServed || other.record.Served == MayHaveServed && !other.staysUp()
		if other.ID != n.ID && counts && l.mayBeMember(other) {
			if members++; other.staysUp() {
				up++
			}
		}
	}
	return up <= members/2
}

// mayBeMember also covers a distribution that manages etcd itself, and so has no steps to tell.
func (l *look) mayBeMember(n *node) bool {
	if l.Steps.On() {
		return l.etcd.MayHaveMember(n.ID)
	}
	return !l.EtcdElsewhere && n.record.Phase != Gone && !n.Lifecycle.InWarmPool()
}

// staysUp reports whether the node's member can be counted on to go on voting.
func (n *node) staysUp() bool {
	ending := n.record.Phase == Gone || n.record.Phase.terminating() && !n.isBlocked() || n.SpotNotice
	return n.Power == snapshot.Running && !n.unhealthy() && !ending && n.record.Member.State != etcd.NotVoting
}

// WhyNotReplace says why an operator may not have a node's group end it. It is empty if nothing is against that.
func (r Result) WhyNotReplace(id string) string {
	for _, n := range r.look.where(func(n *node) bool { return n.ID == id }) {
		return r.look.whyNotReplace(n)
	}
	return "it is not one of the cluster's nodes"
}

// whyNotReplace lets a node that has never served go, since its terminate hook holds it for as long as the quorum needs its member.
func (l *look) whyNotReplace(n *node) string {
	switch {
	case n.Lifecycle == "":
		return "it is in no Auto Scaling group, so nothing would launch a successor"
	case n.record.Served != NeverServed && l.quorumNeeds(n):
		return "etcd would lose its quorum: the other members that are healthy and staying are not a majority"
	}
	return ""
}
