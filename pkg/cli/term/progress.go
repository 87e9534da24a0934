package term

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Progress is the result of one poll of something that is awaited.
type Progress struct {
	Done       bool
	WaitingFor string
	// Facts are what is true now. Each is printed when it first appears.
	Facts []string
}

// Await polls until the result is done, and shows what changes meanwhile.
func (s *Screen) Await(ctx context.Context, timeout, every time.Duration, poll func(context.Context) (Progress, error)) error {
	start := time.Now()
	defer s.Transient("")
	var last Progress
	for {
		now, err := poll(ctx)
		if !s.terminal && !now.Done && err == nil {
			now.Facts = append(now.Facts, "waiting for "+now.WaitingFor)
		}
		for _, fact := range now.Facts {
			if !slices.Contains(last.Facts, fact) {
				s.Wrap(Plain, fmt.Sprintf("%6s  ", stopwatch(start)), fact)
			}
		}
		if last = now; now.Done || err != nil {
			return err
		}
		if time.Since(start) >= timeout {
			return fmt.Errorf("gave up after %s, still waiting for %s", Roughly(timeout), now.WaitingFor)
		}
		for end := time.Now().Add(min(every, timeout-time.Since(start))); time.Now().Before(end); {
			s.Transient(fmt.Sprintf("%6s  waiting for %s", stopwatch(start), now.WaitingFor))
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(min(time.Second, time.Until(end))):
			}
		}
	}
}

func stopwatch(start time.Time) string {
	elapsed := time.Since(start) / time.Second
	return fmt.Sprintf("%d:%02d", elapsed/60, elapsed%60)
}
