package sweep

import (
	"math"
	"slices"
	"time"
)

const (
	// WidePools is how many target groups make a cluster wide: a visit takes a large part of a sweep's calls.
	WidePools = batchSize / 2
	// maxInFlight is how many clusters with work in flight go before their turn, so that stuck ones can't starve the rest.
	maxInFlight = 5
	// maxInDoubt is how many clusters whose alarm may be out of date do so.
	maxInDoubt = 3
	// crowd is about how many looks one sweep has the calls for.
	crowd = 100
	// longestWithoutVisit ends a visit's wait for a crowd.
	longestWithoutVisit = 2 * time.Hour
	// The visits wait for the first round of looks, so that nodes come first: eachLook for each, within these bounds.
	firstLooks, eachLook, longestFirstLooks = 2 * time.Second, 300 * time.Millisecond, 7 * time.Second
	// slowestVisit is the most that each target group adds to a rotation, which is while looks take their full share of the calls.
	slowestVisit = 7 * time.Second
)

// StaleAfter is longer than the sweeps should ever take to come back to a cluster.
func (s Sweep) StaleAfter() time.Duration {
	longest := 9 * time.Minute
	for _, c := range s.Clusters {
		longest += time.Duration(c.Pools) * slowestVisit
	}
	return longest
}

// visits has a job for each cluster. All are due at once, so the queue keeps their order.
func (s Sweep) visits(clusters []Cluster, looks int) (visits []*job) {
	due := s.Start
	if looks > 0 {
		due = time.Now().Add(min(max(firstLooks, time.Duration(looks)*eachLook), longestFirstLooks))
	}
	if looks > crowd {
		clusters = slices.DeleteFunc(slices.Clone(clusters), s.looksWillDo)
	}
	for _, c := range s.inOrder(clusters) {
		visits = append(visits, &job{Cluster: c, kind: visit, notBefore: due})
	}
	return visits
}

// looksWillDo reports whether a cluster is rolling with no sign of trouble. In a crowd its visit waits, which leaves the calls to the rolls.
func (s Sweep) looksWillDo(c Cluster) bool {
	last := s.lastLook(c)
	sawNoneServe := last.Fingerprint != "" && last.Served.Before(last.At)
	return c.HookWaiting && !c.Edited && !c.AlarmInDoubt && !sawNoneServe && time.Since(c.Checked) < longestWithoutVisit
}

// rotated starts each minute at another place, which settles ties: with the table down, all clusters are equal.
// Steps of the golden ratio leave no wide gap, whatever the number of clusters and the schedule.
func rotated(clusters []Cluster, now time.Time) []Cluster {
	_, part := math.Modf(float64(now.Unix()/60) * math.Phi)
	start := int(part * float64(len(clusters)))
	return slices.Concat(clusters[start:], clusters[:start])
}

// inOrder puts edited specs first, then some clusters whose alarm is in doubt, then those that would soon be stale,
// then newly changed nodes, then some of the work in flight, then the longest unvisited.
// A wide cluster's work waits for its turn, since it would leave no calls for the rest.
func (s Sweep) inOrder(clusters []Cluster) []Cluster {
	soonStale := s.Start.Add(-s.StaleAfter() * 3 / 4)
	var edited, inDoubt, stale, changed, inFlight, rest, retired []Cluster
	for _, c := range slices.SortedStableFunc(slices.Values(clusters), func(a, b Cluster) int { return a.Checked.Compare(b.Checked) }) {
		switch {
		case c.Retired:
			retired = append(retired, c)
		case c.Edited:
			edited = append(edited, c)
		case c.AlarmInDoubt && c.Pools <= WidePools && len(inDoubt) < maxInDoubt:
			inDoubt = append(inDoubt, c)
		case !c.Checked.IsZero() && c.Checked.Before(soonStale) && s.lastLook(c).Served.Before(soonStale):
			stale = append(stale, c)
		case c.NodesChanged && !c.InFlight:
			changed = append(changed, c)
		case c.InFlight && c.Pools <= WidePools && len(inFlight) < maxInFlight:
			inFlight = append(inFlight, c)
		default:
			rest = append(rest, c)
		}
	}
	return slices.Concat(edited, inDoubt, stale, changed, inFlight, rest, retired)
}

// readAlone reports whether a visit is better without a batch. The cluster may be likely to need its lease, and so a second
// read, or be too large to share a batch; or it may lack something, and one missing name fails a whole batch.
func (c Cluster) readAlone() bool {
	return c.Edited || c.Incomplete || c.Pools == 0 || c.Pools > WidePools
}
