package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

type fleetStatus struct {
	Clusters []reconcile.Status `json:"clusters"`
}

// clusterStatus is one cluster's status, with the latest instance refresh of each group that has had one.
type clusterStatus struct {
	reconcile.Status
	Refreshes []refreshStatus `json:"refreshes"`
}

type refreshStatus struct {
	Group   string    `json:"group"`
	ID      string    `json:"id"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"`
	Percent int       `json:"percent"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

func statusOf(v roll.View) clusterStatus {
	s := clusterStatus{v.Status, []refreshStatus{}}
	for _, g := range v.Live {
		if r := g.Refresh.Value; r.ID != "" {
			s.Refreshes = append(s.Refreshes, refreshStatus{g.Name, r.ID, r.Status, r.Reason, r.Percent, r.Started, r.Ended})
		}
	}
	return s
}

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	cmd := a.onCluster(&cobra.Command{
		Use: "status [CLUSTER]", Short: "Show a cluster as Fairlead last saw it, or a line for each cluster",
		Example: "  fairlead status\n  fairlead status prod -o json\n  fairlead status prod --watch",
	}, func(ctx context.Context, t target) error {
		s, err := t.status(ctx)
		if err != nil {
			return err
		}
		if stored, err := t.specs(ctx); err != nil {
			return err
		} else if stored.none() && (s.Checked.IsZero() || s.Finished) {
			return t.noSuchCluster(ctx)
		}
		if watch {
			return t.watchStatus(ctx)
		}
		v, err := t.viewOf(ctx, s)
		if err != nil { // the stored status is worth most when AWS is failing
			a.err.Wrap(term.Yellow, "warning: ", "instance refreshes are not shown: "+err.Error())
		}
		if !a.json() {
			printStatus(a.out, v)
		}
		return emit(a, statusOf(v))
	})
	cmd.Flags().BoolVar(&watch, "watch", false, "show the nodes as they change, until Ctrl-C")
	one := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return one(cmd, args)
		} else if watch {
			return misuse(cmd, "--watch needs a CLUSTER")
		}
		return a.everyStatus(cmd.Context())
	}
	return cmd
}

// watchStatus ends with Ctrl-C, which is no failure. Under -o json it then prints the last status.
func (t target) watchStatus(ctx context.Context) error {
	v, err := t.watch(ctx, t.report(), math.MaxInt64, func(v roll.View) (string, error) { return cmp.Or(v.Unsettled(), "a change"), nil })
	if ctx.Err() == nil {
		return err
	}
	return emit(t.app, statusOf(v))
}

func (a *app) everyStatus(ctx context.Context) error {
	acct, err := a.connect(ctx)
	if err != nil {
		return err
	}
	all, err := acct.statuses(ctx)
	if err != nil {
		return err
	} else if a.json() {
		return emit(a, fleetStatus{list(all)})
	}
	if len(all) == 0 {
		a.out.Line("Deployment %s has no clusters in %s.", acct.id, acct.where)
		return nil
	}
	rows := []term.Row{term.NewRow(term.Bold, "CLUSTER", "VERDICT", "HEALTHY", "STATE", "FINDINGS", "CHECKED")}
	for _, s := range follow.WorstFirst(all) {
		rows = append(rows, statusRow(s, time.Now()))
	}
	a.out.Table("", rows)
	return nil
}

func statusRow(s reconcile.Status, now time.Time) term.Row {
	colour := cmp.Or(verdictColours[s.Verdict], term.Yellow)
	if s.Checked.IsZero() {
		return term.NewRow(colour, s.Cluster, string(s.Verdict), "-", "-", "-", "never")
	}
	if len(s.Findings) > 0 && colour != term.Red {
		colour = cmp.Or(severityColours[s.Findings[0].Severity], colour)
	}
	verdict, healthy, state := string(s.Verdict), fmt.Sprintf("%d/%d", s.Capacity.Healthy, s.Capacity.Size), cmp.Or(string(s.State), "no spec")
	if s.State == spec.Active {
		state = map[bool]string{true: "converged", false: "changing"}[s.Converged]
	}
	if s.Finished {
		colour, verdict = term.Dim, "-"
	}
	if s.Capacity == (node.Capacity{}) || s.Verdict == serving.Unknown {
		healthy = "-"
	}
	return term.NewRow(colour, s.Cluster, verdict, healthy, state, countFindings(s.Findings), term.Roughly(now.Sub(s.Checked))+" ago")
}

func printStatus(out *term.Screen, v roll.View) {
	s, now := v.Status, v.Now
	if s.Checked.IsZero() {
		out.Paint(term.Yellow, "Cluster %s: no pass has checked it yet.", s.Cluster)
		return
	}
	out.Wrap(cmp.Or(verdictColours[s.Verdict], term.Yellow), "", fmt.Sprintf("Cluster %s is %s.", s.Cluster, follow.DescribeVerdict(s)))
	out.Wrap(term.Bold, "State: ", fmt.Sprintf("%s. Checked %s ago.", headline(s), term.Roughly(now.Sub(s.Checked))))
	if follow.Stale(s, now) && !s.Finished {
		out.Wrap(term.Red, "", "That is too long ago: sweeps have stopped, and what follows may no longer be true.")
	}
	for _, line := range v.Refreshes() {
		out.Wrap(term.Yellow, "", line)
	}
	for _, b := range s.Balancers {
		out.Line("")
		out.Paint(term.Bold, "Balancer %s (%s): %s", b.Name, b.AWSName, b.State)
		for _, name := range append([]string{b.DNSName}, b.Records...) {
			out.Line("  endpoint %s", name)
		}
		if m := b.Migration; m != nil && m.WaitingFor != "" {
			out.Wrap(term.Plain, "  ", fmt.Sprintf("migration from %s: %s; waits for %s%s", m.From, m.Phase, m.WaitingFor, term.Until(m.Until)))
		} else if m != nil {
			out.Line("  migration from %s: %s", m.From, m.Phase)
		}
		var rows []term.Row
		for _, p := range b.Ports {
			unknown := p.TargetGroup == "" || slices.Contains(s.UnknownTargets, resource.TargetGroup.Named(p.TargetGroup).String())
			rows = append(rows, targetRows(fmt.Sprintf("port %d", p.Port), p.Targets, unknown)...)
		}
		out.Table("  ", rows)
	}
	for _, e := range s.External {
		out.Line("")
		out.Paint(term.Bold, "External %s", e.Resource)
		out.Table("  ", targetRows("target", e.Targets, slices.Contains(s.UnknownTargets, e.Resource)))
	}
	nodes, holds := follow.Nodes(s)
	printNodes(out, s.Capacity, nodes, now)
	if len(holds) > 0 {
		heading(out, "Holds:")
	}
	for _, w := range holds {
		out.Wrap(term.Plain, "  ", follow.DescribeWait(w))
	}
	printFindings(out, s.Findings)
}

func printNodes(out *term.Screen, c node.Capacity, nodes []follow.NodeStatus, now time.Time) {
	if len(nodes) > 0 {
		heading(out, fmt.Sprintf("Nodes: %d of %d healthy, with a floor of %d", c.Healthy, c.Size, c.Floor))
	}
	for _, n := range nodes {
		colour := term.Plain
		if n.Leaving != "" || len(n.Waits) > 0 {
			colour = term.Yellow
		}
		out.Paint(colour, "  %s  %s  %s", n.ID, cmp.Or(n.Zone, "-"), n.State)
		out.Wrap(term.Dim, "      ", nodeDetails(n.Node, now))
		if n.HealthReason != "" {
			out.Wrap(term.Red, "      ", "it fails its health check: "+n.HealthReason)
		}
		for _, w := range n.Waits {
			out.Wrap(term.Plain, "      ", "waits for "+w.For)
			if !w.Until.IsZero() {
				out.Line("      it can be held %s more%s", term.AtLeast(w.Until.Sub(now)), term.Until(w.Until))
			}
		}
	}
}

func nodeDetails(n reconcile.Node, now time.Time) string {
	var details []string
	add := func(known bool, text string) {
		if known {
			details = append(details, text)
		}
	}
	add(n.Address != "", n.Address)
	add(!n.Launched.IsZero(), term.Roughly(now.Sub(n.Launched))+" old")
	add(n.Image != "", n.Image)
	add(n.TemplateVersion != "", "version "+n.TemplateVersion)
	add(n.Etcd != "", "etcd: "+string(n.Etcd))
	return strings.Join(details, ", ")
}

func headline(s reconcile.Status) string {
	if s.State == "" {
		return "no valid spec"
	}
	words := []string{string(s.State)}
	either := func(holds bool, word string) {
		if !holds {
			word = "not " + word
		}
		words = append(words, word)
	}
	if follow.Ending(s.State) {
		either(s.Finished, "finished")
	} else {
		either(s.Converged, "converged")
		either(s.Ready, "ready")
	}
	text := fmt.Sprintf("%s, at version %d", strings.Join(words, ", "), s.Spec.Version)
	if s.Seen.Modified.After(s.Spec.Modified) {
		why := "was not accepted"
		if slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Code == finding.EditHeld }) {
			why = "is held for approval"
		}
		text += fmt.Sprintf(" (version %d %s)", s.Seen.Version, why)
	}
	return text
}

var verdictColours = map[serving.Verdict]term.Colour{serving.Serving: term.Green, serving.Down: term.Red}

var healthColours = map[snapshot.Health]term.Colour{snapshot.Healthy: term.Green, snapshot.Unhealthy: term.Red}

func targetRows(label string, targets []snapshot.Target, unknown bool) (rows []term.Row) {
	if unknown {
		return []term.Row{term.NewRow(term.Yellow, label, "unknown: the targets could not be read")}
	}
	for _, t := range targets {
		rows = append(rows, term.NewRow(cmp.Or(healthColours[t.Health], term.Yellow), label, t.String(), string(t.Health), t.Reason))
	}
	if len(rows) == 0 {
		return []term.Row{term.NewRow(term.Red, label, "none registered")}
	}
	return rows
}
