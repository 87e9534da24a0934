package node

import (
	"maps"
	"time"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/targets"
)

// Records is the table item that holds a cluster's nodes. All three functions write it.
type Records struct {
	// Nodes is by instance id.
	Nodes map[string]Record `json:"nodes,omitempty"`
	// UnknownMembers and Alarms are from etcd.Members.
	UnknownMembers []string       `json:"unknownMembers,omitempty"`
	Alarms         []string       `json:"alarms,omitempty"`
	Pools          targets.Memory `json:"pools,omitzero"`
}

// Record is what AWS does not remember about a node. Its times are in whole seconds.
type Record struct {
	// Phase is empty if only an event has told of the node so far.
	Phase Phase     `json:"phase,omitempty"`
	Since time.Time `json:"since,omitzero"`
	Group string    `json:"group,omitempty"`

	Served Served `json:"served,omitempty"`
	// UnhealthySince is set while the node fails the API's health check, or did when it was last checked.
	UnhealthySince time.Time `json:"unhealthySince,omitzero"`
	// SpotNotice is when one came. It shows in neither the instance's state nor the group's.
	SpotNotice time.Time `json:"spotNotice,omitzero"`

	// LeavingSince is when the node went out of service, or later began to terminate.
	LeavingSince time.Time `json:"holdsStart,omitzero"`
	// DrainStarted is when it was last deregistered from a pool, or else first seen draining.
	DrainStarted time.Time `json:"drainStarted,omitzero"`

	LaunchHook    HookWait `json:"launchHook,omitzero"`
	TerminateHook HookWait `json:"terminateHook,omitzero"`

	// Waiting is what the node waited for at the last look.
	Waiting Waiting `json:"waiting,omitzero"`
	// Incident is what last went wrong. It stays a finding for a while, since the node may be gone within a minute.
	Incident Incident `json:"incident,omitzero"`
	// Member is the node's part in etcd, if the cluster has steps.
	Member etcd.Member `json:"etcd,omitzero"`
}

// Phase is where a node is on its way in or out. The values are stored.
type Phase string

// The phases.
const (
	// Joining has yet to serve, or still waits at its launch hook.
	Joining Phase = "Joining"
	// InService should be a target, healthy or not.
	InService Phase = "InService"
	// OutOfService is taken out with no hook: drained by hand, in Standby, stopped, or under a Spot notice.
	OutOfService Phase = "OutOfService"
	// WaitingForTurn is being ended by its group, and serves on until the cluster can spare it.
	WaitingForTurn Phase = "WaitingForTurn"
	// Draining has its turn, and some pool still lists it.
	Draining Phase = "Draining"
	// LeavingEtcd has drained. Its member is removed, and then its hook is released.
	LeavingEtcd Phase = "LeavingEtcd"
	// Released is beyond Fairlead's terminate hook: about to end, in a warm pool, or getting a new root volume.
	Released Phase = "Released"
	// Gone has terminated, or is no longer the cluster's. Its record is kept until its etcd member has been evicted.
	Gone Phase = "Gone"
)

// hasTurn reports whether the node has been given its turn, and its hook still holds it. A lost floor can block it again.
func (p Phase) hasTurn() bool { return p == Draining || p == LeavingEtcd }

// terminating reports whether the node's group is taking it through the terminate hook, or has done so.
func (p Phase) terminating() bool { return p == WaitingForTurn || p.hasTurn() || p == Released }

// Served says whether a node has ever been healthy in a pool of the API, and so may hold etcd's data.
type Served string

// The answers. The values are stored.
const (
	// MayHaveServed is protected like a node that has served, but does not count towards the floor.
	MayHaveServed Served = ""
	HasServed     Served = "yes"
	NeverServed   Served = "no"
)

// HookWait is a node's wait at one of Fairlead's hooks. AWS shows only that an instance waits, not since when or for whose hook.
type HookWait struct {
	Since time.Time `json:"since"`
	// Released is when Fairlead completed its own hook. Someone else's may still hold the instance.
	Released time.Time `json:"released,omitzero"`
}

// open reports whether a wait has been seen, and Fairlead has yet to release it.
func (w HookWait) open() bool { return !w.Since.IsZero() && w.Released.Before(w.Since) }

// Waiting is a wait and its start, which says when it has lasted long enough to page someone.
type Waiting struct {
	For   WaitFor   `json:"for"`
	Since time.Time `json:"since"`
}

// Incident is a finding about something that has already happened to a node.
type Incident struct {
	Code  finding.Code `json:"code"`
	Cause string       `json:"cause"`
	At    time.Time    `json:"at"`
}

// The causes of the usual incidents.
const (
	launchTimedOut     = "its launch hook was released before it was seen healthy"
	drainTimedOut      = "its terminate hook reached its bound before it was seen drained"
	diedDraining       = "it died before its drain had ended"
	neverTurnedHealthy = "it never turned healthy, and the instance refresh that launched it has been stopped"
)

func (r *Record) hook(on snapshot.Transition) *HookWait {
	if on == snapshot.Launch {
		return &r.LaunchHook
	}
	return &r.TerminateHook
}

func (r *Record) enter(phase Phase, now time.Time) {
	if r.Phase != phase {
		r.Phase, r.Since = phase, inSeconds(now)
	}
}

func (r *Record) noteIncident(i Incident, now time.Time) {
	if i.Code != "" && i.Code != r.Incident.Code {
		i.At = inSeconds(now)
		r.Incident = i
	}
}

func inSeconds(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// with returns a copy in which one record is edited.
func (rs Records) with(id string, edit func(*Record)) Records {
	r := rs.Nodes[id]
	edit(&r)
	if rs.Nodes = maps.Clone(rs.Nodes); rs.Nodes == nil {
		rs.Nodes = map[string]Record{}
	}
	rs.Nodes[id] = r
	return rs
}

// WithSpotNotice adds what only that event tells.
func (rs Records) WithSpotNotice(id string, at time.Time) Records {
	return rs.with(id, func(r *Record) { r.SpotNotice = inSeconds(at) })
}

// WithHookEvent adds when a wait began. An event that is older than the recorded wait tells nothing new.
func (rs Records) WithHookEvent(hook plan.LifecycleAction, at time.Time) Records {
	return rs.with(hook.Instance, func(r *Record) {
		if wait := r.hook(hook.On); inSeconds(at).After(wait.Since) {
			wait.Since, r.Group = inSeconds(at), hook.Group
		}
	})
}

// WithRelease adds that a hook no longer waits for Fairlead, so that no more calls are made about it.
func (rs Records) WithRelease(hook plan.LifecycleAction, at time.Time) Records {
	return rs.with(hook.Instance, func(r *Record) {
		if wait := r.hook(hook.On); wait.open() {
			wait.Released = inSeconds(at)
		}
	})
}

// HookJustBegan reports whether AWS's "No active Lifecycle Action" may only mean that it is too early, as it does for some seconds after a wait begins.
func (rs Records) HookJustBegan(hook plan.LifecycleAction, now time.Time) bool {
	r := rs.Nodes[hook.Instance]
	return now.Sub(r.hook(hook.On).Since) < snapshot.Staleness
}
