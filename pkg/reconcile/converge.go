package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	maxRounds = 20
	// A read may not show a write for a moment. Waiting that out saves waiting for the next sweep.
	lagPause, lagPauses = 2 * time.Second, 4
)

// look is one read of a whole cluster, and the plans made from it.
type look struct {
	memberLook
	groups    node.GroupsPlan
	input     balancer.Input
	balancers balancer.Plan
}

// lookAtBalancers completes a look whose members have been read. Costly reads, such as a migration's metrics,
// are made only when the plan's Needs ask for them, and the plan is then made again.
func (p *pass) lookAtBalancers(ctx context.Context, cat *awsclient.Catalog, members memberLook) look {
	l := look{memberLook: members, groups: members.plan.PlanGroups(), input: p.input()}
	query := l.input.Query()
	query.NATGateways = query.NATGateways || p.forecasting // a forecast asks whether the nodes keep a way in
	read, failures := p.cloud.Balancers(ctx, cat, query, members.Snapshot)
	l.failures = append(l.failures, failures...)
	if parameters, err := p.store.Get(ctx, query.Parameters...); err != nil {
		l.failures = append(l.failures, awsclient.Failure{Resource: resource.Parameter.Named(p.path(names.Endpoints)), Err: err})
	} else {
		read.Parameters = snapshot.Is(map[string]string{})
		for path, parameter := range parameters {
			read.Parameters.Value[path] = parameter.Text
		}
	}
	l.input.Members, l.input.Snapshot, l.input.HandedOver = members.Input, read, l.groups.Finished
	for more := true; more; {
		l.input.Partial = len(l.failures) > 0
		l.balancers = balancer.Converge(l.input)
		more, failures = p.cloud.Supply(ctx, &l.input.Snapshot, l.balancers.Needs)
		l.failures = append(l.failures, failures...)
	}
	if p.log.Enabled(ctx, slog.LevelDebug) {
		p.log.Debug("plan", "cluster", p.Name, "input", l.input, "plan", l.balancers)
	}
	return l
}

func (p *pass) nextLedger(l look) ledger {
	return ledger{Format: ledgerFormat, Spec: p.ledger.Spec, Previous: p.ledger.Previous, Held: p.ledger.Held, Ledger: l.groups.Ledger, Balancers: l.balancers.Ledger, Past: p.judge(l).Past}
}

// finished reports whether nothing of a released or absent cluster is left to Fairlead.
func (l look) finished() bool {
	return l.groups.Finished && len(l.failures)+len(l.balancers.Ledger)+len(l.balancers.Actions) == 0
}

// quickCheck looks at a cluster through a catalog that it shares with others, without taking its lease.
// It reports whether there is nothing to change, in which case no whole pass is needed.
func (p *pass) quickCheck(ctx context.Context, cat *awsclient.Catalog) (l look, enough bool) {
	if next, _ := p.pendingSpec(); next.valid || !p.spec.valid || p.parametersStale() {
		return l, false
	}
	// Membership needs no lease, and changes nothing that the catalog holds. This ends, since no action is sent twice.
	var members memberLook
	for acted := true; acted; acted = p.carryOutMembers(ctx, &members) {
		p.readTable(ctx)
		if members = p.lookAtMembers(ctx, cat, true); p.outdated(ctx, members) {
			return l, false
		}
	}
	l = p.lookAtBalancers(ctx, cat, members)
	quiet := len(l.groups.Actions)+len(l.balancers.Actions) == 0 && !l.finished() &&
		encode(p.nextLedger(l)) == p.ledgerText && encode(l.balancers.Holds) == encode(p.holds)
	return l, quiet || p.tableErr != nil || outOfTime(ctx, l.failures)
}

// converge runs a whole pass under the cluster's lease, and stores its status. Without the lease it only syncs the members.
func (p *pass) converge(ctx context.Context) (statusItem, error) {
	release, err := p.lease(ctx, store.ClusterLease(p.Name))
	if err == nil {
		defer release()
	} else if ctx.Err() != nil {
		return statusItem{}, awsclient.ErrOutOfTime
	}
	for p.reload(ctx); err == nil && p.parametersStale(); p.reload(ctx) {
		if !p.sleep(ctx, lagPause) {
			return statusItem{}, awsclient.ErrOutOfTime
		}
	}
	p.leased = err == nil && p.tableErr == nil && p.ledgerErr == nil
	switch {
	case errors.Is(err, store.ErrHeld):
		p.syncMembers(ctx, nil)
		return statusItem{}, err
	case p.nothingStored():
		return statusItem{}, errors.Join(ErrNoSpec, p.dropItems(ctx))
	case p.alreadyFinished():
		return p.lastStatus(), nil
	case err != nil:
		p.storeFailures = append(p.storeFailures, tableFinding(p.Cluster, err))
	case p.leased:
		p.accept(ctx)
	}
	if !p.spec.valid {
		members, _, _ := p.syncMembers(ctx, nil)
		return p.saveStatus(ctx, look{memberLook: members})
	}
	return p.saveStatus(ctx, p.rounds(ctx))
}

