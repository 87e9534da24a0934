package forecast

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Make works out the forecast, and whether the edit is held. It leaves the input as it is.
//
// An edit is held for the cuts that it adds to those of the previous spec. What the previous spec would cut anyway
// is a repair of someone's hand edit, or the rest of a change that has been accepted.
func Make(in Input) Forecast {
	out := run(in)
	if out.Needs != nil || NeverHeld(in.Previous, in.Spec) {
		return out
	}
	previous, next := withoutIntent(*in.Previous), withoutIntent(in.Spec)
	under := func(s spec.Spec) Forecast {
		in := in
		in.Spec, in.Members.Spec, in.Previous = s, s, &previous
		return run(in)
	}
	edit, anyway := out, Forecast{}
	if !reflect.DeepEqual(next, in.Spec) || !reflect.DeepEqual(previous, *in.Previous) {
		edit = under(next)
	}
	if len(edit.Cuts) > 0 {
		anyway = under(previous)
	}
	for _, f := range []Forecast{edit, anyway} {
		if f.Needs != nil {
			return f
		}
	}
	out.Held = without(edit.Cuts, func(h Harm) bool {
		eases := slices.ContainsFunc(edit.hazards, func(r rollHazard) bool {
			return r.Harm == h && slices.ContainsFunc(anyway.hazards, func(was rollHazard) bool { return was.Resource == r.Resource && r.noWorseThan(was) })
		})
		return slices.Contains(anyway.Cuts, h) || eases || edit.keepsWaysIn && slices.Contains(edit.shutOut, h)
	})
	if len(out.Held) > 0 {
		out.StillAdmitted = edit.shutOutSources
	}
	return out
}

// NeverHeld reports whether the two specs alone show that an edit needs no approval, so that no failed read can delay it.
func NeverHeld(previous *spec.Spec, next spec.Spec) bool {
	if previous == nil || next.State == spec.Absent || next.State == spec.Released {
		return true
	}
	was, now := withoutIntent(*previous), withoutIntent(next)
	for i, b := range now.LoadBalancers {
		for j, l := range b.Listeners {
			if i >= len(was.LoadBalancers) || j >= len(was.LoadBalancers[i].Listeners) {
				return false
			}
			before := was.LoadBalancers[i].Listeners[j].Allow
			adds := slices.ContainsFunc(l.Allow, func(s spec.Source) bool { return !slices.Contains(before, s) })
			if !adds && len(l.Allow) > 0 && namesNodesAsClients(next, l) {
				b.Listeners[j].Allow = before
			}
		}
	}
	return reflect.DeepEqual(was, now)
}

// namesNodesAsClients reports whether a listener, or one that can stand in for it, admits the nodes wherever in the VPC they are.
func namesNodesAsClients(s spec.Spec, own spec.Listener) bool {
	return slices.ContainsFunc(s.LoadBalancers, func(b spec.LoadBalancer) bool {
		nodes := spec.Source{VPC: b.Scheme == spec.Internal, NATGateways: b.Scheme == spec.InternetFacing}
		return slices.ContainsFunc(b.Listeners, func(l spec.Listener) bool {
			return l.TargetPort == own.TargetPort && standsIn(l.Protocol, own.Protocol) && slices.Contains(l.Allow, nodes)
		})
	})
}

// standsIn is false for a listener that ends TLS in place of one that passes it on: the nodes' client certificates would be lost.
func standsIn(other, own spec.Protocol) bool { return other == spec.TCP || own != spec.TCP }

// withoutIntent copies a spec, less the words that nobody types by mistake: state, narrow, delete and revert.
// So an edit to a paused cluster is judged by what it will do once the pause ends.
func withoutIntent(s spec.Spec) spec.Spec {
	s.State, s.LoadBalancers = spec.Active, slices.Clone(s.LoadBalancers)
	for i := range s.LoadBalancers {
		b := &s.LoadBalancers[i]
		b.Listeners = slices.Clone(b.Listeners)
		if r := b.Replaces; r != nil {
			b.Replaces = &spec.Replaces{Classic: r.Classic, LoadBalancer: r.LoadBalancer, Hold: r.Hold}
		}
	}
	return s
}

// keepsWaysIn reports whether each port still admits some of today's clients, and the nodes still reach each of their own ports.
// A leaving node counts too, since its successor may get the same subnet. With no node to go by, the answer is no.
func (w *watch) keepsWaysIn(after []route) bool {
	nodes := without(w.Members.Roster().Nodes, func(n roster.Node) bool { return !n.Selected || !reach.Address(n.Instance, false).IsValid() })
	for _, was := range w.before {
		for _, now := range after {
			kept := len(was.walk.Sources) == 0 || slices.ContainsFunc(was.walk.Sources, now.walk.Admits) || slices.ContainsFunc(now.walk.Sources, was.walk.Admits)
			if now.entrances[0] == was.entrances[0] && !kept {
				return false
			}
		}
		for _, node := range nodes {
			for _, from := range w.rangesOf(node.Instance) {
				admits := func(r route) bool {
					return r.TargetPort == was.TargetPort && standsIn(r.Protocol, was.Protocol) && r.admitsNode(node.Instance, from)
				}
				samePort := func(r route) bool { return r.entrances[0] == was.entrances[0] && r.admitsNode(node.Instance, from) }
				if admits(was) && !slices.ContainsFunc(after, admits) && !slices.ContainsFunc(after, samePort) {
					return false
				}
			}
		}
	}
	return len(nodes) > 0
}

// rangesOf gives a node's address, and its subnet, in which its successor may get any address.
func (a *account) rangesOf(node snapshot.Instance) []netip.Prefix {
	address := reach.Address(node, false)
	ranges := []netip.Prefix{reach.Host(address)}
	if network := a.Snapshot.Networks[node.VPC]; network != nil {
		for _, subnet := range network.Subnets {
			if subnet.CIDR.Contains(address) {
				ranges = append(ranges, subnet.CIDR)
			}
		}
	}
	return ranges
}

// admitsNode reports whether a port is known to admit a node.
func (r *route) admitsNode(node snapshot.Instance, from netip.Prefix) bool {
	match, _ := r.walk.AdmitsNode(node, from)
	return match.Sure
}
