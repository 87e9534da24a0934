package node

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
)

// Result is the plan for a cluster's nodes.
type Result struct {
	plan.Plan
	// Records must be stored before the actions are sent. If that fails, plan again with Input.Unwritable.
	Records Records
	// Needs are the reads that the plan lacked.
	Needs snapshot.Needs
	// Next is when to look again; zero if the next sweep is soon enough.
	Next time.Time
	// StepsOn are the nodes that run a step. The end of one is worth a look before Next.
	StepsOn []string

	Roster    *roster.Roster
	Capacity  Capacity
	Survivors Survivors

	look *look
}

// Plan takes one look's decisions about a cluster's nodes.
func Plan(in Input) Result {
	if !in.Snapshot.Groups.OK {
		return planWithoutGroups(in)
	}
	l := observe(in)
	l.grantTurns()
	l.targets = targets.Planner{Roster: l.Roster, Memory: in.Records.Value.Pools}
	for _, n := range l.where(func(n *node) bool { return n.record.Phase == WaitingForTurn && !n.unsure }) {
		l.targets.Queued = append(l.targets.Queued, n.Node)
	}
	out := Result{Roster: l.Roster, Capacity: l.capacity(), Survivors: l.survivors(), look: l}
	out.Records = Records{Nodes: make(map[string]Record, len(l.nodes)), UnknownMembers: l.etcd.Unknown, Alarms: l.etcd.Alarms}
	aboutEtcd, needsCommands := l.etcd.Watch()
	for _, n := range l.nodes {
		d, phase := l.decide(n)
		out.addDecision(n, d)
		needsCommands = needsCommands || d.needsCommands
		if record := l.recordAfter(n, d, phase); l.worthKeeping(n, record) {
			out.Records.Nodes[n.ID] = record
			out.Report(l.incidentFindings(n, record.Incident)...)
		}
	}
	if in.Spec.State != spec.Frozen {
		out.Add(l.targets.RemoveStrangers())
	}
	out.Add(aboutEtcd)
	out.Report(slices.Concat(l.Findings, l.targets.PoolFindings(), l.sizeFindings())...)
	out.Plan = out.Sorted()
	out.Actions = etcd.OneEvictionAtATime(out.Actions)
	out.Records.Pools = l.targets.Remember(out.Actions)
	if out.Needs.Unlisted = l.etcd.Unlisted(); needsCommands {
		out.Needs.CommandsOn = l.etcd.CommandsOn()
	}
	return out
}

// decide calls the function of the node's phase. It also returns the phase, which moves between Draining and LeavingEtcd by what the pools show.
func (l *look) decide(n *node) (d decision, phase Phase) {
	switch phase = n.record.Phase; {
	case n.unsure:
		return l.awaitFreshRead(n), phase
	case l.Spec.State == spec.Frozen:
		return l.frozen(n), phase
	case phase == Joining:
		d = l.joining(n)
	case phase == InService:
		d = l.inService(n)
	case phase == OutOfService, phase == Released:
		d = l.outOfService(n)
	case phase == WaitingForTurn:
		d = l.waitingForTurn(n)
	case phase.hasTurn():
		d, phase = l.drainThenLeaveEtcd(*n)
	case phase == Gone:
		d = l.gone(n)
	}
	if hook, held := l.heldAt(n, snapshot.Launch); held && !n.Staying() {
		d = l.launchHookOfLeavingNode(n, hook).and(d)
	}
	return d, phase
}

// drainThenLeaveEtcd asks at each look whether the node has drained, since its hook may be released only on a fresh read that shows so.
func (l *look) drainThenLeaveEtcd(n node) (decision, Phase) {
	d, drained := l.draining(&n)
	if !drained {
		return d, Draining
	}
	n.record.enter(LeavingEtcd, l.Now)
	return d.and(l.leavingEtcd(&n)), LeavingEtcd
}

// frozen releases the node's hooks, and does nothing else.
func (l *look) frozen(n *node) (d decision) {
	for _, on := range snapshot.Transitions {
		if hook, held := l.heldAt(n, on); held {
			d = d.and(releasing(hook, "the cluster is frozen"))
		}
	}
	return d
}

// awaitFreshRead keeps the cluster from counting as converged while a node that was just leaving seems to be back.
func (l *look) awaitFreshRead(n *node) decision {
	d := decision{waitsFor: n.record.Waiting.For}
	if n.Staying() && l.Spec.State != spec.Frozen {
		d.Plan = l.targets.Join(n.Node).Plan
	}
	return d
}

