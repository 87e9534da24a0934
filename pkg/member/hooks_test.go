package member

import (
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/spec"
)

func TestLaunchHooks(t *testing.T) {
	joining := func(w *world) {
		w.node("cp", "c", "Pending:Wait")
		w.target("api", "c", Initial)
	}
	tell(t, []story{
		{"held until the node is healthy", joining, "heartbeat launch c"},
		{"and no longer", func(w *world) {
			joining(w)
			w.target("api", "c", Healthy)
		}, "release launch c"},
		{"in every pool that another node serves", func(w *world) {
			joining(w)
			w.target("api", "c", Healthy)
			w.addPool("join", Own)
			w.target("join", "a", Healthy)
		}, "heartbeat launch c; register join b; register join c"},
		{"a first boot is not held", func(w *world) {
			joining(w)
			w.target("api", "a", Initial)
			w.target("api", "b", Initial)
		}, "release launch c"},
		{"a failed read does not pass for a first boot", func(w *world) {
			joining(w)
			w.Spec.Nodes.InstanceIDs = []string{"a", "b"}
			w.group("cp").Members = map[string]Lifecycle{"c": "Pending:Wait"}
			w.Snapshot.Instances = Known[[]Instance]{}
		}, "heartbeat launch c"},
		{"an attached pool gets the node only after the hook", func(w *world) {
			w.node("cp", "c", "Pending:Wait")
			w.group("cp").Attached = []string{"api"}
		}, "release launch c; group-attached api"},
		{"its age is not the instance's", func(w *world) {
			joining(w)
			w.instance("c").Launched = w.Now.Add(-24 * time.Hour)
			w.after(7 * time.Minute)
		}, "heartbeat launch c"},
		{"launchTimeout ends it", func(w *world) {
			joining(w)
			w.after(8 * time.Minute)
		}, "release launch c; launch-timed-out c"},
		{"with no age known it is left to time out", func(w *world) {
			joining(w)
			w.Snapshot.Notes = Known[[]Note]{}
		}, ""},
		{"a node from a warm pool may still read as stopped", func(w *world) {
			w.node("cp", "c", "Pending:Wait").Power = Dead
		}, "heartbeat launch c"},
		{"but one that stays so is not joining", func(w *world) {
			w.node("cp", "c", "Pending:Wait").Power = Dead
			w.after(30 * time.Second)
		}, "release launch c"},
		{"a launch into a warm pool is released and not registered", func(w *world) {
			w.node("cp", "c", "Warmed:Pending:Wait")
		}, "release launch c; release terminate c"},
		{"its way out of the pool is a new wait, though its event was lost and the old notes last", func(w *world) {
			w.node("cp", "c", "Warmed:Pending:Wait")
			w.after(time.Minute)
			w.node("cp", "c", "Warmed:Stopped")
			w.after(time.Minute)
			w.note(Launch.Seen(), "c", "cp", 2*time.Minute)
			w.note(Launch.released(), "c", "cp", 2*time.Minute)
			joining(w)
		}, "heartbeat launch c"},
	})
}

