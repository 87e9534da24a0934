package announce

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// nodes has a node join when it is first healthy in a pool, and leave when no pool sends it new connections.
// Those that serve at the first look are only remembered: they may have joined long ago.
func (a *announcer) nodes(before []string) []string {
	selected, pools := a.Members.Roster(), a.Members.Snapshot.Pools
	if !selected.Complete || slices.ContainsFunc(pools, func(p snapshot.Pool) bool { return !p.Exists.OK || p.Exists.Value && !p.Targets.OK }) {
		return before
	}
	registered, healthy := map[string]bool{}, map[string]bool{}
	for _, pool := range pools {
		for _, t := range pool.Targets.Value {
			registered[t.ID] = registered[t.ID] || t.Health != snapshot.Draining
			healthy[t.ID] = healthy[t.ID] || t.Health == snapshot.Healthy
		}
	}
	in := func(set map[string]bool, n roster.Node) bool { return set[n.ID] || set[n.IPv4] || set[n.IPv6] }
	joined := []string{}
	for _, id := range before {
		n, _ := selected.Find(id)
		if registered[id] || n.Power != snapshot.NotRunning && in(registered, n) {
			joined = append(joined, id)
			continue
		}
		reason := cmp.Or(whyOut(n), "it was deregistered")
		a.add(events.NodeLeft, finding.Info, "%s left: %s", id, reason).Node = &events.NodeDetail{ID: id, Reason: reason}
	}
	for _, n := range selected.Nodes {
		if in(healthy, n) && !slices.Contains(before, n.ID) && (n.Staying() || before == nil) {
			if joined = append(joined, n.ID); before != nil {
				const reason = "it passes the health check"
				a.add(events.NodeJoined, finding.Info, "%s joined: %s", n.ID, reason).Node = &events.NodeDetail{ID: n.ID, Reason: reason}
			}
		}
	}
	return joined
}

// whyOut is empty for a node that should be a target. One that is not on the roster is a zero Node.
func whyOut(n roster.Node) string {
	switch {
	case n.ID == "":
		return "it is gone, or no selector names it"
	case n.Leaving != "":
		return "it is " + n.Leaving
	case !n.Selected:
		return "no selector names its group"
	}
	return ""
}

// NodeAndReason says which node a change to a pool is for, and why. The change itself may give only an address.
func NodeAndReason(action activity.Planned, selected *roster.Roster) (node, reason string) {
	switch a := action.(type) {
	case plan.Register:
		n, _ := selected.Find(a.Target.ID)
		if out := whyOut(n); out != "" {
			return cmp.Or(n.ID, a.Target.ID), "the cluster still needs it, though " + out
		}
		return n.ID, "it is selected, and " + cmp.Or(string(n.Lifecycle), string(n.Power))
	case plan.Deregister:
		n, _ := selected.Find(a.Target.ID)
		return cmp.Or(n.ID, a.Target.ID), cmp.Or(whyOut(n), "the spec no longer puts it there")
	}
	return "", ""
}
