package balancer

import (
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// nodeRulePlanner keeps rules that admit a balancer on the nodes' security groups, which are someone else's.
// A rule's description says which balancer it is for.
type nodeRulePlanner struct {
	b         *managed
	balancers balancers
	// named are the security groups in the spec's nodes.securityGroup.
	named   []string
	network *snapshot.Network // not needed to revoke them all
	nodes   nodes
	out     *builder
}

func nodeGroupRef(g snapshot.SecurityGroup) Ref {
	return Ref{KindSecurityGroup, g.ID, resource.SecurityGroup.Named(g.ID)}
}

// plan admits the first of the balancer's security groups, or the VPC if it has none. It returns what is still to happen.
func (p nodeRulePlanner) plan(balancerGroups []string, ports []nodePort, mayRevoke bool) (waitFor string) {
	b := p.b
	want := p.wantedRules(balancerGroups, ports)
	for _, id := range p.named {
		g, exists := p.b.aws.SecurityGroup(id)
		switch {
		case !exists:
			p.out.report(finding.New(finding.SourceUnresolved, resource.SecurityGroup.Named(id), "nodes.securityGroup names it, but it does not exist"))
		case !b.cluster.Deployment.Allowed(g.Tags):
			p.out.report(roster.NoConsent(b.cluster, nodeGroupRef(g).Resource))
		default:
			b.entry.NodeGroups = add(b.entry.NodeGroups, id)
			if p.out.authorize(nodeGroupRef(g), g.Rules, want) {
				continue
			}
			mayRevoke = false
			// A refused rule must not stop the balancer from being made, nor from using nodes that admit it anyway.
			if b.live != nil && !p.admitsAnyway(id, balancerGroups, ports) {
				waitFor = "the nodes' rules"
			}
		}
	}
	if mayRevoke {
		p.revokeAllBut(want)
	}
	return waitFor
}

func (p nodeRulePlanner) wantedRules(balancerGroups []string, ports []nodePort) (want []snapshot.Rule) {
	for _, to := range ports {
		rule := tcp(to.port)
		rule.Description = p.b.cluster.RuleMark(p.b.entry.Name)
		if len(balancerGroups) > 0 {
			rule.Group = balancerGroups[0]
			want = add(want, rule)
			continue
		}
		for _, cidr := range p.network.CIDRs {
			if cidr.Addr().Is6() == to.ipv6 {
				want = add(want, rule.With(cidr))
			}
		}
	}
	return want
}

// admitsAnyway reports whether a security group of the nodes admits the balancer without the rules that it lacks. A prefix
// list is not read, so it does not count if the balancer is to lose a security group by which it may be admitted today.
func (p nodeRulePlanner) admitsAnyway(nodeGroup string, balancerGroups []string, ports []nodePort) bool {
	keepsItsGroups := all(p.b.live.SecurityGroups, func(id string) bool { return slices.Contains(balancerGroups, id) })
	then := reach.Of(p.b.aws, p.b.live)
	then.SecurityGroups = balancerGroups
	return all(ports, func(to nodePort) bool {
		match := then.AdmittedBy(reach.RulesOf(p.b.aws, nodeGroup), to.port, to.ipv6)
		return match.Sure || keepsItsGroups && match.Passes()
	})
}

// revokeAllBut removes this balancer's rules, but for those to keep on the security groups that the spec names.
func (p nodeRulePlanner) revokeAllBut(kept []snapshot.Rule) {
	b := p.b
	if p.balancers.anyOther(b, func(other *managed) bool { return other.presence == unknown }) {
		return // that one may share a rule
	}
	for _, id := range slices.Clone(b.entry.NodeGroups) {
		g, _ := p.b.aws.SecurityGroup(id)
		own := filter(g.Rules, func(r snapshot.Rule) bool { return p.owns(r) && !p.shared(g, r) })
		named := kept != nil && slices.Contains(p.named, id)
		if !named && len(own) == 0 {
			b.entry.NodeGroups = without(b.entry.NodeGroups, id)
		}
		for _, r := range own {
			switch wanted := slices.ContainsFunc(kept, r.Same); {
			case wanted && named:
			case !b.cluster.Deployment.Allowed(g.Tags):
				p.out.report(roster.NoConsent(b.cluster, nodeGroupRef(g).Resource))
			case wanted && p.reliedOn(g, r):
				p.out.report(finding.New(finding.RemovalBlocked, nodeGroupRef(g).Resource, "it keeps the rule %s: nothing else lets %s reach the nodes", r, b.id()).
					WithRemedy("put the group back in nodes.securityGroup, or admit the balancer by a rule of your own that names its security group or a CIDR"))
			default:
				p.out.do(revoke(nodeGroupRef(g), r, false))
			}
		}
	}
}

// owns reports whether a rule was put there for this balancer, or left to the cluster's other balancers by one that is gone.
func (p nodeRulePlanner) owns(r snapshot.Rule) bool {
	name, ofCluster := strings.CutPrefix(r.Description, p.b.cluster.RuleMark(""))
	return !r.Egress && ofCluster && !p.balancers.anyOther(p.b, func(other *managed) bool { return other.entry.Name == name })
}

// shared reports whether another balancer reaches the nodes by the same rule, which a security group holds only once.
func (p nodeRulePlanner) shared(g snapshot.SecurityGroup, r snapshot.Rule) bool {
	return slices.Contains(p.named, g.ID) && p.balancers.anyOther(p.b, func(other *managed) bool {
		if other.live == nil {
			return false
		}
		ports, allKnown := other.nodePorts(nil)
		admits := slices.Contains(other.live.SecurityGroups, r.Group) || r.Group == "" && len(other.live.SecurityGroups) == 0
		return admits && (!allKnown || slices.ContainsFunc(ports, func(to nodePort) bool { return r.Opens(to.port) }))
	})
}

// reliedOn reports whether some node would be closed to the balancer without a rule. A prefix list is not read, so it does not count.
func (p nodeRulePlanner) reliedOn(g snapshot.SecurityGroup, r snapshot.Rule) bool {
	b := p.b
	ports, _ := b.nodePorts(nil)
	ports = filter(ports, func(to nodePort) bool { return to.port == r.From })
	preserves := slices.ContainsFunc(b.want.Listeners, func(l spec.Listener) bool { return l.PreserveClientIP && r.Opens(l.TargetPort) })
	return !p.nodes.Complete || slices.ContainsFunc(p.nodes.Nodes, func(n roster.Node) bool {
		// The balancer's rules stay on a node only if it has a security group that the spec still names.
		keepsOurs := slices.ContainsFunc(p.named, func(id string) bool { return slices.Contains(n.SecurityGroups, id) })
		left := slices.DeleteFunc(reach.RulesOf(p.b.aws, n.SecurityGroups...).Inbound(r.From), func(other snapshot.Rule) bool { return p.owns(other) && !keepsOurs })
		// Only a rule that names the balancer's group is sure to admit clients whose addresses are preserved.
		open := left.NameGroup(b.live.SecurityGroups) || !preserves && all(ports, func(to nodePort) bool { return reach.Of(b.aws, b.live).AdmittedBy(left, to.port, to.ipv6).Sure })
		return n.Power != snapshot.NotRunning && slices.Contains(n.SecurityGroups, g.ID) && !open
	})
}

// deleteOwnGroup waits for the rules that name the security group, since AWS refuses to delete it until they go.
func (p nodeRulePlanner) deleteOwnGroup(own snapshot.SecurityGroup) {
	waitFor := ""
	for _, g := range p.b.aws.SecurityGroups.Value {
		for _, r := range filter(g.Rules, func(r snapshot.Rule) bool { return r.Group == own.ID && g.ID != own.ID }) {
			if !strings.HasPrefix(r.Description, p.b.cluster.RuleMark("")) {
				p.out.report(finding.New(finding.RemovalBlocked, p.b.securityGroupID(), "the rule %s of %s depends on it, so it stays", r, g.ID).WithRemedy("revoke that rule"))
				return
			}
			waitFor = "the rules that name it to go"
		}
	}
	p.out.after(waitFor, remove(p.b.securityGroupRef(own), false))
}
