package reach

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func cidrs(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// from admits each peer on one port.
func from(port int32, peers ...string) (rules Rules) {
	for _, peer := range peers {
		r := snapshot.Rule{Protocol: "tcp", From: port, To: port}
		switch {
		case strings.HasPrefix(peer, "sg-"):
			r.Group = peer
		case strings.HasPrefix(peer, "pl-"):
			r.PrefixList = peer
		default:
			r.CIDR = netip.MustParsePrefix(peer)
		}
		rules = append(rules, r)
	}
	return rules
}

func toAPI(peers ...string) Rules {
	rules := from(6443, peers...)
	for i := range rules {
		rules[i].Egress = true
	}
	return rules
}

var node = snapshot.Instance{ID: "i-1", IPv4: "10.0.8.4", VPC: "vpc-1", Zone: "a", SecurityGroups: []string{"sg-node"}}

// world has a public NLB that forwards 443 to node. With no rules of its own, the NLB has no security group.
func world(own, nodes Rules) snapshot.Snapshot {
	b := &snapshot.Balancer{
		Name: "nlb", VPC: "vpc-1", State: "active", Scheme: spec.InternetFacing, IPAddressType: spec.Dualstack,
		Subnets:   []snapshot.Mapping{{Zone: "a", Subnet: "subnet-a"}, {Zone: "b", Subnet: "subnet-b"}},
		Listeners: []snapshot.Listener{{ListenerSettings: snapshot.ListenerSettings{Port: 443, TargetGroup: "arn"}}},
	}
	if own != nil {
		b.SecurityGroups = []string{"sg-nlb"}
	}
	return snapshot.Snapshot{
		Balancers:      map[string]*snapshot.Balancer{"nlb": b},
		TargetGroups:   snapshot.TargetGroups{"api": {ARN: "arn", Targets: snapshot.Is([]snapshot.Target{{ID: node.ID, Health: snapshot.Healthy}})}},
		SecurityGroups: snapshot.Is([]snapshot.SecurityGroup{{ID: "sg-nlb", Rules: own}, {ID: "sg-node", Rules: nodes}}),
		Networks: map[string]*snapshot.Network{"vpc-1": {
			CIDRs:   cidrs("10.0.0.0/16", "2001:db8::/56"),
			Subnets: []snapshot.Subnet{{ID: "subnet-a", CIDR: cidrs("10.0.0.0/24")[0]}, {ID: "subnet-b", CIDR: cidrs("10.0.1.0/24")[0]}},
		}},
	}
}

func walk(s snapshot.Snapshot) Path { return Balancers(s)[0].Walk(443) }

func TestANodeMustAdmitTheBalancerFromEachSubnet(t *testing.T) {
	lists := map[string][]netip.Prefix{"pl-vpc": cidrs("192.0.2.0/24", "10.0.0.0/16"), "pl-office": cidrs("192.0.2.0/24"), "pl-empty": nil}
	for name, c := range map[string]struct {
		node       Rules
		ipv6, want bool
	}{
		"by the VPC":              {node: from(6443, "10.0.0.0/16"), want: true},
		"by each subnet":          {node: from(6443, "10.0.0.0/24", "10.0.1.0/24"), want: true},
		"by one subnet":           {node: from(6443, "10.0.0.0/24")},
		"by its group":            {node: from(6443, "sg-nlb"), want: true},
		"by another group":        {node: from(6443, "sg-other")},
		"on another port":         {node: from(22, "sg-nlb")},
		"outbound":                {node: toAPI("sg-nlb")},
		"over UDP":                {node: Rules{{Protocol: "udp", From: 6443, To: 6443, Group: "sg-nlb"}}},
		"for all traffic":         {node: Rules{{Protocol: "-1", Group: "sg-nlb"}}, want: true},
		"IPv4 for an IPv6 target": {node: from(6443, "10.0.0.0/16"), ipv6: true},
		"IPv6 for an IPv6 target": {node: from(6443, "::/0"), ipv6: true, want: true},
		"by an unread list":       {node: from(6443, "pl-unread"), want: true},
		"by a list with the VPC":  {node: from(6443, "pl-vpc"), want: true},
		"by a list without it":    {node: from(6443, "pl-office")},
		"by an empty list":        {node: from(6443, "pl-empty")},
	} {
		s := world(from(443, "0.0.0.0/0"), c.node)
		s.PrefixLists = lists
		if got := walk(s).AdmittedBy(RulesOf(s, "sg-node"), 6443, c.ipv6).Passes(); got != c.want {
			t.Errorf("%s: admitted is %v", name, got)
		}
	}
}

func TestTheBalancersGroupsMustLetItOut(t *testing.T) {
	for name, c := range map[string]struct {
		own  Rules
		want bool
	}{
		"no group":            {nil, true},
		"to the node's range": {toAPI("10.0.0.0/16"), true},
		"to the node's group": {toAPI("sg-node"), true},
		"to another range":    {toAPI("10.1.0.0/16"), false},
		"inbound only":        {from(6443, "0.0.0.0/0"), false},
	} {
		if got := walk(world(c.own, nil)).SendsTo(node, 6443, false).Passes(); got != c.want {
			t.Errorf("%s: sends is %v", name, got)
		}
	}
}

func TestPreservedClientsMustBeAdmittedByTheNode(t *testing.T) {
	office := from(443, "203.0.113.0/24")
	for name, c := range map[string]struct {
		own, node Rules
		want      string
	}{
		"only the VPC":                {office, from(6443, "10.0.0.0/16"), "203.0.113.0/24"},
		"half of the office":          {office, from(6443, "203.0.113.0/25"), "203.0.113.0/24"},
		"the office":                  {office, from(6443, "203.0.0.0/16"), ""},
		"the balancer's group":        {office, from(6443, "sg-nlb"), ""},
		"clients of the other family": {from(443, "::/0"), from(6443, "10.0.0.0/16"), ""},
		"no group, only the VPC":      {nil, from(6443, "10.0.0.0/16"), "0.0.0.0/0"},
		"no group, an office":         {nil, from(6443, "10.0.0.0/16", "203.0.113.0/24"), ""},
	} {
		crossings := walk(world(c.own, c.node)).Deliver(node, Traffic{TargetPort: 6443, PreserveClientIP: true})
		crossing := crossings[slices.IndexFunc(crossings, func(c Crossing) bool { return c.Gate == ClientsIn })]
		clients, found := crossing.Clients, !crossing.Passes()
		if found != (c.want != "") || found && clients.String() != c.want {
			t.Errorf("%s: shut out %v, %v; want %q", name, clients, found, c.want)
		}
	}
}
