package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// zoneLag is how long a zone takes to come into service, or to go out of it.
const zoneLag = 3 * time.Minute

// zonePlanner moves a balancer towards the chosen subnets: it grows first, then gives
// up one zone at a time. AWS swaps a subnet within its zone only by remove, then add.
type zonePlanner struct {
	b     *managed
	nodes nodes
	// others are all the balancers that were read, which may hold an address that this one wants.
	others map[string]*snapshot.Balancer
	out    *builder
}

func (p zonePlanner) plan(want []snapshot.Mapping) {
	b := p.b
	var missing []snapshot.Mapping
	addressesFree := true
	for _, w := range want {
		live, inZone := first(b.live.Subnets, func(m snapshot.Mapping) bool { return m.Zone == w.Zone })
		switch taken := addressInUse(b, w, p.others); {
		case !inZone && taken != nil:
			p.out.report(taken...)
			addressesFree = false
		case !inZone && slices.ContainsFunc(b.live.Subnets, sharesAddressWith(w)): // its Elastic IP must first leave another zone
		case !inZone:
			missing = append(missing, w)
		case live.Subnet == w.Subnet:
			p.out.report(b.immutable("Elastic IP in "+w.Zone, cmp.Or(live.AllocationID, "none"), cmp.Or(w.AllocationID, "none"))...)
			p.out.report(b.immutable("private address in "+w.Zone, cmp.Or(live.PrivateIPv4, "any"), cmp.Or(w.PrivateIPv4, live.PrivateIPv4, "any"))...)
			if b.live.IPAddressType == spec.Dualstack {
				p.out.report(b.immutable("IPv6 address in "+w.Zone, cmp.Or(live.IPv6Address, "any"), cmp.Or(w.IPv6Address, live.IPv6Address, "any"))...)
			}
		}
	}
	if len(missing) > 0 || b.choosesIPv6Addresses() {
		p.grow(missing)
	}
	if len(missing) == 0 && addressesFree {
		p.shrink(filter(slices.SortedFunc(slices.Values(b.live.Subnets), byZone), func(m snapshot.Mapping) bool {
			return !slices.ContainsFunc(want, func(w snapshot.Mapping) bool { return w.Subnet == m.Subnet })
		}))
	}
}

func (p zonePlanner) leftZoneTimer() string { return "left-zone/" + p.b.entry.Name }

func (p zonePlanner) grow(missing []snapshot.Mapping) {
	set := p.setSubnets(slices.Concat(mappings(p.b.live), missing))
	if p.b.choosesIPv6Addresses() {
		set = p.withIPv6Addresses(set)
	}
	if p.b.timers.running(p.leftZoneTimer()) {
		if until, over := p.out.runTimer(p.leftZoneTimer(), zoneLag); !over {
			p.out.waitUntil(set, "the subnet that it left to be let go", until)
			return
		}
	}
	p.out.after(unless(p.b.live.State != "provisioning", "the balancer to be active"), set)
}

// withIPv6Addresses has the call make the balancer dualstack too.
func (p zonePlanner) withIPv6Addresses(set SetSubnets) SetSubnets {
	var addresses []string
	for i, m := range set.Subnets {
		if s, _ := first(p.b.want.Subnets, func(s spec.Subnet) bool { return s.ID == m.Subnet }); s.IPv6Address != "" {
			set.Subnets[i].IPv6Address, addresses = s.IPv6Address, append(addresses, s.IPv6Address)
		}
	}
	set.IPAddressType = spec.Dualstack
	set.change.New += fmt.Sprintf(" (dualstack: %s)", strings.Join(addresses, ", "))
	return set
}

func (p zonePlanner) shrink(extra []snapshot.Mapping) {
	b := p.b
	for _, m := range extra {
		rest := filter(mappings(b.live), func(other snapshot.Mapping) bool { return other.Zone != m.Zone })
		blocked := finding.New(finding.RemovalBlocked, b.id(), "it keeps %s, which the spec does not choose: leaving %s cuts the connections there", m.Subnet, m.Zone)
		switch {
		case b.entry.Protected:
			p.out.report(blocked)
		case !p.nodes.Complete:
		case len(rest) < b.fewestZones() || p.leavesListenerWithoutNode(rest):
			p.out.report(blocked.WithRemedy("first add another zone, with a healthy node in it"))
		default:
			// The timer's key changes with the subnets, so a zone that was just added gets time to come into service.
			if until, over := p.out.runTimer("shrink/"+b.entry.Name+"/"+subnetIDs(b.live.Subnets), zoneLag); !over {
				p.out.waitUntil(p.setSubnets(rest), "the other zones to settle", until)
			} else {
				p.out.plan.Holds.Started[p.leftZoneTimer()] = b.timers.now
				p.out.do(p.setSubnets(rest))
			}
			return
		}
	}
}

// leavesListenerWithoutNode reports whether, with only these subnets, some listener would have no node that can serve.
func (p zonePlanner) leavesListenerWithoutNode(rest []snapshot.Mapping) bool {
	return slices.ContainsFunc(p.b.live.Listeners, func(l snapshot.Listener) bool {
		group := p.b.aws.TargetGroups.ByARN(l.TargetGroup)
		if group == nil || !group.Targets.OK {
			return l.TargetGroup != ""
		}
		targets, serving := group.Targets.Value, snapshot.Healthy
		if healthy(group.Targets) == 0 {
			serving = snapshot.Unhealthy // the balancer fails open
		}
		return snapshot.Count(targets, serving) > 0 && !slices.ContainsFunc(targets, func(t snapshot.Target) bool {
			node, _ := p.nodes.Find(t.ID)
			return t.Health == serving && node.Staying() && slices.ContainsFunc(rest, func(m snapshot.Mapping) bool { return m.Zone == node.Zone })
		})
	})
}

func (p zonePlanner) setSubnets(subnets []snapshot.Mapping) SetSubnets {
	live := p.b.live
	d := change(resource.SetSubnets, p.b.id(), subnetIDs(live.Subnets), subnetIDs(subnets))
	return SetSubnets{described: d.cuts(len(subnets) < len(live.Subnets)), ARN: live.ARN, Subnets: slices.SortedFunc(slices.Values(subnets), byZone)}
}

// mappings repeats the balancer's subnet mappings, with only the addresses that AWS accepts back.
func mappings(b *snapshot.Balancer) []snapshot.Mapping {
	mappings := slices.Clone(b.Subnets)
	for i := range mappings {
		if b.Scheme != spec.Internal || b.Type == spec.ALB {
			mappings[i].PrivateIPv4 = ""
		}
		if b.Type == spec.ALB {
			mappings[i].IPv6Address = ""
		}
	}
	return mappings
}

// addressInUse is the finding for a fixed address that another balancer holds, or nothing.
func addressInUse(b *managed, want snapshot.Mapping, others map[string]*snapshot.Balancer) []finding.Finding {
	for _, other := range others {
		if other != nil && other != b.live && slices.ContainsFunc(other.Subnets, sharesAddressWith(want)) {
			return []finding.Finding{finding.New(finding.AddressInUse, b.id(), "its address in %s belongs to %s", want.Subnet, other.Name)}
		}
	}
	return nil
}

func sharesAddressWith(m snapshot.Mapping) func(snapshot.Mapping) bool {
	return func(other snapshot.Mapping) bool {
		return m.AllocationID != "" && m.AllocationID == other.AllocationID ||
			m.PrivateIPv4 != "" && m.PrivateIPv4 == other.PrivateIPv4 && m.Subnet == other.Subnet ||
			m.IPv6Address != "" && m.IPv6Address == other.IPv6Address
	}
}
