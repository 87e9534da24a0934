package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

// Specs are the copies of one cluster's spec in Parameter Store.
type Specs struct {
	Cluster string
	// Stored is what an operator last wrote, and Accepted is the last valid spec that a pass put into effect.
	Stored, Accepted store.Parameter
	// Effective is the spec that the next pass will follow, and Text is its text. Text is nil if there is no such spec.
	Effective spec.Spec
	Text      []byte
	// Approved means that Stored differs from Accepted and has been approved. Held is set if it waits for that.
	Approved bool
	Held     *finding.Finding
}

// Specs reads the specs of some clusters, or of every cluster if none is named. It does not use the table.
func (e *Engine) Specs(ctx context.Context, clusters ...string) ([]Specs, error) {
	if len(clusters) == 0 {
		var err error
		if clusters, err = e.listClusters(ctx); err != nil {
			return nil, err
		}
	}
	var all []Specs
	for _, state := range e.loadParameters(ctx, clusters...) {
		if state.parametersErr != nil {
			return nil, state.parametersErr
		}
		specs := Specs{Cluster: state.Name, Stored: state.source, Accepted: state.accepted, Approved: state.approved()}
		if f, held := state.held(); held {
			specs.Held = &f
		}
		if next, _ := state.pendingSpec(); next.valid {
			specs.Effective, specs.Text = next.Spec, []byte(state.source.Text)
		} else if accepted, err := parseSpec(state.accepted.Text, state.ledger.Spec); err == nil {
			specs.Effective, specs.Text = accepted.Spec, []byte(state.accepted.Text)
		}
		all = append(all, specs)
	}
	return all, nil
}

// listClusters names, in order, each cluster that has a stored spec, an accepted one or a ledger.
func (e *Engine) listClusters(ctx context.Context) ([]string, error) {
	specs, accepted, err := e.listSpecs(ctx)
	if err != nil {
		return nil, err
	}
	ledgers, err := e.store.List(ctx, names.Ledgers)
	maps.Copy(specs, accepted)
	maps.Copy(specs, ledgers)
	return slices.Sorted(maps.Keys(specs)), err
}
