package resource

// Verb is what a change does to a resource. Its text is as fixed as an ID's.
type Verb string

// What is done to nodes and Auto Scaling groups.
const (
	Register      Verb = "register"
	Deregister    Verb = "deregister"
	Release       Verb = "release" // complete a lifecycle action
	Abandon       Verb = "abandon" // the same, with the result ABANDON
	CancelRefresh Verb = "cancel-refresh"
	Heartbeat     Verb = "heartbeat"
	PutHook       Verb = "put-hook"
	DeleteHook    Verb = "delete-hook"
	Attach        Verb = "attach"
	Detach        Verb = "detach"
	RunStep       Verb = "run-step"
	// MarkUnhealthy has a node's group replace it.
	MarkUnhealthy   Verb = "mark-unhealthy"
	CreateSnapshots Verb = "create-snapshots"
)

// What is done to balancers and all that belongs to them.
const (
	Create            Verb = "create"
	Delete            Verb = "delete"
	Tag               Verb = "tag"
	Untag             Verb = "untag"
	SetAttributes     Verb = "set-attributes"
	SetListener       Verb = "set-listener"
	SetHealthCheck    Verb = "set-health-check"
	SetSubnets        Verb = "set-subnets"
	SetSecurityGroups Verb = "set-security-groups"
	SetAddressType    Verb = "set-address-type"
	Authorize         Verb = "authorize"
	Revoke            Verb = "revoke"
	Point             Verb = "point"   // write a record
	Switch            Verb = "switch"  // move a migration's records, either way
	Confirm           Verb = "confirm" // write the same records again, to learn when Route 53 is in sync
	Publish           Verb = "publish" // write an endpoint or outputs parameter
)

// These verbs are only ever waited for. No action has one.
const (
	Check              Verb = "check" // read whether something exists
	ConfirmHealthCheck Verb = "confirm-health-check"
	Replace            Verb = "replace" // a migration as a whole
	Revert             Verb = "revert"
	Forget             Verb = "forget" // drop a balancer from the ledger
)

// OnlyReads reports whether waiting for the verb is waiting for a read, with no change behind it.
func (v Verb) OnlyReads() bool { return v == Check || v == ConfirmHealthCheck }
