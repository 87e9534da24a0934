package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// mostClusters is how many clusters one deployment can check within a quarter of an hour.
	mostClusters = 500
	// batchSize is how many clusters share ELB's batched reads.
	batchSize = 20
	// callsPerPool is about what a quiet look costs for each target group, with the batches shared.
	callsPerPool = 4.3
	// A few clusters at once, so that one that hangs does not stop the rest.
	visitors, tenders = 3, 6
)

// newPace allows a third of an account's ELB rate: a burst of 40, and 10 a second.
func newPace() *rate.Limiter { return rate.NewLimiter(10.0/3, 40/3) }

// sweep is one run over the clusters.
type sweep struct {
	*invocation
	pace *rate.Limiter
	// fleetFindings are about the deployment, and go in each cluster's status.
	fleetFindings []finding.Finding
	slots         chan struct{}
	watchers      sync.WaitGroup

	lock     sync.Mutex
	statuses map[string]Status
}

func (in *invocation) sweep(ctx context.Context) error {
	give, leaseErr := in.lease(ctx, store.SweepLease)
	if leaseErr == nil {
		defer give()
	}
	s := &sweep{invocation: in, pace: newPace(), slots: make(chan struct{}, tenders), statuses: map[string]Status{}}
	ctx = cloud.Paced(ctx, s.pace)
	jobs, err := in.survey(ctx)
	if len(jobs) > mostClusters {
		s.fleetFindings = append(s.fleetFindings, finding.New(finding.TooManyClusters, "deployment/"+string(in.deployment),
			"it has more than %d clusters, so drift may stand for over 15 minutes", mostClusters))
	}
	for _, j := range jobs {
		s.statuses[j.cluster] = j.before.Status
	}
	// The lease's holder may be dead, so nodes and hooks don't wait for it.
	alone := !errors.Is(leaseErr, store.ErrHeld)
	s.tendAll(ctx, slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return !j.held && (!j.moved || alone && len(jobs) == 1) }), alone)
	if alone {
		s.visitAll(ctx, jobs)
	}
	s.watchers.Wait()
	if err != nil {
		return fmt.Errorf("listing the specs: %w", err)
	}
	if alone {
		s.logMetrics()
	}
	return nil
}

// tendAll sees to the membership of the clusters that can't wait for their turn, and leaves a watcher on each held hook.
func (s *sweep) tendAll(ctx context.Context, jobs []job, watch bool) {
	var first sync.WaitGroup
	for batch := range slices.Chunk(jobs, batchSize) {
		passes, queries := s.passes(ctx, batch)
		cat := s.cloud.Pools(ctx, queries...)
		for _, p := range passes {
			s.slots <- struct{}{}
			first.Add(1)
			s.watchers.Go(func() {
				l, cat, _ := p.tend(ctx, cat)
				<-s.slots
				first.Done()
				for watch && !l.plan.Next.IsZero() && s.sleepUntil(ctx, l.plan.Next) {
					s.slots <- struct{}{}
					p.again(ctx, cat)
					l, cat, _ = p.tend(ctx, cat)
					<-s.slots
				}
			})
		}
	}
	first.Wait()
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

func (s *sweep) passFor(j job, r records) *pass {
	p := s.newPass(r)
	p.fingerprint, p.fleetFindings = j.fingerprint, s.fleetFindings
	return p
}

// visitAll gives clusters a whole pass, in order, until the time or the calls run out.
func (s *sweep) visitAll(ctx context.Context, jobs []job) {
	var visits errgroup.Group
	visits.SetLimit(visitors)
	for len(jobs) > 0 && ctx.Err() == nil {
		batch := s.nextBatch(jobs)
		if len(batch) == 0 {
			break
		}
		jobs = jobs[len(batch):]
		if len(batch) == 1 {
			p := s.passFor(batch[0], s.unread(batch[0].cluster))
			visits.Go(func() error { return s.record(p.converge(ctx)) })
			continue
		}
		passes, queries := s.passes(ctx, batch)
		cat := s.cloud.Catalog(ctx, queries...)
		for _, p := range passes {
			visits.Go(func() error {
				if l, enough := p.screen(ctx, cat); enough {
					return s.record(p.conclude(ctx, l))
				}
				return s.record(p.converge(ctx))
			})
		}
	}
	_ = visits.Wait() // a cluster that was not visited stays due
}

// nextBatch takes as many clusters as the calls that are left can check. One that
// is sure to need its lease goes alone, as does one too large to read twice.
func (s *sweep) nextBatch(jobs []job) []job {
	calls := s.pace.Tokens() + time.Until(s.end).Seconds()*float64(s.pace.Limit())
	if calls < 2*callsPerPool {
		return nil
	}
	solo := func(j job) bool { return j.edited || j.pools == 0 || j.pools > batchSize/2 }
	calls -= visitors * callsPerPool / 2 // the visits under way
	n := 1
	for ; n < min(len(jobs), batchSize) && !solo(jobs[0]) && !solo(jobs[n]); n++ {
		if calls -= float64(jobs[n-1].pools) * callsPerPool; calls < float64(jobs[n].pools)*callsPerPool {
			break
		}
	}
	return jobs[:n]
}

func (s *sweep) record(status stored, err error) error {
	if err == nil {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.statuses[status.Cluster] = status.Status
	}
	return err
}
