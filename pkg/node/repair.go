package node

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// hungNodes are the staying nodes that have served, and now run without serving.
func (l *look) hungNodes() []*node {
	return l.where(func(n *node) bool {
		return n.surelyStaying() && n.Power == snapshot.Running && n.record.Phase == InService && n.InAPI(snapshot.Unhealthy) && n.unhealthy()
	})
}

// rollWaits reports whether a roll can't go on until some node turns healthy.
func (l *look) rollWaits() bool {
	return slices.ContainsFunc(l.nodes, func(n *node) bool {
		refusedByEtcd := n.blocked.waitsFor == EtcdCheck && n.blocked.step.PutOff
		return n.blocked.waitsFor == Floor || refusedByEtcd || n.record.Waiting.For == RefreshCancel
	})
}

// nodeToRepair is the hung node that Fairlead should have its group replace now, if any. That is one that has held up a roll
// for launchTimeout, or at rest one that has been unhealthy for nodes.replaceUnhealthyAfter.
func (l *look) nodeToRepair() *node {
	for _, n := range l.hungNodes() {
		unhealthyFor := l.Now.Sub(n.record.UnhealthySince)
		due := l.rollWaits() && unhealthyFor >= l.overdueAfter() || l.ReplaceUnhealthyAfter > 0 && unhealthyFor >= l.ReplaceUnhealthyAfter
		if due && l.whyNotRepair(n) == "" {
			return n
		}
	}
	return nil
}

// whyNotRepair names a condition for replacing a hung node that is not met, if there is one.
func (l *look) whyNotRepair(hung *node) string {
	last := l.input.Ledger.LastRepair
	switch {
	case l.Spec.State != spec.Active:
		return "the cluster is " + string(l.Spec.State)
	case !hung.Hooked || !hung.Lifecycle.InService():
		return "it is not in service in an Auto Scaling group that has the consent tag"
	case l.Size < 2:
		return "it is the only node"
	case !l.Complete || len(l.UnreadPools) > 0 || l.healthIsOld():
		return "a read has failed"
	case l.Now.Sub(last.At) < repairsApart && last.Node != hung.ID:
		return fmt.Sprintf("it replaced %s less than an hour ago", last.Node)
	}
	for _, n := range l.nodes {
		// A successor that is long overdue does not count: etcd refuses it while the hung node's member is down.
		overdue := n.record.Served == NeverServed && l.Now.Sub(n.record.Since) >= l.overdueAfter()
		switch phase := n.record.Phase; {
		case n.ID == hung.ID, phase == Gone, n.Lifecycle.InWarmPool(), overdue, !n.Selected:
		case phase == Joining:
			return n.ID + " is joining"
		case phase != InService && phase != WaitingForTurn:
			return n.ID + " is draining or out of service"
		case !n.Healthy:
			return n.ID + " is not healthy either"
		}
	}
	if l.quorumNeeds(hung) {
		return "the other etcd members are not a majority"
	}
	return ""
}
