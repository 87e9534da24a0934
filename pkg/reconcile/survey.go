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
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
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
	jobs      []job
}

// job is a cluster as a sweep first sees it.
type job struct {
	cluster     string
	before      statusItem
	fingerprint string
	// The changes are since the cluster's status was last stored.
	hookWaiting, nodesChanged, specEdited bool
	// editWaiting means that a visit may begin with a forecast, which can take all its time.
	editWaiting bool
	// hooks are those to keep alive. For drainEnd and onlyDrains, see node.Records.NextDrainEnd.
	hooks      []plan.LifecycleAction
	drainEnd   time.Time
	onlyDrains bool
	// retired means that the cluster was released or torn down, and lacks only a status that says so.
	retired   bool
	loneNodes bool
	// balancers is how many the spec has, and pools about how many target groups a look must read.
	balancers, pools int
}

func (j job) subject() activity.Cluster {
	return activity.Cluster{Name: j.cluster, SpecVersion: j.before.Spec.Version}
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
	for _, cluster := range slices.Compact(clusters) {
		if j, due := s.jobFor(in.deployment, cluster); due {
			j.specEdited = j.specEdited || slices.Contains(orphans, cluster)
			s.jobs = append(s.jobs, j)
		}
	}
	s.jobs = rotated(s.jobs, time.Now())
	return s
}

// jobFor reports false for a cluster that is finished.
func (s survey) jobFor(deployment names.Deployment, cluster string) (j job, due bool) {
	j = job{cluster: cluster, before: store.Decode[statusItem](s.items, store.StatusKey(cluster))}
	source, accepted := s.specs[cluster], s.accepted[cluster].Text
	unlisted := source.Text == "" && s.moreSpecs
	if s.specsErr == nil && j.before.Finished && (unlisted || source.Text != "" && source.Equal(j.before.Seen)) {
		return j, false
	}
	j.specEdited = s.specsErr == nil && !unlisted && !source.Equal(j.before.Seen) && (source.Text != accepted || !j.before.Checked.IsZero())
	j.editWaiting = accepted != "" && source.Text != accepted
	if s.specsErr == nil && accepted == "" && source.Text != "" {
		next, _ := parseEdit(source, accepted)
		j.retired = next.ending()
	}
	records := decodeRecords(s.items, cluster)
	j.hookWaiting, j.hooks = records.Busy(), records.OpenHooks(deployment)
	effective, _ := parseSpec(accepted, store.Revision{})
	j.balancers, j.pools = len(effective.LoadBalancers), len(effective.External)
	for _, b := range effective.LoadBalancers {
		j.pools += len(b.Listeners)
	}
	j.loneNodes = len(effective.Nodes.InstanceIDs)+len(effective.Nodes.InstanceTags) > 0
	if effective.valid && s.fleet != nil {
		var held bool
		j.fingerprint, held = s.fleet.Glance(effective.Nodes)
		j.nodesChanged = j.before.Fingerprint != "" && j.fingerprint != j.before.Fingerprint
		j.hooks = s.fleet.WaitingHooks(deployment, effective.Nodes, records)
		// With no change in sight, a record of a wait still earns a look: the survey may be too old to show a wait that has just begun.
		j.hookWaiting = held || len(j.hooks) > 0 || j.hookWaiting && !j.nodesChanged
	}
	if effective.State == spec.Frozen {
		j.hooks = nil
	}
	j.drainEnd, j.onlyDrains = records.NextDrainEnd(j.hooks, effective.Nodes)
	return j, true
}

// findings are about the size of the deployment.
func (s survey) findings(deployment names.Deployment) (findings []finding.Finding) {
	id, live := resource.Deployment.Named(string(deployment)).String(), 0
	for _, j := range s.jobs {
		if !j.retired {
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
