//go:build e2e

package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAnEditIsHeldAndThenApproved(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	reconcile, fairlead := a.function("reconcile"), filepath.Join(must(built())(t), "fairlead")
	const spec = "nodes:\n  autoScalingGroups: [prod-control-plane]\n  steps: none\nloadBalancers:\n  - name: api\n"
	a.putSpec(spec)
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	admitsTypo := func() bool {
		return strings.Contains(a.inventory()[a.endpoint("api").SecurityGroups[0]], "192.168.0.0/24")
	}

	a.putSpec(spec + "    allow: [192.168.0.0/24]\n")
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	same(t, "whether the held edit took effect", false, admitsTypo())
	if _, err := a.try(fairlead, "wait", "prod", "--for", "endpoint"); err == nil || !strings.Contains(err.Error(), "edit-held") {
		t.Errorf("wait should fail on a held edit; got %v", err)
	}

	if shown := a.run(t, fairlead, "approve", "prod", "--yes"); !strings.Contains(shown, "is no longer admitted") {
		t.Errorf("approve did not show the cut:\n%s", shown)
	}
	reconcile.send("approval")
	same(t, "whether the approved edit took effect", true, admitsTypo())
	a.run(t, fairlead, "wait", "prod", "--for", "endpoint")
}
