package node_test

import (
	"maps"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
	"github.com/fairlead/fairlead/test/nodestory"
)

func TestAHungNodeThatKeepsSuccessorsOutOfEtcdGoesBelowTheFloor(t *testing.T) {
	// The group has grown to 4, so the floor is 3, and no new node can join beside a's member.
	hung := func(then func(*nodestory.World), wait time.Duration) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			w.Group("cp").Desired = 4
			w.Terminating("a")
			w.Target("api", "a", snapshot.Unhealthy)
			then(w)
			w.After(wait)
		}
	}
	const held = "heartbeat terminate a"
	nothing := func(*nodestory.World) {}
	nodestory.Tell(t, []nodestory.Story{
		{"not at once", hung(nothing, time.Minute), held},
		{"after launchTimeout, etcd is asked", hung(nothing, 8*time.Minute), held + "; run-step a check (terminating) on b"},
		{"not while another node fails too", hung(func(w *nodestory.World) { w.Target("api", "c", snapshot.Unhealthy) }, 8*time.Minute), held + "; roll-stalled c; node-unhealthy c"},
		{"not without steps", hung(func(w *nodestory.World) { w.Spec.Nodes.Steps.Preset = "" }, 8*time.Minute), held + "; roll-stalled a"},
	})
}

func TestANodeWhoseMemberIsEvictedWaitsForNothingMore(t *testing.T) {
	nodestory.Tell(t, []nodestory.Story{
		{"though another has since failed", func(w *nodestory.World) {
			w.WithSteps()
			w.Terminating("a")
			w.Target("api", "a", "")
			w.Ran(steps.Evict, steps.Drained, "a", steps.Done)
			w.Target("api", "c", snapshot.Unhealthy)
		}, "release terminate a; node-unhealthy c"},
	})
}

func TestANewNodeIsNotEvictedWhileItMayYetJoinAnEtcdOfOne(t *testing.T) {
	// b is the cluster, and d was terminated as it launched.
	cancelled := func(members int, wait time.Duration, evicted bool) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			if members == 1 {
				for _, id := range []string{"a", "c"} {
					delete(w.Group("cp").Members, id)
					w.Target("api", id, "")
				}
				w.Group("cp").Desired, w.Ledger.Steps.Nodes = 1, w.Ledger.Steps.Nodes[1:2]
			}
			w.Node("cp", "d", "Pending:Wait").Launched = w.Now
			w.After(time.Second)
			w.Terminating("d")
			if w.After(wait); evicted {
				w.Ran(steps.Evict, steps.Drained, "d", steps.Done)
			}
		}
	}
	const held = "heartbeat terminate d"
	nodestory.Tell(t, []nodestory.Story{
		{"it is held while it boots", cancelled(1, time.Minute, false), held},
		{"then it is evicted", cancelled(1, 8*time.Minute, false), held + "; run-step d evict (drained) on b"},
		{"and released", cancelled(1, 8*time.Minute, true), "release terminate d"},
		{"three members can do without it, so it goes at once", cancelled(3, time.Minute, true), "release terminate d"},
	})
}

// When hundreds of clusters roll, a look can be many minutes late.
func TestAWaitOnFairleadAlonePagesNobody(t *testing.T) {
	late := func(health snapshot.Health, failedChecks int) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			w.Group("cp").Refresh = snapshot.Is(snapshot.Refresh{Running: true, Started: w.Now})
			d := w.Node("cp", "d", "Pending:Wait")
			d.Launched = w.Now
			maps.Copy(d.Tags, nodestory.Consent())
			w.Snapshot.Commands.Online = append(w.Snapshot.Commands.Online, "d")
			w.After(9 * time.Minute)
			w.Target("api", "d", health)
			for range failedChecks {
				w.Ran(steps.Check, steps.Joining, "d", steps.NotYet)
			}
		}
	}
	const held = "heartbeat launch d"
	nodestory.Tell(t, []nodestory.Story{
		{"a new node is only now registered", late("", 0), held + "; register api d"},
		{"or has no health result yet", late(snapshot.Initial, 0), held},
		{"or is only now checked", late(snapshot.Healthy, 0), held + "; run-step d check (joining) on d"},
		{"one that has failed its check pages", late(snapshot.Healthy, 1), held + "; run-step d check (joining) on d, try 2; roll-stalled d"},
		{"an old node's first check is late", func(w *nodestory.World) {
			w.WithSteps()
			w.Terminating("a")
			w.After(12 * time.Minute)
		}, "heartbeat terminate a; run-step a check (terminating) on b"},
	})
}

func TestAnEtcdAlarmIsAFindingUntilAStepShowsItGone(t *testing.T) {
	checked := func(w *nodestory.World, alarm string) {
		w.Ran(steps.Check, steps.Joining, "b", steps.Done)
		log := w.Snapshot.Commands.Value
		log[len(log)-1].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3\n" + alarm
	}
	full := func(w *nodestory.World) {
		w.WithSteps()
		w.Snapshot.Commands.Online = []string{"b"}
		checked(w, "etcd has the alarm NOSPACE\n")
	}
	nodestory.Tell(t, []nodestory.Story{
		{"a step has seen it", full, "etcd-alarm nodes.steps"},
		{"it outlasts Run Command's history, and etcd is asked again", func(w *nodestory.World) {
			full(w)
			w.After(time.Hour)
			w.Snapshot.Commands.Value = nil
		}, "etcd-alarm nodes.steps; run-step b check (joining) on b"},
		{"it has been disarmed", func(w *nodestory.World) {
			full(w)
			w.After(5 * time.Minute)
			checked(w, "")
		}, ""},
	})
}
