// Package roster works out who a cluster's nodes are, and how each stands in its pools. It is pure, and decides no action.
//
// Here a group is an Auto Scaling group, and a pool is a target group or a Classic balancer.
package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a roster depends on.
type Input struct {
	Cluster  names.Cluster
	Spec     spec.Spec
	Snapshot snapshot.Members
	Now      time.Time
	// HookedGroups are the groups that the ledger says have the cluster's hooks.
	HookedGroups []string
	// HasServed means that an earlier look saw a healthy node.
	HasServed bool
	// Memory is what earlier looks and events tell of each node, by instance id.
	Memory map[string]Memory
}

// Memory is what a read of AWS can't show of a node.
type Memory struct {
	SpotNotice bool
	// JustLeft means that the node was seen leaving so lately that a read which shows it staying may be stale.
	JustLeft bool
}

// Node is an instance that a selector names, or one in a group that still has the cluster's hooks.
type Node struct {
	snapshot.Instance
	Memory
	Group     string
	Lifecycle snapshot.Lifecycle
	// Selected is also set in a group that the spec has dropped, until its successors serve.
	Selected bool
	// Leaving says why the node is on its way out, if it is.
	Leaving string
	// Hooked means that Fairlead may renew and complete the lifecycle actions of the node's group.
	Hooked bool
	// OwnPoolsOnly means that its group has lost the consent tag, so the node is kept out of other people's pools.
	OwnPoolsOnly bool
	// Retains and Attached are its group's.
	Retains  bool
	Attached []string
	// Healthy means that it serves the API, and fails no health check of the API that another node passes.
	Healthy bool

	// inAPI is its state in each pool of the API that has it.
	inAPI []snapshot.Health
}

// Staying reports whether the node should be a target.
func (n Node) Staying() bool { return n.Selected && n.Leaving == "" }

// Forced reports whether an operator has told Fairlead not to hold the node, with fairlead drain --force.
func (n Node) Forced() bool { return n.Tags[names.TagExclude] == names.ExcludeForce }

// InAPI reports whether the node has one of these states in some pool of the API.
func (n Node) InAPI(states ...snapshot.Health) bool {
	return slices.ContainsFunc(n.inAPI, func(h snapshot.Health) bool { return slices.Contains(states, h) })
}

// RegisteredInAPI reports whether some pool of the API has the node, and is not draining it.
func (n Node) RegisteredInAPI() bool {
	return slices.ContainsFunc(n.inAPI, func(h snapshot.Health) bool { return h != snapshot.Draining })
}

// RegisteredByGroup reports whether the pool is attached to the node's group, which then registers and drains it.
func (n Node) RegisteredByGroup(pool snapshot.Pool) bool { return slices.Contains(n.Attached, pool.ID) }

// Roster is a cluster as one look shows it.
type Roster struct {
	Input
	// Nodes are in order of instance id. There are none if the groups could not be read: even a node
	// that is selected by id may be terminating in a group.
	Nodes []Node
	// Groups are the groups whose nodes are selected, and that the cluster may change.
	Groups []snapshot.Group
	// Size is the desired capacity of those groups, plus the Standby and lone nodes.
	Size int
	// Complete means that groups and instances were both read.
	Complete bool
	// Resolved means that every selector names something that the cluster may use, so a target that none names is a stranger.
	Resolved bool
	// TooMany means that Size is over nodes.max.
	TooMany  bool
	Findings []finding.Finding

	// Pools are those that exist, may be used and were read. APIPools are the ones among them that lead clients to the API.
	Pools, APIPools []snapshot.Pool
	// UnreadPools are those whose targets are unknown. Any node may be in them.
	UnreadPools []snapshot.Pool

	// nodes and instances give places in Nodes and in the snapshot, by every id that a target can have.
	nodes, instances map[string]int
	targets          map[targetKey][]snapshot.Target
	// serving has the staying nodes that serve each pool, by its id.
	serving map[string][]string
}

// targetKey finds a target id in a pool, where it may be on several ports.
type targetKey struct{ pool, id string }

// Find returns the node behind a target's id.
func (r *Roster) Find(id string) (Node, bool) {
	if at, ok := r.nodes[id]; ok {
		return r.Nodes[at], true
	}
	return Node{}, false
}

// Instance is the instance behind a target's id, selected or not. It is zero if EC2 did not list one.
func (r *Roster) Instance(id string) snapshot.Instance {
	if at, ok := r.instances[id]; ok {
		return r.Snapshot.Instances.Value[at]
	}
	return snapshot.Instance{}
}

// Group is any group in the snapshot, or zero.
func (r *Roster) Group(name string) snapshot.Group {
	if at := slices.IndexFunc(r.Snapshot.Groups.Value, func(g snapshot.Group) bool { return g.Name == name }); at >= 0 {
		return r.Snapshot.Groups.Value[at]
	}
	return snapshot.Group{}
}

// UsesGroup reports whether the group is one of Groups.
func (r *Roster) UsesGroup(name string) bool {
	return slices.ContainsFunc(r.Groups, func(g snapshot.Group) bool { return g.Name == name })
}

// Staying lists the nodes that should be targets.
func (r *Roster) Staying() []Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return !n.Staying() })
}

// MaxUnavailable is 1 unless the spec says otherwise. Some nodes may run no etcd, so even a third of them can be most of its members.
func (r *Roster) MaxUnavailable() int { return cmp.Or(r.Spec.Nodes.MaxUnavailable, 1) }

// Floor is the fewest healthy nodes that a roll may leave.
func (r *Roster) Floor() int { return max(0, r.Size-r.MaxUnavailable()) }

// indexByTargetID gives each instance's place, by its id and by its addresses. An address passes from a dead instance to a new one.
func indexByTargetID(count int, instance func(at int) *snapshot.Instance) map[string]int {
	index := make(map[string]int, 2*count)
	for at := range count {
		for _, id := range instance(at).TargetIDs() {
			if earlier, taken := index[id]; !taken || instance(earlier).Power == snapshot.NotRunning {
				index[id] = at
			}
		}
	}
	return index
}
