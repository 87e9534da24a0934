package member

import (
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/steps"
)

const (
	// A step is stuck when it has failed so often, or has taken so long.
	stuckFailures, stuckAfter = 3, 5 * time.Minute
	// recheckUnknown is how often etcd's members are listed again while one matches no instance, or a node fails to join.
	recheckUnknown = 5 * time.Minute
	// joinWithin is how long a new node may take to join etcd before a member is suspected of blocking it.
	joinWithin = 10 * time.Minute
)

// StepSnapshot is what node steps read. Only the sweep does, and only while a plan asks for it.
type StepSnapshot struct {
	Commands Known[steps.Log]
	// Online are the nodes whose SSM agent answers. It is read with Commands.
	Online []string
	// Unlisted are the instances in the ledger that no selector leads to any more.
	Unlisted Known[[]Instance]
}

// RunStep sends a step to a node through SSM Run Command, and does not wait for it.
type RunStep struct {
	sealed
	Step      steps.Step
	Addresses []string
	// On is the instance that runs Document. Try counts from 1.
	On, Document string
	Try          int
}

// Change implements Action.
func (a RunStep) Change() Change {
	c := Change{Verb: string(resource.RunStep), Resource: instanceID(a.Step.Node), New: a.Step.String()}
	if a.On != "" {
		c.New += " on " + a.On
	}
	if a.Try > 1 {
		c.New += fmt.Sprintf(", try %d", a.Try)
	}
	return c
}

// StepDocument is the name of the SSM document that runs the cluster's steps.
func (in Input) StepDocument() string {
	if in.Spec.Nodes.Steps.Preset != "" {
		return in.Cluster.Deployment.BuiltInSteps("kubeadm")
	}
	return in.Spec.Nodes.Steps.Document
}

// advance sends a step if it is due. It says what the step waits for, or nothing if it is done.
func (p *planner) advance(step steps.Step, runners []string) (waitsFor string) {
	p.askForCommands()
	progress, addresses := p.progress(step), p.addresses(step.Node)
	waitsFor = "the step " + step.String()
	switch {
	case progress.Done:
		return ""
	case !p.Snapshot.Steps.Commands.OK || !p.roster.Complete || len(addresses) == 0:
		return waitsFor
	case progress.Running:
	case len(runners) == 0:
		return waitsFor + ", which no node can run: none has both the consent tag and an SSM agent that is online"
	case step.Action == steps.Evict && p.evicting():
		return waitsFor + ", which follows another eviction"
	case progress.Due:
		run := RunStep{Step: step, Addresses: addresses, On: progress.Runner(runners, p.Now), Document: p.StepDocument(), Try: progress.Tries + 1}
		if !p.planned(run) {
			p.do(run)
		}
	}
	// A step that keeps being put off is left to the next sweep.
	if next := p.Now.Add(closeLook); len(progress.Setbacks) <= stuckFailures && (p.plan.Next.IsZero() || next.Before(p.plan.Next)) {
		p.plan.Next = next
	}
	if len(progress.Setbacks) > 0 {
		last := progress.Setbacks[len(progress.Setbacks)-1]
		waitsFor += fmt.Sprintf("; its last try, on %s, gave: %s", last.On, last.LastLines())
	}
	return waitsFor
}

func (p *planner) askForCommands() {
	p.plan.CommandsOn = nil
	for _, n := range p.roster.Nodes {
		if n.Power == Running {
			p.plan.CommandsOn = append(p.plan.CommandsOn, n.ID)
		}
	}
}

func (p *planner) evicting() bool {
	return p.Snapshot.Steps.Commands.Value.Evicting(p.Now) || slices.ContainsFunc(p.plan.Actions, func(a Action) bool {
		run, ok := a.(RunStep)
		return ok && run.Step.Action == steps.Evict
	})
}

