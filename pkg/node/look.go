package node

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/targets"
)

// look is a cluster as one look at AWS shows it. observe and grantTurns fill it in; all other code only asks it questions.
type look struct {
	*roster.Roster
	limits
	input Input
	// nodes are in order of instance id, and include those that are Gone.
	nodes   []*node
	etcd    etcd.Cluster
	targets targets.Planner
}

// node is what AWS shows of a node, and its record. AWS shows only the id of one that is Gone.
type node struct {
	roster.Node
	record Record
	// unsure means that the snapshot may be older than the record, or lacks the node because a read failed. Nothing is done about the node.
	unsure bool
	// blocked is why the roll guard holds it, if it does.
	blocked blocker
}

// blocker is what must happen before a terminating node may go further.
type blocker struct {
	waitsFor WaitFor
	text     string
	until    time.Time
	// step is the etcd check that it waits for, if any.
	step etcd.Status
	// expendable means that the cluster need not keep the node once the wait is given up.
	expendable bool
}

func (n *node) isBlocked() bool { return n.blocked.waitsFor != "" }

// unhealthy reports whether the node fails the API's health check, or did when it was last checked.
func (n *node) unhealthy() bool { return !n.record.UnhealthySince.IsZero() }

// surelyStaying reports whether the node is meant to serve, healthy or not.
func (n *node) surelyStaying() bool { return n.Staying() && !n.unsure }

// holdsStart is when its terminate hook began to wait, or else when it was first seen leaving. Its holds count from then.
func (n *node) holdsStart() time.Time {
	if n.Lifecycle.Waits(snapshot.Terminate) && !n.record.TerminateHook.Since.IsZero() {
		return n.record.TerminateHook.Since
	}
	return n.record.LeavingSince
}

// canStore reports whether this look's records will be stored before its actions are sent.
// If not, no turn is given. And a wait may start again at each look, so that heartbeats would hold its hook for good.
func (l *look) canStore() bool { return l.input.Records.OK && !l.input.Unwritable }

// waited is how long the node has been waiting for that.
func (l *look) waited(n *node, waitsFor WaitFor) time.Duration {
	if n.record.Waiting.For != waitsFor {
		return 0
	}
	return l.Now.Sub(n.record.Waiting.Since)
}

// hasHook is false where the node's group is known to lack Fairlead's hook, or has withdrawn its consent.
func (l *look) hasHook(n roster.Node, on snapshot.Transition) bool {
	if !n.Hooked {
		return false
	}
	g := l.Group(n.Group)
	_, has := g.Hook(on.Hook(l.Cluster.Deployment))
	return has || !g.Hooks.OK
}

// heldAt returns the lifecycle action by which Fairlead's hook holds the node, if it does.
func (l *look) heldAt(n *node, on snapshot.Transition) (plan.LifecycleAction, bool) {
	held := n.Lifecycle.Waits(on) && n.record.hook(on).open() && l.hasHook(n.Node, on)
	return plan.LifecycleAction{Group: n.Group, Hook: on.Hook(l.Cluster.Deployment), Instance: n.ID, On: on}, held
}

// successorEnd is until when a node waits for a successor, in a pool of the API or in another: see successorHold.
func (l *look) successorEnd(n *node, api bool) (until time.Time, needed bool) {
	// A node that has drained for a new root volume comes back as its own successor.
	succeeds := func(other roster.Node) bool {
		return other.Staying() || other.ID != n.ID && other.Lifecycle.ReplacingRootVolume() && !other.InAPI(snapshot.Healthy)
	}
	hold, needed := l.successorHold(api, l.Floor(), !l.Complete || slices.ContainsFunc(l.Roster.Nodes, succeeds))
	return l.drainMustStart(n.holdsStart(), hold), needed
}

// anotherServesAPI reports whether another staying node serves the API.
func (l *look) anotherServesAPI(n *node) bool {
	return slices.ContainsFunc(l.APIPools, func(pool snapshot.Pool) bool { return l.StayingNodeServes(pool, n.ID) })
}

func (l *look) where(match func(*node) bool) (found []*node) {
	for _, n := range l.nodes {
		if match(n) {
			found = append(found, n)
		}
	}
	return found
}
