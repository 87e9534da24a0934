package member

import "time"

// Known is a part of a snapshot that can fail alone. Its zero means unknown,
// so that a failed read can't pass for an empty answer.
type Known[T any] struct {
	Value T
	OK    bool
}

// Is marks a value as read.
func Is[T any](value T) Known[T] { return Known[T]{value, true} }

// Snapshot is one look at a cluster's targets and nodes.
type Snapshot struct {
	Pools     []Pool
	Groups    Known[[]Group]
	Instances Known[[]Instance]
	Notes     Known[[]Note]
	Steps     StepSnapshot
}

// Role is why a cluster has a pool.
type Role int

// The roles. All but Own are shared with their owners.
const (
	Own      Role = iota
	External      // in the spec's external
	Dropped       // was in it
	Replaced      // of a balancer that the cluster takes over from
)

// PoolRef names a target group or a Classic balancer to read.
type PoolRef struct {
	Role Role
	// Key is the name of an Own group or a Classic balancer, or any other group's ARN.
	Key     string
	Classic bool
	Port    int32 // 0: the pool's own
	Attach  bool
	// JustMade means that NotFound may be a stale answer.
	JustMade bool
}

// Pool is a target group or a Classic balancer: something that nodes are registered with.
type Pool struct {
	Ref    PoolRef
	Exists Known[bool]
	// ID is the ARN, or a Classic balancer's name.
	ID, Name   string
	Tags       map[string]string
	Port       int32 // 0 on a Classic balancer, whose targets have none
	ByIP, IPv6 bool
	HTTPCheck  bool
	InUse      bool
	Targets    Known[[]Target]
	// VPC is a target group's.
	VPC string
	// Read is when the read of its targets ended, if there was one.
	Read time.Time `json:"-"`
}

// Health is a target's state.
type Health string

// The states. AWS's unhealthy.draining is Unhealthy: such a target is still registered.
const (
	Initial   Health = "initial"
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	Draining  Health = "draining"
	Unused    Health = "unused"
)

// Target is an instance id or an address in a pool.
type Target struct {
	ID     string `json:"id"`
	Port   int32  `json:"port,omitempty"`
	Health Health `json:"health"`
	Reason string `json:"reason,omitempty"`
	// OutsideVPC marks an address in another VPC than its target group's, which AWS takes only with the Availability Zone "all".
	OutsideVPC bool `json:"-"`
}

// Count is how many of the targets are in a state.
func Count(targets []Target, health Health) int {
	n := 0
	for _, t := range targets {
		if t.Health == health {
			n++
		}
	}
	return n
}

// Group is an Auto Scaling group.
type Group struct {
	Name    string
	Tags    map[string]string
	Zones   []string
	Subnets []string
	// Members are the lifecycle states of its instances, those in its warm pool too.
	Members map[string]Lifecycle
	// Attached are the ids of the pools in which the group registers its instances itself.
	Attached []string
	// ELBHealth means that the group replaces a node that an attached pool finds unhealthy.
	ELBHealth bool
	Hooks     Known[[]Hook]
	// AddingSuspended means that its process AddToLoadBalancer is suspended.
	AddingSuspended bool
	// Desired is its desired capacity.
	Desired int
	// Retains means that an instance whose terminate hook is abandoned is left running, outside the desired capacity.
	Retains bool
	// MemberZones are its instances' zones, by id.
	MemberZones map[string]string
	// PassesOnConsent means that it puts its consent tag on the instances that it launches.
	PassesOnConsent bool
	// Refresh is read only while a launch hook waits.
	Refresh Known[Refresh]
}

// Refresh is a group's latest instance refresh.
type Refresh struct {
	Status  RefreshStatus
	Started time.Time
}

// RefreshStatus is a refresh's status, reduced to what matters here.
type RefreshStatus int

// The statuses. A refresh that has ended, is baking or is being rolled back replaces no node with an untried one.
const (
	NoRefresh RefreshStatus = iota
	Refreshing
	RefreshCancelling
)

// Hook is a lifecycle hook.
type Hook struct {
	Name          string
	Transition    Transition
	Metadata      string
	DefaultResult string
	Timeout       time.Duration
}

// Transition is the moment at which a hook holds an instance.
type Transition string

// The transitions.
const (
	Launch    Transition = "launch"
	Terminate Transition = "terminate"
)

// Power is an instance's EC2 state, reduced to what matters here. Its zero is unknown.
type Power string

// The states.
const (
	Starting Power = "pending"
	Running  Power = "running"
	Dead     Power = "not running"
)

// GroupTag is the tag in which EC2 names an instance's Auto Scaling group.
const GroupTag = "aws:autoscaling:groupName"

// Instance is an EC2 instance.
type Instance struct {
	ID             string
	Power          Power
	Launched       time.Time
	Zone, VPC      string
	IPv4, IPv6     string
	SecurityGroups []string
	Tags           map[string]string
	// PublicIPv4 is empty unless it has a public or an Elastic IP.
	PublicIPv4 string
	// Terminated means that it is Dead for good, and not stopped or still shutting down.
	Terminated bool
}
