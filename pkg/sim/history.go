package sim

import (
	"slices"
	"time"
)

// history is a value over time, for reads and routing that lag the truth. Before its first entry it is zero.
type history[T any] []dated[T]

type dated[T any] struct {
	since time.Time
	value T
}

func (h *history[T]) set(now time.Time, v T) { *h = append(*h, dated[T]{now, v}) }

func (h history[T]) last() (d dated[T]) {
	if len(h) > 0 {
		d = h[len(h)-1]
	}
	return d
}

func (h history[T]) latest() T { return h.last().value }

func (h history[T]) at(t time.Time) (v T) {
	for _, d := range slices.Backward(h) {
		if !d.since.After(t) {
			return d.value
		}
	}
	return v
}

// visibleFrom is when reads start to find something that is created now.
func (w *World) visibleFrom(id string) time.Time {
	if !w.set.Facts.NotFoundAfterCreate {
		return w.now
	}
	return w.now.Add(w.draw(w.set.Timings.Visible, id))
}

func (c *Call) sees(visible time.Time) bool {
	return c.Write || c.Caller == Operator || !c.End.Before(visible)
}
