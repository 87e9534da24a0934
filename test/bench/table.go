package main

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

// The targets that the tests assert too.
const (
	callsForOne, callsInFleet = 8, 4.5
	mostRoundTrips            = 5
	mostShare                 = 1.0/3 + 1e-6 // for the rounding of time
	releaseWithin             = 20 * time.Second
	noticeWithin              = 70 * time.Second
)

var driftWithin = map[int]time.Duration{one: 70 * time.Second, some: 3 * time.Minute, most: 15 * time.Minute}

type row struct {
	measure, source, target string
	met                     bool
	result                  string
}

func (r results) rows() []row {
	const simulated, process = "simulated", "real process"
	a, b, c := r.fleets[one], r.fleets[some], r.fleets[most]
	say := fmt.Sprintf
	s := func(d time.Duration) string { return say("%.1f s", d.Seconds()) }
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	register, deregister := max(a.register, b.register, c.register), max(a.deregister, b.deregister, c.deregister)
	elbShare := max(a.elbShare, b.elbShare, c.elbShare)
	return []row{
		{"ELB calls in a quiet sweep of one cluster, every drift checked", simulated, "at most 8, no writes",
			a.elbCalls <= callsForOne && a.writes == 0, say("%.3g, %d writes", a.elbCalls, a.writes)},
		{"The same for each cluster, in a fleet of 50", simulated, "at most 4.5",
			b.elbCalls <= callsInFleet && b.writes == 0, say("%.2f, %d writes", b.elbCalls, b.writes)},
		{"Extra calls when the account has 1,000 other balancers", simulated, "0", r.extraCalls == 0, say("%d", r.extraCalls)},
		{"Round trips in series from a hook event to its register, and to its deregister; the most with 1, 50 or 500 clusters", simulated, "at most 5",
			max(register, deregister) <= mostRoundTrips, say("%d and %d", register, deregister)},
		{"ELB calls for an event about an unrelated instance", simulated, "0", r.unrelatedCalls == 0, say("%d in %d events", r.unrelatedCalls, r.unrelatedEvents)},
		{"From a drain's end to the hook's release: 1, 50 and 500 clusters", simulated, "at most 20 s",
			max(a.release, b.release, c.release) <= releaseWithin, say("%s, %s, %s", s(a.release), s(b.release), s(c.release))},
		{"A node change whose event was lost is acted on, with 500 clusters", simulated, "within 70 s", c.lostEvent <= noticeWithin, s(c.lostEvent)},
		{"Drift is repaired, 1 cluster", simulated, "within 70 s", a.drift <= driftWithin[one], s(a.drift)},
		{"Drift is repaired, 50 clusters", simulated, "within 3 min", b.drift <= driftWithin[some], say("%.1f min", b.drift.Minutes())},
		{"Drift is repaired, 500 clusters", simulated, "within 15 min", c.drift <= driftWithin[most], say("%.1f min", c.drift.Minutes())},
		{"Share of the account's ELB rate that a sweep takes", simulated, "at most a third", elbShare <= mostShare, say("%.1f%%", 100*elbShare)},
		{"Calls throttled in quiet sweeps of 500 clusters", simulated, "0", c.throttled == 0,
			say("%d, at up to %.0f%% of Parameter Store's rate", c.throttled, 100*c.ssmShare)},
		{"50 clusters rolling at once, with the rate limit and a concurrency limit of 10", simulated, "0 failed connections, no hook expired",
			r.roll.failed+r.roll.expired == 0 && r.roll.tried > 0,
			say("%d of %d connections failed; %d of %d hooks expired; %.0f min in all; slowest release %s",
				r.roll.failed, r.roll.tried, r.roll.expired, r.roll.hooks, r.roll.took.Minutes(), s(r.roll.longestRelease))},
		{"A function's start under the runtime emulator", process, "under 50 ms", r.start < 50*time.Millisecond, say("%.0f ms", ms(r.start))},
		{"Peak memory, 50 clusters", process, "under 48 MiB", b.peakMiB < 48, say("%.1f MiB", b.peakMiB)},
		{"Peak memory, 500 clusters", process, "under 96 MiB", c.peakMiB < 96, say("%.1f MiB", c.peakMiB)},
		{"Peak memory for each cluster: 1, 50 and 500 clusters", process, "does not grow",
			a.peakMiB >= b.peakMiB/some && b.peakMiB/some >= c.peakMiB/most, say("%.1f, %.2f, %.2f MiB", a.peakMiB, b.peakMiB/some, c.peakMiB/most)},
		{"A sweep's CPU time for each cluster: 1, 50 and 500 clusters", process, "does not grow",
			a.cpu >= b.cpu/some && b.cpu/some >= c.cpu/most, say("%.1f, %.1f, %.1f ms", ms(a.cpu), ms(b.cpu/some), ms(c.cpu/most))},
		{"Monthly cost of the default stack for one cluster, balancers aside", "both, at list prices", "under 3 USD", r.bill.total() < 3,
			say("%.2f USD: CloudWatch %.2f, Lambda %.2f, DynamoDB %.2f", r.bill.total(), r.bill.cloudWatch, r.bill.lambda, r.bill.table)},
	}
}

func (r results) table() string {
	var out strings.Builder
	fmt.Fprintln(&out, "| Measure | Result | Target | Met | Source |\n|---|---|---|---|---|")
	for _, row := range r.rows() {
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n", row.measure, row.result, row.target, map[bool]string{true: "yes", false: "**no**"}[row.met], row.source)
	}
	fmt.Fprintf(&out, "\nMeasured with %s on %s/%s, %d processors.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	return out.String()
}
