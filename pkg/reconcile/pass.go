package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/announce"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// registerWithin is how old the nodes' states may be when one is registered.
	registerWithin = 10 * time.Second
	// actWithin is how old the spec and the list of pools may be when they are acted on.
	actWithin = 5 * time.Second
)

// pass is the rounds for one cluster.
type pass struct {
	*invocation
	clusterState
	spec    effectiveSpec
	holds   balancer.Holds
	records storedRecords
	// leased means that the pass holds the lease, and has read the holds and the ledger under it.
	leased bool
	// hookNotActive means that AWS refused a call about a hook whose wait has only just begun.
	hookNotActive bool
	// sentStep means that the pass has sent a step.
	sentStep bool
	// attributes is a wide cluster's cache, and progressed means that this pass has stored more in it.
	attributes awsclient.AttributeCache
	progressed bool
	// addEvent adds to the records what the event tells and no read shows: a Spot notice, or when a hook began to wait.
	addEvent func(node.Records) node.Records
	// roster is from the latest look at the nodes, and lets the log say why one was registered or deregistered.
	roster *roster.Roster
	// fingerprint and fleetFindings come from a sweep's survey.
	fingerprint   string
	fleetFindings []finding.Finding

	// tried holds each action's outcome, so that none is sent twice.
	tried    map[plan.Change]error
	repairs  []balancer.Repair
	reported map[finding.Finding]bool
	// storeFailures are the failures to write the cluster's own state.
	storeFailures []finding.Finding
	// unjudged say why an edit could not be forecast, and forecasting marks a pass that only reads for a forecast.
	unjudged    []finding.Finding
	forecasting bool
	// judgingEdit means that the forecast decides whether to hold an edit, which no read for a node's steps may delay.
	judgingEdit bool
}

func (in *invocation) newPass(r clusterState) *pass {
	p := &pass{invocation: in, tried: map[plan.Change]error{}, reported: map[finding.Finding]bool{}}
	p.use(r)
	return p
}

func (p *pass) use(r clusterState) {
	if !p.spec.valid || r.accepted.Text != p.accepted.Text || !p.spec.revision.Equal(r.acceptedRevision()) {
		p.spec, _ = parseSpec(r.accepted.Text, r.acceptedRevision()) // an accepted spec that is damaged is as good as none
	}
	p.clusterState = r
	p.useItems(r.items, r.read)
	p.holds = store.Decode[balancer.Holds](r.items, store.HoldsKey(r.Name)).Current(time.Now())
}

func (p *pass) reload(ctx context.Context) { p.use(p.load(ctx, p.Name)[0]) }

// input is what the planners need, but for the snapshots.
func (p *pass) input() balancer.Input {
	now := time.Now()
	return balancer.Input{
		Cluster: p.Cluster, Spec: p.spec.Spec, Revision: p.spec.revision.Modified.Format(time.RFC3339Nano),
		Approved: p.approvedAt(), Ledger: p.ledger.Balancers, Holds: p.holds, Now: now,
		Members: node.Input{Cluster: p.Cluster, Spec: p.spec.Spec, Ledger: p.ledger.Ledger, Now: now},
	}
}

// memberLook is one read of a cluster's nodes and targets, and the plan made from it.
type memberLook struct {
	node.Input
	plan     node.Result
	failures []awsclient.Failure
	// nodesRead is when the read of the nodes' states began.
	nodesRead time.Time
}

// lookAtMembers reads nothing if there is no spec to follow. Its plan then only keeps recorded hooks alive.
func (p *pass) lookAtMembers(ctx context.Context, cat *awsclient.Catalog, allHooks bool) memberLook {
	in := p.input()
	l := memberLook{Input: in.Members}
	if p.spec.valid {
		pools, failures := p.cloud.Targets(ctx, cat, in.Query().Pools)
		l.nodesRead = time.Now()
		query := awsclient.NodeQuery{Nodes: l.Spec.Nodes, Hooked: l.Ledger.Groups, AllHooks: allHooks, Deployment: p.Deployment}
		l.Snapshot, l.failures = p.cloud.Nodes(ctx, query, pools)
		l.failures = append(l.failures, failures...)
	}
	p.planAgain(&l)
	// A plan asks for the costly reads only where they matter. register and deregister leave those to the sweep.
	for supplied := (snapshot.Needs{}); !p.onNodeEvent() && !p.judgingEdit; p.planAgain(&l) {
		more, failures := p.cloud.SupplyNodes(ctx, p.Cluster, etcd.Document(l.plan.Roster.Input), &l.Snapshot, l.plan.Needs, &supplied)
		if l.failures = append(l.failures, failures...); !more {
			break
		}
	}
	return l
}

// planAgain plans a look with the records and the time as they are now.
func (p *pass) planAgain(l *memberLook) {
	l.Now, l.Records, l.Snapshot.Age = time.Now(), p.knownRecords(), time.Since(l.nodesRead)
	l.plan = node.Plan(l.Input)
	p.roster = l.plan.Roster
}

// onNodeEvent reports whether this is register or deregister.
func (p *pass) onNodeEvent() bool {
	return p.function == events.Register || p.function == events.Deregister
}

