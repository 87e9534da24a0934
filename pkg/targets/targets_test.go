package targets_test

import (
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/targets"
	"github.com/fairlead/fairlead/test/nodestory"

	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestJoining(t *testing.T) {
	nodestory.Tell(t, []nodestory.Story{
		{"a converged cluster needs nothing", func(*nodestory.World) {}, ""},
		{"each node has its own call, and one that is not running holds nobody up", func(w *nodestory.World) {
			w.Node("cp", "c", "InService")
			w.Node("cp", "d", "InService")
			w.Node("cp", "e", "Pending").Power = snapshot.Starting
			w.Node("cp", "f", "InService").Power = snapshot.NotRunning
		}, "register api c; register api d"},
		{"a drain is not undone", func(w *nodestory.World) { w.Target("api", "a", snapshot.Draining) }, ""},
		{"unless nothing else is healthy", func(w *nodestory.World) {
			w.Target("api", "a", snapshot.Draining)
			w.Target("api", "b", snapshot.Initial)
		}, "register api a"},
		{"an unhealthy node stays", func(w *nodestory.World) { w.Target("api", "a", snapshot.Unhealthy) }, "node-unhealthy a"},
		{"so do all, when all are", func(w *nodestory.World) {
			w.Target("api", "a", snapshot.Unhealthy)
			w.Target("api", "b", snapshot.Unhealthy)
		}, "no-healthy-target api"},
		{"a stale read does not bring back a node that was seen leaving", func(w *nodestory.World) {
			w.Node("cp", "a", "Terminating")
			w.After(5 * time.Second)
			w.Node("cp", "a", "InService")
			w.Target("api", "a", "")
		}, ""},
		{"but an id can come back", func(w *nodestory.World) {
			w.Node("cp", "a", "Standby")
			w.After(time.Minute)
			w.Node("cp", "a", "InService")
			w.Target("api", "a", "")
		}, "register api a"},
		{"readyTag gates joining, and nothing else", func(w *nodestory.World) {
			w.Spec.Nodes.ReadyTag = "ready"
			w.Node("cp", "c", "InService")
			w.Node("cp", "d", "InService").Tags["ready"] = ""
		}, "register api d"},
		{"readyTag is not asked for where nothing is healthy", func(w *nodestory.World) {
			w.Spec.Nodes.ReadyTag = "ready"
			w.Target("api", "a", "")
			w.Target("api", "b", snapshot.Initial)
		}, "register api a"},
		{"nodes.max is a size that is allowed", func(w *nodestory.World) {
			w.Spec.Nodes.Max = 3
			w.Node("cp", "c", "InService")
		}, "register api c"},
		{"past it nobody is added, and nodes still leave", func(w *nodestory.World) {
			w.Spec.Nodes.Max = 1
			w.Node("cp", "a", "Standby")
			w.Node("cp", "c", "InService")
		}, "too-many-nodes nodes; deregister api a"},
		{"a group registers its own nodes in what is attached to it", func(w *nodestory.World) {
			w.Group("cp").Attached = []string{"api"}
			w.Node("cp", "c", "InService")
			w.Node("cp", "a", "Terminating")
		}, "group-attached api"},
		{"unless that process is suspended", func(w *nodestory.World) {
			w.Group("cp").Attached, w.Group("cp").AddingSuspended = []string{"api"}, true
		}, "group-attached api; group-not-registering cp"},
		{"an IPv6 target group needs an address", func(w *nodestory.World) {
			w.AddPool("six", snapshot.Own).IPv6 = true
			w.Pool("six").ByIP = true
			w.Instance("a").IPv6 = "2001:db8::a"
		}, "register six [2001:db8::a]; node-no-address b"},
		{"a target group that never gets a node is a finding", func(w *nodestory.World) {
			w.AddPool("new", snapshot.Own)
			w.After(10 * time.Minute)
		}, "register new a; register new b; no-healthy-target new"},
		{"a name proves nothing", func(w *nodestory.World) { w.AddPool("theirs", snapshot.Own).Tags = nil }, ""},
		{"frozen registers nobody", func(w *nodestory.World) {
			w.Spec.State = spec.Frozen
			w.Node("cp", "c", "InService")
		}, ""},
	})
}

func TestLeaving(t *testing.T) {
	var stories []nodestory.Story
	for _, state := range []snapshot.Lifecycle{
		"Terminating", "Terminating:Proceed", "Terminating:Retained", "EnteringStandby", "Standby", "Detaching", "Detached",
		"Quarantined", "ReplacingRootVolume", "Warmed:Pending", "Warmed:Running",
	} {
		stories = append(stories, nodestory.Story{string(state) + " beats every selector", func(w *nodestory.World) {
			w.Spec.Nodes.InstanceIDs = []string{"a"}
			w.Node("cp", "a", state).Tags[names.TagAllow] = string(names.Default)
		}, "deregister api a"})
	}
	nodestory.Tell(t, append(stories, []nodestory.Story{
		{"a Spot notice counts for five minutes", func(w *nodestory.World) {
			w.SpotNotice("a", 0)
			w.After(time.Minute)
			w.After(3 * time.Minute)
		}, "deregister api a"},
		{"and no longer", func(w *nodestory.World) { w.SpotNotice("a", 5*time.Minute) }, ""},
		{"the last healthy nodes all stay", func(w *nodestory.World) {
			w.Node("cp", "a", "Standby")
			w.Instance("b").Tags[names.TagExclude] = "true"
			w.After(time.Hour)
		}, "last-node-kept a; last-node-kept b"},
		{"unless forced", func(w *nodestory.World) {
			w.Node("cp", "a", "Standby")
			w.Instance("b").Tags[names.TagExclude] = names.ExcludeForce
		}, "deregister api b"},
		{"or dead", func(w *nodestory.World) {
			w.Instance("a").Power = snapshot.NotRunning
			w.Instance("b").Power = snapshot.NotRunning
		}, "deregister api a; deregister api b"},
		{"an excluded node that its group registers is a finding", func(w *nodestory.World) {
			w.Group("cp").Attached = []string{"api"}
			w.Instance("a").Tags[names.TagExclude] = ""
		}, "attach-conflict a; group-attached api"},
		{"a dead node's address goes", func(w *nodestory.World) {
			w.ByIP()
			w.Instance("a").Power = snapshot.NotRunning
		}, "deregister api 10.0.0.1"},
		{"but not once its successor has it", func(w *nodestory.World) {
			w.ByIP()
			w.Node("cp", "a", "Terminating").Power = snapshot.NotRunning
			w.Node("cp", "c", "InService").IPv4 = "10.0.0.1"
		}, ""},
		{"even if the group does not list the successor yet", func(w *nodestory.World) {
			w.ByIP()
			w.Node("cp", "a", "Terminating").Power = snapshot.NotRunning
			*w.Instance("c") = snapshot.Instance{ID: "c", Power: snapshot.Running, IPv4: "10.0.0.1", Launched: w.Now, Tags: map[string]string{snapshot.GroupTag: "cp"}}
			w.Target("api", "10.0.0.1", snapshot.Initial)
		}, ""},
	}...))
}

func TestStrangers(t *testing.T) {
	stranger := func(w *nodestory.World) {
		w.Instance("x")
		w.Target("api", "x", snapshot.Healthy)
	}
	nodestory.Tell(t, []nodestory.Story{
		{"a healthy stranger goes", stranger, "deregister api x"},
		{"so does a node on another port, by that port", func(w *nodestory.World) {
			w.Pool("api").Targets.Value = append(w.Pool("api").Targets.Value, snapshot.Target{ID: "a", Port: 22, Health: snapshot.Healthy})
		}, "deregister api a:22"},
		{"not while a selector matches nothing", func(w *nodestory.World) {
			stranger(w)
			w.Spec.Nodes.AutoScalingGroups = []string{"cp", "typo"}
		}, "selector-empty nodes.autoScalingGroups; stranger-kept api"},
		{"nor while no selected node is healthy", func(w *nodestory.World) {
			stranger(w)
			w.Target("api", "a", snapshot.Initial)
			w.Target("api", "b", snapshot.Initial)
		}, "stranger-kept api"},
		{"nor while the instances can't be read", func(w *nodestory.World) {
			stranger(w)
			w.Snapshot.Instances = snapshot.Known[[]snapshot.Instance]{}
		}, ""},
		{"nor while the groups can't", func(w *nodestory.World) {
			stranger(w)
			w.Snapshot.Groups = snapshot.Known[[]snapshot.Group]{}
		}, ""},
		{"withdrawn consent removes nobody", func(w *nodestory.World) { w.Group("cp").Tags = nil }, "consent-missing cp"},
		{"a lone instance needs consent of its own", func(w *nodestory.World) {
			w.Spec.Nodes.InstanceIDs = []string{"x"}
			w.Instance("x")
		}, "consent-missing x"},
	})
}

func TestSharedPools(t *testing.T) {
	shared := func(w *nodestory.World) {
		w.AddPool("theirs", snapshot.External)
		for _, id := range []string{"a", "b"} {
			w.Target("theirs", id, snapshot.Healthy)
		}
	}
	nodestory.Tell(t, []nodestory.Story{
		{"other people's targets stay, even dead ones", func(w *nodestory.World) {
			shared(w)
			w.Target("theirs", "x", snapshot.Healthy)
			w.Target("theirs", "y", snapshot.Unused)
		}, ""},
		{"a target that was ours goes after its instance has vanished", func(w *nodestory.World) {
			shared(w)
			w.After(time.Minute)
			delete(w.Group("cp").Members, "a")
			w.Snapshot.Instances.Value = w.Snapshot.Instances.Value[1:]
			w.Target("api", "a", "")
			w.Target("theirs", "a", snapshot.Unused)
		}, "deregister theirs a"},
		{"someone else's target at a dead node's address stays", func(w *nodestory.World) {
			w.AddPool("theirs", snapshot.External).ByIP = true
			w.Target("theirs", "10.0.0.1", snapshot.Healthy)
			w.Target("theirs", "10.0.0.2", snapshot.Healthy)
			w.Instance("a").Power = snapshot.NotRunning
		}, "deregister api a"},
		{"one without consent is not touched", func(w *nodestory.World) { w.AddPool("theirs", snapshot.External).Tags = nil }, "consent-missing theirs"},
		{"one that is missing is a finding", func(w *nodestory.World) { w.AddPool("theirs", snapshot.External).Exists = snapshot.Is(false) }, "external-missing theirs"},
		{"attach is refused where it would get nodes replaced", func(w *nodestory.World) {
			shared(w)
			w.Pool("theirs").Ref.Attach = true
			w.Group("cp").ELBHealth = true
		}, "attach-conflict theirs"},
		{"someone else's attachment is never detached", func(w *nodestory.World) {
			w.AddPool("theirs", snapshot.Dropped).InUse = false
			w.Group("cp").Attached = []string{"theirs"}
		}, ""},
		{"ours is not while it is in use", func(w *nodestory.World) {
			shared(w)
			w.Group("cp").Attached = []string{"theirs"}
			w.Ledger.External = []targets.SharedPool{{Key: "theirs", Attached: []string{"cp"}}}
		}, "removal-blocked theirs; group-attached theirs"},
	})
}
