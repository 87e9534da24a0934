package main

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func deregisters(c sim.Call, id string) bool {
	in, ok := c.Input.(*elb.DeregisterTargetsInput)
	return ok && slices.ContainsFunc(in.Targets, func(t elbtypes.TargetDescription) bool { return *t.Id == id })
}

// releaseDelay replaces a node a minute, each time a step later in the minute and in the next cluster. It returns the longest wait of a drained node.
func (f fleet) releaseDelay(step int) time.Duration {
	start := time.Now()
	for second := 0; second < 60; second += step {
		cluster := f.clusters[second/step%len(f.clusters)]
		f.awaitSettled(cluster)
		f.sleepToSecond(59)
		f.sleepToSecond(second)
		f.Replace(f.Members(cluster, "InService")[0].ID)
	}
	f.awaitSettled(f.clusters...)
	return f.longestRelease(start)
}

// wholeDrains has each drain last its whole delay, so that its end is known.
func wholeDrains(s *sim.Settings) { s.Facts.IdleDrainEndsEarly = false }

// longestRelease is the longest time from a drain's end to Fairlead's next move, for hooks since a time.
func (f fleet) longestRelease(start time.Time) (longest time.Duration) {
	delay := rig.Must(strconv.Atoi(f.targetGroupOf(f.clusters[0]).Attributes["deregistration_delay.timeout_seconds"]))
	calls := f.callsSince(start, func(c sim.Call) bool { return c.Applied && c.Operation == "DeregisterTargets" })
	commands := f.Commands()
	for _, hook := range f.HookOutcomes() {
		if !hook.Terminate || hook.Start.Before(start) {
			continue
		}
		at := slices.IndexFunc(calls, func(c sim.Call) bool { return deregisters(c, hook.Instance) })
		if at < 0 || hook.End.IsZero() {
			f.T.Fatalf("a node was not drained and released: %+v", hook)
		}
		// The steps come between the drain and the release, so the first of them stands for it.
		next := hook.End
		if i := slices.IndexFunc(commands, func(c sim.Command) bool {
			return c.Parameters["InstanceId"] == hook.Instance && c.Parameters["State"] == "drained"
		}); i >= 0 {
			next = commands[i].Sent
		}
		longest = max(longest, next.Sub(calls[at].End)-time.Duration(delay)*time.Second)
	}
	if longest == 0 {
		f.T.Fatal("no hook outlasted its drain")
	}
	return longest
}

// lostEventDelay takes a node to Standby, which no event reports, just after a sweep has read its group.
// It does so for the first, a middle and the last cluster, and returns the longest time to the deregistration.
func (f fleet) lostEventDelay() (longest time.Duration) {
	defer f.deliverOnly(isTick)()
	for _, cluster := range slices.Compact([]string{f.clusters[0], f.clusters[len(f.clusters)/2], f.clusters[len(f.clusters)-1]}) {
		f.sleepToSecond(58)
		id, changed := f.Members(cluster, "InService")[0].ID, make(chan time.Time, 1)
		change := sync.OnceFunc(func() { f.Standby(id); changed <- time.Now() })
		remove := f.Observe(func(c sim.Call) {
			if out, ok := c.Output.(*autoscaling.DescribeAutoScalingGroupsOutput); ok {
				for _, g := range out.AutoScalingGroups {
					if *g.AutoScalingGroupName == cluster {
						change()
					}
				}
			}
		})
		start := <-changed
		remove()
		longest = max(longest, f.await(start, "deregistration", func(c sim.Call) bool { return deregisters(c, id) }).End.Sub(start))
		f.Resume(id)
	}
	return longest
}

// driftDelay bounds the time from a hand edit to its repair, wherever the cluster falls in the rotation:
// the longest that any health check went unread since a time, and then the longest from a read to its repair.
func (f fleet) driftDelay(since time.Time) time.Duration {
	var unread, repair time.Duration
	last, gaps := map[string]time.Time{}, map[string]bool{}
	for _, c := range f.callsSince(since, func(c sim.Call) bool { return c.Applied }) {
		if in, ok := c.Input.(*elb.DescribeTargetGroupsInput); ok {
			for _, name := range in.Names {
				if before, seen := last[name]; seen {
					unread, gaps[name] = max(unread, c.End.Sub(before)), true
				}
				last[name] = c.End
			}
		}
	}
	if len(gaps) != len(f.clusters) {
		f.T.Fatalf("only %d of %d clusters were read twice", len(gaps), len(f.clusters))
	}
	for batch := range min(3, len(f.clusters)) {
		repair = max(repair, f.repairDelay(batch))
	}
	return unread + repair
}

