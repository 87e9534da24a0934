package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// hookLag is how long a hook event waits for reads to show its hook. A longer
	// wait would only take a function's slot from the sweep, which finishes the job.
	hookLag  = 15 * time.Second
	hookPoll = 2 * time.Second
)

// Register handles the events of nodes that may be joining.
func (e *Engine) Register(ctx context.Context, payload json.RawMessage) error {
	return e.handle(ctx, events.Register, payload)
}

// Deregister handles the events of nodes that may be leaving.
func (e *Engine) Deregister(ctx context.Context, payload json.RawMessage) error {
	return e.handle(ctx, events.Deregister, payload)
}

// Reconcile handles the schedule, changes to specs and balancers, and the first step of a terminating node.
func (e *Engine) Reconcile(ctx context.Context, payload json.RawMessage) error {
	return e.handle(ctx, events.Reconcile, payload)
}

// handle fails only if a sweep can't list the specs: for all else, the next sweep is the retry.
func (e *Engine) handle(ctx context.Context, function events.Function, payload []byte) error {
	event, err := events.Decode(e.deployment, function, payload)
	if err != nil {
		e.log.Warn("event ignored", "error", err.Error())
		return nil
	}
	in, ctx, done := e.invoke(ctx, function)
	defer done()
	switch event.Kind {
	case events.Tick:
		return in.sweep(ctx)
	case events.SpecChange:
		e.recorder.Record(activity.EventReceived{Cluster: event.Cluster, Kind: event.Kind})
		in.expectNewNodes(ctx)
		in.passOnEvent(ctx, event.Cluster)
	case events.BalancerChange:
		in.balancerEvent(ctx, event)
	default:
		if function == events.Reconcile {
			in.checkBeforeDrain(ctx, event)
			break
		}
		in.nodeEvent(ctx, event)
	}
	return nil
}

func (in *invocation) passOnEvent(ctx context.Context, cluster string) {
	if _, err := in.passWhenFree(ctx, cluster); err != nil && !errors.Is(err, ErrNoSpec) {
		in.log.Info("left to the sweep", "cluster", cluster, "reason", awsclient.Explain(err))
	}
}

// passWhenFree waits a little for the lease, which a sweep holds only briefly.
func (in *invocation) passWhenFree(ctx context.Context, cluster string) (statusItem, error) {
	ctx = Paced(ctx)
	for attempt := 1; ; attempt++ {
		s, err := in.newPass(in.unloaded(cluster)).converge(ctx)
		if !errors.Is(err, store.ErrHeld) || attempt == 4 || !in.sleep(ctx, 5*time.Second) {
			return s, err
		}
	}
}

// unloaded is a cluster's state with only its name filled in.
func (e *Engine) unloaded(cluster string) clusterState {
	return clusterState{Cluster: names.Cluster{Deployment: e.deployment, Name: cluster}}
}

var hookKinds = map[events.Kind]snapshot.Transition{events.LaunchHook: snapshot.Launch, events.TerminateHook: snapshot.Terminate}

func (in *invocation) nodeEvent(ctx context.Context, event events.Event) {
	log := in.log.With("event", event.Kind, "resource", resource.Instance.Named(event.Instance).String())
	clusters, offered, err := in.route(ctx, event)
	if awsclient.Throttled(err) {
		in.noteThrottled(ctx)
	}
	if err != nil {
		log.Warn("left to the sweep", "reason", awsclient.Explain(err))
		return
	}
	// This comes before the instance is read: either that shows it running, or its next event is not passed over.
	var noted sync.WaitGroup
	if event.Kind == events.LaunchHook {
		noted.Go(func() { in.expectNewNodes(ctx) })
	}
	states := in.load(ctx, clusters...)
	noted.Wait()
	for _, r := range states {
		if r.nothingStored() {
			clusters = slices.DeleteFunc(clusters, func(name string) bool { return name == r.Name })
		} else {
			in.recorder.Record(activity.EventReceived{Cluster: r.Name, Kind: event.Kind, Node: event.Instance})
			in.newPass(r).handleNodeEvent(ctx, event)
		}
	}
	if on, isHook := hookKinds[event.Kind]; len(clusters) == 0 && isHook && offered {
		hook := plan.LifecycleAction{Group: event.Group, Hook: on.Hook(in.deployment), Instance: event.Instance, On: on}
		in.newPass(in.unloaded(event.Cluster)).releaseStray(ctx, hook)
	} else if len(clusters) == 0 {
		log.Info("event ignored", "reason", "no cluster selects the instance")
	}
}

