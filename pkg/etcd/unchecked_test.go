package etcd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/test/nodestory"
)

func TestWhatKeepsStepsFromRunningIsNamed(t *testing.T) {
	for says, given := range map[string]func(*nodestory.World){
		"no script that takes a k0s node": func(w *nodestory.World) { w.Spec.Nodes.Steps.Preset = "k0s" },
		"lacks the tag":                   func(w *nodestory.World) { delete(w.Instance("a").Tags, names.TagAllow) },
		"does not grant it":               func(w *nodestory.World) { w.Snapshot.Commands = snapshot.Commands{Denied: true} },
		"stepDocuments=mine": func(w *nodestory.World) {
			w.Spec.Nodes.Steps, w.Snapshot.Commands = spec.Steps{Document: "mine"}, snapshot.Commands{Denied: true}
		},
		"agent is not online": func(w *nodestory.World) { w.Snapshot.Commands.Online = nil },
	} {
		w := nodestory.New()
		w.WithSteps()
		w.Ledger.Steps = etcd.Ledger{}
		given(w)
		if got := fmt.Sprint(w.Plan().Findings); !strings.Contains(got, says) || !strings.Contains(got, "steps: none") {
			t.Errorf("want %q and a way out, got %s", says, got)
		}
	}
}

func TestWhileEC2CannotBeRead(t *testing.T) {
	letGo := func(health snapshot.Health) func(*nodestory.World) {
		return func(w *nodestory.World) {
			delete(w.Group("cp").Members, "a")
			w.Target("api", "a", health)
			w.Snapshot.Instances = snapshot.Known[[]snapshot.Instance]{Value: w.Snapshot.Instances.Value[1:]}
		}
	}
	nodestory.Tell(t, withSteps([]nodestory.Story{
		{"a node that its group has let go is evicted", letGo(snapshot.Unused), "run-step a evict (terminated) on b"},
		{"but not one that serves, which was only detached", letGo(snapshot.Healthy), ""},
	}))
}

func TestOnlyTheOldestDeadNodesAreRemembered(t *testing.T) {
	w := nodestory.New()
	w.WithSteps()
	for i := range 25 {
		id := fmt.Sprint("dead", i)
		*w.Instance(id) = snapshot.Instance{ID: id, Power: snapshot.NotRunning, Terminated: true}
		member := etcd.Member{Addresses: []string{fmt.Sprint("10.1.0.", i)}, Since: w.Now.Add(time.Duration(i-60) * time.Minute)}
		w.Ledger.Steps.Nodes = append(w.Ledger.Steps.Nodes, etcd.LedgerEntry{ID: id, Member: member})
	}
	result := w.Plan()
	kept := result.PlanGroups().Ledger.Steps
	if len(kept.Nodes) != 23 || !kept.HasVoter() || result.Records.Nodes["dead20"].Member.State != etcd.Spared || !result.Records.Nodes["dead19"].Member.MayExist() {
		t.Errorf("the ledger keeps %+v", kept)
	}
}
