package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// decision is what a phase's function gives for one node. Plan copies waitsFor and incident to the node's record.
type decision struct {
	plan.Plan
	// waitsFor is empty if the node waits for nothing.
	waitsFor WaitFor
	incident Incident
	// lookAgain is how soon the next look is worth its calls. With 0, the next sweep will do.
	lookAgain time.Duration
	// stepsOn are the nodes that run a step which it waits for.
	stepsOn []string
	// The reads that the decision lacked.
	needsCommands, needsRefresh, needsSnapshots bool
}

// and joins two decisions about one node. The second one's wait and incident prevail.
func (d decision) and(next decision) decision {
	d.Add(next.Plan)
	d.stepsOn = slices.Concat(d.stepsOn, next.stepsOn)
	d.waitsFor, d.incident = cmp.Or(next.waitsFor, d.waitsFor), cmp.Or(next.incident, d.incident)
	if next.lookAgain > 0 && (d.lookAgain == 0 || next.lookAgain < d.lookAgain) {
		d.lookAgain = next.lookAgain
	}
	d.needsCommands, d.needsRefresh, d.needsSnapshots = d.needsCommands || next.needsCommands, d.needsRefresh || next.needsRefresh, d.needsSnapshots || next.needsSnapshots
	return d
}

// hold is why a hook is not released yet.
type hold struct {
	waitsFor WaitFor
	text     string
	// until is when the wait is given up.
	until     time.Time
	lookAgain time.Duration
	// letExpire withholds the heartbeat, so that the wait ends by itself within HookTimeout.
	letExpire bool
}

func holding(hook plan.LifecycleAction, h hold) decision {
	d := decision{waitsFor: h.waitsFor, lookAgain: h.lookAgain}
	d.Postpone(plan.Release{LifecycleAction: hook}, h.text, h.until)
	if !h.letExpire {
		d.Do(plan.Heartbeat{LifecycleAction: hook})
	}
	return d
}

func doing(actions ...plan.Action) decision { return decision{Plan: plan.Plan{Actions: actions}} }

func releasing(hook plan.LifecycleAction, why string) decision {
	return doing(plan.Release{LifecycleAction: hook, Why: why})
}

// retaining has the node's group keep it running, for when a hold is over and the cluster still needs the node.
func retaining(hook plan.LifecycleAction) decision {
	return doing(plan.Release{LifecycleAction: hook, Abandon: true, Why: "it is still needed, and its group retains abandoned instances"})
}

// stepping sends a step if it is due, and watches for its result.
func stepping(s etcd.Status) decision {
	d := doing(s.Send...)
	switch d.needsCommands = !s.Done(); {
	case s.Done(), s.PutOff:
	case s.RunsOn != "":
		d.lookAgain, d.stepsOn = slowLook, []string{s.RunsOn}
	default:
		d.lookAgain = closeLook
	}
	return d
}

// waitForStep names the wait for a step. A look that has not read Run Command's history leaves the wait as it was.
func waitForStep(n *node, s etcd.Status) WaitFor {
	switch before := n.record.Waiting.For; {
	case s.Unsure && (before == Eviction || before == EtcdLeave):
		return before
	case s.Step.Action == steps.Evict:
		return Eviction
	case s.Step.Action == steps.Leave:
		return EtcdLeave
	}
	return EtcdCheck
}

// terminateHook is the lifecycle action that holds a terminating node. held is false before the wait begins, and for a retained node.
func (l *look) terminateHook(n *node) (_ plan.LifecycleAction, held bool) {
	return l.heldAt(n, snapshot.Terminate)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
