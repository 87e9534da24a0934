package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/store"
)

// stepPoll is how often Run Command is asked whether a step has ended.
const stepPoll = 3 * time.Second

// awaitStep waits until a step that the look left running has ended, and reports false if the time runs out first.
// It asks only Run Command, which spares a look's other calls.
func (p *pass) awaitStep(ctx context.Context, l memberLook) (ended bool) {
	for p.sleep(ctx, stepPoll) {
		for _, runner := range l.plan.StepsOn {
			// The next look reports a read that fails.
			if log, _ := p.cloud.CommandsOn(ctx, etcd.Document(l.plan.Roster.Input), runner); log.EndedSince(l.Snapshot.Commands.Value) {
				return true
			}
		}
	}
	return false
}

// stepRuns reports whether the look has left a step running.
func (p *pass) stepRuns(l memberLook) bool {
	return len(l.plan.StepsOn) > 0 && !slices.ContainsFunc(l.plan.Actions, func(a plan.Action) bool {
		_, isStep := a.(plan.RunStep)
		return isStep && p.tried[a.Change()] != nil
	})
}

// sendOnce is for a call that has no idempotency token. A sweep looks at a cluster with a waiting
// hook twice within a second or so, and AWS takes longer than that to list what the call has started.
func (p *pass) sendOnce(ctx context.Context, a plan.Action) {
	if _, sent := p.sentOnce.Load(a.Change()); !sent && p.sendMember(ctx, a) == nil {
		p.sentOnce.Store(a.Change(), true)
		p.sentStep = p.sentStep || plan.Has[plan.RunStep]([]plan.Action{a})
	}
}

// checkBeforeDrain is reconcile's part in a terminate hook's event. Only reconcile may send steps, and the next sweep can be a minute away.
// So if deregister finds that the node waits for a check of etcd, this sends the check and acts on its result.
// One invocation at a time does so: hundreds would hold every Lambda slot, so that no sweep starts.
func (in *invocation) checkBeforeDrain(ctx context.Context, event events.Event) {
	release, err := in.lease(ctx, store.CheckLease)
	if err != nil {
		return // the sweep does it, and reports a table that is down
	}
	defer release()
	p := in.newPass(in.load(ctx, event.Cluster)[0])
	record := func() node.Record { return p.records.Nodes[event.Instance] }
	if !p.spec.Nodes.Steps.On() || mustYield(p.items) {
		return
	}
	for start := time.Now(); record().TerminateHook.Since.IsZero() || record().Waiting.For == ""; p.readTable(ctx) {
		if time.Since(start) > hookLag || record().Phase == node.Released || !p.sleep(ctx, time.Second) {
			return
		}
	}
	var l memberLook
	var cat *awsclient.Catalog
	for again := record().Waiting.For == node.EtcdCheck; again; {
		l, cat, _ = p.syncMembers(ctx, cat)
		again = record().Waiting.For == node.EtcdCheck && p.stepRuns(l) && p.awaitStep(ctx, l)
	}
}
