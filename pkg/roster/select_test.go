package roster_test

import (
	"testing"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"
)

func TestWhoIsSelected(t *testing.T) {
	second := func(w *nodestory.World, ours, theirs string) {
		w.Spec.Nodes.AutoScalingGroups = []string{"cp", "more"}
		w.AddGroup("more")
		w.Ledger.Groups = []string{"cp"}
		w.Node("more", "x", "InService")
		w.Group("cp").Tags["kubernetes.io/cluster/"+ours], w.Group("more").Tags["kubernetes.io/cluster/"+theirs] = "owned", "owned"
	}
	lone := func(w *nodestory.World, tags map[string]string) {
		w.Spec.Nodes.InstanceIDs, w.Instance("x").Tags = []string{"x"}, tags
	}
	nodestory.Tell(t, []nodestory.Story{
		{"a second group of the same cluster", func(w *nodestory.World) { second(w, "prod", "prod") }, "register api x"},
		{"but not one of another", func(w *nodestory.World) {
			second(w, "prod", "staging")
			w.Group("more").Hooks.Value = nil
		}, "other-cluster more"},
		{"nor one that has another cluster's hooks", func(w *nodestory.World) {
			second(w, "prod", "prod")
			for i := range w.Group("more").Hooks.Value {
				w.Group("more").Hooks.Value[i].Metadata = "staging"
			}
		}, "group-claimed more"},
		{"a lone node", func(w *nodestory.World) { lone(w, nodestory.Consent()) }, "register api x"},
		{"but not without consent", func(w *nodestory.World) { lone(w, map[string]string{}) }, "consent-missing x"},
		{"nor of another cluster", func(w *nodestory.World) {
			lone(w, nodestory.Consent())
			w.Group("cp").Tags["kubernetes.io/cluster/prod"], w.Instance("x").Tags["kubernetes.io/cluster/staging"] = "owned", "owned"
		}, "other-cluster x"},
		{"nobody past nodes.max", func(w *nodestory.World) {
			lone(w, nodestory.Consent())
			w.Spec.Nodes.Max = 2
		}, "too-many-nodes nodes"},
		{"which does not count a surge", func(w *nodestory.World) {
			w.Spec.Nodes.Max = 2
			w.Node("cp", "x", "InService")
		}, "register api x"},
	})
}

func TestOnlyTheAPIsPoolsCountTowardsTheFloor(t *testing.T) {
	w := nodestory.New()
	w.Spec.Preset = "rke2"
	w.AddPool("join", snapshot.Own).Port = 9345
	w.AddPool("theirs", snapshot.External)
	w.AddPool("not-offered", snapshot.External).Tags = nil
	w.AddPool("gone", snapshot.External).Exists = snapshot.Is(false)
	r := w.Roster()
	for name, want := range map[string]bool{"api": true, "join": false, "theirs": true, "not-offered": false, "gone": false} {
		if got := r.IsAPIPool(*w.Pool(name)); got != want {
			t.Errorf("%s leads to the API: %t", name, got)
		}
	}
	if len(r.Staying()) != 2 {
		t.Errorf("these stay: %v", r.Staying())
	}
}
