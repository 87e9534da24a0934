package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

// replacementCPU is the CPU time that the functions take to replace a third of a cluster's nodes, as the mean of some runs.
// It counts the profile's samples that are in Fairlead's code or in what that calls, down to where the simulator answers.
// Nothing else may run in the process meanwhile.
func replacementCPU(t *testing.T, dir string, size, runs int) time.Duration {
	// The profiler runs on the real clock, so it is started and stopped from outside simulated time.
	signal, done := make(chan struct{}), make(chan error)
	var files []string
	go func() {
		for range signal {
			files = append(files, filepath.Join(dir, fmt.Sprintf("%d-%d.pprof", size, len(files))))
			file, err := os.Create(files[len(files)-1])
			done <- errors.Join(err, pprof.StartCPUProfile(file))
			<-signal
			pprof.StopCPUProfile()
			done <- file.Close()
		}
	}()
	defer close(signal)
	toggle := func() error { signal <- struct{}{}; return <-done }
	for range runs {
		rig.Run(t, seed, func(r *rig.Rig) {
			replaceAThird(r, size, func(replace func()) {
				r.Check(toggle())
				replace()
				r.Check(toggle())
			})
		}, wholeDrains)
	}
	out, err := exec.Command("go", append([]string{"tool", "pprof", "-top", "-unit=ms", "-nodefraction=0",
		`-focus=fairlead/pkg/(reconcile|awsclient|store|sweep)\.`, `-ignore=sim\.\(\*World\)\.`}, files...)...).CombinedOutput()
	_, total, _ := strings.Cut(string(out), "accounting for ")
	total, _, _ = strings.Cut(total, ",")
	cpu, parseErr := time.ParseDuration(total)
	if err != nil || parseErr != nil || cpu == 0 {
		t.Fatalf("reading the profile: %v\n%.1000s", errors.Join(err, parseErr), out)
	}
	return cpu / time.Duration(runs)
}
