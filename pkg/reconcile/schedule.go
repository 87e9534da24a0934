package reconcile

import (
	"cmp"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// scheduleKey, like each item that is about no one cluster, ends with the separator.
	scheduleKey store.Key = "schedule#"
	// lookLate is how long a cluster with a waiting hook may go without a look before Fairlead is behind.
	lookLate = 15 * time.Minute
	// maxNodesChanged is how many clusters whose nodes have changed, with no hook waiting, one sweep syncs before their turn.
	maxNodesChanged = 40
)

// schedule is what one sweep tells the next about the clusters that it watched, so that
// work for which there were no calls comes first next time. Without it, all are equally due.
type schedule struct {
	Looks map[string]lastLook `json:"looks,omitempty"`
	// Renewed is by hook: see heartbeats.
	Renewed map[string]time.Time `json:"renewed,omitempty"`
}

// lastLook is when a cluster's members were last synced, or first waited to be, and the fingerprint of the nodes that were seen to.
type lastLook struct {
	At          time.Time `json:"at"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	// Served is the last time that a look saw healthy nodes.
	Served time.Time `json:"served,omitzero"`
	// InStep means that a node step has been sent, whose result goes stale unless a look soon acts on it.
	InStep bool `json:"inStep,omitempty"`
}

// planWatches picks the clusters whose members can't wait for their turn.
func (s *sweep) planWatches(jobs []job, before schedule) (watches []*watch) {
	s.heartbeats.renewed, s.schedule.Looks = map[string]time.Time{}, map[string]lastLook{}
	unhooked := 0
	for _, j := range jobs {
		last, known := before.Looks[j.cluster]
		if !known {
			last = lastLook{At: s.start}
		}
		for _, hook := range j.hooks {
			if at, known := before.Renewed[hook.String()]; known {
				s.heartbeats.renewed[hook.String()] = at
			}
		}
		switch {
		case j.hookWaiting:
		case !j.nodesChanged:
			continue
		case last.Fingerprint == j.fingerprint: // an earlier sweep has synced them, and the visit can wait
			s.schedule.Looks[j.cluster] = lastLook{At: s.start, Fingerprint: last.Fingerprint, Served: last.Served}
			continue
		case unhooked == maxNodesChanged:
			continue
		default:
			unhooked++
		}
		watches = append(watches, &watch{job: j, lastLook: last, due: s.start, drainEnd: j.drainEnd, onlyDrains: j.onlyDrains})
	}
	return watches
}

// fallingBehind is the finding for a cluster whose hooks earlier sweeps did not get to, if it is one.
func (s *sweep) fallingBehind(w *watch) (findings []finding.Finding) {
	for _, hook := range w.hooks {
		switch renewed := s.heartbeats.at(hook); {
		case !renewed.IsZero() && s.start.Sub(renewed) >= renewLate:
			findings = append(findings, finding.New(finding.FallingBehind, hook.String(), "it has had no heartbeat for over %s, and times out soon", renewLate))
		case s.start.Sub(w.At) >= lookLate:
			findings = append(findings, finding.New(finding.FallingBehind, hook.String(), "no sweep has had the calls to look at it for over %s", lookLate))
		}
	}
	return findings
}

// saveSchedule stores the schedule while hooks wait or many clusters have changed, and removes it afterwards.
func (s *sweep) saveSchedule(watches []*watch, stored bool) error {
	s.schedule.Renewed = s.heartbeats.renewed
	for _, w := range watches {
		s.schedule.Looks[w.cluster] = w.lastLook
		for _, hook := range w.hooks {
			// A new hook whose first heartbeat failed stays due, and is late if the next sweep fails too.
			s.schedule.Renewed[hook.String()] = cmp.Or(s.schedule.Renewed[hook.String()], s.start.Add(-renewAfter))
		}
	}
	switch {
	case len(s.schedule.Renewed) > 0 || len(s.schedule.Looks) > batchSize:
		return store.Save(s.cleanup, s.store, scheduleKey, s.schedule, s.start)
	case stored:
		return s.store.Delete(s.cleanup, scheduleKey)
	}
	return nil
}
