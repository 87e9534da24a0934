package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

type storedSpec struct {
	Cluster string `json:"cluster"`
	store.Revision
	Valid bool   `json:"valid"`
	Text  string `json:"text"`
}

func (a *app) getCommand() *cobra.Command {
	var accepted bool
	cmd := &cobra.Command{
		Use: "get CLUSTER [--accepted]", Short: "Print a cluster's stored spec",
		Example: "  fairlead get prod > prod.yaml",
	}
	cmd.Flags().BoolVar(&accepted, "accepted", false, "print the last spec that Fairlead accepted")
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		stored, err := t.specs(ctx)
		got := storedSpec{Cluster: t.cluster.Name, Revision: stored.source.Revision, Text: stored.source.Text}
		if accepted && stored.accepted.Text != got.Text {
			got.Revision, got.Text = store.Revision{}, stored.accepted.Text // the copy has versions of its own
		}
		switch {
		case err != nil:
			return err
		case stored.none():
			return t.noSpec()
		case got.Text == "" && accepted:
			return fmt.Errorf("no spec of cluster %s has been accepted", t.cluster.Name)
		case got.Text == "":
			return fmt.Errorf("%s has been deleted; for the spec that is still in effect, run: %s", t.path(names.Specs), t.command("get", "--accepted"))
		case stored.source.Encrypted && !accepted:
			return fmt.Errorf("%s can't be printed: %w", t.path(names.Specs), reconcile.CheckSpec(stored.source, ""))
		}
		_, _, err = spec.ParseEdit([]byte(got.Text), []byte(stored.accepted.Text))
		if got.Valid = err == nil; !got.Valid && !accepted {
			a.err.Paint(term.Yellow, "Version %d is not valid. With --accepted you get the last one that was.", got.Version)
		}
		if a.json() {
			return emit(a, got)
		}
		return a.printSpec(got.Text)
	})
}

// printSpec gives a file or a pipe the exact bytes, and a terminal no control character.
func (a *app) printSpec(text string) error {
	if !a.stdoutTerminal {
		_, err := io.WriteString(a.stdout, text)
		return err
	}
	for line := range strings.Lines(text) {
		a.out.Line("%s", strings.TrimRight(line, "\r\n"))
	}
	return nil
}
