// Package serving decides whether a cluster's API can be reached, by following each path that a client would:
// record, balancer, security groups, listener, healthy target. It is pure: no SDK, no I/O and no clock.
package serving

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Verdict is the answer. The values are stored, and scripts match on them.
type Verdict string

// The verdicts.
const (
	// Serving means that each path is whole, and that as many nodes are healthy as the cluster's size.
	Serving Verdict = "serving"
	// Degraded means that each path is whole, with fewer healthy nodes.
	Degraded Verdict = "degraded"
	// Down means that a path which once was whole is broken, or that etcd has lost its majority.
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
	Capacity  node.Capacity
	Survivors node.Survivors
	// Deleting names the balancers that are being torn down.
	Deleting []string
	// Past is the last Result's.
	Past Past
}

// Past is what has served. It tells an outage from something that an edit has just added, so it must outlive the table.
type Past struct {
	// Proven lists the spec's records, listeners and external pools that have ever been part of a whole path.
	Proven []string `json:"proven,omitempty"`
	// Voters is the most nodes that have been healthy at once, and never more than the cluster's size. A node that
	// crashes leaves its group at once, but stays in etcd's count. One that a scale-out adds is not in it until it serves.
	Voters int `json:"voters,omitempty"`
}

// Result is a verdict and its reason.
type Result struct {
	Verdict Verdict
	// Reason is empty for Serving.
	Reason string
	Past   Past
	// Starting means that some path has never been whole, whatever the verdict.
	Starting bool
	// Ended means that state: absent has left no path for clients to rely on.
	Ended bool
}

// Judge gives a cluster's verdict.
func Judge(in Input) Result {
	paths := in.paths()
	if len(paths) == 0 && in.Spec.State == spec.Absent {
		return Result{Verdict: Unknown, Reason: "it is being deleted", Past: in.Past, Ended: true}
	}
	result := Result{Verdict: Serving, Past: Past{Voters: in.Past.Voters}}
	reasons := map[Verdict]string{}
	for _, p := range paths {
		wasWhole, whole := true, p.State == reach.Whole && p.Outcome != unused
		for _, part := range p.parts {
			known := slices.Contains(in.Past.Proven, part)
			if wasWhole = wasWhole && known; known || whole {
				result.Past.Proven = append(result.Past.Proven, part)
			}
		}
		verdict := Serving
		switch {
		case p.State == reach.Unread:
			verdict = Unknown
		case p.State == reach.Broken && wasWhole:
			verdict = Down
		case p.State == reach.Broken:
			verdict = Starting
		}
		reasons[verdict] = cmp.Or(reasons[verdict], p.Reason)
		result.Starting = result.Starting || !wasWhole && !whole
	}
	slices.Sort(result.Past.Proven)
	result.Past.Proven = slices.Compact(result.Past.Proven)

	if nodes := in.Members.Snapshot; nodes.Groups.OK && nodes.Instances.OK {
		result.Past.Voters = in.voters()
		reasons[Down] = cmp.Or(reasons[Down], in.LostMajority())
		if in.Capacity.Healthy < in.Capacity.Size {
			reasons[Degraded] = fmt.Sprintf("%d of %d nodes are healthy", in.Capacity.Healthy, in.Capacity.Size)
		}
	} else {
		reasons[Unknown] = cmp.Or(reasons[Unknown], "the nodes could not be read")
	}
	for _, verdict := range []Verdict{Down, Unknown, Starting, Degraded} {
		if result.Reason = reasons[verdict]; result.Reason != "" {
			result.Verdict = verdict
			break
		}
	}
	return result
}

func (in Input) voters() int {
	// A node that one pool finds healthy has served, whatever another says. Up leaves out those that pass only another port's check.
	healthy := in.Capacity.Healthy
	for _, pool := range in.Members.Snapshot.Pools {
		if pool.Ref.Role == snapshot.Own {
			healthy = max(healthy, min(in.Survivors.Up, snapshot.Count(pool.Targets.Value, snapshot.Healthy)))
		}
	}
	return min(in.Capacity.Size+in.Survivors.Stopped, max(in.Past.Voters, healthy))
}

// LostMajority says how etcd has lost its majority, or is empty. A TCP check passes an API server that has no etcd, so a path shows nothing of this.
func (in Input) LostMajority() string {
	voters, up := in.voters(), in.Survivors.Up
	// A roll evicts each member that it takes, so what it may take does not count as lost. That matters where it may take half.
	onlyRolling := in.Survivors.Failing+in.Survivors.Stopped == 0 && up >= in.Capacity.Floor
	if in.Spec.Nodes.EtcdElsewhere || voters < 2 || 2*up > voters || onlyRolling {
		return ""
	}
	return fmt.Sprintf("only %d of the %d nodes that have served are up, so etcd has no majority", up, voters)
}
