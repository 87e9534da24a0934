package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	defaultTimeout = 20 * time.Minute
	pollEvery      = 3 * time.Second
	// A look at AWS itself takes ELB calls from a rate that the whole account shares.
	lookEvery = 10 * time.Second
	// patience is how long Fairlead may take to get to a change before that is worth a remark.
	patience = 2 * time.Minute
)

// following is how a command sees its change through.
type following struct {
	local, noWait bool
	timeout       time.Duration
}

func followFlags(cmd *cobra.Command) *following {
	f := &following{}
	cmd.Flags().BoolVar(&f.local, "local", false, "do Fairlead's work here, with your credentials, for when Lambda is down")
	cmd.Flags().BoolVar(&f.noWait, "no-wait", false, "return without following the change; with --local, after one pass")
	cmd.Flags().DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to follow the change")
	return f
}

// pass runs one pass here. If Lambda has the lease, the work is being done, and its status will do.
func (t target) pass(ctx context.Context) (reconcile.Status, error) {
	s, err := t.engine.Pass(ctx, t.cluster.Name)
	switch {
	case errors.Is(err, store.ErrHeld), errors.Is(err, awsclient.ErrOutOfTime):
		return t.status(ctx)
	case errors.Is(err, reconcile.ErrNoSpec):
		return s, t.noSpec()
	}
	return s, failed("running a pass", err)
}

func (f following) interval() time.Duration {
	if f.local {
		return lookEvery
	}
	return pollEvery
}

// follower makes a poll of how far a stored spec has come, which keeps r's Outcome and Status up to date.
func (t target) follower(f following, g follow.Goal, r *applied) pollFunc {
	read := t.status
	if f.local {
		read, g.After = t.pass, time.Time{} // a pass that is run here is fresh, whatever the two clocks say
	}
	start := time.Now()
	r.Outcome = follow.Pending
	return func(ctx context.Context) (term.Progress, error) {
		s, err := read(ctx)
		if err != nil {
			return term.Progress{}, err
		}
		r.Status = &s
		r.Outcome, err = g.Judge(s, time.Now())
		progress := follow.NotSeen(g.Revision)
		switch {
		case g.Seen(s) && g.Ending:
			progress = follow.Gone(s, g.Revision)
		case g.Seen(s):
			progress = term.Progress{WaitingFor: fmt.Sprintf("version %d to converge", g.Revision.Version), Facts: follow.Facts(s)}
		case time.Since(start) > patience:
			progress.Facts = []string{"no pass has got to it yet; if Lambda is down, run: " + t.command("apply", "--local")}
		}
		progress.Done = r.Outcome != follow.Pending || f.noWait
		return progress, err
	}
}
