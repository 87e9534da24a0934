package node_test

import (
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/spec"
)

func TestLaunchHooks(t *testing.T) {
	joining := func(w *nodestory.World) {
		w.Node("cp", "c", "Pending:Wait")
		w.Target("api", "c", snapshot.Initial)
	}
	nodestory.Tell(t, []nodestory.Story{
		{"held until the node is healthy", joining, "heartbeat launch c"},
		{"and no longer", func(w *nodestory.World) {
			joining(w)
			w.Target("api", "c", snapshot.Healthy)
		}, "release launch c"},
		{"in every pool that another node serves", func(w *nodestory.World) {
			joining(w)
			w.Target("api", "c", snapshot.Healthy)
			w.AddPool("join", snapshot.Own)
			w.Target("join", "a", snapshot.Healthy)
		}, "heartbeat launch c; register join b; register join c"},
		{"a first boot is not held", func(w *nodestory.World) {
			joining(w)
			w.Target("api", "a", snapshot.Initial)
			w.Target("api", "b", snapshot.Initial)
		}, "release launch c"},
		{"a failed read does not pass for a first boot", func(w *nodestory.World) {
			joining(w)
			w.Spec.Nodes.InstanceIDs = []string{"a", "b"}
			w.Group("cp").Members = map[string]snapshot.Lifecycle{"c": "Pending:Wait"}
			w.Snapshot.Instances = snapshot.Known[[]snapshot.Instance]{}
		}, "heartbeat launch c"},
		{"an attached pool gets the node only after the hook", func(w *nodestory.World) {
			w.Node("cp", "c", "Pending:Wait")
			w.Group("cp").Attached = []string{"api"}
		}, "release launch c; group-attached api"},
		{"its age is not the instance's", func(w *nodestory.World) {
			joining(w)
			w.Instance("c").Launched = w.Now.Add(-24 * time.Hour)
			w.After(7 * time.Minute)
		}, "heartbeat launch c"},
		{"launchTimeout ends it", func(w *nodestory.World) {
			joining(w)
			w.After(8 * time.Minute)
		}, "release launch c; launch-timed-out c"},
		{"with no age known it is left to time out", func(w *nodestory.World) {
			joining(w)
			w.TableDown()
		}, ""},
		{"a node from a warm pool may still read as stopped", func(w *nodestory.World) {
			w.Node("cp", "c", "Pending:Wait").Power = snapshot.NotRunning
		}, "heartbeat launch c"},
		{"but one that stays so is not joining", func(w *nodestory.World) {
			w.Node("cp", "c", "Pending:Wait").Power = snapshot.NotRunning
			w.After(30 * time.Second)
		}, "release launch c"},
		{"a launch into a warm pool is released and not registered", func(w *nodestory.World) {
			w.Node("cp", "c", "Warmed:Pending:Wait")
		}, "release launch c; release terminate c"},
		{"its way out of the pool is a new wait, though its event was lost", func(w *nodestory.World) {
			w.Node("cp", "c", "Warmed:Pending:Wait")
			w.After(time.Minute)
			w.Node("cp", "c", "Warmed:Stopped")
			w.After(time.Minute)
			joining(w)
		}, "heartbeat launch c"},
	})
}

