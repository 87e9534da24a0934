package node

import (
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
)

// Input is all that a plan depends on.
type Input struct {
	Cluster  names.Cluster
	Spec     spec.Spec
	Ledger   Ledger
	Snapshot snapshot.Members
	// Records are unknown while the table can't be read. They then hold only what this look's own event has told.
	Records snapshot.Known[Records]
	// Unwritable means that the records were read, but that a write of them has just failed.
	Unwritable bool
	Now        time.Time
}

// Ledger is the nodes' part of the parameter that outlives the table. What a cluster
// touches of other people's is listed before the touch, so that what a later spec drops can still be found.
type Ledger struct {
	// Groups have, or are about to have, the cluster's hooks.
	Groups   []string             `json:"groups,omitempty"`
	External []targets.SharedPool `json:"external,omitempty"`
	// Served means that a node has been healthy in one of the API's pools.
	Served bool        `json:"served,omitempty"`
	Steps  etcd.Ledger `json:"steps,omitzero"`
	// HadEtcd means that a check had shown etcd on the nodes when steps were last on.
	HadEtcd bool `json:"hadEtcd,omitempty"`
	// LastRepair is the last node that Fairlead had its group replace.
	LastRepair Repair `json:"lastRepair,omitzero"`
}

// EtcdOnNodes reports whether a check has shown that the nodes run etcd.
func (l Ledger) EtcdOnNodes() bool { return l.HadEtcd || l.Steps.HasVoter() }

// Repair is the replacement of an unhealthy node.
type Repair struct {
	Node string    `json:"node"`
	At   time.Time `json:"at"`
}

// Roster is who the cluster's nodes are.
func (in Input) Roster() *roster.Roster {
	r := roster.Input{
		Cluster: in.Cluster, Spec: in.Spec, Snapshot: in.Snapshot, Now: in.Now,
		HookedGroups: in.Ledger.Groups, HasServed: in.Ledger.Served, Memory: map[string]roster.Memory{},
	}
	for id, record := range in.Records.Value.Nodes {
		// Only a sweep writes the ledger, and every node may have failed by the next.
		r.HasServed = r.HasServed || record.Served == HasServed
		memory := roster.Memory{
			SpotNotice: in.Now.Sub(record.SpotNotice) < NoticeLife,
			JustLeft:   in.mayPredate(record.LeavingSince) || in.mayPredate(record.TerminateHook.Since),
		}
		if memory != (roster.Memory{}) {
			r.Memory[id] = memory
		}
	}
	return roster.Select(r)
}

// mayPredate reports whether the snapshot may show the nodes as they were before a time.
func (in Input) mayPredate(t time.Time) bool {
	return in.Now.Add(-in.Snapshot.Age).Sub(t) < snapshot.Staleness
}
