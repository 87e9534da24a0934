package serving

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	listener = "listener/api:6443"
	record   = "record/api.example.com in Z1"
)

var (
	apiRecord = spec.Record{Name: "api.example.com", ZoneID: "Z1"}
	prod      = names.Cluster{Deployment: names.Default, Name: "prod"}
	healthy   = snapshot.Is([]snapshot.Target{{ID: "i-1", Health: snapshot.Healthy}})
	sick      = snapshot.Is([]snapshot.Target{{ID: "i-1", Health: snapshot.Unhealthy}})
)

// served is a cluster in good order: a record, an NLB named new with a security group, a listener and three nodes.
func served() Input {
	in := Input{Capacity: node.Capacity{Size: 3, Floor: 2, Healthy: 3}, Survivors: node.Survivors{Up: 3}, Past: Past{[]string{listener, record}, 3}}
	in.Cluster = prod
	in.Spec.LoadBalancers = []spec.LoadBalancer{{Name: "api", AWSName: "new", DNS: []spec.Record{apiRecord}, Listeners: []spec.Listener{{Port: 6443}}}}
	in.Members.Snapshot = snapshot.Members{Groups: snapshot.Is([]snapshot.Group{}), Instances: snapshot.Is([]snapshot.Instance{})}
	in.Snapshot = snapshot.Snapshot{
		Balancers: map[string]*snapshot.Balancer{"new": {
			Name: "new", Alias: snapshot.Alias{DNSName: "new.elb"}, State: "active", SecurityGroups: []string{"sg-1"},
			Tags:      map[string]string{names.TagDeployment: string(names.Default), names.TagCluster: "prod", names.TagBalancer: "api"},
			Listeners: []snapshot.Listener{{ListenerSettings: snapshot.ListenerSettings{Port: 6443, TargetGroup: "arn"}}},
		}},
		TargetGroups:   map[string]*snapshot.TargetGroup{"tg": {ARN: "arn", Targets: healthy}},
		SecurityGroups: snapshot.Is([]snapshot.SecurityGroup{{ID: "sg-1", Rules: []snapshot.Rule{{Protocol: "tcp", From: 6443, To: 6443}}}}),
		Records:        map[spec.Record][]snapshot.RecordSet{apiRecord: {{Type: "A", Target: "new.elb"}}},
		Parameters:     snapshot.Is(map[string]string{}),
	}
	return in
}

// migrating points the record at a Classic balancer, before its successor exists.
func migrating(in *Input) {
	in.Spec.LoadBalancers[0].Replaces = &spec.Replaces{Classic: "old"}
	in.Snapshot.Balancers["new"] = nil
	in.Snapshot.Classics = map[string]*snapshot.Classic{"old": {Name: "old", Alias: snapshot.Alias{DNSName: "old.elb"}, Listeners: []snapshot.ClassicListener{{Port: 6443}}, Targets: healthy}}
	in.Snapshot.Records[apiRecord][0].Target = "old.elb"
}

// preserveClients lets some clients through the balancer under their own addresses, to a node that admits only its VPC.
func preserveClients(in *Input, clients string) {
	admitting := func(id, cidr string) snapshot.SecurityGroup {
		return snapshot.SecurityGroup{ID: id, Rules: []snapshot.Rule{{Protocol: "tcp", From: 6443, To: 6443, CIDR: netip.MustParsePrefix(cidr)}}}
	}
	in.Snapshot.SecurityGroups.Value = []snapshot.SecurityGroup{admitting("sg-1", clients), admitting("sg-node", "10.0.0.0/16")}
	in.Members.Snapshot.Instances.Value = []snapshot.Instance{{ID: "i-1", SecurityGroups: []string{"sg-node"}}}
	g := in.Snapshot.TargetGroups["tg"]
	g.Port, g.Attributes = 6443, snapshot.Is(map[string]string{attribute.PreserveClientIP: "true"})
}

