package balancer

import (
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/spec"
)

// Ledger lists what has been made for a cluster. It is stored before each
// create, so that what a later spec drops is found without listing the account.
// It only says where to look: tags say what is ours.
type Ledger []Entry

// Entry is what has been made for one balancer.
type Entry struct {
	Name    string `json:"name"`
	AWSName string `json:"awsName"`
	// Protected is deletionProtection as the last spec that listed the balancer had it.
	Protected bool `json:"protected"`
	// Addresses are its DNS name, and those of earlier balancers of this name, since vanished, to which a record still points.
	Addresses []string      `json:"addresses,omitempty"`
	Slots     []Slot        `json:"targetGroups,omitempty"`
	Records   []spec.Record `json:"records,omitempty"`
	// Plain are those of the Records that hold, or held, the nodes' own addresses.
	Plain []PlainRecord `json:"plainRecords,omitempty"`
	// NodeGroups are the security groups on which it has rules.
	NodeGroups []string `json:"nodeSecurityGroups,omitempty"`
	TagKeys    []string `json:"tagKeys,omitempty"`
	// Restore holds the value that each attribute had before the spec set it, by scope and key.
	Restore map[string]string `json:"restore,omitempty"`
	// Inherited are the ARNs of the target groups of someone else's balancer that it replaces.
	Inherited []string `json:"inherited,omitempty"`
	// InheritedPorts has, for those of them whose targets are not on the target group's own port, the port that they are on.
	InheritedPorts map[string]int32 `json:"inheritedPorts,omitempty"`
	// Endpoints are the balancers whose endpoint parameters it has taken over.
	Endpoints []string `json:"endpoints,omitempty"`
}

// Slot is a ledger's line for one target group: its name, and the port of the listener that it is for.
type Slot struct {
	Name string `json:"name"`
	Port int32  `json:"port"`
}

func (e Entry) clone() *Entry {
	e.Addresses, e.Slots, e.Records = slices.Clone(e.Addresses), slices.Clone(e.Slots), slices.Clone(e.Records)
	e.NodeGroups, e.TagKeys, e.Endpoints = slices.Clone(e.NodeGroups), slices.Clone(e.TagKeys), slices.Clone(e.Endpoints)
	e.Restore, e.Plain = maps.Clone(e.Restore), slices.Clone(e.Plain)
	return &e
}

func (l Ledger) entry(name string) (Entry, bool) {
	return first(l, func(e Entry) bool { return e.Name == name })
}