func TestTerminateHooks(t *testing.T) {
	draining := func(w *world) {
		w.node("cp", "a", "Terminating:Wait")
		w.target("api", "a", Draining)
	}
	tell(t, []story{
		{"held while the node is registered", func(w *world) { w.node("cp", "a", "Terminating:Wait") }, "deregister api a; heartbeat terminate a"},
		{"and while it drains", draining, "heartbeat terminate a"},
		{"released once it is out", func(w *world) {
			draining(w)
			w.target("api", "a", "")
		}, "release terminate a"},
		{"or dead, which is a finding", func(w *world) {
			draining(w)
			w.after(time.Minute)
			w.instance("a").Power = Dead
		}, "release terminate a; died-draining a"},
		{"as it is when someone else completed the hook", func(w *world) {
			draining(w)
			w.after(time.Minute)
			w.node("cp", "a", "Terminating:Proceed")
			w.after(time.Minute)
			w.instance("a").Power = Dead
		}, "died-draining a"},
		{"an unread pool may hold it", func(w *world) {
			draining(w)
			w.pool("api").Targets = Known[[]Target]{}
		}, "heartbeat terminate a"},
		{"so may one that was just made and is not found", func(w *world) {
			draining(w)
			w.pool("api").Exists, w.pool("api").Ref.JustMade = Is(false), true
		}, "heartbeat terminate a"},
		{"one that is gone does not", func(w *world) {
			draining(w)
			w.pool("api").Exists = Is(false)
		}, "release terminate a"},
		{"an unread address may be in any pool of addresses", func(w *world) {
			draining(w)
			w.byIP()
			w.Snapshot.Instances = Known[[]Instance]{}
		}, "heartbeat terminate a"},
		{"a drain that never ends has a bound", func(w *world) {
			draining(w)
			w.after(7 * time.Minute)
		}, "drain-timed-out a"},
		{"which counts from deregistration", func(w *world) {
			w.node("cp", "a", "Terminating:Wait")
			w.after(9 * time.Minute)
			draining(w)
			w.after(6 * time.Minute)
		}, "heartbeat terminate a"},
		{"in the pool that was last to start", func(w *world) {
			draining(w)
			w.addPool("join", Own)
			w.target("join", "a", Healthy)
			w.target("join", "b", Initial)
			w.after(4 * time.Minute)
			w.target("join", "a", Draining)
			w.target("join", "b", Healthy)
			w.after(4 * time.Minute)
			w.target("api", "a", "")
		}, "heartbeat terminate a"},
		{"someone else's pool may drain for longer", func(w *world) {
			draining(w)
			w.pool("api").Ref.Role, w.pool("api").Tags = External, consent()
			w.after(time.Hour)
		}, "heartbeat terminate a"},
		{"a group without the hook is held by someone else's", func(w *world) {
			draining(w)
			w.group("cp").Hooks.Value = w.group("cp").Hooks.Value[:1]
		}, "put-hook cp fairlead-terminate"},
		{"an id's earlier wait does not use up the bound", func(w *world) {
			w.addPool("unread", Own).Targets = Known[[]Target]{}
			w.node("cp", "a", "ReplacingRootVolume:Wait")
			w.after(20 * time.Minute)
			w.after(time.Minute)
			w.node("cp", "a", "InService")
			w.after(time.Hour)
			w.after(time.Minute)
			w.node("cp", "a", "Terminating:Wait")
		}, "deregister api a; heartbeat terminate a"},
		{"with no age known, a drain gets heartbeats", func(w *world) {
			draining(w)
			w.Snapshot.Notes = Known[[]Note]{}
		}, "heartbeat terminate a"},
		{"and nothing else does", func(w *world) {
			w.node("cp", "a", "Terminating:Wait")
			w.Snapshot.Notes = Known[[]Note]{}
		}, "deregister api a"},
		{"once released, someone else's wait costs no call", func(w *world) {
			draining(w)
			w.target("api", "a", "")
			w.after(time.Hour)
			w.after(time.Hour)
		}, ""},
		{"unread groups keep a hook that was seen", func(w *world) {
			draining(w)
			w.after(time.Minute)
			w.Snapshot.Groups = Known[[]Group]{}
			w.after(15 * time.Minute)
		}, "heartbeat terminate a"},
		{"frozen releases at once", func(w *world) {
			w.Spec.State = spec.Frozen
			w.node("cp", "a", "Terminating:Wait")
			w.node("cp", "c", "Pending:Wait")
		}, "release terminate a; release launch c; left-while-frozen a"},
	})
}

