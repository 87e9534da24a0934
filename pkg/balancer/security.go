package balancer

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// securityPlanner chooses a balancer's security groups, and plans the one that Fairlead makes for allow.
type securityPlanner struct {
	b         *managed
	network   *snapshot.Network
	peered    snapshot.Known[[]netip.Prefix]
	nodeRules nodeRulePlanner
	out       *builder
}

// plan returns the security groups to attach, and what must happen before traffic can pass them and the nodes'.
func (p securityPlanner) plan(wanted []wantedListener) (attach []string, waitFor string) {
	if !p.b.aws.SecurityGroups.OK {
		return nil, "a read of the security groups"
	}
	b := p.b
	wantsOwn := b.wantsOwnGroup()
	attach = p.planSpecGroups()
	own, hasOwn := b.ownSecurityGroup()
	ports, allPortsKnown := b.nodePorts(wanted)
	switch bornWithout := b.live != nil && len(b.live.SecurityGroups) == 0; {
	case bornWithout && (wantsOwn || len(attach) > 0):
		p.out.report(b.immutable("security groups", "none", "some")...)
		attach = nil
	case wantsOwn:
		waitFor = cmp.Or(p.planEgress(own, ports, allPortsKnown), p.planIngress(own))
		if !hasOwn {
			p.createGroup()
			return nil, waitFor
		}
		attach = add([]string{own.ID}, attach...)
	case b.live == nil && len(attach) == 0 && len(b.want.SecurityGroups) > 0:
		return nil, "its security groups to exist"
	case b.live != nil && !bornWithout && len(attach) == 0:
		p.out.report(b.immutable("security groups", "some", "none")...)
		attach = sorted(b.live.SecurityGroups)
	}
	if !wantsOwn && slices.Contains(attach, own.ID) { // it stays as it is, but must still reach the nodes
		attach, waitFor = add([]string{own.ID}, attach...), p.planEgress(own, ports, allPortsKnown)
	}
	attached := b.live != nil && slices.Equal(sorted(attach), sorted(b.live.SecurityGroups))
	waitFor = cmp.Or(waitFor, p.nodeRules.plan(attach, ports, allPortsKnown && attached))
	if hasOwn && attached && !slices.Contains(attach, own.ID) {
		p.nodeRules.deleteOwnGroup(own)
	}
	return sorted(attach), waitFor
}

func (b *managed) wantsOwnGroup() bool {
	return slices.ContainsFunc(b.want.Listeners, func(l spec.Listener) bool { return len(l.Allow) > 0 })
}

// planSpecGroups returns those of the spec's securityGroups that exist, and reports the others. While one is
// missing, none is detached: the missing one may be meant to take its place.
func (p securityPlanner) planSpecGroups() (ids []string) {
	b := p.b
	for _, id := range b.want.SecurityGroups {
		if _, exists := p.b.aws.SecurityGroup(id); exists {
			ids = append(ids, id)
		} else {
			p.out.report(finding.New(finding.SourceUnresolved, b.id(), "%s in securityGroups does not exist", id))
		}
	}
	if b.live != nil && len(ids) < len(b.want.SecurityGroups) {
		ids = add(ids, sorted(b.live.SecurityGroups)...)
	}
	return ids
}

func (p securityPlanner) createGroup() {
	b := p.b
	id, name := b.securityGroupID(), b.cluster.Balancer(b.entry.Name)
	if b.timers.justMade(id) {
		p.out.awaitRead(id)
	} else {
		p.out.do(CreateSecurityGroup{change(resource.Create, id, "", name), name, b.vpc, b.newTags(name)})
	}
}

// nodePort is a port on which the balancer reaches the nodes.
type nodePort struct {
	port int32
	ipv6 bool
}

// nodePorts lists the target and health-check ports of the wanted target groups and of
// those that still exist, and reports whether all of those were read.
func (b *managed) nodePorts(wanted []wantedListener) (ports []nodePort, allKnown bool) {
	need := func(target int32, family spec.IPType, checks ...spec.HealthCheck) {
		ports = add(ports, nodePort{target, family == spec.IPv6})
		for _, check := range checks {
			ports = add(ports, nodePort{cmp.Or(check.Port, target), family == spec.IPv6})
		}
	}
	for _, w := range wanted {
		need(w.spec.TargetPort, w.spec.TargetIPType, w.spec.HealthCheck)
	}
	allKnown = true
	for _, slot := range b.entry.Slots {
		switch group, presence := b.targetGroup(slot.Name); presence {
		case ours:
			need(group.Port, group.IPType, group.HealthCheck, b.timers.stored.Trials[group.Name].Before)
		case unknown, foreign:
			allKnown = false
		}
	}
	return ports, allKnown
}
