package sim

import "time"

// Faults are rates from 0 to 1, drawn by the seed for each event and for each
// call that a function makes. The zero value is a world where nothing goes wrong.
type Faults struct {
	LostEvents     float64
	RepeatedEvents float64 // the copy comes a moment later, so invocations overlap
	LateEvents     float64 // which also reorders them

	Errors      float64
	Throttles   float64
	LostReplies float64
	Kills       float64 // half before the call takes effect, half after
	Stalls      float64
	StaleReads  float64 // of target health, groups, instances, parameters and inconsistent table reads

	// TableDown fails every DynamoDB call but the Operator's.
	TableDown bool
}

// Fault is what goes wrong with one attempt at a call. The zero value is nothing.
type Fault struct {
	Err        error // fail without effect, with ErrUnavailable or a Refusal
	Throttle   bool
	KillBefore bool // kill the invocation: neither this call nor a later one has effect
	KillAfter  bool // this call has effect, and no later one
	LoseReply  bool // the call has effect, and the caller sees a broken connection
	Delay      time.Duration
	DelayReply time.Duration
	Stale      time.Duration // a read shows the world as it was this long ago
}

// Intercept asks f about each attempt at a call, but the Operator's, just
// before it takes effect. The SDK retries, so a call fails for good only if
// each attempt does. It may use the world; the first Fault returned wins.
func (w *World) Intercept(f func(Call) Fault) (remove func()) {
	return subscribe(w, &w.interceptors, f)
}

func (w *World) drawFault(c *Call) (f Fault) {
	rates := w.set.Faults
	if rates.TableDown && c.Service == DynamoDB && c.Caller != Operator {
		return Fault{Err: ErrUnavailable}
	}
	if c.Invocation == 0 || rates == (Faults{}) {
		return f
	}
	switch {
	case c.dice.with("error").under(rates.Errors):
		f.Err = ErrUnavailable
	case c.dice.with("throttle").under(rates.Throttles):
		f.Throttle = true
	case c.dice.with("reply").under(rates.LostReplies):
		f.LoseReply = true
	case c.dice.with("kill").under(rates.Kills):
		f.KillBefore = c.dice.with("when").under(0.5)
		f.KillAfter = !f.KillBefore
	case c.dice.with("stall").under(rates.Stalls):
		f.Delay = c.dice.with("long").within(w.set.Timings.Stall)
		if c.dice.with("when").under(0.5) {
			f.Delay, f.DelayReply = 0, f.Delay
		}
	case !c.Write && c.dice.with("stale").under(rates.StaleReads):
		f.Stale = c.dice.with("age").within(w.set.Timings.Stale)
	}
	return f
}
