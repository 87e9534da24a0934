package node

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// What follows is known from the records alone, so a sweep can tell it for every cluster, however short calls are.

// OpenHooks lists the hooks that were waiting when the cluster was last looked at, or its last event came.
func (rs Records) OpenHooks(d names.Deployment) (hooks []plan.LifecycleAction) {
	for _, id := range slices.Sorted(maps.Keys(rs.Nodes)) {
		for _, on := range snapshot.Transitions {
			if r := rs.Nodes[id]; r.hook(on).open() {
				hooks = append(hooks, plan.LifecycleAction{Group: r.Group, Hook: on.Hook(d), Instance: id, On: on})
			}
		}
	}
	return hooks
}

// HasReleased reports whether Fairlead has completed its hook, though someone else's may still hold the instance.
func (rs Records) HasReleased(hook plan.LifecycleAction) bool {
	r := rs.Nodes[hook.Instance]
	return !r.hook(hook.On).Since.IsZero() && !r.hook(hook.On).open()
}

// Busy reports whether a hook or an eviction was under way at the last look.
func (rs Records) Busy() bool {
	for _, r := range rs.Nodes {
		if !r.LaunchHook.Since.IsZero() || !r.TerminateHook.Since.IsZero() || r.Waiting.For == Eviction {
			return true
		}
	}
	return false
}

// NextDrainEnd is when the first of the drains at these hooks is due to end, or zero.
// onlyDrains means that no launch waits, so that nothing else is expected before then.
func (rs Records) NextDrainEnd(hooks []plan.LifecycleAction, nodes spec.Nodes) (end time.Time, onlyDrains bool) {
	launches := false
	for _, hook := range hooks {
		launches = launches || hook.On == snapshot.Launch
		// The time is rounded down, and was noted just before the call.
		start := rs.Nodes[hook.Instance].DrainStarted
		if due := start.Add(nodes.Drain + time.Second); !start.IsZero() && hook.On == snapshot.Terminate && (end.IsZero() || due.Before(end)) {
			end = due
		}
	}
	return end, !end.IsZero() && !launches
}