func TestTerminateHooks(t *testing.T) {
	draining := func(w *nodestory.World) {
		w.Node("cp", "a", "Terminating:Wait")
		w.Target("api", "a", snapshot.Draining)
	}
	nodestory.Tell(t, []nodestory.Story{
		{"held while the node is registered", func(w *nodestory.World) { w.Node("cp", "a", "Terminating:Wait") }, "deregister api a; heartbeat terminate a"},
		{"and while it drains", draining, "heartbeat terminate a"},
		{"released once it is out", func(w *nodestory.World) {
			draining(w)
			w.Target("api", "a", "")
		}, "release terminate a"},
		{"or dead, which is a finding", func(w *nodestory.World) {
			draining(w)
			w.After(time.Minute)
			w.Instance("a").Power = snapshot.NotRunning
		}, "release terminate a; died-draining a"},
		{"but not when its drain had ended early, and its release was not recorded", func(w *nodestory.World) {
			draining(w)
			w.After(time.Minute)
			w.Target("api", "a", "")
			w.Node("cp", "a", "Terminating:Proceed")
		}, ""},
		{"it is one when someone else completed the hook", func(w *nodestory.World) {
			draining(w)
			w.After(time.Minute)
			w.Node("cp", "a", "Terminating:Proceed")
			w.After(time.Minute)
			w.Instance("a").Power = snapshot.NotRunning
		}, "died-draining a"},
		{"an unread pool may hold it", func(w *nodestory.World) {
			draining(w)
			w.Pool("api").Targets = snapshot.Known[[]snapshot.Target]{}
		}, "heartbeat terminate a"},
		{"so may one that was just made and is not found", func(w *nodestory.World) {
			draining(w)
			w.Pool("api").Exists, w.Pool("api").Ref.JustMade = snapshot.Is(false), w.Now
		}, "heartbeat terminate a"},
		{"but not one whose create was sent after the node began to leave", func(w *nodestory.World) {
			draining(w)
			w.After(2 * time.Minute)
			w.Target("api", "a", "")
			unanswered := w.AddPool("next", snapshot.Own)
			unanswered.Exists, unanswered.Ref.JustMade = snapshot.Is(false), w.Now
		}, "release terminate a"},
		{"one that is gone does not", func(w *nodestory.World) {
			w.After(time.Minute)
			draining(w)
			w.Pool("api").Exists = snapshot.Is(false)
		}, "release terminate a"},
		{"an unread address may be in any pool of addresses", func(w *nodestory.World) {
			draining(w)
			w.ByIP()
			w.Snapshot.Instances = snapshot.Known[[]snapshot.Instance]{}
		}, "heartbeat terminate a"},
		{"a drain that never ends has a bound", func(w *nodestory.World) {
			draining(w)
			w.After(7 * time.Minute)
		}, "drain-timed-out a"},
		{"which counts from deregistration", func(w *nodestory.World) {
			w.Node("cp", "a", "Terminating:Wait")
			w.After(9 * time.Minute)
			w.After(0) // each look tries again
			draining(w)
			w.After(6 * time.Minute)
		}, "heartbeat terminate a"},
		{"in the pool that was last to start", func(w *nodestory.World) {
			draining(w)
			w.AddPool("join", snapshot.Own)
			w.Target("join", "a", snapshot.Healthy)
			w.Target("join", "b", snapshot.Initial)
			w.After(4 * time.Minute)
			w.Target("join", "b", snapshot.Healthy)
			w.After(0)
			w.Target("join", "a", snapshot.Draining)
			w.After(4 * time.Minute)
			w.Target("api", "a", "")
		}, "heartbeat terminate a"},
		{"someone else's pool may drain for longer", func(w *nodestory.World) {
			draining(w)
			w.Pool("api").Ref.Role, w.Pool("api").Tags = snapshot.External, nodestory.Consent()
			w.After(time.Hour)
		}, "heartbeat terminate a"},
		{"a group without the hook is held by someone else's", func(w *nodestory.World) {
			draining(w)
			w.Group("cp").Hooks.Value = w.Group("cp").Hooks.Value[:1]
		}, "put-hook cp fairlead-terminate"},
		{"an id's earlier wait does not use up the bound", func(w *nodestory.World) {
			w.AddPool("unread", snapshot.Own).Targets = snapshot.Known[[]snapshot.Target]{}
			w.Node("cp", "a", "ReplacingRootVolume:Wait")
			w.After(20 * time.Minute)
			w.After(time.Minute)
			w.Node("cp", "a", "InService")
			w.After(time.Hour)
			w.After(time.Minute)
			w.Node("cp", "a", "Terminating:Wait")
		}, "deregister api a; heartbeat terminate a"},
		{"with no age known, a drain gets heartbeats", func(w *nodestory.World) {
			draining(w)
			w.TableDown()
		}, "heartbeat terminate a"},
		{"a deregistration that may keep failing does not", func(w *nodestory.World) {
			w.Node("cp", "a", "Terminating:Wait").Tags[names.TagExclude] = names.ExcludeForce
			w.TableDown()
		}, "deregister api a"},
		{"once released, someone else's wait costs no call", func(w *nodestory.World) {
			draining(w)
			w.Target("api", "a", "")
			w.After(time.Hour)
			w.After(time.Hour)
		}, ""},
		{"unread groups keep a hook that was seen", func(w *nodestory.World) {
			draining(w)
			w.After(time.Minute)
			w.Snapshot.Groups = snapshot.Known[[]snapshot.Group]{}
			w.After(15 * time.Minute)
		}, "heartbeat terminate a"},
		{"frozen releases at once", func(w *nodestory.World) {
			w.Spec.State = spec.Frozen
			w.Node("cp", "a", "Terminating:Wait")
			w.Node("cp", "c", "Pending:Wait")
		}, "release terminate a; release launch c; left-while-frozen a"},
	})
}

