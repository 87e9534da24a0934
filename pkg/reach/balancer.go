package reach

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Balancer is an NLB, an ALB or a Classic balancer, with what the snapshot says of its surroundings.
type Balancer struct {
	snapshot.Balancer
	// Classic is nil for an NLB or an ALB. A Classic balancer's VPC and subnets are not read.
	Classic *snapshot.Classic
	// Network is empty if its VPC was not read.
	Network snapshot.Network
	aws     snapshot.Snapshot
}

// Of places an NLB or an ALB in its snapshot.
func Of(s snapshot.Snapshot, b *snapshot.Balancer) Balancer {
	return Balancer{Balancer: *b, Network: *cmp.Or(s.Networks[b.VPC], &snapshot.Network{}), aws: s}
}

// OfClassic places a Classic balancer in its snapshot.
func OfClassic(s snapshot.Snapshot, c *snapshot.Classic) Balancer {
	b := Of(s, &snapshot.Balancer{Name: c.Name, Alias: c.Alias, Scheme: c.Scheme, State: "active", SecurityGroups: c.SecurityGroups, Tags: c.Tags})
	b.Classic = c
	for _, l := range c.Listeners {
		b.Listeners = append(b.Listeners, snapshot.Listener{ListenerSettings: snapshot.ListenerSettings{Port: l.Port, Protocol: l.Protocol}})
	}
	return b
}

// Balancers lists all that exist, by name, with the Classic ones last.
func Balancers(s snapshot.Snapshot) (all []Balancer) {
	for _, name := range slices.Sorted(maps.Keys(s.Balancers)) {
		if b := s.Balancers[name]; b != nil {
			all = append(all, Of(s, b))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Classics)) {
		if c := s.Classics[name]; c != nil {
			all = append(all, OfClassic(s, c))
		}
	}
	return all
}

// At finds the balancer that has a DNS name.
func At(s snapshot.Snapshot, dnsName string) (Balancer, bool) {
	for _, b := range Balancers(s) {
		if dnsName != "" && b.DNSName == dnsName {
			return b, true
		}
	}
	return Balancer{}, false
}

// ID names a cluster's own balancer as its spec does, and any other as AWS does.
func (b Balancer) ID(cluster names.Cluster) resource.ID {
	switch {
	case b.Classic != nil:
		return resource.Classic.Named(b.Name)
	case cluster.Owns(b.Tags):
		return resource.Balancer.Named(b.Tags[names.TagBalancer])
	}
	return resource.Balancer.Named(b.Name)
}

// Routes reports whether AWS has the balancer in service. An impaired one still routes, though it can't scale.
func (b Balancer) Routes() bool { return b.State == "active" || b.State == "active_impaired" }

// Public reports whether the balancer is internet-facing.
func (b Balancer) Public() bool { return b.Scheme == spec.InternetFacing }

// Filtered reports whether the balancer has a security group. Without one it lets everything in and out.
func (b Balancer) Filtered() bool { return len(b.SecurityGroups) > 0 }

// Dualstack reports whether the balancer has IPv6 addresses.
func (b Balancer) Dualstack() bool { return b.IPAddressType == spec.Dualstack }

// HasFamily reports whether the balancer has an address that a client at this one can connect to.
func (b Balancer) HasFamily(client netip.Addr) bool { return !client.Is6() || b.Dualstack() }

// SendsToZoneOf reports whether a node is where the balancer sends traffic. A target in another VPC gets it from every zone.
func (b Balancer) SendsToZoneOf(node snapshot.Instance) bool {
	return node.VPC != b.VPC || slices.ContainsFunc(b.Subnets, func(m snapshot.Mapping) bool { return m.Zone == node.Zone })
}

// PrivateSubnets lists those of an internet-facing balancer that have no route to an internet gateway.
func (b Balancer) PrivateSubnets() []snapshot.Subnet {
	return slices.DeleteFunc(b.subnets(), func(s snapshot.Subnet) bool { return s.Public || !b.Public() })
}

func (b Balancer) subnets() (found []snapshot.Subnet) {
	for _, m := range b.Subnets {
		if subnet, exists := b.Network.Subnet(m.Subnet); exists {
			found = append(found, subnet)
		}
	}
	return found
}
