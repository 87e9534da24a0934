package balancer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// neededAddresses is how many free addresses AWS wants in a balancer's subnet.
const neededAddresses = 8

// chooseSubnets returns one subnet for each zone, and whether every entry resolved.
func (s *site) chooseSubnets() ([]Mapping, bool) {
	if s.live != nil && s.live.VPC != cmp.Or(s.Spec.VPC, s.live.VPC) || len(s.want.Subnets) == 0 && !s.roster.Complete {
		return nil, false
	}
	zones := map[string]Mapping{}
	resolved := true
	fail := func(cause string, args ...any) {
		resolved = false
		s.find(finding.New(finding.SubnetsUnresolved, s.resource(), cause, args...))
	}
	var candidates []Subnet
	for _, entry := range s.want.Subnets {
		subnet, exists := s.subnet(entry.ID)
		switch other, taken := zones[subnet.Zone]; {
		case entry.ID == "":
			matches := s.usable(func(n Subnet) bool { return slices.Contains(s.network.Matches[FilterKey(entry.Filters)], n.ID) })
			if len(matches) == 0 {
				fail("the filter %s matches no usable subnet in %s", FilterKey(entry.Filters), s.vpc)
			}
			candidates = append(candidates, matches...)
		case !exists:
			fail("%s is not a subnet of %s", entry.ID, s.vpc)
		case taken:
			fail("%s and %s are both in %s, and a balancer takes one subnet a zone", other.Subnet, entry.ID, subnet.Zone)
		default:
			zones[subnet.Zone] = Mapping{subnet.Zone, entry.ID, entry.AllocationID, entry.PrivateIPv4Address, entry.IPv6Address}
		}
	}
	if len(s.want.Subnets) == 0 {
		candidates = s.defaultSubnets()
	}
	slices.SortFunc(candidates, s.prefer)
	for _, subnet := range candidates {
		if _, taken := zones[subnet.Zone]; !taken {
			zones[subnet.Zone] = Mapping{Zone: subnet.Zone, Subnet: subnet.ID}
		}
	}
	if resolved && len(zones) < s.fewestZones() {
		fail("an %s %s needs %d zones or more, and %s has usable subnets for it in %d", s.scheme(), s.want.Type, s.fewestZones(), s.vpc, len(zones))
	}
	return slices.SortedFunc(maps.Values(zones), byZone), resolved
}

func (s *site) fewestZones() int {
	if s.want.Type == spec.ALB {
		return 2
	}
	return 1
}

// defaultSubnets lists the candidates in the zones where nodes may start, and those in use.
func (s *site) defaultSubnets() []Subnet {
	var zones []string
	for _, g := range s.roster.Groups {
		zones = add(zones, g.Zones...)
	}
	for _, n := range s.roster.Staying() {
		zones = add(zones, n.Zone)
	}
	everywhere := len(zones) == 0 && s.live == nil
	fits := s.usable(func(n Subnet) bool { return s.inUse(n.ID) || n.Public || s.scheme() == spec.Internal })
	slices.SortFunc(fits, func(a, b Subnet) int { return cmp.Compare(a.Zone, b.Zone) })
	var chosen []string
	for _, n := range fits {
		if everywhere || s.inUse(n.ID) || slices.Contains(zones, n.Zone) {
			chosen = add(chosen, n.Zone)
		}
	}
	for _, n := range fits {
		if len(chosen) == 1 && s.fewestZones() > 1 {
			chosen = add(chosen, n.Zone)
		}
	}
	return slices.DeleteFunc(fits, func(n Subnet) bool { return !slices.Contains(chosen, n.Zone) })
}

// usable lists the matching subnets that the balancer is in or could go in.
func (s *site) usable(match func(Subnet) bool) []Subnet {
	return slices.DeleteFunc(slices.Clone(s.network.Subnets), func(n Subnet) bool {
		fit := !n.Edge && n.Free >= neededAddresses && n.CIDR.IsValid() && (n.HasIPv6 || !s.dualstack())
		return !match(n) || !fit && !s.inUse(n.ID)
	})
}

// prefer orders the subnets of one zone, so that the same one wins whatever order AWS lists them in.
func (s *site) prefer(a, b Subnet) int {
	public := s.scheme() == spec.InternetFacing
	role := "kubernetes.io/role/internal-elb"
	if public {
		role = "kubernetes.io/role/elb"
	}
	merits := func(n Subnet) []bool {
		_, tagged := n.Tags[role]
		return []bool{s.inUse(n.ID), n.Public == public, tagged}
	}
	better := slices.CompareFunc(merits(a), merits(b), func(x, y bool) int {
		switch {
		case x == y:
			return 0
		case x:
			return -1
		}
		return 1
	})
	return cmp.Or(better, cmp.Compare(a.ID, b.ID))
}

func (s *site) subnet(id string) (Subnet, bool) {
	return first(s.network.Subnets, func(n Subnet) bool { return n.ID == id })
}

func (s *site) inUse(subnet string) bool {
	return s.live != nil && slices.ContainsFunc(s.live.Subnets, func(m Mapping) bool { return m.Subnet == subnet })
}

func byZone(a, b Mapping) int { return cmp.Compare(a.Zone, b.Zone) }

func subnetIDs(mappings []Mapping) string {
	var ids []string
	for _, m := range mappings {
		ids = append(ids, m.Subnet)
	}
	return strings.Join(sorted(ids), ", ")
}
