package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Traffic is what a balancer sends to its targets for one listener.
type Traffic struct {
	TargetPort, CheckPort  int32
	IPv6, PreserveClientIP bool
}

// TrafficOf is what a spec's listener asks for.
func TrafficOf(l spec.Listener) Traffic {
	return Traffic{l.TargetPort, cmp.Or(l.HealthCheck.Port, l.TargetPort), l.TargetIPType == spec.IPv6, l.PreserveClientIP}
}

// TrafficTo is what a target group sends to a target on a port.
func TrafficTo(g *snapshot.TargetGroup, port int32) Traffic {
	return Traffic{port, cmp.Or(g.HealthCheck.Port, port), g.IPType == spec.IPv6, g.Attributes.Value[attribute.PreserveClientIP] == "true"}
}

// Address is invalid if the node has none of that family.
func Address(node snapshot.Instance, ipv6 bool) netip.Addr {
	text := node.IPv4
	if ipv6 {
		text = node.IPv6
	}
	address, _ := netip.ParseAddr(text)
	return address
}

// Gate is a question to the security groups between a balancer and a node.
type Gate int

// The gates.
const (
	BalancerOut Gate = iota // do the balancer's groups let it out to the node?
	BalancerIn              // do the node's groups let the balancer in?
	ClientsIn               // do they let clients in under the clients' own addresses?
)

// Crossing is the answer at one gate, for one port of a node.
type Crossing struct {
	Match
	Gate Gate
	Port int32
	// Partial means that some clients may get through even if the match fails.
	Partial bool
	// Clients are those that the node shuts out at ClientsIn.
	Clients netip.Prefix
}

// Refusal says what a node's security groups lack, for a crossing that fails at one of the node's gates.
func (c Crossing) Refusal(balancer resource.ID) string {
	if c.Gate == ClientsIn {
		return fmt.Sprintf("its security groups do not admit %s on port %d, which preserveClientIP needs", c.Clients, c.Port)
	}
	return fmt.Sprintf("its security groups do not admit %s on port %d", balancer, c.Port)
}

// Hop lists the crossings of both the health checks and the clients' connections.
func (p Path) Hop(node snapshot.Instance, t Traffic) []Crossing {
	return append(p.Deliver(node, t), p.Connect(node, t.CheckPort, t.IPv6)...)
}

// Connect lists the crossings of a connection from the balancer's own address, as a health check's always is.
func (b Balancer) Connect(node snapshot.Instance, port int32, ipv6 bool) []Crossing {
	in := b.AdmittedBy(RulesOf(b.aws, node.SecurityGroups...), port, ipv6)
	return []Crossing{{Match: b.SendsTo(node, port, ipv6), Gate: BalancerOut, Port: port}, {Match: in, Gate: BalancerIn, Port: port}}
}

// SendsTo matches a port of a node against the balancer's outbound rules.
func (b Balancer) SendsTo(node snapshot.Instance, port int32, ipv6 bool) Match {
	if !b.Filtered() {
		return Match{Sure: true}
	}
	return RulesOf(b.aws, b.SecurityGroups...).outbound(port).Admit(Address(node, ipv6), node.SecurityGroups)
}

// Deliver lists the crossings of clients' connections to a node.
func (p Path) Deliver(node snapshot.Instance, t Traffic) []Crossing {
	own := p.Connect(node, t.TargetPort, t.IPv6)
	if !t.PreserveClientIP {
		return own
	}
	out, in, rules := own[0], own[1], RulesOf(p.aws, node.SecurityGroups...).Inbound(t.TargetPort)
	clients, shut := p.clientsShutOut(rules, t.IPv6)
	in.Partial = len(rules) > 0
	crossings := []Crossing{out, {Match: rules.match(!shut), Gate: ClientsIn, Port: t.TargetPort, Partial: in.Partial, Clients: clients}}
	// Only a CIDR of the target's family can be compared with the node's rules. For any other source the node must at least admit the balancer.
	if !p.Filtered() || slices.ContainsFunc(p.Sources, func(r snapshot.Rule) bool { return !preserved(r, t.IPv6) }) {
		crossings = append(crossings, in)
	}
	return crossings
}

// preserved reports whether a source is a range that a target would see. ELB does not preserve an address of another family than the target's.
func preserved(source snapshot.Rule, ipv6 bool) bool {
	return source.CIDR.IsValid() && source.CIDR.Addr().Is6() == ipv6
}

// AdmittedBy matches the balancer, from each of its subnets, against a node's rules.
// The balancer's own addresses change without notice, so a rule for any part of a subnet counts.
func (b Balancer) AdmittedBy(node Rules, port int32, ipv6 bool) Match {
	rules := node.Inbound(port)
	shutOut := slices.ContainsFunc(b.subnets(), func(subnet snapshot.Subnet) bool {
		return !slices.ContainsFunc(rules, func(r snapshot.Rule) bool {
			if ipv6 {
				return r.CIDR.Addr().Is6() && slices.ContainsFunc(b.Network.CIDRs, r.CIDR.Overlaps)
			}
			return r.CIDR.Overlaps(subnet.CIDR)
		})
	})
	return rules.match(!shutOut || rules.NameGroup(b.SecurityGroups))
}

// clientsShutOut finds clients that the balancer admits and a node does not. A rule that names the balancer's group admits them all.
func (p Path) clientsShutOut(node Rules, ipv6 bool) (clients netip.Prefix, found bool) {
	if node.NameGroup(p.SecurityGroups) {
		return netip.Prefix{}, false
	}
	// With no group on the balancer, the node's rules are the only list of who may connect. That list
	// is surely wrong only if the balancer faces the internet and the list names nothing outside the VPC.
	if !p.Filtered() {
		outsideVPC := func(r snapshot.Rule) bool {
			return r.PrefixList == "" && !slices.ContainsFunc(p.Network.CIDRs, func(vpc netip.Prefix) bool { return Covers(vpc, r.CIDR) })
		}
		return AnyIPv4, p.Public() && !slices.ContainsFunc(node, outsideVPC)
	}
	for _, source := range p.Sources {
		if preserved(source, ipv6) && !node.Cover(source.CIDR) {
			return source.CIDR, true
		}
	}
	return netip.Prefix{}, false
}

// ShutsOutEveryClient reports whether a node admits none of the clients that the port does. The balancer's
// health checks come from its own addresses, so with preserveClientIP such a node still passes them.
func (p Path) ShutsOutEveryClient(node snapshot.Instance) bool {
	if p.TargetGroup == nil || !p.aws.SecurityGroups.OK || len(p.Sources) == 0 {
		return false
	}
	t := TrafficTo(p.TargetGroup, p.TargetGroup.Port)
	rules := RulesOf(p.aws, node.SecurityGroups...).Inbound(t.TargetPort)
	return t.PreserveClientIP && !rules.NameGroup(p.SecurityGroups) && !slices.ContainsFunc(p.Sources, func(source snapshot.Rule) bool {
		// A rule that names a prefix list may admit anyone, and one that names a group anyone in the VPC.
		mayAdmit := func(r snapshot.Rule) bool {
			return r.CIDR.Overlaps(source.CIDR) || r.PrefixList != "" || r.Group != "" && slices.ContainsFunc(p.Network.CIDRs, source.CIDR.Overlaps)
		}
		return !preserved(source, t.IPv6) || slices.ContainsFunc(rules, mayAdmit)
	})
}
