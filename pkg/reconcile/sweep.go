package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// maxClusters is how many clusters one deployment can check within a quarter of an hour.
	maxClusters = 500
	// stalledAfter is how long a visit may take without one whole look before the cluster is to blame, and not the sweep's end.
	stalledAfter = 30 * time.Second
	// slowestVisit is the most that each target group adds to a rotation, which is while hooks take their full share of the calls.
	slowestVisit = 7 * time.Second
	// callsPerWatch is about how many calls a second it takes to watch a held hook.
	callsPerWatch = 1.0 / 6
	// When calls are short, hooks and visits share them in proportion to their workers.
	hookWorkers, visitWorkers = 3, 1
)

// newPace allows a third of an account's ELB rate: a burst of 40, and 10 a second.
func newPace() *rate.Limiter { return rate.NewLimiter(10.0/3, 40/3) }

// sweep is one run over the clusters. Three kinds of work go on side by side: heartbeats, looks
// at the clusters whose members can't wait, and visits, which check all of a cluster in its turn.
type sweep struct {
	*invocation
	start time.Time
	pace  *rate.Limiter
	// fleetFindings are about the deployment, and go in each cluster's status. behind are by cluster.
	fleetFindings []finding.Finding
	behind        map[string][]finding.Finding
	// staleAfter is longer than the sweeps should ever take to come back to a cluster.
	staleAfter time.Duration
	running    sync.WaitGroup
	// watching counts the clusters that are still to get a look at their members.
	watching       atomic.Int32
	schedule       schedule
	heartbeats     heartbeats
	heartbeatsLate atomic.Bool

	lock     sync.Mutex
	statuses map[string]statusItem
}

func (in *invocation) sweep(ctx context.Context) error {
	release, leaseErr := in.lease(ctx, store.SweepLease)
	if leaseErr == nil {
		defer release()
	}
	// The lease's holder may be dead, so nodes and hooks don't wait for it.
	leader := !errors.Is(leaseErr, store.ErrHeld)
	s := &sweep{
		invocation: in, start: time.Now(), pace: newPace(), staleAfter: 9 * time.Minute,
		statuses: map[string]statusItem{}, behind: map[string][]finding.Finding{},
	}
	ctx = awsclient.Paced(ctx, s.pace)
	found := in.survey(ctx)
	s.fleetFindings = found.findings(in.deployment)
	for _, j := range found.jobs {
		s.statuses[j.cluster] = j.before
		s.staleAfter += time.Duration(j.pools) * slowestVisit
	}
	watches := s.planWatches(found.jobs, store.Decode[schedule](found.items, scheduleKey))
	if leader && len(found.jobs) == 1 && !found.jobs[0].hookWaiting && !found.jobs[0].editWaiting {
		watches = nil // the one visit is about to do it
	}
	for _, w := range watches {
		s.reportBehind(w)
	}
	caughtUp, done := context.WithCancel(ctx)
	s.running.Go(func() { s.watchAll(ctx, watches, leader, done) })
	s.running.Go(func() { s.renewAll(ctx, found, caughtUp.Done()) })
	if leader {
		select {
		case <-caughtUp.Done():
		case <-time.After(firstLooks):
		}
		s.visitAll(ctx, inOrder(found.jobs))
	}
	s.running.Wait()
	if leader {
		s.saveOwnItems(found, watches)
	}
	if found.specsErr != nil {
		return fmt.Errorf("listing the specs: %w", found.specsErr)
	}
	if leader {
		s.logMetrics()
	}
	return nil
}

// saveOwnItems stores the schedule and the indexes. Each pass reports a table that is down.
func (s *sweep) saveOwnItems(found survey, watches []*watch) {
	if found.items == nil {
		return
	}
	_, scheduled := found.items[scheduleKey]
	err := s.saveSchedule(watches, scheduled)
	if found.specsErr == nil && found.fleet != nil {
		err = errors.Join(err, saveIndex(s, found.items, nodeIndexKey, newNodeIndex(found.groups, found.jobs)),
			saveIndex(s, found.items, balancerIndexKey, newBalancerIndex(s.statuses)))
	}
	if err != nil {
		s.log.Warn("the sweep's own items were not stored", "error", awsclient.Explain(err))
	}
}

