package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/live"
	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

// rollTimeout is how long roll and replace follow their work by default.
const rollTimeout = 3 * time.Hour

// rolled is the result of roll and of replace.
type rolled struct {
	// Outcome is done, aborted, failed, or pending if the command stopped watching first.
	Outcome string `json:"outcome"`
	Cause   string `json:"cause,omitempty"`
	clusterStatus
}

// view is the stored status, with the groups as they are now.
func (t target) view(ctx context.Context) (roll.View, error) {
	s, err := t.status(ctx)
	if err != nil {
		return roll.View{}, err
	}
	return t.viewOf(ctx, s)
}

func (t target) viewOf(ctx context.Context, s reconcile.Status) (roll.View, error) {
	v, err := roll.Read(ctx, t.cloud, s)
	return v, failed("reading the Auto Scaling groups", err)
}

// liveView is a look at AWS now, with the spec in effect. The stored status can be a minute old: too old to end a node by, or to watch.
type liveView struct {
	roll.View
	nodes node.Result
	specs storedSpecs
}

// liveView needs only the nodes' reads to succeed. Its Checked stays the functions', which shows whether they are running.
func (t target) liveView(ctx context.Context) (v liveView, err error) {
	if v.specs, err = t.specs(ctx); err != nil {
		return v, err
	} else if v.specs.none() {
		return v, t.noSuchCluster(ctx)
	}
	stored, err := t.status(ctx)
	if err != nil {
		return v, err
	}
	p, err := t.look(ctx, []byte(cmp.Or(v.specs.accepted.Text, v.specs.source.Text)))
	if err != nil {
		return v, err
	}
	if v.nodes = node.Plan(p.Input.Members); !v.nodes.Roster.Complete || len(v.nodes.Roster.UnreadPools) > 0 {
		return v, cmp.Or(readsFailed(p.Failures), errors.New("a target group is not visible yet; try again"))
	}
	p.Status.Checked, p.Status.Spec, p.Status.Seen = stored.Checked, stored.Spec, stored.Seen
	v.View, err = t.viewOf(ctx, p.Status)
	return v, err
}

func (t target) noSuchCluster(ctx context.Context) error {
	specs, err := t.store.List(ctx, names.Specs)
	if err != nil || len(specs) == 0 {
		return t.noSpec()
	}
	return fmt.Errorf("%w\nthe clusters there are: %s", t.noSpec(), strings.Join(slices.Sorted(maps.Keys(specs)), ", "))
}

// checkGuarded refuses to end nodes while the functions would not hold their hooks.
func (t target) checkGuarded(v liveView) error {
	if follow.Stale(v.Status, v.Now) {
		return fmt.Errorf("no pass has checked cluster %s lately, so nothing would guard its nodes\nto find out why, run: %s", t.cluster.Name, t.command("doctor"))
	}
	return nil
}

// watch shows the cluster until it reaches a goal: on a terminal as a table that is redrawn, and elsewhere as a line for each change.
func (t target) watch(ctx context.Context, on *term.Screen, timeout time.Duration, goal roll.Goal) (last roll.View, err error) {
	show := func(roll.View, []string) {}
	if terminal, ok := on.Terminal(); ok {
		region, look := live.Start(terminal), on
		defer func() { err = errors.Join(err, region.Stop()) }()
		on = term.NewScreen(io.Discard, false, t.getenv)
		show = func(v roll.View, notes []string) {
			region.Show(func(now time.Time) string {
				v.Now = now
				return look.Render(func(s *term.Screen) {
					s.Line("")
					v.Print(s)
					for _, note := range notes {
						s.Wrap(term.Red, "! ", note)
					}
				})
			})
		}
	}
	poll := retrying(func(ctx context.Context) (term.Progress, error) {
		v, err := t.liveView(ctx)
		if err != nil {
			return term.Progress{}, err
		}
		last = v.View
		waitsFor, err := goal(last)
		if err != nil {
			err = unreached{err}
		}
		return term.Progress{Done: waitsFor == "", WaitingFor: waitsFor}, err
	})
	err = on.Await(ctx, timeout, lookEvery, func(ctx context.Context) (term.Progress, error) {
		progress, err := poll(ctx) // its facts are of a read that failed
		if last.Cluster != "" {
			show(last, progress.Facts)
			progress.Facts = append(last.Facts(), progress.Facts...)
		}
		return progress, err
	})
	return last, err
}

// unreached is why a roll or a replacement has failed, as against why the command stopped watching.
type unreached struct{ error }

// seeThrough watches a roll or a replacement, and says how it ended. again is the command that picks it up.
func (t target) seeThrough(ctx context.Context, timeout time.Duration, goal roll.Goal, success, again string) error {
	v, err := t.watch(ctx, t.err, timeout, goal)
	result := rolled{Outcome: "done", clusterStatus: statusOf(v)}
	switch _, failure := errors.AsType[unreached](err); {
	case err == nil:
		t.report().Wrap(term.Green, "", success)
	case failure:
		result.Outcome, result.Cause = "failed", err.Error()
		v.Versions(t.report())
	default:
		result.Outcome, result.Cause = "pending", err.Error()
		t.err.Wrap(term.Yellow, "", "Only the watching has stopped. To pick it up, run: "+again)
		if ctx.Err() != nil {
			err = exitFailed
		}
	}
	return cmp.Or(emit(t.app, result), err)
}
