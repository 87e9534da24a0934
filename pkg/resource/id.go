// Package resource names the things that plans, findings and the log speak of, and what is done to them.
//
// An ID's text is printed, stored and matched by users' scripts, so it never changes.
package resource

import (
	"strconv"
	"strings"
)

// Kind is a kind of resource, and the first word of its ID.
type Kind string

// The kinds whose IDs are "kind/name".
const (
	Balancer         Kind = "balancer" // an NLB or ALB: by its name in the spec if it has one, or else in AWS
	Classic          Kind = "classic"
	TargetGroup      Kind = "target-group"
	SecurityGroup    Kind = "security-group" // a balancer's own by the balancer's name, and any other by its id
	AutoScalingGroup Kind = "auto-scaling-group"
	Instance         Kind = "instance"
	LaunchHook       Kind = "launch-hook"    // by the id of the instance that waits at it
	TerminateHook    Kind = "terminate-hook" // the same
	VPC              Kind = "vpc"
	NetworkACL       Kind = "network-acl"
	RouteTable       Kind = "route-table"
	PrefixList       Kind = "prefix-list"
	HostedZone       Kind = "hosted-zone"
	RecordChange     Kind = "change"  // a batch that Route 53 has accepted
	Metrics          Kind = "metrics" // a balancer's, by its ARN or Classic name
	Table            Kind = "table"
	Cluster          Kind = "cluster"
	Deployment       Kind = "deployment"
	Document         Kind = "document" // an SSM document
	Snapshot         Kind = "snapshot" // an EBS snapshot
)

// The kinds whose IDs have a form of their own.
const (
	Listener  Kind = "listener"  // "listener/api:6443": see ListenerOf
	Record    Kind = "record"    // "record/api.example.com", or with a zone: see RecordsIn
	Parameter Kind = "parameter" // "parameter/fairlead/clusters/prod": its name is the path, first slash included
	Nodes     Kind = "nodes"     // "nodes" for the spec's section, or "nodes.groups" for one field of it
)

// The kinds that stand for a whole list whose read failed. Their IDs have no name: see All.
const (
	AutoScalingGroups Kind = "auto-scaling-groups"
	Instances         Kind = "instances"
	SecurityGroups    Kind = "security-groups"
	Subnets           Kind = "subnets"
	EndpointServices  Kind = "endpoint-services"
	Snapshots         Kind = "snapshots"
)

// ID names one resource.
type ID struct {
	Kind Kind
	Name string
	// Port is a listener's port. Its Name is then its balancer's.
	Port int32
	// Zone is the hosted zone of records that are being changed.
	Zone string
}

const (
	inZone       = " in "
	betweenNames = ", "
)

// Named is the resource of this kind that has the name.
func (k Kind) Named(name string) ID { return ID{Kind: k, Name: name} }

// All is every resource of this kind.
func (k Kind) All() ID { return ID{Kind: k} }

// ListenerOf is a balancer's listener on a port.
func ListenerOf(balancer string, port int32) ID {
	return ID{Kind: Listener, Name: balancer, Port: port}
}

// RecordsIn is the records that one batch changes in a hosted zone.
func RecordsIn(zone string, names ...string) ID {
	return ID{Kind: Record, Name: strings.Join(names, betweenNames), Zone: zone}
}

// Names lists the DNS names of a Record, or the one name of anything else.
func (id ID) Names() []string {
	if id.Kind == Record {
		return strings.Split(id.Name, betweenNames)
	}
	return []string{id.Name}
}

func (id ID) String() string {
	kind := string(id.Kind)
	switch {
	case id.Name == "" || id.Kind == Parameter:
		return kind + id.Name
	case id.Kind == Nodes:
		return kind + "." + id.Name
	case id.Port != 0:
		return kind + "/" + id.Name + ":" + strconv.Itoa(int(id.Port))
	case id.Zone != "":
		return kind + "/" + id.Name + inZone + id.Zone
	}
	return kind + "/" + id.Name
}

// And lists two IDs as one, for a printed line that is about both. The result is good only for its text.
func (id ID) And(other ID) ID { return ID{Kind: Kind(id.String() + betweenNames + other.String())} }

// Compare orders IDs by their text.
func (id ID) Compare(other ID) int { return strings.Compare(id.String(), other.String()) }

// MarshalText has JSON show an ID as its text.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) error {
	*id = Parse(string(text))
	return nil
}

// Parse is the inverse of String. It keeps a kind that it does not know, which a later release may have stored.
func Parse(text string) ID {
	if field, ok := strings.CutPrefix(text, string(Nodes)+"."); ok {
		return Nodes.Named(field)
	}
	kind, name, _ := strings.Cut(text, "/")
	id := Kind(kind).Named(name)
	switch id.Kind {
	case Parameter:
		id.Name = text[len(kind):]
	case Record:
		id.Name, id.Zone, _ = strings.Cut(name, inZone)
	case Listener:
		balancer, digits, _ := strings.Cut(name, ":")
		if port, err := strconv.ParseUint(digits, 10, 16); err == nil {
			id.Name, id.Port = balancer, int32(port)
		}
	}
	return id
}
