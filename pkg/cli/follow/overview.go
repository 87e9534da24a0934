package follow

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
)

// WorstFirst orders clusters by how soon a person should look at them, and then by name.
func WorstFirst(all []reconcile.Status) []reconcile.Status {
	return slices.SortedFunc(slices.Values(all), func(a, b reconcile.Status) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(a.Cluster, b.Cluster))
	})
}

// urgency is the place of the first thing in this list that is true of the cluster.
func urgency(s reconcile.Status) int {
	has := func(severity finding.Severity) bool {
		return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Severity == severity })
	}
	return slices.Index([]bool{
		s.Verdict == serving.Down,
		s.Verdict == serving.Unknown && !s.Finished,
		has(finding.Critical),
		s.Verdict == serving.Degraded,
		has(finding.Warning),
		s.Verdict == serving.Starting,
		!s.Converged,
		!s.Finished,
		true,
	}, true)
}

// NodeStatus is one node in a status, with what holds it up.
type NodeStatus struct {
	reconcile.Node
	// State is a few words for a person.
	State string
	// Waits are the holds on its lifecycle hooks.
	Waits []plan.Wait
}

// Nodes pairs each node with the holds on its hooks. It also returns the waits that are about no node's hook.
func Nodes(s reconcile.Status) (nodes []NodeStatus, others []plan.Wait) {
	others = slices.Clone(s.Waiting)
	for _, n := range s.Nodes {
		node := NodeStatus{Node: n, State: cmp.Or(string(n.Lifecycle), "running")}
		others = slices.DeleteFunc(others, func(w plan.Wait) bool {
			id := w.Resource
			held := id == resource.LaunchHook.Named(n.ID) || id == resource.TerminateHook.Named(n.ID)
			if held {
				node.Waits = append(node.Waits, w)
			}
			return held
		})
		switch {
		case n.Leaving == "" || n.Leaving == string(n.Lifecycle):
		case n.Lifecycle == "":
			node.State = n.Leaving
		default:
			node.State += ", " + n.Leaving
		}
		nodes = append(nodes, node)
	}
	return nodes, others
}
