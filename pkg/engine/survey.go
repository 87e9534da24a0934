package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/store"
)

// inFlightLead is how much sooner a cluster with work in flight is due. It is
// finite, so that clusters that are stuck can't starve the quiet ones.
const inFlightLead = 10 * time.Minute

// job is a cluster as a sweep first sees it.
type job struct {
	cluster     string
	before      stored
	fingerprint string
	// held means that a hook is waiting, moved that a node's state has changed, and edited that the spec has.
	held, moved, edited bool
	// pools is about how many target groups a look must read.
	pools int
}

func (j job) rank() int {
	switch {
	case j.edited:
		return 0
	case j.moved:
		return 1
	}
	return 2
}

func (j job) due() time.Time {
	if j.before.InFlight {
		return j.before.Checked.Add(-inFlightLead)
	}
	return j.before.Checked
}

func (e *Engine) listSpecs(ctx context.Context) (specs, accepted map[string]store.Parameter, err error) {
	var wg sync.WaitGroup
	var acceptedErr error
	wg.Go(func() { accepted, acceptedErr = e.store.List(ctx, names.Accepted) })
	specs, err = e.store.List(ctx, names.Specs)
	wg.Wait()
	return specs, accepted, errors.Join(err, acceptedErr)
}

// survey lists the clusters in the order in which to visit them, without any
// ELB call. If the specs can't be listed, it goes by what the table knows.
func (in *invocation) survey(ctx context.Context) (jobs []job, specsErr error) {
	var wg sync.WaitGroup
	var items store.Items
	var fleet *member.Fleet
	wg.Go(func() { items, _ = in.store.Scan(ctx) }) // each pass reports a table that is down
	wg.Go(func() {
		groups, instances, err := in.cloud.Fleet(ctx, map[string]string{names.TagAllow: string(in.deployment)})
		if err != nil {
			in.log.Warn("the nodes could not be surveyed", "error", cloud.Explain(err))
			return
		}
		fleet = new(member.NewFleet(in.deployment, groups, instances))
	})
	specs, accepted, specsErr := in.listSpecs(ctx)
	wg.Wait()
	clusters := slices.Concat(slices.Collect(maps.Keys(specs)), slices.Collect(maps.Keys(accepted)))
	for key := range items {
		if key.Cluster() != "" {
			clusters = append(clusters, key.Cluster())
		}
	}
	slices.Sort(clusters)
	for _, cluster := range slices.Compact(clusters) {
		j := job{cluster: cluster, before: store.Decode[stored](items, store.StatusKey(cluster))}
		source := specs[cluster]
		if specsErr == nil && j.before.Finished && source.Text != "" && source.Equal(j.before.Seen) {
			continue
		}
		j.edited = specsErr == nil && !source.Equal(j.before.Seen) && (source.Text != accepted[cluster].Text || !j.before.Checked.IsZero())
		j.held = slices.ContainsFunc(notes(items, cluster, time.Now()), member.Note.AboutHook)
		if r, _ := parse(accepted[cluster].Text, store.Revision{}); r.valid {
			j.pools = len(r.External)
			for _, b := range r.LoadBalancers {
				j.pools += len(b.Listeners)
			}
			if fleet != nil {
				var held bool
				j.fingerprint, held = fleet.Glance(r.Nodes)
				j.moved = !j.before.Checked.IsZero() && j.fingerprint != j.before.Fingerprint
				j.held = held || j.held && !j.moved
			}
		}
		jobs = append(jobs, j)
	}
	order(jobs, time.Now())
	return jobs, specsErr
}

// order puts edited specs first, then changed nodes, then whatever has been due the longest.
// With the table down all are equal, so each minute starts at another place.
func order(jobs []job, now time.Time) {
	if len(jobs) > 0 {
		start := int(now.Unix()/60*batchSize) % len(jobs)
		copy(jobs, slices.Concat(jobs[start:], jobs[:start]))
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.due().Compare(b.due())) })
}
