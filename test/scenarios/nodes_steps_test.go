package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// nodeStory plays a story on a converged cluster of the minimal spec, whose nodes it is given.
func nodeStory(t *testing.T, seed uint64, size int, story func(r *rig.Rig, nodes []string)) {
	t.Helper()
	t.Parallel()
	rig.Run(t, seed, func(r *rig.Rig) {
		nodes := r.Nodes(size)
		r.Boot(rig.Minimal)
		story(r, nodes)
	})
}

// apiPool is the true state of the target group behind the balancer api.
func apiPool(r *rig.Rig) sim.TargetGroup { return r.Live("api").Listeners[0].TargetGroup }

// stateIn is an instance's state in a target group or Classic balancer, or empty.
func stateIn(r *rig.Rig, pool, instance string) string {
	g, _ := r.TargetGroup(pool)
	for _, t := range g.Targets {
		if t.ID == instance || t.Instance == instance {
			return t.State
		}
	}
	return ""
}

func awaitThat(r *rig.Rig, limit time.Duration, what string, done func() bool) {
	r.T.Helper()
	if !r.Await(limit, done) {
		r.T.Fatalf("waited %s for %s", limit, what)
	}
}

// awaitState waits for an instance to be in one of the states in a pool.
func awaitState(r *rig.Rig, limit time.Duration, pool, instance string, states ...string) {
	r.T.Helper()
	if !r.Await(limit, func() bool { return slices.Contains(states, stateIn(r, pool, instance)) }) {
		r.T.Fatalf("after %s, %s is %q in %s; want one of %q", limit, instance, stateIn(r, pool, instance), pool, states)
	}
}

// awaitOnly waits until a pool holds these instances, healthy, and nothing else.
func awaitOnly(r *rig.Rig, pool string, instances ...string) {
	r.T.Helper()
	var g sim.TargetGroup
	if !r.Await(20*time.Minute, func() bool {
		g, _ = r.TargetGroup(pool)
		return len(g.Targets) == len(instances) && !slices.ContainsFunc(instances, func(id string) bool { return stateIn(r, pool, id) != "healthy" })
	}) {
		r.T.Fatalf("%s holds %+v; want only %v, healthy", pool, g.Targets, instances)
	}
}

func inServiceIDs(r *rig.Rig) (ids []string) {
	for _, i := range r.Members(rig.Group, "InService") {
		ids = append(ids, i.ID)
	}
	return ids
}

// scaleOutByOne returns the new instance as soon as it exists.
func scaleOutByOne(r *rig.Rig, group string) string {
	r.T.Helper()
	g, _ := r.Group(group)
	r.Scale(group, g.Size+1)
	var launched []sim.Instance
	awaitThat(r, time.Minute, "a launch", func() bool {
		launched = r.Members(group, "Pending", "Pending:Wait")
		return len(launched) > 0
	})
	return launched[len(launched)-1].ID
}

func awaitSettled(r *rig.Rig) {
	r.T.Helper()
	awaitThat(r, time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
}

// hookEnd waits for the end of a hook's latest hold on an instance.
func hookEnd(r *rig.Rig, hook, instance string) (last sim.HookOutcome) {
	r.T.Helper()
	awaitThat(r, time.Hour, hook+" to let go of "+instance, func() bool {
		for _, h := range r.HookOutcomes() {
			if h.Hook == hook && h.Instance == instance {
				last = h
			}
		}
		return !last.End.IsZero()
	})
	return last
}

// heldFor fails unless a function released the hook, after a time within the bounds.
func heldFor(r *rig.Rig, h sim.HookOutcome, least, most time.Duration) {
	r.T.Helper()
	if held := h.End.Sub(h.Start); held < least || held > most || h.Expired || h.Result != "CONTINUE" {
		r.T.Errorf("want a release with CONTINUE after %s to %s; got after %s: %+v", least, most, held, h)
	}
}

func allHooksReleased(r *rig.Rig) {
	r.T.Helper()
	if len(r.HookOutcomes()) == 0 {
		r.T.Error("no hook held anything")
	}
	for _, h := range r.HookOutcomes() {
		heldFor(r, h, 0, 20*time.Minute)
	}
}

func completeByHand(r *rig.Rig, h sim.HookOutcome) {
	rig.Must(r.AutoScaling.CompleteLifecycleAction(r.T.Context(), &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &h.Group, LifecycleHookName: &h.Hook, InstanceId: &h.Instance, LifecycleActionResult: new("CONTINUE"),
	}))
}

func hookNames(r *rig.Rig, group string) (hooks []string) {
	g, _ := r.Group(group)
	for _, h := range g.Hooks {
		hooks = append(hooks, h.Name)
	}
	slices.Sort(hooks)
	return hooks
}

// loseNodeEvents leaves only the schedule.
func loseNodeEvents(r *rig.Rig) {
	r.Stack.Deliver(func(e sim.Event) []time.Duration {
		if e.DetailType == "Scheduled Event" {
			return []time.Duration{0}
		}
		return nil
	})
}

// failCalls makes the calls that match fail, until the function that it returns is called.
func failCalls(r *rig.Rig, match func(sim.Call) bool) (mend func()) {
	return r.Intercept(func(c sim.Call) sim.Fault {
		if match(c) {
			return sim.Fault{Err: sim.ErrUnavailable}
		}
		return sim.Fault{}
	})
}

func callsSince(r *rig.Rig, since time.Time, operations ...string) []sim.Call {
	return slices.DeleteFunc(slices.Clone(r.Calls()), func(c sim.Call) bool {
		return c.Function == "" || c.Start.Before(since) || !slices.Contains(operations, c.Operation)
	})
}

func tagNode(r *rig.Rig, id, key, value string) {
	r.SetNode(id, func(n *sim.Node) {
		if n.Tags == nil {
			n.Tags = sim.Tags{}
		}
		n.Tags[key] = value
	})
}

// replaceUnderTraffic replaces a node of the usual group, and fails if a connection to api does or the successor does not join.
func replaceUnderTraffic(r *rig.Rig, id string) {
	r.T.Helper()
	client := r.Connect(sim.Client{Name: r.Endpoint("api")})
	r.Replace(id)
	awaitSettled(r)
	awaitOnly(r, apiPool(r).Name, inServiceIDs(r)...)
	r.Unbroken(client)
}
