package term

import (
	"os"
	"strings"
	"testing"
)

func TestNoControlCharacterReachesTheTerminal(t *testing.T) {
	var shown strings.Builder
	s := NewScreen(&shown, false, os.Getenv)
	s.Line("tag %s", "a\x1b[2J\r\n\u009b\u202eé")
	s.Table("", []Row{NewRow(Plain, "\a", "b")})
	if want := `tag a\x1b[2J\r\n\u009b\u202eé` + "\n" + `\a  b` + "\n"; shown.String() != want {
		t.Errorf("got %q, want %q", shown.String(), want)
	}
}
