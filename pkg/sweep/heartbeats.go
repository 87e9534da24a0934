package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/plan"
)

const (
	// renewAfter lets a hook, which times out after five minutes, outlast one sweep that does not run.
	renewAfter = 150 * time.Second
	// renewLate is the age at which a hook has one sweep left.
	renewLate = 4 * time.Minute
	// newHookAge is how old a hook is taken to be when a sweep first sees it.
	newHookAge = 95 * time.Second
	// renewFrom gives the looks a start. A few clusters have all had theirs by then, and need nothing more.
	renewFrom = 5 * time.Second
	// Heartbeats are spread over renewWithin, and at most renewSpacing apart.
	renewWithin, renewSpacing = 42 * time.Second, 250 * time.Millisecond
	renewWorkers              = 6
)

// heartbeats keeps hooks alive in the clusters that the sweep has no calls to look at. It reads nothing from ELB.
// Where a look is had, the planner decides whether a hook is renewed, so a wait still ends at its bound.
type heartbeats struct {
	start time.Time
	lock  sync.Mutex
	// renewed is when each waiting hook last had a heartbeat, or a look that chose to send none.
	renewed map[string]time.Time
}

func newHeartbeats(s Sweep) *heartbeats {
	h := &heartbeats{start: s.Start, renewed: map[string]time.Time{}}
	maps.Copy(h.renewed, s.Before.Renewed)
	return h
}

func (h *heartbeats) at(hook plan.LifecycleAction) time.Time {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.renewed[hook.String()]
}

// note counts only a sweep's first renewal of a hook, since a cluster's later looks send no heartbeat again.
func (h *heartbeats) note(hooks ...plan.LifecycleAction) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, hook := range hooks {
		if h.renewed[hook.String()].Before(h.start) {
			h.renewed[hook.String()] = time.Now()
		}
	}
}

// remember leaves out the hooks that no longer wait. A new one that has had no heartbeat is due in the next sweep too, and late if that fails.
func (h *heartbeats) remember(clusters []Cluster) map[string]time.Time {
	renewed := map[string]time.Time{}
	for _, c := range clusters {
		for _, hook := range c.Hooks {
			renewed[hook.String()] = cmp.Or(h.at(hook), h.start.Add(-newHookAge))
		}
	}
	return renewed
}

type renewal struct {
	cluster string
	hook    plan.LifecycleAction
}

// due lists the oldest first. A hook that no sweep has seen before is most likely new, and has longer left than any other.
// It lists a quarter of all hooks at least, so that those which began together don't all fall due in one sweep.
func (h *heartbeats) due(clusters []Cluster) (due []renewal) {
	var early []renewal
	all := 0
	for _, c := range clusters {
		all += len(c.Hooks)
		for _, hook := range c.Hooks {
			if age := h.start.Sub(h.at(hook)); age >= renewAfter {
				due = append(due, renewal{c.Name, hook})
			} else if age > 0 && len(clusters) > batchSize {
				early = append(early, renewal{c.Name, hook})
			}
		}
	}
	oldestFirst := func(a, b renewal) int { return cmp.Or(h.at(a.hook), h.start).Compare(cmp.Or(h.at(b.hook), h.start)) }
	slices.SortStableFunc(due, oldestFirst)
	slices.SortStableFunc(early, oldestFirst)
	return append(due, early[:min(len(early), max(0, all/4-len(due)))]...)
}

func (h *heartbeats) renewAll(ctx context.Context, clusters []Cluster, work Work) {
	if len(h.due(clusters)) == 0 || !sleepUntil(ctx, time.Now().Add(renewFrom)) {
		return
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	due, start, busy := h.due(clusters), time.Now(), make(chan struct{}, renewWorkers)
	for i, r := range due {
		if sleepUntil(ctx, start.Add(time.Duration(i)*min(renewSpacing, renewWithin/time.Duration(len(due))))) && h.at(r.hook).Before(h.start) {
			busy <- struct{}{}
			sending.Go(func() {
				if work.Renew(ctx, r.cluster, r.hook) {
					h.note(r.hook)
				}
				<-busy
			})
		}
	}
}
