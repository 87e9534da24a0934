package reconcile

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// startSpacing spreads the passes' calls to the services that are not paced.
	startSpacing = 20 * time.Millisecond
	// workerWait is how long a pass waits for a worker before it checks whether ELB calls are going unused.
	workerWait = 200 * time.Millisecond
)

// workerLimit lets a few passes run at once: more would only queue for their calls.
// A pass that hangs makes none, so another may start beside it whenever calls are going spare.
type workerLimit struct {
	pace *rate.Limiter
	busy chan struct{}
}

func newWorkerLimit(pace *rate.Limiter, width int) workerLimit {
	return workerLimit{pace, make(chan struct{}, width)}
}

// acquire waits for a worker. Only one goroutine may call it at a time. No deadline is needed, since the passes ahead have one.
func (l workerLimit) acquire() (release func()) {
	time.Sleep(startSpacing)
	for {
		select {
		case l.busy <- struct{}{}:
			return func() { <-l.busy }
		case <-time.After(workerWait):
			if l.pace.Tokens() >= 1 {
				return func() {}
			}
		}
	}
}