// repairDelay edits a health check just before a sweep's nth batched read, in the cluster that comes last in that batch.
func (f fleet) repairDelay(nth int) time.Duration {
	f.sleepToSecond(58)
	checked := map[string]time.Time{}
	f.where(func(s reconcile.Status) bool { checked[s.Balancers[0].Ports[0].TargetGroup] = s.Checked; return false })
	var edited sim.TargetGroup
	var lock sync.Mutex
	done := make(chan time.Time, 1)
	remove := f.Intercept(func(c sim.Call) sim.Fault {
		if in, ok := c.Input.(*elb.DescribeTargetGroupsInput); ok && len(in.Names) > 0 {
			lock.Lock()
			nth--
			due := nth == -1
			lock.Unlock()
			if due {
				edited, _ = f.TargetGroup(slices.MaxFunc(in.Names, func(a, b string) int { return checked[a].Compare(checked[b]) }))
				f.editHealthCheck(edited)
				done <- time.Now()
			}
		}
		return sim.Fault{}
	})
	start := <-done
	remove()
	return f.awaitRepair(start, edited)
}

func (f fleet) editHealthCheck(g sim.TargetGroup) {
	rig.Must(f.ELB.ModifyTargetGroup(f.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: &g.ARN, HealthCheckIntervalSeconds: new(g.HealthCheck.Interval + 20)}))
}

func (f fleet) awaitRepair(start time.Time, g sim.TargetGroup) time.Duration {
	return f.await(start, "repair", func(c sim.Call) bool {
		in, ok := c.Input.(*elb.ModifyTargetGroupInput)
		return ok && *in.TargetGroupArn == g.ARN
	}).End.Sub(start)
}

// roll is the outcome of replacing every node of a fleet.
type roll struct {
	tried, failed, hooks, expired, quorumsLost, unfinished int
	// paged counts the sweeps whose metrics would raise an alarm.
	paged                int
	took, longestRelease time.Duration
}

func (f fleet) refreshAll() {
	for i, cluster := range f.clusters {
		f.Refresh(cluster, []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst}[i%2])
	}
}

// rollAll refreshes all the groups at once, with a limit on invocations, while a client connects to each cluster.
func (f fleet) rollAll(every time.Duration, concurrency int) (out roll) {
	f.Set(func(s *sim.Settings) { s.Limits.Concurrency = concurrency })
	start := time.Now()
	var clients []*sim.Traffic
	for _, s := range rig.Must(f.Engine.Statuses(f.T.Context(), f.clusters...)) {
		clients = append(clients, f.Connect(sim.Client{Name: s.Balancers[0].DNSName, Every: every}))
	}
	f.refreshAll()
	f.awaitSettled(f.clusters...)
	out.took = time.Since(start)
	// Routing lags, so the last node's end may yet fail a connection.
	time.Sleep(5 * time.Minute)
	for _, client := range clients {
		counts := client.Stop()
		out.tried, out.failed = out.tried+counts.Tried, out.failed+counts.Failed
	}
	for _, hook := range f.HookOutcomes() {
		if !hook.Start.Before(start) {
			out.hooks++
			if hook.Expired {
				out.expired++
			}
		}
	}
	for _, line := range f.Log() {
		var metrics struct{ CriticalFindings, ClustersWithoutHealthyTarget int }
		if line.Msg == "sweep" && line.Time.After(start) {
			f.Check(json.Unmarshal([]byte(line.Raw), &metrics))
			out.paged += min(1, metrics.CriticalFindings+metrics.ClustersWithoutHealthyTarget)
		}
	}
	for _, cluster := range f.clusters {
		out.quorumsLost += len(f.Etcd(cluster).QuorumLosses)
		if slices.ContainsFunc(f.Members(cluster), func(i sim.Instance) bool { return i.Launched.Before(start) }) {
			out.unfinished++
		}
	}
	if out.expired == 0 {
		out.longestRelease = f.longestRelease(start)
	}
	return out
}
