package balancer_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	vpc          = "vpc-00000001"
	certificates = "arn:aws:acm:us-east-1:111122223333:certificate/"
	hostedZone   = "Z0000000000001"
)

var (
	cluster = names.Cluster{Deployment: names.Default, Name: "prod"}
	noon    = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

type words = map[string]string

// world is a golden plan's input. It is noon, and a duration says how long ago something began.
// Whatever the planner asks for and the world does not list was read, and does not exist.
type world struct {
	Spec tree
	// Entries are the spec's loadBalancers, by name, so that a case can change one field of one.
	Entries map[string]tree `yaml:"loadBalancers"`

	Nodes          map[string]testNode
	Groups         map[string]scalingGroup `yaml:"autoScalingGroups"`
	Subnets        map[string]subnet
	NATGateways    []string `yaml:"natGateways"`
	ELBs           map[string]elb
	Classics       map[string]classic
	TargetGroups   map[string]targetGroup   `yaml:"targetGroups"`
	SecurityGroups map[string]securityGroup `yaml:"securityGroups"`
	// Records are lists of "TYPE balancer", in the one hosted zone.
	Records map[string][]string
	// Pointers are the zone's other records, each with the DNS name that it leads to, and perhaps " weighted".
	Pointers words
	// EndpointServices are by the balancer that they offer.
	EndpointServices words `yaml:"endpointServices"`
	// Parameters are by their last two words, as in endpoints/api. One that is not listed is as the planner wants it.
	Parameters words
	// Connections are the new ones that each balancer's metrics show, and InSync is by change id.
	Connections map[string]float64
	InSync      map[string]bool `yaml:"inSync"`

	// Ledger adds to the entries that follow from what is ours.
	Ledger  map[string]entry
	Timers  map[string]time.Duration
	Created map[string]time.Duration
	Changes words
	Trials  map[string]trial

	// Unread lists the resources whose reads failed. "attributes of " and "targets of " may go before one.
	Unread     []string
	HandedOver bool `yaml:"handedOver"`
}

type testNode struct {
	Zone           string
	Lifecycle      snapshot.Lifecycle
	PublicIP       string   `yaml:"publicIP"`
	SecurityGroups []string `yaml:"securityGroups"`
}

// owner is what a resource's tags say.
type owner struct {
	// Of is the cluster's balancer that it belongs to.
	Of      string
	Consent bool
	Tags    words
}

type scalingGroup struct {
	owner    `yaml:",inline"`
	Subnets  []string
	Attached []string
}

type subnet struct {
	CIDR   string // default: one in the VPC's range
	Zone   string
	Public bool
	Tags   words
}

type elb struct {
	owner  `yaml:",inline"`
	Type   spec.Type
	Scheme spec.Scheme
	IPType spec.IPType `yaml:"ipAddressType"`
	State  string
	Age    time.Duration
	// Subnets are ids, each with its Elastic IP after a space if it has one.
	Subnets        []string
	SecurityGroups []string `yaml:"securityGroups"`
	Attributes     words
	Listeners      map[int32]listener
}

type listener struct {
	To       string
	Protocol spec.Protocol
	// Certificates are names, the default one first.
	Certificates       []string
	ALPN, MutualTLS    string
	Foreign, Temporary bool
}

type classic struct {
	owner  `yaml:",inline"`
	Scheme spec.Scheme
	// Listeners are "PROTOCOL PORT to PROTOCOL PORT", and then "proxied" if the nodes get a proxy protocol header.
	Listeners      []string
	IdleTimeout    time.Duration `yaml:"idleTimeout"`
	SecurityGroups []string      `yaml:"securityGroups"`
	Targets        map[string]snapshot.Health
}

type targetGroup struct {
	owner `yaml:",inline"`
	// For is its listener's port, and Port its own. Both default to 6443.
	For, Port int32
	// TargetPort is where its targets are, if not on its own port.
	TargetPort int32 `yaml:"targetPort"`
	Protocol   spec.Protocol
	Check      string // the health check's path, or none for TCP
	Attributes words
	Targets    map[string]snapshot.Health
}

type securityGroup struct {
	owner `yaml:",inline"`
	// Rules are as a plan prints them, with " for NAME" after one that was put there for a balancer.
	Rules []string
}

type entry struct {
	Protected                bool
	Records, Endpoints, Tags []string
	NodeGroups               []string `yaml:"nodeSecurityGroups"`
	// TargetGroups are some that it lists and that do not exist, for port 6443.
	TargetGroups []string `yaml:"targetGroups"`
	Restore      words
}

type trial struct {
	Before, After string // paths
	Age           time.Duration
	Recovering    bool
	UndoneIn      string `yaml:"undoneIn"`
}

func keys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func union(all ...words) words {
	out := words{}
	for _, m := range all {
		maps.Copy(out, m)
	}
	return out
}

func (o owner) tags() words {
	tags := union(o.Tags)
	if o.Of != "" {
		maps.Copy(tags, cluster.Ownership(o.Of))
	}
	if o.Consent {
		tags[names.TagAllow] = string(cluster.Deployment)
	}
	return tags
}

func (w world) wasRead(id any) bool { return !slices.Contains(w.Unread, fmt.Sprint(id)) }

func known[T any](value T, read bool) snapshot.Known[T] {
	if !read {
		return snapshot.Known[T]{}
	}
	return snapshot.Is(value)
}

func dnsName(name string) snapshot.Alias {
	return snapshot.Alias{DNSName: name + ".elb", ZoneID: "ZELB"}
}

func (w world) parseSpec(t *testing.T) spec.Spec {
	t.Helper()
	var entries []tree
	for _, name := range keys(w.Entries) {
		entries = append(entries, merge(w.Entries[name], tree{"name": name}))
	}
	text, err := yaml.Marshal(merge(w.Spec, tree{"loadBalancers": entries}))
	if err != nil {
		t.Fatal(err)
	}
	parsed, _, err := spec.Parse(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return parsed
}

func (w world) input(t *testing.T) balancer.Input {
	t.Helper()
	in := balancer.Input{
		Cluster: cluster, Spec: w.parseSpec(t), Revision: "this", Ledger: w.ledger(), Holds: w.holds(),
		Partial: len(w.Unread) > 0, HandedOver: w.HandedOver, Now: noon,
	}
	in.Members = node.Input{Cluster: cluster, Spec: in.Spec, Snapshot: w.members(), Now: noon}
	in.Snapshot = w.snapshot(in.Query())
	w.publish(&in)
	return in
}

func (w world) ledger() (ledger balancer.Ledger) {
	entries := map[string]entry{}
	for _, b := range w.ELBs {
		entries[b.Of] = entry{}
	}
	maps.Copy(entries, w.Ledger)
	delete(entries, "")
	for _, name := range keys(entries) {
		given := entries[name]
		e := balancer.Entry{
			Name: name, AWSName: cluster.Balancer(name), Protected: given.Protected, Addresses: []string{dnsName(name).DNSName},
			NodeGroups: given.NodeGroups, TagKeys: given.Tags, Restore: given.Restore, Endpoints: given.Endpoints,
		}
		for _, group := range keys(w.TargetGroups) {
			if g := w.TargetGroups[group]; g.Of == name {
				e.Slots = append(e.Slots, balancer.Slot{Name: group, Port: cmp.Or(g.For, 6443)})
			}
		}
		for _, group := range given.TargetGroups {
			e.Slots = append(e.Slots, balancer.Slot{Name: group, Port: 6443})
		}
		for _, record := range given.Records {
			e.Records = append(e.Records, spec.Record{Name: record, ZoneID: hostedZone})
		}
		ledger = append(ledger, e)
	}
	return ledger
}

func (w world) holds() balancer.Holds {
	h := balancer.Holds{Changes: w.Changes}.Current(noon)
	for key, age := range w.Timers {
		h.Started[key] = noon.Add(-age)
	}
	for id, age := range w.Created {
		h.Created[resource.Parse(id)] = noon.Add(-age)
	}
	for name, t := range w.Trials {
		h.Trials[name] = balancer.Trial{Before: check(t.Before), After: check(t.After), At: noon.Add(-t.Age), Recovering: t.Recovering, UndoneIn: t.UndoneIn}
	}
	return h
}

func check(path string) spec.HealthCheck {
	c := spec.HealthCheck{Protocol: spec.TCP, Interval: 5 * time.Second, Timeout: 4 * time.Second, HealthyThreshold: 2, UnhealthyThreshold: 3}
	if path != "" {
		c.Protocol, c.Path, c.Codes = spec.HTTPS, path, "200"
	}
	return c
}

func (w world) members() snapshot.Members {
	var groups []snapshot.Group
	for _, name := range keys(w.Groups) {
		g := w.Groups[name]
		groups = append(groups, snapshot.Group{
			Name: name, Tags: g.tags(), Subnets: g.Subnets, Attached: g.Attached, Members: map[string]snapshot.Lifecycle{}, Hooks: snapshot.Is([]snapshot.Hook{}),
		})
	}
	var instances []snapshot.Instance
	for i, id := range keys(w.Nodes) {
		n := w.Nodes[id]
		groups[0].Members[id] = cmp.Or(n.Lifecycle, "InService")
		instances = append(instances, snapshot.Instance{
			ID: id, Power: snapshot.Running, Zone: n.Zone, VPC: vpc, IPv4: fmt.Sprintf("10.0.%d.10", i), SecurityGroups: n.SecurityGroups, PublicIPv4: n.PublicIP,
		})
	}
	return snapshot.Members{Groups: snapshot.Is(groups), Instances: known(instances, w.wasRead(resource.Instances))}
}

func (w world) snapshot(q balancer.Query) snapshot.Snapshot {
	s := snapshot.Snapshot{
		Balancers: map[string]*snapshot.Balancer{}, TargetGroups: map[string]*snapshot.TargetGroup{}, Classics: map[string]*snapshot.Classic{},
		Networks: map[string]*snapshot.Network{vpc: w.network(q)}, SubnetVPCs: known(words{}, w.wasRead(resource.Subnets)),
		SecurityGroups: known(w.securityGroups(), w.wasRead(resource.SecurityGroups)), Records: map[spec.Record][]snapshot.RecordSet{},
		InSync: w.InSync, Traffic: map[snapshot.Meter]snapshot.Traffic{},
		Attachments: known(w.members().Groups.Value, w.wasRead(resource.AutoScalingGroups)),
	}
	s.Dependents = known(w.dependents(), w.wasRead("dependents"))
	for _, name := range q.Balancers {
		s.Balancers[name] = nil
	}
	for _, pool := range q.Pools {
		s.TargetGroups[pool.Key], s.Classics[pool.Key] = nil, nil
	}
	for name, b := range w.ELBs {
		live := w.balancer(name, b)
		if s.Balancers[live.Name] = live; !w.wasRead(resource.Balancer.Named(name)) {
			delete(s.Balancers, live.Name)
		}
		if n, counted := w.Connections[name]; counted {
			s.Traffic[snapshot.Meter{ID: live.ARN, Type: live.Type}] = snapshot.Traffic{Connections: n, Datapoints: 15}
		}
	}
	for name, b := range w.Classics {
		if s.Classics[name] = w.classic(name, b); !w.wasRead(resource.Classic.Named(name)) {
			delete(s.Classics, name)
		}
		if n, counted := w.Connections[name]; counted {
			s.Traffic[snapshot.Meter{ID: name}] = snapshot.Traffic{Connections: n}
		}
	}
	for name, g := range w.TargetGroups {
		if s.TargetGroups[name] = w.targetGroup(name, g); !w.wasRead(resource.TargetGroup.Named(name)) {
			delete(s.TargetGroups, name)
		}
	}
	for _, r := range q.Records {
		if w.wasRead(resource.Record.Named(r.Name)) {
			s.Records[r] = recordSets(w.Records[r.Name])
		}
	}
	return s
}

func (w world) dependents() snapshot.Dependents {
	found := snapshot.Dependents{EndpointServices: map[string][]string{}}
	for name, to := range w.Pointers {
		to, routed := strings.CutSuffix(to, " weighted")
		found.Pointers = append(found.Pointers, snapshot.Pointer{Record: spec.Record{Name: name, ZoneID: hostedZone}, Target: to, Routed: routed})
	}
	for name, id := range w.EndpointServices {
		found.EndpointServices[name] = []string{id}
	}
	return found
}

// publish gives the parameters that the world does not list the values that the planner wants for them.
func (w world) publish(in *balancer.Input) {
	values := words{}
	in.Snapshot.Parameters = snapshot.Is(values)
	for name, b := range w.ELBs {
		if b.Of != "" {
			values[cluster.Deployment.Parameter(names.Endpoints, cluster.Name, name)] = dnsName(name).DNSName
		}
	}
	active := *in
	active.Spec.State = spec.Active
	for _, a := range balancer.Converge(active).Actions {
		if p, ok := a.(balancer.Publish); ok && strings.Contains(p.Path, string(names.Outputs)) {
			values[p.Path] = p.Value
		}
	}
	for key, value := range w.Parameters {
		folder, name, _ := strings.Cut(key, "/")
		path := cluster.Deployment.Parameter(names.Folder(folder), cluster.Name, name)
		if values[path] = value; value == "" {
			delete(values, path)
		}
	}
	in.Snapshot.Parameters = known(values, w.wasRead("parameters"))
}

func recordSets(texts []string) (sets []snapshot.RecordSet) {
	for _, text := range texts {
		kind, name, _ := strings.Cut(text, " ")
		to := dnsName(name)
		sets = append(sets, snapshot.RecordSet{Type: kind, Target: to.DNSName, Stored: to.DNSName, AliasZoneID: to.ZoneID})
	}
	return sets
}

func (w world) network(q balancer.Query) *snapshot.Network {
	n := &snapshot.Network{CIDRs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")}}
	for i, id := range keys(w.Subnets) {
		s := w.Subnets[id]
		n.Subnets = append(n.Subnets, snapshot.Subnet{
			ID: id, Zone: s.Zone, CIDR: netip.MustParsePrefix(cmp.Or(s.CIDR, fmt.Sprintf("10.0.%d.0/24", i))), IPv6CIDR: netip.MustParsePrefix("2001:db8::/64"), Public: s.Public, Free: 200, Tags: s.Tags,
		})
	}
	for _, address := range w.NATGateways {
		if q.NATGateways {
			n.NATAddresses = append(n.NATAddresses, netip.MustParsePrefix(address+"/32"))
		}
	}
	return n
}

// defaults are AWS's, for one type of balancer.
func defaults(table attribute.Table, of spec.Type) words {
	values := words{}
	for key, d := range table {
		if d.Only == "" || d.Only == string(of) {
			values[key] = d.Default
		}
	}
	return values
}

func (w world) balancer(name string, b elb) *snapshot.Balancer {
	live := &snapshot.Balancer{
		ARN: name, Name: name, Alias: dnsName(name), Type: cmp.Or(b.Type, spec.NLB), Scheme: cmp.Or(b.Scheme, spec.Internal),
		IPAddressType: cmp.Or(b.IPType, spec.IPv4), VPC: vpc, State: cmp.Or(b.State, "active"), Created: noon.Add(-cmp.Or(b.Age, 6*time.Hour)),
		SecurityGroups: b.SecurityGroups, Tags: b.tags(),
	}
	if b.Of != "" {
		live.Name = cluster.Balancer(b.Of)
	}
	attributes := union(defaults(attribute.Balancer, live.Type), words{attribute.CrossZone: "true"})
	delete(attributes, attribute.DenyIPv6Internet) // only a dualstack balancer lists it
	live.Attributes = known(union(attributes, b.Attributes), w.wasRead("attributes of "+resource.Balancer.Named(name).String()))
	for _, text := range b.Subnets {
		id, address, _ := strings.Cut(text, " ")
		live.Subnets = append(live.Subnets, snapshot.Mapping{Zone: w.Subnets[id].Zone, Subnet: id, AllocationID: address})
	}
	for _, port := range keys(b.Listeners) {
		l := b.Listeners[port]
		listener := snapshot.Listener{
			ARN: fmt.Sprint(name, ":", port), Tags: words{}, Attributes: snapshot.Is(words{attribute.TCPIdleTimeout: "350"}),
			ListenerSettings: snapshot.ListenerSettings{Port: port, Protocol: cmp.Or(l.Protocol, spec.TCP), TargetGroup: l.To}, ALPNPolicy: l.ALPN, MutualTLS: l.MutualTLS,
		}
		if len(l.Certificates) > 0 {
			var arns []string
			for _, name := range l.Certificates {
				arns = append(arns, certificates+name)
			}
			listener.Certificate, listener.Certificates = arns[0], known(arns[1:], w.wasRead("certificates"))
			listener.SSLPolicy = "ELBSecurityPolicy-TLS13-1-2-2021-06"
		}
		if !l.Foreign {
			listener.Tags = owner{Of: b.Of}.tags()
		}
		if l.Temporary {
			listener.Tags[names.TagTemporary] = "true"
		}
		live.Listeners = append(live.Listeners, listener)
	}
	return live
}

func targets(health map[string]snapshot.Health, port int32) (list []snapshot.Target) {
	for _, id := range keys(health) {
		list = append(list, snapshot.Target{ID: id, Port: port, Health: health[id]})
	}
	return list
}

func (w world) classic(name string, b classic) *snapshot.Classic {
	live := &snapshot.Classic{
		Name: name, Alias: dnsName(name), Scheme: cmp.Or(b.Scheme, spec.Internal), IdleTimeout: b.IdleTimeout, SecurityGroups: b.SecurityGroups, Tags: b.tags(),
		Targets: known(targets(b.Targets, 0), w.wasRead("targets of "+resource.Classic.Named(name).String())),
	}
	for _, text := range b.Listeners {
		l := snapshot.ClassicListener{ProxyProtocol: strings.HasSuffix(text, " proxied")}
		if _, err := fmt.Sscanf(text, "%s %d to %s %d", &l.Protocol, &l.Port, &l.InstanceProtocol, &l.InstancePort); err != nil {
			panic(err)
		}
		if l.Protocol == spec.TLS || l.Protocol == spec.HTTPS {
			l.Certificate = certificates + "one"
		}
		live.Listeners = append(live.Listeners, l)
	}
	return live
}

// targetGroup starts from the attributes that Fairlead gives an NLB's target group.
func (w world) targetGroup(name string, g targetGroup) *snapshot.TargetGroup {
	id, port := resource.TargetGroup.Named(name).String(), cmp.Or(g.Port, 6443)
	attributes := union(defaults(attribute.TargetGroup, spec.NLB), words{
		attribute.PreserveClientIP: "false", attribute.CutAfterDeregistration: "true", attribute.CutWhenUnhealthy: "false", attribute.UnhealthyDraining: "300",
	}, g.Attributes)
	live := &snapshot.TargetGroup{
		ARN: name, Name: name, HealthCheck: check(g.Check), Tags: g.tags(),
		Shape:      snapshot.Shape{Protocol: cmp.Or(g.Protocol, spec.TCP), Port: port, TargetType: spec.InstanceTarget, IPType: spec.IPv4, VPC: vpc},
		Attributes: known(attributes, w.wasRead("attributes of "+id)), Targets: known(targets(g.Targets, cmp.Or(g.TargetPort, port)), w.wasRead("targets of "+id)),
	}
	for _, user := range keys(w.ELBs) {
		for _, l := range w.ELBs[user].Listeners {
			if l.To == name {
				live.Balancers = append(live.Balancers, user)
			}
		}
	}
	return live
}

func (w world) securityGroups() (groups []snapshot.SecurityGroup) {
	for _, id := range keys(w.SecurityGroups) {
		g := snapshot.SecurityGroup{ID: id, VPC: vpc, Tags: w.SecurityGroups[id].tags()}
		for _, text := range w.SecurityGroups[id].Rules {
			g.Rules = append(g.Rules, parseRule(text))
		}
		groups = append(groups, g)
	}
	return groups
}

func parseRule(text string) snapshot.Rule {
	if text == "icmpv6 type 2 from ::/0" {
		return snapshot.Rule{Protocol: "icmpv6", From: 2, To: -1, CIDR: netip.MustParsePrefix("::/0")}
	}
	if text == "icmp type 3 from 0.0.0.0/0" {
		return snapshot.Rule{Protocol: "icmp", From: 3, To: 4, CIDR: netip.MustParsePrefix("0.0.0.0/0")}
	}
	parts := strings.Fields(text) // protocol, port, from or to, peer, and perhaps: for, balancer
	port, _ := strconv.ParseInt(parts[1], 10, 32)
	r := snapshot.Rule{Protocol: parts[0], From: int32(port), To: int32(port), Egress: parts[2] == "to"}
	switch peer := parts[3]; {
	case strings.HasPrefix(peer, "sg-"):
		r.Group = peer
	case strings.HasPrefix(peer, "pl-"):
		r.PrefixList = peer
	default:
		r.CIDR = netip.MustParsePrefix(peer)
	}
	if len(parts) == 6 {
		r.Description = cluster.RuleMark(parts[5])
	}
	return r
}
