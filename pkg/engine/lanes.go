package engine

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// width is how many passes it takes to keep the pace busy. More would only make each wait longer for its calls.
	width = 3
	// spacing spreads the passes' calls to the services that are not paced.
	spacing = 20 * time.Millisecond
	// patience is how long a pass waits for a lane before it looks for calls that are going spare.
	patience = 200 * time.Millisecond
)

// lanes lets a few passes run at once, in order of arrival. Passes that hang
// make no calls, so another may start beside them whenever calls are going spare.
type lanes struct {
	pace       *rate.Limiter
	door, busy chan struct{}
}

func newLanes(pace *rate.Limiter) lanes {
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
