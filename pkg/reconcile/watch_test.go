package reconcile

import (
	"slices"
	"testing"
	"time"
)

func TestNewChangesDoNotStarveAClusterThatOnlyWaits(t *testing.T) {
	now := time.Now()
	looked := func(cluster string, ago time.Duration, fingerprint string) *watch {
		return &watch{job: job{cluster: cluster, fingerprint: "now"}, lastLook: lastLook{At: now.Add(-ago), Fingerprint: fingerprint}, due: now}
	}
	drained := looked("drained", time.Minute, "now")
	drained.drainEnd = now
	watches := []*watch{looked("waits", 2*time.Minute, "now"), looked("changed", time.Minute, "before"), looked("overdue", overdueAfter, "now"), drained}
	sortWatches(watches, now)
	var got []string
	for _, w := range watches {
		got = append(got, w.cluster)
	}
	if want := []string{"drained", "overdue", "changed", "waits"}; !slices.Equal(got, want) {
		t.Errorf("the looks go %v, not %v", got, want)
	}
}
