package snapshot

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/resource"
)

// Power is an instance's EC2 state, reduced to what matters here. Its zero is unknown.
type Power string

// The states.
const (
	Starting   Power = "pending"
	Running    Power = "running"
	NotRunning Power = "not running"
)

// GroupTag is the tag in which EC2 names an instance's Auto Scaling group.
const GroupTag = "aws:autoscaling:groupName"

// Instance is an EC2 instance.
type Instance struct {
	ID        string
	Power     Power
	Launched  time.Time
	Zone, VPC string
	Image     string
	// IPv4 and IPv6 are its primary addresses. OtherAddresses are the rest, on any interface.
	IPv4, IPv6     string
	OtherAddresses []string
	SecurityGroups []string
	Tags           map[string]string
	// PublicIPv4 is empty unless it has a public or an Elastic IP.
	PublicIPv4 string
	// Terminated means that it is NotRunning for good, and not stopped or still shutting down.
	Terminated bool
	// Stopped means that it stays NotRunning until someone starts it.
	Stopped bool
}

// Resource is what findings and plans call the instance.
func (i Instance) Resource() resource.ID { return resource.Instance.Named(i.ID) }

// TargetIDs lists the ids that the instance can have in a pool.
func (i Instance) TargetIDs() []string { return withoutEmpty(i.ID, i.IPv4, i.IPv6) }

// Addresses lists every private address, the primary ones first.
func (i Instance) Addresses() []string {
	return append(withoutEmpty(i.IPv4, i.IPv6), i.OtherAddresses...)
}

func withoutEmpty(values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}
