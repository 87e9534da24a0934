package member

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/steps"
)

// Node steps keep etcd's members in line with the nodes:
//
//	when                                    step   runs on
//	a node is healthy for the first time    check  the node
//	a terminating node's turn has come      check  a survivor
//	it has drained                          check  a survivor
//	then                                    leave  the node, once
//	then                                    evict  a survivor
//	a node has terminated                   evict  a survivor, ahead of the others
//
// Nothing is stored about a step. Each look reads the recent commands, and sends the one that is due.

// leaveWithin is how long a node is given to leave, counted from the check before. A hung node never does.
const leaveWithin = steps.Longest + 30*time.Second

// stepsOn is false at size 0: every member would be evicted, and a cluster that is scaled up again on its old disks needs them.
func (p *planner) stepsOn() bool {
	return p.Spec.Nodes.Steps.On() && p.Spec.State != spec.Frozen && p.roster.size > 0 && !p.tornDown()
}

func joinCheck(n Node) steps.Step {
	return steps.Step{Action: steps.Check, State: steps.Joining, Node: n.ID}
}

func drainCheck(n Node) steps.Step {
	return steps.Step{Action: steps.Check, State: steps.Terminating, Node: n.ID}
}

func (p *planner) progress(step steps.Step) steps.Progress {
	return p.progressInLife(step, p.Ledger.Steps.Find(step.Node))
}

// progressInLife leaves out the commands from the instance's earlier lives: its id survives a warm pool and a new root volume.
func (p *planner) progressInLife(step steps.Step, entry steps.Node) steps.Progress {
	log := p.Snapshot.Steps.Commands.Value
	otherLife := log.LastSent(step.Node, steps.Joining)
	if step.State == steps.Joining {
		otherLife = log.LastSent(step.Node, steps.Terminating, steps.Drained)
		if otherLife.IsZero() && entry.Returned { // its hook ended before any step was sent
			otherLife = entry.Since
		}
		n, _ := p.roster.Find(step.Node)
		if len(log) > 0 && n.Staying() && (entry.Check != steps.Passed || entry.Leaving) {
			log = log.FailSplit(step.Node, p.memberAddresses(step.Node))
		}
	} else if !entry.Leaving {
		otherLife = later(otherLife, entry.Since)
	}
	return log.Progress(step, later(otherLife, p.instance(step.Node).Launched), p.Now)
}

// memberAddresses are those of the other nodes that serve and have passed their checks, and so have members in the cluster's etcd.
func (p *planner) memberAddresses(but string) (addresses []string) {
	for _, n := range p.roster.Nodes {
		if n.ID != but && p.Ledger.Steps.Find(n.ID).Check == steps.Passed && p.healthy(n) {
			addresses = append(addresses, n.addresses()...)
		}
	}
	return addresses
}

// planSteps sends the steps of terminated, new and still serving nodes. A drained node's are sent by waitForEviction.
func (p *planner) planSteps() {
	if !p.stepsOn() {
		return
	}
	for _, former := range p.terminatedNodes() {
		step, ok := p.eviction(former)
		if !ok {
			continue
		}
		if waitsFor := p.advance(step, p.survivors(former.ID)); waitsFor != "" {
			p.wait(RunStep{Step: step}, waitsFor, time.Time{})
			p.reportStuck(step, waitsFor)
		}
	}
	for _, n := range p.roster.Nodes {
		switch {
		case p.queued[n.ID].checking:
			waitsFor := p.advanceAfterEvictions(drainCheck(n), p.survivors(n.ID))
			p.queued[n.ID] = queuedNode{waitsFor: waitsFor, checking: true}
			p.reportStuck(drainCheck(n), waitsFor)
		case n.Staying() && n.Power == Running:
			p.checkJoin(n)
		}
	}
	p.watchUnknownMembers()
}

// checkJoin checks each node once it is healthy, until it passes. That includes those that were there before steps were.
func (p *planner) checkJoin(n Node) {
	if !p.Cluster.Deployment.Allowed(n.Tags) {
		p.report(NoConsent(p.Cluster, instanceID(n.ID)))
		return
	}
	if p.passedCheck(n) || !p.healthy(n) {
		return
	}
	waitsFor, progress := p.advance(joinCheck(n), p.canRunSteps([]Node{n})), p.progress(joinCheck(n))
	switch {
	case n.Lifecycle.Waits(Launch): // its hook says what it waits for
	case progress.Tries == 0 && !progress.Due, progress.Running && len(progress.Setbacks) == 0:
		p.wait(RunStep{Step: joinCheck(n)}, waitsFor, time.Time{})
	default:
		p.reportUnchecked(n, progress)
	}
}

func (p *planner) passedCheck(n Node) bool {
	entry := p.Ledger.Steps.Find(n.ID)
	return entry.Check == steps.Passed && !entry.Leaving || p.progress(joinCheck(n)).Done
}

// awaitsCheck reports whether a healthy new node is still held at its launch hook. The first node never is.
func (p *planner) awaitsCheck(n Node) bool {
	return p.stepsOn() && !p.passedCheck(n) && slices.ContainsFunc(p.apiPools, func(pool Pool) bool { return p.stayingNodeServes(pool, n.ID) })
}

