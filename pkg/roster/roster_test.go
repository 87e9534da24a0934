package roster_test

import (
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestSlips(t *testing.T) {
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"a mistyped group's name leaves the old group in use", func(w *nodestory.World) {
			w.Spec.Nodes.AutoScalingGroups = []string{"pc"}
			w.Terminating("a", "b")
			w.After(snapshot.Staleness)
			w.Node("cp", "d", "InService")
		}, "selector-empty nodes.autoScalingGroups; stranger-kept cp; register api d; deregister api a; heartbeat terminate a; heartbeat terminate b"},
		{"a new group takes over only once it serves every target group", func(w *nodestory.World) {
			w.AddGroup("green")
			w.Spec.Nodes.AutoScalingGroups = []string{"green"}
			w.Node("green", "x", "InService")
			w.Target("api", "x", snapshot.Healthy)
			w.AddPool("public", snapshot.Own)
			for id, health := range map[string]snapshot.Health{"a": snapshot.Healthy, "b": snapshot.Healthy, "c": snapshot.Healthy, "x": snapshot.Initial} {
				w.Target("public", id, health)
			}
		}, "stranger-kept cp"},
		{"a failed read neither removes a dropped group's nodes nor brings them back", func(w *nodestory.World) {
			w.AddGroup("green")
			w.Spec.Nodes.AutoScalingGroups = []string{"green"}
			w.Node("green", "x", "InService")
			w.Target("api", "x", snapshot.Healthy)
			w.Target("api", "a", "")
			w.AddPool("public", snapshot.Own).Targets = snapshot.Known[[]snapshot.Target]{}
		}, "stranger-kept api; stranger-kept api"},
		{"without the consent tag, nodes still join and drain in our own target groups", func(w *nodestory.World) {
			w.Group("cp").Tags = nil
			w.Terminating("a")
			w.Node("cp", "d", "Pending:Wait")
			w.AddPool("theirs", snapshot.External)
			w.Target("theirs", "a", snapshot.Healthy)
		}, "consent-missing cp; deregister api a; register api d"},
		{"also while its hooks can't be read", func(w *nodestory.World) {
			w.Group("cp").Tags, w.Group("cp").Hooks = nil, snapshot.Known[[]snapshot.Hook]{}
			w.Node("cp", "d", "InService")
		}, "consent-missing cp; register api d"},
		{"until the hooks are gone too", func(w *nodestory.World) {
			w.Group("cp").Tags, w.Group("cp").Hooks = nil, snapshot.Is([]snapshot.Hook{})
			w.Node("cp", "d", "InService")
		}, "consent-missing cp; stranger-kept api; stranger-kept api; stranger-kept api"},
		{"a readyTag that never comes is a finding", func(w *nodestory.World) {
			w.Spec.Nodes.ReadyTag = "raedy"
			w.Node("cp", "d", "InService")
			w.After(8 * time.Minute)
		}, "ready-tag-missing d"},
		{"someone else's target on our node stays, and holds nothing up", func(w *nodestory.World) {
			w.AddPool("theirs", snapshot.External).Targets.Value = []snapshot.Target{
				{ID: "a", Port: 30080, Health: snapshot.Healthy}, {ID: "b", Port: 6443, Health: snapshot.Healthy}, {ID: "c", Port: 6443, Health: snapshot.Healthy},
			}
			w.Terminating("a")
			w.Target("api", "a", "")
		}, "release terminate a"},
	}))
}

func TestAnEmptySelectorPagesOnceTheClusterHasServed(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*nodestory.World)
		want  finding.Severity
	}{
		"a group":                 {func(w *nodestory.World) { w.Spec.Nodes.AutoScalingGroups = []string{"cp", "typo"} }, finding.Critical},
		"the only selector":       {func(w *nodestory.World) { w.Spec.Nodes = spec.Nodes{InstanceIDs: []string{"gone"}, Max: 9} }, finding.Critical},
		"a bootstrap node's tags": {func(w *nodestory.World) { w.Spec.Nodes.InstanceTags = map[string]string{"role": "bootstrap"} }, finding.Warning},
		"before a first boot": {func(w *nodestory.World) {
			w.Spec.Nodes.AutoScalingGroups, w.Ledger, w.Snapshot.Pools = []string{"typo"}, node.Ledger{}, nil
		}, finding.Warning},
	} {
		w := nodestory.New()
		c.given(w)
		findings := w.Plan().Findings
		at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Code == finding.SelectorEmpty })
		if at < 0 || findings[at].Severity != c.want {
			t.Errorf("%s: want selector-empty, %s; got %v", name, c.want, findings)
		}
	}
}
