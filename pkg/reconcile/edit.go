package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

// mostListed bounds each list in a held edit's cause, which is kept in the ledger.
const mostListed = 5

// heldEdit is a write of the spec that was found to cut traffic. It is not forecast again: while no node
// is healthy nothing can be cut, so a later forecast could let it through in the middle of an outage.
type heldEdit struct {
	store.Revision
	Cause string `json:"cause"`
}

func (r *clusterState) approved() bool {
	return strings.EqualFold(strings.TrimSpace(r.approval.Text), names.Approval(r.source.Text))
}

// approvedAt is when the spec that the pass follows was approved, or zero.
func (p *pass) approvedAt() time.Time {
	if p.approved() && p.spec.revision.Equal(p.source.Revision) {
		return p.approval.Modified
	}
	return time.Time{}
}

// held returns the finding for a stored spec that waits for approval.
func (r *clusterState) held() (finding.Finding, bool) {
	f := finding.New(finding.EditHeld, r.parameterID(names.Specs), "version %d is not in effect, because it cuts traffic: %s", r.source.Version, r.ledger.Held.Cause).
		WithRemedy("if that is meant, run: %s; otherwise correct the spec, or run: %s", r.Command("approve"), r.Command("rollback"))
	return f, r.ledger.Held.Cause != "" && r.ledger.Held.Equal(r.source.Revision) && !r.approved()
}

// mayAccept forecasts an edit, and holds it if it cuts traffic. If a read fails, the edit waits for a later pass.
func (p *pass) mayAccept(ctx context.Context, next effectiveSpec) bool {
	if p.approved() || forecast.NeverHeld(p.acceptedSpec(), next.Spec) {
		return true
	}
	trial, start := p.newPass(p.clusterState), time.Now()
	trial.spec, trial.leased, trial.judgingEdit = next, true, true
	trial.attributes = trial.loadAttributes()
	l := trial.lookAhead(ctx)
	f, failures := forecast.Forecast{}, l.failures
	if len(failures) == 0 {
		f, failures = p.Forecast(ctx, forecast.Input{Input: l.input, Previous: p.acceptedSpec()})
	}
	trial.saveAttributes(ctx, l, start)
	p.progressed = trial.progressed
	if len(failures) > 0 {
		p.unjudged = append(readFindings(failures), finding.New(finding.ReadFailed, p.parameterID(names.Specs), "version %d waits until its effect can be forecast", p.source.Version).
			WithRemedy("it is tried again each sweep; to accept it unchecked, run: %s", p.Command("approve")))
		return false
	}
	if len(f.Held) == 0 {
		return true
	}
	stamped := p.ledger
	stamped.Held = heldEdit{next.revision, describeHeld(f)}
	if _, err := p.saveLedger(ctx, stamped); err != nil {
		p.storeFailed(p.parameterID(names.Ledgers), err)
	}
	return false
}

func describeHeld(f forecast.Forecast) string {
	var cuts []string
	for _, h := range f.Held {
		cuts = append(cuts, h.String())
	}
	cause := strings.Join(shortened(cuts), "; ")
	if len(f.StillAdmitted) > 0 {
		cause += ". Meanwhile these are still admitted: " + strings.Join(shortened(f.StillAdmitted), ", ")
	}
	return cause
}

func shortened(list []string) []string {
	if len(list) <= mostListed {
		return list
	}
	return append(slices.Clone(list[:mostListed]), fmt.Sprintf("and %d more", len(list)-mostListed))
}

// acceptedSpec is nil if no spec is in effect.
func (r *clusterState) acceptedSpec() *spec.Spec {
	if accepted, err := parseSpec(r.accepted.Text, store.Revision{}); err == nil {
		return &accepted.Spec
	}
	return nil
}

// lookAhead reads what a forecast of the pass's spec needs, and writes nothing. It leaves the pass unfit for anything else.
func (p *pass) lookAhead(ctx context.Context) (l look) {
	p.forecasting = true
	// A plan may add to the ledger something that only the next look reads.
	for range 3 {
		query := p.input().Query()
		cat := p.cloud.Catalog(ctx, query)
		cat.UseCache(p.attributes)
		l = p.lookAtBalancers(ctx, cat, p.lookAtMembers(ctx, cat, true))
		p.ledger = p.nextLedger(l)
		if len(p.input().Query().Pools) <= len(query.Pools) {
			break
		}
	}
	return l
}

// Forecast makes a forecast, with the costly reads that it turns out to need.
func (e *Engine) Forecast(ctx context.Context, in forecast.Input) (forecast.Forecast, []awsclient.Failure) {
	for {
		f := forecast.Make(in)
		if f.Needs == nil {
			return f, nil
		}
		if _, failures := e.cloud.Supply(ctx, &in.Snapshot, *f.Needs); len(failures) > 0 {
			return forecast.Forecast{}, failures
		}
	}
}
