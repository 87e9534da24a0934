// Package faults plays stories that a seed draws, under faults that it also draws, while a checker watches the promises.
package faults

import (
	"flag"
	"fmt"
	"go/build"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

const usualSeeds = 200

var (
	seeds    = flag.Uint64("seeds", usualSeeds, "how many seeds to run")
	from     = flag.Uint64("from", 1, "the first seed")
	oneSeed  = flag.Uint64("seed", 0, "run this seed alone")
	timeline = flag.Bool("timeline", false, "with -v, print what happened in a seed that passes too")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1600) // a world is a few megabytes, and makes much garbage
	debug.SetMemoryLimit(1 << 30)
	os.Exit(m.Run())
}

func TestSeeds(t *testing.T) {
	start, count := *from, *seeds
	if *oneSeed != 0 {
		start, count = *oneSeed, 1
	}
	var total struct {
		sync.Mutex
		outcome
	}
	total.totals = promise.NewTotals()
	var runs errgroup.Group
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for seed := start; seed < start+count; seed++ {
		runs.Go(func() error {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				rig.Run(t, seed, func(r *rig.Rig) {
					o := play(r, seed, (*story).playTheme)
					for _, b := range o.breaches {
						r.T.Error(b)
					}
					r.T.Logf("seed %d, %s: %v simulated; connections made while an excuse applied: %v", seed, themeOf(seed), o.length.Round(time.Minute), o.totals.Excusable)
					if r.T.Failed() {
						r.T.Logf("replay with: go test ./test/faults -run TestSeeds -seed %d", seed)
					} else if *timeline {
						r.T.Log(r.Story())
					}
					total.Lock()
					defer total.Unlock()
					total.sweeps, total.length = max(total.sweeps, o.sweeps), total.length+o.length
					total.totals.Add(o.totals)
				})
			})
			return nil
		})
	}
	_ = runs.Wait() // each run reports to its own test
	fmt.Printf("%d seeds: %.0f simulated hours, converged within %d sweeps\n%s\n", count, total.length.Hours(), total.sweeps, total.totals)
	if count >= usualSeeds {
		checkTotals(t, total.totals)
	}
}

// checkTotals fails a run that passed only because it looked at too little.
func checkTotals(t *testing.T, totals promise.Totals) {
	if percent := totals.ExcusablePercent(); totals.Tried == 0 || percent >= 10 {
		t.Errorf("of %d connections, %.1f%% were made while a failure would be excused; the limit is 10%%", totals.Tried, percent)
	}
	for _, check := range promise.Checks {
		if totals.Checked[check] == 0 {
			t.Errorf("there were no %s", check)
		}
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	t.Parallel()
	trace := func(seed uint64) (lines []string) {
		rig.Run(t, seed, func(r *rig.Rig) {
			play(r, seed, (*story).playTheme)
			lines = strings.Split(r.Story(), "\n")
			for _, call := range r.Calls() {
				lines = append(lines, fmt.Sprint(call.End.UnixNano(), call))
			}
		})
		slices.Sort(lines) // what happens at one instant has no order
		return lines
	}
	chosen := []uint64{6} // in which a function times out
	for i := range max(*seeds/50, 1) {
		chosen = append(chosen, *from+i)
	}
	for _, seed := range chosen {
		if diff := cmp.Diff(trace(seed), trace(seed)); diff != "" {
			t.Errorf("seed %d gave two traces:\n%.2000s", seed, diff)
		}
	}
}

func TestTheCheckerSharesNoCodeWithTheProduct(t *testing.T) {
	checker, err := build.ImportDir("promise", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range checker.Imports {
		if strings.Contains(path, "/fairlead/") && !strings.HasSuffix(path, "/pkg/sim") {
			t.Errorf("the checker imports %s", path)
		}
	}
}
