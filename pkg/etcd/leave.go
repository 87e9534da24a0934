package etcd

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// LeaveWithin is how long a node is given to leave. A hung node never does.
const LeaveWithin = steps.Longest + 30*time.Second

// MustEvict reports whether the node's member should go before the node does. A dead node's is evicted once it has terminated.
func (c Cluster) MustEvict(n roster.Node) bool {
	return c.StepsRun() && c.MayHaveMember(n.ID) && n.Power != snapshot.NotRunning && n.Power != snapshot.Starting
}

// HasOtherMember reports whether another living node votes, or serves the API and so is likely to. Without one, the node's member must stay.
func (c Cluster) HasOtherMember(n roster.Node) bool {
	return slices.ContainsFunc(c.Nodes, func(other roster.Node) bool {
		m := c.ByNode[other.ID]
		return other.ID != n.ID && other.Power != snapshot.NotRunning && (m.State == Voting || m.MayExist() && other.InAPI(snapshot.Healthy))
	})
}

// CheckBeforeDrain asks etcd whether it can do without a node that still serves.
func (c Cluster) CheckBeforeDrain(n roster.Node) Status {
	return c.afterTerminated(steps.Step{Action: steps.Check, State: steps.Terminating, Node: n.ID})
}

// Remove takes a drained node out of etcd: check, then leave, then evict. It never goes back to check,
// even if that is by now old, because the script checks the quorum once more before it evicts.
func (c Cluster) Remove(n roster.Node) Status {
	drained := func(action steps.Action) steps.Step {
		return steps.Step{Action: action, State: steps.Drained, Node: n.ID}
	}
	check, leave, evict := c.progress(drained(steps.Check)), c.progress(drained(steps.Leave)), c.progress(drained(steps.Evict))
	switch {
	case evict.Done:
		return Status{}
	case evict.Tries > 0, leave.Done, leave.Tries > 0 && !leave.Running:
	case leave.Running:
		return c.run(drained(steps.Leave), c.itself(n))
	case !check.Done:
		return c.afterTerminated(drained(steps.Check))
	case c.canRun(n) && c.Now.Sub(check.FirstDone) < LeaveWithin:
		return c.run(drained(steps.Leave), c.itself(n))
	}
	return c.afterTerminated(drained(steps.Evict))
}

// KeepOut runs leave on a node that may yet join, even one that EC2 still shows as pending.
// tried means that a try has ended, or that none can be made.
func (c Cluster) KeepOut(n roster.Node) (_ Status, tried bool) {
	starting := c.StepsRun() && n.Power == snapshot.Starting && n.Lifecycle.Terminating() && !c.runsElsewhere()
	if !starting && !c.MustEvict(n) || c.unavailable() != "" {
		return Status{}, false
	}
	return c.try(steps.Step{Action: steps.Leave, State: steps.Drained, Node: n.ID}, c.itself(n))
}

// Evict goes straight to the eviction, for a node that is not waited for. tried means that a try has ended, or that none can be made.
func (c Cluster) Evict(n roster.Node) (_ Status, tried bool) {
	return c.try(eviction(n.ID, steps.Drained), c.otherVoters(n.ID))
}

func (c Cluster) try(step steps.Step, runners []string) (_ Status, tried bool) {
	progress := c.progress(step)
	return c.run(step, runners), progress.Tries > 0 && !progress.Running || c.unavailable() != "" || c.Snapshot.Commands.OK && len(runners) == 0
}

// EvictIfListed evicts a living node if the latest report has its member, whatever an eviction before that report found.
func (c Cluster) EvictIfListed(n roster.Node) Status {
	if !c.MustEvict(n) || !c.HasOtherMember(n) || !c.reportLists(c.ByNode[n.ID]) {
		return Status{}
	}
	step := eviction(n.ID, steps.Drained)
	return c.runFrom(c.Snapshot.Commands.Value.Progress(step, c.report.At, c.Now), step, c.otherVoters(n.ID))
}

// EvictTerminated removes the member of a node that has terminated, if it may have one.
func (c Cluster) EvictTerminated(id string) Status {
	if step, due := c.evictionOfTerminated(id); due {
		return c.run(step, c.otherVoters(id))
	}
	return Status{}
}

// evictionOfTerminated is not due while a stopped instance has the node's address: a member there
// would not answer, whether it was the old node's or the new one's.
func (c Cluster) evictionOfTerminated(id string) (_ steps.Step, due bool) {
	if !c.StepsRun() || !c.terminated(id) || !c.MayHaveMember(id) {
		return steps.Step{}, false
	}
	if holder, held := c.holderOf(c.ByNode[id].Addresses...); held {
		return eviction(id, steps.Replaced), holder.Power != snapshot.NotRunning
	}
	return eviction(id, steps.Terminated), true
}

// AwaitingEviction lists the terminated nodes whose members are still to be evicted.
func (c Cluster) AwaitingEviction() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.ByNode)), func(id string) bool {
		_, due := c.evictionOfTerminated(id)
		return !due
	})
}

// afterTerminated lets terminated nodes go first: until their members have gone, etcd takes no new one.
func (c Cluster) afterTerminated(step steps.Step) Status {
	if first := c.AwaitingEviction(); len(first) > 0 {
		return Status{Step: step, WaitsFor: "the eviction of " + first[0] + ", which has terminated", Unsure: !c.Snapshot.Commands.OK}
	}
	return c.run(step, c.otherVoters(step.Node))
}
