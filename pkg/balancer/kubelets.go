package balancer

import (
	"net/netip"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// kubeletChecker finds out whether the nodes, which are clients of the API too, can reach it and each join port through some balancer.
type kubeletChecker struct {
	balancers balancers
	networks  map[string]*snapshot.Network
	groups    securityGroups
	nodes     nodes
}

func (c kubeletChecker) findings(preset spec.Preset) []finding.Finding {
	kept := filter(c.balancers, func(b *managed) bool { return b.goal == keep })
	if len(kept) == 0 || !c.groups.OK || !all(kept, func(b *managed) bool { return b.live != nil && c.networks[b.live.VPC] != nil }) {
		return nil
	}
	list, _ := c.shutOutOfAll(kept, func(l spec.Listener) bool { return !l.Join })
	for _, port := range preset.JoinPorts() {
		more, served := c.shutOutOfAll(kept, func(l spec.Listener) bool { return l.TargetPort == port })
		if list = append(list, more...); !served {
			list = append(list, found(finding.KubeletsShutOut, resource.Nodes.All(), "%s's nodes join through port %d, and no balancer has a listener for it", preset, port).
				WithRemedy("add an internal balancer, unless nodes join some other way"))
		}
	}
	return list
}

// shutOutOfAll finds a node that none of the matching listeners admits, and says why for each. served is false if none matches.
func (c kubeletChecker) shutOutOfAll(kept []*managed, matches func(spec.Listener) bool) (list []finding.Finding, served bool) {
	for _, n := range c.nodes.running() {
		list, admitted := []finding.Finding(nil), false
		for _, b := range kept {
			for _, l := range filter(b.want.Listeners, matches) {
				f, shut := c.shutOut(b, l.Port, n)
				list, admitted = append(list, f), admitted || !shut
			}
		}
		if !admitted {
			return list, len(list) > 0
		}
	}
	return nil, true
}

// shutOut checks the address from which the balancer would see the node.
func (c kubeletChecker) shutOut(b *managed, port int32, n member.Node) (finding.Finding, bool) {
	rules, id := c.groups.rules(b.live.SecurityGroups...).Inbound(port), b.listenerID(port)
	admits := func(text string) bool {
		address, err := netip.ParseAddr(text)
		return err == nil && rules.Cover(reach.Host(address))
	}
	switch nats := c.networks[b.live.VPC].NATAddresses; {
	case len(rules) == 0, rules.NamePrefixList(), rules.Cover(anyIPv4), b.live.IPAddressType == spec.Dualstack && admits(n.IPv6):
		return finding.Finding{}, false // a closed port has a finding of its own, and a prefix list is not read
	case b.live.Scheme == spec.Internal:
		return found(finding.KubeletsShutOut, id, "it does not admit the node %s, and no other balancer does", n.ID).
			WithRemedy("add vpc or the nodes' security group to allow, unless kubelets reach the API some other way"), n.IPv4 != "" && !admits(n.IPv4) && !rules.NameGroup(n.SecurityGroups)
	case n.PublicIPv4 != "":
		return found(finding.KubeletsShutOut, id, "it does not admit %s, the public address of the node %s, and no other balancer admits the node", n.PublicIPv4, n.ID).
			WithRemedy("add an internal balancer, since each new node has a new public address"), !admits(n.PublicIPv4)
	case len(nats) == 0:
		return found(finding.KubeletsShutOut, id, "the node %s has no public address or NAT gateway to reach it from, and no other balancer admits the node", n.ID).
			WithRemedy("add an internal balancer, unless nodes reach the internet some other way, from an address in allow"), true
	default:
		address, shut := first(nats, func(nat netip.Prefix) bool { return !rules.Cover(nat) })
		return found(finding.KubeletsShutOut, id, "it does not admit the NAT gateway %s, from which nodes reach it, and no other balancer admits them", address.Addr()), shut
	}
}
