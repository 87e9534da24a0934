// Package term talks to a person at a terminal: lines, tables, questions and progress.
package term

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/fairlead/fairlead/pkg/text"
)

// Colour is the parameter of an ANSI escape sequence that sets how text looks.
type Colour string

const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Screen prints lines for a person. Specs, tags and AWS's messages pass
// through it, so it lets no control character of theirs reach the terminal.
type Screen struct {
	mu                 sync.Mutex
	w                  io.Writer
	terminal, coloured bool
	// transient means that the next write must erase the last line first.
	transient bool
}

// NewScreen uses colour and transient lines only on a terminal, and heeds TERM and NO_COLOR.
func NewScreen(w io.Writer, terminal bool, getenv func(string) string) *Screen {
	terminal = terminal && getenv("TERM") != "dumb"
	return &Screen{w: w, terminal: terminal, coloured: terminal && getenv("NO_COLOR") == ""}
}

// Terminal is where the screen writes, and whether that is a terminal on which lines can be redrawn.
func (s *Screen) Terminal() (io.Writer, bool) { return s.w, s.terminal }

// Render returns what draw would have printed on the screen.
func (s *Screen) Render(draw func(*Screen)) string {
	var text strings.Builder
	draw(&Screen{w: &text, terminal: s.terminal, coloured: s.coloured})
	return text.String()
}

// Line prints one line.
func (s *Screen) Line(format string, args ...any) { s.Paint(Plain, format, args...) }

// Paint prints one line in a colour.
func (s *Screen) Paint(c Colour, format string, args ...any) {
	text := Printable(fmt.Sprintf(format, args...))
	if s.coloured && c != Plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	s.write(text+"\n", false)
}

// Transient shows a line until the next one replaces it, and only on a terminal. An empty text erases it.
func (s *Screen) Transient(text string) {
	if text == "" {
		s.write("", false)
	} else if s.terminal {
		s.write("\x1b[?7l"+Printable(text)+"\x1b[?7h", true) // a line that wrapped could not be erased
	}
}

func (s *Screen) write(text string, transient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transient {
		text = "\r\x1b[K" + text
	}
	s.transient = transient
	fmt.Fprint(s.w, text)
}

// Row is one line of a table.
type Row struct {
	colour Colour
	cells  []string
	title  string
}

// NewRow makes a row of one colour.
func NewRow(c Colour, cells ...string) Row { return Row{colour: c, cells: cells} }

// NewTitle makes a row that spans the table, and widens no column.
func NewTitle(text string) Row { return Row{title: text} }

// Table prints rows with their cells aligned.
func (s *Screen) Table(indent string, rows []Row) {
	widths := map[int]int{}
	for _, r := range rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(cell)))
		}
	}
	for _, r := range rows {
		text := indent + r.title
		for i, cell := range r.cells {
			text += fmt.Sprintf("%-*s  ", widths[i], Printable(cell))
		}
		s.Paint(r.colour, "%s", strings.TrimRight(text, " "))
	}
}

// Printable spells out, as Go would, each character that a terminal might act on.
func Printable(s string) string { return text.Printable(s) }
