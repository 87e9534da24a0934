package snapshot

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/steps"
)

// Known is a part of a snapshot that can fail alone. Its zero means unknown,
// so that a failed read can't pass for an empty answer.
type Known[T any] struct {
	Value T
	OK    bool
}

// Is marks a value as read.
func Is[T any](value T) Known[T] { return Known[T]{value, true} }

// Staleness is how far behind AWS a read may be.
const Staleness = 30 * time.Second

// Members is a cluster's nodes, and the target groups and Classic balancers that they are registered with.
type Members struct {
	Pools     []Pool
	Groups    Known[[]Group]
	Instances Known[[]Instance]
	// Age is how long ago the reads of the groups and instances began.
	Age time.Duration

	// The rest is read only when a plan asks for it: see Needs.
	Commands Commands
	// Unlisted are instances that no selector leads to any more.
	Unlisted        Known[[]Instance]
	VolumeSnapshots Known[[]VolumeSnapshot]
}

// Needs are the reads that a plan lacked. With them in the snapshot, it can go further.
type Needs struct {
	// CommandsOn and Unlisted are instance ids, and RefreshesOf are the names of Auto Scaling groups.
	CommandsOn, Unlisted, RefreshesOf []string
	VolumeSnapshots                   bool
}

// Commands is what Run Command shows of a cluster's node steps.
type Commands struct {
	Known[steps.Log]
	// Online are the nodes whose SSM agent answers. Unread are those whose commands could not be listed.
	Online, Unread []string
	// Denied means that the stack grants no steps.
	Denied bool
}

// IsOnline reports whether the node's SSM agent answers.
func (c Commands) IsOnline(id string) bool { return slices.Contains(c.Online, id) }

// VolumeSnapshot is an EBS snapshot that Fairlead made of one of a node's volumes.
type VolumeSnapshot struct {
	ID, Instance string
	// Set is the same for the snapshots that one call made.
	Set     string
	Started time.Time
	State   VolumeSnapshotState
}

// VolumeSnapshotState is as EC2 spells it.
type VolumeSnapshotState string

// The states that matter. Any other is a snapshot that can't be used.
const (
	SnapshotPending   VolumeSnapshotState = "pending"
	SnapshotCompleted VolumeSnapshotState = "completed"
)
