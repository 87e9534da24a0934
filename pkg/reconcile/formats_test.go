package reconcile

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/node"
)

// The samples are what a release stored. Never edit one: add a format beside it.
func TestWhatFormat1StoredOpensWhole(t *testing.T) {
	opensWhole[ledger](t, "ledger")
	opensWhole[balancer.Holds](t, "holds")
	opensWhole[[]node.Note](t, "notes")
	opensWhole[statusItem](t, "status")
}

func opensWhole[T any](t *testing.T, name string) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	sample, err := os.ReadFile("testdata/format1/" + name + ".json")
	check(err)
	var opened T
	check(json.Unmarshal(sample, &opened))
	again, err := json.Marshal(opened)
	check(err)
	var before, after any // as JSON, so that a field which the type has lost shows
	check(json.Unmarshal(sample, &before))
	check(json.Unmarshal(again, &after))
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("%s does not survive being opened and stored:\n%s", name, diff)
	}
}

func TestALedgerFromALaterReleaseIsNotMistakenForAnEmptyOne(t *testing.T) {
	if _, err := parseLedger(`{"format": 2}`); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}
