package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

// listenersSpec is a cluster whose one balancer has many listeners, and any further fields.
func listenersSpec(cluster string, listeners int, fields string) string {
	var list []string
	for i := range listeners {
		list = append(list, fmt.Sprintf("{port: %d, targetPort: 6443}", 6443+i))
	}
	return fmt.Sprintf("nodes: {autoScalingGroups: [%s]}\nloadBalancers: [{name: api, listeners: [%s], %s}]\n", cluster, strings.Join(list, ", "), fields)
}

// handEditDelay adds a trail, and returns the longest time from a hand edit to its repair. The edits fall
// in different clusters and at different seconds of the minute, so that some meet a sweep.
func (f fleet) handEditDelay(edits int) (longest time.Duration) {
	f.AddTrail()
	for i := range edits {
		f.sleepToSecond(i * 60 / edits)
		g, start := f.targetGroupOf(f.clusters[i*len(f.clusters)/edits]), time.Now()
		f.editHealthCheck(g)
		longest = max(longest, f.awaitRepair(start, g))
	}
	return longest
}

// wideEdit is the outcome of replacing every target group of a cluster with many listeners.
type wideEdit struct {
	// switched is until every listener forwards to its new target group. ended is until the
	// old ones, which are kept an hour for open connections, are gone. Zero means never.
	switched, ended    time.Duration
	neighbourUnchecked time.Duration
	failed             int
}

// replaceTargetGroups adds a cluster with this spec, and then has it change its target type.
func (f fleet) replaceTargetGroups(specWith func(cluster, fields string) string, toTheEnd bool) (out wideEdit) {
	const wide = "wide"
	f.AddGroup(sim.Group{Name: wide, Size: 3, Tags: rig.Consent()})
	checked := map[string]time.Time{}
	var start time.Time
	apply := func(fields string) { start = time.Now(); f.PutFor(wide, specWith(wide, fields)) }
	until := func(done func(reconcile.Status) bool) time.Duration {
		for ; time.Since(start) < 2*time.Hour; time.Sleep(20 * time.Second) {
			f.where(func(s reconcile.Status) bool {
				out.neighbourUnchecked = max(out.neighbourUnchecked, time.Since(cmp.Or(checked[s.Cluster], s.Checked)))
				checked[s.Cluster] = s.Checked
				return false
			})
			if s := f.StatusOf(wide); s.Checked.After(start) && s.Spec.Modified.After(start) && done(s) {
				return time.Since(start)
			}
		}
		return 0
	}
	converged := func(s reconcile.Status) bool { return s.Converged && s.Verdict == "serving" }
	if apply(""); until(converged) == 0 {
		f.T.Fatalf("the wide cluster did not boot: %+v", f.StatusOf(wide))
	}
	b := f.StatusOf(wide).Balancers[0]
	client := f.Connect(sim.Client{Name: b.DNSName, Port: b.Ports[len(b.Ports)-1].Port, Every: 5 * time.Second})
	apply("targetType: ip")
	out.switched = until(func(reconcile.Status) bool {
		live, _ := f.Balancer(b.AWSName)
		return !slices.ContainsFunc(live.Listeners, func(l sim.Listener) bool {
			return slices.ContainsFunc(b.Ports, func(p balancer.Port) bool { return p.TargetGroup == l.TargetGroup.Name })
		})
	})
	if toTheEnd {
		out.ended = until(converged)
	}
	out.failed = client.Stop().Failed
	return out
}

// strangers is what the events of other people's instances cost.
type strangers struct{ calls, tableReads, events int }

// unrelatedInstances has instances come and go in a group that is not offered to Fairlead.
func (f fleet) unrelatedInstances(count int) (out strangers) {
	time.Sleep(6 * time.Minute) // since the last launch or edit of Fairlead's own, after which each event is looked up for a while
	start, group := time.Now(), fmt.Sprint("workers-", time.Now().Unix())
	f.AddGroup(sim.Group{Name: group})
	for _, size := range []int{count, 0} {
		f.Scale(group, size)
		f.awaitSettled(group)
	}
	time.Sleep(2 * time.Minute)
	for _, c := range f.callsSince(start, func(c sim.Call) bool { return c.Function != events.Reconcile }) {
		if c.Service == sim.DynamoDB {
			out.tableReads++
		} else {
			out.calls++
		}
	}
	for _, run := range f.Invocations() {
		if run.Function != events.Reconcile && run.Start.After(start) {
			out.events++
		}
	}
	if out.events < count {
		f.T.Fatalf("only %d events were delivered", out.events)
	}
	return out
}

// crowd is how a fleet fares among the specs of finished clusters.
type crowd struct {
	roll                 roll
	sweeps, failedSweeps int
	reported             bool
}

// amongFinishedSpecs stores finished specs until there are so many in all, and then changes a cluster's nodes. Their names come first.
func (f fleet) amongFinishedSpecs(total int, change func(fleet) roll) (out crowd) {
	f.sleepToSecond(58)
	undo, deliverAll, table := f.instantCalls(), f.deliverOnly(isTick), store.New(f.Config(sim.Operator), names.Default)
	var finished reconcile.Status
	for i := range total - len(f.clusters) {
		cluster := fmt.Sprintf("a%04d", i)
		f.PutFor(cluster, "state: absent\n"+specOf(cluster))
		if i == 0 { // the rest get a copy of its status, which spares thousands of passes
			finished = rig.Must(f.Engine.Pass(f.T.Context(), cluster))
		}
		path := names.Default.Parameter(names.Specs, cluster)
		finished.Cluster, finished.Seen = cluster, rig.Must(table.Get(f.T.Context(), path))[path].Revision
		f.Check(store.Save(f.T.Context(), table, store.StatusKey(cluster), finished, time.Now()))
	}
	undo()
	deliverAll()
	start := time.Now()
	out.roll = change(fleet{f.Rig, f.clusters[len(f.clusters)-1:]})
	for _, run := range f.Invocations() {
		if run.Function == events.Reconcile && run.Start.After(start) {
			if out.sweeps++; run.Err != nil {
				out.failedSweeps++
			}
		}
	}
	out.reported = len(f.where(has(finding.TooManySpecs))) > 0
	return out
}

func has(code finding.Code) func(reconcile.Status) bool {
	return func(s reconcile.Status) bool {
		return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Code == code })
	}
}

// replaceAThird boots a cluster of so many nodes, and replaces a third of them at once while measure runs.
func replaceAThird(r *rig.Rig, size int, measure func(replace func())) {
	nodes := r.Nodes(size)
	r.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [cp], max: 500, steps: none, maxUnavailable: %d}\nloadBalancers: [{name: api}]\n", size/3))
	r.Set(func(s *sim.Settings) { s.Limits.Rates = true })
	measure(func() {
		for _, id := range nodes[:size/3] {
			r.Replace(id)
		}
		fleet{Rig: r}.awaitSettled(rig.Group)
	})
	if expired := slices.DeleteFunc(r.HookOutcomes(), func(h sim.HookOutcome) bool { return !h.Expired }); len(expired) > 0 {
		r.T.Errorf("of %d nodes, %d had a hook expire, such as %+v", size, len(expired), expired[0])
	}
}
