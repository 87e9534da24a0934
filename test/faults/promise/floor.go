package promise

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// capacity is the cluster's strength at one sample.
type capacity struct {
	at          time.Time
	size, floor int
	// healthy are the running nodes that are healthy in a target group of the API, and served those that have ever been.
	healthy, served []*node
	// answering are the healthy ones, and those whose API server is healthy behind a listener on another port.
	answering []*node
	// hasSuccessor says that some node is staying, healthy or not.
	hasSuccessor bool
}

func floorOf(size int, nodes Nodes) int {
	return max(0, size-cmp.Or(nodes.MaxUnavailable, 1))
}

func countOthers(nodes []*node, but *node) int {
	if slices.Contains(nodes, but) {
		return len(nodes) - 1
	}
	return len(nodes)
}

func (c *Checker) sampleCapacity(now time.Time) {
	s, pools := capacity{at: now}, c.apiPools()
	for _, g := range c.groups {
		if c.selects(c.spec().Nodes, g.Name) {
			s.size += g.Size
		}
	}
	for _, n := range c.order {
		if n.dead() {
			continue
		}
		if n.selected && (n.Lifecycle == "Standby" || n.Group == "" && !n.leaving) {
			s.size++
		}
		healthy := slices.ContainsFunc(pools, func(p pool) bool { return p.state(n) == "healthy" })
		if healthy {
			s.healthy = append(s.healthy, n)
			n.firstHealthy = cmp.Or(n.firstHealthy, now)
		}
		answering := healthy || slices.ContainsFunc(c.pools, func(p pool) bool { return p.Port == apiPort && p.state(n) == "healthy" })
		if answering {
			s.answering = append(s.answering, n)
		}
		if n.staying() && slices.ContainsFunc(pools, func(p pool) bool { return p.state(n) != "healthy" }) {
			n.lastUnhealthy = now
		}
		// Once it drains, its health no longer shows.
		if !n.terminating() || len(pools) == 0 || slices.ContainsFunc(pools, func(p pool) bool { return p.state(n) != "" && p.state(n) != "draining" }) {
			n.healthyWhenTaken = len(pools) > 0 && now.Sub(n.lastUnhealthy) > maxFactAge && !slices.ContainsFunc(pools, func(p pool) bool { return p.state(n) != "healthy" })
		}
		// AWS does not say whether a node has served, so one that its group has put in service may be taken to have.
		// Its API server may also have answered through another listener first.
		if !n.firstHealthy.IsZero() || n.wasInService || answering {
			s.served = append(s.served, n)
		}
		s.hasSuccessor = s.hasSuccessor || n.staying()
	}
	s.floor = floorOf(s.size, c.spec().Nodes)
	c.capacities = append(c.capacities, s)
}

func (c *Checker) capacityNow() capacity { return c.capacities[len(c.capacities)-1] }

// anyCapacitySince reports whether something was true at a moment within some time.
func (c *Checker) anyCapacitySince(age time.Duration, holds func(capacity) bool) bool {
	for _, s := range slices.Backward(c.capacities) {
		if holds(s) {
			return true
		}
		if time.Since(s.at) > age {
			break
		}
	}
	return false
}

// terminating reports whether the node's group is taking it through the terminate hook.
func (n *node) terminating() bool {
	return strings.HasPrefix(n.Lifecycle, "Terminating") || strings.HasPrefix(n.Lifecycle, "ReplacingRootVolume") || strings.HasPrefix(n.Lifecycle, "Warmed:Pending")
}

// surelyServed reports whether a leaving node was healthy for long enough that Fairlead must have seen it.
func (c *Checker) surelyServed(n *node) bool {
	return !n.firstHealthy.IsZero() && n.left.Sub(n.firstHealthy) > maxFactAge
}

// guarded reports whether the floor applies to a node.
func (c *Checker) guarded(n *node) bool {
	return n.terminating() && n.selected && c.surelyServed(n) && !n.dead() && n.SpotNotice.IsZero() && n.Tags[tagExclude] != "force" &&
		!c.anyRecentSpec(func(s Spec) bool { return s.State == "frozen" || s.ending() })
}

// holdIsOver reports whether a leaving node has been kept for as long as the spec allows, and then some extra time.
func (c *Checker) holdIsOver(n *node, extra time.Duration) bool {
	held := time.Since(n.notBefore) + rounding - extra
	return c.anyRecentSpec(func(s Spec) bool {
		return c.anyCapacitySince(maxFactAge, func(at capacity) bool {
			if at.floor > 0 {
				return held >= seconds(s.Nodes.QueueTimeout)
			}
			return held >= seconds(s.Nodes.LastNodeHold) || !at.hasSuccessor && held >= successorGrace
		})
	})
}

