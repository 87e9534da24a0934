package member

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/steps"
)

// Ledger lists what a cluster has touched of other people's. It is stored
// before the touch, so that what a later spec drops can still be found.
type Ledger struct {
	// Groups have, or are about to have, the cluster's hooks.
	Groups   []string `json:"groups,omitempty"`
	External []Shared `json:"external,omitempty"`
	// Served means that a node has been healthy in one of the API's pools. It is here so that it outlives the table.
	Served bool `json:"served,omitempty"`
	// Steps is empty unless the spec has nodes.steps.
	Steps steps.Ledger `json:"steps,omitzero"`
}

// Shared is an external pool.
type Shared struct {
	Key     string `json:"key"`
	Classic bool   `json:"classic,omitempty"`
	Port    int32  `json:"port,omitempty"`
	// Attached are the groups to which Fairlead attached it.
	Attached []string `json:"attached,omitempty"`
}

// ExternalPools lists the pools in a spec's external, and those that it has dropped.
func ExternalPools(s spec.Spec, ledger Ledger) []PoolRef {
	var refs []PoolRef
	for _, e := range s.External {
		refs = append(refs, PoolRef{Role: External, Key: cmp.Or(e.Classic, e.TargetGroupARN), Classic: e.Classic != "", Port: e.Port, Attach: e.Attach})
	}
	for _, e := range ledger.External {
		if !slices.ContainsFunc(refs, func(r PoolRef) bool { return r.Key == e.Key }) {
			refs = append(refs, PoolRef{Role: Dropped, Key: e.Key, Classic: e.Classic, Port: e.Port})
		}
	}
	return refs
}
