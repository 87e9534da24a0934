// Package member holds the old names of what has moved, until its importers have followed.
package member

import (
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/targets"
)

type (
	Known[T any]  = snapshot.Known[T]
	Role          = snapshot.Role
	PoolRef       = snapshot.PoolRef
	Pool          = snapshot.Pool
	Health        = snapshot.Health
	Target        = snapshot.Target
	Group         = snapshot.Group
	Refresh       = snapshot.Refresh
	Hook          = snapshot.Hook
	Transition    = snapshot.Transition
	Power         = snapshot.Power
	Instance      = snapshot.Instance
	Lifecycle     = snapshot.Lifecycle
	Snapshot      = snapshot.Members
	Pending       = plan.LifecycleAction
	Upkeep        = node.GroupsPlan
	Plan          = node.Result
	Roster        = *roster.Roster
	Shared        = targets.SharedPool
	Change        = plan.Change
	Wait          = plan.Wait
	Action        = plan.Action
	Register      = plan.Register
	Deregister    = plan.Deregister
	Release       = plan.Release
	CancelRefresh = plan.CancelRefresh
	Heartbeat     = plan.Heartbeat
	PutHook       = plan.PutHook
	DeleteHook    = plan.DeleteHook
	Attachment    = plan.Attachment
	Attach        = plan.Attach
	Detach        = plan.Detach
	RunStep       = plan.RunStep
	Node          = roster.Node
	Input         = node.Input
	Ledger        = node.Ledger
	Capacity      = node.Capacity
	Survivors     = node.Survivors
)

const (
	Own       = snapshot.Own
	External  = snapshot.External
	Dropped   = snapshot.Dropped
	Replaced  = snapshot.Replaced
	Initial   = snapshot.Initial
	Healthy   = snapshot.Healthy
	Unhealthy = snapshot.Unhealthy
	Draining  = snapshot.Draining
	Unused    = snapshot.Unused
	Launch    = snapshot.Launch
	Terminate = snapshot.Terminate
	Starting  = snapshot.Starting
	Running   = snapshot.Running
	GroupTag  = snapshot.GroupTag
	Dead      = snapshot.NotRunning
)

var (
	Count           = snapshot.Count
	Membership      = node.Plan
	ExternalPools   = targets.ExternalPools
	NoAgent         = etcd.NoAgent
	Pairs           = plan.Pairs
	SelectsGroup    = roster.SelectsGroup
	SelectsInstance = roster.SelectsInstance
	NoConsent       = roster.NoConsent
)

func Is[T any](value T) Known[T] { return snapshot.Is(value) }
func Select(in Input) Roster     { return in.Roster() }
