package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// The targets that the tests assert too.
const (
	callsForOne, callsInFleet   = 8, 4.5
	mostRoundTrips              = 7
	mostShare                   = 1.0/3 + 1e-6 // for the rounding of time
	releaseWithin               = 20 * time.Second
	ownWaitWithin               = 30 * time.Second
	handEditWithin              = 15 * time.Second
	wideWithin, neighbourWithin = 45 * time.Minute, 5 * time.Minute
	noticeWithin                = 70 * time.Second
)

var driftWithin = map[int]time.Duration{one: 70 * time.Second, some: 3 * time.Minute, most: 15 * time.Minute}

type row struct {
	// runs names those that the row needs, with spaces between them.
	runs                    string
	measure, source, target string
	met                     bool
	result                  string
}

func (r results) rows() []row {
	const simulated, process = "simulated", "real process"
	const allSweeps, allReal = "sweeps-1 sweeps-50 sweeps-500", "real-1 real-50 real-500"
	a, b, c := r.fleets[one], r.fleets[some], r.fleets[most]
	say := fmt.Sprintf
	s := func(d time.Duration) string { return say("%.1f s", d.Seconds()) }
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	register, deregister := max(a.register, b.register, c.register), max(a.deregister, b.deregister, c.deregister)
	elbShare := max(a.elbShare, b.elbShare, c.elbShare)
	return []row{
		{"sweeps-1", "ELB calls in a quiet sweep of one cluster, every drift checked", simulated, "at most 8, no writes",
			a.elbCalls <= callsForOne && a.writes == 0, say("%.3g, %d writes", a.elbCalls, a.writes)},
		{"sweeps-50", "The same for each cluster, in a fleet of 50", simulated, "at most 4.5",
			b.elbCalls <= callsInFleet && b.writes == 0, say("%.2f, %d writes", b.elbCalls, b.writes)},
		{"account", "Extra calls when the account has 1,000 other balancers", simulated, "0", r.extraCalls == 0, say("%d", r.extraCalls)},
		{allSweeps, "Round trips in series from a hook event to its register, and to its deregister with `steps: none`; the most with 1, 50 or 500 clusters", simulated, "at most 7",
			max(register, deregister) <= mostRoundTrips, say("%d and %d", register, deregister)},
		{"account", "ELB calls for an event about an unrelated instance", simulated, "0", r.unrelatedCalls == 0, say("%d in %d events", r.unrelatedCalls, r.unrelatedEvents)},
		{allSweeps, "From a drain's end to the next step: 1, 50 and 500 clusters", simulated, "at most 20 s",
			max(a.release, b.release, c.release) <= releaseWithin, say("%s, %s, %s", s(a.release), s(b.release), s(c.release))},
		{"sweeps-500", "A node change whose event was lost is acted on, with 500 clusters", simulated, "within 70 s", c.lostEvent <= noticeWithin, s(c.lostEvent)},
		{"sweeps-1", "Drift is repaired, 1 cluster", simulated, "within 70 s", a.drift <= driftWithin[one], s(a.drift)},
		{"sweeps-50", "Drift is repaired, 50 clusters", simulated, "within 3 min", b.drift <= driftWithin[some], say("%.1f min", b.drift.Minutes())},
		{"sweeps-500", "Drift is repaired, 500 clusters", simulated, "within 15 min", c.drift <= driftWithin[most], say("%.1f min", c.drift.Minutes())},
		{allSweeps, "Share of the account's ELB rate that a sweep takes", simulated, "at most a third", elbShare <= mostShare, say("%.1f%%", 100*elbShare)},
		{"sweeps-500", "Calls throttled in quiet sweeps of 500 clusters", simulated, "0", c.throttled == 0,
			say("%d, at up to %.0f%% of Parameter Store's rate", c.throttled, 100*c.ssmShare)},
		{"steps", "A node waits on Fairlead alone in a good roll: all but its boot, health checks, drain and scripts", simulated, "at most 30 s",
			r.ownWait <= ownWaitWithin, s(r.ownWait)},
		{"steps", "With three new nodes healthy, three old ones are gone, steps included", simulated, "within 10 min", r.swap <= 10*time.Minute, say("%.1f min", r.swap.Minutes())},
		{"roll-50", "50 clusters rolling at once, with the rate limit and a concurrency limit of 10", simulated, "all of those 0",
			r.roll.quiet(), r.roll.String()},
		{"roll-50", "From a drain's end to the next step, with those 50 rolling", simulated, "at most 20 s",
			r.roll.expired == 0 && r.roll.longestRelease <= releaseWithin, s(r.roll.longestRelease)},
		{"roll-500-at-10", "500 clusters rolling at once, with a concurrency limit of 10", simulated, "all of those 0",
			r.rolls[10].quiet(), r.rolls[10].String()},
		{"roll-500-at-1000", "The same with a limit of 1,000", simulated, "all of those 0", r.rolls[1000].quiet(), r.rolls[1000].String()},
		{"sweeps-500", "From a hand edit to its repair, with a CloudTrail trail and 500 clusters", simulated, "within 15 s", c.handEdit <= handEditWithin, s(c.handEdit)},
		{"wide", "A cluster of 30 listeners has every target group replaced", simulated, "within 45 min; ten neighbours checked every 5",
			r.wide.switched > 0 && r.wide.switched <= wideWithin && r.wide.ended > 0 && r.wide.neighbourUnchecked <= neighbourWithin && r.wide.failed == 0,
			say("%.0f min, and %.0f until the old ones are deleted; %d failed connections; a neighbour unchecked for %.1f min",
				r.wide.switched.Minutes(), r.wide.ended.Minutes(), r.wide.failed, r.wide.neighbourUnchecked.Minutes())},
		{"account", "Calls to EC2, Auto Scaling, ELB and SSM for the events of 100 unrelated instances", simulated, "at most 20",
			r.strangers.calls <= 20, say("%d, and %d reads of the table, in %d events", r.strangers.calls, r.strangers.tableReads, r.strangers.events)},
		{"specs", "5,000 specs, of which 500 are live, and one of those rolls", simulated, "hooks and events work; a finding says so",
			r.crowd.roll.sound() && r.crowd.failedSweeps == 0 && r.crowd.reported,
			say("%s; %d of %d sweeps failed; `too-many-specs` reported: %t", r.crowd.roll, r.crowd.failedSweeps, r.crowd.sweeps, r.crowd.reported)},
		{"nodes", "CPU time to replace a third of 300 nodes, against a third of 30", "simulated, less the simulator's share", "at most 15 times",
			r.largeCPU <= 15*r.smallCPU, say("%.1f times: %.0f ms against %.0f ms", ms(r.largeCPU)/ms(r.smallCPU), ms(r.largeCPU), ms(r.smallCPU))},
		{"start", "A function's start under the runtime emulator", process, "under 50 ms", r.start < 50*time.Millisecond, say("%.0f ms", ms(r.start))},
		{"real-50", "Peak memory, 50 clusters", process, "under 48 MiB", b.peakMiB < 48, say("%.1f MiB", b.peakMiB)},
		{"real-500", "Peak memory, 500 clusters", process, "under 96 MiB", c.peakMiB < 96, say("%.1f MiB", c.peakMiB)},
		{"real-roll", "Peak memory in the middle of the roll of 500 clusters", process, "at most 64 MiB", r.midRoll.peakMiB <= 64, say("%.1f MiB", r.midRoll.peakMiB)},
		{allReal, "Peak memory for each cluster: 1, 50 and 500 clusters", process, "does not grow",
			a.peakMiB >= b.peakMiB/some && b.peakMiB/some >= c.peakMiB/most, say("%.1f, %.2f, %.2f MiB", a.peakMiB, b.peakMiB/some, c.peakMiB/most)},
		{allReal, "A sweep's CPU time for each cluster: 1, 50 and 500 clusters", process, "does not grow",
			a.cpu >= b.cpu/some && b.cpu/some >= c.cpu/most, say("%.1f, %.1f, %.1f ms", ms(a.cpu), ms(b.cpu/some), ms(c.cpu/most))},
		{"account real-1", "Monthly cost of the default stack for one cluster, balancers aside", "both, at list prices", "under 3 USD", r.bill.total() < 3,
			say("%.2f USD: CloudWatch %.2f, Lambda %.2f, DynamoDB %.2f", r.bill.total(), r.bill.cloudWatch, r.bill.lambda, r.bill.table)},
	}
}

func (r roll) sound() bool {
	return r.tried > 0 && r.hooks > 0 && r.failed+r.expired+r.quorumsLost+r.unfinished == 0
}

func (r roll) quiet() bool { return r.sound() && r.paged == 0 }

func (r roll) String() string {
	return fmt.Sprintf("%d of %d connections failed; %d of %d hooks expired; %d quorums lost; %d rolls unfinished; %d sweeps raised an alarm's metric; %.0f min in all",
		r.failed, r.tried, r.expired, r.hooks, r.quorumsLost, r.unfinished, r.paged, r.took.Minutes())
}

func (r results) table() string {
	var out strings.Builder
	fmt.Fprintln(&out, "| Measure | Result | Target | Met | Source |\n|---|---|---|---|---|")
	for _, row := range r.rows() {
		if slices.ContainsFunc(strings.Fields(row.runs), func(run string) bool { return !r.ran[run] }) {
			continue
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n", row.measure, row.result, row.target, map[bool]string{true: "yes", false: "**no**"}[row.met], row.source)
	}
	fmt.Fprintf(&out, "\nMeasured with %s on %s/%s, %d processors.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	return out.String()
}
