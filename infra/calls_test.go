package infra

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	sdkImport = regexp.MustCompile(`(?m)^\t(?:(\w+) )?"github.com/aws/aws-sdk-go-v2/service/(\w+)"$`)
	sdkInput  = regexp.MustCompile(`\b(\w+)\.(\w+)Input\{`)
)

// The simulator's scenarios check each function's role, call by call. This also covers paths that no scenario takes.
func TestAnOperatorMayMakeExactlyTheCallsInTheCode(t *testing.T) {
	called, granted := map[string]bool{}, map[string]bool{}
	for _, pkg := range []string{"awsclient", "store", "reconcile", "cli", "cli/logs"} {
		files, _ := filepath.Glob(filepath.Join("..", "pkg", pkg, "*.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			services := map[string]string{}
			for _, m := range sdkImport.FindAllStringSubmatch(string(source), -1) {
				service := strings.NewReplacer("v2", "", "eventbridge", "events", "cloudwatchlogs", "logs").Replace(m[2]) // IAM's prefix
				services[m[1]], services[m[2]] = service, service
			}
			for _, m := range sdkInput.FindAllStringSubmatch(string(source), -1) {
				if service := services[m[1]]; service != "" && !strings.HasSuffix(file, "_test.go") {
					called[service+":"+m[2]] = true
				}
			}
		}
	}
	for _, g := range everyGrant(t) {
		for _, action := range g.actions {
			if !g.indirect && g.to&(reader|operator|localPass|localRecords|localSteps) != 0 {
				granted[action] = true
			}
		}
	}
	delete(called, "route53:ListHostedZones") // adopt searches the zones that the stack does not grant, if the caller's own rights allow
	called["sts:AssumeRole"] = true           // through stscreds
	if diff := cmp.Diff(called, granted); diff != "" {
		t.Errorf("-called +granted:\n%s", diff)
	}
}
