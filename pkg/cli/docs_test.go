package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

var (
	// mention finds a command in a code span; call finds one in a line of a code block, also within $(...) or a string.
	mention = regexp.MustCompile("`fairlead ([^`]+)`")
	call    = regexp.MustCompile(`(?:^\s*(?:\$ )?|\$\(|[|&;] |= "|<\(|dist/|run: )fairlead ([a-z-][^#|&;>)"]*)`)
)

func tree() *cobra.Command {
	root := newApp(environment{stdin: strings.NewReader(""), stdout: io.Discard, stderr: io.Discard, getenv: os.Getenv}).commands()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	return root
}

// parses checks a command's name and flags, and its operands too if the line is meant to be whole.
func parses(line string, whole bool) error {
	var words []string
	for _, word := range strings.Fields(line) {
		switch word = strings.Trim(word, `[]\`); word {
		case "":
		case "N":
			words = append(words, "1")
		case "ID":
			words = append(words, "i-0123456789abcdef0")
		case "IP":
			words = append(words, sim.Internet)
		default:
			words = append(words, word)
		}
	}
	cmd, rest, err := tree().Find(words)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	err = cmd.ParseFlags(rest)
	if _, bare := errors.AsType[*pflag.ValueRequiredError](err); bare && !whole {
		return nil
	}
	if err != nil || !whole || cmd.Flags().Changed("help") {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEachCommandInTheManualParses(t *testing.T) {
	for _, wrong := range []string{"aply prod", "plan prod --force", "adopt prod"} {
		if parses(wrong, true) == nil {
			t.Errorf("%q passes for a command", wrong)
		}
	}
	checked := 0
	for _, page := range slices.Concat(rig.Must(filepath.Glob("../../*.md")), rig.Must(filepath.Glob("../../docs/*.md"))) {
		block := false
		for i, line := range strings.Split(string(rig.Must(os.ReadFile(page))), "\n") {
			block = block != strings.HasPrefix(strings.TrimSpace(line), "```")
			for _, match := range map[bool]*regexp.Regexp{true: call, false: mention}[block].FindAllStringSubmatch(line, -1) {
				checked++
				if err := parses(match[1], block); err != nil {
					t.Errorf("%s:%d: fairlead %s: %v", page, i+1, match[1], err)
				}
			}
		}
	}
	for _, cmd := range append(tree().Commands(), tree()) {
		for line := range strings.Lines(cmd.Example) {
			if err := parses(call.FindStringSubmatch(line)[1], true); err != nil {
				t.Errorf("the example %q: %v", line, err)
			}
		}
	}
	if checked < len(tree().Commands()) {
		t.Errorf("found only %d commands in the manual", checked)
	}
}
