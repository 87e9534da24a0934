package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/announce"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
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
	spec      effectiveSpec
	holds     balancer.Holds
	notes     storedNotes
	notesRead time.Time
	// leased means that the pass holds the lease, and has read the holds and the ledger under it.
	leased bool
	// hookNotActive means that AWS refused a call about a hook whose wait has only just begun.
	hookNotActive bool
	// attributes is a wide cluster's cache, and progressed means that this pass has stored more in it.
	attributes cloud.AttributeCache
	progressed bool
	// hints are notes made from the event, of what no read shows: a Spot notice, or when a hook began to wait.
	hints []member.Note
	// roster is from the latest look at the nodes, and lets the log say why one was registered or deregistered.
	roster member.Roster
	// fingerprint and fleetFindings come from a sweep's survey.
	fingerprint   string
	fleetFindings []finding.Finding

	// tried holds each action's outcome, so that none is sent twice.
	tried    map[member.Change]error
	repairs  []balancer.Repair
	reported map[finding.Finding]bool
	// storeFailures are the failures to write the cluster's own state.
	storeFailures []finding.Finding
	// unjudged say why an edit could not be forecast, and forecasting marks a pass that only reads for a forecast.
	unjudged    []finding.Finding
	forecasting bool
}

func (in *invocation) newPass(r clusterState) *pass {
	p := &pass{invocation: in, tried: map[member.Change]error{}, reported: map[finding.Finding]bool{}}
	p.use(r)
	return p
}

func (p *pass) use(r clusterState) {
	p.clusterState, p.notes, p.notesRead = r, decodeNotes(r.items, r.Name), r.read
	p.spec, _ = parseSpec(r.accepted.Text, r.acceptedRevision()) // an accepted spec that is damaged is as good as none
	p.holds = store.Decode[balancer.Holds](r.items, store.HoldsKey(r.Name)).Current(time.Now())
}

func (p *pass) reload(ctx context.Context) { p.use(p.load(ctx, p.Name)[0]) }

// input is what the planners need, but for the snapshots.
func (p *pass) input() balancer.Input {
	now := time.Now()
	return balancer.Input{
		Cluster: p.Cluster, Spec: p.spec.Spec, Revision: p.spec.revision.Modified.Format(time.RFC3339Nano),
		Ledger: p.ledger.Balancers, Holds: p.holds, Now: now,
		Members: member.Input{Cluster: p.Cluster, Spec: p.spec.Spec, Ledger: p.ledger.Ledger, Now: now},
	}
}

// memberLook is one read of a cluster's nodes and targets, and the plan made from it.
type memberLook struct {
	member.Input
	plan     member.Plan
	failures []cloud.Failure
	// nodesRead is when the read of the nodes' states began.
	nodesRead time.Time
}

// lookAtMembers reads nothing if there is no spec to follow. Its plan then only keeps noted hooks alive.
func (p *pass) lookAtMembers(ctx context.Context, cat *cloud.Catalog, allHooks bool) memberLook {
	in := p.input()
	l := memberLook{Input: in.Members}
	if p.spec.valid {
		pools, failures := p.cloud.Targets(ctx, cat, in.Query().Pools)
		l.nodesRead = time.Now()
		query := cloud.NodeQuery{Nodes: l.Spec.Nodes, Hooked: l.Ledger.Groups, AllHooks: allHooks, Deployment: p.Deployment, SkipRefreshes: p.onNodeEvent()}
		l.Snapshot, l.failures = p.cloud.Nodes(ctx, query, pools)
		l.failures = append(l.failures, failures...)
	}
	l.Now = time.Now()
	l.Snapshot.Notes = member.Known[[]member.Note]{Value: member.MergeNotes(p.notes.current(l.Now), p.hints), OK: p.tableErr == nil}
	p.planMembers(ctx, &l)
	p.roster = l.plan.Roster
	return l
}

// onNodeEvent reports whether this is register or deregister, which leave instance refreshes and node steps to the sweep.
func (p *pass) onNodeEvent() bool {
	return p.function == events.Register || p.function == events.Deregister
}

// refreshNotes reads the table again, unless this round is the one that loaded it.
func (p *pass) refreshNotes(ctx context.Context) {
	if time.Since(p.notesRead) < time.Second {
		return
	}
	items, err := p.store.Read(ctx, append(workingKeys(p.Name), store.StatusKey(p.Name))...)
	if err != nil && ctx.Err() != nil {
		return // the table is not to blame, and the status is still to be made from what was read before
	}
	p.items, p.tableErr = items, err
	p.notes, p.notesRead = decodeNotes(p.items, p.Name), time.Now()
}

// outdated reports whether a look must be taken again before it is acted on. Without the lease, another
// pass may have accepted a spec or made a pool since the cluster's state was read, so it reads that again.
func (p *pass) outdated(ctx context.Context, l memberLook) bool {
	acts := slices.ContainsFunc(l.plan.Actions, func(a member.Action) bool {
		_, isHeartbeat := a.(member.Heartbeat)
		return !isHeartbeat && p.untried(a)
	})
	if !acts || time.Since(p.read) <= actWithin {
		return false
	}
	before := p.digest()
	p.reload(ctx)
	return p.digest() != before || slices.ContainsFunc(l.Snapshot.Pools, func(pool member.Pool) bool { return !pool.Exists.Value })
}

