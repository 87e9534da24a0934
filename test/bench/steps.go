package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// ownWait rolls the first cluster twice, launching first, and returns the longest that one node waited on Fairlead alone.
// That is its time at a hook, less its health checks, its drain and the scripts about it.
func (f fleet) ownWait() (longest time.Duration) {
	cluster, start := f.clusters[0], time.Now()
	delay := time.Duration(rig.Must(strconv.Atoi(f.targetGroupOf(cluster).Attributes["deregistration_delay.timeout_seconds"]))) * time.Second
	pool, healthy := f.targetGroupOf(cluster).Name, map[string]time.Time{}
	for range 2 {
		f.Refresh(cluster, sim.LaunchFirst)
		f.MustAwait(3*time.Hour, "the roll", func() bool {
			g, _ := f.TargetGroup(pool)
			for _, t := range g.Targets {
				if t.State == "healthy" {
					healthy[t.Instance] = t.Since
				}
			}
			return f.Settled(cluster)
		})
	}
	for _, hook := range slices.DeleteFunc(f.HookOutcomes(), func(h sim.HookOutcome) bool { return h.Start.Before(start) }) {
		waited := hook.End.Sub(healthy[hook.Instance])
		if hook.Terminate {
			waited = hook.End.Sub(hook.Start) - delay
		}
		for _, c := range f.Commands() {
			if c.Parameters["InstanceId"] == hook.Instance && c.Sent.After(hook.Start) && c.Sent.Before(hook.End) {
				waited -= c.Ended.Sub(c.Sent)
			}
		}
		longest = max(longest, waited)
	}
	return longest
}

// swap does as Terraform does to a group that it replaces, and returns how long the old group takes to empty.
func (f fleet) swap() time.Duration {
	old := f.clusters[0]
	f.AddGroup(sim.Group{Name: "next", Tags: rig.Consent(), Node: sim.Node{Etcd: old}})
	f.PutFor(old, specOf(old+", next"))
	f.Scale("next", 3)
	f.MustAwait(time.Hour, "six healthy nodes", func() bool {
		return len(f.Routes(f.StatusOf(old).Balancers[0].DNSName, 6443)) == 6 && f.Settled("next")
	})
	start := time.Now()
	f.Scale(old, 0)
	f.MustAwait(time.Hour, "the old group to empty", func() bool { return len(f.Members(old)) == 0 })
	return time.Since(start)
}
