package balancer

import (
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Action is one write that a plan asks for.
//
//sumtype:decl
type Action interface {
	Change() plan.Change
	balancerAction()
}

// described carries an action's description, which the rule that plans it knows best.
type described struct{ change plan.Change }

// Change implements Action.
func (d described) Change() plan.Change { return d.change }
func (described) balancerAction()       {}

func change(verb resource.Verb, id resource.ID, old, new string) described {
	return described{plan.Change{Verb: verb, Resource: id, Old: old, New: new}}
}

func (d described) cuts(cuts bool) described {
	d.change.Cuts = cuts
	return d
}

// Kind says which AWS API a Ref belongs to.
type Kind int

// The kinds.
const (
	KindBalancer Kind = iota
	KindTargetGroup
	KindListener
	KindSecurityGroup
	KindClassic
)

// Ref is a resource that exists.
type Ref struct {
	Kind Kind
	// ID is an ARN, a security group's id or a Classic balancer's name.
	ID string
	// Resource is what plans and findings call it.
	Resource resource.ID
}

// CreateBalancer makes a balancer.
type CreateBalancer struct {
	described
	Name           string
	Type           spec.Type
	Scheme         spec.Scheme
	IPAddressType  spec.IPType
	Subnets        []snapshot.Mapping
	SecurityGroups []string
	Tags           map[string]string
}

// CreateTargetGroup makes a target group.
type CreateTargetGroup struct {
	described
	Name string
	snapshot.Shape
	HealthCheck spec.HealthCheck
	Tags        map[string]string
}

// CreateListener makes a listener.
type CreateListener struct {
	described
	Balancer string
	snapshot.ListenerSettings
	Tags map[string]string
}

// CreateSecurityGroup makes a balancer's own security group.
type CreateSecurityGroup struct {
	described
	Name, VPC string
	Tags      map[string]string
}

// Delete deletes a resource.
type Delete struct {
	described
	Ref
}

// SetAttributes sets some attributes and leaves the others.
type SetAttributes struct {
	described
	Ref
	Values map[string]string
}

// Tag sets some tags and leaves the others.
type Tag struct {
	described
	Ref
	Values map[string]string
}

// Untag removes tags.
type Untag struct {
	described
	Ref
	Keys []string
}

// SetListener changes a listener in place.
type SetListener struct {
	described
	ARN string
	snapshot.ListenerSettings
}

// SetHealthCheck changes a target group's check in place.
type SetHealthCheck struct {
	described
	ARN, Name string
	New       spec.HealthCheck
	// fallback is the check to go back to if this one fails every node.
	fallback *spec.HealthCheck
}

// SetSubnets replaces a balancer's subnets.
type SetSubnets struct {
	described
	ARN     string
	Subnets []snapshot.Mapping
	// IPAddressType is set if the same call makes the balancer dualstack.
	IPAddressType spec.IPType
}

// SetSecurityGroups replaces a balancer's security groups.
type SetSecurityGroups struct {
	described
	ARN    string
	Groups []string
}

// SetIPAddressType switches a balancer between IPv4 and dualstack.
type SetIPAddressType struct {
	described
	ARN  string
	Type spec.IPType
}

// SetRule adds or revokes one rule: a repeated or missing one would fail a whole batch.
type SetRule struct {
	described
	Group  string
	Rule   snapshot.Rule
	Revoke bool
}

// ChangeRecords edits one zone in one batch. Deleting exactly what is stored
// makes the batch fail if someone else has changed it since the look.
type ChangeRecords struct {
	described
	ZoneID string
	Edits  []RecordEdit
	// changeKey is where in Holds.Changes a migration keeps the id that Route 53 gives the batch.
	changeKey string
}

// RecordEdit replaces record sets of one name.
type RecordEdit struct {
	Name           string
	Delete, Create []snapshot.RecordSet
}

// Detach takes a target group or Classic balancer that is about to be deleted off an Auto Scaling group, whose
// launches would otherwise fail.
type Detach struct {
	described
	plan.Attachment
}

// Publish writes an endpoint or outputs parameter. An empty Value deletes it.
type Publish struct {
	described
	Path, Value string
}

func remove(ref Ref, cuts bool) Delete {
	return Delete{change(resource.Delete, ref.Resource, "", "").cuts(cuts), ref}
}