// syncMembers runs one round of membership, which needs no lease. It returns the catalog to use next time.
func (p *pass) syncMembers(ctx context.Context, cat *cloud.Catalog) (l memberLook, next *cloud.Catalog, acted bool) {
	if cat == nil {
		cat = p.cloud.Pools(ctx, p.input().Query())
	} else {
		p.refreshNotes(ctx)
	}
	if l = p.lookAtMembers(ctx, cat, false); p.outdated(ctx, l) {
		cat = p.cloud.Pools(ctx, p.input().Query())
		l = p.lookAtMembers(ctx, cat, false)
	}
	acted = p.carryOutMembers(ctx, l)
	if !outOfTime(ctx, l.failures) {
		p.report(slices.Concat(readFindings(l.failures), writeFindings(p, l.plan.Actions))...)
	}
	if len(l.failures) > 0 || !p.spec.valid {
		cat = nil
	}
	return l, cat, acted
}

// prepareRetry readies a membership pass for a later round, which may retry what failed.
func (p *pass) prepareRetry(ctx context.Context, cat *cloud.Catalog) {
	for change, err := range p.tried {
		if err != nil && cloud.Transient(err) {
			delete(p.tried, change)
		}
	}
	if cat == nil {
		p.reload(ctx)
	}
}

// carryOutMembers sends a look's actions and stores its notes. It reports whether it changed anything that another
// look would show. Heartbeats and the cancelling of a refresh are left to reconcile.
func (p *pass) carryOutMembers(ctx context.Context, l memberLook) (acted bool) {
	keep := l.plan.Notes
	if l.plan.NotesFirst {
		p.saveNotes(keep)
		p.refreshNotes(ctx)
	}
	for _, action := range l.plan.Actions {
		switch a := action.(type) {
		case member.Heartbeat:
			if p.function == events.Reconcile && p.untried(a) {
				if err := p.sendMember(ctx, a); l.Snapshot.Groups.OK && p.hookEnded(l, a, a.Pending, err) {
					keep = append(keep, a.Released(time.Now()))
				}
			}
		case member.Release:
			if p.untried(a) {
				if err := p.sendMember(ctx, a); err == nil || p.hookEnded(l, a, a.Pending, err) {
					keep = append(keep, a.Released(time.Now()))
				}
			}
		case member.CancelRefresh:
			acted = p.function == events.Reconcile && p.untried(a) && p.sendMember(ctx, a) == nil || acted
		case member.RunStep: // whose result no look would show yet
			p.runStep(ctx, a)
		case member.Deregister:
			if p.untried(a) && p.sendMember(ctx, a) == nil {
				keep, acted = append(keep, l.plan.DrainBegan(a, time.Now())...), true
			}
		case member.Register:
			if p.untried(a) && time.Since(l.nodesRead) < registerWithin {
				fresh, cancel := context.WithDeadline(ctx, l.nodesRead.Add(registerWithin))
				acted = p.sendMember(fresh, a) == nil || acted
				cancel()
			}
		default:
			acted = p.untried(a) && p.sendMember(ctx, a) == nil || acted
		}
	}
	// A sweep's deadline ends all its passes at once. The next sweep can note again what they saw, but not when a drain began or that a hook was released.
	if ctx.Err() == nil || p.function != events.Reconcile || len(keep) > len(l.plan.Notes) {
		p.saveNotes(member.MergeNotes(keep))
	}
	return acted
}

// hookEnded reports whether an error shows that a hook no longer waits. If it is too early to tell, the action may be sent again.
func (p *pass) hookEnded(l memberLook, a member.Action, hook member.Pending, err error) bool {
	if !errors.Is(err, cloud.ErrNotPending) {
		return false
	}
	ended := l.plan.Ended(hook, time.Now())
	if !ended {
		delete(p.tried, a.Change())
		p.hookNotActive = true
	}
	return ended
}

func (p *pass) untried(a activity.Planned) bool {
	_, tried := p.tried[a.Change()]
	return !tried
}

func (p *pass) sendMember(ctx context.Context, a member.Action) error {
	err := p.cloud.ApplyMember(ctx, a)
	switch a.(type) {
	case member.Release, member.Heartbeat, member.CancelRefresh, member.RunStep:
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
	record.Node, record.Reason = announce.NodeAndReason(a, p.roster)
	p.recorder.Record(record)
	p.tried[record.Change] = err
}

// outOfTime reports whether a look was cut short, and so says nothing about the cluster.
func outOfTime(ctx context.Context, failures []cloud.Failure) bool {
	return len(failures) > 0 && ctx.Err() != nil ||
		slices.ContainsFunc(failures, func(f cloud.Failure) bool { return errors.Is(f.Err, cloud.ErrOutOfTime) })
}
