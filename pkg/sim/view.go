package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Balancer is the true state of a balancer of any type.
type Balancer struct {
	Name, ARN, DNSName, HostedZone string
	// Type is network, application or classic.
	Type, Scheme, IPAddressType, State, VPC string
	Zones, Subnets, SecurityGroups          []string
	Attributes                              map[string]string
	Tags                                    Tags
	Listeners                               []Listener // by port
}

// Listener is the true state of a listener.
type Listener struct {
	ARN                              string
	Port                             int32
	Protocol, Certificate, SSLPolicy string
	Attributes                       map[string]string
	Tags                             Tags
	// TargetGroup is where it forwards. A Classic balancer's instances appear as one whose Name and ARN are the balancer's name.
	TargetGroup TargetGroup
}

// TargetGroup is the true state of a target group.
type TargetGroup struct {
	Name, ARN, Protocol, TargetType, IPAddressType string
	Port                                           int32
	// Balancer is the name of the one that uses it, if any.
	Balancer    string
	HealthCheck HealthCheck
	Attributes  map[string]string
	Tags        Tags
	Targets     []Target // those that the API would list, draining ones too
}

// Target is the true state of a target. A Classic balancer's have these states too.
type Target struct {
	// ID is an instance id or an address. Instance and IP are whose it is now.
	ID, Instance, IP string
	Port             int32
	// State is initial, healthy, unhealthy, unhealthy.draining, draining or unused.
	State, Reason string
	Since         time.Time
	// Routed says that it is healthy, or that routing has yet to catch up.
	Routed bool
	// ZonalShift says that traffic has been moved away from its zone.
	ZonalShift bool
}

// Balancers lists every balancer by name, the Classic ones last.
func (w *World) Balancers() []Balancer {
	defer w.lock()()
	return each(w.allBalancers(), w.viewBalancer)
}

// Balancer finds one by its AWS name, ARN or DNS name.
func (w *World) Balancer(name string) (Balancer, bool) {
	defer w.lock()()
	b := cmp.Or(w.balancers.get(nameInARN(name)), w.classics.get(name), w.byDNSName[dnsName(name)])
	if b == nil {
		return Balancer{}, false
	}
	return w.viewBalancer(b), true
}

// TargetGroups lists every target group by name.
func (w *World) TargetGroups() []TargetGroup {
	defer w.lock()()
	return each(w.targetGroups.values, w.viewPool)
}

// TargetGroup finds one by name or ARN, or a Classic balancer's instances by its name.
func (w *World) TargetGroup(name string) (TargetGroup, bool) {
	defer w.lock()()
	p := cmp.Or(w.targetGroups.get(name), w.poolOf(name))
	if p == nil {
		return TargetGroup{}, false
	}
	return w.viewPool(p), true
}

// Instances lists every instance that has not terminated, by id.
func (w *World) Instances() []Instance {
	defer w.lock()()
	return each(where(w.instances.values, func(i *instance) bool { return i.state.latest() != terminated }), (*instance).view)
}

// Instance finds one by id, even if it has terminated.
func (w *World) Instance(id string) (Instance, bool) {
	defer w.lock()()
	if i := w.instances.get(id); i != nil {
		return i.view(), true
	}
	return Instance{}, false
}

// Groups lists every Auto Scaling group by name.
func (w *World) Groups() []Group {
	defer w.lock()()
	return each(w.groups.values, func(g *group) Group { return g.clone() })
}

// Group finds one by name.
func (w *World) Group(name string) (Group, bool) {
	defer w.lock()()
	if g := w.groups.get(name); g != nil {
		return g.clone(), true
	}
	return Group{}, false
}

// Members lists a group's instances, oldest first, in any lifecycle state, or only in those given.
func (w *World) Members(name string, states ...string) []Instance {
	defer w.lock()()
	return each(where(w.groups.must(name).members, func(i *instance) bool {
		state := i.lifecycle.latest()
		return state != "" && (len(states) == 0 || oneOf(state, states...))
	}), (*instance).view)
}

func (i *instance) view() Instance {
	v := Instance{
		Node: i.node.clone(), ID: i.id, TemplateVersion: i.version, Zone: i.subnet.Zone, Subnet: i.subnet.id, IP: i.ip.String(), IPv6: addressText(i.ipv6),
		State: i.state.latest(), Lifecycle: i.lifecycle.latest(), Serving: i.booted && !i.node.Sick, Launched: i.launched, SpotNotice: i.spotNotice,
	}
	if v.Lifecycle != "" {
		v.Group = i.group.Name
	}
	return v
}

func (w *World) viewBalancer(b *balancer) Balancer {
	v := Balancer{
		Name: b.name, ARN: b.arn, DNSName: b.dnsName, HostedZone: b.hostedZoneID(), Type: b.kind, Scheme: b.scheme, IPAddressType: b.ipType,
		State: b.state(w.now), VPC: b.vpc, SecurityGroups: slices.Clone(b.securityGroups), Attributes: maps.Clone(b.attributes), Tags: b.tags.with(nil),
	}
	for _, z := range slices.SortedFunc(slices.Values(b.zones), func(a, b *zone) int { return cmp.Compare(a.subnet.Zone, b.subnet.Zone) }) {
		v.Zones, v.Subnets = append(v.Zones, z.subnet.Zone), append(v.Subnets, z.subnet.id)
	}
	for _, l := range slices.SortedFunc(slices.Values(b.listeners), func(a, b *listener) int { return cmp.Compare(a.port, b.port) }) {
		v.Listeners = append(v.Listeners, Listener{l.arn, l.port, l.protocol, l.certificate, l.sslPolicy, l.shownAttributes(), l.tags.with(nil), w.viewPool(l.pool)})
	}
	return v
}

func (w *World) viewPool(p *pool) TargetGroup {
	return TargetGroup{
		Name: p.name, ARN: p.arn, Protocol: p.protocol, TargetType: p.targetType(), IPAddressType: p.ipType(), Port: p.port,
		Balancer: value(p.balancer).name, HealthCheck: p.check, Attributes: maps.Clone(p.attributes), Tags: p.tags.with(nil),
		Targets: each(where(p.targets, func(t *target) bool { return t.state() != "" }), w.viewTarget),
	}
}

func (w *World) viewTarget(t *target) Target {
	last := t.status.last()
	v := Target{
		ID: t.id, IP: addressText(t.address), Port: t.port, State: last.value.state, Reason: last.value.reason, Since: last.since,
		Routed: last.value.state == healthy || w.now.Before(t.routedUntil), ZonalShift: w.shifted(t.pool.balancer, t.zone),
	}
	if i := w.instanceOf(t); i != nil {
		v.Instance, v.IP = i.id, cmp.Or(v.IP, i.ip.String())
	}
	return v
}
