// Package reach walks a client's path through a snapshot: a DNS name, a balancer, its security groups, a listener, a target
// group, and the hop to each node. The verdict, the plan's marks, doctor and the balancer planner all report from this walk.
// It is pure: no SDK, no I/O and no clock.
//
//	balancer.go  finds the balancer behind a name
//	path.go      goes on through one of its ports to the targets
//	hop.go       checks the security groups between the balancer and a node
//	network.go   checks network ACLs and routes, where they have been read
package reach

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Path is how one port of a balancer leads to its targets.
type Path struct {
	Balancer
	Port int32
	// Sources are the rules that let clients in, but for those of an address family that the balancer lacks.
	Sources Rules
	// Listener is nil if nothing listens on the port.
	Listener *snapshot.Listener
	// ClassicListener is the same listener in full, on a Classic balancer.
	ClassicListener snapshot.ClassicListener
	// TargetGroup is nil on a Classic balancer, and unless the listener forwards to one target group that was read.
	TargetGroup *snapshot.TargetGroup
	Targets     snapshot.Known[[]snapshot.Target]
}

// Walk follows a port, which need not have a listener.
func (b Balancer) Walk(port int32) Path {
	p := Path{Balancer: b, Port: port}
	p.Sources = slices.DeleteFunc(Sources(b.aws, b.SecurityGroups, port), func(r snapshot.Rule) bool { return !b.HasFamily(r.CIDR.Addr()) })
	at := slices.IndexFunc(b.Listeners, func(l snapshot.Listener) bool { return l.Port == port })
	if at < 0 {
		return p
	}
	p.Listener = &b.Listeners[at]
	p.Targets.OK = !p.Forwards() // it is known to have none
	if b.Classic != nil {
		p.ClassicListener, p.Targets = b.Classic.Listeners[at], b.Classic.Targets
	} else if p.TargetGroup = b.aws.TargetGroups.ByARN(p.Listener.TargetGroup); p.TargetGroup != nil {
		p.Targets = p.TargetGroup.Targets
	}
	return p
}

// Paths walks each of the balancer's listeners that clients use.
func (b Balancer) Paths() (all []Path) {
	for _, l := range b.Listeners {
		if !l.Temporary() {
			all = append(all, b.Walk(l.Port))
		}
	}
	return all
}

// Forwards reports whether a listener sends the port's connections to one pool.
func (p Path) Forwards() bool {
	return p.Listener != nil && (p.Classic != nil || p.Listener.TargetGroup != "")
}

// LeadsTo reports whether the port forwards to the target group with this ARN, or is of the Classic balancer with this name.
func (p Path) LeadsTo(pool string) bool {
	return p.Forwards() && (p.Listener.TargetGroup == pool || p.Classic != nil && p.Name == pool)
}

// Admits reports whether all that a rule would let in is let in. A security group's members are taken to be in the VPC.
func (p Path) Admits(source snapshot.Rule) bool {
	if source.CIDR.IsValid() {
		return p.Sources.Cover(source.CIDR)
	}
	named := slices.ContainsFunc(p.Sources, func(r snapshot.Rule) bool { return r.Peer() == source.Peer() })
	wholeVPC := len(p.Network.CIDRs) > 0 && !slices.ContainsFunc(p.Network.CIDRs, func(cidr netip.Prefix) bool { return cidr.Addr().Is4() && !p.Sources.Cover(cidr) })
	return named || p.Sources.Cover(AnyIPv4) || source.Group != "" && wholeVPC
}

// AdmitsAllowed reports whether all that an entry of a spec's allow stands for is let in.
func (p Path) AdmitsAllowed(source spec.Source) bool {
	peers := Allowing(snapshot.Rule{}, source, &p.Network, true).expand(p.aws.PrefixLists)
	return !slices.ContainsFunc(peers, func(peer snapshot.Rule) bool { return p.HasFamily(peer.CIDR.Addr()) && !p.Admits(peer) })
}

// AdmitsNode matches a node as a client. An internal balancer sees it within a range of its VPC. An internet-facing one sees
// its public address, or else any of the VPC's NAT gateways. seenAs is the one to blame, and is invalid if there is none.
func (p Path) AdmitsNode(node snapshot.Instance, within netip.Prefix) (_ Match, seenAs netip.Prefix) {
	addresses := p.Network.NATAddresses
	switch public, _ := netip.ParseAddr(node.PublicIPv4); {
	case !p.Public():
		return p.Sources.match(p.Sources.Cover(within) || p.Sources.NameGroup(node.SecurityGroups)), within
	case public.IsValid():
		addresses = []netip.Prefix{Host(public)}
	case len(addresses) == 0: // it may leave by another VPC's gateway
		return p.Sources.match(p.Sources.Cover(AnyIPv4)), netip.Prefix{}
	}
	shutOut := slices.DeleteFunc(slices.Clone(addresses), p.Sources.Cover)
	return p.Sources.match(len(shutOut) == 0), append(shutOut, addresses...)[0]
}

// State is what a snapshot shows of a path. The later states are the worse ones.
type State int

// The states.
const (
	Whole State = iota
	Unread
	Broken
)

// Outcome is how far a client would get. Its zero is a whole path.
type Outcome struct {
	State  State
	Reason string
}

// BrokenBy is the outcome of a path on which no client gets through.
func BrokenBy(format string, args ...any) Outcome {
	return Outcome{Broken, fmt.Sprintf(format, args...)}
}

// NotRead is the outcome of a path that a failed read hides.
func NotRead(what string) Outcome { return Outcome{Unread, what + " could not be read"} }

// Outcome says whether any client gets to a healthy target. The rules of a target that is not among the instances are not judged.
func (p Path) Outcome(cluster names.Cluster, instances []snapshot.Instance) Outcome {
	id, rulesRead := p.ID(cluster), p.aws.SecurityGroups.OK || !p.Filtered()
	switch {
	case !p.Routes():
		return BrokenBy("%s is not active", id)
	case !p.Forwards():
		return BrokenBy("%s has no listener that forwards port %d", id, p.Port)
	case rulesRead && len(p.Sources) == 0:
		return BrokenBy("the security groups of %s admit nobody on port %d", id, p.Port)
	}
	o := ToTargets(p.Targets, fmt.Sprintf("port %d of %s", p.Port, id))
	if o.State == Whole && !rulesRead {
		return NotRead("the security groups of " + id.String())
	}
	reached := func(t snapshot.Target) bool {
		at := slices.IndexFunc(instances, func(i snapshot.Instance) bool { return i.ID == t.ID || slices.Contains(i.Addresses(), t.ID) })
		return t.Health == snapshot.Healthy && (at < 0 || !p.ShutsOutEveryClient(instances[at]))
	}
	if o.State == Whole && !slices.ContainsFunc(p.Targets.Value, reached) {
		return BrokenBy("the nodes' security groups admit none of the clients of port %d of %s", p.Port, id)
	}
	return o
}

// ToTargets is the end of a path, and all that is known of one through someone else's pool.
func ToTargets(targets snapshot.Known[[]snapshot.Target], of string) Outcome {
	switch {
	case !targets.OK:
		return NotRead("the targets of " + of)
	case snapshot.Count(targets.Value, snapshot.Healthy) == 0:
		return BrokenBy("%s has no healthy target", of)
	}
	return Outcome{}
}
