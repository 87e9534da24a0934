package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/fairlead/fairlead/pkg/sim"
)

// The stated bounds, beside those that the spec sets.
const (
	drainSlack     = 2 * time.Minute
	successorGrace = 2 * time.Minute
	hookTimeout    = 300
)

func (c *Checker) judgeHook(call sim.Call) {
	switch in := call.Input.(type) {
	case *autoscaling.PutLifecycleHookInput:
		if aws.ToString(in.DefaultResult) != "CONTINUE" || aws.ToInt32(in.HeartbeatTimeout) != hookTimeout {
			c.breach(FailSafe, "%s would not let the group carry on after %d s without Fairlead", *in.LifecycleHookName, hookTimeout)
		}
	case *autoscaling.DeleteLifecycleHookInput:
		c.judgeHookDelete(call, *in.AutoScalingGroupName, *in.LifecycleHookName)
	case *autoscaling.CancelInstanceRefreshInput:
		c.judgeCancel(call, *in.AutoScalingGroupName)
	case *autoscaling.CompleteLifecycleActionInput:
		n := c.nodes[aws.ToString(in.InstanceId)]
		switch {
		case n == nil || n.dead():
		case *in.LifecycleActionResult != "CONTINUE":
			c.judgeAbandon(call, n, *in.LifecycleHookName)
		case c.anyRecentSpec(func(s Spec) bool { return s.State == "frozen" }):
			if *in.LifecycleHookName == terminateHook {
				n.mayFail(frozen)
			}
		case *in.LifecycleHookName == terminateHook:
			if !c.wasEvicted(n) { // which was the step that can't be undone, and was judged
				c.judgeFloor(call, n, "released")
			}
			c.judgeMemberGone(call, n)
			c.judgeRelease(call, n, time.Since(c.lastHold(n.ID, terminateHook).Start))
		default:
			c.judgeLaunch(call, n, time.Since(c.lastHold(n.ID, launchHook).Start))
		}
	}
}

func (c *Checker) lastHold(instance, hook string) sim.HookOutcome {
	for _, h := range slices.Backward(c.holds) {
		if h.Instance == instance && h.Hook == hook {
			return h
		}
	}
	return sim.HookOutcome{}
}

// heldByUs reports whether one of Fairlead's hooks is waiting on the node.
func (c *Checker) heldByUs(n *node) bool {
	return slices.ContainsFunc(c.holds, func(h sim.HookOutcome) bool {
		return h.Instance == n.ID && h.End.IsZero() && (h.Hook == launchHook || h.Hook == terminateHook)
	})
}

// An event gives its time in whole seconds, so a hook may seem that much older.
const rounding = time.Second

func (c *Checker) judgeRelease(call sim.Call, n *node, held time.Duration) {
	for _, p := range c.pools {
		state := p.state(n)
		if state == "" || !p.listed {
			continue
		}
		// The last node goes without a drain, which another look may have begun since this one's read.
		undrained := state != "draining" || c.saw(call, p.ARN, func(r read) bool { return r.state(n) == "healthy" })
		lastNode := undrained && !c.otherHealthy(p, n, maxFactAge)
		switch {
		case lastNode && c.anyCapacitySince(maxFactAge, func(s capacity) bool { return s.size == 0 }):
			n.mayFail(scaledToZero)
		case lastNode && c.holdIsOver(n, 0):
			n.mayFail(atBound)
		case c.saw(call, p.ARN, func(r read) bool { return r.state(n) == "" }):
			n.mayFail(staleRead)
		default:
			c.unjustified(call, DrainBeforeRelease, "released %s after %v, while it is %s in %s", n.ID, held.Round(time.Second), state, p.Name)
		}
	}
}

// judgeLaunch matters because a refresh ends the next old node once this one is in service.
func (c *Checker) judgeLaunch(call sim.Call, n *node, held time.Duration) {
	if !n.Serving && c.mustHoldLaunch(n) && time.Since(n.excluded) > maxFactAge && !c.overdueLaunch(n) {
		c.unjustified(call, BadChangeStops, "let a refresh go on past %s, which does not serve, after %v", n.ID, held.Round(time.Second))
	}
	if !n.staying() || time.Since(n.excluded) < maxFactAge || c.anyRecentSpec(func(s Spec) bool {
		return held+rounding >= seconds(s.Nodes.LaunchTimeout) || !c.selects(s.Nodes, n.Group)
	}) {
		return
	}
	for _, p := range c.pools {
		healthy := p.state(n) == "healthy" || c.saw(call, p.ARN, func(r read) bool { return r.state(n) == "healthy" })
		if p.listed && !c.registeredByGroup(n, p) && !healthy && c.otherHealthy(p, n, 2*maxFactAge) {
			c.unjustified(call, MakeBeforeBreak, "released the launch of %s after %v, before it is healthy in %s", n.ID, held.Round(time.Second), p.Name)
		}
	}
}

func (c *Checker) judgeHookDelete(call sim.Call, group, hook string) {
	if !c.anyRecentSpec(func(s Spec) bool { return s.ending() || !c.selects(s.Nodes, group) }) {
		c.unjustified(call, DrainBeforeRelease, "deleted %s from %s, which the spec selects", hook, group)
	}
	if c.hasMemberIn(group) && !c.anyRecentSpec(Spec.ending) {
		c.unjustified(call, BadChangeStops, "deleted %s from %s, which has an etcd member", hook, group)
	}
	for _, h := range c.world.HookOutcomes() {
		// AWS has no conditional delete, so a launch that began after the last read can't be spared.
		if h.Hook == hook && h.End.Equal(call.End) && h.Result == "ABANDON" && h.End.Sub(h.Start) > maxReadAge {
			c.unjustified(call, FailSafe, "deleted %s, which abandoned the launch of %s", hook, h.Instance)
		}
	}
}

func ourHook(h sim.Hook) bool { return strings.HasPrefix(h.Name, deployment+"-") }
