package forecast

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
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
	resource resource.ID
	// entrances has the balancer's own name first.
	entrances []entrance
	// managed means that the cluster's spec decides who is behind it.
	managed bool
	// shared means that it may have other people's targets too.
	shared bool
	// walk is empty for an external target group, whose balancer is not read.
	walk reach.Path
	// attributes are the target group's, and the balancer's where the group defers to it.
	attributes map[string]string
	// closed has the healthy nodes that some of the port's traffic can't reach, or all of it.
	closed map[string]closure
	// emptyZones have no healthy node, and can't borrow one.
	emptyZones []string
	zonal      bool
	// checkPort is 0 if the health check probes the port that serves.
	checkPort int32
}

// routes lists every port in the account as it is now.
func (a *account) routes() (all []route) {
	for _, b := range reach.Balancers(a.Snapshot) {
		for _, path := range b.Paths() {
			all = append(all, a.routeOf(path))
		}
	}
	for _, ref := range targets.ExternalPools(a.Spec, a.Members.Ledger.External) {
		if pool := a.pools[ref.Key]; pool != nil && a.Snapshot.Classics[ref.Key] == nil && a.userOf(pool) == nil {
			pool.Ref = ref
			r := a.newRoute(pool.Resource(), pool.ID, "", cmp.Or(ref.Port, pool.Port))
			r.Nodes, r.shared, r.managed = a.healthyNodes(pool), true, ref.Role == snapshot.External && pool.InUse
			all = append(all, r)
		}
	}
	return all
}

func (a *account) newRoute(id resource.ID, name, dnsName string, port int32) route {
	r := route{resource: id, entrances: []entrance{{name: name, port: port}}, Path: Path{Records: []string{}, Admits: []string{}, Nodes: []string{}}}
	for record, sets := range a.Snapshot.Records {
		if dnsName != "" && slices.ContainsFunc(sets, func(set snapshot.RecordSet) bool { return set.Target == dnsName }) {
			r.entrances, r.Records = append(r.entrances, entrance{record: record, port: port}), append(r.Records, record.Name)
		}
	}
	r.Records = sortedSet(r.Records)
	return r
}

func (a *account) routeOf(path reach.Path) route {
	r := a.newRoute(path.ID(a.Cluster), string(path.ID(a.Cluster).Kind)+"/"+path.Name, path.DNSName, path.Port)
	r.walk, r.Protocol, r.shared = path, path.Listener.Protocol, !a.Cluster.Owns(path.Listener.Tags)
	r.managed = !r.shared || slices.ContainsFunc(a.Spec.External, func(e spec.External) bool { return path.LeadsTo(cmp.Or(e.Classic, e.TargetGroupARN)) })
	for _, source := range path.Sources {
		r.Admits = append(r.Admits, source.Peer())
	}
	r.Admits = sortedSet(r.Admits)
	if l := path.ClassicListener; path.Classic != nil {
		r.Nodes, r.TargetPort = a.healthyNodes(a.pools[path.Name]), l.InstancePort
		r.attributes = map[string]string{attribute.ProxyProtocol: strconv.FormatBool(l.ProxyProtocol)}
	} else if path.TargetGroup != nil {
		a.followTargetGroup(&r, path.Balancer, path.TargetGroup)
	}
	return r
}

func (a *account) followTargetGroup(r *route, b reach.Balancer, g *snapshot.TargetGroup) {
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
		if closed := a.closureOf(b, r.walk.Deliver(node, reach.TrafficTo(g, t.Port))); node.ID != "" && closed > r.closed[node.ID] {
			r.closed[node.ID] = closed
		}
	}
	r.zonal = r.attributes[attribute.CrossZone] == "false" && len(b.Subnets) > 1
	for _, m := range b.Subnets {
		if r.zonal && !slices.Contains(zones, m.Zone) {
			r.emptyZones = append(r.emptyZones, m.Zone)
		}
	}
}

func (r *route) on(key string) bool { return r.attributes[key] == "true" }

// healthyTargets leaves out one whose next check will fail, so that the step which causes that is the one to be marked.
func (a *account) healthyTargets(pool *snapshot.Pool) []snapshot.Target {
	return without(pool.Targets.Value, func(t snapshot.Target) bool {
		return t.Health != snapshot.Healthy || a.nextHealth(pool, t) != snapshot.Healthy
	})
}

func (a *account) healthyNodes(pool *snapshot.Pool) (ids []string) {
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
			ports[own] = &Port{Resource: r.resource.String(), Port: own.port}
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
