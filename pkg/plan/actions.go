package plan

import (
	"fmt"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// Action is one write about a node or its Auto Scaling group.
//
//sumtype:decl
type Action interface {
	Change() Change
	action()
}

// Register adds one target: one bad id would fail a whole batch.
type Register struct {
	Pool   snapshot.Pool
	Target snapshot.Target
}

// Deregister starts a target's drain.
type Deregister struct {
	Pool   snapshot.Pool
	Target snapshot.Target
	// Last means that no other target is healthy.
	Last bool
}

// LifecycleAction is one instance held by one hook.
type LifecycleAction struct {
	Group, Hook, Instance string
	On                    snapshot.Transition
}

// Resource is what findings and plans call the wait.
func (l LifecycleAction) Resource() resource.ID {
	if l.On == snapshot.Launch {
		return resource.LaunchHook.Named(l.Instance)
	}
	return resource.TerminateHook.Named(l.Instance)
}

func (l LifecycleAction) String() string { return l.Resource().String() }

// Release completes a lifecycle action, as a rule with CONTINUE: a new node may have joined
// etcd, and ABANDON would cut other people's terminate hooks short.
type Release struct {
	LifecycleAction
	Why string
	// Abandon ends a node that failed in a refresh, or has a group retain one that is still needed.
	Abandon bool
}

// Heartbeat keeps a hook from timing out.
type Heartbeat struct{ LifecycleAction }

// CancelRefresh stops a group's instance refresh. It undoes nothing.
type CancelRefresh struct{ Group string }

// Replace marks an instance unhealthy, so that its group replaces it through the hooks.
type Replace struct{ Instance string }

// PutHook creates or repairs a hook.
type PutHook struct {
	Group string
	Hook  snapshot.Hook
}

// DeleteHook removes a hook.
type DeleteHook struct{ Group, Hook string }

// Attachment is a pool on a group.
type Attachment struct {
	Group, Pool string
	Classic     bool
}

// Attach has a group register its instances in a pool itself.
type Attach struct{ Attachment }

// Detach takes a pool off a group, which deregisters all its members.
type Detach struct{ Attachment }

// RunStep sends a step to a node through SSM Run Command, and does not wait for it.
type RunStep struct {
	Step      steps.Step
	Addresses []string
	// On is the instance that runs Document. Try counts from 1.
	On, Document string
	Try          int
}

// CreateSnapshots starts an EBS snapshot of each of an instance's volumes.
type CreateSnapshots struct {
	Instance string
	Tags     map[string]string
}

// DeleteSnapshot deletes one of those.
type DeleteSnapshot struct{ ID string }

func (Register) action()        {}
func (Deregister) action()      {}
func (Release) action()         {}
func (Heartbeat) action()       {}
func (CancelRefresh) action()   {}
func (Replace) action()         {}
func (PutHook) action()         {}
func (DeleteHook) action()      {}
func (Attach) action()          {}
func (Detach) action()          {}
func (RunStep) action()         {}
func (CreateSnapshots) action() {}
func (DeleteSnapshot) action()  {}

func (a Register) Change() Change {
	return Change{Verb: resource.Register, Resource: a.Pool.Resource(), New: a.Target.String()}
}

func (a Deregister) Change() Change {
	return Change{Verb: resource.Deregister, Resource: a.Pool.Resource(), Old: a.Target.String(), Cuts: a.Last}
}

func (a Release) Change() Change {
	verb := resource.Release
	if a.Abandon {
		verb = resource.Abandon
	}
	return Change{Verb: verb, Resource: a.Resource(), New: a.Why}
}

func (a Heartbeat) Change() Change {
	return Change{Verb: resource.Heartbeat, Resource: a.Resource()}
}

func (a CancelRefresh) Change() Change {
	return Change{Verb: resource.CancelRefresh, Resource: resource.AutoScalingGroup.Named(a.Group)}
}

func (a Replace) Change() Change {
	return Change{Verb: resource.MarkUnhealthy, Resource: resource.Instance.Named(a.Instance)}
}

func (a PutHook) Change() Change {
	return Change{Verb: resource.PutHook, Resource: resource.AutoScalingGroup.Named(a.Group), New: a.Hook.Name}
}

func (a DeleteHook) Change() Change {
	return Change{Verb: resource.DeleteHook, Resource: resource.AutoScalingGroup.Named(a.Group), Old: a.Hook}
}

func (a Attach) Change() Change {
	return Change{Verb: resource.Attach, Resource: resource.AutoScalingGroup.Named(a.Group), New: a.Pool}
}

func (a Detach) Change() Change {
	return Change{Verb: resource.Detach, Resource: resource.AutoScalingGroup.Named(a.Group), Old: a.Pool}
}

func (a RunStep) Change() Change {
	c := Change{Verb: resource.RunStep, Resource: resource.Instance.Named(a.Step.Node), New: a.Step.String()}
	if a.On != "" {
		c.New += " on " + a.On
	}
	if a.Try > 1 {
		c.New += fmt.Sprintf(", try %d", a.Try)
	}
	return c
}

func (a CreateSnapshots) Change() Change {
	return Change{Verb: resource.CreateSnapshots, Resource: resource.Instance.Named(a.Instance)}
}

func (a DeleteSnapshot) Change() Change {
	return Change{Verb: resource.Delete, Resource: resource.Snapshot.Named(a.ID)}
}
