package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/pkg/sweep"
)

// ErrNoSpec is a cluster that has neither a spec nor an accepted one.
var ErrNoSpec = errors.New("the cluster has no spec")

// Pass runs one pass over a cluster as reconcile would, under its lease.
func (e *Engine) Pass(ctx context.Context, cluster string) (Status, error) {
	in, ctx, done := e.invoke(ctx, events.Reconcile)
	defer done()
	s, err := in.passWhenFree(ctx, cluster)
	return s.Status, err
}

// Paced returns a context whose ELB calls, like a sweep's, keep to a third of the account's rate.
func Paced(ctx context.Context) context.Context { return awsclient.Paced(ctx, sweep.NewPace()) }

// Preview is what a pass would see and do now.
type Preview struct {
	// Input holds the spec and both snapshots.
	Input balancer.Input
	// Previous is the accepted spec, or nil.
	Previous  *spec.Spec
	Changes   []plan.Change
	Waiting   []plan.Wait
	Findings  []finding.Finding
	Balancers []balancer.Summary
	// Status is what the pass would store before it acted.
	Status Status
	// LostMajority says how etcd has lost its majority, if it has.
	LostMajority string
	// Failures are the reads that failed. The table's is not among them: a preview can do without it.
	Failures []awsclient.Failure
}

// Preview plans a cluster and writes nothing. With no text it uses the spec that would rule.
func (e *Engine) Preview(ctx context.Context, cluster string, text []byte) (Preview, error) {
	p := (&invocation{Engine: e}).newPass(e.load(ctx, cluster)[0])
	if err := errors.Join(p.parametersErr, p.ledgerErr); err != nil {
		return Preview{}, err
	}
	var err error
	switch next, _ := p.pendingSpec(); {
	case text != nil:
		if string(text) != p.source.Text { // the same text is not stored again, so what was tried under it is not tried again
			p.source = store.Parameter{Text: string(text), Revision: store.Revision{Modified: time.Now()}}
		}
		p.spec, err = parseEdit(p.source, p.accepted.Text)
	case next.valid:
		p.spec = next
	case !p.spec.valid && p.source.Text == "":
		err = ErrNoSpec
	case !p.spec.valid:
		err = CheckSpec(p.source, p.accepted.Text)
	}
	if err != nil {
		return Preview{}, err
	}
	l := p.lookAhead(ctx)
	p.tableErr = nil
	status := p.status(l)
	preview := Preview{Input: l.input, Previous: p.acceptedSpec(), Waiting: status.Waiting, Findings: status.Findings, Balancers: status.Balancers, Failures: l.failures}
	verdict := p.judge(l)
	status.Verdict, status.VerdictReason = verdict.Verdict, verdict.Reason
	preview.Status = status.Status
	preview.LostMajority = p.servingInput(l).LostMajority()
	for _, a := range l.actions() {
		preview.Changes = append(preview.Changes, a.Change())
	}
	return preview, nil
}
