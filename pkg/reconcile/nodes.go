package reconcile

import (
	"cmp"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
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

	Address  string    `json:"address,omitempty"`
	Launched time.Time `json:"launched,omitzero"`
	Image    string    `json:"image,omitempty"`
	// TemplateVersion is the version of its group's launch template that it was launched from.
	TemplateVersion string `json:"templateVersion,omitempty"`
	// Healthy means that it serves the API. HealthReason is AWS's, if it fails the API's health check.
	Healthy      bool   `json:"healthy"`
	HealthReason string `json:"healthReason,omitempty"`
	// Etcd is what steps have shown of its etcd member. It is left out for a cluster without steps.
	Etcd Membership `json:"etcd,omitempty"`
}

// Membership is an etcd.State in a word for people.
type Membership string

// The memberships that need nothing more, and that of a node which has yet to pass or fail its check.
const (
	Voting    Membership = "voting"
	NoEtcd    Membership = "none"
	Unchecked Membership = "unchecked"
)

var memberships = map[etcd.State]Membership{
	etcd.Voting: Voting, etcd.NoEtcd: NoEtcd, etcd.Unchecked: Unchecked, etcd.NotVoting: "not-voting", etcd.Evicted: "evicted", etcd.Spared: "spared",
}

// nodes leaves out a lone instance that has ended, which EC2 goes on listing for an hour.
func (l look) nodes() (nodes []Node) {
	all := l.Roster()
	for _, n := range all.Nodes {
		if n.Lifecycle == "" && n.Terminated {
			continue
		}
		r := l.plan.Records.Nodes[n.ID]
		out := Node{
			ID: n.ID, Zone: n.Zone, Group: n.Group, Lifecycle: n.Lifecycle, Leaving: n.Leaving,
			Phase: r.Phase, PhaseSince: r.Since, WaitsFor: r.Waiting.For, WaitingSince: r.Waiting.Since,
			Address: cmp.Or(n.IPv4, n.IPv6), Launched: n.Launched, Image: n.Image, TemplateVersion: all.Group(n.Group).MemberTemplates[n.ID].Version, Healthy: n.Healthy,
		}
		for _, pool := range all.APIPools {
			if t := all.Target(pool, n); t.Health == snapshot.Unhealthy {
				out.HealthReason = cmp.Or(t.Reason, string(t.Health))
			}
		}
		if l.Spec.Nodes.Steps.On() {
			out.Etcd = memberships[r.Member.State]
		}
		nodes = append(nodes, out)
	}
	return nodes
}

func (l look) groupNames() (names []string) {
	for _, g := range l.Roster().Groups {
		names = append(names, g.Name)
	}
	return names
}