// reportBehind records at once that a cluster's hooks are late, since no visit may get to it.
func (s *sweep) reportBehind(w *watch) {
	for _, f := range s.fallingBehind(w) {
		s.behind[w.cluster] = append(s.behind[w.cluster], f)
		s.recorder.Record(activity.Finding{Cluster: w.subject(), Finding: f})
	}
}

func (s *sweep) passes(ctx context.Context, jobs []job) (passes []*pass, queries []balancer.Query) {
	clusters := make([]string, len(jobs))
	for i, j := range jobs {
		clusters[i] = j.cluster
	}
	for i, r := range s.load(ctx, clusters...) {
		p := s.passFor(jobs[i], r)
		passes, queries = append(passes, p), append(queries, p.input().Query())
	}
	return passes, queries
}

func (s *sweep) passFor(j job, r clusterState) *pass {
	p := s.newPass(r)
	p.fingerprint, p.fleetFindings = j.fingerprint, slices.Concat(s.fleetFindings, s.behind[j.cluster])
	return p
}

// visitAll gives clusters a whole pass, in order, until the time or the calls run out. One that is not visited stays due.
func (s *sweep) visitAll(ctx context.Context, jobs []job) {
	workers := newWorkerLimit(s.pace, visitWorkers)
	start := func(p *pass, cat *awsclient.Catalog) {
		release := workers.acquire()
		s.running.Go(func() {
			defer release()
			s.visit(ctx, p, cat)
		})
	}
	for len(jobs) > 0 && ctx.Err() == nil && s.callsLeft() >= 2*callsPerPool {
		var batch []job
		if batch, jobs = nextBatch(jobs, s.callsLeft()-callsPerPool); len(batch) == 1 {
			start(s.passFor(batch[0], s.unloaded(batch[0].cluster)), nil)
			continue
		}
		passes, queries := s.passes(ctx, batch)
		cat := s.cloud.Catalog(ctx, queries...)
		for _, p := range passes {
			start(p, cat)
		}
	}
}

// callsLeft is how many ELB calls the visits can still count on, once the held hooks have had theirs.
func (s *sweep) callsLeft() float64 {
	seconds, held := time.Until(s.end).Seconds(), float64(s.watching.Load())
	calls := s.pace.Tokens() + seconds*float64(s.pace.Limit())
	return max(calls-held*(seconds*callsPerWatch+1), calls*visitWorkers/(hookWorkers+visitWorkers))
}

// visit takes the cluster's lease only if there is no shared catalog, or that shows something to do.
func (s *sweep) visit(ctx context.Context, p *pass, cat *awsclient.Catalog) {
	start := time.Now()
	var l look
	var enough bool
	if cat != nil {
		l, enough = p.quickCheck(ctx, cat)
	}
	var status statusItem
	var err error
	if enough {
		status, err = p.saveStatus(ctx, l)
	} else {
		status, err = p.converge(ctx)
	}
	// Without a status, nobody would know why, and the cluster would stay first in line in every sweep.
	if errors.Is(err, awsclient.ErrOutOfTime) && time.Since(start) > stalledAfter && p.spec.valid && !p.progressed {
		slow := awsclient.Failure{Resource: resource.Cluster.Named(p.Name), Err: fmt.Errorf("its reads took over %s, and did not end within the sweep", stalledAfter)}
		status, err = p.saveStatus(s.cleanup, look{memberLook: memberLook{failures: []awsclient.Failure{slow}}})
	}
	if err == nil {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.statuses[status.Cluster] = status
	}
}
