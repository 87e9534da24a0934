package balancer

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// neededAddresses is how many free addresses AWS wants in a balancer's subnet.
const neededAddresses = 8

// podRange is the range that AWS suggests for pods' subnets.
var podRange = netip.MustParsePrefix("100.64.0.0/10")

// subnetChooser picks a balancer's subnets.
type subnetChooser struct {
	b       *managed
	network *snapshot.Network
	nodes   nodes
	// specVPC is the spec's vpc, if it gives one.
	specVPC string
}

// choose returns one subnet for each zone, or none unless every entry of the spec resolves.
func (c subnetChooser) choose() (chosen []snapshot.Mapping, problems []finding.Finding) {
	b := c.b
	if b.live != nil && b.live.VPC != cmp.Or(c.specVPC, b.live.VPC) || len(b.want.Subnets) == 0 && !c.nodes.Complete {
		return nil, nil
	}
	fail := func(cause string, args ...any) {
		problems = append(problems, finding.New(finding.SubnetsUnresolved, b.id(), cause, args...))
	}
	byZoneName := map[string]snapshot.Mapping{}
	var candidates []snapshot.Subnet
	for _, entry := range b.want.Subnets {
		subnet, exists := c.network.Subnet(entry.ID)
		switch other, taken := byZoneName[subnet.Zone]; {
		case entry.ID == "":
			matches := c.usable(func(s snapshot.Subnet) bool {
				return slices.Contains(c.network.Matches[FilterKey(entry.Filters)], s.ID)
			})
			if len(matches) == 0 {
				fail("the filter %s matches no usable subnet in %s", FilterKey(entry.Filters), b.vpc)
			}
			candidates = append(candidates, matches...)
		case !exists:
			fail("%s is not a subnet of %s", entry.ID, b.vpc)
		case taken:
			fail("%s and %s are both in %s, and a balancer takes one subnet a zone", other.Subnet, entry.ID, subnet.Zone)
		default:
			byZoneName[subnet.Zone] = snapshot.Mapping{Zone: subnet.Zone, Subnet: entry.ID, AllocationID: entry.AllocationID, PrivateIPv4: entry.PrivateIPv4Address, IPv6Address: entry.IPv6Address}
		}
	}
	if len(b.want.Subnets) == 0 {
		candidates = c.defaultCandidates()
	}
	slices.SortFunc(candidates, c.prefer)
	for _, subnet := range candidates {
		if _, taken := byZoneName[subnet.Zone]; !taken {
			byZoneName[subnet.Zone] = snapshot.Mapping{Zone: subnet.Zone, Subnet: subnet.ID}
		}
	}
	if len(problems) == 0 && len(byZoneName) < b.fewestZones() {
		fail("an %s %s needs %d zones or more, and %s has usable subnets for it in %d", b.scheme(), b.want.Type, b.fewestZones(), b.vpc, len(byZoneName))
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return slices.SortedFunc(maps.Values(byZoneName), byZone), nil
}

func (b *managed) fewestZones() int {
	if b.want.Type == spec.ALB {
		return 2
	}
	return 1
}

// defaultCandidates lists the usable subnets in the zones where nodes may start, and in those in use.
func (c subnetChooser) defaultCandidates() []snapshot.Subnet {
	var nodeZones []string
	for _, g := range c.nodes.Groups {
		nodeZones = add(nodeZones, g.Zones...)
	}
	for _, n := range c.nodes.Staying() {
		nodeZones = add(nodeZones, n.Zone)
	}
	everywhere := len(nodeZones) == 0 && c.b.live == nil
	fits := c.usable(func(s snapshot.Subnet) bool {
		// A subnet tagged as public may reach the internet through a firewall. A balancer that serves gains no zone on that word alone.
		return c.inUse(s.ID) || s.Public || c.b.scheme() == spec.Internal || c.b.live == nil && c.hasRoleTag(s)
	})
	slices.SortFunc(fits, func(a, b snapshot.Subnet) int { return cmp.Compare(a.Zone, b.Zone) })
	var zones []string
	for _, s := range fits {
		if everywhere || c.inUse(s.ID) || slices.Contains(nodeZones, s.Zone) {
			zones = add(zones, s.Zone)
		}
	}
	for _, s := range fits {
		if len(zones) == 1 && c.b.fewestZones() > 1 {
			zones = add(zones, s.Zone)
		}
	}
	return filter(fits, func(s snapshot.Subnet) bool { return slices.Contains(zones, s.Zone) })
}

// usable lists the matching subnets that the balancer is in or could go in.
func (c subnetChooser) usable(match func(snapshot.Subnet) bool) []snapshot.Subnet {
	return filter(c.network.Subnets, func(s snapshot.Subnet) bool {
		fits := !s.Edge && s.Free >= neededAddresses && s.CIDR.IsValid() && (s.IPv6CIDR.IsValid() || !c.b.dualstack())
		return match(s) && (fits || c.inUse(s.ID))
	})
}

// prefer orders the subnets of one zone, so that the same one wins whatever order AWS lists them in.
func (c subnetChooser) prefer(a, b snapshot.Subnet) int {
	// What the owner has said outranks a guess: a subnet that only looks right may be for pods, and routed nowhere.
	merits := func(s snapshot.Subnet) []bool {
		ofNodes := slices.ContainsFunc(c.nodes.Groups, func(g snapshot.Group) bool { return slices.Contains(g.Subnets, s.ID) })
		return []bool{c.inUse(s.ID), c.hasRoleTag(s), ofNodes, s.Public == (c.b.scheme() == spec.InternetFacing), !podRange.Overlaps(s.CIDR)}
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

// hasRoleTag reports whether the subnet is tagged for balancers of this scheme, as Kubernetes' controllers read the tag.
func (c subnetChooser) hasRoleTag(s snapshot.Subnet) bool {
	role := "kubernetes.io/role/internal-elb"
	if c.b.scheme() == spec.InternetFacing {
		role = "kubernetes.io/role/elb"
	}
	value, tagged := s.Tags[role]
	return tagged && value != "0" && value != "false"
}

func (c subnetChooser) inUse(subnet string) bool {
	return c.b.live != nil && slices.ContainsFunc(c.b.live.Subnets, func(m snapshot.Mapping) bool { return m.Subnet == subnet })
}

func byZone(a, b snapshot.Mapping) int { return cmp.Compare(a.Zone, b.Zone) }

func subnetIDs(mappings []snapshot.Mapping) string {
	var ids []string
	for _, m := range mappings {
		ids = append(ids, m.Subnet)
	}
	return strings.Join(sorted(ids), ", ")
}
