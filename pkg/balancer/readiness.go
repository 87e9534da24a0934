package balancer

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// unfit says what to wait for before the successor may stand in for the old
// balancer. Too few healthy nodes are a finding only once they are overdue.
func (m *migration) unfit(step string, overdue bool) (waitFor string) {
	if !m.Snapshot.SecurityGroups.OK || !m.roster.Complete {
		return "a read of the nodes and the security groups"
	}
	if why := m.lessHealthy(); why != "" {
		if overdue {
			m.find(finding.New(finding.MigrationBlocked, m.resource(), "not %s: it needs %s", step, why))
		}
		return why
	}
	if why := m.narrower(); why != "" && !m.Narrow {
		m.find(finding.New(finding.MigrationBlocked, m.resource(), "%s is not %s: %s", m.old.Resource, step, why).
			WithRemedy("give the new balancer the old one's ports, sources and nodes, or set narrow: true in replaces"))
		return "it to cover all that the old balancer does"
	}
	return ""
}

// lessHealthy says how the successor falls short of the old balancer, if it does.
func (m *migration) lessHealthy() string {
	for _, l := range m.want.Listeners {
		group := m.behind(l.Port)
		old, shared := m.old.targets[l.Port]
		if group == nil || !group.Targets.OK || shared && !old.OK {
			return fmt.Sprintf("a read of the targets on port %d", l.Port)
		}
		if need := max(1, m.servingNodes(old.Value)); m.servingNodes(group.Targets.Value) < need {
			return fmt.Sprintf("%d healthy nodes on port %d", need, l.Port)
		}
	}
	return ""
}

// servingNodes counts the healthy targets that are staying nodes: a successor gets no others.
func (p *planner) servingNodes(targets []member.Target) int {
	return p.serving(filter(targets, func(t member.Target) bool {
		node, _ := p.roster.Find(t.ID)
		return node.Selected
	}))
}

// dark lists the ports that the successor took over and that have no healthy target.
func (m *migration) dark() (ports []int32, read bool) {
	ports = filter(m.old.ports(), m.wantsPort)
	if len(ports) == 0 {
		ports = []int32{m.want.Listeners[0].Port}
	}
	read = all(ports, func(port int32) bool {
		l, group := m.listenerOn(port), m.behind(port)
		return l == nil || l.TargetGroup == "" || group != nil && group.Targets.OK
	})
	return filter(ports, func(port int32) bool { return m.behind(port) == nil || healthy(m.behind(port).Targets) == 0 }), read
}

// failed reports whether the successor has lost all health on a port that the old balancer still serves.
func (m *migration) failed() bool {
	dark, read := m.dark()
	return read && slices.ContainsFunc(dark, func(port int32) bool {
		old, shared := m.old.targets[port]
		return healthy(old) > 0 || !shared && m.old.serves()
	})
}

// narrower says what the old balancer has and the successor lacks, if anything.
// Health checks ignore inbound rules, so health alone would not show it.
func (m *migration) narrower() string {
	live := m.live
	if m.old.scheme == spec.InternetFacing && live.Scheme == spec.Internal {
		return "the old balancer is internet-facing, and this one is internal"
	}
	if m.hadIPv6() && live.IPAddressType != spec.Dualstack {
		return "clients reach the old balancer over IPv6, and this balancer is not dualstack"
	}
	for _, port := range m.old.ports() {
		if !m.wantsPort(port) {
			return fmt.Sprintf("it has no listener on port %d", port)
		}
		old := m.old.targets[port].Value
		if have, selected := m.serving(old), len(m.roster.Staying()); have > selected && have > m.servingNodes(old) {
			return fmt.Sprintf("the old balancer has %d healthy targets on port %d, and only %d nodes are selected", have, port, selected)
		}
		admitted := m.sources(live.SecurityGroups, port)
		for _, source := range m.sources(m.old.securityGroups, port) {
			if source.CIDR.Addr().Is6() && !m.hadIPv6() {
				continue
			}
			if m.old.scheme != live.Scheme {
				source = Rule{CIDR: anyIPv4} // private clients will come from public addresses that no rule names
			}
			if !slices.ContainsFunc(admitted, func(r Rule) bool { return m.covers(r, source) }) {
				return fmt.Sprintf("it does not admit %s on port %d", source.peer(), port)
			}
		}
	}
	return ""
}

// sources lists who may reach a port. A balancer with no security group admits everyone.
func (m *migration) sources(groups []string, port int32) []Rule {
	if len(groups) == 0 {
		return []Rule{{CIDR: anyIPv4}, {CIDR: anyIPv6}}
	}
	return m.ingress(groups, port)
}

func (m *migration) covers(wide, narrow Rule) bool {
	contains := func(r Rule) bool { return wide.CIDR.Overlaps(r.CIDR) && wide.CIDR.Bits() <= r.CIDR.Bits() }
	switch network := m.Snapshot.Networks[m.live.VPC]; {
	case narrow.CIDR.IsValid():
		return contains(narrow)
	case wide.peer() == narrow.peer() || wide.CIDR == anyIPv4:
		return true
	case narrow.Group != "" && network != nil: // a group's members are in the VPC
		return all(network.CIDRs, func(cidr netip.Prefix) bool { return cidr.Addr().Is6() || contains(Rule{CIDR: cidr}) })
	}
	return false
}
