package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/plan"
)

const (
	// drainLag is how long after its delay ELB may go on showing a target as draining.
	drainLag = 10 * time.Second
	// lastLookBefore is how long before the sweep's end a held hook gets a look, since the next sweep is 10 s away.
	lastLookBefore = 3 * time.Second
	// overdueAfter keeps a steady stream of changes from starving the clusters that only wait.
	overdueAfter = 7 * time.Minute
	// usualStep is how long most node steps take, their delivery included.
	usualStep = 12 * time.Second
	// firstLooks is how long the visits wait for the watched clusters to have had a look each.
	firstLooks = 2 * time.Second
)

// urgency orders the looks at watched clusters. When calls are short, the later kinds wait.
type urgency int

const (
	// drainEnded is a cluster with a node that should now be free to go, or whose step has only just been started.
	drainEnded urgency = iota
	// overdue is one that has had no look for overdueAfter, whatever it waits for.
	overdue
	// nodesChanged is one in which a node may need to be registered or drained.
	nodesChanged
	// waiting is one that waits for a node to turn healthy, which may happen at any moment.
	waiting
	// draining is one that waits only for a drain that is not yet due to end.
	draining
)

// watch is a cluster whose members can't wait for its turn: a hook holds one, or one has changed.
// Only the sweep's watchAll touches it, or the look that this has started.
type watch struct {
	job
	lastLook
	// due is when the next look is wanted, and drainEnd is when a drain should be over.
	due, drainEnd time.Time
	// onlyDrains means that nothing else is awaited.
	onlyDrains bool
	// pass and catalog are loaded for the first look, and kept for the rest of the sweep.
	pass    *pass
	catalog *awsclient.Catalog
	looks   int
}

func (w *watch) urgency(now time.Time) urgency {
	switch {
	case w.InStep, !w.drainEnd.IsZero() && !now.Before(w.drainEnd) && w.At.Before(w.drainEnd.Add(drainLag)):
		return drainEnded
	case now.Sub(w.At) >= overdueAfter:
		return overdue
	case w.Fingerprint != w.fingerprint:
		return nodesChanged
	case w.onlyDrains && now.Before(w.drainEnd):
		return draining
	}
	return waiting
}

// sortWatches puts first those that are due, the most urgent first, and of those the one that has waited longest for a look.
func sortWatches(watches []*watch, now time.Time) {
	slices.SortStableFunc(watches, func(a, b *watch) int {
		if a.due.After(now) || b.due.After(now) {
			return a.due.Compare(b.due)
		}
		return cmp.Or(cmp.Compare(a.urgency(now), b.urgency(now)), a.At.Compare(b.At))
	})
}

// watchAll looks at the clusters' members, the most urgent first, for as long as any has a hook to watch.
// If repeat is false, each gets one look. It calls caughtUp once all have had a first.
func (s *sweep) watchAll(ctx context.Context, watches []*watch, repeat bool, caughtUp func()) {
	defer caughtUp()
	workers, finished := newWorkerLimit(s.pace, hookWorkers), make(chan *watch, len(watches))
	queue, unseen := slices.Clone(watches), len(watches)
	s.watching.Store(int32(len(watches)))
	requeue := func(w *watch) {
		if w.looks == 1 {
			if unseen--; unseen == 0 {
				caughtUp()
			}
		}
		if repeat && !w.due.IsZero() && w.due.Before(s.end) {
			queue = append(queue, w)
		} else {
			s.watching.Add(-1)
		}
	}
	for s.watching.Load() > 0 && ctx.Err() == nil {
		if pause := s.untilNextLook(queue); pause > 0 {
			select {
			case w := <-finished:
				requeue(w)
			case <-time.After(pause):
			case <-ctx.Done():
			}
			continue
		}
		release := workers.acquire()
		for len(finished) > 0 {
			requeue(<-finished)
		}
		sortWatches(queue, time.Now())
		w := queue[0]
		if w.pass == nil {
			s.loadWatches(ctx, queue)
		}
		queue = queue[1:]
		s.running.Go(func() {
			if ctx.Err() == nil {
				s.lookAtWatch(ctx, w)
			}
			release()
			finished <- w
		})
	}
}

