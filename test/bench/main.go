// Command bench measures Fairlead's calls, delays, memory and cost, and prints
// each beside its target as a Markdown table. docs/benchmarks.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"sync"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

const seed = 1

// The sizes of the fleets.
const one, some, most = 1, 50, 500

var (
	only            = flag.String("only", "", "make only the runs whose names match this pattern, and print the rows that they give; docs/benchmarks.md lists them")
	profile         = flag.String("profile", "", "write a CPU profile to this file; not with the run named nodes, which takes its own")
	autoScalingRate = flag.Float64("auto-scaling-rate", 0, "the calls a second that Auto Scaling is assumed to take (default 10)")
)

// results are all the figures. Those of a fleet are under its size.
type results struct {
	// ran has the names of the runs that were made.
	ran             map[string]bool
	fleets          map[int]*figures
	extraCalls      int
	unrelatedCalls  int
	unrelatedEvents int
	strangers       strangers
	// rolls of 500 clusters are by the concurrency limit.
	roll               roll
	rolls              map[int]*roll
	midRoll            footprint
	wide               wideEdit
	crowd              crowd
	smallCPU, largeCPU time.Duration
	start              time.Duration
	ownWait, swap      time.Duration
	bill               bill
}

type figures struct {
	quiet
	footprint
	register, deregister                int
	drift, lostEvent, release, handEdit time.Duration
}

// main goes through testing.Main, since simulated time needs a *testing.T.
func main() {
	testing.Main(nil, []testing.InternalTest{{Name: "Bench", F: func(t *testing.T) {
		if *profile != "" {
			file, err := os.Create(*profile)
			check(t, errors.Join(err, pprof.StartCPUProfile(file)))
		}
		r := measure(t)
		pprof.StopCPUProfile()
		if !t.Failed() {
			fmt.Print(r.table())
			os.Exit(0) // before testing.Main adds its PASS to the table
		}
	}}}, nil, nil)
}

func measure(t *testing.T) results {
	pattern, err := regexp.Compile(*only)
	check(t, err)
	dir, err := os.MkdirTemp("", "fairlead-bench-")
	check(t, err)
	defer os.RemoveAll(dir)
	r := results{ran: map[string]bool{}, fleets: map[int]*figures{one: {}, some: {}, most: {}}, rolls: map[int]*roll{10: {}, 1000: {}}}
	wanted := func(name string) bool { r.ran[name] = pattern.MatchString(name); return r.ran[name] }
	binary := sync.OnceValues(func() (string, error) { return build(dir) })

	// First, while nothing else runs.
	if wanted("start") {
		path, err := binary()
		check(t, err)
		r.start, err = startTime(path)
		check(t, err)
	}
	if wanted("nodes") {
		r.smallCPU, r.largeCPU = replacementCPU(t, dir, 30, 24), replacementCPU(t, dir, 300, 4)
	}

	var all sync.WaitGroup
	start := func(name string, size int, story func(fleet)) {
		if wanted(name) {
			all.Go(func() { simulate(t, name, size, story) })
		}
	}
	// The real function writes real times to the table, so it gets a fleet of its own.
	startReal := func(name string, size int, rolling bool, out *footprint) {
		if !wanted(name) {
			return
		}
		path, err := binary()
		check(t, err)
		b := newBridge()
		all.Go(func() {
			defer close(b.stopped)
			simulate(t, name, size, func(f fleet) { f.serve(b, rolling) })
		})
		all.Go(func() {
			var err error
			if *out, err = realSweeps(path, b, rolling); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	for size, out := range r.fleets {
		startReal(fmt.Sprint("real-", size), size, false, &out.footprint)
		start(fmt.Sprint("sweeps-", size), size, func(f fleet) {
			since := time.Now()
			out.quiet = f.quietSweeps(2)
			out.drift = f.driftDelay(since)
			out.register, out.deregister = f.roundTrips()
			out.release = f.releaseDelay(map[int]int{one: 1, some: 2, most: 3}[size])
			out.lostEvent = f.lostEventDelay()
			out.handEdit = f.handEditDelay(12)
		})
	}
	startReal("real-roll", most, true, &r.midRoll)
	start("roll-50", some, func(f fleet) { r.roll = f.rollAll(time.Second, 10) })
	for concurrency, out := range r.rolls {
		start(fmt.Sprint("roll-500-at-", concurrency), most, func(f fleet) { *out = f.rollAll(time.Second, concurrency) })
	}
	start("steps", one, func(f fleet) { r.ownWait, r.swap = f.ownWait(), f.swap() })
	start("wide", 10, func(f fleet) {
		r.wide = f.replaceTargetGroups(func(cluster, fields string) string { return listenersSpec(cluster, 30, fields) }, true)
	})
	start("specs", most, func(f fleet) {
		r.crowd = f.amongFinishedSpecs(5000, func(one fleet) roll { return one.rollAll(time.Second, 0) })
	})
	var idle, rolling usage
	start("account", one, func(f fleet) {
		idle = f.usageOf(func() { time.Sleep(time.Hour) })
		rolling = f.usageOf(func() { f.Refresh(f.clusters[0], sim.LaunchFirst); f.awaitSettled(f.clusters...) })
		r.strangers = f.unrelatedInstances(100)
		r.unrelatedCalls, r.unrelatedEvents = f.unrelatedCalls()
		r.extraCalls = f.extraCalls(1000)
	})
	all.Wait()
	if r.ran["account"] {
		settings, err := defaultStack()
		check(t, err)
		r.bill = settings.monthly(idle, rolling, r.fleets[one].cpu)
	}
	return r
}

func simulate(t *testing.T, name string, size int, story func(fleet)) {
	t.Run(name, func(t *testing.T) {
		defer func(start time.Time) { fmt.Fprintf(os.Stderr, "%s took %.0f s\n", name, time.Since(start).Seconds()) }(time.Now())
		rig.Run(t, seed, func(r *rig.Rig) { story(settledFleet(r, size)) }, wholeDrains, func(s *sim.Settings) { s.Limits.AutoScalingRate = *autoScalingRate })
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
