// Package snapshot is what one look at AWS shows of a cluster: Members has its nodes and their pools, and Snapshot its
// balancers, networks, security groups and records. The planners, the verdict, the forecast and doctor all read this one view. It decides nothing.
package snapshot

import (
	"cmp"
	"maps"
	"net/netip"

	"github.com/fairlead/fairlead/pkg/spec"
)

// Snapshot is one look at a cluster's balancers. In its maps, a missing key is
// unknown and a nil value is something that does not exist.
type Snapshot struct {
	Balancers    map[string]*Balancer // by AWS name
	TargetGroups TargetGroups
	Classics     map[string]*Classic
	// Networks are by VPC id; SubnetVPCs gives the VPC of each subnet that the spec or a group names.
	Networks   map[string]*Network
	SubnetVPCs Known[map[string]string]
	// SecurityGroups are the cluster's own, and all that its spec, nodes and balancers name.
	SecurityGroups Known[[]SecurityGroup]
	Records        Records
	// Parameters are the endpoints and outputs that exist, by path.
	Parameters Known[map[string]string]

	// The rest is read only when a plan needs it.
	InSync      map[string]bool // by change id
	Traffic     map[Meter]Traffic
	Attachments Known[[]Group]
	Dependents  Known[Dependents]

	// Only doctor reads these, by id. It also reads each subnet's ACL and route table.
	PrefixLists map[string][]netip.Prefix
	HostedZones map[string]HostedZone
}

// Add takes from another read the balancers that this one lacks, and all that they use.
func (s *Snapshot) Add(more Snapshot) {
	maps.Copy(s.Balancers, more.Balancers)
	maps.Copy(s.TargetGroups, more.TargetGroups)
	for vpc, network := range more.Networks {
		s.Networks[vpc] = cmp.Or(s.Networks[vpc], network)
	}
	s.SecurityGroups.Value = append(s.SecurityGroups.Value, more.SecurityGroups.Value...)
}

// Dependents is what may lead clients to a balancer without being part of it.
type Dependents struct {
	// Pointers are the aliases and CNAMEs in the hosted zones that were searched.
	Pointers []Pointer
	// EndpointServices are the ids of those that offer each NLB to other VPCs, by its ARN.
	EndpointServices map[string][]string
}

// Pointer is a record that leads to another DNS name, which is written as an Alias's.
type Pointer struct {
	spec.Record
	Type, Target string
	// Routed means that it has a routing policy or a health check, so that Fairlead never writes it.
	Routed bool
}

// Meter names a balancer whose new connections CloudWatch counts.
type Meter struct {
	ID   string    // an ARN, or a Classic balancer's name
	Type spec.Type // empty for Classic
}

// Traffic is the new connections of the last QuietWindow.
type Traffic struct {
	Connections float64
	Datapoints  int
}
