package node_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
	"github.com/fairlead/fairlead/test/nodestory"
)

func TestNotesBecomeRecords(t *testing.T) {
	early := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	late := early.Add(time.Minute)
	got := node.FromNotes([]node.Note{
		{Kind: "taken-out", Node: "old", At: late}, {Kind: "terminate-seen", Node: "old", Of: "cp", At: early}, {Kind: "leaving", Node: "old", At: early},
		{Kind: "launch-seen", Node: "new", Of: "cp", At: early}, {Kind: "unproven", Node: "new", At: early}, {Kind: "stops-refresh", Node: "new", At: late},
		{Kind: "unhealthy", Node: "hung", At: late}, {Kind: "healthy", Node: "hung", At: early}, {Kind: "spot", Node: "hung", At: late},
		{Kind: "healthy", Node: "back", At: late}, {Kind: "unhealthy", Node: "back", At: early},
		{Kind: "launch-seen", Node: "back", Of: "cp", At: early}, {Kind: "launch-over", Node: "back", At: late},
		{Kind: "shared", Node: "old:6443", Of: "theirs", At: early}, {Kind: "unserved", Of: "api", At: late},
	})
	want := node.Records{
		Nodes: map[string]node.Record{
			"old":  {Group: "cp", Served: node.HasServed, LeavingSince: early, DrainStarted: late, TerminateHook: node.HookWait{Since: early}},
			"new":  {Group: "cp", Served: node.NeverServed, LaunchHook: node.HookWait{Since: early}, Waiting: node.Waiting{For: node.RefreshCancel, Since: late}},
			"hung": {Served: node.HasServed, UnhealthySince: late, SpotNotice: late},
			"back": {Group: "cp", Served: node.HasServed},
		},
		Pools: targets.Memory{Ours: map[string]map[string]time.Time{"theirs": {"old:6443": early}}, Unchecked: map[string]time.Time{"api": late}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	hooks := got.OpenHooks(names.Default)
	if end, onlyDrains := got.NextDrainEnd(hooks, spec.DefaultNodes()); !got.Busy() || onlyDrains || end.Sub(late) != 5*time.Minute+time.Second {
		t.Errorf("with the hooks %v, the drain ends at %s; nothing else is awaited: %t", hooks, end, onlyDrains)
	}
}

func TestAGlanceChangesOnlyWithTheClustersOwnNodes(t *testing.T) {
	w := nodestory.New()
	w.Spec.Nodes.AutoScalingGroupTags, w.Spec.Nodes.InstanceIDs = map[string]string{"role": "cp"}, []string{"lone"}
	glance := func() (string, bool) {
		return node.NewFleet(names.Default, w.Snapshot.Groups.Value, w.Snapshot.Instances.Value).Glance(w.Spec.Nodes)
	}
	for _, c := range []struct {
		what          string
		change        func()
		changes, held bool
	}{
		{"another group", func() { w.AddGroup("other"); w.Node("other", "x", "InService") }, false, false},
		{"its selection", func() { w.Group("other").Tags["role"] = "cp" }, true, false},
		{"a lone node", func() { w.Instance("lone").Tags = nodestory.Consent() }, true, false},
		{"a drain by hand", func() { w.Instance("a").Tags[names.TagExclude] = "" }, true, false},
		{"a hook", func() { w.Terminating("b") }, true, true},
	} {
		before, _ := glance()
		c.change()
		if after, held := glance(); (after != before) != c.changes || held != c.held {
			t.Errorf("%s: changed %t, held %t", c.what, after != before, held)
		}
	}
}
