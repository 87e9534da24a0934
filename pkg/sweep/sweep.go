// Package sweep decides which cluster is next. It calls nothing in AWS: its caller does the [Work].
//
// A sweep has one queue, ordered by when each job should have started, and two kinds of job:
//
//	a look    syncs the nodes of a cluster that can't wait: a hook holds a node, or one has changed. It is repeated while a hook waits
//	a visit   checks all of a cluster. Each cluster is due one, and a large fleet gets them in rotation
//
// Both share a third of the account's ELB rate. Beside the queue, heartbeats keep alive the hooks that no look gets to.
//
//	looks.go       which clusters get a look, and by when
//	visits.go      the order of the visits
//	queue.go       starts the jobs, as workers and calls allow
//	heartbeats.go  renews hooks
package sweep

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/fairlead/fairlead/pkg/plan"
)

// NewPace allows a third of an account's ELB rate, which is a burst of 40, and 10 a second.
func NewPace() *rate.Limiter { return rate.NewLimiter(10.0/3, 40/3) }

// Cluster is what a sweep knows of a cluster before it makes any ELB call.
type Cluster struct {
	Name string
	// Pools is about how many target groups a look must read.
	Pools int
	// Fingerprint is a digest of its nodes' states. NodesChanged means that its last visit saw another.
	Fingerprint  string
	NodesChanged bool
	// HookWaiting is also set while a terminated node's member is being evicted. Hooks are those to keep alive.
	HookWaiting bool
	Hooks       []plan.LifecycleAction
	Drains      Drains

	// Checked is when it was last visited.
	Checked time.Time
	// Edited means that its spec has been stored since then.
	Edited bool
	// InFlight means that another visit is likely to find something to do, and AlarmInDoubt that it may end an alarm.
	InFlight, AlarmInDoubt bool
	// Incomplete means that it lacked something, or that more than its nodes had yet to converge.
	Incomplete bool
	// Retired means that it was released or torn down, and lacks only a status that says so.
	Retired bool
}

// Drains is when the first of a cluster's drains is due to end, or zero. Only means that nothing else is expected before then.
type Drains struct {
	End  time.Time
	Only bool
}

// Work is what a sweep has done. Its methods are called side by side.
type Work interface {
	// LoadLooks and LoadVisits make the reads that some clusters can share. A cluster is in at most one call of each, before its jobs.
	LoadLooks(ctx context.Context, clusters []string)
	LoadVisits(ctx context.Context, clusters []string)
	Look(ctx context.Context, cluster string) Seen
	// Visit may come without a LoadVisits, for a cluster that is better read alone. It reports whether it has left a step running.
	Visit(ctx context.Context, cluster string) (inStep bool)
	// Renew sends a heartbeat, and reports whether the hook needs no other for now.
	Renew(ctx context.Context, cluster string, hook plan.LifecycleAction) bool
}

// Memory is what one sweep tells the next, so that work for which there were no calls comes first next time.
// It is stored. Without it, all clusters are equally due.
type Memory struct {
	// Looks is by cluster.
	Looks map[string]LastLook `json:"looks,omitempty"`
	// Renewed is by hook: see heartbeats.
	Renewed map[string]time.Time `json:"renewed,omitempty"`
}

// WorthStoring is true while hooks wait, or many clusters have changed.
func (m Memory) WorthStoring() bool { return len(m.Renewed) > 0 || len(m.Looks) > batchSize }

// With adds the heartbeats of a sweep that ran at the same time, as two do when a burst of events has delayed the first.
func (m Memory) With(other Memory) Memory {
	m.Renewed = maps.Clone(m.Renewed)
	for hook, at := range m.Renewed {
		if other.Renewed[hook].After(at) {
			m.Renewed[hook] = other.Renewed[hook]
		}
	}
	return m
}

// Sweep is one run over the clusters.
type Sweep struct {
	Start, End time.Time
	Pace       *rate.Limiter
	Clusters   []Cluster
	Before     Memory
	// Leader is false while another sweep holds the lease. That one may be dead, so each cluster that can't wait still gets one look.
	Leader bool
}

// Run works until nothing is left to do, or until ctx ends, which it must by s.End. It returns what to tell the next sweep.
func (s Sweep) Run(ctx context.Context, work Work) Memory {
	clusters := rotated(s.Clusters, s.Start)
	looks, remembered := s.looks(clusters)
	q := queue{Sweep: s, work: work, heartbeats: newHeartbeats(s), jobs: slices.Clone(looks)}
	if s.Leader {
		q.jobs = append(q.jobs, s.visits(clusters, len(looks))...)
	}
	var beside sync.WaitGroup
	beside.Go(func() { q.heartbeats.renewAll(ctx, clusters, work) })
	q.run(ctx)
	beside.Wait()
	for _, j := range looks {
		remembered[j.Name] = j.last
	}
	return Memory{Looks: remembered, Renewed: q.heartbeats.remember(clusters)}
}

// sleepUntil reports false if ctx ends first.
func sleepUntil(ctx context.Context, at time.Time) bool {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(at)):
	}
	return ctx.Err() == nil
}
