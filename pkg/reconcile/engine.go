// Package reconcile runs the loop of observe, plan and apply, within its deadlines
// and its share of AWS's rates. It has no rule about nodes or balancers.
package reconcile

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// cleanupTime is kept back from the hard deadline, to store what was done and give leases back.
	cleanupTime = 5 * time.Second
	// leaseMargin lets a call that was on the wire at the hard deadline land before the lease ends.
	leaseMargin = 3 * time.Second
)

// Engine runs one deployment. It keeps nothing between invocations.
type Engine struct {
	deployment names.Deployment
	cloud      *awsclient.Client
	store      *store.Store
	// log takes what is about the function itself, and recorder what happens to clusters.
	log      *slog.Logger
	recorder activity.Recorder
}

// New makes an engine.
func New(cfg aws.Config, deployment names.Deployment, log *slog.Logger) *Engine {
	cfg = awsclient.Configure(cfg)
	return &Engine{deployment: deployment, cloud: awsclient.New(cfg, deployment), store: store.New(cfg, deployment), log: log, recorder: activity.Log(log)}
}

// WithRecorder returns an engine that sends its records to a recorder as well as to the log. It is for Fairlead's own command and demo.
func (e *Engine) WithRecorder(recorder activity.Recorder) *Engine {
	with := *e
	with.recorder = activity.Recorders{e.recorder, recorder}
	return &with
}

// FromEnvironment makes the engine of a Lambda function, which logs JSON to standard output.
func FromEnvironment() (*Engine, error) {
	deployment, err := names.ParseDeployment(os.Getenv(names.DeploymentVariable))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", names.DeploymentVariable, err)
	}
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		return nil, err
	}
	return New(cfg, deployment, slog.New(slog.NewJSONHandler(os.Stdout, nil))), nil
}

// invocation is one run of a function, or of the command in its place.
type invocation struct {
	*Engine
	function events.Function
	// id owns its leases. Lambda's request id would not do: a repeated invocation shares it.
	id string
	// cleanup outlives the context that work is done in, by cleanupTime.
	cleanup context.Context
	// end is when work stops.
	end time.Time
	// publishStopped is set once EventBridge has failed or been slow.
	publishStopped atomic.Bool
	// sentOnce holds the plan.Change of each action that must not be sent twice, and that its passes have sent.
	sentOnce sync.Map
	// handEdit is set if that is what the event told of.
	handEdit handEdit
}

func (e *Engine) invoke(ctx context.Context, function events.Function) (*invocation, context.Context, func()) {
	last, cancelLast := context.WithTimeout(ctx, events.Timeout)
	hard, _ := last.Deadline()
	in := &invocation{Engine: e, function: function, id: rand.Text(), cleanup: last, end: hard.Add(-min(cleanupTime, time.Until(hard)/4))}
	work, cancel := context.WithDeadline(last, in.end)
	return in, work, func() { cancel(); cancelLast() }
}

// lease takes a lease that outlasts the invocation, and returns the way to give it back.
func (in *invocation) lease(ctx context.Context, key store.Key) (release func(), err error) {
	hard, _ := in.cleanup.Deadline()
	if err := in.store.Take(ctx, key, in.id, hard.Add(leaseMargin)); err != nil {
		return nil, err
	}
	return func() {
		// An interrupt must not leave the lease to run out.
		ctx, cancel := context.WithDeadline(context.WithoutCancel(in.cleanup), hard)
		defer cancel()
		if err := in.store.Give(ctx, key, in.id); err != nil {
			in.log.Warn("lease not given back", "lease", key, "error", awsclient.Explain(err))
		}
	}, nil
}

// sleepUntil reports false, at once, if the work would have ended by then.
func (in *invocation) sleepUntil(ctx context.Context, at time.Time) bool {
	if !at.Before(in.end) {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Until(at)):
		return true
	}
}

func (in *invocation) sleep(ctx context.Context, d time.Duration) bool {
	return in.sleepUntil(ctx, time.Now().Add(d))
}
