package sim

import (
	"net/netip"
	"slices"
	"strings"
)

// reaches says whether the security groups let the balancer through to the node.
// A client is given if the node sees that client's address and not the balancer's.
func (w *World) reaches(b *balancer, z *zone, t *target, i *instance, port int32, client *netip.Addr) bool {
	from, to := peer{z.ip, b.securityGroups}, peer{i.ip, i.node.SecurityGroups}
	if t.pool.ipv6 {
		from.address, to.address = z.subnet.sixFor(z.ip), i.ipv6
	}
	if client != nil {
		from.address = *client
	}
	return w.permits(b.securityGroups, outbound, port, to) && w.permits(i.node.SecurityGroups, inbound, port, from)
}

func (p *pool) crossesZones(b *balancer) bool {
	if own := p.attributes[crossZone]; oneOf(own, "true", "false") {
		return own == "true"
	}
	return b.attributes.on(crossZone)
}

// routable lists where a new connection to one zone may go, or to any zone if that is nil.
func (w *World) routable(b *balancer, p *pool, z *zone) []*target {
	near := func(t *target) bool {
		return !w.shifted(b, t.zone) && (z == nil || p.crossesZones(b) || oneOf(t.zone, "", z.subnet.Zone))
	}
	found := where(p.targets, func(t *target) bool { return near(t) && (t.state() == healthy || w.now.Before(t.routedUntil)) })
	if p.classic || len(found) >= int(p.attributes.number(failOpenCount)) {
		return found
	}
	// Fail open, to every target whose registration has reached the balancer.
	return where(p.targets, func(t *target) bool {
		return near(t) && (slices.Contains(found, t) || t.registered() && t.state() != unused && !w.now.Before(t.checksFrom))
	})
}

// advertised lists the zones in a balancer's DNS answer. One target group
// with too few healthy targets pulls a zone for every listener, unless it pulls them all.
func (w *World) advertised(b *balancer) []*zone {
	up := where(b.zones, func(z *zone) bool { return !b.failed && z.answers(w.now) })
	pools := b.pools()
	fit := where(up, func(z *zone) bool {
		return !w.shifted(b, z.subnet.Zone) && !slices.ContainsFunc(pools, func(p *pool) bool {
			need := int(p.attributes.number(failoverCount))
			if p.classic {
				need = 1
			}
			for _, t := range p.targets {
				if t.state() == healthy && (p.crossesZones(b) || t.zone == z.subnet.Zone) {
					need--
				}
			}
			return need > 0
		})
	})
	if len(fit) == 0 {
		return up
	}
	return fit
}

// resolve follows a name to a balancer as a resolver would now, with Route 53's changes in or not yet in.
func (w *World) resolve(name string, six bool, roll dice) *balancer {
	kind := map[bool]string{false: "A", true: "AAAA"}[six]
	for range 8 {
		name = strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(name), "."), "dualstack.")
		if b := w.byDNSName[name]; b != nil {
			if six && b.ipType != dualstack {
				return nil
			}
			return b
		}
		if name = w.lookUp(name, kind, roll); name == "" {
			break
		}
	}
	return nil
}

// Routes lists the targets to which a new connection to this DNS name and port
// may go now, lag and fail-open included. It heeds no security group and no client's cache.
func (w *World) Routes(name string, port int32) []Target {
	defer w.lock()()
	b := w.resolve(name, false, w.diceFor(name))
	if b == nil || b.listenerOn(port) == nil || len(w.advertised(b)) == 0 {
		return nil
	}
	l := b.listenerOn(port)
	return each(w.routable(b, l.pool, nil), func(t *target) Target {
		view := w.viewTarget(t)
		view.Port = l.targetPort(t)
		return view
	})
}

func (l *listener) targetPort(t *target) int32 {
	if l.pool.classic {
		return l.instancePort
	}
	return t.port
}
