package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
)

// sight is one look at something that is awaited.
type sight struct {
	done       bool
	waitingFor string
	// facts are what holds now. Each is printed when it starts to.
	facts []string
}

// await looks until a sight is done, and shows what changes meanwhile. A call that
// fails is tried again if an earlier look worked and AWS has not refused it for good.
func (a *app) await(ctx context.Context, timeout, every time.Duration, look func(context.Context) (sight, error)) error {
	start := time.Now()
	defer a.err.transient("")
	var last sight
	for first := true; ; first = false {
		now, err := look(ctx)
		if call, ok := errors.AsType[callError](err); ok && !first && ctx.Err() == nil && cloud.Transient(call.cause) {
			now, err = sight{waitingFor: last.waitingFor, facts: []string{call.text}}, nil
		}
		if !a.err.terminal && !now.done && err == nil {
			now.facts = append(now.facts, "waiting for "+now.waitingFor)
		}
		for _, fact := range now.facts {
			if !slices.Contains(last.facts, fact) {
				a.err.line("%6s  %s", stopwatch(start), fact)
			}
		}
		if last = now; now.done || err != nil {
			return err
		}
		if time.Since(start) >= timeout {
			return fmt.Errorf("gave up after %s, still waiting for %s", roughly(timeout), now.waitingFor)
		}
		for end := time.Now().Add(min(every, timeout-time.Since(start))); time.Now().Before(end); {
			a.err.transient(fmt.Sprintf("%6s  waiting for %s", stopwatch(start), now.waitingFor))
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(min(time.Second, time.Until(end))):
			}
		}
	}
}

func stopwatch(start time.Time) string {
	elapsed := time.Since(start) / time.Second
	return fmt.Sprintf("%d:%02d", elapsed/60, elapsed%60)
}

// actionLog shows each action of a local pass as it is carried out.
type actionLog struct {
	to    *screen
	attrs []slog.Attr
}

func (actionLog) Enabled(context.Context, slog.Level) bool { return true }
func (l actionLog) WithGroup(string) slog.Handler          { return l }

func (l actionLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return actionLog{l.to, slices.Concat(l.attrs, attrs)}
}

func (l actionLog) Handle(_ context.Context, r slog.Record) error {
	if r.Message != "action" {
		return nil
	}
	r.AddAttrs(l.attrs...)
	field := map[string]string{}
	for attr := range r.Attrs {
		field[attr.Key] = attr.Value.String()
	}
	change := member.Change{Verb: field["action"], Resource: field["resource"], Old: field["old"], New: field["new"]}
	if field["error"] != "" {
		l.to.paint(yellow, "failed  %s: %s", change, field["error"])
	} else {
		l.to.line("  done  %s", change)
	}
	return nil
}
