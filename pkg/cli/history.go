package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/history"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
)

type clusterHistory struct {
	Cluster string    `json:"cluster"`
	Since   time.Time `json:"since"`
	// Complete is false if a read failed.
	Complete bool            `json:"complete"`
	Entries  []history.Entry `json:"entries"`
}

var historyNode = regexp.MustCompile(`^i-([0-9a-f]{8}|[0-9a-f]{17})$`)

func (a *app) historyCommand() *cobra.Command {
	in := history.Input{Since: time.Now().Add(-24 * time.Hour)}
	cmd := &cobra.Command{
		Use: "history CLUSTER [--node ID] [--since 24h]", Short: "Show what happened to a cluster, and who changed its spec",
		Long:    "Merges the functions' log with the versions of the spec, oldest first, in UTC.\nIt goes back as far as the log is kept, and 100 versions.",
		Example: "  fairlead history prod --since 7d\n  fairlead history prod --node i-0123456789abcdef0",
	}
	cmd.Flags().Func("node", "show only this instance `id`, and the spec's edits", func(text string) error {
		if in.Node = text; !historyNode.MatchString(text) {
			return errors.New("give an instance id, such as i-0123456789abcdef0")
		}
		return nil
	})
	cmd.Flags().Func("since", "go back this `far`: 90m, 7d or a time (default 24h)", func(text string) (err error) {
		in.Since, err = parseSince(text, time.Now())
		return err
	})
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		in.Cluster = t.cluster
		unread := t.readHistory(ctx, &in)
		h := clusterHistory{t.cluster.Name, in.Since.UTC().Truncate(time.Second), unread == nil, list(history.Merge(in))}
		switch {
		case unread != nil && len(h.Entries) == 0:
			return unread
		case len(in.Versions)+len(h.Entries) == 0:
			if stored, err := t.specs(ctx); err != nil || stored.none() {
				return cmp.Or(err, t.noSpec())
			}
		}
		if !a.json() {
			h.print(a.out)
		}
		return errors.Join(emit(a, h), unread)
	})
}

func parseSince(text string, now time.Time) (time.Time, error) {
	ago, err := time.ParseDuration(text)
	if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		ago = time.Duration(days) * 24 * time.Hour
	}
	if err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil && at.Before(now) {
			return at, nil
		}
	}
	return time.Time{}, errors.New("give a length of time, such as 90m, 24h or 7d, or a past time in UTC, such as 2026-03-01T02:00")
}

// readHistory reads all that it can: during an outage, a part of the history is better than none.
func (t target) readHistory(ctx context.Context, in *history.Input) error {
	t.err.Transient("reading the log")
	defer t.err.Transient("")
	past, err := t.store.History(ctx, t.path(names.Specs))
	errs := []error{failed("the spec's versions", err)}
	for _, p := range past {
		in.Versions = append(in.Versions, history.Version{Number: p.Version, Stored: p.Modified, By: p.By, Text: p.Text})
	}
	for _, function := range []events.Function{events.Register, events.Deregister, events.Reconcile} {
		group := t.id.LogGroup(string(function))
		lines, err := t.logs.OfCluster(ctx, group, t.cluster.Name, in.Since)
		in.Log, errs = append(in.Log, lines...), append(errs, failed(group, err))
	}
	switch err := errors.Join(errs...); {
	case err == nil:
		return nil
	case awsclient.Denied(err):
		return fmt.Errorf("the history is not complete:\n%w\nuse the Reader policy of a stack that has this release", err)
	default:
		return fmt.Errorf("the history is not complete:\n%w\ncheck --region and --deployment", err)
	}
}

var diffColours = map[byte]term.Colour{'+': term.Green, '-': term.Red, '@': term.Dim}

func (h clusterHistory) print(s *term.Screen) {
	if len(h.Entries) == 0 {
		s.Line("Nothing was logged or stored since %s UTC.", h.Since.Format(time.DateTime))
	}
	day := ""
	for _, e := range h.Entries {
		if next := e.Time.Format(time.DateOnly); next != day {
			day = next
			s.Paint(term.Bold, "%s (UTC)", day)
		}
		text := strings.ReplaceAll(e.Text, "\n", "; ")
		if e.Repeats > 0 {
			text += fmt.Sprintf(" (%d times, until %s)", e.Repeats+1, strings.TrimPrefix(e.Last.Format(time.DateTime), day+" "))
		}
		s.Wrap(severityColours[e.Severity], fmt.Sprintf("%s %-9s ", e.Time.Format(time.TimeOnly), e.Kind), text)
		for _, line := range e.Diff {
			s.Paint(diffColours[line[0]], "    %s", line)
		}
	}
}