func addListener(in *Input) {
	in.Spec.LoadBalancers[0].Listeners = append(in.Spec.LoadBalancers[0].Listeners, spec.Listener{Port: 9345})
}

func addExternal(in *Input, exists snapshot.Known[bool], targets snapshot.Known[[]snapshot.Target]) {
	in.Past.Proven = append(in.Past.Proven, "classic/theirs")
	in.Members.Snapshot.Pools = []snapshot.Pool{{Ref: snapshot.PoolRef{Role: snapshot.External, Key: "theirs", Classic: true}, Exists: exists, Targets: targets}}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name   string
		edit   func(*Input)
		want   Verdict
		reason string
	}{
		{"all is well", func(*Input) {}, Serving, ""},
		{"a node is sick", func(in *Input) { in.Capacity.Healthy = 2 }, Degraded, "2 of 3"},
		{"every node is sick", func(in *Input) { in.Snapshot.TargetGroups["tg"].Targets = sick }, Down, "port 6443 of balancer/api has no healthy target"},
		{"no node has ever been healthy", func(in *Input) { in.Snapshot.TargetGroups["tg"].Targets, in.Past.Proven = sick, nil }, Starting, "no healthy target"},
		{"the record is gone", func(in *Input) { in.Snapshot.Records[apiRecord] = nil }, Down, "does not exist in Z1"},
		{"only the AAAA record leads elsewhere", func(in *Input) {
			in.Snapshot.Records[apiRecord] = append(in.Snapshot.Records[apiRecord], snapshot.RecordSet{Type: "AAAA", Target: "other.example.net"})
		}, Down, "leads to other.example.net"},
		{"the balancer has failed", func(in *Input) { in.Snapshot.Balancers["new"].State = "failed" }, Down, "not active"},
		{"the listener is gone", func(in *Input) { in.Snapshot.Balancers["new"].Listeners = nil }, Down, "no listener"},
		{"the port is closed", func(in *Input) { in.Snapshot.SecurityGroups.Value[0].Rules[0].Egress = true }, Down, "admit nobody"},
		{"the balancer has no security group", func(in *Input) {
			in.Snapshot.Balancers["new"].SecurityGroups, in.Snapshot.SecurityGroups.OK = nil, false
		}, Serving, ""},

		{"the record is unread", func(in *Input) { clear(in.Snapshot.Records) }, Unknown, "record/api.example.com could not"},
		{"the balancer is unread", func(in *Input) { clear(in.Snapshot.Balancers) }, Unknown, "the balancer behind"},
		{"the targets are unread", func(in *Input) { in.Snapshot.TargetGroups["tg"].Targets.OK = false }, Unknown, "the targets of"},
		{"the security groups are unread", func(in *Input) { in.Snapshot.SecurityGroups.OK = false }, Unknown, "the security groups"},
		{"the nodes are unread", func(in *Input) { in.Members.Snapshot.Groups.OK = false }, Unknown, "the nodes"},
		{"a failed read can't hide a broken path", func(in *Input) {
			in.Snapshot.SecurityGroups.OK, in.Members.Snapshot.Groups.OK, in.Snapshot.TargetGroups["tg"].Targets = false, false, sick
		}, Down, "no healthy target"},

		{"a listener has just been added", addListener, Starting, "port 9345"},
		{"that can't hide an outage", func(in *Input) { addListener(in); in.Snapshot.TargetGroups["tg"].Targets = sick }, Down, "port 6443"},
		{"there is no record", func(in *Input) { in.Spec.LoadBalancers[0].DNS = nil }, Serving, ""},
		{"nor a balancer", func(in *Input) { in.Spec.LoadBalancers[0].DNS, in.Snapshot.Balancers["new"] = nil, nil }, Down, "balancer/api does not exist"},

		{"the record leads to the old side of a migration", migrating, Serving, ""},
		{"which lacks a port of the new side", func(in *Input) { migrating(in); addListener(in) }, Serving, ""},
		{"which has lost its nodes", func(in *Input) { migrating(in); in.Snapshot.Classics["old"].Targets = sick }, Down, "classic/old"},
		{"which has lost its listener", func(in *Input) { migrating(in); in.Snapshot.Classics["old"].Listeners = nil }, Down, "no listener"},

		{"the nodes admit none of the clients whose addresses they see", func(in *Input) { preserveClients(in, "198.51.100.0/24") }, Down, "the nodes' security groups admit none"},
		{"they admit some of them", func(in *Input) { preserveClients(in, "10.0.0.0/8") }, Serving, ""},
		{"an external pool serves", func(in *Input) { addExternal(in, snapshot.Is(true), healthy) }, Serving, ""},
		{"an external pool is gone", func(in *Input) { addExternal(in, snapshot.Is(false), sick) }, Down, "classic/theirs does not exist"},
		{"an external pool is unread", func(in *Input) { addExternal(in, snapshot.Known[bool]{}, sick) }, Unknown, "classic/theirs"},
	} {
		in := served()
		c.edit(&in)
		if got := Judge(in); got.Verdict != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %s (%s); want %s (%s)", c.name, got.Verdict, got.Reason, c.want, c.reason)
		}
	}
}

