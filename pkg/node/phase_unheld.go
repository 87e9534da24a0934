package node

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// This file has the phases in which no terminate hook holds a leaving node.

// outOfService takes a node out of the pools. A healthy one serves on where no other node does, even once it is Released.
func (l *look) outOfService(n *node) decision {
	d, _ := l.deregister(n)
	switch r := n.record; {
	case r.Phase == OutOfService && len(l.etcd.AwaitingEviction()) > 0:
		// Only a node that has passed its check can evict a dead member, and this may be the last that could.
		return d.and(stepping(l.etcd.CheckJoin(n.Node)))
	case r.Phase == Released && r.Served == NeverServed && n.Lifecycle.Waits(snapshot.Terminate):
		// Someone else's hook gives it the time to join etcd, and the checks for other evictions would count its vote.
		if leave, tried := l.etcd.KeepOut(n.Node); !tried && l.etcd.HasOtherMember(n.Node) {
			d = d.and(stepping(leave))
		}
		return d.and(stepping(l.etcd.EvictIfListed(n.Node)))
	}
	return d
}

// gone removes what is left of a node: its targets, and its etcd member if it has terminated.
func (l *look) gone(n *node) decision {
	eviction := l.etcd.EvictTerminated(n.ID)
	d := decision{Plan: l.targets.Leave(n.Node).Plan}.and(stepping(eviction))
	if !eviction.Done() {
		d.waitsFor = Eviction
		d.Postpone(plan.RunStep{Step: eviction.Step}, eviction.WaitsFor, time.Time{})
		d.Report(l.stepFailing(n, eviction)...)
	}
	return d
}

// lastNode says that a leaving node serves on in some pool, because no other node does.
type lastNode struct {
	is bool
	// until is how long it waits for a successor, and needed is as in successorHold.
	until  time.Time
	needed bool
}

// deregister takes a node out of the pools, except where it is the last to serve. There it stays registered even once
// its time is up: with nowhere to drain to, deregistering it would only end service sooner.
func (l *look) deregister(n *node) (d decision, last lastNode) {
	leave := l.targets.Leave(n.Node)
	d.Plan = leave.Plan
	for _, kept := range leave.Last {
		until, needed := l.successorEnd(n, l.IsAPIPool(kept.Pool))
		timeIsUp := !l.Now.Before(until)
		if timeIsUp && l.targets.DroppedGroupServes(kept.Pool) {
			d.Do(kept)
			continue
		}
		if last.is, last.needed = true, last.needed || needed; until.After(last.until) {
			last.until = until
		}
		if !timeIsUp {
			d.Postpone(kept, "another node to turn healthy", until)
		}
		// No hook holds a node in Standby or one drained by hand, so nobody would otherwise hear of it for hours.
		if timeIsUp || !n.Lifecycle.AtTerminateHook() && l.Now.Sub(n.holdsStart()) >= lastNodeReportedAfter {
			d.Report(finding.New(finding.LastNodeKept, n.Resource(), "it is %s, but no staying node is healthy in %s", n.Leaving, kept.Pool))
		}
	}
	return d, last
}

// listing is how the pools list a node.
type listing struct {
	draining, registered bool
	// pool is the last that has the node at all.
	pool snapshot.Pool
	// sharedDrain means that it drains from someone else's pool, whose owner sets how long that takes.
	sharedDrain bool
}

func (l *look) listingOf(n *node) (in listing) {
	for _, pool := range l.Pools {
		for _, t := range l.targets.Of(pool, n.Node) {
			draining := t.Health == snapshot.Draining
			in = listing{in.draining || draining, in.registered || !draining, pool, in.sharedDrain || draining && pool.Ref.Role != snapshot.Own}
		}
	}
	return in
}
