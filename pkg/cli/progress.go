package cli

import (
	"context"
	"errors"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/term"
)

// await polls until the result is done. A call that fails is tried again if
// an earlier poll worked and AWS has not refused it for good.
func (a *app) await(ctx context.Context, timeout, every time.Duration, poll pollFunc) error {
	return a.err.Await(ctx, timeout, every, retrying(poll))
}

type pollFunc = func(context.Context) (term.Progress, error)

func retrying(poll pollFunc) pollFunc {
	var last *term.Progress
	return func(ctx context.Context) (term.Progress, error) {
		now, err := poll(ctx)
		if call, ok := errors.AsType[callError](err); ok && last != nil && ctx.Err() == nil && awsclient.Transient(call.cause) {
			return term.Progress{WaitingFor: last.WaitingFor, Facts: []string{call.text}}, nil
		}
		last = &now
		return now, err
	}
}

// showAction prints each action of a local pass as it is carried out.
func (a *app) showAction(r activity.Record) {
	action, ok := r.(activity.Action)
	if !ok {
		return
	}
	change := action.Change.String()
	if a.severalClusters {
		change = action.Cluster.Name + ": " + change
	}
	if action.Result == activity.Failed {
		a.err.Paint(term.Yellow, "failed  %s: %s", change, action.Error)
	} else {
		a.err.Line("  done  %s", change)
	}
}
