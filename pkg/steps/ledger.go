package steps

import (
	"slices"
	"time"
)

// Ledger is what steps keep in a cluster's ledger, so that it outlives the table.
type Ledger struct {
	Nodes []Node `json:"nodes,omitempty"`
	// Unknown are the addresses of etcd members that matched no instance when a script last listed them.
	Unknown []string `json:"unknown,omitempty"`
}

// Node is an instance that may have an etcd member. It is kept until it has terminated and been evicted.
type Node struct {
	ID string `json:"id"`
	// Addresses are recorded while it runs, because EC2 forgets them when it terminates.
	Addresses []string `json:"addresses"`
	// Since is when it was first seen, or seen back from a warm pool or a new root volume.
	Since time.Time   `json:"since"`
	Check CheckResult `json:"check,omitempty"`
	// Returned means that Since is when it was seen back, so that a check from before then is of another disk.
	Returned bool `json:"returned,omitempty"`
	// Leaving means that it has been seen at a terminate hook.
	Leaving bool `json:"leaving,omitempty"`
	// Spared means that it left while the cluster's size was 0. Its disk may return, so it is never evicted.
	Spared bool `json:"spared,omitempty"`
}

// CheckResult is what the check of a joining node last said. It is empty until one has ended.
type CheckResult string

// The results. The values are stored.
const (
	Passed    CheckResult = "passed"
	NotPassed CheckResult = "failed"
)

// Find returns a node's entry, or the zero value.
func (l Ledger) Find(id string) Node {
	if at := slices.IndexFunc(l.Nodes, func(n Node) bool { return n.ID == id }); at >= 0 {
		return l.Nodes[at]
	}
	return Node{}
}
