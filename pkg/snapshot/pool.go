package snapshot

import (
	"cmp"
	"net"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/resource"
)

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
	// JustMade is when a create was sent, if that is so recent that NotFound may be a stale answer.
	JustMade time.Time `json:",omitzero"`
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

// NodePort is the port on which the cluster's nodes are registered.
func (p Pool) NodePort() int32 { return cmp.Or(p.Ref.Port, p.Port) }

// TargetFor is how an instance is named in the pool. Its ID is empty if the instance has no such address.
func (p Pool) TargetFor(i Instance) Target {
	t := Target{ID: i.ID, Port: p.NodePort()}
	switch {
	case p.IPv6 && (p.ByIP || i.IPv6 == ""):
		t.ID = i.IPv6
	case p.ByIP:
		t.ID = i.IPv4
	}
	t.OutsideVPC = p.ByIP && p.InOtherVPCThan(i)
	return t
}

// InOtherVPCThan is false if either VPC is unknown.
func (p Pool) InOtherVPCThan(i Instance) bool { return p.VPC != "" && i.VPC != "" && p.VPC != i.VPC }

func (p Pool) String() string { return p.Resource().String() }

// Resource is what findings and plans call the pool.
func (p Pool) Resource() resource.ID {
	if p.Ref.Classic {
		return resource.Classic.Named(p.Ref.Key)
	}
	return resource.TargetGroup.Named(cmp.Or(p.Name, p.Ref.Key))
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
	// ZonalShift means that traffic has been moved away from its zone, whatever its health.
	ZonalShift bool `json:"zonalShift,omitempty"`
	// OutsideVPC marks an address in another VPC than its target group's, which AWS takes only with the Availability Zone "all".
	OutsideVPC bool `json:"-"`
}

// Serves reports whether the balancer sends clients to the target, and it answers.
func (t Target) Serves() bool { return t.Health == Healthy && !t.ZonalShift }

func (t Target) String() string {
	if t.Port == 0 {
		return t.ID
	}
	return net.JoinHostPort(t.ID, strconv.Itoa(int(t.Port)))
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
