package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// truth is the account at the last sample.
type truth struct {
	sampled time.Time
	// source is the operator's parameter, and specs each accepted spec in turn.
	source    string
	specs     []accepted
	groups    []sim.Group
	balancers []sim.Balancer
	pools     []pool
	records   []sim.Record
	holds     []sim.HookOutcome
	nodes     map[string]*node
	order     []*node
}

type accepted struct {
	Spec
	text  string
	since time.Time
}

// pool is a target group or Classic balancer that is the cluster's, or that a spec has offered it.
type pool struct {
	sim.TargetGroup
	own bool
	// listed is false for a shared pool that a recent spec does not name.
	listed bool
}

type node struct {
	sim.Instance
	selected, leaving bool
	// why says whether it is leaving by its tag, by its power and by its group.
	why [3]bool
	// Its staying or not last changed between these two samples.
	notBefore, since time.Time
	// left is when it was first sampled leaving, excluded when last so tagged, and updated when last at all.
	left, excluded, updated time.Time
	// terminated is when it was first sampled so.
	terminated time.Time
	// firstHealthy and lastUnhealthy are by the API's target groups. Only a staying node counts as unhealthy.
	firstHealthy, lastUnhealthy time.Time
	// healthyWhenTaken says that it had long been healthy when its drain began.
	healthyWhenTaken bool
	wasInService     bool
	lastServing      time.Time
	// cause is why connections to it may fail, if they may.
	cause      Cause
	causeSince time.Time
	// wasInWarmPool says that it has been stopped in one after it was in service.
	wasInWarmPool bool
	wasSelected   bool
}

func (n *node) staying() bool { return n.selected && !n.leaving && n.SpotNotice.IsZero() }
func (n *node) dead() bool    { return n.State != "running" && n.State != "pending" }
func (n *node) is(id string) bool {
	return id == n.ID || id == n.IP && n.State != "terminated"
}

// settled reports whether every running invocation must know that the node is staying.
func (n *node) settled() bool { return n.staying() && time.Since(n.since) > maxFactAge }

func (c *Checker) parameter(folder string, within ...string) string {
	path := strings.Join(append([]string{"", deployment, folder, c.cluster}, within...), "/")
	return c.world.Parameters(path)[path]
}

func (c *Checker) look() {
	now := time.Now()
	c.source, c.groups, c.balancers, c.records = c.parameter("clusters"), c.world.Groups(), c.world.Balancers(), c.world.Records()
	if text := c.parameter("accepted"); text != "" && (len(c.specs) == 0 || text != c.specs[len(c.specs)-1].text) {
		s, valid := parse(text)
		if !valid {
			c.breach(MembershipStandsAlone, "an invalid spec was accepted")
		}
		c.specs = append(c.specs, accepted{s, text, now})
	}
	c.holds = c.world.HookOutcomes()
	c.lookAtNodes(now)
	c.lookAtPools()
	c.remember(now)
	c.sampled = now
}

// spec is the last accepted one.
func (t *truth) spec() Spec {
	if len(t.specs) == 0 {
		return Spec{}
	}
	return t.specs[len(t.specs)-1].Spec
}

// anyRecentSpec reports whether something is true of a spec that a running invocation may be following.
func (t *truth) anyRecentSpec(holds func(Spec) bool) bool {
	for _, s := range slices.Backward(t.specs) {
		if holds(s.Spec) {
			return true
		}
		if time.Since(s.since) > maxFactAge {
			return false
		}
	}
	return holds(Spec{})
}

func (c *Checker) lookAtNodes(now time.Time) {
	for _, i := range c.world.Instances() {
		if c.nodes[i.ID] == nil {
			c.nodes[i.ID] = &node{notBefore: c.sampled, since: now}
			c.order = append(c.order, c.nodes[i.ID])
		}
		c.update(c.nodes[i.ID], i, now)
	}
	for _, n := range c.order {
		if n.sampledBefore(now) {
			i, _ := c.world.Instance(n.ID)
			c.update(n, i, now)
		}
	}
}

