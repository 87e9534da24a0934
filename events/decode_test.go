package events

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
)

const (
	node  = "i-0123456789abcdef0"
	group = "prod-control-plane"
)

var samples = map[string]struct {
	function Function
	rule     string
	want     Event
}{
	"launch-hook":    {Register, "LaunchHook", Event{Kind: LaunchHook, Instance: node, Group: group, Cluster: "prod"}},
	"launched":       {Register, "Launched", Event{Kind: NodeChange, Instance: node, Group: group}},
	"running":        {Register, "Running", Event{Kind: NodeChange, Instance: node}},
	"terminate-hook": {Deregister, "TerminateHook", Event{Kind: TerminateHook, Instance: node, Group: group, Cluster: "prod"}},
	"stopping":       {Deregister, "Stopped", Event{Kind: NodeChange, Instance: node}},
	"stopped":        {Deregister, "Stopped", Event{Kind: NodeChange, Instance: node}},
	"shutting-down":  {Deregister, "Stopped", Event{Kind: NodeChange, Instance: node}},
	"terminated":     {Deregister, "Stopped", Event{Kind: NodeChange, Instance: node}},
	"spot-notice":    {Deregister, "SpotNotice", Event{Kind: SpotNotice, Instance: node}},
	"spec-change":    {Reconcile, "SpecChange", Event{Kind: SpecChange, Cluster: "prod"}},
	"approval":       {Reconcile, "Approval", Event{Kind: SpecChange, Cluster: "prod"}},
	"balancer-change": {Reconcile, "BalancerChange", Event{
		Kind: BalancerChange, Touched: "fl-prod-api-0a1b2c3d workers", Caller: "arn:aws:sts::123456789012:assumed-role/admin/terraform",
	}},
	"schedule": {Reconcile, "", Event{Kind: Tick}},
}

// sample reads a payload, with some text replaced.
func sample(t *testing.T, name string, oldNew ...string) []byte {
	t.Helper()
	payload, err := os.ReadFile(filepath.Join("samples", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return []byte(strings.NewReplacer(oldNew...).Replace(string(payload)))
}

func TestEachSampleReachesItsFunctionsByTheirRules(t *testing.T) {
	unused := Rules("fairlead")
	for name, s := range samples {
		payload := sample(t, name)
		s.want.Time = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)
		functions, rules := []Function{s.function}, []string{s.rule}
		if s.want.Kind == TerminateHook { // the only event that goes to two
			functions, rules = append(functions, Reconcile), append(rules, "TerminateHookCheck")
		}
		for _, function := range []Function{Register, Deregister, Reconcile} {
			got, err := Decode(names.Default, function, payload)
			if slices.Contains(functions, function) && (err != nil || got != s.want) {
				t.Errorf("%s: got %+v, %v; want %+v", name, got, err, s.want)
			}
			if !slices.Contains(functions, function) && !errors.Is(err, ErrNotOurs) {
				t.Errorf("%s sent to %s: got %v, want it refused", name, function, err)
			}
		}
		var in envelope
		if err := json.Unmarshal(payload, &in); err != nil {
			t.Fatal(err)
		}
		for _, rule := range Rules("fairlead") {
			if got := in.matches(rule); got != slices.Contains(rules, rule.Name) {
				t.Errorf("%s matches %s: %t", name, rule.Name, got)
			}
		}
		unused = slices.DeleteFunc(unused, func(r Rule) bool { return slices.Contains(rules, r.Name) })
	}
	if files, _ := filepath.Glob("samples/*"); len(files) != len(samples) || len(unused) > 0 {
		t.Errorf("%d files for %d samples; rules with none: %v", len(files), len(samples), unused)
	}
}

func TestOtherPeoplesEventsAreNotOurs(t *testing.T) {
	for _, c := range []struct{ sample, old, new string }{
		{"launch-hook", "fairlead-launch", "fairlead2-launch"},
		{"terminate-hook", "fairlead-terminate", "node-termination-handler"},
		{"running", `"running"`, `"pending"`},
		{"running", "aws.ec2", "example.ec2"},
		{"launched", "Successful", "Unsuccessful"},
		{"spec-change", "/fairlead/", "/fairlead2/"},
		{"spec-change", "/clusters/", "/accepted/"},
		{"spec-change", "/prod", "/prod/notes"},
		{"schedule", "aws.events", "example.cron"},
	} {
		if got, err := Decode(names.Default, samples[c.sample].function, sample(t, c.sample, c.old, c.new)); !errors.Is(err, ErrNotOurs) {
			t.Errorf("%s with %s: got %+v, %v", c.sample, c.new, got, err)
		}
	}
}

func TestMalformedEventsAreRefused(t *testing.T) {
	for name, payload := range map[string][]byte{
		"empty":           nil,
		"cut short":       sample(t, "running")[:80],
		"a list":          []byte("[]"),
		"a bad time":      sample(t, "running", "2026-03-02T09:30:00Z", "Monday"),
		"no instance":     sample(t, "running", "instance-id", "id"),
		"a wildcard":      sample(t, "running", node, "i-*"),
		"a number for id": sample(t, "running", `"`+node+`"`, "7"),
		"no group":        sample(t, "launch-hook", "AutoScalingGroupName", "Group"),
	} {
		if got, err := Decode(names.Default, Register, payload); err == nil || !strings.Contains(err.Error(), "malformed") {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAHookWithStrangeMetadataIsStillAHint(t *testing.T) {
	got, err := Decode(names.Default, Deregister, sample(t, "terminate-hook", `"prod"`, `"../prod"`, ":00Z", ":00.125Z"))
	if err != nil || got.Instance != node || got.Cluster != "" {
		t.Errorf("got %+v, %v; want the node and no cluster", got, err)
	}
}

func TestOwnAndFailedCallsTouchNothing(t *testing.T) {
	for edit, touches := range map[[2]string]bool{
		{"admin/terraform", "any-role/fairlead-reconcile"}:         false,
		{"admin/terraform", "any-role/other-fairlead-reconcile"}:   true,
		{`"responseElements"`, `"errorCode": "AccessDenied", "x"`}: false,
	} {
		got, err := Decode(names.Default, Reconcile, sample(t, "balancer-change", edit[0], edit[1]))
		if err != nil || got.Touched != "" != touches {
			t.Errorf("with %s: got %+v, %v", edit[1], got, err)
		}
	}
}
