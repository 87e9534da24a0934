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

// lanes lets a few passes run at once, in order of arrival: more would only queue for their calls.
// A pass that hangs makes none, so another may start beside it whenever calls are going spare.
type lanes struct {
	pace       *rate.Limiter
	door, busy chan struct{}
}

func newLanes(pace *rate.Limiter, width int) lanes {
	return lanes{pace, make(chan struct{}, 1), make(chan struct{}, width)}
}

// enter waits for a pass's turn. No deadline is needed, since the passes ahead of it have one.
func (l lanes) enter() (leave func()) {
	l.door <- struct{}{}
	defer func() { <-l.door }()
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
