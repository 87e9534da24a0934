package infra

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/infra/internal/bundle"
	"github.com/fairlead/fairlead/test/policies"
)

// keepCurrent fails if a file has other content than this, or with -update rewrites the file.
func keepCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("%s is out of date; run go test ./infra -update: %v\n%s", path, err, diff)
	}
}

func keepCopyCurrent(t *testing.T, name string, value any) {
	t.Helper()
	text := bytes.NewBufferString("# Generated from the stack by go test ./infra -update. After a merge conflict, run that again.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		t.Fatal(err)
	}
	keepCurrent(t, "../test/policies/stacks/"+name+".yaml", text.String())
}

// The tests of every other package run under these copies.
func TestTheCopiesOfTheStackAreCurrent(t *testing.T) {
	binaries := t.TempDir()
	if err := bundle.WriteStandIns(binaries); err != nil {
		t.Fatal(err)
	}
	for name, props := range map[string]Props{
		"full":        {HostedZones: []HostedZone{{ID: policies.Zone, Records: policies.Records}}, InternetFacing: true, StepDocuments: []string{policies.OwnDocument}},
		"private":     {HostedZones: []HostedZone{{ID: policies.Zone, Records: policies.Records[:1]}}},
		"dns-account": {HostedZones: []HostedZone{{ID: policies.Zone, Records: policies.Records, Role: policies.DNSRole}}},
	} {
		props.Binaries, props.NoAlarmTopic = binaries, true
		stack := awscdk.NewStack(nil, nil, nil)
		if _, err := New(stack, "Fairlead", props); err != nil {
			t.Fatal(err)
		}
		copied, err := policies.FromTemplate([]byte(asJSON(assertions.Template_FromStack(stack, nil).ToJSON())))
		if err != nil {
			t.Fatal(err)
		}
		keepCopyCurrent(t, name, copied)
		if name == "full" {
			keepCopyCurrent(t, "documents", copied.Documents)
		}
	}
}