func (p *planner) canRunSteps(nodes []Node) (ids []string) {
	for _, n := range nodes {
		if n.Power == Running && p.Cluster.Deployment.Allowed(n.Tags) && slices.Contains(p.Snapshot.Steps.Online, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// survivors are the other nodes that can run a step. One whose check has failed may be in another etcd, where every
// step would find nothing to do. Those that have passed are preferred, and of them the healthy ones, whose etcd works.
func (p *planner) survivors(but string) []string {
	others := slices.DeleteFunc(slices.Clone(p.roster.Nodes), func(n Node) bool {
		return n.ID == but || p.Ledger.Steps.Find(n.ID).Check == steps.NotPassed && !p.passedCheck(n)
	})
	for _, prefer := range []func(Node) bool{func(n Node) bool { return p.Ledger.Steps.Find(n.ID).Check == steps.Passed || p.passedCheck(n) }, p.healthy} {
		if preferred := slices.DeleteFunc(slices.Clone(others), func(n Node) bool { return !prefer(n) }); len(p.canRunSteps(preferred)) > 0 {
			others = preferred
		}
	}
	return p.canRunSteps(others)
}

// reportStuck pages for a step that holds up a roll or a join.
func (p *planner) reportStuck(step steps.Step, waitsFor string) {
	progress := p.progress(step)
	since := p.keepNote(noteStep, step.Node, step.String())
	if len(progress.Setbacks) > 0 && progress.Setbacks[0].Sent.Before(since) {
		since = progress.Setbacks[0].Sent
	}
	if waitsFor == "" || progress.Failures() < stuckFailures && p.Now.Sub(since) < stuckAfter {
		return
	}
	if step.State == steps.Terminating || step.State == steps.Drained {
		p.report(finding.New(finding.StepFailing, instanceID(step.Node), "it is terminating, and is held for %s", waitsFor))
	} else {
		p.report(finding.New(finding.StepFailing, instanceID(step.Node), "it has terminated, and no node can join etcd while its member stays; it waits for %s", waitsFor).
			WithRemedy("mend the cause; Fairlead keeps trying, and you may also remove the member with etcdctl"))
	}
}

func (p *planner) reportUnchecked(n Node, progress steps.Progress) {
	switch {
	case !p.Snapshot.Steps.Commands.OK:
	case !slices.Contains(p.Snapshot.Steps.Online, n.ID):
		p.report(NoAgent(n.ID))
	case len(progress.Setbacks) > 0:
		p.report(finding.New(finding.NodeUnchecked, instanceID(n.ID), "it does not count towards the floor until its check passes: %s",
			progress.Setbacks[len(progress.Setbacks)-1].LastLines()))
	}
}

// NoAgent is the finding for a node whose SSM agent does not answer.
func NoAgent(id string) finding.Finding {
	return finding.New(finding.NodeUnchecked, instanceID(id), "its SSM agent is not online, so it can run no step").
		WithRemedy("install the SSM agent, give the instance's role AmazonSSMManagedInstanceCore, and let it reach SSM's endpoints")
}

// watchUnknownMembers reports the members that match no instance, and lists the members again until they are gone.
func (p *planner) watchUnknownMembers() {
	unknown := p.unknownMembers()
	for _, address := range unknown {
		p.reportUnknownMember(address)
	}
	// The member of a node that died before it was recorded shows only in that nobody can join.
	suspect := len(unknown) > 0 || slices.ContainsFunc(p.roster.Staying(), func(n Node) bool {
		return n.Power == Running && !p.healthy(n) && !p.passedCheck(n) && p.Now.Sub(n.Launched) > joinWithin
	})
	if suspect || slices.ContainsFunc(p.Ledger.Steps.Nodes, func(entry steps.Node) bool { return p.inWarmPool(entry.ID) }) {
		p.askForCommands()
	}
	if !suspect {
		return
	}
	log := p.Snapshot.Steps.Commands.Value
	staying := slices.DeleteFunc(p.roster.Staying(), func(n Node) bool { return !p.healthy(n) || !p.passedCheck(n) })
	if runners := p.canRunSteps(staying); len(runners) > 0 && (len(log) == 0 || p.Now.Sub(log[len(log)-1].Sent) >= recheckUnknown) {
		n, _ := p.roster.Find(steps.Progress{}.Runner(runners, p.Now))
		p.do(RunStep{Step: joinCheck(n), Addresses: p.addresses(n.ID), On: n.ID, Document: p.StepDocument(), Try: 1})
	}
}

func (p *planner) reportUnknownMember(address string) {
	about, id := resource.Nodes.Named("steps").String(), p.failsToJoinAt(address)
	if id == "" {
		p.report(finding.New(finding.EtcdMemberUnknown, about, "etcd has a member at %q, which is not the address of a node of the cluster", address))
		return
	}
	p.report(finding.New(finding.EtcdMemberUnknown, about,
		"etcd has a member at %q, where %s has not turned healthy; it may be left from an earlier instance or root volume", address, id).
		WithRemedy("if etcd refuses to let %s join, remove the member with etcdctl member remove; if the member answers, it is that node's and must stay", id))
}
