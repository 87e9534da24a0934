package member

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"time"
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

// Release completes a hook, always with CONTINUE: a new node may have joined
// etcd, and ABANDON would cut other people's terminate hooks short.
type Release struct {
	sealed
	Pending
	Why string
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

// Attach has a group fill a pool itself.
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
		return "classic/" + p.Ref.Key
	}
	return "target-group/" + cmp.Or(p.Name, p.Ref.Key)
}

func (p Pending) String() string { return string(p.On) + "-hook/" + p.Instance }

func groupResource(name string) string { return "auto-scaling-group/" + name }

// Change implements Action.
func (a Register) Change() Change {
	return Change{Verb: "register", Resource: a.Pool.String(), New: a.Target.String()}
}

// Change implements Action.
func (a Deregister) Change() Change {
	return Change{Verb: "deregister", Resource: a.Pool.String(), Old: a.Target.String(), Cuts: a.Last}
}

// Change implements Action.
func (a Release) Change() Change {
	return Change{Verb: "release", Resource: a.String(), New: a.Why}
}

// Change implements Action.
func (a Heartbeat) Change() Change { return Change{Verb: "heartbeat", Resource: a.String()} }

// Change implements Action.
func (a PutHook) Change() Change {
	return Change{Verb: "put-hook", Resource: groupResource(a.Group), New: a.Hook.Name}
}

// Change implements Action.
func (a DeleteHook) Change() Change {
	return Change{Verb: "delete-hook", Resource: groupResource(a.Group), Old: a.Hook}
}

// Change implements Action.
func (a Attach) Change() Change {
	return Change{Verb: "attach", Resource: groupResource(a.Group), New: a.Pool}
}

// Change implements Action.
func (a Detach) Change() Change {
	return Change{Verb: "detach", Resource: groupResource(a.Group), Old: a.Pool}
}