func TestAPathStaysProvenUntilTheSpecDropsIt(t *testing.T) {
	in := served()
	addListener(&in)
	in.Past.Proven = []string{"listener/dropped:443"}
	in.Past.Proven = Judge(in).Past.Proven
	clear(in.Snapshot.Balancers)
	if got := Judge(in).Past.Proven; !slices.Equal(got, []string{listener, record}) {
		t.Errorf("got %v", got)
	}
}

func TestAMajorityIsOfTheNodesThatHaveServed(t *testing.T) {
	for _, c := range []struct {
		name                      string
		voters, size, floor, well int
		survivors                 node.Survivors
		down                      bool
	}{
		{"two of three hang", 3, 3, 2, 1, node.Survivors{Up: 1, Failing: 2}, true},
		{"two of three crash, and leave their group", 3, 3, 2, 1, node.Survivors{Up: 1}, true},
		{"two of three lone nodes are stopped", 3, 1, 0, 1, node.Survivors{Up: 1, Stopped: 2}, true},
		{"one of two hangs", 2, 2, 1, 1, node.Survivors{Up: 1, Failing: 1}, true},
		{"two of four hang", 4, 4, 3, 2, node.Survivors{Up: 2, Failing: 2}, true},
		{"two of five hang", 5, 5, 4, 3, node.Survivors{Up: 3, Failing: 2}, false},
		{"two of three are drained by hand", 3, 3, 2, 1, node.Survivors{Up: 3}, false},
		{"the first of three has booted", 0, 3, 2, 1, node.Survivors{Up: 1, Failing: 2}, false},
		{"one is scaled to three", 1, 3, 2, 1, node.Survivors{Up: 1}, false},
		{"three are scaled to seven", 3, 7, 6, 3, node.Survivors{Up: 3}, false},
		{"five are scaled to one", 5, 1, 0, 1, node.Survivors{Up: 1}, false},
		{"two are rolled", 2, 2, 1, 1, node.Survivors{Up: 1}, false},
		{"one is rolled, launching first", 1, 1, 0, 1, node.Survivors{Up: 1, Failing: 1}, false},
		{"a spare is stopped", 1, 1, 0, 1, node.Survivors{Up: 1, Stopped: 1}, false},
	} {
		in := served()
		in.Past.Voters, in.Capacity, in.Survivors = c.voters, node.Capacity{Size: c.size, Floor: c.floor, Healthy: c.well}, c.survivors
		if got := Judge(in); (got.Verdict == Down) != c.down {
			t.Errorf("%s: got %s (%s)", c.name, got.Verdict, got.Reason)
		}
		if in.Spec.Nodes.EtcdElsewhere = true; Judge(in).Verdict == Down {
			t.Errorf("%s: down, with steps: none", c.name)
		}
	}
}
