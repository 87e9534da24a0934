package targets_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
	"github.com/fairlead/fairlead/test/nodestory"
)

func TestHandingOver(t *testing.T) {
	released := func(more func(*nodestory.World)) func(*nodestory.World) {
		return func(w *nodestory.World) { w.Spec.State = spec.Released; more(w) }
	}
	nodestory.Tell(t, []nodestory.Story{
		{"the target group is attached first", released(func(*nodestory.World) {}), "attach cp api"},
		{"then the hooks go", released(func(w *nodestory.World) { w.Group("cp").Attached = []string{"api"} }), "delete-hook cp fairlead-launch; delete-hook cp fairlead-terminate"},
		{"not with ip targets", released((*nodestory.World).ByIP), "release-blocked api"},
		{"nor if the group would replace nodes that fail", released(func(w *nodestory.World) { w.Group("cp").ELBHealth = true }), "release-blocked api"},
		{"nor if it would register none", released(func(w *nodestory.World) { w.Group("cp").AddingSuspended = true }), "release-blocked api"},
	})
}

func TestAttachingForKops(t *testing.T) {
	kops := func(more func(*nodestory.World)) func(*nodestory.World) {
		return func(w *nodestory.World) { w.Pool("api").Ref.Attach = true; more(w) }
	}
	nodestory.Tell(t, []nodestory.Story{
		{"the cluster's own target group is attached", kops(func(*nodestory.World) {}), "attach cp api"},
		{"which is reported", kops(func(w *nodestory.World) { w.Group("cp").Attached = []string{"api"} }), "group-attached api"},
		{"not while that would undo a drain", kops(func(w *nodestory.World) { w.Instance("a").Tags[names.TagExclude] = "" }), "deregister api a"},
		{"and not with ip targets", kops((*nodestory.World).ByIP), "attach-conflict api"},
	})
}

func TestAPoolThatTheSpecDropsIsStillRead(t *testing.T) {
	s := spec.Spec{External: []spec.External{{Classic: "kept", Attach: true}}}
	want := []snapshot.PoolRef{{Role: snapshot.External, Key: "kept", Classic: true, Attach: true}, {Role: snapshot.Dropped, Key: "gone", Port: 443}}
	if diff := cmp.Diff(want, targets.ExternalPools(s, []targets.SharedPool{{Key: "kept", Classic: true}, {Key: "gone", Port: 443}})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
