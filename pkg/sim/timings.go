package sim

import "time"

// Span is a delay that the seed draws anew each time, from Min up to Max.
type Span struct{ Min, Max time.Duration }

// Timings are the world's delays. AWS guarantees none of them.
type Timings struct {
	// Second is the length of a second in AWS's own settings: deregistration
	// delays, check intervals, heartbeat timeouts, DNS lifetimes, the schedule.
	Second time.Duration

	Call    Span // a round trip to an API
	Event   Span // from a change to its event's delivery
	Late    Span // what Faults.LateEvents adds
	Stall   Span // what Faults.Stalls adds
	Stale   Span // how old a stale read is
	Visible Span // from a create until reads find it, under Facts.NotFoundAfterCreate

	Launch   Span // pending to running
	Boot     Span // running to serving, for a Node without its own
	Shutdown Span // shutting-down to terminated, stopping to stopped
	Step     Span // between two lifecycle states of a group's instance
	Notice   Span // until a group notices a dead instance, or retries a failed launch
	Warmup   Span // an instance refresh's pause after each new instance
	Spot     Span // from a Spot notice to the reclaim
	// HookActive is from the start of a hook's wait until it can be completed, under Facts.HookActiveLate.
	HookActive Span

	Provision     Span // until a new balancer, or a new zone of one, is active
	Register      Span // from registering with an NLB to the first check
	ProxyRegister Span // the same for Classic and application balancers
	Deregister    Span // from deregistering from an NLB to its last new connection
	Unhealthy     Span // from unhealthy to an NLB's last new connection
	Forget        Span // until a terminated instance leaves a target group, under Facts.ForgetsTerminated
	ZoneRemoval   Span // until a removed zone stops answering
	InUse         Span // how long a target group stays in use after its listener
	Interfaces    Span // how long a deleted balancer holds its security groups

	Propagation    Span // until a Route 53 change is in sync
	Metrics        Span // until a minute's metrics can be read
	ClassicMetrics Span

	Deliver  Span // from SendCommand until the script starts
	Script   Span // how long it runs
	Promote  Span // until a new etcd member votes
	Snapshot Span // until an EBS snapshot is complete
}

func awsTimings() Timings {
	const ms, s, m = time.Millisecond, time.Second, time.Minute
	return Timings{
		Second: s,
		Call:   Span{20 * ms, 80 * ms}, Event: Span{200 * ms, 1500 * ms}, Late: Span{5 * s, 5 * m},
		Stall: Span{2 * s, 70 * s}, Stale: Span{500 * ms, 5 * s}, Visible: Span{0, 5 * s},
		Launch: Span{8 * s, 20 * s}, Boot: Span{45 * s, 75 * s}, Shutdown: Span{20 * s, 45 * s},
		Step: Span{s, 3 * s}, Notice: Span{30 * s, 90 * s}, Warmup: Span{30 * s, 30 * s}, Spot: Span{2 * m, 2 * m},
		HookActive: Span{0, 10 * s},
		Provision:  Span{100 * s, 140 * s}, Register: Span{2 * m, 5 * m}, ProxyRegister: Span{5 * s, 15 * s},
		Deregister: Span{2 * m, 5 * m}, Unhealthy: Span{30 * s, 40 * s}, Forget: Span{10 * s, 5 * m},
		ZoneRemoval: Span{90 * s, 3 * m}, InUse: Span{0, 10 * s}, Interfaces: Span{20 * s, 2 * m},
		Propagation: Span{20 * s, 60 * s}, Metrics: Span{m, 3 * m}, ClassicMetrics: Span{m, 10 * m},
		Deliver: Span{s, 5 * s}, Script: Span{s, 8 * s}, Promote: Span{2 * s, 10 * s}, Snapshot: Span{30 * s, 3 * m},
	}
}

// Faster divides every delay by factor, for a world that runs in real time.
func (t Timings) Faster(factor int) Timings {
	by := time.Duration(factor)
	t.Second /= by
	for _, s := range []*Span{
		&t.Call, &t.Event, &t.Late, &t.Stall, &t.Stale, &t.Visible, &t.Launch, &t.Boot, &t.Shutdown, &t.Step,
		&t.Notice, &t.Warmup, &t.Spot, &t.Provision, &t.Register, &t.ProxyRegister, &t.Deregister, &t.Unhealthy,
		&t.Forget, &t.ZoneRemoval, &t.InUse, &t.Interfaces, &t.Propagation, &t.Metrics, &t.ClassicMetrics, &t.HookActive,
		&t.Deliver, &t.Script, &t.Promote, &t.Snapshot,
	} {
		s.Min, s.Max = s.Min/by, s.Max/by
	}
	return t
}

func (w *World) seconds(n int32) time.Duration { return time.Duration(n) * w.set.Timings.Second }
