// Package spec reads, defaults and validates a cluster's spec.
package spec

import (
	"net/netip"
	"time"
)

// Spec is a valid spec with every default filled in.
type Spec struct {
	Version       int
	Preset        Preset
	State         State
	VPC           string
	Tags          map[string]string
	Nodes         Nodes
	LoadBalancers []LoadBalancer
	External      []External
	// Readyz has the preset check /readyz where it would check only TCP. The listeners' checks already follow it.
	Readyz bool
}

// Preset names a distribution whose listeners and health checks are the defaults.
type Preset string

// State says how much Fairlead may do to a cluster.
type State string

// The states.
const (
	Active   State = "active"
	Paused   State = "paused"
	Frozen   State = "frozen"
	Released State = "released"
	Absent   State = "absent"
)

// Nodes selects the control-plane nodes, and says how long each may wait at a lifecycle hook.
type Nodes struct {
	AutoScalingGroups    []string
	AutoScalingGroupTags map[string]string
	InstanceTags         map[string]string
	InstanceIDs          []string
	Max                  int
	ReadyTag             string
	SecurityGroups       []string
	Drain                time.Duration
	LaunchTimeout        time.Duration
	LastNodeHold         time.Duration
	Steps                Steps
	MaxUnavailable       int // 0: 1
	QueueTimeout         time.Duration
	// ReplaceUnhealthyAfter is how long a node may be unhealthy at rest before its group is made to replace it. 0: for good.
	ReplaceUnhealthyAfter time.Duration
	// EtcdElsewhere is steps: none. The nodes run no etcd, or something else removes its members.
	EtcdElsewhere bool
}

// External is someone else's target group or Classic balancer: exactly one of the two is set.
type External struct {
	TargetGroupARN string
	Classic        string
	Port           int32 // 0: the target group's own
	Attach         bool
}

// Type is a kind of balancer.
type Type string

// The types.
const (
	NLB Type = "nlb"
	ALB Type = "alb"
)

// Scheme says whether a balancer has public addresses.
type Scheme string

// The schemes, as AWS spells them.
const (
	Internal       Scheme = "internal"
	InternetFacing Scheme = "internet-facing"
)

// IPType is an address family.
type IPType string

// The families, as AWS spells them. A balancer is IPv4 or Dualstack, a target group IPv4 or IPv6.
const (
	IPv4      IPType = "ipv4"
	IPv6      IPType = "ipv6"
	Dualstack IPType = "dualstack"
)

// Protocol is a listener's or a health check's protocol.
type Protocol string

// The protocols, as AWS spells them.
const (
	TCP   Protocol = "TCP"
	TLS   Protocol = "TLS"
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
)

// TargetType says how a target group names a node.
type TargetType string

// The target types, as AWS spells them.
const (
	InstanceTarget TargetType = "instance"
	IPTarget       TargetType = "ip"
)

// LoadBalancer is one balancer. What it sets as defaults for its listeners is already in them.
type LoadBalancer struct {
	Name               string
	AWSName            string // empty: derived
	Type               Type
	Scheme             Scheme
	IPAddressType      IPType
	Subnets            []Subnet // empty: the default choice
	SecurityGroups     []string
	CrossZone          bool
	DeletionProtection bool
	AccessLogs         *AccessLogs
	Attributes         map[string]string
	DNS                []Record
	Listeners          []Listener // the preset's or the spec's, and the extra ones, by port
	Replaces           *Replaces
	// Detach replaces a target group that the nodes' Auto Scaling groups have attached.
	Detach bool
}

// Subnet is a subnet by ID, with any fixed addresses, or those that match Filters.
type Subnet struct {
	ID                 string
	AllocationID       string
	PrivateIPv4Address string
	IPv6Address        string
	Filters            []Filter
}

// Filter is an EC2 filter.
type Filter struct {
	Name   string
	Values []string
}

// AccessLogs is where a balancer writes its access logs.
type AccessLogs struct {
	Bucket string
	Prefix string
}

// Record is a Route 53 alias. Name is in lower case, with no final dot.
type Record struct {
	Name   string `json:"name"`
	ZoneID string `json:"zoneId"`
}

// Replaces names the balancer to take over from: exactly one of Classic and LoadBalancer is set.
type Replaces struct {
	Classic      string
	LoadBalancer string
	Hold         time.Duration
	Delete       bool
	Narrow       bool
	Revert       bool
}

// Listener is one port of a balancer and its target group.
type Listener struct {
	Port             int32
	TargetPort       int32
	Protocol         Protocol
	Certificate      string
	SSLPolicy        string
	TargetType       TargetType
	TargetIPType     IPType
	Allow            []Source
	PreserveClientIP bool
	IdleTimeout      time.Duration // 0: AWS's. The same on every listener of an ALB
	// Join marks a preset's port that is not the API's.
	Join                  bool
	TargetGroupAttributes map[string]string // only those that the spec gives
	HealthCheck           HealthCheck
}

// Source is one entry of allow: exactly one field is set.
type Source struct {
	CIDR          netip.Prefix // without host bits
	PrefixList    string
	SecurityGroup string
	VPC           bool
	NATGateways   bool
}

// HealthCheck is a target group's check. Path and Codes are empty on TCP, and set otherwise.
type HealthCheck struct {
	Protocol           Protocol      `json:"protocol"`
	Port               int32         `json:"port"` // 0: the traffic port
	Path               string        `json:"path"`
	Codes              string        `json:"codes"`
	Interval           time.Duration `json:"interval"`
	Timeout            time.Duration `json:"timeout"`
	HealthyThreshold   int32         `json:"healthyThreshold"`
	UnhealthyThreshold int32         `json:"unhealthyThreshold"`
}
