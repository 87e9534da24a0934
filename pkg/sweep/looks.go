package sweep

import (
	"context"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
)

const (
	// A cluster that only waits is due this long after its last look. Calls that are left over bring the next sooner.
	healthPatience, drainPatience = time.Minute, 10 * time.Minute
	// usualStep is how long most node steps take, their delivery included.
	usualStep = 13 * time.Second
	// lookLate is how long a cluster with a waiting hook may go without a look before Fairlead is behind.
	// In a crowd it is slowestTurn for each cluster in the queue: a turn takes up to four looks, since steps are followed up at once.
	lookLate, slowestTurn = 15 * time.Minute, 4 * time.Second
	// drainLag is how long after its delay ELB may go on showing a target as draining.
	drainLag = 10 * time.Second
	// lastLookBefore is how long before the sweep's end a held hook gets a look, since the next sweep is 10 s away.
	lastLookBefore = 3 * time.Second
	// maxNodesChanged is how many clusters whose nodes have changed, with no hook waiting, get a look in one sweep.
	maxNodesChanged = 40
)

// LastLook is what is remembered of a cluster's looks.
type LastLook struct {
	// At is when its nodes were last read, or first waited to be.
	At time.Time `json:"at"`
	// Fingerprint is that of the nodes for which all was last done.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Served is the last time that a look saw healthy nodes.
	Served time.Time `json:"served,omitzero"`
	// InStep means that a step was running, whose result goes stale unless a look soon acts on it.
	InStep bool `json:"inStep,omitempty"`
}

// Seen is the outcome of a look.
type Seen struct {
	// Next is when to look again; zero if the next sweep is soon enough.
	Next time.Time
	// Read means that AWS answered, in time and unthrottled. If not, all that follows is ignored.
	Read bool
	// Synced means that no read and no write failed. Serving means that a node is healthy.
	Synced, Serving bool
	// Renewed are the hooks that had a heartbeat, or that the plan chose to send none.
	Renewed []plan.LifecycleAction
	Drains  Drains
	// AwaitStep is set while a step runs. It makes no ELB call, and reports whether a step ended before ctx did.
	AwaitStep func(context.Context) bool
}

// looks has a job for each cluster whose nodes can't wait for its visit. rest are the other clusters that have changed since their visits.
func (s Sweep) looks(clusters []Cluster) (looks []*job, rest map[string]LastLook) {
	rest = map[string]LastLook{}
	unhooked := 0
	for _, c := range clusters {
		last := s.lastLook(c)
		switch {
		case c.HookWaiting:
		case !c.NodesChanged:
			continue
		case last.Fingerprint == c.Fingerprint, unhooked == maxNodesChanged:
			rest[c.Name] = LastLook{At: s.Start, Fingerprint: last.Fingerprint, Served: last.Served}
			continue
		default:
			unhooked++
		}
		looks = append(looks, &job{Cluster: c, kind: look, last: last, notBefore: s.Start})
	}
	return looks, rest
}

func (s Sweep) lastLook(c Cluster) LastLook {
	if last, known := s.Before.Looks[c.Name]; known {
		return last
	}
	return LastLook{At: s.Start}
}

// lookDue is when the cluster's next look should have started, however short calls are. A cluster
// that has waited long comes to be due before a new change, so a steady stream of changes starves nobody.
func (j *job) lookDue(now time.Time) time.Time {
	switch drainEnd := j.Drains.End; {
	case j.last.InStep:
		return time.Time{}
	case j.last.Fingerprint != j.Fingerprint, !now.Before(drainEnd) && j.last.At.Before(drainEnd.Add(drainLag)):
		return j.last.At
	case now.Before(drainEnd) && j.Drains.Only:
		return j.last.At.Add(drainPatience)
	}
	return j.last.At.Add(healthPatience)
}

// noteLook remembers a look, and works out when to take the next. notBefore is zero if none is wanted.
func (j *job) noteLook(seen Seen, now, sweepEnd time.Time) {
	if seen.Read {
		j.Drains, j.last.At, j.last.InStep = seen.Drains, now, seen.AwaitStep != nil
		if seen.Serving {
			j.last.Served = now
		}
		if seen.Synced {
			j.last.Fingerprint = j.Fingerprint
		}
	}
	j.notBefore = seen.Next
	if j.Drains.End.After(now) && j.Drains.End.Before(j.notBefore) {
		j.notBefore = j.Drains.End
	}
	if last := sweepEnd.Add(-lastLookBefore); j.notBefore.After(last) && now.Before(last) && !j.last.InStep {
		j.notBefore = last
	}
}

// Behind has a finding for each of a cluster's hooks that earlier sweeps did not get to.
func (s Sweep) Behind(c Cluster) (findings []finding.Finding) {
	late := max(lookLate, (time.Duration(len(s.Before.Looks)) * slowestTurn).Truncate(time.Minute))
	for _, hook := range c.Hooks {
		switch renewed, known := s.Before.Renewed[hook.String()]; {
		case known && s.Start.Sub(renewed) >= renewLate:
			findings = append(findings, finding.New(finding.FallingBehind, hook.Resource(), "it has had no heartbeat for over %s, and times out soon", renewLate))
		case s.Start.Sub(s.lastLook(c).At) >= late:
			findings = append(findings, finding.New(finding.FallingBehind, hook.Resource(), "no sweep has had the calls to look at it for over %s", late))
		}
	}
	return findings
}
