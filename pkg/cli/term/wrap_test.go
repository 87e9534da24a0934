package term

import (
	"strings"
	"testing"
)

func TestOnlyATerminalGetsWrappedText(t *testing.T) {
	words := strings.Repeat("é ", 37) + "ab"
	for terminal, want := range map[bool]string{
		true:  "ok  " + words + "\n    c\\n\n",
		false: "ok  " + words + " c\\n\n",
	} {
		var out strings.Builder
		NewScreen(&out, terminal, func(string) string { return "" }).Wrap(Plain, "ok  ", words+" c\n")
		if out.String() != want {
			t.Errorf("terminal %v: got %q, want %q", terminal, &out, want)
		}
	}
}
