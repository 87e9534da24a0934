package member

import (
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
)

// Node is an instance that a selector names, or one in a group that still has the cluster's hooks.
type Node struct {
	Instance
	Group     string
	Lifecycle Lifecycle
	// Selected is also set in a group that the spec has dropped, until its successors serve.
	Selected bool
	// Leaving says why the node is on its way out, if it is.
	Leaving string
	// hooked means that the node's group has the cluster's hooks, and that Fairlead may renew and complete them.
	hooked bool
	// ownPoolsOnly means that its group has lost the consent tag, so the node is kept out of other people's pools.
	ownPoolsOnly bool
	// retains and attached are its group's Retains and Attached.
	retains  bool
	attached []string
}

// Staying reports whether the node should be a target.
func (n Node) Staying() bool { return n.Selected && n.Leaving == "" }

// Roster is who the selectors name.
type Roster struct {
	// Nodes are in order of instance id.
	Nodes []Node
	// Groups are the groups whose nodes are selected, and that the cluster may change.
	Groups []Group
	// Complete means that groups and instances were both read.
	Complete bool
	Findings []finding.Finding

	// resolved means that every selector names something that the cluster may use, so a target that none names is a stranger.
	resolved bool
	// tooMany means that more than nodes.max are selected.
	tooMany bool
	// everServed means that the cluster has had a healthy node.
	everServed bool
	// size is Capacity's Size.
	size       int
	byTargetID map[string]int
}

// Staying lists the nodes that should be targets.
func (r Roster) Staying() []Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return !n.Staying() })
}

// Find returns the node behind a target's id.
func (r Roster) Find(id string) (Node, bool) {
	if r.byTargetID == nil {
		r.index()
	}
	if at, ok := r.byTargetID[id]; ok {
		return r.Nodes[at], true
	}
	return Node{}, false
}

func (r *Roster) index() {
	r.byTargetID = byTargetID(r.Nodes, func(n *Node) *Instance { return &n.Instance })
}

// byTargetID gives each one's place, by instance id and by address. An address passes from a dead instance to a new one.
func byTargetID[T Node | Instance](all []T, instance func(*T) *Instance) map[string]int {
	index := make(map[string]int, 2*len(all))
	for at := range all {
		for _, id := range instance(&all[at]).targetIDs() {
			if earlier, taken := index[id]; !taken || instance(&all[earlier]).Power == Dead {
				index[id] = at
			}
		}
	}
	return index
}

// targetIDs lists the ids that the instance can have in a pool.
func (i Instance) targetIDs() []string {
	return slices.DeleteFunc([]string{i.ID, i.IPv4, i.IPv6}, func(id string) bool { return id == "" })
}

func (i Instance) is(id string) bool { return id == i.ID || id == i.IPv4 || id == i.IPv6 }

// Select works out a cluster's roster.
func Select(in Input) Roster { return newPoolPlanner(in).selectNodes() }

func (p *planner) selectNodes() Roster {
	r := Roster{Complete: p.Snapshot.Groups.OK && p.Snapshot.Instances.OK, everServed: p.clusterHasServed()}
	if !p.Snapshot.Groups.OK {
		return r // even a node that is selected by id may be terminating in a group, so no node's state is known
	}
	r.resolved = r.Complete
	nodes := make(map[string]Node, len(p.Snapshot.Instances.Value))
	dropped := r.addGroups(p.Input, nodes)
	r.addLoneNodes(p.Input, nodes)
	for _, f := range p.emptySelectors(r.everServed) {
		r.unresolved(f)
	}
	r.Nodes = slices.Grow(r.Nodes, len(nodes))
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		node := nodes[id]
		node.Leaving = p.whyLeaving(node)
		r.Nodes = append(r.Nodes, node)
	}
	if n := len(r.Staying()); n > p.Spec.Nodes.Max {
		r.tooMany = true
		r.unresolved(finding.New(finding.TooManyNodes, resource.Nodes.All().String(), "%d nodes are selected, and nodes.max is %d", n, p.Spec.Nodes.Max))
	}
	p.keepDroppedGroups(&r, dropped)
	r.index()
	return r
}

// addGroups adds the members of the groups that are selected or still have the cluster's hooks. It returns those that are not selected.
func (r *Roster) addGroups(in Input, nodes map[string]Node) (dropped []Group) {
	for _, g := range in.Snapshot.Groups.Value {
		selected, inLedger := SelectsGroup(in.Spec.Nodes, g), slices.Contains(in.Ledger.Groups, g.Name)
		consent, claim := in.Cluster.Deployment.Allowed(g.Tags), g.Claim(in.Cluster.Deployment)
		switch {
		case !selected && !inLedger:
			continue
		case !selected && !consent:
			r.Findings = append(r.Findings, finding.New(finding.RemovalBlocked, groupID(g.Name),
				"no selector names it, but without the tag %s=%s it can't be tidied up", names.TagAllow, in.Cluster.Deployment).
				WithRemedy("put the tag back until its hooks are gone, or delete %s and %s yourself", in.hookName(Launch), in.hookName(Terminate)))
			continue
		case !consent:
			r.unresolved(NoConsent(in.Cluster, groupID(g.Name)))
			// Other tools delete tags that they don't know. An owner who means it deletes the hooks too.
			if !inLedger || claim != in.Cluster.Name {
				continue
			}
		case claim != "" && claim != in.Cluster.Name:
			if selected {
				r.unresolved(claimedBy(claim, in.Cluster, g))
			}
			continue
		case !g.Hooks.OK && !inLedger:
			r.resolved = false // it may be another cluster's
			continue
		case selected:
			r.Groups = append(r.Groups, g)
		default:
			dropped = append(dropped, g)
		}
		if selected {
			r.size += g.size()
		}
		for id, state := range g.Members {
			nodes[id] = Node{
				Instance: Instance{ID: id}, Group: g.Name, Lifecycle: state, Selected: selected,
				hooked: consent, ownPoolsOnly: !consent, retains: g.Retains, attached: g.Attached,
			}
		}
	}
	return dropped
}

