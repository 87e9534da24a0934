package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

func (a *app) rollCommand() *cobra.Command {
	const versionFlag = "launch-template-version"
	var request roll.Request
	var abort bool
	cmd := &cobra.Command{
		Use: "roll CLUSTER", Short: "Replace the nodes that are behind their launch template",
		Long: "Checks the cluster, asks, starts an instance refresh for each group, and follows\n" +
			"them. Ctrl-C stops only the watching: run it again to pick the roll up.",
		Example: "  fairlead roll prod\n  fairlead roll prod --launch-template-version 7\n  fairlead roll prod --abort",
	}
	cmd.Flags().StringVar(&request.Version, versionFlag, "", "roll to this version; a group takes it only if its refresh succeeds")
	cmd.Flags().BoolVar(&request.All, "all", false, "replace current nodes too")
	cmd.Flags().BoolVar(&abort, "abort", false, "cancel the roll that is under way")
	timeout := cmd.Flags().Duration("timeout", rollTimeout, "how long to follow the roll")
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		switch {
		case request.Version == "" && cmd.Flags().Changed(versionFlag): // as from a variable that a script forgot to set
			return misuse(cmd, "--"+versionFlag+" is empty")
		case abort && request != roll.Request{}:
			return misuse(cmd, "--abort goes with neither --all nor --"+versionFlag)
		case abort:
			return t.abortRoll(ctx)
		}
		return t.roll(ctx, request, *timeout)
	})
}

func (t target) planRoll(ctx context.Context, request roll.Request) (liveView, roll.Plan, error) {
	v, err := t.liveView(ctx)
	if err = cmp.Or(err, failed("reading the launch templates and SSM agents", v.ReadForPlan(ctx, t.cloud))); err != nil {
		return v, roll.Plan{}, err
	}
	p, err := roll.NewPlan(v.View, v.nodes.Roster.Spec.Nodes, request)
	switch f := v.specs.held; {
	case err != nil || len(p.Starts) == 0:
		return v, p, err
	case f != nil:
		return v, p, fmt.Errorf("an edit is held, so nothing was started: %s\n%s", f.Cause, f.Remedy)
	}
	return v, p, t.checkGuarded(v)
}

func (t target) roll(ctx context.Context, request roll.Request, timeout time.Duration) error {
	v, p, err := t.planRoll(ctx, request)
	if err != nil {
		return err
	}
	printRoll(t.report(), v.View, p)
	if len(p.Starts) > 0 && !t.yes {
		if err := t.confirm(ctx, "Roll cluster %s?", t.cluster.Name); err != nil {
			return err
		}
		asked := p // the question may have stood for long
		if _, p, err = t.planRoll(ctx, request); err != nil {
			return err
		} else if !slices.Equal(p.Replaces, asked.Replaces) {
			return fmt.Errorf("the nodes of cluster %s have changed since the question, so nothing was started; run the command again", t.cluster.Name)
		}
	}
	again := t.command("roll")
	if request.Version != "" {
		again = t.command("roll", "--launch-template-version", request.Version)
	}
	for _, start := range p.Starts {
		if err := t.cloud.StartRefresh(ctx, start); err != nil {
			return failed("starting the instance refresh of "+start.Group, err)
		}
		t.report().Line("Started the instance refresh of %s.", start.Group)
	}
	return t.seeThrough(ctx, timeout, p.Reached, "Every node of cluster "+t.cluster.Name+" is current and healthy.", again)
}

func printRoll(out *term.Screen, v roll.View, p roll.Plan) {
	for _, n := range v.Nodes {
		if n.Group == "" {
			out.Wrap(term.Yellow, "", n.ID+" is in no Auto Scaling group, and is left as it is.")
		}
	}
	if len(p.Follows) > 0 {
		out.Wrap(term.Plain, "", "Following the roll that is under way in "+strings.Join(p.Follows, ", ")+".")
	} else if len(p.Starts) == 0 {
		out.Line("No node is behind its group's launch template. --all replaces current nodes.")
	}
	if len(p.Replaces) > 0 {
		rows := []term.Row{term.NewRow(term.Bold, "NODE", "GROUP", "VERSION")}
		for _, r := range p.Replaces {
			rows = append(rows, term.NewRow(term.Plain, r.Node, r.Group, cmp.Or(r.From, "-")+" -> "+cmp.Or(r.To, "-")))
		}
		out.Table("", rows)
		order := "Each successor serves before its old node leaves."
		if !p.LaunchFirst {
			order = "Each old node ends before its successor can serve, since lastNodeHold is 0."
		}
		out.Wrap(term.Plain, "", fmt.Sprintf("Replacing %s should take about %s. %s", term.Count(len(p.Replaces), "node"), term.Roughly(p.Takes), order))
	}
	if len(p.Starts) > 0 && p.Version != "" {
		out.Line("A group takes version %s only if its refresh succeeds.", p.Version)
	}
}

// abortRoll asks nothing and needs no healthy cluster: stopping is always safe.
func (t target) abortRoll(ctx context.Context) error {
	v, err := t.view(ctx)
	if err == nil && v.Checked.IsZero() {
		err = t.noSuchCluster(ctx)
	}
	if err != nil {
		return err
	}
	for _, g := range v.Refreshing() {
		if err := t.cloud.CancelRefresh(ctx, g.Name); err != nil {
			return failed("cancelling the instance refresh of "+g.Name, err)
		}
		t.report().Line("Cancelled the instance refresh of %s.", g.Name)
	}
	if len(v.Refreshing()) == 0 {
		t.report().Line("No instance refresh is under way.")
	}
	if slices.ContainsFunc(v.Nodes, func(n reconcile.Node) bool { return n.Lifecycle.NearHook() }) {
		t.report().Wrap(term.Plain, "", "Launches and terminations that have begun go on. To see them end, run: "+t.command("wait", "--for", "settled"))
	}
	if v, err = t.view(ctx); err != nil {
		return err
	}
	v.Versions(t.report())
	return emit(t.app, rolled{Outcome: "aborted", clusterStatus: statusOf(v)})
}
