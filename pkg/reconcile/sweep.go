package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/pkg/sweep"
)

const (
	// memoryKey holds a sweep.Memory. Like each item that is about no one cluster, it ends with the separator.
	memoryKey store.Key = "schedule#"
	// stalledAfter is how long a visit may take without one whole look before the cluster is to blame, and not the sweep's end.
	stalledAfter = 30 * time.Second
)

// sweepWork does what package sweep says is next.
type sweepWork struct {
	*invocation
	survey
	// fleetFindings are about the deployment, and go in each cluster's status.
	fleetFindings []finding.Finding
}

// swept is one cluster in a sweep.
type swept struct {
	sweep.Cluster
	// status is the latest. Only the cluster's visit replaces it.
	status    statusItem
	subject   activity.Cluster
	loneNodes bool
	// behind says which of its hooks are late.
	behind      []finding.Finding
	look, visit loaded
}

// loaded is a pass, and the catalog that it shares with others.
type loaded struct {
	*pass
	catalog *awsclient.Catalog
}

func (in *invocation) sweep(ctx context.Context) error {
	release, leaseErr := in.lease(ctx, store.SweepLease)
	if leaseErr == nil {
		defer release()
	}
	s := sweep.Sweep{Start: time.Now(), End: in.end, Pace: sweep.NewPace(), Leader: !errors.Is(leaseErr, store.ErrHeld)}
	ctx = awsclient.Paced(ctx, s.Pace)
	w := &sweepWork{invocation: in, survey: in.survey(ctx)}
	w.fleetFindings, s.Before = w.findings(in.deployment), store.Decode[sweep.Memory](w.items, memoryKey)
	for _, name := range slices.Sorted(maps.Keys(w.clusters)) {
		c := w.clusters[name]
		s.Clusters, c.behind = append(s.Clusters, c.Cluster), s.Behind(c.Cluster)
		for _, f := range c.behind { // at once, since no visit may get to the cluster
			in.recorder.Record(activity.Finding{Cluster: c.subject, Finding: f})
		}
	}
	memory := s.Run(ctx, w)
	// Each pass reports a table that is down.
	if err := errors.Join(w.saveMemory(s, memory), w.saveIndexes(s)); err != nil {
		in.log.Warn("the sweep's own items were not stored", "error", awsclient.Explain(err))
	}
	if w.specsErr != nil {
		return fmt.Errorf("listing the specs: %w", w.specsErr)
	}
	if s.Leader {
		w.logMetrics(memory, s.StaleAfter())
	}
	return nil
}

// saveMemory stores what the next sweep needs, and removes the item once that is nothing. A sweep without the lease adds only its heartbeats.
func (w *sweepWork) saveMemory(s sweep.Sweep, memory sweep.Memory) error {
	_, stored := w.items[memoryKey]
	switch {
	case w.items == nil:
	case memory.WorthStoring():
		items, err := w.store.Read(w.cleanup, memoryKey)
		if err != nil {
			return err
		}
		other := store.Decode[sweep.Memory](items, memoryKey)
		if !s.Leader && other.WorthStoring() {
			memory, other = other, memory
		}
		return store.Save(w.cleanup, w.store, memoryKey, memory.With(other), time.Now())
	case stored && s.Leader:
		return w.store.Delete(w.cleanup, memoryKey)
	}
	return nil
}

func (w *sweepWork) saveIndexes(s sweep.Sweep) error {
	if !s.Leader || w.items == nil || w.specsErr != nil || w.fleet == nil {
		return nil
	}
	return errors.Join(saveIndex(w, nodeIndexKey, w.nodeIndex(), s.Start), saveIndex(w, balancerIndexKey, w.balancerIndex(), s.Start))
}

func (w *sweepWork) passes(ctx context.Context, clusters []string) (passes []*pass, queries []balancer.Query) {
	for _, state := range w.load(ctx, clusters...) {
		p := w.newPass(state)
		passes, queries = append(passes, p), append(queries, p.input().Query())
	}
	return passes, queries
}

func (w *sweepWork) LoadLooks(ctx context.Context, clusters []string) {
	passes, queries := w.passes(ctx, clusters)
	catalog := w.cloud.Pools(ctx, queries...)
	for _, p := range passes {
		w.clusters[p.Name].look = loaded{p, catalog}
	}
}

