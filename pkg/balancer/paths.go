package balancer

import (
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/spec"
)

// pathChecker finds what breaks the path from a client to a node although the balancer is as the spec says.
type pathChecker struct {
	b     *managed
	nodes nodes
}

func (p pathChecker) findings() (list []finding.Finding) {
	b, live := p.b, reach.Of(p.b.aws, p.b.live)
	for _, subnet := range live.PrivateSubnets() {
		list = append(list, finding.New(finding.SubnetNotPublic, b.id(), "%s has no route to an internet gateway, so clients may not reach it in %s", subnet.ID, subnet.Zone))
	}
	for _, n := range p.nodes.running() {
		if !live.SendsToZoneOf(n.Instance) {
			list = append(list, finding.New(finding.NodeZoneMissing, resource.Instance.Named(n.ID), "it is in %s, where %s has no subnet, so it gets no traffic", n.Zone, b.id()))
		}
	}
	for _, l := range b.want.Listeners {
		path := live.Walk(l.Port)
		if len(l.Allow) == 0 && len(path.Sources) == 0 {
			list = append(list, finding.New(finding.ListenerPortClosed, b.listenerID(l.Port), "none of the balancer's security groups admits the port"))
		}
		for _, n := range p.nodes.running() {
			for _, c := range path.Hop(n.Instance, reach.TrafficOf(l)) {
				if c.Gate != reach.BalancerOut && !c.Passes() {
					list = append(list, finding.New(finding.NodePortClosed, resource.Instance.Named(n.ID), "%s", c.Refusal(b.id())))
				}
			}
		}
	}
	return list
}

// nodesAdmitClients reports whether the nodes would let a listener's clients in under their own addresses.
func (p pathChecker) nodesAdmitClients(l spec.Listener) bool {
	path := reach.Of(p.b.aws, p.b.live).Walk(l.Port)
	return p.nodes.Complete && p.b.aws.SecurityGroups.OK && all(p.nodes.running(), func(n roster.Node) bool {
		return all(path.Deliver(n.Instance, reach.TrafficOf(l)), func(c reach.Crossing) bool { return c.Gate != reach.ClientsIn || c.Passes() })
	})
}
