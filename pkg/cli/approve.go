package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

type approval struct {
	Cluster string `json:"cluster"`
	Version int64  `json:"version"`
	// Approved is false if no edit was waiting.
	Approved bool            `json:"approved"`
	Cuts     []forecast.Harm `json:"cuts"`
}

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve CLUSTER", Short: "Let a held edit take effect, after showing what it cuts",
		Long: "The functions hold a stored spec that cuts traffic, and follow the last\n" +
			"accepted one. This shows the stored spec's plan, asks, and approves that text.",
		Example: "  fairlead approve prod",
	}
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		stored, err := t.specs(ctx)
		if err != nil {
			return err
		} else if stored.none() {
			return t.noSpec()
		}
		r, text := approval{Cluster: t.cluster.Name, Version: stored.source.Version, Cuts: []forecast.Harm{}}, stored.source.Text
		nothingWaits := func() error {
			t.report().Line("No edit of cluster %s waits for approval.", t.cluster.Name)
			return emit(a, r)
		}
		if text == "" {
			return nothingWaits()
		}
		if err := reconcile.CheckSpec(stored.source, stored.accepted.Text); err != nil {
			return fmt.Errorf("version %d of the spec is not valid, so it can't be approved:\n%w", r.Version, err)
		}
		// An edit that waits for a read may be the one that mends it, so the lack of a plan does not stop its approval.
		p, err := t.plan(ctx, stored, []byte(text), false)
		if edited := stored.accepted.Text != "" && text != stored.accepted.Text; !edited && err != nil {
			return err
		} else if !edited && len(p.Takeovers) == 0 {
			return nothingWaits()
		}
		if err != nil {
			t.report().Wrap(term.Red, "What it cuts is not known: ", err.Error())
		} else {
			r.Cuts = p.Held
			p.FindingsNew = slices.DeleteFunc(p.FindingsNew, func(f finding.Finding) bool { return f.Code == finding.EditHeld }) // the approval ends it
			if _, diff := diffSpecs(stored.accepted.Text, p.spec); diff != nil {
				t.report().Paint(term.Bold, "Cluster %s: version %d differs from the spec in effect:", t.cluster.Name, r.Version)
				printDiff(t.report(), diff)
			}
			p.printEffects(t.report())
		}
		if stored.held != nil && len(r.Cuts) == 0 {
			t.report().Wrap(term.Red, "When it was held: ", stored.held.Cause)
		}
		if err := t.confirm(ctx, "Approve version %d of cluster %s?", r.Version, t.cluster.Name); err != nil {
			return err
		}
		if err := t.writeApproval(ctx, text); err != nil {
			return err
		}
		r.Approved = true
		t.report().Line("To follow it: %s", t.command("wait", "--for", "serving"))
		return emit(a, r)
	})
}

func (a *app) approveFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.approve, "approve", false, "approve the cuts for which the functions would hold the spec")
}

// confirmCuts is a question of its own, so that a script's --yes does not let a slip through.
func (a *app) confirmCuts(ctx context.Context, clusters string, plans ...planReport) error {
	does, question := "moves a record off the nodes' own addresses", "Approve the move?"
	if slices.ContainsFunc(plans, func(p planReport) bool { return len(p.Held) > 0 }) {
		does, question = "cuts traffic", "Approve the cuts?"
	}
	switch {
	case a.approve:
	case a.yes || !a.stdinTerminal:
		return fmt.Errorf("nothing was stored: this %s in %s\nif that is meant, give --approve", does, clusters)
	case !a.err.Ask(ctx, a.answers, "This "+does+" in "+clusters+". "+question):
		return errDeclined
	}
	return nil
}

func (t target) writeApproval(ctx context.Context, text string) error {
	path := t.path(names.Approved)
	if _, err := t.store.Put(ctx, path, names.Approval(text)); err != nil {
		return failed("writing "+path, err)
	}
	t.report().Line("Stored the approval at %s.", path)
	return nil
}