// untilNextLook is how long to wait before a look is started.
func (s *sweep) untilNextLook(queue []*watch) time.Duration {
	if len(queue) == 0 {
		return time.Minute
	}
	sortWatches(queue, time.Now())
	// Each look reads Auto Scaling too, and heartbeats need that rate more.
	if s.heartbeatsLate.Load() && queue[0].urgency(time.Now()) >= waiting {
		return time.Second
	}
	return time.Until(queue[0].due)
}

// loadWatches loads the first clusters in the queue that are not yet loaded, so that they share ELB's batched reads.
func (s *sweep) loadWatches(ctx context.Context, queue []*watch) {
	var batch []*watch
	var jobs []job
	pools := 0
	for _, w := range queue {
		if w.pass == nil && (len(batch) == 0 || pools+w.pools <= batchSize) && len(batch) < batchSize {
			batch, jobs, pools = append(batch, w), append(jobs, w.job), pools+w.pools
		}
	}
	passes, queries := s.passes(ctx, jobs)
	catalog := s.cloud.Pools(ctx, queries...)
	for i, w := range batch {
		w.pass, w.catalog = passes[i], catalog
	}
}

// lookAtWatch syncs a cluster's members, and works out when to look again.
func (s *sweep) lookAtWatch(ctx context.Context, w *watch) {
	p := w.pass
	if w.looks++; w.looks > 1 {
		p.prepareRetry(ctx, w.catalog)
	}
	l, catalog, _ := p.syncMembers(ctx, w.catalog)
	w.catalog, w.due = catalog, s.nextLook(l.plan.Next)
	if outOfTime(ctx, l.failures) {
		return
	}
	if !l.throttled() && p.parametersErr == nil {
		s.heartbeats.lookedAt(p, l.hooksSeen(w.hooks), s.start)
		if w.At = time.Now(); l.plan.Capacity.Healthy > 0 {
			w.Served = w.At
		}
	}
	if len(l.failures) == 0 && len(writeFindings(p, l.plan.Actions)) == 0 {
		w.Fingerprint = w.fingerprint
	}
	hooks := l.plan.Records.OpenHooks(s.deployment)
	w.drainEnd, w.onlyDrains = l.plan.Records.NextDrainEnd(hooks, l.Spec.Nodes)
	// A step that keeps failing is looked at less often, and so loses its place.
	w.InStep = (w.InStep || plan.Has[plan.RunStep](l.plan.Actions)) && len(l.plan.Needs.CommandsOn) > 0 && time.Until(l.plan.Next) < usualStep
	if w.InStep && !w.due.IsZero() && s.watching.Load() > batchSize { // calls are short, so none is spent on a step that still runs
		w.due = time.Now().Add(usualStep)
	}
	if w.drainEnd.After(time.Now()) && w.drainEnd.Before(w.due) {
		w.due = w.drainEnd
	}
}

// hooksSeen are those of the hooks that the look's plan could have renewed. If the groups were not read, it knew only of the recorded ones.
func (l memberLook) hooksSeen(hooks []plan.LifecycleAction) []plan.LifecycleAction {
	if l.Snapshot.Groups.OK {
		return hooks
	}
	return l.Records.Value.OpenHooks(l.Cluster.Deployment)
}

// nextLook brings forward a look that would fall after the sweep's last. A hundredth of its lateness stays, to keep such looks in their order.
func (s *sweep) nextLook(wanted time.Time) time.Time {
	if last := s.end.Add(-lastLookBefore); wanted.After(last) && time.Until(last) > 0 {
		return last.Add(wanted.Sub(last) / 100)
	}
	return wanted
}
