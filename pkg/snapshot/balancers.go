package snapshot

import (
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Alias is where a record points. DNSName is in lower case, without "dualstack." or a final dot.
type Alias struct {
	DNSName, ZoneID string
}

// Balancer is an NLB or an ALB.
type Balancer struct {
	ARN, Name string
	Alias
	Type           spec.Type
	Scheme         spec.Scheme
	IPAddressType  spec.IPType
	VPC            string
	State, Reason  string
	Created        time.Time
	Subnets        []Mapping
	SecurityGroups []string
	Tags           map[string]string
	Listeners      []Listener
	Attributes     Known[map[string]string]
}

// Mapping is a subnet mapping: a balancer's subnet in one zone, and its addresses there.
type Mapping struct {
	Zone, Subnet                           string
	AllocationID, PrivateIPv4, IPv6Address string
}

// ListenerSettings is what can be changed on a listener.
type ListenerSettings struct {
	Port                   int32
	Protocol               spec.Protocol
	Certificate, SSLPolicy string
	// TargetGroup is an ARN; empty if the listener does anything but forward to one group.
	TargetGroup string
}

// Listener is a port of a balancer.
type Listener struct {
	ARN string
	ListenerSettings
	// Certificates are those beside the default one. They are read only for a migration or an adoption.
	Certificates Known[[]string]
	// ALPNPolicy and MutualTLS are empty unless they are in use. A spec sets neither.
	ALPNPolicy, MutualTLS string
	Tags                  map[string]string
	Attributes            Known[map[string]string]
}

// Shape is the settings of a target group that AWS can't change, so that an edit of one needs a new target group.
type Shape struct {
	Protocol   spec.Protocol
	Port       int32
	TargetType spec.TargetType
	IPType     spec.IPType
	VPC        string
}

// TargetGroup is a target group.
type TargetGroup struct {
	ARN, Name string
	Shape
	HealthCheck spec.HealthCheck
	Balancers   []string // the ARNs of those that use it
	Tags        map[string]string
	Attributes  Known[map[string]string]
	Targets     Known[[]Target]
}

// Classic is a Classic balancer.
type Classic struct {
	Name string
	Alias
	Scheme    spec.Scheme
	Listeners []ClassicListener
	// IdleTimeout is read only for a migration.
	IdleTimeout    time.Duration
	SecurityGroups []string
	Tags           map[string]string
	Targets        Known[[]Target]
}

// ClassicListener is a port of a Classic balancer. Its SSL is spelled TLS.
type ClassicListener struct {
	Port, InstancePort         int32
	Protocol, InstanceProtocol spec.Protocol
	Certificate                string
	ProxyProtocol              bool
}

// Temporary reports whether a listener only exists to have a new target group checked.
func (l Listener) Temporary() bool { return l.Tags[names.TagTemporary] != "" }

// TargetGroups are by AWS name.
type TargetGroups map[string]*TargetGroup

// ByARN is nil for a target group that does not exist or was not read.
func (groups TargetGroups) ByARN(arn string) *TargetGroup {
	for _, g := range groups {
		if g != nil && g.ARN == arn {
			return g
		}
	}
	return nil
}

// Resource is how plans and findings name the target group.
func (g *TargetGroup) Resource() resource.ID { return resource.TargetGroup.Named(g.Name) }

// Pool is the target group as the nodes' planner reads it.
func (g *TargetGroup) Pool() Pool {
	return Pool{
		Exists: Is(true), ID: g.ARN, Name: g.Name, Tags: g.Tags, Port: g.Port, VPC: g.VPC, InUse: len(g.Balancers) > 0, Targets: g.Targets,
		ByIP: g.TargetType == spec.IPTarget, IPv6: g.IPType == spec.IPv6, HTTPCheck: g.HealthCheck.Protocol != spec.TCP,
	}
}

// ClassicSetup is how a Classic balancer is set up, in the terms of a spec.
type ClassicSetup struct {
	Classic
	Subnets []string
	// Listeners have their ports, their protocol as the nearest that an NLB has, and their certificate.
	Listeners []spec.Listener
	// HealthCheck always names its port.
	HealthCheck spec.HealthCheck
	IdleTimeout time.Duration
	// Protocols and InstanceProtocols are what each listener speaks to clients and to the nodes, by its port: TCP, SSL, HTTP or HTTPS.
	Protocols, InstanceProtocols map[int32]string
	// InstancePolicies name the proxy protocol and back-end authentication policies, by the nodes' port.
	InstancePolicies map[int32][]string
}
