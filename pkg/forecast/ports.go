package forecast

import (
	"cmp"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Port is one port of a balancer, or an external target group, before and after the change.
type Port struct {
	Resource string `json:"resource"`
	Port     int32  `json:"port"`
	// Before and After are nil where the port does not exist.
	Before *Path `json:"before,omitempty"`
	After  *Path `json:"after,omitempty"`
}

// Path is how a port leads from clients to nodes at one moment.
type Path struct {
	// Records are the DNS names in the spec that lead to the balancer.
	Records []string `json:"records"`
	// Protocol and Admits are empty for an external target group, whose balancer is not read.
	Protocol   spec.Protocol `json:"protocol,omitempty"`
	TargetPort int32         `json:"targetPort,omitempty"`
	// Admits lists CIDRs, prefix lists and security groups.
	Admits []string `json:"admits"`
	// Nodes are the instances that are healthy behind it.
	Nodes []string `json:"nodes"`
}

// Equal reports whether two paths read the same. Either may be nil.
func (p *Path) Equal(other *Path) bool { return reflect.DeepEqual(p, other) }

// entrance is what a client connects to: a DNS record, or else a balancer's or a target group's own name, and a port.
type entrance struct {
	record spec.Record
	name   string
	port   int32
}

// route is a Path with what it takes to judge it.
type route struct {
	Path
	resource string
	// entrances has the balancer's own name first.
	entrances []entrance
	// managed means that the cluster's spec decides who is behind it.
	managed bool
	// shared means that it may have other people's targets too.
	shared         bool
	sources        reach.Rules
	vpc            []netip.Prefix
	internetFacing bool
	// attributes are the target group's, and the balancer's where the group defers to it.
	attributes map[string]string
	// closed has the healthy nodes that some of the port's traffic can't reach, or all of it.
	closed map[string]closure
	// emptyZones have no healthy node, and can't borrow one. privateSubnets can't be reached from the internet.
	emptyZones, privateSubnets []string
	zonal                      bool
	// checkPort is 0 if the health check probes the port that serves.
	checkPort int32
}

var (
	anyIPv4 = netip.MustParsePrefix("0.0.0.0/0")
	anyIPv6 = netip.MustParsePrefix("::/0")
)

// routes lists every port in the account as it is now.
func (a *account) routes() (all []route) {
	for _, b := range a.balancers() {
		for _, l := range b.Listeners {
			if l.Tags[names.TagTemporary] == "" {
				all = append(all, a.listenerRoute(b, l))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Snapshot.Classics)) {
		if c := a.Snapshot.Classics[name]; c != nil {
			for _, port := range c.Ports {
				all = append(all, a.classicRoute(c, port))
			}
		}
	}
	for _, ref := range member.ExternalPools(a.Spec, a.Members.Ledger) {
		if pool := a.pools[ref.Key]; pool != nil && a.Snapshot.Classics[ref.Key] == nil && a.userOf(pool) == nil {
			pool.Ref = ref
			r := a.newRoute(pool.String(), pool.ID, "", cmp.Or(ref.Port, pool.Port))
			r.Nodes, r.shared, r.managed = a.healthyNodes(pool), true, ref.Role == member.External && pool.InUse
			all = append(all, r)
		}
	}
	return all
}

func (a *account) newRoute(resource, name, dnsName string, port int32) route {
	r := route{resource: resource, entrances: []entrance{{name: name, port: port}}, Path: Path{Records: []string{}, Admits: []string{}, Nodes: []string{}}}
	for record, sets := range a.Snapshot.Records {
		if dnsName != "" && slices.ContainsFunc(sets, func(set snapshot.RecordSet) bool { return set.Target == dnsName }) {
			r.entrances, r.Records = append(r.entrances, entrance{record: record, port: port}), append(r.Records, record.Name)
		}
	}
	r.Records = sortedSet(r.Records)
	return r
}

func (a *account) classicRoute(c *snapshot.Classic, port int32) route {
	id := resource.Classic.Named(c.Name).String()
	r := a.newRoute(id, id, c.DNSName, port)
	r.shared, r.internetFacing, r.Nodes = true, c.Scheme == spec.InternetFacing, a.healthyNodes(a.pools[c.Name])
	r.managed = slices.ContainsFunc(a.Spec.External, func(e spec.External) bool { return e.Classic == c.Name })
	for _, l := range c.Listeners {
		if l.Port == port {
			r.Protocol, r.TargetPort, r.attributes = l.Protocol, l.InstancePort, map[string]string{attribute.ProxyProtocol: strconv.FormatBool(l.ProxyProtocol)}
		}
	}
	r.admit(a.rules(c.SecurityGroups), len(c.SecurityGroups) == 0, false)
	return r
}

func (a *account) listenerRoute(b *snapshot.Balancer, l snapshot.Listener) route {
	name := b.Name
	if a.Cluster.Owns(b.Tags) {
		name = b.Tags[names.TagBalancer]
	}
	r := a.newRoute(resource.Balancer.Named(name).String(), b.Name, b.DNSName, l.Port)
	firewall := a.firewall(b)
	r.Protocol, r.vpc, r.internetFacing = l.Protocol, firewall.VPC, firewall.InternetFacing
	r.shared = !a.Cluster.Owns(l.Tags)
	r.managed = !r.shared || slices.ContainsFunc(a.Spec.External, func(e spec.External) bool { return l.TargetGroup != "" && e.TargetGroupARN == l.TargetGroup })
	r.admit(firewall.Rules, len(b.SecurityGroups) == 0, b.IPAddressType == spec.Dualstack)
	for _, subnet := range a.subnets(b) {
		if r.internetFacing && !subnet.Public {
			r.privateSubnets = append(r.privateSubnets, subnet.ID)
		}
	}
	g := a.Snapshot.TargetGroups.ByARN(l.TargetGroup)
	if g == nil {
		return r
	}
	r.attributes = merged(b.Attributes.Value, g.Attributes.Value)
	if own := r.attributes[attribute.CrossZone]; own != "true" && own != "false" {
		r.attributes[attribute.CrossZone] = b.Attributes.Value[attribute.CrossZone]
	}
	pool := a.pools[g.ARN]
	r.TargetPort, r.Nodes, r.closed = g.Port, a.healthyNodes(pool), map[string]closure{}
	r.checkPort = g.HealthCheck.Port
	var zones []string
	for _, t := range a.healthyTargets(pool) {
		node := a.instance(t.ID)
		r.TargetPort, zones = t.Port, append(zones, node.Zone)
		if closed := a.closureOf(b, l.Port, t, pool.IPv6, r.on(attribute.PreserveClientIP)); node.ID != "" && closed > r.closed[node.ID] {
			r.closed[node.ID] = closed
		}
	}
	r.zonal = r.attributes[attribute.CrossZone] == "false" && len(b.Subnets) > 1
	for _, m := range b.Subnets {
		if r.zonal && !slices.Contains(zones, m.Zone) {
			r.emptyZones = append(r.emptyZones, m.Zone)
		}
	}
	return r
}

func (r *route) on(key string) bool { return r.attributes[key] == "true" }

// admit works out who may connect. A balancer with no security group admits everyone.
func (r *route) admit(rules reach.Rules, open, dualstack bool) {
	r.sources = rules.Inbound(r.entrances[0].port)
	if open {
		r.sources = reach.Rules{{CIDR: anyIPv4}, {CIDR: anyIPv6}}
	}
	r.sources = without(r.sources, func(s snapshot.Rule) bool { return s.CIDR.Addr().Is6() && !dualstack })
	for _, source := range r.sources {
		r.Admits = append(r.Admits, peer(source))
	}
	r.Admits = sortedSet(r.Admits)
}

func peer(r snapshot.Rule) string {
	if r.CIDR.IsValid() {
		return r.CIDR.String()
	}
	return cmp.Or(r.PrefixList, r.Group)
}

// healthyTargets leaves out one whose next check will fail, so that the step which causes that is the one to be marked.
func (a *account) healthyTargets(pool *member.Pool) []member.Target {
	return without(pool.Targets.Value, func(t member.Target) bool {
		return t.Health != member.Healthy || a.nextHealth(pool, t) != member.Healthy
	})
}

func (a *account) healthyNodes(pool *member.Pool) (ids []string) {
	for _, t := range a.healthyTargets(pool) {
		ids = append(ids, cmp.Or(a.instance(t.ID).ID, t.ID))
	}
	return sortedSet(ids)
}

// sortedSet never returns nil, which JSON would show as null.
func sortedSet(list []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(list)))...)
}

// sideBySide pairs the ports of two moments.
func sideBySide(before, after []route) []Port {
	ports := map[entrance]*Port{}
	of := func(r route) *Port {
		if own := r.entrances[0]; ports[own] == nil {
			ports[own] = &Port{Resource: r.resource, Port: own.port}
		}
		return ports[r.entrances[0]]
	}
	for _, r := range before {
		of(r).Before = &r.Path
	}
	for _, r := range after {
		of(r).After = &r.Path
	}
	all := []Port{}
	for _, p := range ports {
		all = append(all, *p)
	}
	slices.SortFunc(all, func(a, b Port) int { return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Port, b.Port)) })
	return all
}
