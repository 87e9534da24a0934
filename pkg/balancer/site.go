package balancer

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

type presence int

const (
	unknown presence = iota
	absent
	foreign
	ours
)

// site is one logical balancer and all that belongs to it.
type site struct {
	*planner
	entry *Entry
	// want is nil once the spec has dropped the balancer.
	want     *spec.LoadBalancer
	presence presence
	live     *Balancer // nil unless it is ours
	vpc      string
	network  *Network

	migration *migration // in which this is the successor
	successor *site
	// retired is set by the successor's migration when this balancer may go.
	retired bool
	// forgotten means that nothing is left of it.
	forgotten bool
}

func (p *planner) locate(e Entry) *site {
	s := &site{planner: p, entry: e.clone()}
	if want, ok := first(p.Spec.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Name == e.Name }); ok {
		s.want, s.entry.Protected = &want, want.DeletionProtection
	}
	s.look()
	if s.want != nil && s.entry.AWSName != p.awsName(*s.want) && (s.presence == absent || s.presence == foreign) {
		s.entry.AWSName = p.awsName(*s.want)
		s.look()
	}
	if s.live != nil {
		s.entry.Addresses = add(s.entry.Addresses, s.live.DNSName)
		s.claimTargetGroups()
	}
	return s
}

func (s *site) look() {
	live, read := s.Snapshot.Balancers[s.entry.AWSName]
	switch {
	case !read, live == nil && s.Holds.justMade(s.resource(), s.Now):
		s.presence = unknown
	case live == nil:
		s.presence = absent
	case s.owns(live.Tags):
		s.presence, s.live = ours, live
	case s.Holds.justMade(s.resource(), s.Now) && len(live.Tags) == 0:
		s.presence = unknown
	default:
		s.presence = foreign
	}
}

func (s *site) owns(tags map[string]string) bool {
	return s.Cluster.Owns(tags) && tags[names.TagBalancer] == s.entry.Name
}

func (s *site) resource() string { return balancerResource(s.entry.Name) }
func (s *site) ref() Ref         { return Ref{KindBalancer, s.live.ARN, s.resource()} }

func (s *site) plan() {
	switch {
	case s.Spec.State == spec.Released:
		s.release()
	case s.presence == unknown:
		s.unseen(s.resource())
	case s.retired, s.successor != nil && s.presence == absent:
		s.tearDown()
	case s.Spec.State == spec.Absent, s.want == nil:
		s.drop()
	case s.presence == foreign:
		s.find(finding.New(finding.NameTaken, s.resource(), "%s exists without this balancer's ownership tags", s.entry.AWSName).
			WithRemedy("if it should be Fairlead's, run: %s; otherwise choose another name", s.Cluster.Command("adopt", s.entry.AWSName)))
	case s.presence == ours || s.mayCreate():
		s.converge()
	}
}

func (s *site) converge() {
	if !s.findNetwork() || !s.sameType() {
		if s.live != nil {
			s.records()
			s.tags()
		}
		s.publish()
		return
	}
	subnets, resolved := s.chooseSubnets()
	if s.live == nil && !resolved {
		return
	}
	pairs := s.pair()
	groups, open := s.secure(pairs)
	if s.live == nil {
		s.create(subnets, groups, open)
	} else {
		s.settings(groups, open)
		if resolved {
			s.zones(subnets)
		}
	}
	s.listeners(pairs, open)
	s.records()
	s.tags()
	s.publish()
	if s.live != nil && open == "" {
		s.diagnose()
	}
}

