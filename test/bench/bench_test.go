package main

import (
	"testing"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

// story plays on a fleet that has converged.
func story(t *testing.T, size int, play func(*testing.T, fleet)) {
	t.Helper()
	t.Parallel()
	rig.Run(t, seed, func(r *rig.Rig) { play(r.T, settledFleet(r, size)) }, wholeDrains)
}

func TestOneClusterMeetsItsTargets(t *testing.T) {
	story(t, one, func(t *testing.T, f fleet) {
		meetsTargets(t, f, callsForOne)
		if delay := f.releaseDelay(5); delay > releaseWithin {
			t.Errorf("a drained node waited %s for its release", delay)
		}
	})
}

func TestFiftyClustersMeetTheirTargets(t *testing.T) {
	story(t, some, func(t *testing.T, f fleet) { meetsTargets(t, f, callsInFleet) })
}

func meetsTargets(t *testing.T, f fleet, calls float64) {
	start := time.Now()
	if q := f.quietSweeps(2); q.elbCalls > calls || q.writes+q.throttled > 0 || q.elbShare > mostShare {
		t.Errorf("quiet sweeps: %+v", q)
	}
	if delay := f.driftDelay(start); delay > driftWithin[len(f.clusters)] {
		t.Errorf("drift can stand for %s", delay)
	}
	if register, deregister := f.roundTrips(); max(register, deregister) > mostRoundTrips {
		t.Errorf("%d round trips to a register, and %d to a deregister", register, deregister)
	}
	if delay := f.lostEventDelay(); delay > noticeWithin {
		t.Errorf("a change with no event stood for %s", delay)
	}
}

func TestOtherPeoplesResourcesCostNoCalls(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		if calls, events := f.unrelatedCalls(); calls > 0 {
			t.Errorf("%d ELB calls for %d events about unrelated instances", calls, events)
		}
		// More than the 400 that fit on a page.
		if extra := f.extraCalls(450); extra != 0 {
			t.Errorf("%d more calls among other balancers", extra)
		}
	})
}
