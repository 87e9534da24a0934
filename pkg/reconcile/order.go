package reconcile

import (
	"math"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/serving"
)

const (
	// maxInFlight is how many clusters with work in flight go before their turn, so that stuck ones can't starve the rest.
	maxInFlight = 5
	// maxInDoubt is how many clusters whose alarm may be out of date are checked again at once.
	maxInDoubt = 3
	// batchSize is how many clusters share ELB's batched reads.
	batchSize = 20
	// callsPerPool is about what a quiet look costs for each target group, with the batches shared.
	callsPerPool = 4.3
)

// rotated starts each minute at another place, which settles ties: with the table down, all clusters are equal.
// Steps of the golden ratio leave no wide gap, whatever the number of clusters and the schedule.
func rotated(jobs []job, now time.Time) []job {
	_, part := math.Modf(float64(now.Unix()/60) * math.Phi)
	start := int(part * float64(len(jobs)))
	return slices.Concat(jobs[start:], jobs[:start])
}

// alarmInDoubt reports whether the last check raises an alarm that another may end: it gave no verdict,
// or a critical finding in the middle of a change. In a large roll, the cluster's turn can be an hour away.
func (j job) alarmInDoubt() bool {
	return j.before.Served && j.before.Verdict == serving.Unknown || j.before.InFlight && j.before.criticalFindings() > 0
}

// inOrder puts edited specs first, then some clusters whose alarm is in doubt, then newly changed
// nodes, then some of the work in flight, then the longest unvisited.
// A wide cluster's work waits for its turn, since it would leave no calls for the rest.
func inOrder(jobs []job) []job {
	jobs = slices.SortedStableFunc(slices.Values(jobs), func(a, b job) int { return a.before.Checked.Compare(b.before.Checked) })
	var edited, inDoubt, moved, inFlight, rest, retired []job
	for _, j := range jobs {
		// A cluster that only events have got to has no fingerprint, without which a lost one would go unseen.
		unsettled := j.before.InFlight || j.fingerprint != "" && j.before.Fingerprint == ""
		switch {
		case j.retired:
			retired = append(retired, j)
		case j.specEdited:
			edited = append(edited, j)
		case j.alarmInDoubt() && j.pools <= widePools && len(inDoubt) < maxInDoubt:
			inDoubt = append(inDoubt, j)
		case j.nodesChanged && !j.before.InFlight:
			moved = append(moved, j)
		case unsettled && j.pools <= widePools && len(inFlight) < maxInFlight:
			inFlight = append(inFlight, j)
		default:
			rest = append(rest, j)
		}
	}
	return slices.Concat(edited, inDoubt, moved, inFlight, rest, retired)
}

// readAlone reports whether a cluster is better read alone. It may be likely to need its lease, and so a second
// read, or too large to share a batch; or it may lack something, and one missing name fails a whole batch.
func (j job) readAlone() bool {
	incomplete := !j.before.Checked.IsZero() && (!j.before.Converged || len(j.before.Balancers) < j.balancers)
	return j.specEdited || incomplete || j.pools == 0 || j.pools > widePools
}

// nextBatch takes the first cluster, and as many that can share its reads as some calls will check.
func nextBatch(jobs []job, calls float64) (batch, rest []job) {
	if jobs[0].readAlone() {
		return jobs[:1], jobs[1:]
	}
	for i, j := range jobs {
		if j.readAlone() {
			rest = append(rest, j)
			continue
		}
		if calls -= float64(j.pools) * callsPerPool; i > 0 && (calls < 0 || len(batch) == batchSize) {
			return batch, append(rest, jobs[i:]...)
		}
		batch = append(batch, j)
	}
	return batch, rest
}
