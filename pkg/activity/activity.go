// Package activity says what Fairlead did and found, as typed records. The log, the
// command and the demo each receive them through a Recorder, and word them in their own way.
package activity

import (
	"log/slog"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
)

// Record is one thing that happened. Only this package's types are records.
type Record interface {
	log(*slog.Logger)
}

// Recorder receives records as they happen. It is called from many goroutines, and must not block.
type Recorder interface {
	Record(Record)
}

// RecorderFunc makes a Recorder of a function.
type RecorderFunc func(Record)

// Record implements Recorder.
func (f RecorderFunc) Record(r Record) { f(r) }

// Recorders sends each record to all of its members, in order.
type Recorders []Recorder

// Record implements Recorder.
func (all Recorders) Record(r Record) {
	for _, recorder := range all {
		recorder.Record(r)
	}
}

// Cluster is the cluster that a record is about.
type Cluster struct {
	Name string
	// SpecVersion is the version of the spec in effect, or 0 if there is none.
	SpecVersion int64
}

// Planned is an action of package member or package balancer.
type Planned interface {
	Change() plan.Change
}

// Result is how AWS answered an action. The values appear in the log.
type Result string

// The results.
const (
	Done Result = "done"
	// AlreadyDone is a heartbeat or a release for a hook that was no longer waiting.
	AlreadyDone Result = "already done"
	Failed      Result = "failed"
)

// Action is a write that was sent to AWS.
type Action struct {
	Cluster Cluster
	Change  plan.Change
	// Planned has the details that Change only describes.
	Planned Planned
	Result  Result
	// Error is set if the action failed.
	Error string
	// Node and Reason are set for a register or a deregister.
	Node, Reason string
	// Caller is whose hand edit the action repairs, if CloudTrail has told of it.
	Caller string
}

// Finding is recorded once in each pass that finds it, so a lasting one repeats.
type Finding struct {
	Cluster Cluster
	Finding finding.Finding
}

// VerdictChanged is recorded once, by the pass that stores a new verdict. From is empty for a cluster's first.
type VerdictChanged struct {
	Cluster  Cluster
	From, To serving.Verdict
	Reason   string
}

// SpecAccepted says that a new version of the spec is in effect.
type SpecAccepted struct {
	Cluster  Cluster
	Resource resource.ID
}
