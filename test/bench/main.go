// Command bench measures Fairlead's calls, delays, memory and cost, and prints
// each beside its target as a Markdown table. docs/benchmarks.md has the method.
package main

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

const seed = 1

// The sizes of the fleets.
const one, some, most = 1, 50, 500

// results are all the figures. Those of a fleet are under its size.
type results struct {
	fleets          map[int]*figures
	extraCalls      int
	unrelatedCalls  int
	unrelatedEvents int
	roll            roll
	start           time.Duration
	bill            bill
}

type figures struct {
	quiet
	footprint
	register, deregister      int
	drift, lostEvent, release time.Duration
}

// main goes through testing.Main, since simulated time needs a *testing.T.
func main() {
	testing.Main(nil, []testing.InternalTest{{Name: "Bench", F: func(t *testing.T) {
		if r := measure(t); !t.Failed() {
			fmt.Print(r.table())
			os.Exit(0) // before testing.Main adds its PASS to the table
		}
	}}}, nil, nil)
}

func measure(t *testing.T) results {
	dir, err := os.MkdirTemp("", "fairlead-bench-")
	check(t, err)
	defer os.RemoveAll(dir)
	binary, err := build(dir)
	check(t, err)
	settings, err := defaultStack()
	check(t, err)
	r := results{fleets: map[int]*figures{one: {}, some: {}, most: {}}}
	// First, while nothing else runs.
	r.start, err = startTime(binary)
	check(t, err)

	var all sync.WaitGroup
	start := func(name string, size int, story func(fleet)) { all.Go(func() { simulate(t, name, size, story) }) }
	for size, out := range r.fleets {
		// The real function writes real times to the table, so it gets a fleet of its own.
		b := newBridge()
		all.Go(func() {
			defer close(b.stopped)
			simulate(t, "real", size, func(f fleet) { f.serve(b) })
		})
		all.Go(func() {
			var err error
			if out.footprint, err = realSweeps(binary, b); err != nil {
				t.Errorf("with %d clusters: %v", size, err)
			}
		})
		start("sweeps", size, func(f fleet) {
			since := time.Now()
			out.quiet = f.quietSweeps(2)
			out.drift = f.driftDelay(since)
			out.register, out.deregister = f.roundTrips()
			out.release = f.releaseDelay(map[int]int{one: 1, some: 2, most: 3}[size])
			out.lostEvent = f.lostEventDelay()
		})
	}
	start("roll", some, func(f fleet) { r.roll = f.rollAll(time.Second) })
	var idle, rolling usage
	start("account", one, func(f fleet) {
		idle = f.usageOf(func() { time.Sleep(time.Hour) })
		rolling = f.usageOf(func() { f.Refresh(f.clusters[0], sim.LaunchFirst); f.awaitSettled(f.clusters...) })
		r.unrelatedCalls, r.unrelatedEvents = f.unrelatedCalls()
		r.extraCalls = f.extraCalls(1000)
	})
	all.Wait()
	r.bill = settings.monthly(idle, rolling, r.fleets[one].cpu)
	return r
}

func simulate(t *testing.T, name string, size int, story func(fleet)) {
	t.Run(fmt.Sprint(name, size), func(t *testing.T) {
		rig.Run(t, seed, func(r *rig.Rig) { story(settledFleet(r, size)) }, wholeDrains)
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
