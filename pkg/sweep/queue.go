package sweep

import (
	"context"
	"slices"
	"time"
)

type kind int

const (
	look kind = iota
	visit
	kinds
)

// workers is how many jobs of each kind run at once: more would only wait for their calls.
// So when calls are short, looks get three quarters of them.
var workers = [kinds]int{look: 3, visit: 1}

const (
	// batchSize is how many target groups share ELB's batched reads.
	batchSize = 20
	// callsPerPool is about what a quiet visit costs for each target group, with the batches shared.
	callsPerPool = 4.3
	// lookRate is about how many calls a second it takes to watch a held hook.
	lookRate = 1.0 / 6
	// startSpacing spreads the jobs' calls to the services that are not paced.
	startSpacing = 20 * time.Millisecond
	// spareAfter is how long the queue waits for a worker before it checks whether ELB calls are going unused.
	spareAfter = 200 * time.Millisecond
)

// job is a look or a visit. Only the queue's own goroutine changes it.
type job struct {
	Cluster
	kind      kind
	notBefore time.Time
	// loaded means that it has been in a batch, whose reads it shares.
	loaded bool
	last   LastLook
}

// due orders the queue: of the jobs that may start, the one that is due earliest goes first.
func (j *job) due(now time.Time) time.Time {
	if j.kind == look {
		return j.lookDue(now)
	}
	return j.notBefore
}

func (j *job) awaitsBatch() bool { return !j.loaded && (j.kind == look || !j.readAlone()) }

// queue runs the jobs. One that is under way is not in jobs.
type queue struct {
	Sweep
	work       Work
	heartbeats *heartbeats
	jobs       []*job
	// busy counts the workers that are taken, and loading is set while one loads a batch, which the rest of its kind wait for.
	busy    [kinds]int
	loading [kinds]bool
	// underWay counts the goroutines. Each ends by sending what the queue should do next to finished.
	underWay  int
	finished  chan func()
	lastStart time.Time
}

func (q *queue) run(ctx context.Context) {
	q.finished = make(chan func())
	for ctx.Err() == nil && len(q.jobs)+q.underWay > 0 {
		j, pause := q.next(time.Now())
		if j != nil {
			q.start(ctx, j)
			continue
		}
		select {
		case then := <-q.finished:
			then()
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	for q.underWay > 0 {
		(<-q.finished)()
	}
}

// next picks the job to start now, or else says how long to wait.
func (q *queue) next(now time.Time) (first *job, pause time.Duration) {
	idle := now.Sub(q.lastStart)
	if idle < startSpacing {
		return nil, startSpacing - idle
	}
	// A job that hangs makes no calls, so another may start beside it whenever calls are going spare.
	spare := idle >= spareAfter && q.Pace.TokensAt(now) >= 1
	pause = time.Minute
	for _, j := range q.jobs {
		switch {
		case j.notBefore.After(now):
			pause = min(pause, j.notBefore.Sub(now))
		case q.loading[j.kind]:
		case q.busy[j.kind] >= workers[j.kind] && !spare:
			pause = min(pause, spareAfter)
		case first == nil || j.due(now).Before(first.due(now)):
			first = j
		}
	}
	return first, pause
}

func (q *queue) start(ctx context.Context, j *job) {
	switch q.lastStart = time.Now(); {
	case j.kind == visit && !j.loaded && q.callsForVisits() < 2*callsPerPool:
		// A cluster that is not visited stays due.
		q.jobs = slices.DeleteFunc(q.jobs, func(other *job) bool { return other.kind == visit && !other.loaded })
	case j.awaitsBatch():
		q.load(ctx, j)
	case j.kind == visit:
		q.remove(j)
		var inStep bool
		q.onWorker(visit, func() { inStep = q.work.Visit(ctx, j.Name) }, func() { q.afterVisit(j, inStep) })
	default:
		q.remove(j)
		var seen Seen
		q.onWorker(look, func() { seen = q.work.Look(ctx, j.Name) }, func() { q.afterLook(ctx, j, seen) })
	}
}

// afterVisit has the cluster's next look follow up a step that the visit has sent.
func (q *queue) afterVisit(visited *job, inStep bool) {
	for _, j := range q.jobs {
		if inStep && j.kind == look && j.Name == visited.Name && !j.last.InStep {
			j.last.InStep, j.notBefore = true, time.Now().Add(usualStep)
		}
	}
}

// afterLook puts the job back in the queue if another look is wanted. While a step runs, it first waits for that, on no worker.
func (q *queue) afterLook(ctx context.Context, j *job, seen Seen) {
	j.noteLook(seen, time.Now(), q.End)
	if seen.Read {
		q.heartbeats.note(seen.Renewed...)
	}
	if !q.Leader || j.notBefore.IsZero() {
		return
	}
	var stepEnded bool
	requeue := func() {
		if stepEnded {
			j.notBefore = time.Now()
		}
		if j.notBefore.Before(q.End) {
			q.jobs = append(q.jobs, j)
		}
	}
	switch {
	case !seen.Read || seen.AwaitStep == nil:
		requeue()
	case q.looksWaiting() > batchSize: // Run Command's calls are short too, so none is spent on a step that still runs
		j.notBefore = time.Now().Add(usualStep)
		requeue()
	default:
		wait, cancel := context.WithDeadline(ctx, j.notBefore)
		q.beside(func() { defer cancel(); stepEnded = seen.AwaitStep(wait) }, requeue)
	}
}

// load makes the shared reads for a job and those that are due after it. They keep their places in the queue.
func (q *queue) load(ctx context.Context, first *job) {
	room, load := float64(batchSize), q.work.LoadLooks
	if first.kind == visit {
		room, load = q.callsForVisits()/callsPerPool-1, q.work.LoadVisits
	}
	unloaded := slices.DeleteFunc(slices.Clone(q.jobs), func(j *job) bool { return j.kind != first.kind || !j.awaitsBatch() })
	slices.SortStableFunc(unloaded, func(a, b *job) int { return a.due(q.lastStart).Compare(b.due(q.lastStart)) })
	var batch []string
	for _, j := range unloaded {
		if room -= float64(j.Pools); len(batch) == batchSize || room < 0 && len(batch) > 0 {
			break
		}
		j.loaded, batch = true, append(batch, j.Name)
	}
	if first.kind == visit && len(batch) == 1 {
		return // it has nobody to share with
	}
	q.loading[first.kind] = true
	q.onWorker(first.kind, func() { load(ctx, batch) }, func() { q.loading[first.kind] = false })
}

// callsForVisits is how many ELB calls the visits can still count on, once the looks have had theirs.
func (q *queue) callsForVisits() float64 {
	seconds, looks := time.Until(q.End).Seconds(), float64(q.busy[look]+q.looksWaiting())
	calls := q.Pace.Tokens() + seconds*float64(q.Pace.Limit())
	return max(calls-looks*(seconds*lookRate+1), calls*float64(workers[visit])/float64(workers[look]+workers[visit]))
}

func (q *queue) looksWaiting() (count int) {
	for _, j := range q.jobs {
		if j.kind == look {
			count++
		}
	}
	return count
}

func (q *queue) remove(j *job) {
	q.jobs = slices.DeleteFunc(q.jobs, func(other *job) bool { return other == j })
}

func (q *queue) onWorker(k kind, work, then func()) {
	q.busy[k]++
	q.beside(work, func() { q.busy[k]--; then() })
}

// beside runs work in a goroutine of its own, and afterwards then in the queue's.
func (q *queue) beside(work, then func()) {
	q.underWay++
	go func() {
		work()
		q.finished <- func() { q.underWay--; then() }
	}()
}
