// Package text keeps other people's text from acting on a terminal or a pager.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out, as Go would, each character that a terminal might act on.
func Printable(text string) string {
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
