package promise

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// cancelAfter is how long a refresh's new node may be unhealthy before the refresh is cancelled.
func cancelAfter(s Spec) time.Duration { return max(30*time.Minute, 2*seconds(s.Nodes.LaunchTimeout)) }

func (c *Checker) lastRefresh(group string) (r sim.InstanceRefresh) {
	if c.group(group).Name != "" {
		if all := c.world.Refreshes(group); len(all) > 0 {
			return all[len(all)-1]
		}
	}
	return r
}

// mustHoldLaunch reports whether a node that is not healthy must be kept at its launch hook, which is what stops a refresh.
func (c *Checker) mustHoldLaunch(n *node) bool {
	refresh := c.lastRefresh(n.Group)
	if refresh.Status != "InProgress" || n.Launched.Before(refresh.Start) || !n.staying() || !c.hasServed {
		return false
	}
	// Some successors can't be healthy until the old node has gone.
	return !c.anyRecentSpec(func(s Spec) bool { return s.Nodes.LastNodeHold == 0 || !s.managesNodes() }) &&
		!slices.ContainsFunc(c.order, func(o *node) bool {
			return o.Group == n.Group && o.Launched.Before(refresh.Start) && o.lastUnhealthy.After(refresh.Start.Add(-maxFactAge))
		}) &&
		slices.ContainsFunc(c.apiPools(), func(p pool) bool { return !c.isAttached(p) && c.otherHealthy(p, n, 2*maxFactAge) })
}

// overdueLaunch reports whether a node has waited at its launch hook for long enough to be given up.
func (c *Checker) overdueLaunch(n *node) bool {
	hold := c.lastHold(n.ID, launchHook)
	return !hold.Start.IsZero() && (hold.End.IsZero() || time.Since(hold.End) < maxFactAge) && time.Since(n.lastUnhealthy) < maxFactAge &&
		c.anyRecentSpec(func(s Spec) bool {
			return time.Since(n.Launched)+rounding >= cancelAfter(s) || time.Since(hold.Start)+rounding >= cancelAfter(s)
		})
}

func (c *Checker) judgeCancel(call sim.Call, group string) {
	c.totals.Checked[CheckedCancel]++
	heldForSteps := func(n *node) bool {
		return c.heldByUs(n) && c.status().has("step-failing") && time.Since(c.lastHold(n.ID, terminateHook).Start)+rounding >= cancelAfter(c.spec()) && n.terminating()
	}
	if !slices.ContainsFunc(c.order, func(n *node) bool { return n.Group == group && (c.overdueLaunch(n) || heldForSteps(n)) }) {
		c.unjustified(call, BadChangeStops, "cancelled the refresh of %s, which has no node that has long been unhealthy", group)
	}
}

// judgeAbandon allows for the two uses of ABANDON: to be rid of a bad or drained successor, and to have a group retain a node.
func (c *Checker) judgeAbandon(call sim.Call, n *node, hook string) {
	switch {
	case hook == terminateHook && !c.group(n.Group).Retain:
		c.unjustified(call, FailSafe, "abandoned the termination of %s, which cuts other hooks short", n.ID)
	case hook == launchHook && (c.lastRefresh(n.Group).ID == "" || n.Serving && min(time.Since(n.lastUnhealthy), time.Since(n.excluded)) > maxFactAge):
		c.unjustified(call, FailSafe, "abandoned the launch of %s, which is not a refresh's bad node", n.ID)
	}
}

// CheckFinishes waits for a change that nothing is wrong with. It must end within the limit, and its refresh must succeed.
func (c *Checker) CheckFinishes(group, what string, limit time.Duration) {
	finished := c.awaitSettled(limit)
	defer c.lock()()
	// A node that went while Fairlead could not run may have left its member behind, and then something is wrong.
	if c.etcdName != "" && slices.ContainsFunc(c.holds, func(h sim.HookOutcome) bool {
		return h.Hook == terminateHook && h.Expired && c.expiryCause(h, c.nodes[h.Instance]) == notRunning
	}) {
		return
	}
	c.totals.Checked[CheckedGood]++
	if !finished {
		c.breach(BadChangeStops, "%s is stuck after %v", what, limit)
	} else if refresh := c.lastRefresh(group); refresh.ID != "" && refresh.Status != "Successful" {
		c.breach(BadChangeStops, "the refresh for %s ended as %s", what, refresh.Status)
	}
}

// AwaitCancel waits for as long as a bad node holds the group's refresh up. If that is too long, the cancel is overdue.
func (c *Checker) AwaitCancel(group string) {
	for c.refreshIsHeld(group) {
		time.Sleep(lookEvery)
	}
}

func (c *Checker) refreshIsHeld(group string) bool {
	defer c.lock()()
	return slices.ContainsFunc(c.order, func(n *node) bool { return n.Group == group && c.heldByUs(n) && c.mustHoldLaunch(n) }) && len(c.breaches) == 0
}

// owedCancels lists the refreshes that should have been cancelled by now.
func (c *Checker) owedCancels() (owed []string) {
	for _, n := range c.order {
		if n.Lifecycle != "Pending:Wait" || n.Serving || !c.heldByUs(n) {
			continue
		}
		// The wait is timed from a note in the table, so it starts again if that is lost.
		since := later(c.lastHold(n.ID, launchHook).Start, c.lastTableLoss)
		if time.Since(since) > cancelAfter(c.spec()) && c.mustHoldLaunch(n) {
			owed = append(owed, "the refresh of "+n.Group+" has not been cancelled")
		}
	}
	return owed
}