func (out *Result) addDecision(n *node, d decision) {
	out.Add(d.Plan)
	if next := out.Roster.Now.Add(d.lookAgain); d.lookAgain > 0 && (out.Next.IsZero() || next.Before(out.Next)) {
		out.Next = next
	}
	out.StepsOn = slices.Compact(slices.Sorted(slices.Values(append(out.StepsOn, d.stepsOn...))))
	if d.needsRefresh && !slices.Contains(out.Needs.RefreshesOf, n.Group) {
		out.Needs.RefreshesOf = append(out.Needs.RefreshesOf, n.Group)
	}
	out.Needs.VolumeSnapshots = out.Needs.VolumeSnapshots || d.needsSnapshots
}

// recordAfter is the node's record once the decision has been carried out.
func (l *look) recordAfter(n *node, d decision, phase Phase) Record {
	r := n.record
	r.enter(phase, l.Now)
	if d.waitsFor == "" {
		r.Waiting = Waiting{}
	} else if d.waitsFor != r.Waiting.For {
		r.Waiting = Waiting{d.waitsFor, inSeconds(l.Now)}
	}
	if n.Power != snapshot.NotRunning && phase != Gone && plan.Has[plan.Deregister](d.Actions) {
		r.DrainStarted = inSeconds(l.Now)
	}
	// The snapshots stay a finding for as long as someone may need to restore from them.
	if l.Now.Sub(r.Incident.At) >= incidentLife && (r.Incident.Code != finding.EtcdSnapshotted || l.AnyAPITarget(snapshot.Healthy)) {
		r.Incident = Incident{}
	}
	r.noteIncident(d.incident, l.Now)
	return r
}

// worthKeeping is false once nothing is left to do or to say about a node that is Gone.
func (l *look) worthKeeping(n *node, r Record) bool {
	_, listed := l.Find(n.ID)
	inLedger := func(entry etcd.LedgerEntry) bool { return entry.ID == n.ID }
	return listed || r.Phase != Gone || l.Now.Sub(r.Since) < incidentLife || r.Incident.Code != "" ||
		r.Member.MayExist() || slices.ContainsFunc(l.input.Ledger.Steps.Nodes, inLedger)
}

func (l *look) incidentFindings(n *node, i Incident) []finding.Finding {
	if i.Code == "" || i.Code == finding.LeftWhileFrozen && l.Spec.State != spec.Frozen {
		return nil
	}
	f := finding.New(i.Code, n.Resource(), "%s", i.Cause)
	if i.Code == finding.RefreshCancelled {
		mend := "mend the image or the launch template"
		if len(l.etcd.Unknown) > 0 {
			mend = l.stallRemedy()
		}
		f.Remedy = mend + "; then run: " + l.Cluster.Command("roll")
	}
	return []finding.Finding{f}
}

func (l *look) sizeFindings() []finding.Finding {
	if l.Size != 2 || !l.Complete || l.Spec.State == spec.Absent {
		return nil
	}
	return []finding.Finding{finding.New(finding.TwoNodes, resource.Nodes.All(), "the cluster's size is 2, so a roll keeps a path to the API but not a quorum")}
}

// planWithoutGroups is for when no node's state is known. It holds the hooks that were waiting at the last look, each to its bound.
func planWithoutGroups(in Input) Result {
	out, bounds := Result{Records: in.Records.Value, Roster: in.Roster()}, limits{in.Spec.Nodes}
	out.look = &look{Roster: out.Roster, input: in}
	for _, hook := range in.Records.Value.OpenHooks(in.Cluster.Deployment) {
		r := in.Records.Value.Nodes[hook.Instance]
		h := hold{text: "a read of its group", until: r.LaunchHook.Since.Add(bounds.LaunchTimeout), lookAgain: slowLook, letExpire: in.Spec.State == spec.Frozen}
		if hook.On == snapshot.Terminate {
			h.until = bounds.heartbeatsEnd(r.TerminateHook.Since, bounds.Drain)
		} else if r.Waiting.For == RefreshCancel {
			h.until = r.LaunchHook.Since.Add(bounds.cancelRefreshAfter())
		}
		if in.Now.Before(h.until) {
			out.addDecision(&node{}, holding(hook, h))
		}
	}
	out.Report(targets.Planner{Roster: out.Roster}.PoolFindings()...)
	out.Plan = out.Sorted()
	return out
}