func (c *Checker) update(n *node, i sim.Instance, now time.Time) {
	stayed, was := n.staying(), n.why
	if n.terminating() && (strings.HasPrefix(i.Lifecycle, "Pending") || i.Lifecycle == "RootVolumeReplaced") { // it is back with no data
		n.firstHealthy, n.wasInService = time.Time{}, false
	}
	if i.State == "terminated" && n.State != i.State {
		n.terminated = now
	}
	n.Instance, n.updated = i, now
	n.wasInWarmPool = n.wasInWarmPool || i.Lifecycle == "Warmed:Stopped" && n.wasInService
	_, excluded := i.Tags[tagExclude]
	n.why = [3]bool{excluded, n.dead(), i.Lifecycle != "" && i.Lifecycle != "InService" && !strings.HasPrefix(i.Lifecycle, "Pending")}
	n.leaving = n.why != [3]bool{}
	if excluded || was[0] {
		n.excluded = now
	}
	want := c.spec().Nodes
	n.selected = c.selects(want, i.Group) || matches(i.Tags, want.InstanceTags) && i.Tags[tagAllow] == deployment
	n.wasSelected = n.wasSelected || n.selected
	// When one reason to leave ends as another begins, two reads can each miss one.
	if ended := was[0] && !n.why[0] || was[1] && !n.why[1] || was[2] && !n.why[2]; n.leaving && (ended || was == [3]bool{}) {
		n.left = now
	}
	if n.staying() != stayed {
		n.notBefore, n.since = c.sampled, now
	}
	if n.Serving {
		n.lastServing = now
	}
	n.wasInService = n.wasInService || i.Lifecycle == "InService" || i.Group == ""
	switch {
	case n.staying() && n.Serving && now.Sub(n.causeSince) > maxFactAge:
		n.cause = ""
	case (n.terminating() || n.Lifecycle == "RootVolumeReplaced" && !n.Serving) && !slices.ContainsFunc(c.group(n.Group).Hooks, func(h sim.Hook) bool { return h.Name == terminateHook }):
		n.mayFail(noHook)
	}
}

func (n *node) sampledBefore(now time.Time) bool {
	return n.updated.Before(now) && (n.State != "terminated" || n.Lifecycle != "")
}

func (t *truth) group(name string) sim.Group {
	g, _ := first(t.groups, func(g sim.Group) bool { return g.Name == name })
	return g
}

func hasConsent(g sim.Group) bool { return g.Tags[tagAllow] == deployment }

func (want Nodes) names(g sim.Group) bool {
	return g.Name != "" && (slices.Contains(want.Groups, g.Name) || matches(g.Tags, want.GroupTags))
}

func (c *Checker) hooked(g sim.Group) bool {
	return slices.ContainsFunc(g.Hooks, func(h sim.Hook) bool { return ourHook(h) && h.Metadata == c.cluster })
}

// selects reports whether a group's instances are the cluster's nodes.
func (c *Checker) selects(want Nodes, group string) bool {
	g := c.group(group)
	return hasConsent(g) && want.names(g) || c.keptThroughSlip(want, g)
}

// keptThroughSlip reports whether a group stays in use, by its hooks, though its consent tag has gone or the selectors name nothing.
func (c *Checker) keptThroughSlip(want Nodes, g sim.Group) bool {
	return c.hooked(g) && (want.names(g) && !hasConsent(g) || len(want.InstanceTags) == 0 && !slices.ContainsFunc(c.groups, want.names))
}

func matches(tags sim.Tags, selector map[string]string) bool {
	for key, value := range selector {
		if tags[key] != value {
			return false
		}
	}
	return len(selector) > 0
}

func (c *Checker) owns(tags sim.Tags) bool { return tags[tagCluster] == c.cluster }

