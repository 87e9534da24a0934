package roster

import (
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Select works out a cluster's roster.
func Select(in Input) *Roster {
	r := &Roster{Input: in, Complete: in.Snapshot.Groups.OK && in.Snapshot.Instances.OK}
	instances := in.Snapshot.Instances.Value
	r.instances = indexByTargetID(len(instances), func(at int) *snapshot.Instance { return &instances[at] })
	r.sortPools()
	r.HasServed = r.HasServed || r.AnyAPITarget(snapshot.Healthy)
	if !in.Snapshot.Groups.OK {
		return r
	}
	s := selection{Roster: r, found: make(map[string]*Node, len(instances)), home: r.homeClusters()}
	r.Resolved = r.Complete
	for _, g := range in.Snapshot.Groups.Value {
		s.addGroup(g)
	}
	for _, instance := range instances {
		s.addInstance(instance)
	}
	r.unresolved(r.emptySelectors()...)
	r.Nodes = make([]Node, 0, len(s.found))
	for _, id := range slices.Sorted(maps.Keys(s.found)) {
		r.Nodes = append(r.Nodes, s.finish(*s.found[id]))
	}
	// The size leaves out what a refresh launches beyond it: nodes.max is there to catch a wrong selector.
	if r.TooMany = r.Size > in.Spec.Nodes.Max; r.TooMany {
		r.unresolved(finding.New(finding.TooManyNodes, resource.Nodes.All(), "%d nodes are selected, and nodes.max is %d", r.Size, in.Spec.Nodes.Max))
	}
	s.keepDroppedGroups()
	r.nodes = indexByTargetID(len(r.Nodes), func(at int) *snapshot.Instance { return &r.Nodes[at].Instance })
	r.placeInPools()
	return r
}

// selection is a roster in the making.
type selection struct {
	*Roster
	found map[string]*Node
	// dropped are the groups that have the cluster's hooks, and that no selector names.
	dropped []snapshot.Group
	home    kubernetesClusters
}

func (r *Roster) unresolved(findings ...finding.Finding) {
	r.Resolved = r.Resolved && len(findings) == 0
	r.Findings = append(r.Findings, findings...)
}

// addGroup adds the members of a group that is selected, or still has the cluster's hooks.
func (s *selection) addGroup(g snapshot.Group) {
	deployment := s.Cluster.Deployment
	selected, inLedger := SelectsGroup(s.Spec.Nodes, g), slices.Contains(s.HookedGroups, g.Name)
	consent, claim := deployment.Allowed(g.Tags), g.Claim(deployment)
	switch {
	case !selected && !inLedger:
		return
	case !selected && !consent:
		s.Findings = append(s.Findings, finding.New(finding.RemovalBlocked, g.Resource(),
			"no selector names it, but without the tag %s=%s it can't be tidied up", names.TagAllow, deployment).
			WithRemedy("put the tag back until its hooks are gone, or delete %s and %s yourself", deployment.LaunchHook(), deployment.TerminateHook()))
		return
	case !inLedger && claim == "" && s.home.excludes(s.clustersOfGroup(g)):
		s.unresolved(s.home.refuse(g.Resource(), s.clustersOfGroup(g)))
		return
	case !consent:
		s.unresolved(NoConsent(s.Cluster, g.Resource()))
		// Other tools delete tags that they don't know. An owner who means it deletes the hooks too.
		if !inLedger || g.Hooks.OK && claim != s.Cluster.Name {
			return
		}
	case claim != "" && claim != s.Cluster.Name:
		if selected {
			s.unresolved(claimedBy(claim, s.Cluster, g))
		}
		return
	case !g.Hooks.OK && !inLedger:
		s.Resolved = false // it may be another cluster's
		return
	case selected:
		s.Groups = append(s.Groups, g)
	default:
		s.dropped = append(s.dropped, g)
	}
	if selected {
		s.Size += sizeOf(g)
	}
	for id, state := range g.Members {
		s.found[id] = &Node{
			Instance: snapshot.Instance{ID: id}, Group: g.Name, Lifecycle: state, Selected: selected,
			Hooked: consent, OwnPoolsOnly: !consent, Retains: g.Retains, Attached: g.Attached,
		}
	}
}

// sizeOf adds the Standby nodes, because entering Standby usually lowers the desired capacity.
func sizeOf(g snapshot.Group) int { return g.Desired + g.Count(snapshot.Lifecycle.Standby) }

// addInstance fills in what EC2 says of a group's member, and adds an instance that is selected by its own id or tags.
func (s *selection) addInstance(instance snapshot.Instance) {
	n := s.found[instance.ID]
	if n != nil {
		n.Instance = instance
	} else {
		n = &Node{Instance: instance}
	}
	switch alive := instance.Power != snapshot.NotRunning; {
	case n.Selected && !n.OwnPoolsOnly, !SelectsInstance(s.Spec.Nodes, instance):
	case s.home.excludes(clustersIn(instance.Tags)):
		if alive {
			s.unresolved(s.home.refuse(instance.Resource(), clustersIn(instance.Tags)))
		}
	case s.Cluster.Deployment.Allowed(instance.Tags):
		for _, g := range s.Snapshot.Groups.Value {
			if state, ok := g.Members[instance.ID]; ok {
				n.Group, n.Lifecycle, n.Attached = g.Name, state, g.Attached
			}
		}
		if !n.Selected && alive && n.Lifecycle.InCapacity() {
			s.Size++
		}
		n.Selected, n.OwnPoolsOnly, s.found[instance.ID] = true, false, n
	case alive && !n.Selected:
		s.unresolved(NoConsent(s.Cluster, instance.Resource()))
	}
}

// finish adds what is remembered of a node, and why it is leaving.
func (s *selection) finish(n Node) Node {
	n.Memory = s.Memory[n.ID]
	switch _, excluded := n.Tags[names.TagExclude]; {
	case n.Lifecycle != "" && !n.Lifecycle.Stays():
		n.Leaving = string(n.Lifecycle)
	case n.Power == snapshot.NotRunning:
		n.Leaving = string(snapshot.NotRunning)
	case excluded:
		n.Leaving = "tagged " + names.TagExclude
	case n.SpotNotice:
		n.Leaving = "under a Spot notice"
	case n.Selected && s.home.excludes(clustersIn(n.Tags)): // its group launches from another cluster's template
		n.Leaving = "tagged for another cluster"
		s.unresolved(s.home.refuse(n.Resource(), clustersIn(n.Tags)))
	}
	return n
}

// keepDroppedGroups is make before break for selectors. A group that the spec no longer names stays in use, its
// new nodes included, until what the spec names instead is seen to serve. So a mistyped name takes nothing down.
func (s *selection) keepDroppedGroups() {
	if len(s.dropped) == 0 || s.TornDown() {
		return
	}
	succeeded := s.Resolved && s.successorsServe()
	readFailed := len(s.Findings) == 0 && (!s.Resolved || succeeded && len(s.UnreadPools) > 0)
	if succeeded && !readFailed {
		return
	}
	s.Resolved = false
	for _, g := range s.dropped {
		// Its nodes may all be selected some other way.
		inUse := g.Desired > 0 && len(g.Members) == 0
		counted := 0
		for i, n := range s.Nodes {
			if n.Group == g.Name && !n.Selected {
				s.Nodes[i].Selected, inUse = !readFailed, true
			} else if n.Group == g.Name && n.Power != snapshot.NotRunning && n.Lifecycle.InCapacity() {
				counted++
			}
		}
		s.Size += max(0, sizeOf(g)-counted)
		if inUse && !readFailed {
			s.Groups = append(s.Groups, g)
			s.Findings = append(s.Findings, finding.New(finding.StrangerKept, g.Resource(), "no selector names it, but it stays in use until the selected nodes serve"))
		}
	}
}

// successorsServe reports whether a staying node is healthy in each pool in which any target is.
func (s *selection) successorsServe() bool {
	inUse, served := 0, 0
	for _, pool := range s.Pools {
		if !pool.InUse || s.Retiring(pool) {
			continue
		}
		inUse++
		if slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Staying() && s.Target(pool, n).Serves() }) {
			served++
		} else if snapshot.Count(pool.Targets.Value, snapshot.Healthy) > 0 {
			return false
		}
	}
	return served > 0 || inUse == 0
}
