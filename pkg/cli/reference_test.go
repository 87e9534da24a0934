package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/fairlead/fairlead/test/rig"
)

var update = flag.Bool("update", false, "rewrite docs/cli.md from the command's help")

// flagList describes the flags that an earlier command has not had in the same words.
func flagList(flags *pflag.FlagSet, described map[string]bool) string {
	var list, again []string
	flags.VisitAll(func(f *pflag.Flag) {
		name := "`--" + f.Name + "`"
		if f.Shorthand != "" {
			name = "`-" + f.Shorthand + "`, " + name
		}
		_, usage := pflag.UnquoteUsage(f)
		if !strings.Contains("false [] 0", f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		if line := fmt.Sprintf("- %s: %s\n", name, usage); described[line] {
			again = append(again, "`--"+f.Name+"`")
		} else if f.Name != "help" {
			list, described[line] = append(list, line), true
		}
	})
	if len(again) > 0 {
		list = append(list, "- "+strings.Join(again, ", ")+": as above\n")
	}
	return strings.Join(list, "")
}

func TestTheReferenceIsTheCommandsHelp(t *testing.T) {
	const page, start = "../../docs/cli.md", "## Every command\n\n"
	got, described := string(rig.Must(os.ReadFile(page))), map[string]bool{}
	want, _, _ := strings.Cut(got, start)
	want += start + flagList(tree().PersistentFlags(), described)
	for _, cmd := range tree().Commands() {
		text := cmd.Long
		if text == "" || cmd.HasSubCommands() {
			text = cmd.Short + "."
		}
		if cmd.Name() != "help" {
			want += strings.TrimRight(fmt.Sprintf("\n## %s\n\n```text\nfairlead %s\n```\n\n%s\n\n%s", cmd.Name(), cmd.Use, text, flagList(cmd.LocalNonPersistentFlags(), described)), "\n") + "\n"
		}
	}
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Errorf("%s is out of date; run go test ./pkg/cli -run TheReference -update", page)
	}
}
