//go:build e2e

package e2e_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

// applyTofu makes the NLB of testdata/tofu, and gives its DNS name.
func applyTofu(a *account) string {
	t := a.t
	t.Helper()
	check(t, os.CopyFS(a.dir, os.DirFS("testdata/tofu")))
	a.writeFile(t, "terraform.tfvars.json", string(must(json.Marshal(map[string]any{"vpc": a.vpc, "subnets": a.private, "nodes": a.nodes()}))(t)))
	tofu := a.withTofu(t)
	tofu.run(t, "tofu", "init")
	tofu.run(t, "tofu", "apply", "-auto-approve")
	return tofu.run(t, "tofu", "output", "-raw", "dns_name")
}

func TestAnNLBFromOpenTofuIsAdoptedAsItIs(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	name, fairlead := applyTofu(a), filepath.Join(must(built())(t), "fairlead")
	before := a.balancerSettings()

	spec := a.run(t, fairlead, "adopt", "prod", "legacy-api", "--yes")
	t.Logf("adopt printed:\n%s", spec)
	check(t, os.WriteFile(filepath.Join(a.dir, "prod.yaml"), []byte(spec), 0o644))

	out, err := a.try(fairlead, "plan", "prod", "-f", "prod.yaml", "-o", "json")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 {
		t.Fatalf("plan should exit 2, since hooks and outputs are still to come: %v", err)
	}
	var plan struct{ Changes, Waiting []plan.Change }
	check(t, json.Unmarshal([]byte(out), &plan))
	for _, change := range append(plan.Changes, plan.Waiting...) {
		if !slices.Contains([]resource.Verb{resource.Tag, resource.PutHook, resource.Publish}, change.Verb) {
			t.Errorf("the plan would %s", change)
		}
	}

	reconcile := a.function("reconcile")
	a.putSpec(spec)
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	same(t, "the balancer, its listener and its target group", before, a.balancerSettings())
	same(t, "the published endpoint", name, *a.endpoint("api").DNSName)
	a.run(t, fairlead, "plan", "prod")

	a.function("register").send("launched", a.launch())
	same(t, "the targets after a launch", a.nodes(), a.targets(a.endpoint("api")))
}
