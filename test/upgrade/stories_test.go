// Package upgrade_test hands what an earlier release made and stored to today's code.
//
// A file in testdata is a capture: every write that the release made on the simulator in a story, and what its
// table held at the moments at which an upgrade is tried. Never edit one. capture_test.go says how to add a release.
package upgrade_test

import (
	"encoding/json"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// The seed gives each resource the same id in a capture and in its replay.
const seed = 1

// epoch is where simulated time starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type capture struct {
	// Writes is every write but those to the table, the operator's included. The release was never stopped.
	Writes []write
	// Upgrades are the moments at which today's code takes over, and End is when the story ended.
	Upgrades []upgrade
	End      time.Duration
}

type upgrade struct {
	Stage string
	At    time.Duration
	Table []map[string]attribute
}

type write struct {
	At        time.Duration
	Operation string // such as elbv2:CreateListener
	Input     json.RawMessage
}

type attribute struct {
	S, N *string `json:",omitempty"`
}

// following is how long a story with no roll in it goes on after its last upgrade.
const following = 2 * time.Hour

const (
	// replaceAt is when a story starts to replace nodes.
	replaceAt = 20 * time.Minute
	// mendAt is when the operator of the story bad-refresh goes back to the good image, and replaces the bad node.
	mendAt = 80 * time.Minute
	// manyNodes is enough nodes, on the ports of the story format-2, for a status that has to be compressed.
	manyNodes = 46
)

// wholeDrains keeps a drain from ending early, so that a hook which is released too soon shows.
func wholeDrains(s *sim.Settings) { s.Facts.IdleDrainEndsEarly = false }

// etcdStories have three nodes with stacked etcd. This is what happens to those at replaceAt.
var etcdStories = map[string]func(r *rig.Rig, nodes []string){
	"launch-first":    func(r *rig.Rig, _ []string) { r.Refresh(rig.Group, sim.LaunchFirst) },
	"terminate-first": func(r *rig.Rig, _ []string) { r.Refresh(rig.Group, sim.TerminateFirst) },
	"two-replaced":    func(r *rig.Rig, nodes []string) { r.Replace(nodes[0]); r.Replace(nodes[1]) },
	"killed":          func(r *rig.Rig, nodes []string) { r.Terminate(nodes[0]) },
	"bad-refresh": func(r *rig.Rig, _ []string) {
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Sick = true })
		r.Refresh(rig.Group, sim.LaunchFirst)
		time.Sleep(mendAt - replaceAt)
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Sick = false })
		for _, node := range r.Members(rig.Group) {
			if node.Sick {
				r.Terminate(node.ID)
			}
		}
	},
}

// setUp makes what a story needs that no call to AWS makes, and gives a security group for a Classic balancer.
// Each story has what the changelog asks for before an upgrade: the stack's documents, and nodes with the consent tag and an agent.
func setUp(r *rig.Rig, story string) (classicSecurityGroup string) {
	r.AddDocument("kubeadm-steps-fairlead")
	group := sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Tags: rig.Consent()}}
	change := etcdStories[story]
	switch {
	case change != nil:
		group.Node = rig.EtcdNode()
	case story == "no-steps-line":
		group.Node = rig.EtcdNode()
	case story == "mid-drain":
		change = func(r *rig.Rig, nodes []string) { r.Replace(nodes[0]) }
	case story == "format-2":
		group.Size = manyNodes
	}
	if nodes := r.AddGroup(group); change != nil {
		time.AfterFunc(replaceAt, func() { change(r, nodes) })
	}
	return r.AddSecurityGroup(sim.SecurityGroup{Name: "legacy", Ingress: []sim.Rule{sim.TCP(6443, r.VPC.CIDR)}})
}

// writes lists the calls that took effect from a time on, but for those to the table.
func writes(r *rig.Rig, from time.Duration) (out []write) {
	for _, c := range r.Calls() {
		if at := c.End.Sub(epoch); c.Write && c.Applied && c.Service != sim.DynamoDB && at >= from {
			var input any
			r.Check(json.Unmarshal(rig.Must(json.Marshal(c.Input)), &input))
			out = append(out, write{at, string(c.Service) + ":" + c.Operation, rig.Must(json.Marshal(withoutUnset(input)))})
		}
	}
	return out
}

// withoutUnset drops the fields that a call does not set, so that a field which the SDK gains changes nothing.
func withoutUnset(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutUnset(item)
		}
	case map[string]any:
		for key, field := range value {
			if withoutUnset(field) == nil || field == "" {
				delete(value, key)
			}
		}
	}
	return value
}
