package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/adopt"
	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

// applied is the result of every command that stores a spec.
type applied struct {
	Plan   planReport         `json:"plan"`
	Tagged []resource.Tagging `json:"tagged"`
	// Version is the parameter's, and Stored says whether this run wrote it.
	Version int64 `json:"version"`
	Stored  bool  `json:"stored"`
	// Approved says whether this run approved the spec's cuts.
	Approved bool           `json:"approved"`
	Outcome  follow.Outcome `json:"outcome"`
	// Status is the last one that was read, if the spec was followed.
	Status *reconcile.Status `json:"status,omitempty"`

	revision store.Revision
}

// edit is a spec to store, and how to put it to the operator.
type edit struct {
	following
	seen     storedSpecs
	text     []byte
	question string
	// alwaysAsk asks even if there is nothing to write.
	alwaysAsk bool
	// check may refuse the plan, after it is shown and before the question.
	check func(planReport) error
}

func (e edit) rewrites() bool { return e.text != nil && string(e.text) != e.seen.source.Text }

// needsApproval reports whether the functions would hold the spec that this run leaves stored, or leave one of its records unmoved.
func (e edit) needsApproval(p planReport) bool {
	return len(p.Held) > 0 && (e.rewrites() || !e.seen.approved) || len(p.Takeovers) > 0
}

// needsAnswer reports whether carrying out the plan would have this run write anything.
func (e edit) needsAnswer(p planReport) bool {
	return e.alwaysAsk || e.rewrites() || len(p.consent) > 0 || e.local && !p.empty()
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply [CLUSTER] -f FILE", Short: "Show the plan, ask, store the spec, and follow it",
		Long: "Checks the spec, shows the plan and asks. Then it sets the consent tag where it\n" +
			"is missing, stores the spec as typed, and follows it until it has converged or\n" +
			"only a long hold is left.",
		Example: "  fairlead apply prod -f prod.yaml\n  fairlead apply -f clusters/ --no-cuts --yes\n" +
			"  fairlead apply prod --local    # do the work here while Lambda is down",
	}
	how, limits := followFlags(cmd), limitFlags(cmd)
	a.approveFlag(cmd)
	one := func(ctx context.Context, t target, file specFile) error {
		if file.text == nil && !how.local {
			return misuse(cmd, "-f FILE is missing; only --local can do without it")
		}
		stored, err := t.specs(ctx)
		if err != nil {
			return err
		}
		return t.conclude(t.apply(ctx, edit{following: *how, seen: stored, text: file.text, check: limits.check, question: "Apply this to cluster " + t.cluster.Name + "?"}))
	}
	return a.onClusterOrFleet(cmd, "the spec to store", one, func(ctx context.Context, f fleet) error { return f.apply(ctx, *how, limits) })
}

// apply has an Outcome once the spec is in Parameter Store, even if it then fails.
func (t target) apply(ctx context.Context, e edit) (r applied, err error) {
	p, err := t.plan(ctx, e.seen, e.text, true)
	if err != nil {
		return r, err
	}
	before, err := t.statusesBefore(ctx, e.following, t.cluster.Name)
	if err != nil {
		return r, err
	}
	p.print(t.report())
	if err := cmp.Or(p.refusal(e, before[0]), e.check(p)); err != nil {
		return r, err
	}
	if e.needsAnswer(p) {
		if err := t.confirm(ctx, "%s", e.question); err != nil {
			return r, err
		}
	}
	if e.needsApproval(p) {
		if err := t.confirmCuts(ctx, "cluster "+t.cluster.Name, p); err != nil {
			return r, err
		}
	}
	if r, err = t.storeSpec(ctx, e, p); err != nil {
		return r, err
	}
	poll, err := t.startFollowing(e.following, before[0], &r)
	if poll != nil {
		err = t.await(ctx, e.timeout, e.interval(), poll)
	}
	return r, err
}

