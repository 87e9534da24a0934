package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/pkg/sweep"
)

const (
	// maxClusters is how many clusters one deployment can check within a quarter of an hour.
	maxClusters = 500
	// surveyWithin keeps a read that hangs from using up the sweep.
	surveyWithin = 20 * time.Second
	// maxSpecs is how many specs a sweep lists, those of finished clusters included. Each ten take a call, in series.
	maxSpecs = 1000
)

// survey is what a sweep reads before it starts, without any ELB call. A part whose read failed is nil.
type survey struct {
	specs, accepted map[string]store.Parameter
	specsErr        error
	// moreSpecs means that there are more than maxSpecs.
	moreSpecs bool
	items     store.Items
	groups    []snapshot.Group
	fleet     *node.Fleet
	// clusters leaves out those that are finished.
	clusters map[string]*swept
}

func (e *Engine) listSpecs(ctx context.Context) (specs, accepted map[string]store.Parameter, err error) {
	var wg sync.WaitGroup
	var acceptedErr error
	wg.Go(func() { accepted, acceptedErr = e.store.List(ctx, names.Accepted) })
	specs, err = e.store.List(ctx, names.Specs)
	wg.Wait()
	return specs, accepted, errors.Join(err, acceptedErr)
}

// survey lists the clusters and what has changed in them. If the specs can't be listed, it goes by what the table knows.
func (in *invocation) survey(ctx context.Context) (s survey) {
	ctx, cancel := context.WithTimeout(awsclient.Insistent(ctx), surveyWithin)
	defer cancel()
	var wg sync.WaitGroup
	var acceptedErr error
	wg.Go(func() { s.items, _ = in.store.Scan(ctx) }) // each pass reports a table that is down
	wg.Go(func() {
		groups, instances, err := in.cloud.Fleet(ctx, map[string]string{names.TagAllow: string(in.deployment)})
		if err != nil {
			in.log.Warn("the nodes could not be surveyed", "error", awsclient.Explain(err))
			return
		}
		s.groups, s.fleet = groups, new(node.NewFleet(in.deployment, groups, instances))
	})
	// A finished cluster has no accepted spec, so this list stays short however many specs are left lying.
	wg.Go(func() { s.accepted, acceptedErr = in.store.List(ctx, names.Accepted) })
	s.specs, s.moreSpecs, s.specsErr = in.store.ListSome(ctx, names.Specs, maxSpecs)
	wg.Wait()
	s.specsErr = errors.Join(s.specsErr, acceptedErr)
	orphans := in.orphanedLedgers(ctx, s.accepted, s.items)
	clusters := slices.Concat(slices.Collect(maps.Keys(s.specs)), slices.Collect(maps.Keys(s.accepted)), orphans)
	for key := range s.items {
		if key.Cluster() != "" {
			clusters = append(clusters, key.Cluster())
		}
	}
	slices.Sort(clusters)
	s.clusters = map[string]*swept{}
	for _, name := range slices.Compact(clusters) {
		if c, due := s.cluster(in.deployment, name); due {
			c.Edited = c.Edited || slices.Contains(orphans, name)
			s.clusters[name] = c
		}
	}
	return s
}

// cluster reports false for one that is finished.
func (s survey) cluster(deployment names.Deployment, name string) (_ *swept, due bool) {
	status := store.Decode[statusItem](s.items, store.StatusKey(name))
	source, accepted := s.specs[name], s.accepted[name].Text
	unlisted := source.Text == "" && s.moreSpecs
	if s.specsErr == nil && status.Finished && (unlisted || source.Text != "" && source.Equal(status.Seen)) {
		return nil, false
	}
	effective, _ := parseSpec(accepted, store.Revision{})
	records := decodeRecords(s.items, name)
	c := sweep.Cluster{
		Name: name, Pools: len(effective.External), HookWaiting: records.Busy(), Hooks: records.OpenHooks(deployment),
		Checked: status.Checked, InFlight: status.InFlight,
		Edited:       s.specsErr == nil && !unlisted && !source.Equal(status.Seen) && (source.Text != accepted || !status.Checked.IsZero()),
		AlarmInDoubt: status.alarmInDoubt(),
		Incomplete:   !status.Checked.IsZero() && (status.BalancersUnsettled || len(status.Balancers) < len(effective.LoadBalancers)),
	}
	for _, b := range effective.LoadBalancers {
		c.Pools += len(b.Listeners)
	}
	if s.specsErr == nil && accepted == "" && source.Text != "" {
		next, _ := parseEdit(source, accepted)
		c.Retired = next.ending()
	}
	if effective.valid && s.fleet != nil {
		var held bool
		c.Fingerprint, held = s.fleet.Glance(effective.Nodes)
		c.NodesChanged = status.Fingerprint != "" && c.Fingerprint != status.Fingerprint
		// A cluster that only events have got to has no fingerprint, without which a lost one would go unseen.
		c.InFlight = c.InFlight || status.Fingerprint == ""
		c.Hooks = s.fleet.WaitingHooks(deployment, effective.Nodes, records)
		// With no change in sight, a record of a wait still earns a look: the survey may be too old to show a wait that has just begun.
		c.HookWaiting = held || len(c.Hooks) > 0 || c.HookWaiting && !c.NodesChanged
	}
	if effective.State == spec.Frozen {
		c.Hooks = nil
	}
	c.Drains.End, c.Drains.Only = records.NextDrainEnd(c.Hooks, effective.Nodes)
	return &swept{
		Cluster: c, status: status, subject: activity.Cluster{Name: name, SpecVersion: status.Spec.Version},
		loneNodes: len(effective.Nodes.InstanceIDs)+len(effective.Nodes.InstanceTags) > 0,
	}, true
}

// findings are about the size of the deployment.
func (s survey) findings(deployment names.Deployment) (findings []finding.Finding) {
	id, live := resource.Deployment.Named(string(deployment)), 0
	for _, c := range s.clusters {
		if !c.Retired {
			live++
		}
	}
	if live > maxClusters {
		findings = append(findings, finding.New(finding.TooManyClusters, id, "it has more than %d clusters, so drift may stand for over 15 minutes", maxClusters))
	}
	if s.moreSpecs {
		findings = append(findings, finding.New(finding.TooManySpecs, id,
			"it has more than %d specs, and a sweep lists no more; if its event is lost, an edit waits for its cluster's turn and a new spec may go unseen", maxSpecs))
	}
	return findings
}

// orphanedLedgers lists the clusters that have a ledger and no accepted spec. The table
// remembers them too, so the ledgers are listed only if it seems to be down or emptied.
func (in *invocation) orphanedLedgers(ctx context.Context, accepted map[string]store.Parameter, items store.Items) (clusters []string) {
	hasStatus := func(cluster string) bool { _, has := items[store.StatusKey(cluster)]; return has }
	if accepted == nil || slices.ContainsFunc(slices.Collect(maps.Keys(accepted)), hasStatus) {
		return nil
	}
	ledgers, err := in.store.List(ctx, names.Ledgers)
	if err != nil {
		in.log.Warn("the ledgers could not be listed", "error", awsclient.Explain(err))
	}
	for cluster := range ledgers {
		if accepted[cluster].Text == "" && !hasStatus(cluster) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}