// size adds the Standby nodes, because entering Standby usually lowers the desired capacity.
func (g Group) size() int {
	size := g.Desired
	for _, state := range g.Members {
		if state.standby() {
			size++
		}
	}
	return size
}

// addLoneNodes fills in what EC2 says of each node, and adds the instances that are selected by their own id or tags.
func (r *Roster) addLoneNodes(in Input, nodes map[string]Node) {
	for _, instance := range in.Snapshot.Instances.Value {
		node, known := nodes[instance.ID]
		node.Instance = instance
		if (!node.Selected || node.ownPoolsOnly) && SelectsInstance(in.Spec.Nodes, instance) {
			switch {
			case in.Cluster.Deployment.Allowed(instance.Tags):
				for _, g := range in.Snapshot.Groups.Value {
					if state, ok := g.Members[instance.ID]; ok {
						node.Group, node.Lifecycle, node.attached = g.Name, state, g.Attached
					}
				}
				if !node.Selected && instance.Power != Dead && node.Lifecycle.inCapacity() {
					r.size++
				}
				node.Selected, node.ownPoolsOnly, known = true, false, true
			case instance.Power != Dead && !node.Selected:
				r.unresolved(NoConsent(in.Cluster, instanceID(instance.ID)))
			}
		}
		if known {
			nodes[instance.ID] = node
		}
	}
}

// keepDroppedGroups is make before break for selectors. A group that the spec no longer names stays in use, its
// new nodes included, until what the spec names instead is seen to serve. So a mistyped name takes nothing down.
func (p *planner) keepDroppedGroups(r *Roster, dropped []Group) {
	if len(dropped) == 0 || p.tornDown() {
		return
	}
	succeeded := r.resolved && p.successorsServe(r.Staying())
	unknown := len(r.Findings) == 0 && (!r.resolved || succeeded && p.unreadPool != nil)
	if succeeded && !unknown {
		return
	}
	r.resolved = false
	for _, g := range dropped {
		// Its nodes may all be selected some other way.
		inUse := g.Desired > 0 && len(g.Members) == 0
		counted := 0
		for i, n := range r.Nodes {
			if n.Group == g.Name && !n.Selected {
				r.Nodes[i].Selected, inUse = !unknown, true
			} else if n.Group == g.Name && n.Power != Dead && n.Lifecycle.inCapacity() {
				counted++
			}
		}
		r.size += max(0, g.size()-counted)
		if inUse && !unknown {
			r.Groups = append(r.Groups, g)
			r.Findings = append(r.Findings, finding.New(finding.StrangerKept, groupID(g.Name), "no selector names it, but it stays in use until the selected nodes serve"))
		}
	}
}

// successorsServe reports whether one of these nodes is healthy in each pool in which any target is.
func (p *planner) successorsServe(nodes []Node) bool {
	inUse, served := 0, 0
	for _, pool := range p.pools {
		if !pool.InUse || p.retiring(pool) {
			continue
		}
		inUse++
		if slices.ContainsFunc(nodes, func(n Node) bool { return p.health(pool, n) == Healthy }) {
			served++
		} else if Count(pool.Targets.Value, Healthy) > 0 {
			return false
		}
	}
	return served > 0 || inUse == 0
}

func (r *Roster) unresolved(f finding.Finding) {
	r.resolved = false
	r.Findings = append(r.Findings, f)
}

// Claim is the cluster that a group's hooks name. The terminate hook decides,
// so that of two clusters that each wrote one hook, one wins.
func (g Group) Claim(d names.Deployment) string {
	for _, on := range []Transition{Terminate, Launch} {
		if hook, ok := g.hook(on.Hook(d)); ok && hook.Metadata != "" {
			return hook.Metadata
		}
	}
	return ""
}

func (g Group) hook(name string) (Hook, bool) {
	at := slices.IndexFunc(g.Hooks.Value, func(h Hook) bool { return h.Name == name })
	if at < 0 {
		return Hook{}, false
	}
	return g.Hooks.Value[at], true
}

func (p *planner) whyLeaving(n Node) string {
	_, excluded := n.Tags[names.TagExclude]
	switch {
	case n.Lifecycle != "" && !n.Lifecycle.stays():
		return string(n.Lifecycle)
	case n.Power == Dead:
		return string(Dead)
	case excluded:
		return "tagged " + names.TagExclude
	case p.spotNotice(n):
		return "under a Spot notice"
	}
	return ""
}

func (p *planner) spotNotice(n Node) bool { return p.Now.Sub(p.noted(NoteSpot, n.ID, "")) < NoticeLife }

// NoConsent is the finding for something that its owner has not offered to the deployment.
func NoConsent(cluster names.Cluster, resource string) finding.Finding {
	return finding.New(finding.ConsentMissing, resource, "it lacks the tag %s=%s", names.TagAllow, cluster.Deployment).
		WithRemedy("run: %s", cluster.Command("allow"))
}
