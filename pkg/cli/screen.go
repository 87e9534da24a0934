package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fairlead/fairlead/pkg/finding"
)

// colour is an ANSI rendition.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// screen prints lines for a person. Specs, tags and AWS's messages pass
// through it, so it lets no control character of theirs reach the terminal.
type screen struct {
	mu                 sync.Mutex
	w                  io.Writer
	terminal, coloured bool
	// passing means that the last line is one that the next will overwrite.
	passing bool
}

func newScreen(w io.Writer, terminal bool, getenv func(string) string) *screen {
	terminal = terminal && getenv("TERM") != "dumb"
	return &screen{w: w, terminal: terminal, coloured: terminal && getenv("NO_COLOR") == ""}
}

func (s *screen) line(format string, args ...any) { s.paint(plain, format, args...) }

func (s *screen) paint(c colour, format string, args ...any) {
	text := printable(fmt.Sprintf(format, args...))
	if s.coloured && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	s.write(text+"\n", false)
}

// transient shows a line until the next one replaces it, and only on a terminal.
func (s *screen) transient(text string) {
	if text == "" {
		s.write("", false)
	} else if s.terminal {
		s.write("\x1b[?7l"+printable(text)+"\x1b[?7h", true) // a line that wrapped could not be erased
	}
}

func (s *screen) write(text string, passing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passing {
		text = "\r\x1b[K" + text
	}
	s.passing = passing
	fmt.Fprint(s.w, text)
}

// row is one line of a table.
type row struct {
	colour colour
	cells  []string
}

func (s *screen) table(indent string, rows []row) {
	widths := map[int]int{}
	for _, r := range rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(printable(cell)))
		}
	}
	for _, r := range rows {
		text := indent
		for i, cell := range r.cells {
			text += fmt.Sprintf("%-*s  ", widths[i], printable(cell))
		}
		s.paint(r.colour, "%s", strings.TrimRight(text, " "))
	}
}

// printable spells out, as Go would, each character that a terminal might act on.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

var severityColours = map[finding.Severity]colour{finding.Critical: red, finding.Warning: yellow}

func (s *screen) findings(findings []finding.Finding) {
	if len(findings) > 0 {
		s.line("")
		s.paint(bold, "Findings:")
	}
	for _, f := range findings {
		s.paint(severityColours[f.Severity], "  %s %s: %s", f.Severity, f.Code, f.Resource)
		for line := range strings.SplitSeq(f.Cause, "\n") { // a spec's errors come one a line
			s.line("    %s", line)
		}
		s.line("    remedy: %s", f.Remedy)
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// roughly words a length of time as a person would say it.
func roughly(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d.Round(time.Second)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

func until(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return ", until " + moment.UTC().Format("15:04:05 UTC")
}
