package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/store"
)

type waited struct {
	Cluster string `json:"cluster"`
	For     string `json:"for"`
	// Endpoints are DNS names by balancer, under --for endpoint.
	Endpoints map[string]string `json:"endpoints"`
}

func (a *app) waitCommand() *cobra.Command {
	var condition, only string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "wait CLUSTER --for endpoint|ready|serving|settled|gone", Short: "Wait for a cluster, in Terraform or a script",
		Long: "- endpoint: each balancer's DNS name is published. The names are printed, one a line, in the spec's order.\n" +
			"- ready: the stored spec is in effect, and each listener and external entry has a healthy node.\n" +
			"- serving: that, and every record, balancer and security group on the way lets clients through.\n" +
			"- settled: no roll is under way, each group has its size, and every node is healthy.\n" +
			"- gone: a released or absent cluster is no longer Fairlead's.\n" +
			"\nEach waits for an edit to be accepted, and fails if the edit is invalid or held.",
		Example: "  fairlead wait prod --for endpoint --balancer api\n  fairlead wait prod --for ready --timeout 30m",
	}
	cmd.Flags().StringVar(&condition, "for", "", "what to wait for: endpoint, ready, serving, settled or gone")
	cmd.Flags().StringVar(&only, "balancer", "", "with --for endpoint, only this balancer")
	cmd.Flags().DurationVar(&timeout, "timeout", defaultTimeout, "how long to wait")
	offerWords(cmd, "for", "endpoint", "ready", "serving", "settled", "gone")
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		w := &waiter{target: t, only: only, endpoints: map[string]string{}}
		check, known := map[string]func(context.Context, storedSpecs) (term.Progress, error){"endpoint": w.endpoint, "ready": w.until(follow.Ready), "serving": w.until(follow.Serving), "settled": w.settled, "gone": w.gone}[condition]
		if !known {
			return misuse(cmd, "--for must be endpoint, ready, serving, settled or gone")
		} else if only != "" && condition != "endpoint" {
			return misuse(cmd, "--balancer goes only with --for endpoint")
		}
		err := a.await(ctx, timeout, pollEvery, func(ctx context.Context) (term.Progress, error) {
			stored, err := t.specs(ctx)
			if err != nil {
				return term.Progress{}, err
			}
			if stored.none() { // Terraform may be about to store it
				return term.Progress{Done: condition == "gone", WaitingFor: "a spec at " + t.path(names.Specs) + " in " + t.where}, nil
			}
			if err := reconcile.CheckSpec(stored.source, stored.accepted.Text); err != nil && stored.source.Text != "" {
				return term.Progress{}, fmt.Errorf("version %d of the spec is not valid:\n%w", stored.source.Version, err)
			}
			if f := stored.held; f != nil {
				return term.Progress{}, fmt.Errorf("%s: %s\n%s", f.Code, f.Cause, f.Remedy)
			}
			if edited := stored.source.Text != "" && stored.accepted.Text != "" && stored.source.Text != stored.accepted.Text; edited {
				return follow.NotSeen(stored.source.Revision), nil // it may yet be held
			}
			return check(ctx, stored)
		})
		switch {
		case err != nil:
			return err
		case a.json():
		case condition == "endpoint":
			for _, name := range w.order {
				a.out.Line("%s", w.endpoints[name])
			}
		default:
			a.out.Paint(term.Green, "Cluster %s is %s.", t.cluster.Name, condition)
		}
		return emit(a, waited{t.cluster.Name, condition, w.endpoints})
	})
}

type waiter struct {
	target
	only      string
	order     []string
	endpoints map[string]string
}

func (w *waiter) endpoint(ctx context.Context, stored storedSpecs) (term.Progress, error) {
	var paths, missing []string
	w.order = nil
	for _, b := range stored.effective.LoadBalancers {
		if w.only == "" || w.only == b.Name {
			w.order, paths = append(w.order, b.Name), append(paths, w.path(names.Endpoints, b.Name))
		}
	}
	if len(paths) == 0 {
		return term.Progress{}, errors.New(strings.TrimSpace("the spec has no balancer " + w.only))
	}
	found, err := w.store.Get(ctx, paths...)
	if err != nil {
		return term.Progress{}, failed("reading the endpoints", err)
	}
	for i, name := range w.order {
		if w.endpoints[name] = found[paths[i]].Text; w.endpoints[name] == "" {
			missing = append(missing, name)
		}
	}
	seen := term.Progress{Done: len(missing) == 0, WaitingFor: "the endpoint of " + strings.Join(missing, " and ")}
	if !seen.Done {
		s, _ := w.status(ctx) // it only explains the wait, and whoever waits for a parameter may have no right to the table
		seen.Facts = follow.Facts(s)
	}
	return seen, nil
}

// until makes a check of a condition on the status.
func (w *waiter) until(condition func(reconcile.Status, store.Parameter, time.Time) (term.Progress, error)) func(context.Context, storedSpecs) (term.Progress, error) {
	return func(ctx context.Context, stored storedSpecs) (term.Progress, error) {
		s, err := w.status(ctx)
		if err != nil {
			return term.Progress{}, err
		}
		return condition(s, stored.source, time.Now())
	}
}

func (w *waiter) settled(ctx context.Context, _ storedSpecs) (term.Progress, error) {
	v, err := w.view(ctx)
	if err != nil {
		return term.Progress{}, err
	}
	return term.Progress{Done: v.Unsettled() == "", WaitingFor: v.Unsettled(), Facts: v.Facts()}, nil
}

func (w *waiter) gone(ctx context.Context, stored storedSpecs) (term.Progress, error) {
	if !follow.Ending(stored.effective.State) {
		return term.Progress{WaitingFor: "a spec with state: released or absent"}, nil
	}
	s, err := w.status(ctx)
	return follow.Gone(s, stored.source.Revision), err
}
