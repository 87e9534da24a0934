package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

// longPause is how much later than the last one a step must come to get a heading of its own.
const longPause = 20 * time.Minute

func (p planReport) print(s *term.Screen) {
	p.printSpec(s)
	p.printEffects(s)
}

// printEffects begins with what could make a reader stop, and ends with what was so before.
func (p planReport) printEffects(s *term.Screen) {
	printHarms(s, term.Red, "Cuts traffic:", p.Cuts)
	printHarms(s, term.Red, "Would cut traffic under state: active, and without narrow, delete or revert:",
		slices.DeleteFunc(slices.Clone(p.Held), func(h forecast.Harm) bool { return slices.Contains(p.Cuts, h) }))
	if len(p.Takeovers) > 0 {
		heading(s, "Needs approval:")
		s.Fold(term.Yellow, "  ! ", strings.Join(p.Takeovers, ", ")+": it moves from the nodes' own addresses to the balancer, and then leads only to the ports, and for the sources, in the table below")
	}
	printFindingsWith(s, map[bool]string{true: "Findings:", false: "Findings that would result:"}[p.empty()], s.Fold, p.FindingsNew)
	printHarms(s, term.Yellow, "At risk, though this takes nothing from today's clients:", p.Risks)
	p.printSteps(s)
	if len(p.forecast.Unfinished) > 0 {
		heading(s, "Waiting:")
	}
	for _, w := range p.forecast.Unfinished {
		printStep(s, forecast.Step{Wait: w})
	}
	if !p.empty() && len(p.Ports) > 0 {
		s.Line("")
		s.Table("", portRows(p.Ports))
	}
	printFindingsWith(s, "Findings that the cluster has anyway:", s.Fold, finding.Beyond(p.FindingsAfter, p.FindingsNew))
	s.Line("")
	colour := term.Bold
	if len(p.Cuts) > 0 {
		colour = term.Red
	}
	s.Fold(colour, "Plan: ", p.summary())
	if len(p.Held) > 0 {
		s.Fold(term.Red, "", "The functions hold this edit until it is approved.")
	}
}

func (p planReport) printRefusal(s *term.Screen) {
	if p.Refusal != "" {
		s.Fold(term.Red, "", "Apply would refuse it: "+p.Refusal)
	}
}

func (p planReport) summary() string {
	text := fmt.Sprintf("%s now, %d later", term.Count(len(p.Changes), "change"), len(p.Waiting))
	if len(p.Changes)+len(p.Waiting) == 0 {
		text = "no changes in AWS"
	}
	if join, leave := p.forecast.Moves(); len(join)+len(leave) > 0 {
		text += fmt.Sprintf("; %s in, %d out", term.Count(len(join), "node"), len(leave))
	}
	switch {
	case len(p.Cuts) > 0:
		return text + "; it cuts traffic " + p.whenItCuts() + "."
	case len(p.Risks) > 0:
		return text + "; no new cut, but traffic is at risk."
	case len(p.Changes)+len(p.Waiting) > 0:
		return text + "; none cuts traffic."
	}
	return text + "."
}

func (p planReport) whenItCuts() string {
	var words []string
	for _, when := range []forecast.When{forecast.Now, forecast.NextRoll} {
		if slices.ContainsFunc(p.Cuts, func(h forecast.Harm) bool { return h.When == when }) {
			words = append(words, when.String())
		}
	}
	return strings.Join(words, " and ")
}

func (p planReport) printSpec(s *term.Screen) {
	switch {
	case p.StoredVersion == 0 && p.SpecChanged:
		s.Paint(term.Bold, "Cluster %s: no spec is stored yet.", p.Cluster)
	case p.StoredVersion == 0:
		s.Paint(term.Bold, "Cluster %s: its spec has been deleted, and the last accepted one is in effect.", p.Cluster)
	case !p.SpecChanged:
		s.Paint(term.Bold, "Cluster %s: the stored spec is version %d.", p.Cluster, p.StoredVersion)
	case p.specDiff == nil:
		s.Paint(term.Bold, "Cluster %s: this spec replaces version %d, which is not valid.", p.Cluster, p.StoredVersion)
	default:
		s.Paint(term.Bold, "Cluster %s: this spec differs from version %d:", p.Cluster, p.StoredVersion)
	}
	printDiff(s, p.specDiff)
}

func printDiff(s *term.Screen, lines []string) {
	for _, line := range lines {
		if strings.HasPrefix(line, "@@") {
			line = " ..."
		}
		text := strings.TrimLeft(line[1:], " ")
		s.Fold(map[byte]term.Colour{'+': term.Green, '-': term.Red, ' ': term.Dim}[line[0]], "  "+line[:1]+" "+line[1:len(line)-len(text)], text)
	}
}

func (p planReport) printSteps(s *term.Screen) {
	var title string
	var since time.Duration
	var above []string
	for _, step := range mergeSteps(p.forecast.Steps) {
		above, step.Details = step.Details, beyond(step.Details, above)
		next := title
		switch {
		case step.First:
			next = "Changes:"
		case step.After-since > longPause:
			next = "After about " + roundedWait(step.After) + ":"
		case title == "" || title == "Changes:":
			next = "Later:"
		}
		if since = step.After; next != title {
			title = next
			heading(s, title)
		}
		printStep(s, step)
	}
}