// outdated reports whether a look must be taken again before it is acted on. Without the lease, another
// pass may have accepted a spec or made a pool since the cluster's state was read, so it reads that again.
func (p *pass) outdated(ctx context.Context, l memberLook) bool {
	acts := slices.ContainsFunc(l.plan.Actions, func(a plan.Action) bool {
		_, isHeartbeat := a.(plan.Heartbeat)
		return !isHeartbeat && p.untried(a)
	})
	if !acts || time.Since(p.read) <= actWithin {
		return false
	}
	before := p.digest()
	p.reload(ctx)
	return p.digest() != before || slices.ContainsFunc(l.Snapshot.Pools, func(pool snapshot.Pool) bool { return !pool.Exists.Value })
}

// syncMembers runs one round of membership, which needs no lease. It returns the catalog to use next time.
func (p *pass) syncMembers(ctx context.Context, cat *awsclient.Catalog) (l memberLook, next *awsclient.Catalog, acted bool) {
	if cat == nil {
		cat = p.cloud.Pools(ctx, p.input().Query())
	} else {
		p.readTable(ctx)
	}
	if l = p.lookAtMembers(ctx, cat, false); p.outdated(ctx, l) {
		cat = p.cloud.Pools(ctx, p.input().Query())
		l = p.lookAtMembers(ctx, cat, false)
	}
	acted = p.carryOutMembers(ctx, &l)
	if !outOfTime(ctx, l.failures) {
		p.report(slices.Concat(readFindings(l.failures), p.memberWriteFindings(l))...)
	}
	if len(l.failures) > 0 || !p.spec.valid {
		cat = nil
	}
	return l, cat, acted
}

// prepareRetry readies a membership pass for a later round, which may retry what failed.
func (p *pass) prepareRetry(ctx context.Context, cat *awsclient.Catalog) {
	for change, err := range p.tried {
		if err != nil && awsclient.Transient(err) {
			delete(p.tried, change)
		}
	}
	if cat == nil {
		p.reload(ctx)
	}
}

// carryOutMembers stores a look's records, and then sends its actions. It reports whether it changed anything that another look would show.
func (p *pass) carryOutMembers(ctx context.Context, l *memberLook) (acted bool) {
	if ctx.Err() != nil {
		return false
	}
	p.savePlan(l)
	var ended []plan.LifecycleAction
	for _, action := range l.plan.Actions {
		if !p.untried(action) {
			continue
		}
		switch a := action.(type) {
		case plan.Heartbeat:
			if p.function == events.Reconcile && p.hookEnded(l, a, a.LifecycleAction, p.sendMember(ctx, a)) && l.Snapshot.Groups.OK {
				ended = append(ended, a.LifecycleAction)
			}
		case plan.Release:
			if err := p.sendMember(ctx, a); err == nil || p.hookEnded(l, a, a.LifecycleAction, err) {
				ended = append(ended, a.LifecycleAction)
			}
		case plan.RunStep, plan.CreateSnapshots:
			p.sendOnce(ctx, a)
		case plan.Register:
			if time.Since(l.nodesRead) < registerWithin {
				fresh, cancel := context.WithDeadline(ctx, l.nodesRead.Add(registerWithin))
				acted = p.sendMember(fresh, a) == nil || acted
				cancel()
			}
		default:
			acted = p.sendMember(ctx, a) == nil || acted
		}
	}
	if len(ended) > 0 {
		_ = p.saveRecords(func(bool) node.Records { // a release that is not recorded is only sent again
			records := p.knownRecords().Value
			for _, hook := range ended {
				records = records.WithRelease(hook, time.Now())
			}
			return records
		})
	}
	return acted
}

// hookEnded reports whether an error shows that a hook no longer waits. If it is too early to tell, the action may be sent again.
func (p *pass) hookEnded(l *memberLook, a plan.Action, hook plan.LifecycleAction, err error) bool {
	if !errors.Is(err, awsclient.ErrNotPending) {
		return false
	}
	tooEarly := l.plan.Records.HookJustBegan(hook, time.Now())
	if tooEarly {
		delete(p.tried, a.Change())
		p.hookNotActive = true
	}
	return !tooEarly
}

func (p *pass) untried(a activity.Planned) bool {
	_, tried := p.tried[a.Change()]
	return !tried
}

func (p *pass) sendMember(ctx context.Context, a plan.Action) error {
	err := p.cloud.ApplyMember(ctx, a)
	switch a.(type) {
	case plan.Release, plan.Heartbeat, plan.CancelRefresh, plan.RunStep, plan.CreateSnapshots, plan.DeleteSnapshot, plan.Replace:
		p.sent(a, err, false)
	default:
		p.sent(a, err, true)
	}
	return err
}

// sent records an action's outcome. If it repairs something, it counts towards repair-recurring.
func (p *pass) sent(a activity.Planned, err error, repair bool) {
	record := actionRecord(p.subject(), a, err)
	if record.Result == activity.AlreadyDone {
		err = nil
	}
	if repair {
		record.Caller = p.callerOf(record.Change)
	}
	if repair && record.Result == activity.Done {
		p.repairs = append(p.repairs, balancer.Repair{Change: record.Change, At: time.Now()})
	}
	if p.roster != nil {
		record.Node, record.Reason = announce.NodeAndReason(a, p.roster)
	}
	p.recorder.Record(record)
	p.tried[record.Change] = err
}

// outOfTime reports whether a look was cut short, and so says nothing about the cluster.
func outOfTime(ctx context.Context, failures []awsclient.Failure) bool {
	return len(failures) > 0 && ctx.Err() != nil ||
		slices.ContainsFunc(failures, func(f awsclient.Failure) bool { return errors.Is(f.Err, awsclient.ErrOutOfTime) })
}
