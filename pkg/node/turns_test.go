package node_test

import (
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/test/nodestory"

	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestTheQueue(t *testing.T) {
	// a is terminating, and the floor is not met without it.
	stuck := func(w *nodestory.World) {
		w.Terminating("a")
		w.Target("api", "c", snapshot.Initial)
	}
	const held, goes = "heartbeat terminate a", "deregister api a; heartbeat terminate a"
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"one node goes at once", func(w *nodestory.World) { w.Terminating("a") }, goes},
		{"but not on health that was read long ago", func(w *nodestory.World) {
			w.Terminating("a")
			w.Pool("api").Read = w.Now.Add(-snapshot.Staleness)
		}, held},
		{"of two, one goes at once, since its turn is stored first", func(w *nodestory.World) { w.Terminating("c", "b") },
			"deregister api b; heartbeat terminate b; heartbeat terminate c"},
		{"both go if maxUnavailable allows", func(w *nodestory.World) {
			w.Terminating("c", "b")
			w.Spec.Nodes.MaxUnavailable = 2
		}, "deregister api b; deregister api c; heartbeat terminate b; heartbeat terminate c"},
		{"or if the cluster has its full size without them", func(w *nodestory.World) {
			w.Terminating("c", "b")
			w.Group("cp").Desired = 1
		}, "deregister api b; deregister api c; heartbeat terminate b; heartbeat terminate c"},
		{"without the table a healthy node gets no turn, and its hook is renewed", func(w *nodestory.World) {
			w.Terminating("a")
			w.TableDown()
		}, held},
		{"nor when the records can't be written", func(w *nodestory.World) {
			w.Terminating("a")
			w.Unwritable = true
		}, held},
		{"but a drain that has begun is seen to its end", func(w *nodestory.World) {
			w.Terminating("a")
			w.Target("api", "a", "")
			w.TableDown()
		}, "release terminate a"},
		{"and a dead node goes", func(w *nodestory.World) {
			w.Terminating("a")
			w.Instance("a").Power = snapshot.NotRunning
			w.TableDown()
		}, "deregister api a; release terminate a"},
		{"a node in a zone that traffic is shifted away from does not count", func(w *nodestory.World) {
			w.Terminating("a")
			w.Pool("api").Targets.Value[1].ZonalShift = true
		}, held},
		{"of three, the lowest id goes and the others serve on", func(w *nodestory.World) {
			w.Terminating("c", "b", "a")
			w.After(snapshot.Staleness)
		}, goes + "; heartbeat terminate b; heartbeat terminate c"},
		{"maxUnavailable lets two go", func(w *nodestory.World) {
			w.Terminating("a", "b", "c")
			w.Spec.Nodes.MaxUnavailable = 2
			w.After(snapshot.Staleness)
		}, goes + "; deregister api b; heartbeat terminate b; heartbeat terminate c"},
		{"one that is draining keeps its turn", func(w *nodestory.World) {
			w.Terminating("a", "b")
			w.Target("api", "b", snapshot.Draining)
		}, held + "; heartbeat terminate b"},
		{"a node waits for a drain even above the floor", func(w *nodestory.World) {
			w.Terminating("a")
			w.Node("cp", "d", "Standby")
			w.Target("api", "d", snapshot.Draining)
			w.Spec.Nodes.MaxUnavailable, w.Group("cp").Desired = 1, 2
		}, held},
		{"the queue spans groups", func(w *nodestory.World) {
			w.AddGroup("east")
			w.Spec.Nodes.AutoScalingGroups = []string{"cp", "east"}
			delete(w.Group("cp").Members, "c")
			w.Group("cp").Desired, w.Group("east").Desired = 2, 1
			w.Node("east", "c", "Terminating:Wait")
			w.Terminating("a")
			w.After(snapshot.Staleness)
		}, goes + "; heartbeat terminate c"},
		{"it begins before the hook", func(w *nodestory.World) {
			stuck(w)
			w.Node("cp", "a", "Terminating")
		}, ""},
		{"it needs no table", func(w *nodestory.World) {
			stuck(w)
			w.TableDown()
		}, held},
		{"a queued node stays on the join port too", func(w *nodestory.World) {
			stuck(w)
			w.AddPool("join", snapshot.Own).Port = 9345
			for _, id := range []string{"a", "b", "c"} {
				w.Target("join", id, snapshot.Healthy)
			}
		}, held},
		{"but that port's health does not count", func(w *nodestory.World) {
			w.Terminating("a")
			w.AddPool("join", snapshot.Own).Port = 9345
			w.Target("join", "b", snapshot.Healthy)
			w.Target("join", "c", snapshot.Initial)
		}, goes},
		{"each of the API's target groups does", func(w *nodestory.World) {
			w.Terminating("a")
			w.AddPool("public", snapshot.Own)
			w.Target("public", "a", snapshot.Healthy)
			w.Target("public", "b", snapshot.Healthy)
			w.Target("public", "c", snapshot.Initial)
		}, held},
		{"as does one that the API's listener leads to on another port", func(w *nodestory.World) {
			w.Terminating("a")
			w.Spec.LoadBalancers = []spec.LoadBalancer{{Listeners: []spec.Listener{{Port: 6443, TargetPort: 7443}}}}
			w.AddPool("moved", snapshot.Own).Port = 7443
			w.Target("moved", "a", snapshot.Healthy)
			w.Target("moved", "b", snapshot.Healthy)
			w.Target("moved", "c", snapshot.Initial)
		}, held},
		{"unless the node is outside that balancer's zones", func(w *nodestory.World) {
			w.Terminating("a")
			w.AddPool("public", snapshot.Own)
			w.Target("public", "a", snapshot.Healthy)
			w.Target("public", "b", snapshot.Healthy)
			w.Target("public", "c", snapshot.Unused)
		}, goes + "; deregister public a"},
		{"a drained node is not released after another has failed", func(w *nodestory.World) {
			w.Terminating("a")
			w.Target("api", "a", "")
			w.Target("api", "b", snapshot.Unhealthy)
		}, held + "; node-unhealthy b"},
		{"nor are two that were drained on stale reads", func(w *nodestory.World) {
			w.Terminating("a", "b")
			w.Target("api", "a", "")
			w.Target("api", "b", "")
		}, held + "; heartbeat terminate b"},
		{"waiting launchTimeout pages", func(w *nodestory.World) {
			stuck(w)
			w.After(8 * time.Minute)
		}, held + "; roll-stalled a"},
		{"waiting for a drain does not", func(w *nodestory.World) {
			w.Terminating("a", "b")
			w.Target("api", "a", snapshot.Draining)
			w.Spec.Nodes.Drain = time.Hour
			w.After(30 * time.Minute)
		}, held + "; heartbeat terminate b"},
		{"at queueTimeout it drains", func(w *nodestory.World) {
			stuck(w)
			w.After(8 * time.Hour)
		}, goes},
		{"sooner if the drain would outlast AWS's limit", func(w *nodestory.World) {
			stuck(w)
			w.Spec.Nodes.Drain = time.Hour
			w.After(7*time.Hour + 16*time.Minute)
		}, goes},
		{"a group that retains is told to abandon it", func(w *nodestory.World) {
			stuck(w)
			w.Group("cp").Retains = true
			w.After(8 * time.Hour)
		}, "abandon terminate a"},
		{"and it stays registered while the floor needs it", func(w *nodestory.World) {
			stuck(w)
			w.Group("cp").Retains = true
			w.After(8 * time.Hour)
			w.After(time.Second)
			w.After(time.Minute)
			w.Node("cp", "a", "Terminating:Retained")
			w.After(time.Hour)
		}, "roll-stalled a"},
		{"and no longer", func(w *nodestory.World) { w.Node("cp", "a", "Terminating:Retained") }, "deregister api a"},
		{"a forced node does not queue", func(w *nodestory.World) {
			stuck(w)
			w.Instance("a").Tags[names.TagExclude] = names.ExcludeForce
		}, goes},
		{"nor one under a Spot notice", func(w *nodestory.World) {
			stuck(w)
			w.SpotNotice("a", 0)
		}, goes},
		{"nor a dead one", func(w *nodestory.World) {
			stuck(w)
			w.Instance("a").Power = snapshot.NotRunning
		}, "deregister api a; release terminate a"},
		{"nor one that only someone else's hook holds", func(w *nodestory.World) {
			stuck(w)
			w.Record("a", func(r *node.Record) { r.TerminateHook = node.HookWait{Since: w.Now.Add(-time.Minute), Released: w.Now} })
		}, "deregister api a"},
		{"a released cluster whose listener was deleted has no floor to wait for", func(w *nodestory.World) {
			w.After(time.Minute)
			w.Record("b", func(r *node.Record) { r.Served = node.NeverServed })
			w.Spec.State, w.Pool("api").InUse = spec.Released, false
			w.Target("api", "a", "")
			w.Target("api", "b", snapshot.Unused)
			w.Target("api", "c", snapshot.Unused)
			w.Terminating("a")
		}, "release terminate a"},
		{"a scale-in lowers the floor", func(w *nodestory.World) {
			w.Terminating("a", "b")
			w.Target("api", "a", "")
			w.Group("cp").Desired = 1
		}, "release terminate a; deregister api b; heartbeat terminate b"},
		{"unread lone nodes may raise it", func(w *nodestory.World) {
			w.Terminating("a")
			w.Spec.Nodes.InstanceIDs, w.Snapshot.Instances = []string{"x"}, snapshot.Known[[]snapshot.Instance]{}
		}, held},
	}))
}

