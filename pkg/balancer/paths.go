package balancer

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// pathChecker finds what breaks the path from a client to a node although the balancer is as the spec says.
type pathChecker struct {
	b       *managed
	network *snapshot.Network
	groups  securityGroups
	nodes   nodes
}

func (p pathChecker) reach() reach.Balancer {
	return reachOf(p.network, p.b.live, p.b.live.SecurityGroups, p.groups)
}

func (p pathChecker) findings() (list []finding.Finding) {
	b, own := p.b, p.reach()
	for _, l := range b.want.Listeners {
		if len(l.Allow) == 0 && len(own.Groups) > 0 && len(own.Rules.Inbound(l.Port)) == 0 {
			list = append(list, found(finding.ListenerPortClosed, b.listenerID(l.Port), "none of the balancer's security groups admits the port"))
		}
	}
	for _, m := range b.live.Subnets {
		if subnet, exists := p.network.Subnet(m.Subnet); exists && !subnet.Public && own.InternetFacing {
			list = append(list, found(finding.SubnetNotPublic, b.id(), "%s has no route to an internet gateway, so clients may not reach it in %s", m.Subnet, m.Zone))
		}
	}
	for _, n := range p.nodes.running() {
		list = append(list, p.nodeFindings(own, n)...)
	}
	return list
}

func (p pathChecker) nodeFindings(own reach.Balancer, n member.Node) (list []finding.Finding) {
	b, id, rules := p.b, resource.Instance.Named(n.ID), p.groups.rules(n.SecurityGroups...)
	// A target in another VPC gets traffic from every zone.
	if n.VPC == b.live.VPC && !slices.ContainsFunc(b.live.Subnets, func(m snapshot.Mapping) bool { return m.Zone == n.Zone }) {
		list = append(list, found(finding.NodeZoneMissing, id, "it is in %s, where %s has no subnet, so it gets no traffic", n.Zone, b.id()))
	}
	for _, l := range b.want.Listeners {
		for _, port := range []int32{l.TargetPort, cmp.Or(l.HealthCheck.Port, l.TargetPort)} {
			if !own.AdmittedBy(rules, port, l.TargetIPType == spec.IPv6) {
				list = append(list, found(finding.NodePortClosed, id, "its security groups do not admit %s on port %d", b.id(), port))
			}
		}
		if clients, shut := own.ClientsShutOut(rules, l.Port, l.TargetPort, l.TargetIPType == spec.IPv6); shut && l.PreserveClientIP {
			list = append(list, found(finding.NodePortClosed, id, "its security groups do not admit %s on port %d, which preserveClientIP needs", clients, l.TargetPort))
		}
	}
	return list
}

// nodesAdmitClients reports whether the nodes would let a listener's clients in under their own addresses.
func (p pathChecker) nodesAdmitClients(l spec.Listener) bool {
	own := p.reach()
	return p.nodes.Complete && p.groups.OK && all(p.nodes.running(), func(n member.Node) bool {
		_, shut := own.ClientsShutOut(p.groups.rules(n.SecurityGroups...), l.Port, l.TargetPort, l.TargetIPType == spec.IPv6)
		return !shut
	})
}