func TestTheLastNode(t *testing.T) {
	successor := func(w *nodestory.World) {
		w.OnlyNodeLeaves()
		w.Node("cp", "c", "InService")
		w.Target("api", "c", snapshot.Initial)
	}
	nodestory.Tell(t, []nodestory.Story{
		{"waits for a successor to exist", func(w *nodestory.World) {
			w.OnlyNodeLeaves()
			w.After(119 * time.Second)
		}, "heartbeat terminate a"},
		{"for two minutes, and goes without a drain", func(w *nodestory.World) {
			w.OnlyNodeLeaves()
			w.After(2 * time.Minute)
		}, "release terminate a; last-node-kept a"},
		{"a failed read does not show that there is none", func(w *nodestory.World) {
			w.OnlyNodeLeaves()
			w.Snapshot.Instances = snapshot.Known[[]snapshot.Instance]{}
			w.After(11 * time.Minute)
		}, "heartbeat terminate a; roll-stalled a"},
		{"waits for a successor to turn healthy", func(w *nodestory.World) {
			successor(w)
			w.After(7 * time.Minute)
		}, "heartbeat terminate a"},
		{"and pages after launchTimeout", func(w *nodestory.World) {
			successor(w)
			w.After(8 * time.Minute)
		}, "heartbeat terminate a; roll-stalled a"},
		{"even without the table", func(w *nodestory.World) {
			successor(w)
			w.TableDown()
		}, "heartbeat terminate a"},
		{"for lastNodeHold", func(w *nodestory.World) {
			successor(w)
			w.After(8 * time.Hour)
		}, "release terminate a; last-node-kept a"},
		{"which may be zero", func(w *nodestory.World) {
			successor(w)
			w.Spec.Nodes.LastNodeHold = 0
		}, "release terminate a; last-node-kept a"},
		{"and then drains", func(w *nodestory.World) {
			successor(w)
			w.After(9 * time.Minute)
			w.Target("api", "c", snapshot.Healthy)
		}, "deregister api a; heartbeat terminate a"},
		{"a dropped group that still serves is somewhere to drain to", func(w *nodestory.World) {
			w.AddGroup("green")
			w.Spec.Nodes.AutoScalingGroups = []string{"green"}
			w.Node("cp", "a", "Terminating:Wait")
			w.After(2 * time.Minute)
		}, "deregister api a; heartbeat terminate a; stranger-kept cp"},
	})
}

func TestAGroupsHooks(t *testing.T) {
	const deleted = "delete-hook old fairlead-launch; delete-hook old fairlead-terminate"
	nodestory.Tell(t, []nodestory.Story{
		{"are put where they are missing, beside other people's", func(w *nodestory.World) {
			w.Group("cp").Hooks = snapshot.Is([]snapshot.Hook{{Name: "etcd", Transition: snapshot.Terminate, Metadata: "theirs"}})
		}, "put-hook cp fairlead-launch; put-hook cp fairlead-terminate"},
		{"and repaired", func(w *nodestory.World) { w.Group("cp").Hooks.Value[0].DefaultResult = "ABANDON" }, "put-hook cp fairlead-launch"},
		{"but not on a failed read", func(w *nodestory.World) { w.Group("cp").Hooks = snapshot.Known[[]snapshot.Hook]{} }, ""},
		{"another cluster's claim stands", func(w *nodestory.World) {
			w.AddGroup("theirs")
			w.Spec.Nodes.AutoScalingGroups = []string{"cp", "theirs"}
			w.Group("theirs").Hooks = snapshot.Is([]snapshot.Hook{{Name: "fairlead-launch", Metadata: "staging"}})
			w.Node("theirs", "x", "Pending:Wait")
		}, "group-claimed theirs"},
		{"a new group whose hooks can't be read may be another cluster's", func(w *nodestory.World) {
			w.Ledger.Groups, w.Group("cp").Hooks = nil, snapshot.Known[[]snapshot.Hook]{}
			w.Node("cp", "c", "InService")
		}, "stranger-kept api; stranger-kept api"},
		{"go when it is dropped", func(w *nodestory.World) { w.AddGroup("old") }, deleted},
		{"but not while it launches", func(w *nodestory.World) {
			w.AddGroup("old")
			w.Node("old", "x", "Pending")
		}, ""},
		{"or terminates", func(w *nodestory.World) {
			w.AddGroup("old")
			w.Node("old", "x", "Terminating")
		}, ""},
		{"or has a target", func(w *nodestory.World) {
			w.AddGroup("old")
			w.Node("old", "x", "InService")
			w.Target("api", "x", snapshot.Draining)
		}, ""},
		{"or may have one", func(w *nodestory.World) {
			w.AddGroup("old")
			w.Pool("api").Targets = snapshot.Known[[]snapshot.Target]{}
		}, ""},
		{"a dropped group without consent keeps its hooks, but not its targets", func(w *nodestory.World) {
			w.AddGroup("old")
			w.Group("old").Tags = nil
			w.Node("old", "x", "InService")
			w.Target("api", "x", snapshot.Healthy)
		}, "deregister api x; removal-blocked old"},
	})
}

func TestTheLastNodeOfAnotherPortWaitsTenMinutesAtMost(t *testing.T) {
	last := func(lastNodeHold, wait time.Duration) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.Spec.Nodes.LastNodeHold = lastNodeHold
			w.AddPool("join", snapshot.Own).Port = 9345
			w.Target("join", "a", snapshot.Healthy)
			w.Target("join", "b", snapshot.Initial)
			w.Target("join", "c", snapshot.Initial)
			w.Terminating("a")
			w.Target("api", "a", "")
			w.After(wait)
		}
	}
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"it waits", last(8*time.Hour, 9*time.Minute), "heartbeat terminate a"},
		{"even with no lastNodeHold, which is for a cluster's only node", last(0, 9*time.Minute), "heartbeat terminate a"},
		{"and then goes", last(8*time.Hour, 10*time.Minute), "release terminate a; last-node-kept a"},
	}))
}
