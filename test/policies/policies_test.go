package policies_test

import (
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/policies"
)

func TestEachPrincipalGetsItsResolvedPolicy(t *testing.T) {
	stack := policies.Private()
	const specs = `"arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*"`
	for principal, changesRecords := range map[string]bool{"register": false, "deregister": false, "reconcile": true, "reader": false, "operator": true} {
		document := string(stack.Policy(principal, "Z1"))
		if !strings.Contains(document, specs) {
			t.Errorf("%s does not name %s: %s", principal, specs, document)
		}
		if got := strings.Contains(document, `"api.example.com"`) && strings.Contains(document, "hostedzone/Z1"); got != changesRecords {
			t.Errorf("%s may change the record: %t, want %t", principal, got, changesRecords)
		}
	}
	if stack.Principals["register"].Indirect["logs:PutLogEvents"] == "" {
		t.Errorf("no reason for logs:PutLogEvents in %v", stack.Principals["register"].Indirect)
	}
}
