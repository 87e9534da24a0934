package member

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/resource"
)

// Change describes an action to a person. Two actions with the same Change do the same thing.
type Change struct {
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
	Old      string `json:"old,omitempty"`
	New      string `json:"new,omitempty"`
	// Cuts marks a change that ends connections or closes a way in.
	Cuts bool `json:"cuts,omitempty"`
}

func (c Change) String() string {
	switch {
	case c.Old != "" && c.New != "":
		return fmt.Sprintf("%s %s: %s -> %s", c.Verb, c.Resource, c.Old, c.New)
	case c.Old != "" || c.New != "":
		return fmt.Sprintf("%s %s: %s", c.Verb, c.Resource, c.Old+c.New)
	}
	return c.Verb + " " + c.Resource
}

// Compare orders changes, so that a plan does not depend on the order of AWS's answers.
func (c Change) Compare(other Change) int {
	return cmp.Or(cmp.Compare(c.Resource, other.Resource), cmp.Compare(c.Verb, other.Verb),
		cmp.Compare(c.New, other.New), cmp.Compare(c.Old, other.Old))
}

// Wait is a change that can't be made yet.
type Wait struct {
	Change
	For   string    `json:"for"`
	Until time.Time `json:"until,omitzero"`
}

// Action is one write that a plan asks for.
//
//sumtype:decl
type Action interface {
	Change() Change
	memberAction()
}

type sealed struct{}

func (sealed) memberAction() {}

// Register adds one target: one bad id would fail a whole batch.
type Register struct {
	sealed
	Pool   Pool
	Target Target
}

// Deregister starts a target's drain.
type Deregister struct {
	sealed
	Pool   Pool
	Target Target
	// Last means that no other target is healthy.
	Last bool
}

// Pending is one instance held by one hook.
type Pending struct {
	Group, Hook, Instance string
	On                    Transition
}

// Release completes a hook, as a rule with CONTINUE: a new node may have joined
// etcd, and ABANDON would cut other people's terminate hooks short.
type Release struct {
	sealed
	Pending
	Why string
	// Abandon ends a node that failed in a refresh, or has a group retain one that is still needed.
	Abandon bool
}

// CancelRefresh stops a group's instance refresh. It undoes nothing.
type CancelRefresh struct {
	sealed
	Group string
}

// Heartbeat keeps a hook from timing out.
type Heartbeat struct {
	sealed
	Pending
}

// PutHook creates or repairs a hook.
type PutHook struct {
	sealed
	Group string
	Hook  Hook
}

// DeleteHook removes a hook.
type DeleteHook struct {
	sealed
	Group, Hook string
}

// Attachment is a pool on a group.
type Attachment struct {
	Group, Pool string
	Classic     bool
}

// Attach has a group register its instances in a pool itself.
type Attach struct {
	sealed
	Attachment
}

// Detach takes a pool off a group, which deregisters all its members.
type Detach struct {
	sealed
	Attachment
}

func (t Target) String() string {
	if t.Port == 0 {
		return t.ID
	}
	return net.JoinHostPort(t.ID, strconv.Itoa(int(t.Port)))
}

func (p Pool) String() string {
	if p.Ref.Classic {
		return resource.Classic.Named(p.Ref.Key).String()
	}
	return resource.TargetGroup.Named(cmp.Or(p.Name, p.Ref.Key)).String()
}

func (p Pending) String() string {
	if p.On == Launch {
		return resource.LaunchHook.Named(p.Instance).String()
	}
	return resource.TerminateHook.Named(p.Instance).String()
}

func groupID(name string) string  { return resource.AutoScalingGroup.Named(name).String() }
func instanceID(id string) string { return resource.Instance.Named(id).String() }

// Change implements Action.
func (a Register) Change() Change {
	return Change{Verb: string(resource.Register), Resource: a.Pool.String(), New: a.Target.String()}
}

// Change implements Action.
func (a Deregister) Change() Change {
	return Change{Verb: string(resource.Deregister), Resource: a.Pool.String(), Old: a.Target.String(), Cuts: a.Last}
}

// Change implements Action.
func (a Release) Change() Change {
	verb := resource.Release
	if a.Abandon {
		verb = resource.Abandon
	}
	return Change{Verb: string(verb), Resource: a.String(), New: a.Why}
}

// Change implements Action.
func (a CancelRefresh) Change() Change {
	return Change{Verb: string(resource.CancelRefresh), Resource: groupID(a.Group)}
}

// Change implements Action.
func (a Heartbeat) Change() Change {
	return Change{Verb: string(resource.Heartbeat), Resource: a.String()}
}

// Change implements Action.
func (a PutHook) Change() Change {
	return Change{Verb: string(resource.PutHook), Resource: groupID(a.Group), New: a.Hook.Name}
}

// Change implements Action.
func (a DeleteHook) Change() Change {
	return Change{Verb: string(resource.DeleteHook), Resource: groupID(a.Group), Old: a.Hook}
}

// Change implements Action.
func (a Attach) Change() Change {
	return Change{Verb: string(resource.Attach), Resource: groupID(a.Group), New: a.Pool}
}

// Change implements Action.
func (a Detach) Change() Change {
	return Change{Verb: string(resource.Detach), Resource: groupID(a.Group), Old: a.Pool}
}
