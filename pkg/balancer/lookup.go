package balancer

import (
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// The types in this file are parts of the input, each with the questions that planners ask of it.

// nodes are the cluster's nodes.
type nodes struct{ *roster.Roster }

func (n nodes) running() []roster.Node {
	return filter(n.Staying(), func(node roster.Node) bool { return node.Power == snapshot.Running })
}

// healthyTargets counts the healthy targets that are not on their way out, whether or not they are nodes.
func (n nodes) healthyTargets(targets []snapshot.Target) int {
	return len(filter(targets, func(t snapshot.Target) bool {
		node, _ := n.Find(t.ID)
		return t.Health == snapshot.Healthy && node.Leaving == ""
	}))
}

// healthyNodes counts those of them that a selector names: a new target group gets no others.
func (n nodes) healthyNodes(targets []snapshot.Target) int {
	return n.healthyTargets(filter(targets, func(t snapshot.Target) bool {
		node, _ := n.Find(t.ID)
		return node.Selected
	}))
}

// areAll reports whether each target that is not draining is known to be one of the nodes.
func (n nodes) areAll(targets snapshot.Known[[]snapshot.Target]) bool {
	return targets.OK && all(targets.Value, func(t snapshot.Target) bool { return n.has(t) || t.Health == snapshot.Draining })
}

func (n nodes) has(t snapshot.Target) bool {
	_, found := n.Find(t.ID)
	return found
}

func healthy(targets snapshot.Known[[]snapshot.Target]) int {
	return snapshot.Count(targets.Value, snapshot.Healthy)
}

func targetGroupRef(g *snapshot.TargetGroup) Ref {
	return Ref{KindTargetGroup, g.ARN, g.Resource()}
}