func (c *Checker) lookAtPools() {
	all := c.world.TargetGroups()
	for _, b := range c.balancers {
		if b.Type == "classic" {
			all = append(all, b.Listeners[0].TargetGroup)
		}
	}
	c.pools = nil
	for _, g := range all {
		offered := func(s Spec) bool {
			_, replaced := s.successor(g.ARN)
			return replaced || slices.ContainsFunc(s.External, func(e External) bool { return e.TargetGroup == g.ARN })
		}
		if c.owns(g.Tags) || slices.ContainsFunc(c.specs, func(s accepted) bool { return offered(s.Spec) }) {
			listed := !c.anyRecentSpec(func(s Spec) bool { return !offered(s) || s.ending() })
			c.pools = append(c.pools, pool{g, c.owns(g.Tags), c.owns(g.Tags) || listed})
		}
	}
}

func (t *truth) isAPIPool(p pool) bool {
	return p.listed && slices.ContainsFunc(t.balancers, func(b sim.Balancer) bool {
		l, _ := listenerOn(b, apiPort)
		return l.TargetGroup.ARN == p.ARN
	})
}

// apiPools are those that a listener on the API's port forwards to.
func (t *truth) apiPools() []pool {
	return slices.DeleteFunc(slices.Clone(t.pools), func(p pool) bool { return !t.isAPIPool(p) })
}

func (t *truth) isAttached(p pool) bool {
	return slices.ContainsFunc(t.groups, func(g sim.Group) bool {
		return slices.Contains(g.TargetGroups, p.ARN) || slices.Contains(g.Classics, p.ARN)
	})
}

func (t *truth) pool(arn string) (pool, bool) {
	return first(t.pools, func(p pool) bool { return p.ARN == arn })
}

// nodeFor is the node that a target's id stands for.
func (t *truth) nodeFor(id string) (*node, bool) {
	return first(t.order, func(n *node) bool { return n.is(id) })
}

func (t *truth) registeredByGroup(n *node, p pool) bool {
	g := t.group(n.Group)
	return slices.Contains(g.TargetGroups, p.ARN) || slices.Contains(g.Classics, p.ARN)
}

// state is empty for a node that is not listed.
func (p pool) state(n *node) string {
	t, _ := first(p.Targets, func(t sim.Target) bool { return n.is(t.ID) })
	if t.State == "healthy" && t.ZonalShift {
		return "shifted"
	}
	return t.State
}

// otherHealthy reports whether a node other than one is staying and healthy in the pool, and has been both for some time.
func (t *truth) otherHealthy(p pool, but *node, atLeast time.Duration) bool {
	return slices.ContainsFunc(p.Targets, func(target sim.Target) bool {
		n := t.nodes[target.Instance]
		return n != nil && n != but && n.staying() && target.State == "healthy" && !target.ZonalShift && min(time.Since(target.Since), time.Since(n.since)) >= atLeast
	})
}

func hasHealthyTarget(g sim.TargetGroup) bool {
	return slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.State == "healthy" })
}

// named is the live balancer of one of the cluster's entries, or a Classic balancer.
func (c *Checker) named(name string) (sim.Balancer, bool) {
	return first(c.balancers, func(b sim.Balancer) bool {
		return c.owns(b.Tags) && b.Tags[tagBalancer] == name || b.Type == "classic" && b.Name == name
	})
}

func entryName(b sim.Balancer) string {
	if b.Type == "classic" {
		return b.Name
	}
	return b.Tags[tagBalancer]
}

// aliased is the balancer that a record leads to.
func (t *truth) aliased(records []sim.Record, name string) (sim.Balancer, bool) {
	r, _ := first(records, func(r sim.Record) bool { return r.Name == name && r.Type == "A" })
	return first(t.balancers, func(b sim.Balancer) bool { return strings.EqualFold(b.DNSName, r.Alias) })
}

func listenerOn(b sim.Balancer, port int32) (sim.Listener, bool) {
	return first(b.Listeners, func(l sim.Listener) bool { return l.Port == port })
}
