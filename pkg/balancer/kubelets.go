package balancer

import (
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/spec"
)

// kubeletChecker finds out whether the nodes, which are clients of the API too, can reach it and each join port through some balancer.
type kubeletChecker struct {
	balancers balancers
	nodes     nodes
}

func (c kubeletChecker) findings(preset spec.Preset) []finding.Finding {
	kept := filter(c.balancers, func(b *managed) bool { return b.goal == keep })
	if len(kept) == 0 || !all(kept, func(b *managed) bool {
		return b.live != nil && b.aws.Networks[b.live.VPC] != nil && b.aws.SecurityGroups.OK
	}) {
		return nil
	}
	list, _ := c.shutOutOfAll(kept, func(l spec.Listener) bool { return !l.Join })
	for _, port := range preset.JoinPorts() {
		more, served := c.shutOutOfAll(kept, func(l spec.Listener) bool { return l.TargetPort == port })
		if list = append(list, more...); !served {
			list = append(list, finding.New(finding.KubeletsShutOut, resource.Nodes.All(), "%s's nodes join through port %d, and no balancer has a listener for it", preset, port).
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
func (c kubeletChecker) shutOut(b *managed, port int32, n roster.Node) (finding.Finding, bool) {
	path, id := reach.Of(b.aws, b.live).Walk(port), b.listenerID(port)
	address := reach.Address(n.Instance, false)
	match, seenAs := path.AdmitsNode(n.Instance, reach.Host(address))
	switch {
	case match.Passes(), !address.IsValid(), path.Sources.Admit(reach.Address(n.Instance, true), nil).Sure:
		return finding.Finding{}, false
	case len(path.Sources) == 0: // which has a finding of its own
		return finding.Finding{}, false
	case !path.Public():
		return finding.New(finding.KubeletsShutOut, id, "it does not admit the node %s, and no other balancer does", n.ID).
			WithRemedy("add vpc or the nodes' security group to allow, unless kubelets reach the API some other way"), true
	case n.PublicIPv4 != "":
		return finding.New(finding.KubeletsShutOut, id, "it does not admit %s, the public address of the node %s, and no other balancer admits the node", n.PublicIPv4, n.ID).
			WithRemedy("add an internal balancer, since each new node has a new public address"), true
	case !seenAs.IsValid():
		return finding.New(finding.KubeletsShutOut, id, "the node %s has no public address or NAT gateway to reach it from, and no other balancer admits the node", n.ID).
			WithRemedy("add an internal balancer, unless nodes reach the internet some other way, from an address in allow"), true
	}
	return finding.New(finding.KubeletsShutOut, id, "it does not admit the NAT gateway %s, from which nodes reach it, and no other balancer admits them", seenAs.Addr()), true
}
