package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// Each test here is a bug that a seed found, cut down to its cause.

func TestACorrectedHealthCheckIsNotBlamedForTheOneBefore(t *testing.T) {
	t.Parallel()
	const spec = "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, healthCheck: {path: %s}}]\n"
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		r.Stack.Stop(sim.Schedule)
		r.Putf(spec, "/missing")
		time.Sleep(time.Minute)
		r.Putf(spec, "/livez")
		r.Stack.Start(sim.Schedule)
		r.Converge()
		if path := r.Live("api").Listeners[0].TargetGroup.HealthCheck.Path; path != "/livez" {
			r.T.Errorf("the check's path is %s", path)
		}
	})
}

func TestANodeFromAWarmPoolIsHeldWhileEC2StillShowsItStopped(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(sim.Group{Name: rig.Group, Size: 2, WarmPool: 1, Tags: rig.Consent()})
		r.Boot(rig.Minimal)
		warm := r.Members(rig.Group, "Warmed:Stopped")[0].ID
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation == "DescribeInstances" {
				return sim.Fault{Stale: 10 * time.Second}
			}
			return sim.Fault{}
		})
		r.Scale(rig.Group, 3)
		r.Await(10*time.Minute, func() bool { return len(r.Members(rig.Group, "InService")) == 3 })
		if !slices.ContainsFunc(r.Routes(r.Endpoint("api"), 6443), func(t sim.Target) bool { return t.ID == warm }) {
			r.T.Error("it went into service before it was healthy")
		}
	}, func(s *sim.Settings) { s.Facts.HookWhilePending = true })
}
