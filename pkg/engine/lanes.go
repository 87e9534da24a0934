package engine

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// spacing spreads the passes' calls to the services that are not paced.
	spacing = 20 * time.Millisecond
	// patience is how long a pass waits for a lane before it looks for calls that are going spare.
	patience = 200 * time.Millisecond
)

// lanes lets a few passes run at once: more would only queue for their calls.
// A pass that hangs makes none, so another may start beside it whenever calls are going spare.
type lanes struct {
	pace *rate.Limiter
	busy chan struct{}
}

func newLanes(pace *rate.Limiter, width int) lanes {
	return lanes{pace, make(chan struct{}, width)}
}

// enter waits for a lane, for one caller at a time. No deadline is needed, since the passes ahead have one.
func (l lanes) enter() (leave func()) {
	time.Sleep(spacing)
	for {
		select {
		case l.busy <- struct{}{}:
			return func() { <-l.busy }
		case <-time.After(patience):
			if l.pace.Tokens() >= 1 {
				return func() {}
			}
		}
	}
}
