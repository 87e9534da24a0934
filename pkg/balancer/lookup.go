package balancer

import (
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// The types in this file are parts of the input, each with the questions that planners ask of it.

// nodes are the cluster's nodes.
type nodes struct{ member.Roster }

func (n nodes) running() []member.Node {
	return filter(n.Staying(), func(node member.Node) bool { return node.Power == member.Running })
}

// healthyTargets counts the healthy targets that are not on their way out, whether or not they are nodes.
func (n nodes) healthyTargets(targets []member.Target) int {
	return len(filter(targets, func(t member.Target) bool {
		node, _ := n.Find(t.ID)
		return t.Health == member.Healthy && node.Leaving == ""
	}))
}

// healthyNodes counts those of them that a selector names: a new target group gets no others.
func (n nodes) healthyNodes(targets []member.Target) int {
	return n.healthyTargets(filter(targets, func(t member.Target) bool {
		node, _ := n.Find(t.ID)
		return node.Selected
	}))
}

// areAll reports whether each target that is not draining is known to be one of the nodes.
func (n nodes) areAll(targets member.Known[[]member.Target]) bool {
	return targets.OK && all(targets.Value, func(t member.Target) bool { return n.has(t) || t.Health == member.Draining })
}

func (n nodes) has(t member.Target) bool {
	_, found := n.Find(t.ID)
	return found
}

func healthy(targets member.Known[[]member.Target]) int {
	return member.Count(targets.Value, member.Healthy)
}

func targetGroupRef(g *snapshot.TargetGroup) Ref {
	return newRef(KindTargetGroup, g.ARN, g.ResourceID())
}
