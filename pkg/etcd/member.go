// Package etcd keeps etcd's members in line with the nodes, by planning the steps that a script runs on them. It is pure.
//
//	when                                    step   runs on
//	a node is healthy for the first time    check  the node
//	a terminating node's turn has come      check  another member
//	it has drained                          check  another member
//	then                                    leave  the node, once
//	then                                    evict  another member
//	a new node ends before it has served    leave  the node, and then evict
//	a node has terminated                   evict  another member, ahead of the others
//
// Run Command's history says how far a step has got, so each look reads that and sends the step that is due.
// What must outlast that history is kept in the node's [Member]. Package node says when to ask.
package etcd

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/roster"
)

// Member is what is known of one node's part in etcd. Its zero is a node that can have no member yet.
type Member struct {
	// Addresses are recorded while the node runs, because EC2 forgets them when it terminates.
	Addresses []string `json:"addresses"`
	// Since is when the node was first seen, or seen back from a warm pool or with a new root volume.
	Since time.Time `json:"since"`
	// Returned means that Since is when it was seen back, so that a step from before then was about another disk.
	Returned bool  `json:"returned,omitempty"`
	State    State `json:"check,omitempty"`
	// Group is the node's Auto Scaling group, if it has one.
	Group string `json:"group,omitempty"`
}

// State is what the steps have shown. The values are stored.
type State string

// The states.
const (
	// Unchecked may have a member: no check of it has ended.
	Unchecked State = ""
	// Voting has passed its check.
	Voting State = "passed"
	// NotVoting has failed its check. It may be a learner, or in another etcd.
	NotVoting State = "failed"
	// NoEtcd has said in its check that it runs none.
	NoEtcd State = "none"
	// Evicted has no member any more.
	Evicted State = "evicted"
	// Spared is never evicted: its disk may come back, from a warm pool or after the whole cluster has ended.
	Spared State = "spared"
)

// IsZero reports whether nothing is known.
func (m Member) IsZero() bool { return m.Since.IsZero() }

// Returned is the member of a node that is back with no data: from a warm pool, or with a new root volume.
func Returned(n roster.Node, now time.Time) Member {
	return Member{Addresses: n.Addresses(), Since: now, Returned: true, Group: n.Group}
}

func (m Member) startOfLife() time.Time {
	if m.Returned {
		return m.Since
	}
	return time.Time{}
}

// MayExist reports whether etcd may list a member for the node, which would have to be evicted.
func (m Member) MayExist() bool {
	return !m.IsZero() && (m.State == Unchecked || m.State == Voting || m.State == NotVoting)
}

// Members is all that is known of a cluster's etcd.
type Members struct {
	// ByNode is by instance id.
	ByNode map[string]Member
	// Unknown are the addresses of members that matched no node when a script last listed them.
	Unknown []string
	// Alarms are those that etcd then had, such as NOSPACE.
	Alarms []string
}

func (m Members) any(state State) bool {
	for _, member := range m.ByNode {
		if member.State == state {
			return true
		}
	}
	return false
}

// Ledger is the copy of Members in Parameter Store, from which they are restored if the table is lost.
type Ledger struct {
	Nodes   []LedgerEntry `json:"nodes,omitempty"`
	Unknown []string      `json:"unknown,omitempty"`
}

// LedgerEntry is one node's.
type LedgerEntry struct {
	ID string `json:"id"`
	Member
}

// HasVoter reports whether a check has shown etcd on some node.
func (l Ledger) HasVoter() bool {
	return slices.ContainsFunc(l.Nodes, func(e LedgerEntry) bool { return e.State == Voting })
}

// Ledger leaves out the members that need nothing more.
func (m Members) Ledger() Ledger {
	l := Ledger{Unknown: m.Unknown}
	for _, id := range slices.Sorted(maps.Keys(m.ByNode)) {
		if member := m.ByNode[id]; member.MayExist() || member.State == NoEtcd {
			l.Nodes = append(l.Nodes, LedgerEntry{id, member})
		}
	}
	return l
}
