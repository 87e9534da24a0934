package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// Cause is a reason for a failed connection that is beyond Fairlead, or within its stated limits.
type Cause string

// The causes. No other excuses a failure.
const (
	NoExcuse Cause = "no excuse"

	Killed       Cause = "a node was stopped or terminated through EC2, or its group force-deleted"
	SpotReclaim  Cause = "a Spot reclaim"
	Hung         Cause = "a node hung"
	ZoneOutage   Cause = "a zone outage"
	HandEdit     Cause = "a hand edit, until its repair was due"
	badCheck     Cause = "a health check that no node passes"
	scaledToZero Cause = "the cluster was scaled to 0"
	atBound      Cause = "a hold reached its stated bound"
	frozen       Cause = "state: frozen"
	noConsent    Cause = "a hook expired on a group without the consent tag"
	notRunning   Cause = "a hook expired while Fairlead could not run"
	tableDown    Cause = "a last node's hook expired while the table was down"
	noHook       Cause = "the group had no terminate hook"
	attached     Cause = "a group drained an attached balancer before any hook"
	staleRead    Cause = "a node was released on a read that did not yet list it"
	exempt       Cause = "a node that the guard exempts went with its etcd member"
	// Forced excuses nothing by itself: no command that a finding gives may end a quorum.
	Forced Cause = "a node was forced out"
)

// noticeTime is the longest that a balancer routes to a node that has stopped serving: three of the slowest checks, and routing's lag.
const noticeTime = 2 * time.Minute

// UnservedPath is a health check path that no node answers.
const UnservedPath = "/missing"

// excuse covers the failures that one cause explains.
type excuse struct {
	cause  Cause
	covers func(sim.Failure) bool
}

// Lose says that the story is about to end a node, or make it hang, in a way that no hook can hold.
func (c *Checker) Lose(id string, cause Cause) {
	defer c.lock()()
	c.look()
	c.nodes[id].mayFail(cause)
}

func (n *node) mayFail(cause Cause) {
	if n.cause == "" || n.cause == Forced && cause != exempt {
		n.cause, n.causeSince = cause, time.Now()
	}
}

// excuses lists what applies now. The failures are those since the last look, which may show what was too brief to sample.
func (c *Checker) excuses(failures []sim.Failure) []excuse {
	if c.unapprovedInEffect() {
		return nil
	}
	return slices.Concat(c.handEditExcuses(), c.nodeExcuses(failures), c.quorumExcuse(), c.noHealthyTargetExcuse(failures))
}

// nodeExcuses cover a node that has stopped serving for a cause, for as long as a balancer has yet to notice.
func (c *Checker) nodeExcuses(failures []sim.Failure) (all []excuse) {
	for _, n := range c.order {
		// After that, a target with its address may be another node. One that was registered again is routed to before its first check.
		unchecked := n.cause == Hung && !n.dead() && slices.ContainsFunc(c.apiPools(), func(p pool) bool { return p.state(n) == "initial" })
		if n.cause == "" || n.cause == Forced || time.Since(later(n.lastServing, n.causeSince)) > noticeTime && !unchecked {
			continue
		}
		isNode := func(id string) bool { return id == n.ID || id == n.IP }
		covers := func(f sim.Failure) bool {
			return isNode(f.Target) && !f.NoHealthyTarget && strings.HasSuffix(f.Reason, "is not serving")
		}
		routed := slices.ContainsFunc(c.apiPools(), func(p pool) bool {
			return slices.ContainsFunc(p.Targets, func(t sim.Target) bool { return isNode(t.ID) && t.Routed })
		})
		hit := slices.ContainsFunc(failures, covers)
		if routed && !n.Serving || hit {
			all = append(all, excuse{n.cause, covers})
		}
		if routed || hit || time.Since(n.causeSince) <= lookEvery {
			c.noteLoss(n.cause)
		}
	}
	return all
}

// noteLoss records what will explain it, if a balancer is left with no healthy target.
func (c *Checker) noteLoss(cause Cause) { c.lastLoss, c.lastLossAt = cause, time.Now() }

