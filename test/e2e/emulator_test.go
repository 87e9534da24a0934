//go:build e2e

package e2e_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// function is a built binary under AWS's runtime emulator.
type function struct {
	t        *testing.T
	url, log string
}

func (a *account) function(name string) function {
	t := a.t
	t.Helper()
	address := freeAddress(t)
	// Without both addresses the emulator listens on every interface.
	log := a.with("FAIRLEAD_DEPLOYMENT=fairlead", "AWS_LAMBDA_FUNCTION_TIMEOUT=55").serve(t, address, "aws-lambda-rie",
		"--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(t), filepath.Join(must(built())(t), name, "bootstrap"))
	f := function{t: t, url: "http://" + address + "/2015-03-31/functions/function/invocations", log: log}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s logged:\n%s", name, f.logged())
		}
	})
	return f
}

func (f function) logged() string { return string(must(os.ReadFile(f.log))(f.t)) }

// send delivers a sample of events/, about this node if one is given, and waits for the function to succeed.
func (f function) send(sample string, node ...string) {
	f.t.Helper()
	payload := string(must(os.ReadFile(filepath.Join(root, "events", "samples", sample+".json")))(f.t))
	for _, id := range node {
		payload = strings.ReplaceAll(payload, sampleNode, id)
	}
	response := must(http.Post(f.url, "application/json", strings.NewReader(payload)))(f.t)
	defer response.Body.Close()
	if body := string(must(io.ReadAll(response.Body))(f.t)); response.StatusCode != http.StatusOK || body != "null" {
		f.t.Fatalf("%s: %s %s", sample, response.Status, body)
	}
}
