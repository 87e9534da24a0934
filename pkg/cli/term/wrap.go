package term

import (
	"math"
	"strings"
	"unicode/utf8"
)

const (
	// terminalWidth is that of the narrowest usual terminal, and a good one for prose on any.
	terminalWidth = 80
	// logWidth fits a CI log, or a comment on a pull request.
	logWidth = 100
)

// Wrap prints text after a label. On a terminal it breaks the text between words, and
// lines it up under its own start. Anywhere else it stays on one line, for grep.
func (s *Screen) Wrap(c Colour, label, text string) { s.wrap(c, label, text, math.MaxInt) }

// Fold is Wrap for text that people read even where it is piped to: it always breaks long lines.
func (s *Screen) Fold(c Colour, label, text string) { s.wrap(c, label, text, logWidth) }

func (s *Screen) wrap(c Colour, label, text string, limit int) {
	if s.terminal {
		limit = terminalWidth
	}
	width := utf8.RuneCountInString
	line, empty := Printable(label), true
	indent := strings.Repeat(" ", width(line))
	prose, command, hasCommand := strings.Cut(Printable(text), "run: ")
	words := strings.Split(prose, " ")
	if hasCommand { // a command stays on one line, to be pasted
		words[len(words)-1] += "run:"
		words = append(words, command)
	}
	for _, word := range words {
		switch {
		case empty:
			line += word
		case width(line)+1+width(word) > limit:
			s.Paint(c, "%s", line)
			line = indent + word
		default:
			line += " " + word
		}
		empty = false
	}
	s.Paint(c, "%s", line)
}