// mayCreate refuses a balancer that would hide a loss, or that can't have its address.
func (s *site) mayCreate() bool {
	if !s.Snapshot.Parameters.OK {
		return false
	}
	path := s.parameter(names.Endpoints, s.entry.Name)
	was, published := s.Snapshot.Parameters.Value[path]
	lent := slices.ContainsFunc(s.sites, func(o *site) bool { return o.live != nil && o.live.DNSName == was })
	if published && !lent && len(s.want.DNS) == 0 {
		s.find(finding.New(finding.BalancerVanished, s.resource(), "it is gone, and clients and certificates know it only as %s", was).
			WithRemedy("to have it made again under a new DNS name, run: %s", names.Shell("aws", "ssm", "delete-parameter", "--name", path)))
		return false
	}
	free := all(s.want.Subnets, func(n spec.Subnet) bool {
		return !s.addressTaken(Mapping{Subnet: n.ID, AllocationID: n.AllocationID, PrivateIPv4: n.PrivateIPv4Address, IPv6Address: n.IPv6Address})
	})
	return free && (s.migration == nil || s.migration.old.presence != unknown)
}

// addressTaken reports, with a finding, whether another balancer holds a fixed address.
func (s *site) addressTaken(want Mapping) bool {
	for _, other := range s.Snapshot.Balancers {
		if other != nil && other != s.live && slices.ContainsFunc(other.Subnets, want.sharesAddress) {
			s.find(finding.New(finding.AddressInUse, s.resource(), "its address in %s belongs to %s", want.Subnet, other.Name))
			return true
		}
	}
	return false
}

func (m Mapping) sharesAddress(other Mapping) bool {
	return m.AllocationID != "" && m.AllocationID == other.AllocationID ||
		m.PrivateIPv4 != "" && m.PrivateIPv4 == other.PrivateIPv4 && m.Subnet == other.Subnet ||
		m.IPv6Address != "" && m.IPv6Address == other.IPv6Address
}

// findNetwork settles the balancer's VPC, and reports whether that was read.
func (s *site) findNetwork() bool {
	if !s.Snapshot.SubnetVPCs.OK {
		return false
	}
	vpcOf := func(b spec.LoadBalancer) (vpc string) {
		for _, subnet := range b.Subnets {
			vpc = cmp.Or(vpc, s.Snapshot.SubnetVPCs.Value[subnet.ID])
		}
		return vpc
	}
	s.vpc = cmp.Or(s.Spec.VPC, vpcOf(*s.want))
	if s.live != nil {
		s.immutable("VPC", s.live.VPC, cmp.Or(s.vpc, s.live.VPC))
		s.vpc = s.live.VPC
	}
	for _, b := range s.Spec.LoadBalancers {
		s.vpc = cmp.Or(s.vpc, vpcOf(b))
	}
	for _, n := range s.roster.Staying() {
		s.vpc = cmp.Or(s.vpc, n.VPC)
	}
	for _, g := range s.roster.Groups {
		for _, subnet := range g.Subnets {
			s.vpc = cmp.Or(s.vpc, s.Snapshot.SubnetVPCs.Value[subnet])
		}
	}
	network, read := s.Snapshot.Networks[s.vpc]
	switch {
	case s.vpc == "" && s.roster.Complete:
		s.find(finding.New(finding.SubnetsUnresolved, s.resource(), "no vpc, subnet id, group or node says which VPC it belongs in"))
	case read && network == nil:
		s.find(finding.New(finding.SubnetsUnresolved, s.resource(), "%s does not exist", s.vpc))
	}
	s.network = network
	return network != nil
}

// sameType reports the edits that AWS can't make in place. Under another type, no other setting fits.
func (s *site) sameType() bool {
	if s.live == nil {
		return true
	}
	s.immutable("awsName", s.live.Name, s.awsName(*s.want))
	s.immutable("scheme", string(s.live.Scheme), string(s.want.Scheme))
	s.immutable("type", string(s.live.Type), string(s.want.Type))
	return s.live.Type == s.want.Type
}

func (s *site) immutable(what, live, want string) {
	if live != want {
		s.find(finding.New(finding.ImmutableChange, s.resource(), "AWS can't change its %s from %s to %s in place", what, live, want).
			WithRemedy("undo the edit, and add a balancer with the new setting: {name: %s-2, replaces: {loadBalancer: %s}}", s.entry.Name, s.entry.Name))
	}
}