// judgeFloor is for the steps by which a terminating node is lost. The floor must have been met at a moment that the caller can have read.
func (c *Checker) judgeFloor(call sim.Call, n *node, step string) {
	// Without a hook nothing can hold a node, and without consent a hook can't be renewed, so a queue would only end the node undrained.
	if !c.guarded(n) || n.cause == noHook || time.Since(c.lastWithoutConsent) < maxFactAge {
		return
	}
	// A node that is past its hook is lost already, and judgeExpiries says whether it should have been.
	if ended := c.lastHold(n.ID, terminateHook).End; strings.HasSuffix(n.Lifecycle, ":Proceed") && !ended.IsZero() && ended.Before(call.End) {
		return
	}
	// Its group drained it before Fairlead had seen any node serve, and it has no member.
	if !c.hasServed && c.etcdName == "" && !c.isListed(n) {
		return
	}
	c.totals.Checked[CheckedFloor]++
	met := c.anyCapacitySince(maxReadAge+c.run(call).stalest, func(s capacity) bool {
		// A node that failed, or was drained by hand, may still hold etcd's data, and so may the others.
		if !n.healthyWhenTaken || n.cause == Hung {
			return countOthers(s.served, n) >= s.floor || c.holdsNoLiveCopy(n)
		}
		// One that has drained takes nothing from any target group, so what counts is how many API servers are up.
		if !slices.Contains(c.capacityNow().answering, n) {
			return countOthers(s.answering, n) >= s.floor
		}
		return countOthers(s.healthy, n) >= s.floor
	})
	if now := c.capacityNow(); !met && !c.holdIsOver(n, 0) {
		c.unjustified(call, BadChangeStops, "%s %s with %d other nodes healthy and a floor of %d", step, n.ID, countOthers(now.healthy, n), now.floor)
	}
}

// healthyEverywhere reports whether Fairlead must count a node towards the floor.
func (c *Checker) healthyEverywhere(n *node) bool {
	_, excluded := n.Tags[tagExclude]
	return (n.staying() || n.selected && n.Lifecycle == "Terminating:Wait" && !excluded && n.SpotNotice.IsZero()) && !n.dead() &&
		!slices.ContainsFunc(c.pools, func(p pool) bool { return p.Balancer != "" && p.listed && p.state(n) != "healthy" })
}

// floorSurelyMet reports whether the floor is met without a node, however the size is counted.
func (c *Checker) floorSurelyMet(without *node) bool {
	size, healthy := 0, 0
	for _, g := range c.groups {
		if c.hooked(g) || c.selects(c.spec().Nodes, g.Name) {
			size += g.Size
		}
	}
	for _, n := range c.order {
		if strings.Contains(n.Lifecycle, "Standby") || n.selected && n.Group == "" && n.State != "terminated" {
			size++
		}
		if n != without && c.healthyEverywhere(n) {
			healthy++
		}
	}
	return healthy >= floorOf(size, c.spec().Nodes)
}

// turnHasCome reports whether nothing can be keeping a terminating node in the queue.
func (c *Checker) turnHasCome(n *node) bool {
	return c.floorSurelyMet(n) && !slices.ContainsFunc(c.order, func(o *node) bool {
		return o != n && !o.dead() && (o.leaving && !c.healthyEverywhere(o) || slices.ContainsFunc(c.pools, func(p pool) bool { return p.state(o) == "draining" }))
	})
}

// stalled lists the nodes whose hook waits for a node that is not healthy. While another drains, the roll is still moving.
func (c *Checker) stalled() (ids []string) {
	now := c.capacityNow()
	draining := slices.ContainsFunc(c.order, func(n *node) bool {
		return !n.dead() && slices.ContainsFunc(c.apiPools(), func(p pool) bool { return p.state(n) == "draining" })
	})
	for _, n := range c.order {
		if !hasConsent(c.group(n.Group)) || !c.heldByUs(n) {
			continue
		}
		healthy := slices.Contains(now.healthy, n)
		queued := c.guarded(n) && healthy && !draining && !c.holdIsOver(n, 0) && countOthers(now.healthy, n) < max(1, now.floor)
		if queued || n.Lifecycle == "Pending:Wait" && !healthy && c.mustHoldLaunch(n) {
			ids = append(ids, n.ID)
		}
	}
	// An idle node's drain can be too brief to sample, but its eviction shows that the roll has moved.
	if len(ids) > 0 && slices.ContainsFunc(c.order, func(n *node) bool {
		return n.terminating() && !n.dead() && !n.firstHealthy.IsZero() && c.wasEvicted(n)
	}) {
		return nil
	}
	return ids
}
