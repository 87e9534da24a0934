package forecast

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// ruleCheck is one question to the security groups about a balancer's connections to a port of the nodes.
type ruleCheck struct {
	balancerARN string
	port        int32
	question    question
}

type question int

const (
	letsBalancerOut question = iota
	letsBalancerIn
	letsClientsIn
)

// learnPrefixLists notes which prefix lists today's healthy targets depend on. A list's entries are not read, so that is the
// only sign of what it holds. One that merely stands beside a rule that does the work may hold anything, such as an office.
func (a *account) learnPrefixLists() {
	a.listsInUse = map[ruleCheck][]string{}
	for _, b := range a.balancers() {
		for _, l := range b.Listeners {
			if g := a.Snapshot.TargetGroups.ByARN(l.TargetGroup); g != nil {
				for _, t := range a.pools[g.ARN].Targets.Value {
					if t.Health == member.Healthy && a.instance(t.ID).ID != "" {
						a.learnFromTarget(b, l.Port, g, t)
					}
				}
			}
		}
	}
}

func (a *account) learnFromTarget(b *snapshot.Balancer, listenerPort int32, g *snapshot.TargetGroup, t member.Target) {
	note := func(q question, port int32, rules reach.Rules, needsList bool) {
		check := ruleCheck{b.ARN, port, q}
		lists := a.listsInUse[check]
		if needsList {
			lists = sortedSet(append(lists, rules.PrefixLists()...))
		}
		a.listsInUse[check] = lists
	}
	pool, node, from := a.pools[g.ARN], a.instance(t.ID), a.firewall(b)
	rules, checkPort, preserved := a.rules(node.SecurityGroups), a.probeOf(pool, t).port, g.Attributes.Value[attribute.PreserveClientIP] == "true"
	withoutLists := from
	withoutLists.Rules = from.Rules.WithoutPrefixLists()
	for _, port := range []int32{checkPort, t.Port} {
		note(letsBalancerOut, port, from.Rules.Outbound(port), !withoutLists.SendsTo(addressOf(node, pool.IPv6), node.SecurityGroups, port))
		note(letsBalancerIn, port, rules.Inbound(port), (port == checkPort || !preserved) && !from.AdmittedBy(rules.WithoutPrefixLists(), port, pool.IPv6))
	}
	note(letsClientsIn, t.Port, rules.Inbound(t.Port), preserved && shutsClientsOut(from, rules.WithoutPrefixLists(), listenerPort, t.Port, pool.IPv6))
}

// trusted leaves out the prefix lists that no target depends on today. On a port that is not in use yet, every list is taken on trust.
func (a *account) trusted(rules reach.Rules, check ruleCheck) reach.Rules {
	if lists, inUse := a.listsInUse[check]; inUse {
		return rules.WithoutPrefixLists(lists...)
	}
	return rules
}

// reaches reports whether the security groups at both ends let a balancer connect to a port of a node.
func (a *account) reaches(b *snapshot.Balancer, node member.Instance, port int32, ipv6 bool) bool {
	rules := a.trusted(a.rules(node.SecurityGroups), ruleCheck{b.ARN, port, letsBalancerIn})
	return a.sendsTo(b, node, port, ipv6) && a.firewall(b).AdmittedBy(rules, port, ipv6)
}

func (a *account) sendsTo(b *snapshot.Balancer, node member.Instance, port int32, ipv6 bool) bool {
	from := a.firewall(b)
	from.Rules = a.trusted(from.Rules, ruleCheck{b.ARN, port, letsBalancerOut})
	return from.SendsTo(addressOf(node, ipv6), node.SecurityGroups, port)
}

// closure is how much of a port's traffic the security groups keep from a node.
type closure int

const (
	openToAll closure = iota
	closedToSome
	closedToAll
)

// closureOf judges the traffic from a listener to a target. Where addresses are preserved, it is the clients that the node must admit.
func (a *account) closureOf(b *snapshot.Balancer, listenerPort int32, t member.Target, ipv6, preserved bool) closure {
	node := a.instance(t.ID)
	rules := a.rules(node.SecurityGroups).Inbound(t.Port)
	switch {
	case !preserved && !a.reaches(b, node, t.Port, ipv6), !a.sendsTo(b, node, t.Port, ipv6), len(rules) == 0:
		return closedToAll
	case preserved && shutsClientsOut(a.firewall(b), a.trusted(rules, ruleCheck{b.ARN, t.Port, letsClientsIn}), listenerPort, t.Port, ipv6):
		return closedToSome
	}
	return openToAll
}

// shutsClientsOut is for a listener that preserves client addresses. Only a CIDR of the target's family can be compared
// with the node's rules. If the balancer admits any other source, the node must at least admit the balancer.
func shutsClientsOut(from reach.Balancer, node reach.Rules, listenerPort, targetPort int32, ipv6 bool) bool {
	_, shutOut := from.ClientsShutOut(node, listenerPort, targetPort, ipv6)
	otherSources := len(from.Groups) == 0 || slices.ContainsFunc(from.Rules.Inbound(listenerPort), func(r snapshot.Rule) bool {
		return !r.CIDR.IsValid() || r.CIDR.Addr().Is6() != ipv6
	})
	return shutOut || otherSources && !from.AdmittedBy(node, targetPort, ipv6)
}

func addressOf(node member.Instance, ipv6 bool) netip.Addr {
	address, _ := netip.ParseAddr(node.IPv4)
	if ipv6 {
		address, _ = netip.ParseAddr(node.IPv6)
	}
	return address
}