// statusesBefore finds a mistyped deployment before anything is written. A run
// that follows nothing can do with a table that exists and can't be read.
func (c *account) statusesBefore(ctx context.Context, how following, clusters ...string) ([]reconcile.Status, error) {
	all, err := c.statuses(ctx, clusters...)
	if err != nil && how.noWait && !how.local && !store.NoTable(err) {
		return make([]reconcile.Status, len(clusters)), nil
	}
	return all, err
}

// refusal says why nothing may be written, whatever the flags.
func (p planReport) refusal(e edit, before reconcile.Status) error {
	if f, refused := p.forecast.Refusal(before.Findings); refused && (e.rewrites() || len(p.consent) > 0) {
		return fmt.Errorf("nothing was written for cluster %s: %s: %s: %s\ncheck the cluster's name; %s", p.Cluster, f.Code, f.Resource, f.Cause, f.Remedy)
	}
	return p.consentErr
}

// storeSpec sets the plan's consent tags, approves its cuts, and then stores the spec.
func (t target) storeSpec(ctx context.Context, e edit, p planReport) (r applied, err error) {
	r = applied{Plan: p, Version: e.seen.source.Version, Tagged: list(p.consent), revision: e.seen.source.Revision}
	if err := t.tag(ctx, p.consent, t.report()); err != nil {
		return r, err
	}
	if len(p.consent) > 0 {
		t.awaitConsent(ctx, e.text)
	}
	if r.Approved = e.needsApproval(p); r.Approved { // first, so that the spec is never held
		if err := t.writeApproval(ctx, cmp.Or(string(e.text), e.seen.source.Text)); err != nil {
			return r, err
		}
	}
	if e.rewrites() {
		if r.revision, err = t.write(ctx, r.revision, e.text); err != nil {
			return r, err
		}
		t.report().Line("Stored version %d at %s.", r.revision.Version, t.path(names.Specs))
	}
	r.Version, r.Stored, r.Outcome = r.revision.Version, e.rewrites(), follow.NotFollowed
	return r, nil
}

// awaitConsent gives reads a moment to show new tags. A pass that missed them would report consent-missing, which pages.
func (t target) awaitConsent(ctx context.Context, text []byte) {
	for range 10 {
		preview, err := t.preview(ctx, text)
		if missing, _ := adopt.ConsentTags(preview.Input); err != nil || len(missing) == 0 {
			return
		}
		time.Sleep(pollEvery)
	}
}

// startFollowing returns the poll that follows a stored spec and fills in how that ended. It is nil if there is nothing to wait for.
func (t target) startFollowing(how following, before reconcile.Status, r *applied) (poll pollFunc, err error) {
	switch {
	case !how.local && !r.Stored && r.Plan.empty() && !r.Plan.ending:
		r.Outcome, err = follow.Settled(r.Plan.Findings)
	case how.local || !how.noWait:
		poll = t.follower(how, follow.Goal{Revision: r.revision, After: before.Checked, Ending: r.Plan.ending, Approved: r.Approved}, r)
	}
	return poll, err
}

// conclude prints how an apply ended, and passes its error on.
func (t target) conclude(r applied, err error) error {
	if r.Outcome == "" {
		return err
	}
	if !t.json() {
		if r.Status != nil && !r.Status.Checked.IsZero() && r.Outcome != follow.Finished {
			t.out.Line("")
			printStatus(t.out, roll.View{Status: *r.Status, Now: time.Now()})
			t.out.Line("")
		}
		switch {
		case r.Outcome == follow.Converged:
			t.out.Paint(term.Green, "Cluster %s has converged.", t.cluster.Name)
		case r.Outcome == follow.Finished:
			t.out.Paint(term.Green, "Cluster %s is %s, and no longer Fairlead's.", t.cluster.Name, r.Status.State)
		case r.Outcome == follow.Holding && r.Status != nil:
			t.out.Line("Only a long hold is left, which the sweep sees through. To check on it: %s", t.command("status"))
		}
	}
	return cmp.Or(emit(t.app, r), err)
}