func (w *sweepWork) LoadVisits(ctx context.Context, clusters []string) {
	passes, queries := w.passes(ctx, clusters)
	catalog := w.cloud.Catalog(ctx, queries...)
	for _, p := range passes {
		w.clusters[p.Name].visit = loaded{p, catalog}
	}
}

// Look syncs a cluster's members. Its pass is kept for the rest of the sweep.
func (w *sweepWork) Look(ctx context.Context, cluster string) sweep.Seen {
	c := w.clusters[cluster]
	p := c.look.pass
	p.prepareRetry(ctx, c.look.catalog)
	l, catalog, _ := p.syncMembers(ctx, c.look.catalog)
	c.look.catalog = catalog
	seen := sweep.Seen{
		Next: l.plan.Next, Read: !outOfTime(ctx, l.failures) && !l.throttled() && p.parametersErr == nil,
		Synced: len(l.failures)+len(writeFindings(p, l.plan.Actions)) == 0, Serving: l.plan.Capacity.Healthy > 0,
		Renewed: p.renewed(l, c.Hooks),
	}
	seen.Drains.End, seen.Drains.Only = l.plan.Records.NextDrainEnd(l.plan.Records.OpenHooks(w.deployment), l.Spec.Nodes)
	if p.stepRuns(l) {
		seen.AwaitStep = func(ctx context.Context) bool { return p.awaitStep(ctx, l) }
	}
	return seen
}

// renewed are those of the hooks that the look's plan could have renewed, but for those whose heartbeat or release failed.
// If the groups were not read, the plan knew only of the recorded ones.
func (p *pass) renewed(l memberLook, hooks []plan.LifecycleAction) []plan.LifecycleAction {
	if !l.Snapshot.Groups.OK {
		hooks = l.Records.Value.OpenHooks(p.Deployment)
	}
	failed := map[resource.ID]bool{}
	for change, err := range p.tried {
		failed[change.Resource] = failed[change.Resource] || err != nil
	}
	return slices.DeleteFunc(slices.Clone(hooks), func(hook plan.LifecycleAction) bool { return failed[hook.Resource()] })
}

// Visit takes the cluster's lease only if there is no shared catalog, or that shows something to do.
func (w *sweepWork) Visit(ctx context.Context, cluster string) (inStep bool) {
	c, start := w.clusters[cluster], time.Now()
	p, catalog := c.visit.pass, c.visit.catalog
	if c.visit = (loaded{}); p == nil {
		p = w.newPass(w.unloaded(cluster))
	}
	p.fingerprint, p.fleetFindings = c.Fingerprint, slices.Concat(w.fleetFindings, c.behind)
	var l look
	var enough bool
	if catalog != nil {
		l, enough = p.quickCheck(ctx, catalog)
	}
	var status statusItem
	var err error
	if enough {
		status, err = p.saveStatus(ctx, l)
	} else {
		status, err = p.converge(ctx)
	}
	// Without a status, nobody would know why, and the cluster would stay first in line in every sweep.
	if errors.Is(err, awsclient.ErrOutOfTime) && time.Since(start) > stalledAfter && p.spec.valid && !p.progressed {
		slow := awsclient.Failure{Resource: resource.Cluster.Named(p.Name), Err: fmt.Errorf("its reads took over %s, and did not end within the sweep", stalledAfter)}
		status, err = p.saveStatus(w.cleanup, look{memberLook: memberLook{failures: []awsclient.Failure{slow}}})
	}
	if err == nil {
		c.status = status
	}
	return p.sentStep
}

// Renew goes on trying for as long as it is throttled.
func (w *sweepWork) Renew(ctx context.Context, cluster string, hook plan.LifecycleAction) bool {
	if w.fleet != nil && !w.fleet.Offered(hook) {
		return false
	}
	a := plan.Heartbeat{LifecycleAction: hook}
	err := w.cloud.ApplyMember(ctx, a)
	for awsclient.Throttled(err) && w.sleep(ctx, time.Second) {
		err = w.cloud.ApplyMember(ctx, a)
	}
	record := actionRecord(w.clusters[cluster].subject, a, err)
	w.recorder.Record(record)
	return record.Result != activity.Failed
}