// releaseStray releases a hook whose cluster has no spec. No sweep will come back to it, and AWS may
// deny for some seconds that it waits. A failure is logged, and the hook then times out.
func (p *pass) releaseStray(ctx context.Context, hook plan.LifecycleAction) {
	for start := time.Now(); ; {
		err := p.sendMember(ctx, plan.Release{LifecycleAction: hook, Why: "its cluster has no spec"})
		if !errors.Is(err, awsclient.ErrNotPending) || time.Since(start) > hookLag || !p.sleep(ctx, hookPoll) {
			return
		}
	}
}

// route finds the clusters that an event may concern, without any ELB call.
// offered is false if nothing about the instance is the deployment's business.
func (in *invocation) route(ctx context.Context, event events.Event) (clusters []string, offered bool, err error) {
	if event.Cluster != "" {
		return []string{event.Cluster}, true, nil
	}
	// A Spot notice is never passed over, since no sweep could make up for that.
	if event.Kind == events.NodeChange {
		items, _ := in.store.Read(ctx, append([]store.Key{nodeIndexKey, newNodesKey}, throttledKeys...)...) // with the table down, AWS is asked
		if unrelated(items, event) {
			return nil, false, nil
		} else if mustYield(items) {
			return nil, false, errYield
		}
	}
	instance, group, err := in.cloud.Whereabouts(ctx, event.Instance, event.Group, func(g snapshot.Group) bool { return in.deployment.Allowed(g.Tags) })
	lone := in.deployment.Allowed(instance.Tags)
	if err != nil || group.Name == "" && !lone {
		return nil, false, err
	}
	if claim := group.Claim(in.deployment); names.CheckCluster(claim) == nil {
		return []string{claim}, true, nil
	}
	accepted, err := in.store.List(ctx, names.Accepted)
	for _, cluster := range slices.Sorted(maps.Keys(accepted)) {
		r, _ := parseSpec(accepted[cluster].Text, store.Revision{})
		if group.Name != "" && roster.SelectsGroup(r.Nodes, group) || lone && roster.SelectsInstance(r.Nodes, instance) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, true, err
}

// handleNodeEvent syncs a cluster's members. After a hook's event it retries briefly, since reads may not show the hook yet.
// It does not see a drain through, unless that is very short: the sweep takes the later looks, and so releases the hook.
func (p *pass) handleNodeEvent(ctx context.Context, event events.Event) {
	start := time.Now()
	on, isHook := hookKinds[event.Kind]
	switch {
	case event.Kind == events.SpotNotice:
		p.addEvent = func(rs node.Records) node.Records { return rs.WithSpotNotice(event.Instance, start) }
		p.saveEvent() // first, or a sweep could put the node back
	case isHook && start.Sub(event.Time) < node.NoticeLife && !event.Time.After(start):
		hook := plan.LifecycleAction{Group: event.Group, Instance: event.Instance, On: on}
		p.addEvent = func(rs node.Records) node.Records { return rs.WithHookEvent(hook, event.Time) }
	}
	if isHook && mustYield(p.items) {
		p.saveEvent() // only the record tells a sweep of a hook in a group that the spec has dropped
		p.log.Warn("left to the sweep", "cluster", p.Name, "event", event.Kind, "resource", resource.Instance.Named(event.Instance).String(), "reason", errYield.Error())
		return
	}
	var cat *awsclient.Catalog
	for seen := false; ; {
		var l memberLook
		var acted bool
		l, cat, acted = p.syncMembers(ctx, cat)
		p.report(slices.DeleteFunc(l.plan.Findings, restsOnCostlyReads)...)
		if p.throttled(l) {
			p.noteThrottled(ctx)
			return // trying again would take the calls, and the function's slot, from the sweep
		}
		if acted && isHook {
			continue // to plan from what was just done; this ends, since no action is sent twice
		}
		waits := slices.ContainsFunc(l.Snapshot.Groups.Value, func(g snapshot.Group) bool { return g.Members[event.Instance].Waits(on) })
		seen = seen || waits
		unsettled := !seen || len(l.failures) > 0 || len(writeFindings(p, l.plan.Actions)) > 0 || p.hookNotActive
		p.hookNotActive = false
		// A drain this short may be over before the next sweep starts.
		shortDrain := waits && on == snapshot.Terminate && !l.plan.Next.IsZero() && l.Spec.Nodes.Drain < events.Timeout
		if !isHook || !shortDrain && (!unsettled || time.Since(start) > hookLag) || !p.sleep(ctx, hookPoll) {
			return
		}
		p.prepareRetry(ctx, cat)
	}
}

// restsOnCostlyReads is true of the findings that only reconcile can judge, since it alone reads how steps and snapshots stand.
func restsOnCostlyReads(f finding.Finding) bool {
	return f.Code == finding.StepFailing || f.Code == finding.SnapshotFailing
}