// noHealthyTargetExcuse applies while the client's balancer has no healthy target, if that began with a loss that has a cause.
// How soon the nodes that come next are registered is judged apart, as overdue work.
func (c *Checker) noHealthyTargetExcuse(failures []sim.Failure) []excuse {
	covers := func(f sim.Failure) bool { return f.NoHealthyTarget }
	path := c.clientPath()
	empty := slices.ContainsFunc(failures, covers) || path.built && !path.serves()
	for _, p := range c.apiPools() {
		if p.HealthCheck.Path == UnservedPath {
			c.noteLoss(badCheck)
		}
		if empty && c.groupJustDrained(p) {
			c.noteLoss(attached)
		}
	}
	// A group drains the client's balancer whether or not a spec has named it yet.
	if empty && c.groupJustDrained(pool{TargetGroup: path.pool}) {
		c.noteLoss(attached)
	}
	// A node may be drained on a read from before the loss, so its effect can be that late.
	if time.Since(c.lastLossAt) > maxFactAge || !empty {
		return nil
	}
	c.lastLossAt = time.Now()
	return []excuse{{c.lastLoss, covers}}
}

// groupJustDrained reports whether a group that has the pool attached has just lost a node.
func (c *Checker) groupJustDrained(p pool) bool {
	return slices.ContainsFunc(c.order, func(n *node) bool {
		return c.registeredByGroup(n, p) && time.Since(later(n.left, c.client.outOfService[n.ID])) < 2*lookEvery
	})
}

// Damage is a hand edit that cuts the client's path.
type Damage struct {
	What string
	// Symptoms are parts of the reasons for which connections then fail.
	Symptoms []string
	// MovesName says that the repair changes a record, which clients are slow to see.
	MovesName bool
}

type handEdit struct {
	Damage
	// sweepsBefore is the count of clean sweeps when the repair could last not be made.
	sweepsBefore int
	repaired     time.Time
}

// dnsRecovery is how long a client can take to follow a record: Route 53's propagation, then the client's cache.
const dnsRecovery = 2 * time.Minute

// rebuildSweeps is how many more sweeps a repair gets that may need a new balancer.
const rebuildSweeps = 8

// Damaged says that the story has just edited the client's path by hand.
func (c *Checker) Damaged(d Damage) {
	defer c.lock()()
	c.handEdits = append(c.handEdits, &handEdit{Damage: d, sweepsBefore: c.cleanWithTable})
	c.everDamaged = true
}

func (c *Checker) handEditExcuses() (all []excuse) {
	if len(c.handEdits) == 0 || c.client.name == nil {
		return nil
	}
	path := c.clientPath()
	repaired := path.built && path.balancer.Attributes["load_balancing.cross_zone.enabled"] == "true"
	allowed := GraceSweeps
	if slices.ContainsFunc(c.handEdits, func(e *handEdit) bool { return e.MovesName }) {
		allowed += rebuildSweeps
	}
	c.handEdits = slices.DeleteFunc(c.handEdits, func(e *handEdit) bool {
		c.noteLoss(HandEdit)
		all = append(all, excuse{HandEdit, func(f sim.Failure) bool {
			return f.NoHealthyTarget || slices.ContainsFunc(e.Symptoms, func(s string) bool { return strings.Contains(f.Reason, s) })
		}})
		if repaired && e.repaired.IsZero() {
			e.repaired = time.Now()
		}
		if !e.repaired.IsZero() {
			return !e.MovesName || time.Since(e.repaired) > dnsRecovery
		}
		return c.repairOverdue(e, allowed)
	})
	return all
}

func (c *Checker) repairOverdue(e *handEdit, allowed int) bool {
	// Fairlead does not take a name from a record that someone else has made.
	foreignRecord := slices.ContainsFunc(c.records, func(r sim.Record) bool { return r.Name == c.client.name() && r.Alias == "" })
	if c.spec().State != "active" || time.Since(c.lastLastingFault) < maxFactAge || foreignRecord {
		e.sweepsBefore = c.cleanWithTable
	}
	if c.cleanWithTable-e.sweepsBefore <= allowed {
		return false
	}
	c.breach(EventsAreHints, "a hand edit, %s, is not repaired after %d sweeps", e.What, allowed)
	return true
}