func TestSickNodes(t *testing.T) {
	allSick := func(w *nodestory.World) {
		w.After(0)
		for _, id := range []string{"a", "b", "c"} {
			w.Target("api", id, snapshot.Unhealthy)
		}
	}
	nodestory.Tell(t, nodestory.OnThreeNodes([]nodestory.Story{
		{"one hung node is replaced at once, even beside another", func(w *nodestory.World) {
			w.After(time.Minute)
			w.Terminating("a")
			w.Target("api", "a", snapshot.Unhealthy)
			w.Target("api", "b", snapshot.Unhealthy)
		}, "deregister api a; heartbeat terminate a; node-unhealthy b"},
		{"but not beside one that only may have served, as after Fairlead was stopped while it launched", func(w *nodestory.World) {
			w.Target("api", "b", snapshot.Unhealthy)
			w.After(time.Minute)
			w.Terminating("a")
			w.Target("api", "a", snapshot.Unhealthy)
		}, "heartbeat terminate a; node-unhealthy b"},
		{"three are not all lost", func(w *nodestory.World) {
			allSick(w)
			w.Terminating("a", "b", "c")
		}, "deregister api a; heartbeat terminate a; heartbeat terminate b; heartbeat terminate c; no-healthy-target api"},
		{"its drain does not make it look sound", func(w *nodestory.World) {
			allSick(w)
			w.Terminating("a")
			w.After(time.Minute)
			w.Target("api", "a", "")
		}, "release terminate a; no-healthy-target api"},
		{"a successor that never served does not stand in for it", func(w *nodestory.World) {
			w.Node("cp", "c", "Pending")
			w.Target("api", "c", snapshot.Initial)
			allSick(w)
			w.After(time.Minute)
			w.Node("cp", "c", "InService")
			w.After(time.Hour)
			w.Terminating("a")
		}, "heartbeat terminate a; no-healthy-target api"},
		{"and never queues itself", func(w *nodestory.World) {
			w.Node("cp", "c", "Pending")
			w.Target("api", "c", snapshot.Initial)
			allSick(w)
			w.After(time.Minute)
			w.Terminating("c")
			w.Instance("a").Power = snapshot.NotRunning
		}, "deregister api a; deregister api c; heartbeat terminate c; no-healthy-target api"},
		{"a node that joins the queue does not put off the page", func(w *nodestory.World) {
			w.Target("api", "c", snapshot.Initial)
			w.Terminating("b")
			w.After(7 * time.Minute)
			w.Terminating("a")
			w.After(time.Minute)
		}, "heartbeat terminate a; heartbeat terminate b; roll-stalled b"},
		{"a stale read does not give a second node the turn", func(w *nodestory.World) {
			w.Terminating("b")
			w.After(5 * time.Second)
			w.Terminating("a")
		}, "heartbeat terminate a; deregister api b; heartbeat terminate b"},
		{"a node that is back from Standby is no such successor", func(w *nodestory.World) {
			w.After(time.Minute)
			w.Group("cp").Members["c"] = "Standby"
			w.Target("api", "c", "")
			w.After(time.Hour)
			w.Group("cp").Members["c"] = "Pending"
			w.After(time.Minute)
			allSick(w)
			w.Group("cp").Members["c"] = "InService"
			w.After(time.Hour)
			w.Terminating("a")
		}, "deregister api a; heartbeat terminate a; no-healthy-target api"},
		{"one that has since been healthy does", func(w *nodestory.World) {
			w.Record("a", func(r *node.Record) { r.Phase, r.Served = node.Joining, node.NeverServed })
			w.After(time.Minute)
			w.Terminating("a")
			w.Target("api", "a", "")
			w.Target("api", "c", snapshot.Initial)
		}, "heartbeat terminate a"},
	}))
}

