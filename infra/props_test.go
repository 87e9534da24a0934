package infra

import (
	"archive/zip"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/fairlead/fairlead/test/policies"
)

func zones(count int) []HostedZone {
	var out []HostedZone
	for i := range count {
		out = append(out, HostedZone{ID: fmt.Sprintf("Z%020d", i), Records: []string{"api.prod.example.com", "*.k8s.example.com"}})
	}
	return out
}

func TestBadPropsAreRefusedWithTheCause(t *testing.T) {
	amd64 := t.TempDir()
	if err := policies.WriteBinaries(amd64, elf.EM_X86_64); err != nil {
		t.Fatal(err)
	}
	for want, props := range map[string]Props{
		`deployment "a/b"`:           {Deployment: "a/b"},
		"schedule 5m0s":              {Schedule: 5 * time.Minute},
		"schedule 1m30s":             {Schedule: 90 * time.Second},
		"schedule -1m0s":             {Schedule: -time.Minute},
		"give the zone's id":         {HostedZones: []HostedZone{{ID: "*", Records: []string{"a.example.com"}}}},
		"list the record names":      {HostedZones: []HostedZone{{ID: "Z1"}}},
		"is not a record name":       {HostedZones: []HostedZone{{ID: "Z1", Records: []string{"${aws:username}.example.com"}}}},
		"grant names with a *":       {HostedZones: zones(40)},
		"register.zip or register/b": {Binaries: t.TempDir()},
		"built for EM_X86_64":        {Binaries: amd64},
	} {
		stack := awscdk.NewStack(nil, nil, nil)
		if _, err := New(stack, "Fairlead", props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if children := *stack.Node().Children(); len(children) > 0 {
			t.Errorf("%s: the stack was left with %d children", want, len(children))
		}
	}
}

func TestTheLongestNameAndFiveZonesFitIAM(t *testing.T) {
	s, err := Props{Deployment: strings.Repeat("d", 32), HostedZones: zones(5)}.settle()
	if err := errors.Join(err, checkSizes(grants(s))); err != nil {
		t.Error(err)
	}
}

func TestZipsServeAsBinaries(t *testing.T) {
	built, release := t.TempDir(), t.TempDir()
	err := policies.WriteBinaries(built, elf.EM_AARCH64)
	for _, function := range functions {
		file, createErr := os.Create(filepath.Join(release, string(function)+".zip"))
		archive := zip.NewWriter(file)
		err = errors.Join(err, createErr, archive.AddFS(os.DirFS(filepath.Join(built, string(function)))), archive.Close(), file.Close())
	}
	assets, findErr := findBinaries(release)
	if err := errors.Join(err, findErr); err != nil {
		t.Fatal(err)
	}
	if want := filepath.Join(release, "reconcile.zip"); assets["reconcile"] != want {
		t.Errorf("got %v, want %s", assets, want)
	}
}
