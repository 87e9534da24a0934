package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// fleet is a simulated account of like clusters: one NLB, one listener, and three nodes with stacked etcd in a group of the cluster's name.
type fleet struct {
	*rig.Rig
	clusters []string
}

func specOf(cluster string) string {
	return fmt.Sprintf("nodes: {autoScalingGroups: [%s]}\nloadBalancers: [{name: api}]\n", cluster)
}

// newFleet adds the groups and the specs.
func newFleet(r *rig.Rig, size int) fleet {
	f := fleet{Rig: r}
	// AWS's wire format rounds a parameter's time to the millisecond, so the specs are stored on a whole one.
	defer f.instantCalls()()
	for i := range size {
		cluster := fmt.Sprintf("c%03d", i)
		f.clusters = append(f.clusters, cluster)
		r.AddGroup(sim.Group{Name: cluster, Size: 3, Tags: rig.Consent(), Node: sim.Node{Etcd: cluster}})
		r.PutFor(cluster, specOf(cluster))
	}
	return f
}

// settledFleet returns a fleet that has converged, with AWS's rate limits on and the schedule running.
// The operator's passes build it side by side, which spares the hours that sweeps would take.
func settledFleet(r *rig.Rig, size int) fleet {
	r.Stack.Stop()
	f := newFleet(r, size)
	for round, todo := 0, f.clusters; len(todo) > 0; round++ {
		if round == 5 {
			r.T.Fatalf("the fleet did not converge: %+v", r.StatusOf(todo[0]))
		}
		var passes sync.WaitGroup
		for _, cluster := range todo {
			passes.Go(func() { rig.Must(r.Engine.Pass(r.T.Context(), cluster)) })
		}
		passes.Wait()
		if todo = f.where(func(s reconcile.Status) bool { return !s.Converged || !s.Ready }); len(todo) > 0 {
			time.Sleep(10 * time.Minute)
		}
	}
	r.Set(func(s *sim.Settings) { s.Limits.Rates = true })
	f.sleepToSecond(58)
	r.Stack.Start()
	f.rotate()
	return f
}

func (f fleet) instantCalls() (undo func()) {
	latency := f.Settings().Timings.Call
	f.Set(func(s *sim.Settings) { s.Timings.Call = sim.Span{} })
	return func() { f.Set(func(s *sim.Settings) { s.Timings.Call = latency }) }
}

// where lists the clusters of whose status something is true.
func (f fleet) where(holds func(reconcile.Status) bool) (clusters []string) {
	for _, s := range rig.Must(f.Engine.Statuses(f.T.Context(), f.clusters...)) {
		if holds(s) {
			clusters = append(clusters, s.Cluster)
		}
	}
	return clusters
}

// sleepToSecond waits for a second of the minute. Sweeps start just after 0, and are over by 58.
func (f fleet) sleepToSecond(second int) {
	at := time.Now().Truncate(time.Minute).Add(time.Duration(second) * time.Second)
	if !at.After(time.Now()) {
		at = at.Add(time.Minute)
	}
	time.Sleep(time.Until(at))
}

// rotate lets sweeps run until each cluster has been checked, and returns how many that took.
func (f fleet) rotate() (sweeps int) {
	start := time.Now()
	for due := f.clusters; len(due) > 0; due = f.where(func(s reconcile.Status) bool { return !s.Checked.After(start) }) {
		if sweeps++; sweeps > 60 {
			f.T.Fatalf("not checked in an hour: %v", due)
		}
		f.sleepToSecond(58)
	}
	return sweeps
}

// callsSince lists the functions' calls that started after a time, and are of a kind.
func (f fleet) callsSince(start time.Time, kind func(sim.Call) bool) (calls []sim.Call) {
	for _, c := range f.Calls() {
		if c.Function != "" && !c.Start.Before(start) && kind(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

func anyCall(sim.Call) bool { return true }

func toELB(c sim.Call) bool { return c.Service == sim.ELBv2 || c.Service == sim.ELB }

// await returns the first call since a time that is of a kind and took effect.
func (f fleet) await(start time.Time, what string, kind func(sim.Call) bool) sim.Call {
	f.T.Helper()
	for seen := 0; time.Since(start) < time.Hour; time.Sleep(time.Second) {
		calls := f.Calls()[seen:]
		if at := slices.IndexFunc(calls, func(c sim.Call) bool { return c.Function != "" && c.Applied && !c.End.Before(start) && kind(c) }); at >= 0 {
			return calls[at]
		}
		seen += len(calls)
	}
	f.T.Fatalf("no %s within an hour", what)
	return sim.Call{}
}

// deliverOnly loses all other events, until it is undone.
func (f fleet) deliverOnly(wanted func(sim.Event) bool) (undo func()) {
	f.Stack.Deliver(func(e sim.Event) []time.Duration {
		if wanted(e) {
			return []time.Duration{0}
		}
		return nil
	})
	return func() { f.Stack.Deliver(nil) }
}

func isTick(e sim.Event) bool { return e.Function == events.Reconcile && e.Source == "aws.events" }

func (f fleet) targetGroupOf(cluster string) sim.TargetGroup {
	g, _ := f.TargetGroup(f.StatusOf(cluster).Balancers[0].Ports[0].TargetGroup)
	return g
}

func (f fleet) awaitSettled(clusters ...string) {
	f.T.Helper()
	for _, cluster := range clusters {
		if !f.Await(3*time.Hour, func() bool { return f.Settled(cluster) }) {
			f.T.Fatalf("the group of %s did not settle", cluster)
		}
	}
}
