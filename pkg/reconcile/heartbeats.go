package reconcile

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/plan"
)

const (
	// renewAfter lets a hook, which times out after five minutes, outlast one sweep that does not run.
	renewAfter = 150 * time.Second
	// renewLate is an age that a hook reaches only if its renewal was missed.
	renewLate = 220 * time.Second
	// renewFrom gives the looks a start. A few clusters have all had theirs by then, and need nothing more.
	renewFrom = 5 * time.Second
	// Heartbeats are spread over renewWithin, and at most renewSpacing apart.
	renewWithin, renewSpacing = 35 * time.Second, 100 * time.Millisecond
	renewWorkers              = 6
)

// heartbeats keeps hooks alive in the clusters that the sweep has no calls to look at. It reads nothing from ELB.
// Where a look is had, the planner decides whether a hook is renewed, so a wait still ends at its bound.
type heartbeats struct {
	lock sync.Mutex
	// renewed is when each waiting hook last had a heartbeat, or a look that chose to send none.
	renewed map[string]time.Time
}

func (h *heartbeats) at(hook plan.LifecycleAction) time.Time {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.renewed[hook.String()]
}

func (h *heartbeats) set(hook plan.LifecycleAction) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.renewed[hook.String()] = time.Now()
}

// lookedAt counts a look as the hooks' renewal, even if its plan sent no heartbeat, but for those whose heartbeat or release failed.
// A pass sends each heartbeat once, so its later looks renew nothing.
func (h *heartbeats) lookedAt(p *pass, hooks []plan.LifecycleAction, sweepStart time.Time) {
	failed := map[string]bool{}
	for change, err := range p.tried {
		failed[change.Resource] = failed[change.Resource] || err != nil
	}
	for _, hook := range hooks {
		if !failed[hook.String()] && h.at(hook).Before(sweepStart) {
			h.set(hook)
		}
	}
}

// renewAll sends the heartbeats that are due, the oldest first.
func (s *sweep) renewAll(ctx context.Context, found survey, caughtUp <-chan struct{}) {
	type renewal struct {
		cluster activity.Cluster
		hook    plan.LifecycleAction
	}
	select {
	case <-caughtUp:
	case <-time.After(renewFrom):
	}
	isDue := func(hook plan.LifecycleAction) bool { return s.start.Sub(s.heartbeats.at(hook)) >= renewAfter }
	var due []renewal
	for _, j := range found.jobs {
		for _, hook := range j.hooks {
			if isDue(hook) && (found.fleet == nil || found.fleet.Offered(hook)) {
				due = append(due, renewal{j.subject(), hook})
			}
		}
	}
	// A hook that no sweep has seen before is most likely new, and has longer left than any other that is due.
	renewed := func(r renewal) time.Time { return cmp.Or(s.heartbeats.at(r.hook), s.start) }
	slices.SortStableFunc(due, func(a, b renewal) int { return renewed(a).Compare(renewed(b)) })
	defer s.heartbeatsLate.Store(false)
	busy, start := make(chan struct{}, renewWorkers), time.Now()
	for i, r := range due {
		planned := start.Add(time.Duration(i) * min(renewSpacing, renewWithin/time.Duration(len(due))))
		if !s.sleepUntil(ctx, planned) {
			return
		}
		s.heartbeatsLate.Store(time.Since(planned) > 2*time.Second)
		if isDue(r.hook) {
			busy <- struct{}{}
			s.running.Go(func() {
				s.renew(ctx, r.cluster, plan.Heartbeat{LifecycleAction: r.hook})
				<-busy
			})
		}
	}
}

// renew sends one heartbeat, and goes on trying for as long as it is throttled.
func (s *sweep) renew(ctx context.Context, cluster activity.Cluster, a plan.Heartbeat) {
	err := s.cloud.ApplyMember(ctx, a)
	for awsclient.Throttled(err) && s.sleep(ctx, time.Second) {
		err = s.cloud.ApplyMember(ctx, a)
	}
	record := actionRecord(cluster, a, err)
	if record.Result != activity.Failed {
		s.heartbeats.set(a.LifecycleAction)
	}
	s.recorder.Record(record)
}
