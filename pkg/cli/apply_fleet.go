package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
)

type fleetApplied struct {
	Clusters []applied `json:"clusters"`
}

// apply plans and checks every cluster before it stores any spec. One that is then blocked does not stop the others.
func (f fleet) apply(ctx context.Context, how following, limits *planLimits) error {
	var clusters []string
	var edits []edit
	for _, m := range f.members {
		clusters, edits = append(clusters, m.cluster.Name), append(edits, edit{following: how, seen: m.stored, text: m.text})
	}
	plans, err := f.plan(ctx)
	if err != nil {
		return err
	}
	before, err := f.statusesBefore(ctx, how, clusters...)
	if err != nil {
		return err
	}
	writing, refusals := 0, []error{checkFleet(plans, limits.check)}
	var cutting []string
	for i, p := range plans {
		if edits[i].needsApproval(p) {
			cutting = append(cutting, p.Cluster)
		}
		if refusals = append(refusals, p.refusal(edits[i], before[i])); edits[i].needsAnswer(p) {
			writing++
		}
	}
	if err := errors.Join(refusals...); err != nil {
		return fmt.Errorf("no spec was stored:\n%w", err)
	}
	if writing > 0 {
		if err := f.confirm(ctx, "Apply this to %s?", term.Count(writing, "cluster")); err != nil {
			return err
		}
	}
	if len(cutting) > 0 {
		if err := f.confirmCuts(ctx, strings.Join(cutting, ", "), plans...); err != nil {
			return err
		}
	}
	results, errs, polls := make([]applied, len(plans)), make([]error, len(plans)), make([]pollFunc, len(plans))
	for i, m := range f.members {
		if results[i], errs[i] = m.storeSpec(ctx, edits[i], plans[i]); errs[i] != nil {
			results[i].Outcome = follow.NotStored
		}
	}
	for i, m := range f.members {
		if errs[i] == nil {
			polls[i], errs[i] = m.startFollowing(how, before[i], &results[i])
		}
	}
	f.awaitAll(ctx, how, polls, errs)
	return f.conclude(results, errs)
}

// awaitAll polls each unfinished cluster in turn, and fills in its error. With --local a poll is
// the pass that does the work, so to wait for one cluster at a time would hold up the rest.
func (f fleet) awaitAll(ctx context.Context, how following, polls []pollFunc, errs []error) {
	f.severalClusters = true
	for i, poll := range polls {
		if poll != nil {
			polls[i] = retrying(poll)
		}
	}
	waitingFor := make([]string, len(polls))
	err := f.err.Await(ctx, how.timeout, how.interval(), func(ctx context.Context) (all term.Progress, _ error) {
		var unfinished []string
		for i, poll := range polls {
			if poll == nil {
				continue
			}
			cluster := f.members[i].cluster.Name
			progress, err := poll(ctx)
			for _, fact := range progress.Facts {
				all.Facts = append(all.Facts, cluster+": "+fact)
			}
			if progress.Done || err != nil {
				polls[i], errs[i] = nil, err
			} else {
				unfinished, waitingFor[i] = append(unfinished, cluster), progress.WaitingFor
			}
		}
		all.Done, all.WaitingFor = len(unfinished) == 0, strings.Join(unfinished, ", ")
		return all, nil
	})
	for i, poll := range polls {
		switch {
		case poll == nil:
		case ctx.Err() != nil:
			errs[i] = err
		default:
			errs[i] = fmt.Errorf("gave up after %s, still waiting for %s", term.Roughly(how.timeout), waitingFor[i])
		}
	}
}

// conclude prints a line for each cluster, and joins their errors.
func (f fleet) conclude(results []applied, errs []error) error {
	rows := []term.Row{term.NewRow(term.Bold, "CLUSTER", "VERSION", "STORED", "OUTCOME")}
	for i, r := range results {
		colour := term.Plain
		if errs[i] != nil {
			colour, errs[i] = term.Red, fmt.Errorf("cluster %s: %w", r.Plan.Cluster, errs[i])
		}
		rows = append(rows, term.NewRow(colour, r.Plan.Cluster, fmt.Sprint(r.Version), map[bool]string{true: "now", false: "-"}[r.Stored], string(r.Outcome)))
	}
	f.report().Line("")
	f.report().Table("", rows)
	return cmp.Or(emit(f.app, fleetApplied{results}), errors.Join(errs...))
}
