package roll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

// waitWords are short enough for the table to fit 80 columns.
var waitWords = map[node.WaitFor]string{
	node.Health: "its checks", node.RefreshCancel: "its checks", node.Floor: "a healthy node", node.OtherDrain: "its turn",
	node.Successor: "a successor", node.EtcdCheck: "etcd's check", node.Drain: "its drain", node.EtcdLeave: "etcd's leave",
}

func waitsFor(n reconcile.Node) string { return cmp.Or(waitWords[n.WaitsFor], string(n.WaitsFor)) }

func health(n reconcile.Node) string {
	switch {
	case n.Healthy:
		return "healthy"
	case n.HealthReason != "":
		return "unhealthy"
	}
	return "-"
}

// Print shows the verdict, the refreshes, a row for each node, and what is wrong.
func (v View) Print(out *term.Screen) {
	out.Wrap(term.Bold, "", v.verdict())
	for _, line := range v.Refreshes() {
		out.Wrap(term.Plain, "", line)
	}
	// The headings are as wide as the longest cells, so that the columns stay put.
	rows := []term.Row{term.NewRow(term.Bold, "NODE", "VERSION", "PHASE         ", "HEALTH   ", "WAITS FOR     ", "TIME")}
	for _, n := range v.oldestFirst() {
		colour, since := term.Green, cmp.Or(n.WaitingSince, n.PhaseSince)
		if n.HealthReason != "" && n.WaitsFor != node.Health {
			colour = term.Red
		} else if lacks(n) != "" {
			colour = term.Yellow
		}
		rows = append(rows, term.NewRow(colour, n.ID, cmp.Or(n.TemplateVersion, "-"), string(n.Phase), health(n), cmp.Or(waitsFor(n), "-"), term.Roughly(v.Now.Sub(since))))
	}
	out.Table("", rows)
	for _, line := range v.troubles() {
		out.Wrap(term.Yellow, "! ", line)
	}
}

// Facts says what Print does, in lines that change only when the cluster does.
func (v View) Facts() []string {
	facts := append([]string{v.verdict()}, v.Refreshes()...)
	for _, n := range v.oldestFirst() {
		fact := fmt.Sprintf("%s (version %s) is %s", n.ID, cmp.Or(n.TemplateVersion, "-"), n.Phase)
		if health(n) != "-" {
			fact += ", " + health(n)
		}
		if n.WaitsFor != "" {
			fact += ", and waits for " + waitsFor(n)
		}
		facts = append(facts, fact)
	}
	return append(facts, v.troubles()...)
}

func (v View) oldestFirst() []reconcile.Node {
	return slices.SortedStableFunc(slices.Values(v.Nodes), func(a, b reconcile.Node) int { return a.Launched.Compare(b.Launched) })
}

func (v View) verdict() string {
	return fmt.Sprintf("Cluster %s is %s.", v.Cluster, follow.DescribeVerdict(v.Status))
}

// Refreshes has a line for each instance refresh that is under way.
func (v View) Refreshes() (lines []string) {
	for _, g := range v.Refreshing() {
		r := g.Refresh.Value
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("Refresh of %s to version %s: %s, %d%% done. %s", g.Name, cmp.Or(g.launches().Version, "-"), r.Status, r.Percent, r.Reason)))
	}
	return lines
}

// troubles leaves out a failed health check while a new node has time left to boot.
func (v View) troubles() (lines []string) {
	if follow.Stale(v.Status, v.Now) {
		lines = append(lines, "no pass has checked the cluster lately, so nothing may be guarding its nodes")
	}
	for _, n := range v.Nodes {
		if n.HealthReason != "" && n.WaitsFor != node.Health {
			lines = append(lines, n.ID+" fails its health check: "+n.HealthReason)
		}
	}
	for _, f := range v.Findings {
		if f.Severity == finding.Critical || f.Code == finding.NodeUnchecked {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", f.Code, f.Resource, f.Cause))
		}
	}
	return lines
}

// Versions says which version each group is on, and each of its nodes.
func (v View) Versions(out *term.Screen) {
	for _, g := range v.Live {
		out.Line("Group %s is on version %s.", g.Name, cmp.Or(g.Template.Version, "-"))
		var rows []term.Row
		for _, id := range g.staying() {
			rows = append(rows, term.NewRow(term.Plain, id, "version "+cmp.Or(g.MemberTemplates[id].Version, "-"), string(g.Members[id])))
		}
		out.Table("  ", rows)
	}
}