func TestCapacity(t *testing.T) {
	for size, floor := range map[int]int{0: 0, 1: 0, 2: 1, 3: 2, 5: 4, 6: 5, 9: 8} {
		w := nodestory.New()
		w.Group("cp").Desired = size
		plan := w.Plan()
		warned := slices.ContainsFunc(plan.Findings, func(f finding.Finding) bool { return f.Code == finding.TwoNodes })
		if want := (node.Capacity{Size: size, Floor: floor, Healthy: 2}); plan.Capacity != want || warned != (size == 2) {
			t.Errorf("got %+v and %v, want %+v", plan.Capacity, plan.Findings, want)
		}
	}
	w := nodestory.New()
	w.Node("cp", "c", "Standby")
	w.Spec.Nodes.InstanceIDs = []string{"x", "y", "a"}
	for _, id := range w.Spec.Nodes.InstanceIDs {
		w.Instance(id).Tags[names.TagAllow] = string(names.Default)
	}
	w.Instance("y").Power = snapshot.NotRunning
	if got := w.Plan().Capacity.Size; got != 4 {
		t.Errorf("two desired, one in Standby and one running lone node make %d", got)
	}
}

func TestAStalledRollSaysHowLongIsLeftAndHowToGetOut(t *testing.T) {
	w := nodestory.New()
	w.ThreeNodes()
	w.After(time.Second) // all are seen to serve
	w.Terminating("a")
	w.Target("api", "c", snapshot.Initial)
	w.After(time.Hour)
	plan := w.Plan()
	for _, want := range []string{"number 1, against a floor of 2", "until 2030-01-01T08:00:01Z", "fairlead drain a --force", "lastNodeHold: 0"} {
		if got := plan.Findings[0].String(); !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
	if got := plan.Waiting[0].Until; !got.Equal(w.Now.Add(7 * time.Hour)) {
		t.Errorf("it waits until %s", got)
	}
}

func TestNoActiveLifecycleActionIsBelievedAfterThirtySeconds(t *testing.T) {
	w := nodestory.New()
	w.OnlyNodeLeaves()
	hook := plan.LifecycleAction{Group: "cp", Instance: "a", On: snapshot.Terminate}
	if records := w.Plan().Records; !records.HookJustBegan(hook, w.Now.Add(29*time.Second)) || records.HookJustBegan(hook, w.Now.Add(30*time.Second)) {
		t.Error("it is not")
	}
}

func TestTheSurveyKeepsTheHooksOfAGroupThatItCannotSee(t *testing.T) {
	w := nodestory.New()
	w.AddGroup("dropped")
	w.Node("dropped", "old", "Terminating:Wait")
	w.Node("cp", "new", "Pending:Wait")
	for id, group := range map[string]string{"old": "dropped", "gone": "cp"} {
		w.Records.Value = w.Records.Value.WithHookEvent(plan.LifecycleAction{Group: group, Instance: id, On: snapshot.Terminate}, w.Now)
	}
	var waiting []string
	for _, hook := range node.NewFleet(names.Default, w.Snapshot.Groups.Value, nil).WaitingHooks(names.Default, w.Spec.Nodes, w.Records.Value) {
		waiting = append(waiting, hook.Instance)
	}
	if !slices.Equal(waiting, []string{"new", "old"}) {
		t.Errorf("hooks hold %v", waiting)
	}
}
