package cli

import (
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
)

var severityColours = map[finding.Severity]term.Colour{finding.Critical: term.Red, finding.Warning: term.Yellow}

func heading(s *term.Screen, title string) {
	s.Line("")
	s.Paint(term.Bold, "%s", title)
}

func printFindings(s *term.Screen, findings []finding.Finding) {
	printFindingsWith(s, "Findings:", s.Wrap, findings)
}

func printFindingsWith(s *term.Screen, title string, wrap func(c term.Colour, label, text string), findings []finding.Finding) {
	if len(findings) > 0 {
		heading(s, title)
	}
	for _, f := range finding.Grouped(findings) {
		wrap(severityColours[f.Severity], "  ", fmt.Sprintf("%s %s: %s", f.Severity, f.Code, strings.Join(f.Resources, ", ")))
		for line := range strings.SplitSeq(strings.Join(f.Causes, "\n"), "\n") { // a spec's errors come one a line
			wrap(term.Plain, "    ", line)
		}
		wrap(term.Plain, "    remedy: ", f.Remedy)
	}
}
