package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/store"
)

// yieldFor is how long after one node event was throttled the others leave their work to the sweep. Hundreds of them
// would otherwise use up the rate that heartbeats need, and hold every Lambda slot while they retry, so that no sweep starts.
const yieldFor = time.Minute

var errYield = errors.New("another event was throttled a moment ago")

// throttledKey holds when a function was last throttled. It is among the function's own items, which it may write.
func throttledKey(function events.Function) store.Key {
	return store.FunctionKey(string(function), "throttled#")
}

var throttledKeys = []store.Key{throttledKey(events.Register), throttledKey(events.Deregister)}

// mustYield reports whether a node event was throttled a moment ago, going by a read of throttledKeys.
func mustYield(items store.Items) bool {
	return slices.ContainsFunc(throttledKeys, func(key store.Key) bool { return time.Since(store.Decode[time.Time](items, key)) < yieldFor })
}

// noteThrottled has the next events yield.
func (in *invocation) noteThrottled(ctx context.Context) {
	now := time.Now()
	_ = store.Save(ctx, in.store, throttledKey(in.function), now, now) // the sweep reports a table that is down
}

// throttled reports whether AWS refused, for its rate, a read of the look or a write of the pass.
func (p *pass) throttled(l memberLook) bool {
	for _, err := range p.tried {
		if awsclient.Throttled(err) {
			return true
		}
	}
	return l.throttled() || awsclient.Throttled(p.parametersErr)
}

func (l memberLook) throttled() bool {
	return slices.ContainsFunc(l.failures, func(f awsclient.Failure) bool { return awsclient.Throttled(f.Err) })
}
