package finding_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/finding"
)

func TestTheRunbookHasEachCodeWithItsSeverity(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented, real := map[finding.Code]finding.Severity{}, map[finding.Code]finding.Severity{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| ([a-z]+) \\|").FindAllStringSubmatch(string(page), -1) {
		documented[finding.Code(row[1])] = finding.Severity(row[2])
	}
	for _, code := range finding.Codes() {
		f := finding.New(code, "thing", "cause")
		if real[code] = f.Severity; f.Remedy == "" {
			t.Errorf("%s has no remedy", code)
		}
	}
	if diff := cmp.Diff(real, documented); diff != "" {
		t.Errorf("the codes (-) and the runbook (+) differ:\n%s", diff)
	}
}

func TestTheGravestFindingComesFirstAndNoneTwice(t *testing.T) {
	info := finding.New(finding.SpecWarning, "a", "%s", "100% text")
	warning := finding.New(finding.Drift, "b", "cause")
	critical := finding.New(finding.TooManyNodes, "c", "cause")
	got := finding.Sorted([]finding.Finding{info, warning, critical, warning})
	if diff := cmp.Diff([]finding.Finding{critical, warning, info}, got); diff != "" {
		t.Error(diff)
	}
	if info.Cause != "100% text" {
		t.Errorf("the cause is %q", info.Cause)
	}
}
