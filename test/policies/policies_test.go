package policies_test

import (
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/policies"
)

func TestEachPrincipalGetsItsResolvedPolicy(t *testing.T) {
	all, err := policies.Load(policies.Options{Deployment: "team_a", HostedZones: map[string][]string{"Z1": {"API.example.com."}}})
	if err != nil {
		t.Fatal(err)
	}
	const specs = `"arn:aws:ssm:us-east-1:123456789012:parameter/team_a/clusters/*"`
	for principal, changesRecords := range map[string]bool{"register": false, "deregister": false, "reconcile": true, "reader": false, "operator": true} {
		document := string(all[principal].Document)
		if !strings.Contains(document, specs) {
			t.Errorf("%s does not name %s: %s", principal, specs, document)
		}
		if got := strings.Contains(document, `"api.example.com"`); got != changesRecords {
			t.Errorf("%s may change the record: %t, want %t", principal, got, changesRecords)
		}
	}
	if all["register"].Indirect["logs:PutLogEvents"] == "" {
		t.Errorf("no reason for logs:PutLogEvents in %v", all["register"].Indirect)
	}
}
