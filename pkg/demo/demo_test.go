package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const asCommand = "FAIRLEAD_TEST_DEMO"

// TestMain lets the test binary stand in for the command, which has not been through testing's start-up.
func TestMain(m *testing.M) {
	switch os.Getenv(asCommand) {
	case "":
		m.Run()
		return
	case "outage":
		chapters = []chapter{chapters[0], {"Every node dies", outage}}
	}
	if err := Run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func outage(_ context.Context, s *stage) error {
	for _, node := range s.Members(prod) {
		s.Terminate(node.ID)
	}
	time.Sleep(time.Minute)
	return nil
}

func command(t *testing.T, story string) (string, error) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "--region", "unknown-to-the-flag-package", "demo")
	cmd.Env = append(os.Environ(), asCommand+"="+story)
	out, err := cmd.Output()
	return string(out), err
}

func TestTheDemoTellsItsStoryAndEndsWithTheCount(t *testing.T) {
	t.Parallel()
	out, err := command(t, "whole")
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, inOrder := range [][]string{
		{"simulated", "\n1. ", "accepts version 1", "registers node-1", "creates the NLB", "node-1 passes", "\n2. "},
		// A successor joins while the old node leaves, so neither has to come first.
		{"\n2. ", "registers node-4", "node-4 passes", "lets node-4 into service", "fairlead roll prod", "WAITS FOR", "Draining", "\n3. "},
		{"\n2. ", "starts to drain", "from etcd", "terminate: drained", "\n3. "},
		{"\n3. ", "pages with edit-held", "10.0.0.0/16 is no longer admitted", "nothing changed", "\n4. "},
		{"\n4. ", "back to HTTPS /readyz", "registers node-4", "\n5. ", "did you mean crossZone?", "\n6. "},
		{"\n6. ", "registers node-7", "pages with roll-stalled", "cancels the instance refresh", "abandons node-7", "the same three nodes", "\n7. "},
		{"\n7. ", "switches legacy.example.com", "holding", "detaches", "deletes legacy-elb", "3 members, 0 losses of quorum"},
	} {
		rest := out
		for _, want := range inOrder {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Fatalf("%q is missing, or out of order:\n%s", want, out)
			}
		}
	}
	if !regexp.MustCompile(`: \d{4,} tried, 0 failed\n$`).MatchString(out) {
		t.Errorf("the last line is not a count of thousands with none failed:\n%s", out)
	}
	if lines := strings.Count(out, "\n"); lines > 130 || regexp.MustCompile(`\bi-0|arn:|fl-prod|.{101}`).MatchString(out) {
		t.Errorf("want at most 130 lines of 100 columns, and no generated name; got %d:\n%s", lines, out)
	}
}

func TestAFailedConnectionFailsTheDemo(t *testing.T) {
	t.Parallel()
	out, err := command(t, "outage")
	exit, _ := errors.AsType[*exec.ExitError](err)
	if exit == nil || exit.ExitCode() != 1 || !strings.Contains(string(exit.Stderr), "connections failed") {
		t.Errorf("the demo ended with %v, want exit 1 for the failed connections", err)
	}
	if !regexp.MustCompile(`tried, [1-9]\d* failed\n$`).MatchString(out) {
		t.Errorf("the last line does not count the failures:\n%s", out)
	}
}

func TestAChapterThatEndsWrongFailsTheDemo(t *testing.T) {
	t.Parallel()
	stop := chapter{"Fairlead stops", func(_ context.Context, s *stage) error {
		s.stack.Stop()
		return nil
	}}
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := play(&out, []chapter{chapters[0], stop, chapters[3]})
		if err == nil || !strings.Contains(err.Error(), "in vain for the repair") || !strings.HasSuffix(out.String(), " 0 failed\n") {
			t.Errorf("an unrepaired edit gave %v:\n%s", err, &out)
		}
	})
}
