package reconcile

import (
	"time"

	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Node is a selected instance, or one that is still leaving a group which the spec has dropped.
type Node struct {
	ID    string `json:"id"`
	Zone  string `json:"zone,omitempty"`
	Group string `json:"group,omitempty"`
	// Lifecycle is its state in its Auto Scaling group, if it has one.
	Lifecycle snapshot.Lifecycle `json:"lifecycle,omitempty"`
	// Leaving says why it is out of service or on its way out, if it is.
	Leaving string `json:"leaving,omitempty"`
	// Phase is where it is on its way in or out, and WaitsFor what it waits for there, if anything.
	Phase        node.Phase   `json:"phase,omitempty"`
	PhaseSince   time.Time    `json:"phaseSince,omitzero"`
	WaitsFor     node.WaitFor `json:"waitsFor,omitempty"`
	WaitingSince time.Time    `json:"waitingSince,omitzero"`
}

// nodes leaves out a lone instance that has ended, which EC2 goes on listing for an hour.
func (l look) nodes() (nodes []Node) {
	for _, n := range l.Input.Roster().Nodes {
		if r := l.plan.Records.Nodes[n.ID]; n.Lifecycle != "" || !n.Terminated {
			nodes = append(nodes, Node{
				ID: n.ID, Zone: n.Zone, Group: n.Group, Lifecycle: n.Lifecycle, Leaving: n.Leaving,
				Phase: r.Phase, PhaseSince: r.Since, WaitsFor: r.Waiting.For, WaitingSince: r.Waiting.Since,
			})
		}
	}
	return nodes
}
