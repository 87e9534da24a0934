package finding_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
)

var update = flag.Bool("update", false, "rewrite the severities and remedies in docs/findings.md")

// The page says what each code means. The rest of a row comes from the code.
func TestTheManualHasEachCodeWithItsSeverityAndRemedy(t *testing.T) {
	const path = "../../docs/findings.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var documented []finding.Code
	row := regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| [a-z]+ \\| (.+?) \\| .*$")
	want := row.ReplaceAllStringFunc(string(page), func(line string) string {
		cells := row.FindStringSubmatch(line)
		f := finding.New(finding.Code(cells[1]), resource.Parse("thing"), "cause")
		if documented = append(documented, f.Code); f.Remedy == "" {
			t.Fatalf("%s has no remedy", f.Code)
		}
		return fmt.Sprintf("| `%s` | %s | %s | %s |", f.Code, f.Severity, cells[2], strings.ToUpper(f.Remedy[:1])+f.Remedy[1:])
	})
	if diff := cmp.Diff(slices.Sorted(slices.Values(finding.Codes())), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Errorf("the codes (-) and the manual (+) differ:\n%s", diff)
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != string(page) {
		t.Errorf("%s is out of date; run go test ./pkg/finding -update", path)
	}
}

func TestTheGravestFindingComesFirstAndNoneTwice(t *testing.T) {
	info := finding.New(finding.SpecWarning, resource.Parse("a"), "%s", "100% text")
	warning := finding.New(finding.Drift, resource.Parse("b"), "cause")
	critical := finding.New(finding.TooManyNodes, resource.Parse("c"), "cause")
	got := finding.Sorted([]finding.Finding{info, warning, critical, warning})
	if diff := cmp.Diff([]finding.Finding{critical, warning, info}, got); diff != "" {
		t.Error(diff)
	}
	if info.Cause != "100% text" {
		t.Errorf("the cause is %q", info.Cause)
	}
}
