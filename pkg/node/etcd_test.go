package node_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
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
		{"but beside another that hangs and is terminating", hung(func(w *nodestory.World) {
			w.Terminating("c")
			w.Target("api", "c", snapshot.Unhealthy)
		}, 8*time.Minute), held + "; heartbeat terminate c; run-step a check (terminating) on b; run-step c check (terminating) on b"},
		{"and beside one that has drained, whose health no longer shows", hung(func(w *nodestory.World) {
			w.Terminating("c")
			w.Target("api", "c", "")
		}, 8*time.Minute), held + "; heartbeat terminate c; run-step a check (terminating) on b"},
		{"not if all fail, as they do when the health check is wrong", hung(func(w *nodestory.World) {
			w.Terminating("b", "c")
			w.Target("api", "b", snapshot.Unhealthy)
			w.Target("api", "c", snapshot.Unhealthy)
		}, 8*time.Minute), held + "; heartbeat terminate b; heartbeat terminate c; no-healthy-target api; roll-stalled a; roll-stalled b; roll-stalled c"},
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

func TestANewNodeIsKeptOutOfEtcdBeforeItIsEvicted(t *testing.T) {
	// d was terminated as it launched.
	cancelled := func(wait time.Duration, then func(*nodestory.World)) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			d := w.Node("cp", "d", "Pending:Wait")
			d.Launched = w.Now
			maps.Copy(d.Tags, nodestory.Consent())
			w.Snapshot.Commands.Online = append(w.Snapshot.Commands.Online, "d")
			w.After(wait)
			w.Terminating("d")
			w.After(time.Second)
			then(w)
			w.After(20 * time.Second)
		}
	}
	left := func(outcome steps.Outcome) func(*nodestory.World) {
		return func(w *nodestory.World) { w.Ran(steps.Leave, steps.Drained, "d", outcome) }
	}
	nothing := func(*nodestory.World) {}
	noAgent := func(w *nodestory.World) { w.Snapshot.Commands.Online = []string{"a", "b", "c"} }
	const held, leave, evict = "heartbeat terminate d", "; run-step d leave (drained) on d", "run-step d evict (drained) on b"
	nodestory.Tell(t, []nodestory.Story{
		{"it runs leave at once", cancelled(time.Minute, nothing), held + leave},
		{"and only then is evicted", cancelled(time.Minute, left(steps.Done)), evict},
		{"while it boots, leave is tried again", cancelled(time.Minute, left(steps.Failed)), held + leave + ", try 2"},
		{"and its agent is waited for", cancelled(time.Minute, noAgent), held},
		{"even before it runs", cancelled(time.Second, func(w *nodestory.World) {
			w.Node("cp", "d", "Terminating:Wait").Power = snapshot.Starting
		}), held},
		{"after launchTimeout it gets one try", cancelled(9*time.Minute, nothing), held + leave},
		{"and no second", cancelled(9*time.Minute, left(steps.Failed)), evict},
		{"and none without an agent", cancelled(9*time.Minute, noAgent), evict},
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

func TestANodeThatWasNeverRegisteredIsJudgedByItsEtcdCheck(t *testing.T) {
	// The floor is 3, and of the three that have served only two are still targets.
	unregistered := func(outcome steps.Outcome) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			w.Group("cp").Desired = 4
			w.Terminating("c")
			w.Target("api", "c", "")
			w.Node("cp", "d", "Terminating:Wait").Launched = w.Now.Add(-time.Hour)
			w.After(time.Second)
			w.Ran(steps.Check, steps.Joining, "d", outcome)
			w.After(time.Second)
			w.After(time.Second)
		}
	}
	const held = "heartbeat terminate c; heartbeat terminate d"
	nodestory.Tell(t, []nodestory.Story{
		{"one that votes waits for healthy nodes", unregistered(steps.Done), held},
		{"one that fails needs only nodes that have served", unregistered(steps.NotYet), held + "; run-step d check (drained) on a"},
	})
}

func TestANodeThatMayNotHaveJoinedIsNotCountedOnForTheQuorum(t *testing.T) {
	w := nodestory.New()
	w.WithSteps()
	w.Target("api", "c", snapshot.Unhealthy)
	for _, id := range []string{"d", "e"} {
		w.Node("cp", id, "InService").Launched = w.Now.Add(-time.Hour)
	}
	w.After(time.Second)
	if why := w.Plan().WhyNotReplace("a"); !strings.Contains(why, "quorum") {
		t.Errorf("a may be replaced, beside one voter that is up and one that is down: %q", why)
	}
}

func TestMembersAreListedWhileNodesFailToJoinThoughEveryVoterIsTerminating(t *testing.T) {
	w := nodestory.New()
	w.WithSteps()
	w.Terminating("a", "b", "c")
	w.Group("cp").Desired = 4
	w.Node("cp", "d", "InService").Launched = w.Now
	w.After(11 * time.Minute)
	if !slices.ContainsFunc(w.Plan().Actions, func(a plan.Action) bool { run, is := a.(plan.RunStep); return is && run.Step.State == steps.Joining }) {
		t.Errorf("no step asks etcd: %v", w.Plan().Actions)
	}
}

func TestANodeInStandbyIsCheckedSoThatItCanEvictADeadOne(t *testing.T) {
	standby := func(aDied bool) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			for at := range w.Ledger.Steps.Nodes {
				w.Ledger.Steps.Nodes[at].State = etcd.Unchecked
			}
			w.Node("cp", "b", "Standby")
			w.Target("api", "a", "")
			w.Target("api", "c", snapshot.Initial)
			if aDied {
				w.TerminatedUnseen()
			}
		}
	}
	nodestory.Tell(t, []nodestory.Story{
		{"a has terminated", standby(true), "run-step b check (joining) on b"},
		{"not otherwise", standby(false), "register api a"},
	})
}

func TestANewNodeThatJoinsEtcdBehindAnotherHookIsEvicted(t *testing.T) {
	released := func(joins bool) func(*nodestory.World) {
		return func(w *nodestory.World) {
			w.WithSteps()
			address := w.Node("cp", "d", "Pending:Wait").IPv4
			w.After(time.Second)
			w.Terminating("d")
			w.After(time.Second)
			w.Ran(steps.Evict, steps.Drained, "d", steps.Done)
			w.Record("d", func(r *node.Record) { r.TerminateHook.Released = w.Now })
			w.Ran(steps.Check, steps.Joining, "b", steps.Done)
			log := w.Snapshot.Commands.Value
			if log[len(log)-1].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3\n"; joins {
				log[len(log)-1].Output = "members: 10.0.0.1 10.0.0.2 10.0.0.3 " + address + "\n"
			}
		}
	}
	nodestory.Tell(t, []nodestory.Story{
		{"it has joined since its eviction", released(true), "run-step d evict (drained) on a"},
		{"it has not", released(false), ""},
		{"its agent has come online since", func(w *nodestory.World) {
			released(false)(w)
			maps.Copy(w.Instance("d").Tags, nodestory.Consent())
			w.Snapshot.Commands.Online = append(w.Snapshot.Commands.Online, "d")
		}, "run-step d leave (drained) on d"},
	})
}
