package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Rule is one rule of a security group.
type Rule struct {
	Protocol string // "tcp", "udp", "icmp", "icmpv6", or "-1" for all
	From, To int32
	// Peer is a CIDR, a security group id or a prefix list id.
	Peer        string
	Description string
}

// TCP is a rule for one port.
func TCP(port int32, peer string) Rule {
	return Rule{Protocol: "tcp", From: port, To: port, Peer: peer}
}

func (r Rule) String() string { return fmt.Sprintf("%s %d-%d %s", r.Protocol, r.From, r.To, r.Peer) }

func (r Rule) same(other Rule) bool {
	r.Description = other.Description
	return r == other
}

// SecurityGroup describes a group to add, or one that exists. A new one may send anywhere unless given Egress.
type SecurityGroup struct {
	ID, Name, VPC   string
	Tags            Tags
	Ingress, Egress []Rule
}

type securityGroup struct {
	id, name, description, vpc string
	tags                       Tags
	ingress, egress            []Rule
	visible, heldUntil         time.Time
}

// AddSecurityGroup adds a group and returns its id.
func (w *World) AddSecurityGroup(s SecurityGroup) string {
	defer w.lock()()
	g := w.newSecurityGroup(cmp.Or(s.VPC, w.VPC.ID), cmp.Or(s.Name, fmt.Sprint("group-", len(w.securityGroups.keys))), "added", s.Tags)
	g.ingress = slices.Clone(s.Ingress)
	if s.Egress != nil {
		g.egress = slices.Clone(s.Egress)
	}
	return g.id
}

// SecurityGroups lists every security group.
func (w *World) SecurityGroups() []SecurityGroup {
	defer w.lock()()
	return each(w.securityGroups.values, func(g *securityGroup) SecurityGroup {
		return SecurityGroup{g.id, g.name, g.vpc, g.tags.with(nil), slices.Clone(g.ingress), slices.Clone(g.egress)}
	})
}

func (w *World) newSecurityGroup(vpc, name, description string, tags Tags) *securityGroup {
	g := &securityGroup{
		id: w.newID("sg", name), name: name, description: description, vpc: vpc, tags: tags.with(nil),
		egress: []Rule{{Protocol: "-1", Peer: "0.0.0.0/0"}, {Protocol: "-1", Peer: "::/0"}},
	}
	w.securityGroups.put(g.id, g)
	return g
}

// peer is the other end of a connection, as a security group sees it.
type peer struct {
	address netip.Addr
	groups  []string
}

type direction bool

const (
	inbound  direction = false
	outbound direction = true
)

func (g *securityGroup) rules(d direction) *[]Rule {
	if d == outbound {
		return &g.egress
	}
	return &g.ingress
}

// permits says whether an interface with these groups lets a TCP connection through. One with none has no firewall.
func (w *World) permits(groups []string, d direction, port int32, other peer) bool {
	for _, id := range groups {
		g := w.securityGroups.get(id)
		if g == nil {
			continue
		}
		for _, r := range *g.rules(d) {
			if (r.Protocol == "-1" || r.Protocol == "tcp" && r.From <= port && port <= r.To) && w.covers(r.Peer, other) {
				return true
			}
		}
	}
	return len(groups) == 0
}

func (w *World) covers(name string, p peer) bool {
	switch name[0] {
	case 's':
		return slices.Contains(p.groups, name)
	case 'p':
		return slices.ContainsFunc(w.prefixLists[name], func(cidr netip.Prefix) bool { return cidr.Contains(p.address) })
	}
	return netip.MustParsePrefix(name).Contains(p.address)
}