// rounds observes, plans and applies. It stops when a plan is empty or holds only what has been tried. It returns the last look that the deadline did not cut short.
func (p *pass) rounds(ctx context.Context) (last look) {
	pauses, start := 0, time.Now()
	p.attributes = p.loadAttributes()
	defer func() { p.saveAttributes(ctx, last, start) }()
	for round := range maxRounds {
		cat := p.cloud.Catalog(ctx, p.input().Query())
		cat.UseCache(p.attributes)
		if round > 0 {
			p.readTable(ctx)
		}
		members := p.lookAtMembers(ctx, cat, true)
		acted := p.carryOutMembers(ctx, &members)
		l := p.lookAtBalancers(ctx, cat, members)
		if outOfTime(ctx, l.failures) && round > 0 {
			return last
		}
		last = l
		if p.leased && !outOfTime(ctx, l.failures) && !l.finished() {
			acted = p.carryOut(ctx, l) || acted
		}
		if !acted {
			if pauses++; pauses > lagPauses || !p.lagging(l) || !p.sleep(ctx, lagPause) {
				break
			}
		}
	}
	return last
}

// lagging reports whether a look may be older than a write that this pass has made.
func (p *pass) lagging(l look) bool {
	shown := func(a activity.Planned) bool { return p.untried(a) || p.tried[a.Change()] != nil }
	for _, a := range l.groups.Actions {
		if !shown(a) {
			return true
		}
	}
	return slices.ContainsFunc(l.balancers.Actions, func(a balancer.Action) bool { return !shown(a) }) ||
		len(p.repairs) > 0 && l.balancers.Lagging
}

// carryOut stores what the actions depend on, then sends them. It reports whether another look would show anything new.
func (p *pass) carryOut(ctx context.Context, l look) (acted bool) {
	acted, err := p.saveLedger(ctx, p.nextLedger(l))
	if err != nil {
		p.storeFailed(p.parameterID(names.Ledgers), err)
		return false
	}
	for _, a := range l.groups.Actions {
		acted = p.untried(a) && p.sendMember(ctx, a) == nil || acted
	}
	holds := l.balancers.Holds.Current(time.Now())
	todo := slices.DeleteFunc(slices.Clone(l.balancers.Actions), func(a balancer.Action) bool { return !p.untried(a) })
	for _, a := range todo {
		holds.Starting(a, time.Now())
	}
	if err := p.saveHolds(holds); err != nil {
		p.storeFailures = append(p.storeFailures, tableFinding(p.Cluster, err))
		return false
	}
	for _, a := range todo {
		switch changeID, err := p.sendBalancer(ctx, a); {
		case err == nil:
			acted = true
			holds.Done(a, changeID)
		case awsclient.Refused(err):
			holds.Refused(a)
		}
	}
	if err := p.saveHolds(holds); err != nil {
		p.storeFailures = append(p.storeFailures, tableFinding(p.Cluster, err))
	}
	return acted
}

func (p *pass) sendBalancer(ctx context.Context, a balancer.Action) (changeID string, err error) {
	if ctx.Err() != nil {
		return "", awsclient.ErrOutOfTime
	}
	if set, ok := a.(balancer.SetAttributes); ok {
		delete(p.attributes, set.ID)
	}
	if publish, ok := a.(balancer.Publish); ok {
		_, err = p.store.Put(ctx, publish.Path, publish.Value)
	} else {
		changeID, err = p.cloud.ApplyBalancer(ctx, a)
	}
	if !errors.Is(err, awsclient.ErrOutOfTime) {
		p.sent(a, err, true)
	}
	return changeID, err
}

// dropItems removes what the table holds of a cluster that has no spec.
func (p *pass) dropItems(ctx context.Context) error {
	var errs []error
	for _, key := range append(workingKeys(p.Name), store.StatusKey(p.Name)) {
		if _, exists := p.items[key]; exists {
			errs = append(errs, p.store.Delete(ctx, key))
		}
	}
	return errors.Join(errs...)
}