// mayLackVote keeps a node from counting towards the floor. It goes by the ledger alone,
// so that the functions that don't read commands agree with the one that does.
func (p *planner) mayLackVote(n Node) bool {
	if !p.stepsOn() {
		return false
	}
	entry := p.Ledger.Steps.Find(n.ID)
	return entry.Check == steps.NotPassed || n.Lifecycle.Waits(Launch) && n.Staying() && (entry.Check != steps.Passed || entry.Leaving)
}

// needsEviction reports whether the node's etcd member must go before the node does. It is false for the last node,
// whose member must stay, and for an instance that was made for a warm pool.
func (p *planner) needsEviction(n Node) bool {
	entry := p.Ledger.Steps.Find(n.ID)
	return p.stepsOn() && n.Power != Dead && n.Power != Starting && !entry.Spared && (entry.ID != "" || !n.Lifecycle.enteringWarmPool()) &&
		slices.ContainsFunc(p.roster.Nodes, func(other Node) bool { return other.ID != n.ID && other.Power != Dead })
}

// awaitsDrainCheck reports whether a node whose turn has come must go on serving until etcd is seen to do without it.
func (p *planner) awaitsDrainCheck(n Node) bool {
	return p.needsEviction(n) && !p.drainBegun(n) && (len(p.pendingEvictions()) > 0 || !p.progress(drainCheck(n)).Done)
}

// waitForEviction takes a drained node out of etcd.
func (p *planner) waitForEviction(e exit) *hookWait {
	if !p.needsEviction(e.Node) || p.inAPIPool(e.Node, Healthy) {
		return nil
	}
	// A drained node on its way to a warm pool is guarded only by its notes, but gets every step without them too.
	if !p.guarded(e.Node) && (!e.Lifecycle.enteringWarmPool() || e.forced() || p.spotNotice(e.Node)) {
		return p.tryEviction(e)
	}
	step, runners := p.nextDrainedStep(e.Node)
	if step.Action == steps.Evict && p.progress(step).Done {
		return nil
	}
	// However long the node has queued, the steps get their time, as far as AWS lets the hook wait.
	stepsEnd := p.keepNote(noteDrained, e.ID, "").Add(stuckAfter)
	until := e.endOfWait(max(p.Spec.Nodes.QueueTimeout+p.Spec.Nodes.Drain+drainSlack, stepsEnd.Sub(e.since)))
	if !p.Now.Before(until) && !e.retains {
		return nil
	}
	waitsFor := p.advanceAfterEvictions(step, runners)
	if step.Action != steps.Leave {
		p.reportStuck(step, waitsFor)
	}
	return &hookWait{waitsFor: waitsFor, until: until, lookAgain: slowLook, heartbeat: true, nodeNeeded: true}
}

// nextDrainedStep is check, then leave, then evict. It never goes back to check, even if that is by now old:
// the script checks the quorum once more before it evicts.
func (p *planner) nextDrainedStep(n Node) (step steps.Step, runners []string) {
	drained := func(action steps.Action) steps.Step {
		return steps.Step{Action: action, State: steps.Drained, Node: n.ID}
	}
	check, leave, evict := p.progress(drained(steps.Check)), p.progress(drained(steps.Leave)), p.progress(drained(steps.Evict))
	self := p.canRunSteps([]Node{n})
	switch {
	case evict.Tries > 0, leave.Done, leave.Tries > 0 && !leave.Running:
	case leave.Running:
		return drained(steps.Leave), self
	case !check.Done:
		return drained(steps.Check), p.survivors(n.ID)
	case len(self) > 0 && p.Now.Sub(check.FirstDone) < leaveWithin:
		return drained(steps.Leave), self
	}
	return drained(steps.Evict), p.survivors(n.ID)
}

// tryEviction gives one try to a node that the guard exempts, such as a successor that has been abandoned.
// Its member may vote, and of two members the one that is left could not evict the other once it was dead.
func (p *planner) tryEviction(e exit) *hookWait {
	step := steps.Step{Action: steps.Evict, State: steps.Drained, Node: e.ID}
	progress, runners := p.progress(step), p.survivors(e.ID)
	until := p.Now.Add(drainSlack)
	if p.Snapshot.Steps.Commands.OK || !p.noted(noteDrained, e.ID, "").IsZero() { // the time runs only once a look could send the step
		until = p.keepNote(noteDrained, e.ID, "").Add(drainSlack)
	}
	if progress.Tries > 0 && !progress.Running || !p.Now.Before(until) || p.Snapshot.Steps.Commands.OK && len(runners) == 0 {
		return nil
	}
	return &hookWait{waitsFor: p.advance(step, runners), until: until, lookAgain: slowLook}
}

// advanceAfterEvictions lets terminated nodes go first: until their members have gone, etcd takes no new one.
func (p *planner) advanceAfterEvictions(step steps.Step, runners []string) (waitsFor string) {
	if pending := p.pendingEvictions(); len(pending) > 0 && step.Action != steps.Leave {
		return "the eviction of " + pending[0].Node + ", which has terminated"
	}
	return p.advance(step, runners)
}
