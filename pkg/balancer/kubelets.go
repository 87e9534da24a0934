package balancer

import (
	"cmp"
	"net/netip"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/spec"
)

// kubeletChecker finds out whether the nodes, which are clients of the API too, can reach it through any balancer.
type kubeletChecker struct {
	balancers balancers
	networks  map[string]*Network
	groups    securityGroups
	nodes     nodes
}

// onlyPublic reports whether nodes can reach the API only from the VPC's public addresses.
func onlyPublic(s spec.Spec) bool {
	return len(s.External) == 0 && all(s.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Scheme == spec.InternetFacing })
}

// findings has none unless every balancer is known to shut some node out.
func (c kubeletChecker) findings() (list []finding.Finding) {
	for _, b := range filter(c.balancers, func(b *managed) bool { return b.goal == keep }) {
		if b.live == nil || c.networks[b.live.VPC] == nil || !c.groups.OK || len(b.live.SecurityGroups) == 0 {
			return nil
		}
		var shutOut finding.Finding
		for _, l := range filter(b.want.Listeners, func(l spec.Listener) bool { return !l.Join }) {
			f, shut := c.shutOut(b, l.Port)
			if !shut {
				return nil
			}
			shutOut = cmp.Or(shutOut, f)
		}
		if shutOut.Code != "" {
			list = append(list, shutOut)
		}
	}
	return list
}

func (c kubeletChecker) shutOut(b *managed, port int32) (finding.Finding, bool) {
	rules := c.groups.rules(b.live.SecurityGroups...).Inbound(port)
	if len(rules) == 0 || rules.NamePrefixList() { // the first has a finding of its own, and the second is not read
		return finding.Finding{}, false
	}
	if b.live.Scheme == spec.InternetFacing {
		// Without a NAT gateway, nodes have public addresses or a proxy, and no read here shows either.
		address, shut := first(c.networks[b.live.VPC].NATAddresses, func(nat netip.Prefix) bool { return !rules.Cover(nat) })
		return found(finding.KubeletsShutOut, b.listenerID(port), "it does not admit the NAT gateway %s, from which nodes reach it, and no other balancer admits them", address.Addr()), shut
	}
	node, shut := first(c.nodes.running(), func(n member.Node) bool {
		address, err := netip.ParseAddr(n.IPv4)
		return err == nil && !rules.Cover(reach.Host(address)) && !rules.NameGroup(n.SecurityGroups)
	})
	return found(finding.KubeletsShutOut, b.listenerID(port), "it does not admit the node %s, and no other balancer does", node.ID).
		WithRemedy("add vpc or the nodes' security group to allow, unless kubelets reach the API some other way"), shut
}
