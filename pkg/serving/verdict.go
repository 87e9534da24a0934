// Package serving decides whether a cluster's API can be reached, by following each path that a client would:
// record, balancer, security groups, listener, healthy target. It is pure: no SDK, no I/O and no clock.
package serving

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
)

// Verdict is the answer. The values are stored, and scripts match on them.
type Verdict string

// The verdicts.
const (
	// Serving means that each path is whole, and that as many nodes are healthy as the cluster's size.
	Serving Verdict = "serving"
	// Degraded means that each path is whole, with fewer healthy nodes.
	Degraded Verdict = "degraded"
	// Down means that a path which once was whole is broken.
	Down Verdict = "down"
	// Unknown means that a read which would decide it failed.
	Unknown Verdict = "unknown"
	// Starting means that nothing is down, but that some path has never been whole.
	Starting Verdict = "starting"
)

// Reachable reports whether clients get an answer on every path.
func (v Verdict) Reachable() bool { return v == Serving || v == Degraded }

// StaleAfter is the age at which a verdict is no longer believed. It is longer than the sweeps take to get round the largest fleet.
const StaleAfter = 20 * time.Minute

// unknownGrace is how long a cluster may be unknown before it is counted. The alarm
// needs the next two sweeps to agree, and so goes off at about ten minutes.
const unknownGrace = 8*time.Minute + 30*time.Second

// AlarmFrom is the time from which a cluster that has served counts towards the alarm, or zero if it does not.
// Before is the last answer, which a failed read must not put off.
func (v Verdict) AlarmFrom(before, now time.Time) time.Time {
	switch {
	case v == Down && (before.IsZero() || before.After(now)):
		return now
	case v == Down, v == Unknown && !before.IsZero():
		return before
	case v == Unknown:
		return now.Add(unknownGrace)
	}
	return time.Time{}
}

// Input is all that a verdict depends on.
type Input struct {
	balancer.Input
	// Size is how many nodes the cluster should have, and Healthy how many of them are.
	Size, Healthy int
	// Proven is the last Result's.
	Proven []string
}

// Result is a verdict and its reason.
type Result struct {
	Verdict Verdict
	// Reason is empty for Serving.
	Reason string
	// Proven lists the spec's records, listeners and external pools that have ever been part of a whole path.
	// It tells an outage from something that an edit has just added, so it must outlive the table.
	Proven []string
}

// Judge gives a cluster's verdict.
func Judge(in Input) Result {
	var proven []string
	reasons := map[Verdict]string{}
	for _, p := range in.paths() {
		wasWhole := true
		for _, part := range p.parts {
			known := slices.Contains(in.Proven, part)
			if wasWhole = wasWhole && known; known || p.state == whole {
				proven = append(proven, part)
			}
		}
		verdict := Serving
		switch {
		case p.state == unread:
			verdict = Unknown
		case p.state == broken && wasWhole:
			verdict = Down
		case p.state == broken:
			verdict = Starting
		}
		reasons[verdict] = cmp.Or(reasons[verdict], p.reason)
	}
	if nodes := in.Members.Snapshot; !nodes.Groups.OK || !nodes.Instances.OK {
		reasons[Unknown] = cmp.Or(reasons[Unknown], "the nodes could not be read")
	} else if in.Healthy < in.Size {
		reasons[Degraded] = fmt.Sprintf("%d of %d nodes are healthy", in.Healthy, in.Size)
	}
	slices.Sort(proven)
	proven = slices.Compact(proven)
	for _, verdict := range []Verdict{Down, Unknown, Starting, Degraded} {
		if reason := reasons[verdict]; reason != "" {
			return Result{verdict, reason, proven}
		}
	}
	return Result{Verdict: Serving, Proven: proven}
}
