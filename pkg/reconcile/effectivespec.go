package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

// effectiveSpec is the spec that a pass follows: the last one that was accepted.
type effectiveSpec struct {
	spec.Spec
	revision store.Revision
	warnings []spec.Problem
	// valid is false if there is no spec to follow. Spec then holds only the default bounds.
	valid bool
}

// parseSpec opens a spec that has been accepted.
func parseSpec(text string, revision store.Revision) (effectiveSpec, error) {
	s, warnings, err := spec.ParseAccepted([]byte(text))
	if err != nil {
		return effectiveSpec{Spec: spec.Spec{Nodes: spec.DefaultNodes()}}, err
	}
	return effectiveSpec{Spec: s, revision: revision, warnings: warnings, valid: true}, nil
}

// parseEdit reads a stored spec that would replace the accepted text.
func parseEdit(p store.Parameter, accepted string) (effectiveSpec, error) {
	if err := CheckSpec(p, accepted); err != nil {
		return effectiveSpec{}, err
	}
	return parseSpec(p.Text, p.Revision)
}

// CheckSpec says why a pass would refuse a stored spec in place of the accepted text. An error is of type spec.Problems.
func CheckSpec(p store.Parameter, accepted string) error {
	if p.Encrypted { // the parser's errors would be about ciphertext
		return spec.Problems{{Message: "the parameter is a SecureString, which Fairlead does not decrypt; store the spec as a String"}}
	}
	_, _, err := spec.ParseEdit([]byte(p.Text), []byte(accepted))
	return err
}

// redacted is a parser's error as it may be logged or published.
func redacted(err error) error {
	problems, _ := errors.AsType[spec.Problems](err)
	return problems.Redacted()
}

// ending reports whether the spec asks Fairlead to be done with the cluster.
func (r effectiveSpec) ending() bool { return r.State == spec.Absent || r.State == spec.Released }

// nothingStored reports whether the cluster has no spec, and no sign of ever having had one.
func (r *clusterState) nothingStored() bool {
	return r.parametersErr == nil && r.source.Text+r.accepted.Text+r.ledgerText == ""
}

// alreadyFinished reports whether the cluster was released or torn down, and its spec has not been stored since.
// A late event must not start on it again: after a failed read, it would put the hooks back.
func (r *clusterState) alreadyFinished() bool {
	if r.parametersErr != nil || r.accepted.Text+r.ledgerText != "" {
		return false
	}
	last := r.lastStatus()
	return last.Finished && !r.source.Modified.After(last.Seen.Modified)
}

// specLost reports whether a spec was once accepted, and can no longer be followed.
func (p *pass) specLost() bool {
	return !p.spec.valid && (p.accepted.Text != "" || p.ledgerText != "")
}

// pendingSpec is the stored spec if it should replace the accepted one. A read
// can be stale, so a write that is older than the accepted one is refused.
func (r *clusterState) pendingSpec() (next effectiveSpec, findings []finding.Finding) {
	id := r.parameterID(names.Specs)
	switch {
	case r.parametersErr != nil || r.source.Modified.Before(r.ledger.Spec.Modified) && r.source.Text != "":
	case r.source.Text == "" && r.accepted.Text == "": // which is spec-unusable
	case r.source.Text == "":
		findings = append(findings, finding.New(finding.SpecMissing, id, "it has been deleted, and the last accepted spec stays in effect"))
	case r.source.Text != r.accepted.Text || !r.source.Equal(r.ledger.Spec):
		if f, held := r.held(); held {
			return next, []finding.Finding{f}
		}
		var err error
		if next, err = parseEdit(r.source, r.accepted.Text); err != nil {
			findings = append(findings, finding.New(finding.SpecInvalid, id, "version %d: %s", r.source.Version, redacted(err)))
		}
	}
	return next, findings
}

// accept puts the stored spec into effect, if it is valid and not held. It needs the lease.
func (p *pass) accept(ctx context.Context) {
	next, _ := p.pendingSpec()
	switch {
	case !next.valid, !p.mayAccept(ctx, next):
	case next.ending() && p.accepted.Text+p.ledgerText == "":
		p.spec = next // nothing is left to accept it for, unless this pass finds something
	default:
		hasRecords := slices.ContainsFunc(next.LoadBalancers, func(b spec.LoadBalancer) bool { return len(b.DNS) > 0 })
		if p.accepted.Text == "" && hasRecords { // a first spec is never held, but one of its records may need the approval
			p.loadApproval(ctx, p.store)
		}
		stamped := p.ledger
		stamped.Spec, stamped.Previous, stamped.Held = next.revision, previousSpec{}, heldEdit{}
		if p.spec.valid && p.accepted.Text != p.source.Text {
			stamped.Previous = previousSpec{p.spec.revision, digestOf(p.accepted.Text)}
		}
		_, err := p.saveLedger(ctx, stamped)
		if err == nil && p.accepted.Text != p.source.Text {
			_, err = p.store.Put(ctx, p.path(names.Accepted), p.source.Text)
		}
		if err != nil {
			p.storeFailed(p.parameterID(names.Accepted), err)
			return
		}
		p.spec, p.accepted.Text = next, p.source.Text
		p.recorder.Record(activity.SpecAccepted{Cluster: p.subject(), Resource: p.parameterID(names.Specs)})
	}
}

func (p *pass) specFindings() []finding.Finding {
	id := p.parameterID(names.Specs)
	_, findings := p.pendingSpec()
	findings = append(findings, p.unjudged...)
	if p.approvalErr != nil {
		findings = append(findings, readFinding(p.parameterID(names.Approved), p.approvalErr))
	}
	for _, warning := range p.spec.warnings {
		findings = append(findings, finding.New(finding.SpecWarning, id, "%s", warning))
	}
	switch {
	case !p.specLost():
	case p.accepted.Text == "":
		findings = append(findings, finding.New(finding.SpecUnusable, p.parameterID(names.Accepted), "it is gone, but the cluster's ledger is not").
			WithRemedy("store the spec again; no node joins or drains until then. To have the cluster forgotten as it is, delete its hooks and %s", p.path(names.Ledgers)))
	default:
		_, err := parseSpec(p.accepted.Text, store.Revision{})
		findings = append(findings, finding.New(finding.SpecUnusable, p.parameterID(names.Accepted), "this release can't read it: %s", redacted(err)))
	}
	if p.parametersErr != nil {
		findings = append(findings, readFinding(id, p.parametersErr))
	}
	if p.ledgerErr != nil {
		findings = append(findings, finding.New(finding.ReadFailed, p.parameterID(names.Ledgers), "%s", p.ledgerErr).
			WithRemedy("restore it from its history; or delete it, and what earlier specs dropped is forgotten"))
	}
	return findings
}
