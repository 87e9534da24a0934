package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/store"
)

type pastSpec struct {
	store.Revision
	By    string `json:"by"`
	Valid bool   `json:"valid"`
	Text  string `json:"text"`

	invalid error
}

type specHistory struct {
	Cluster  string     `json:"cluster"`
	Versions []pastSpec `json:"versions"`
}

func (a *app) rollbackCommand() *cobra.Command {
	var to int64
	var listOnly bool
	cmd := &cobra.Command{
		Use: "rollback CLUSTER [--to N] [--list]", Short: "Store an earlier version of the spec again, after a plan",
		Example: "  fairlead rollback prod --list\n  fairlead rollback prod --to 4",
	}
	cmd.Flags().Int64Var(&to, "to", 0, "the version to go back to (default: the latest valid one that differs)")
	cmd.Flags().BoolVar(&listOnly, "list", false, "list the versions, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("to", "list")
	how, limits := followFlags(cmd), limitFlags(cmd)
	a.approveFlag(cmd)
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		if cmd.Flags().Changed("to") && to < 1 {
			return misuse(cmd, "versions start at 1")
		}
		stored, err := t.specs(ctx)
		if err != nil {
			return err
		} else if stored.none() {
			return t.noSpec()
		}
		past, err := t.store.History(ctx, t.path(names.Specs))
		if err != nil {
			return failed("reading the spec's history", err)
		}
		h := specHistory{t.cluster.Name, []pastSpec{}}
		for _, p := range past {
			err := reconcile.CheckSpec(p.Parameter, stored.accepted.Text)
			h.Versions = append(h.Versions, pastSpec{p.Revision, p.By, err == nil, p.Text, err})
		}
		if listOnly {
			if !a.json() {
				h.print(a.out)
			}
			return emit(a, h)
		}
		text, what, err := h.choose(stored, to)
		if err != nil {
			return err
		}
		a.report().Line("Going back to %s.", what)
		return t.conclude(t.apply(ctx, edit{
			following: *how, seen: stored, check: limits.check, text: []byte(text), question: fmt.Sprintf("Roll cluster %s back to %s?", t.cluster.Name, what),
		}))
	})
}

// choose picks the text to store again, and says what it is.
func (h specHistory) choose(stored storedSpecs, to int64) (text, what string, err error) {
	for _, v := range slices.Backward(h.Versions) {
		if v.Version == to || to == 0 && v.Valid && v.Text != stored.source.Text {
			if !v.Valid {
				return "", "", fmt.Errorf("version %d is not valid:\n%w", v.Version, v.invalid)
			}
			return v.Text, fmt.Sprintf("version %d", v.Version), nil
		}
	}
	switch {
	case to != 0:
		return "", "", fmt.Errorf("there is no version %d in Parameter Store's history; --list shows those that it keeps", to)
	case stored.accepted.Text != "" && stored.accepted.Text != stored.source.Text:
		return stored.accepted.Text, "the last accepted spec", nil // a deleted parameter takes its history with it
	}
	return "", "", errors.New("there is no earlier valid version that differs from the stored one")
}

func (h specHistory) print(s *term.Screen) {
	if len(h.Versions) == 0 {
		s.Line("The spec has been deleted, and its history with it. A rollback stores the last accepted spec again.")
		return
	}
	rows := []term.Row{term.NewRow(term.Bold, "VERSION", "STORED (UTC)", "BY", "")}
	for i, v := range h.Versions {
		var notes []string
		if i == len(h.Versions)-1 {
			notes = append(notes, "current")
		}
		if !v.Valid {
			notes = append(notes, "not valid")
		}
		rows = append(rows, term.NewRow(term.Plain, fmt.Sprint(v.Version), v.Modified.Format(time.DateTime), v.By, strings.Join(notes, ", ")))
	}
	s.Table("", rows)
}