func TestTheLastNode(t *testing.T) {
	successor := func(w *world) {
		w.onlyNodeLeaves()
		w.node("cp", "c", "InService")
		w.target("api", "c", Initial)
	}
	tell(t, []story{
		{"waits for a successor to exist", func(w *world) {
			w.onlyNodeLeaves()
			w.after(119 * time.Second)
		}, "heartbeat terminate a"},
		{"for two minutes, and goes without a drain", func(w *world) {
			w.onlyNodeLeaves()
			w.after(2 * time.Minute)
		}, "release terminate a; last-node-kept a"},
		{"a failed read does not show that there is none", func(w *world) {
			w.onlyNodeLeaves()
			w.Snapshot.Instances = Known[[]Instance]{}
			w.after(11 * time.Minute)
		}, "heartbeat terminate a; roll-stalled a"},
		{"waits for a successor to turn healthy", func(w *world) {
			successor(w)
			w.after(7 * time.Minute)
		}, "heartbeat terminate a"},
		{"and pages after launchTimeout", func(w *world) {
			successor(w)
			w.after(8 * time.Minute)
		}, "heartbeat terminate a; roll-stalled a"},
		{"even without the table", func(w *world) {
			successor(w)
			w.Snapshot.Notes = Known[[]Note]{}
		}, "heartbeat terminate a"},
		{"for lastNodeHold", func(w *world) {
			successor(w)
			w.after(8 * time.Hour)
		}, "release terminate a; last-node-kept a"},
		{"which may be zero", func(w *world) {
			successor(w)
			w.Spec.Nodes.LastNodeHold = 0
		}, "release terminate a; last-node-kept a"},
		{"and then drains", func(w *world) {
			successor(w)
			w.after(9 * time.Minute)
			w.target("api", "c", Healthy)
		}, "deregister api a; heartbeat terminate a"},
		{"a dropped group that still serves is somewhere to drain to", func(w *world) {
			w.addGroup("green")
			w.Spec.Nodes.AutoScalingGroups = []string{"green"}
			w.node("cp", "a", "Terminating:Wait")
			w.after(2 * time.Minute)
		}, "deregister api a; heartbeat terminate a; stranger-kept cp"},
	})
}

func TestAGroupsHooks(t *testing.T) {
	const deleted = "delete-hook old fairlead-launch; delete-hook old fairlead-terminate"
	tell(t, []story{
		{"are put where they are missing, beside other people's", func(w *world) {
			w.group("cp").Hooks = Is([]Hook{{Name: "etcd", Transition: Terminate, Metadata: "theirs"}})
		}, "put-hook cp fairlead-launch; put-hook cp fairlead-terminate"},
		{"and repaired", func(w *world) { w.group("cp").Hooks.Value[0].DefaultResult = "ABANDON" }, "put-hook cp fairlead-launch"},
		{"but not on a failed read", func(w *world) { w.group("cp").Hooks = Known[[]Hook]{} }, ""},
		{"another cluster's claim stands", func(w *world) {
			w.addGroup("theirs")
			w.Spec.Nodes.AutoScalingGroups = []string{"cp", "theirs"}
			w.group("theirs").Hooks = Is([]Hook{{Name: "fairlead-launch", Metadata: "staging"}})
			w.node("theirs", "x", "Pending:Wait")
		}, "group-claimed theirs"},
		{"a new group whose hooks can't be read may be another cluster's", func(w *world) {
			w.Ledger.Groups, w.group("cp").Hooks = nil, Known[[]Hook]{}
			w.node("cp", "c", "InService")
		}, "stranger-kept api; stranger-kept api"},
		{"go when it is dropped", func(w *world) { w.addGroup("old") }, deleted},
		{"but not while it launches", func(w *world) {
			w.addGroup("old")
			w.node("old", "x", "Pending")
		}, ""},
		{"or terminates", func(w *world) {
			w.addGroup("old")
			w.node("old", "x", "Terminating")
		}, ""},
		{"or has a target", func(w *world) {
			w.addGroup("old")
			w.node("old", "x", "InService")
			w.target("api", "x", Draining)
		}, ""},
		{"or may have one", func(w *world) {
			w.addGroup("old")
			w.pool("api").Targets = Known[[]Target]{}
		}, ""},
		{"a dropped group without consent keeps its hooks, but not its targets", func(w *world) {
			w.addGroup("old")
			w.group("old").Tags = nil
			w.node("old", "x", "InService")
			w.target("api", "x", Healthy)
		}, "deregister api x; removal-blocked old"},
	})
}
