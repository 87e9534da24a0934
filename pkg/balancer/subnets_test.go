package balancer

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestSubnetChoiceIsTheSameInAnyOrder(t *testing.T) {
	subnet := func(id string, change func(*snapshot.Subnet)) snapshot.Subnet {
		n := snapshot.Subnet{ID: id, Zone: id[:1], CIDR: netip.MustParsePrefix("10.0.0.0/24"), Free: 200, IPv6CIDR: netip.MustParsePrefix("2001:db8::/64")}
		if change != nil {
			change(&n)
		}
		return n
	}
	subnets := []snapshot.Subnet{
		subnet("a0", func(n *snapshot.Subnet) { n.Free = neededAddresses - 1 }),
		subnet("a1", func(n *snapshot.Subnet) { n.IPv6CIDR = netip.Prefix{} }),
		subnet("a2", nil),
		subnet("a3", func(n *snapshot.Subnet) { n.Public = true }),
		subnet("a4", func(n *snapshot.Subnet) { n.Public, n.Tags = true, map[string]string{"kubernetes.io/role/elb": ""} }),
		subnet("b0", func(n *snapshot.Subnet) { n.CIDR = netip.Prefix{} }),
		subnet("b1", nil),
		subnet("b2", func(n *snapshot.Subnet) { n.Tags = map[string]string{"kubernetes.io/role/internal-elb": "1"} }),
		subnet("c0", func(n *snapshot.Subnet) { n.Public = true }),
		subnet("d0", func(n *snapshot.Subnet) { n.Edge = true }),
	}
	filters := []spec.Filter{{Name: "tag-key", Values: []string{"api"}}}
	shuffle := rand.New(rand.NewPCG(1, 1)).Shuffle
	for _, c := range []struct {
		name  string
		spec  spec.LoadBalancer
		inUse []snapshot.Mapping
		want  string // empty: a finding
	}{
		{"internal", spec.LoadBalancer{Scheme: spec.Internal}, nil, "a1, b2, c0"},
		{"dualstack", spec.LoadBalancer{Scheme: spec.Internal, IPAddressType: spec.Dualstack}, nil, "a2, b2, c0"},
		{"public", spec.LoadBalancer{Scheme: spec.InternetFacing}, nil, "a4, c0"},
		{"in use, though full", spec.LoadBalancer{Scheme: spec.Internal}, []snapshot.Mapping{{Zone: "a", Subnet: "a0"}}, "a0"},
		{"filter", spec.LoadBalancer{Scheme: spec.Internal, Subnets: []spec.Subnet{{Filters: filters}}}, nil, "a1, b1"},
		{"an id beats a filter", spec.LoadBalancer{Scheme: spec.Internal, Subnets: []spec.Subnet{{Filters: filters}, {ID: "a3"}}}, nil, "a3, b1"},
		{"two ids in a zone", spec.LoadBalancer{Subnets: []spec.Subnet{{ID: "a1"}, {ID: "a2"}}}, nil, ""},
		{"an id of another VPC", spec.LoadBalancer{Subnets: []spec.Subnet{{ID: "a1"}, {ID: "z1"}}}, nil, ""},
	} {
		for range 20 {
			shuffle(len(subnets), func(i, j int) { subnets[i], subnets[j] = subnets[j], subnets[i] })
			b := &managed{entry: &Entry{Name: "api"}, want: &c.spec}
			network := &snapshot.Network{Subnets: subnets, Matches: map[string][]string{FilterKey(filters): {"a2", "a1", "b1", "d0"}}}
			if c.inUse != nil {
				b.live = &snapshot.Balancer{Scheme: c.spec.Scheme, Subnets: c.inUse}
			}
			chosen, findings := subnetChooser{b: b, network: network, nodes: nodes{&roster.Roster{Complete: true}}}.choose()
			resolved := chosen != nil
			if resolved != (c.want != "") || resolved != (len(findings) == 0) || resolved && subnetIDs(chosen) != c.want {
				t.Fatalf("%s: chose %s with findings %v; want %q", c.name, subnetIDs(chosen), findings, c.want)
			}
		}
	}
}