// beyond shortens a step's details if they hold all of those above, as a second target group's attributes do.
func beyond(details, above []string) []string {
	rest := slices.DeleteFunc(slices.Clone(details), func(line string) bool { return slices.Contains(above, line) })
	if len(above) < 2 || len(details)-len(rest) < len(above) {
		return details
	}
	return append([]string{"the same as above"}, rest...)
}

// roundedWait claims no more precision than a forecast has.
func roundedWait(d time.Duration) string {
	if d >= 55*time.Minute {
		return term.Count(int(d.Round(time.Hour)/time.Hour), "hour")
	}
	return term.Count(int(d.Round(10*time.Minute)/time.Minute), "minute")
}

// mergeSteps makes one line of neighbours that add to, or take from, the same resource, or that set the same tags.
func mergeSteps(steps []forecast.Step) (merged []forecast.Step) {
	for _, s := range steps {
		if len(merged) == 0 {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		alike := last.Verb == s.Verb && last.Resource == s.Resource && last.For == s.For && last.Cuts == s.Cuts && last.First == s.First
		switch {
		case s.Verb == resource.Tag && last.Verb == s.Verb && last.Old == s.Old && last.New == s.New && last.For == s.For && last.First == s.First:
			last.Resource = last.Resource.And(s.Resource)
		case alike && s.Details != nil:
			last.Details = slices.Concat(last.Details, s.Details)
		case alike && last.Old+s.Old == "" && s.New != "":
			last.New += ", " + s.New
		case alike && last.New+s.New == "" && s.Old != "":
			last.Old += ", " + s.Old
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

func printStep(s *term.Screen, step forecast.Step) {
	sign, colour := signOf(step.Change)
	if len(step.Details) > 0 {
		sign, colour = "~", term.Yellow
	}
	outputs := step.Resource.Kind == resource.Parameter && strings.HasPrefix(step.Old+step.New, "{")
	if outputs || len(step.Details) > 0 {
		step.Old, step.New = "", ""
	}
	text := step.String()
	if step.For != "" {
		text = follow.DescribeWait(step.Wait)
	}
	if step.Cuts {
		colour, text = term.Red, text+" [CUTS]"
	}
	s.Fold(colour, "  "+sign+" ", text)
	for _, line := range step.Details {
		s.Fold(colour, "      ", line)
	}
}

func signOf(c plan.Change) (string, term.Colour) {
	switch {
	case c.Verb == resource.Delete || c.Old != "" && c.New == "":
		return "-", term.Red
	case c.Old == "" && c.New != "":
		return "+", term.Green
	}
	return "~", term.Yellow
}

func printHarms(s *term.Screen, colour term.Colour, title string, harms []forecast.Harm) {
	if len(harms) > 0 {
		heading(s, title)
	}
	for i, h := range harms {
		alike := func(other forecast.Harm) bool { return other.When == h.When && other.Why == h.Why }
		if slices.ContainsFunc(harms[:i], alike) {
			continue
		}
		for _, later := range harms[i+1:] {
			if alike(later) {
				h.Resource = h.Resource.And(later.Resource)
			}
		}
		s.Fold(colour, "  ! ", h.String())
	}
}

// portRows gives each source and each node a line of its own, which keeps the table narrow.
func portRows(ports []forecast.Port) []term.Row {
	rows := []term.Row{term.NewRow(term.Bold, "PORT", "", "PROTOCOL", "ADMITS", "NODES")}
	for i, p := range ports {
		if i == 0 || p.Resource != ports[i-1].Resource {
			rows = append(rows, term.NewTitle(p.Resource+recordsOf(p)))
		}
		port := fmt.Sprint("  ", p.Port)
		if p.Before.Equal(p.After) {
			rows = append(rows, pathRows(term.Plain, port, "same", p.After)...)
		} else {
			rows = slices.Concat(rows, pathRows(term.Dim, port, "before", p.Before), pathRows(term.Plain, "", "after", p.After))
		}
	}
	return rows
}

func recordsOf(p forecast.Port) string {
	var before, after string
	if p.Before != nil {
		before = strings.Join(p.Before.Records, ", ")
	}
	if p.After != nil {
		after = strings.Join(p.After.Records, ", ")
	}
	switch {
	case before == "" && after == "":
		return ""
	case before == after || before == "" && p.Before == nil:
		return ", as " + after
	case after == "":
		return ", no longer as " + before
	}
	return ", from now on as " + after
}

func pathRows(colour term.Colour, port, moment string, p *forecast.Path) (rows []term.Row) {
	if p == nil {
		return []term.Row{term.NewRow(colour, port, moment, "no listener")}
	}
	protocol, nobody := cmp.Or(string(p.Protocol), "-"), "nobody"
	if p.TargetPort != 0 {
		protocol += fmt.Sprint(" to ", p.TargetPort)
	}
	if p.Protocol == "" {
		nobody = "-"
	}
	admits, nodes := slices.Clone(p.Admits), slices.Clone(p.Nodes)
	height := max(1, len(admits), len(nodes))
	admits, nodes = append(admits, make([]string, height)...), append(nodes, make([]string, height)...)
	rows = append(rows, term.NewRow(colour, port, moment, protocol, cmp.Or(admits[0], nobody), cmp.Or(nodes[0], "none")))
	for i := 1; i < height; i++ {
		rows = append(rows, term.NewRow(colour, "", "", "", admits[i], nodes[i]))
	}
	return rows
}
