package sim

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fairlead/fairlead/events"
)

// Handler is a function's code.
type Handler = func(context.Context, json.RawMessage) error

// Schedule stands for the minute schedule in Stop and Start.
const Schedule events.Function = "schedule"

// Deployment is an installed stack: three functions, their rules, the schedule and the table.
type Deployment struct {
	w       *World
	name    string
	rules   []events.Rule
	build   func(events.Function, aws.Config) Handler
	idle    map[events.Function][]*environment
	stopped map[events.Function]bool
	script  func(Event) []time.Duration
}

// environment serves one invocation at a time and keeps its memory between them, until one is killed.
type environment struct {
	handler Handler
	current *invocation
}

// Invocation is one run of a function. End is zero while it runs.
type Invocation struct {
	ID         int
	Caller     string
	Function   events.Function
	Payload    json.RawMessage
	Start, End time.Time
	Err        error
}

type invocation struct {
	Invocation
	env    *environment
	cancel context.CancelFunc
	done   chan struct{}
}

// Deploy installs a deployment. Each cold start calls build. The first tick comes in a minute.
func (w *World) Deploy(name string, build func(events.Function, aws.Config) Handler) *Deployment {
	defer w.lock()()
	d := &Deployment{
		w: w, name: name, rules: events.Rules(name), build: build,
		idle: map[events.Function][]*environment{}, stopped: map[events.Function]bool{},
	}
	w.deployments = append(w.deployments, d)
	if w.tables[name] == nil {
		w.tables[name] = &index[item]{}
	}
	w.after(w.seconds(60), d.tick)
	return d
}

// Caller is the name under which a function calls.
func (d *Deployment) Caller(f events.Function) string { return d.name + "/" + string(f) }

// Stop kills the functions' invocations and drops their events until Start. With no argument it stops all three.
func (d *Deployment) Stop(functions ...events.Function) { d.setStopped(functions, true) }

// Start undoes Stop.
func (d *Deployment) Start(functions ...events.Function) { d.setStopped(functions, false) }

func (d *Deployment) setStopped(functions []events.Function, stopped bool) {
	defer d.w.lock()()
	if len(functions) == 0 {
		functions = []events.Function{events.Register, events.Deregister, events.Reconcile, Schedule}
	}
	for _, f := range functions {
		d.stopped[f] = stopped
		if !stopped {
			d.w.note("lambda", d.Caller(f), "started")
			continue
		}
		d.w.note("lambda", d.Caller(f), "stopped")
		for _, inv := range d.w.invocations {
			if inv.Caller == d.Caller(f) {
				d.w.finish(inv, ErrKilled)
			}
		}
	}
}

// Invoke runs a function now, even a stopped one, and waits for its end. A nil payload is a tick of the schedule.
func (d *Deployment) Invoke(f events.Function, payload json.RawMessage) error {
	unlock := d.w.lock()
	if payload == nil {
		payload, _ = json.Marshal(d.w.newEvent("aws.events", "Scheduled Event", map[string]any{}))
	}
	inv := d.invoke(f, payload)
	unlock()
	<-inv.done
	return inv.Err
}

// enqueue is an asynchronous invoke: retried while it is throttled, and never after an error.
func (d *Deployment) enqueue(f events.Function, payload []byte, since time.Time, backoff int32) {
	switch w := d.w; {
	case d.stopped[f]:
	case w.now.Sub(since) > events.MaxAge:
		w.note("event", d.Caller(f), "an event expired while the function was throttled")
	case w.set.Limits.Concurrency > 0 && w.running >= w.set.Limits.Concurrency:
		wait := w.draw(Span{w.seconds(backoff) / 2, w.seconds(backoff)}, string(payload))
		w.after(wait, func() { d.enqueue(f, payload, since, min(2*backoff, 300)) })
	default:
		d.invoke(f, payload)
	}
}

func (d *Deployment) invoke(f events.Function, payload []byte) *invocation {
	w, env := d.w, &environment{}
	if n := len(d.idle[f]); n > 0 {
		env, d.idle[f] = d.idle[f][n-1], d.idle[f][:n-1]
	}
	ctx, cancel := context.WithDeadline(context.Background(), w.now.Add(events.Timeout))
	inv := &invocation{
		Invocation: Invocation{ID: len(w.invocations) + 1, Caller: d.Caller(f), Function: f, Payload: payload, Start: w.now},
		env:        env, cancel: cancel, done: make(chan struct{}),
	}
	env.current = inv
	w.invocations = append(w.invocations, inv)
	w.running++
	w.after(events.Timeout, func() {
		if inv.End.IsZero() {
			w.note("lambda", inv.Caller, "timed out")
			w.finish(inv, ErrTimedOut)
		}
	})
	w.workers.Go(func() {
		if env.handler == nil {
			env.handler = d.build(f, w.config(inv.Caller, env))
		}
		err := env.handler(ctx, payload)
		defer w.lock()()
		if inv.End.IsZero() {
			d.idle[f] = append(d.idle[f], env)
			w.finish(inv, err)
		}
	})
	return inv
}

func (w *World) finish(inv *invocation, err error) {
	if !inv.End.IsZero() {
		return
	}
	inv.End, inv.Err, inv.env.current = w.now, err, nil
	w.running--
	if !errors.Is(err, ErrTimedOut) { // or else its deadline ends it, and would race with this
		inv.cancel()
	}
	close(inv.done)
}

// Invocations lists every run of every function, oldest first.
func (w *World) Invocations() []Invocation {
	defer w.lock()()
	return each(w.invocations, func(inv *invocation) Invocation { return inv.Invocation })
}
