package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// addresses gives api's fixed addresses, by subnet.
func (e *editor) addresses() map[string]string {
	found := map[string]string{}
	out := rig.Must(e.ELB.DescribeLoadBalancers(e.T.Context(), &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{e.api().ARN}}))
	for _, zone := range out.LoadBalancers[0].AvailabilityZones {
		for _, a := range zone.LoadBalancerAddresses {
			for _, address := range []*string{a.AllocationId, a.PrivateIPv4Address, a.IPv6Address} {
				if address != nil {
					found[*zone.SubnetId] = strings.TrimSpace(found[*zone.SubnetId] + " " + *address)
				}
			}
		}
	}
	return found
}

func TestAFirstBootNeedsOnlyTheVPC(t *testing.T) {
	runEditor(t, func(e *editor) {
		role := sim.Tags{"kubernetes.io/role/internal-elb": "1"}
		tagged := e.AddSubnet(sim.Subnet{Zone: sim.ZoneA, Tags: role})
		e.AddSubnet(sim.Subnet{Zone: sim.ZoneB, Tags: role, Full: true})
		e.AddSubnet(sim.Subnet{Zone: sim.ZoneC, Tags: role, Outpost: true})
		e.AddSubnet(sim.Subnet{Zone: sim.LocalZone, Tags: role})
		onlyPublic := e.AddSubnet(sim.Subnet{Zone: sim.ZoneD, Public: true})
		e.store("")
		e.finds(finding.SubnetsUnresolved, "set vpc")

		e.top = "vpc: " + e.VPC.ID
		e.store("")
		time.Sleep(3 * time.Minute)
		e.reports(finding.SelectorEmpty)
		want := []string{tagged, e.VPC.Private[1], e.VPC.Private[2], onlyPublic}
		e.same("subnets", e.api().Subnets, want)
		e.Silent()

		e.Nodes(0)
		e.Scale(rig.Group, 1)
		e.settle()
		e.admits(sim.Client{}, true)
		e.same("subnets once the group has fewer zones", e.api().Subnets, want)
	})
}

func TestDefaultSubnetsFollowNodesIntoZonesButNotOut(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.AddGroup(sim.Group{Name: rig.Group, Size: 2, Tags: rig.Consent(), Zones: []string{sim.ZoneA}})
		e.nodes = "instanceTags: {role: control-plane}"
		lone := func(zone string) string {
			tags := rig.Consent()
			tags["role"] = "control-plane"
			return e.AddInstance(sim.Instance{Zone: zone, Node: sim.Node{Tags: tags}})
		}
		lone(sim.ZoneA)
		e.apply("scheme: internet-facing, allow: [203.0.113.0/24], deletionProtection: false")
		e.same("subnets", e.api().Subnets, e.VPC.Public[:1])

		client := e.client(sim.Client{From: sim.Internet})
		far := lone(sim.ZoneB)
		time.Sleep(10 * time.Minute)
		if e.Unbroken(client).Served[far] == 0 {
			e.T.Error("the node in the new zone got no traffic")
		}
		e.Terminate(far)
		time.Sleep(10 * time.Minute)
		e.same("subnets", e.api().Subnets, e.VPC.Public[:2])
	})
}

func TestAFilterKeepsItsChoiceAndReportsNoMatch(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		const filter = `deletionProtection: false, subnets: [{filters: [{name: "tag:tier", values: [%s]}]}]`
		twin := e.AddSubnet(sim.Subnet{Zone: sim.ZoneA, Tags: sim.Tags{"tier": "private"}})
		e.start(filter, `"priv*"`)
		want := []string{min(twin, e.VPC.Private[0]), e.VPC.Private[1], e.VPC.Private[2]}
		e.same("subnets", e.api().Subnets, want)

		e.AddSubnet(sim.Subnet{Zone: sim.ZoneB, Tags: sim.Tags{"tier": "private", "kubernetes.io/role/internal-elb": "1"}})
		e.Silent()
		e.store(filter+", crossZone: false", "privet")
		e.finds(finding.SubnetsUnresolved, "privet")
		time.Sleep(5 * time.Minute)
		e.same("subnets", e.api().Subnets, want)
		e.same("the rest of the edit", e.api().Attributes["load_balancing.cross_zone.enabled"], "false")
	})
}

func TestZonesGrowShrinkAndSwapUnderTraffic(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		private, public := e.VPC.Private, e.VPC.Public
		move := func(subnets []string, findings ...finding.Code) {
			e.T.Helper()
			e.store("deletionProtection: false, subnets: [%s]", strings.Join(subnets, ", "))
			e.settle(findings...)
			e.same("subnets", e.api().Subnets, subnets)
		}
		e.Nodes(3)
		move(private[:1], finding.NodeZoneMissing)
		e.finds(finding.NodeZoneMissing, sim.ZoneB, "balancer/api")
		client := e.client(sim.Client{})
		move(private[1:2], finding.NodeZoneMissing)
		move(private)
		move(public)
		move(public[:2], finding.NodeZoneMissing)
		time.Sleep(3 * time.Minute)
		e.Unbroken(client)
		e.Silent()
	})
}

func TestTheZoneOfTheOnlyHealthyNodesStays(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.AddGroup(sim.Group{Name: rig.Group, Size: 2, Tags: rig.Consent(), Zones: []string{sim.ZoneA}})
		e.apply("subnets: [%s]", e.VPC.Private[0])
		client := e.client(sim.Client{})
		for _, subnet := range []string{e.VPC.Public[0], e.VPC.Private[1]} {
			e.store("deletionProtection: false, subnets: [%s]", subnet)
			time.Sleep(10 * time.Minute)
			e.finds(finding.RemovalBlocked, e.VPC.Private[0], "healthy node")
		}
		e.same("subnets", e.api().Subnets, e.VPC.Private[:2])
		e.Unbroken(client)
		e.Silent()
	})
}

func TestElasticIPsSurviveGrowthAndMoveBetweenZones(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		public, first, second := e.VPC.Public, e.AddElasticIP(), e.AddElasticIP()
		const fields = "scheme: internet-facing, allow: [203.0.113.0/24], deletionProtection: false, subnets: [%s]"
		at := func(zone int, address string) string {
			return fmt.Sprintf("{id: %s, allocationId: %s},", public[zone], address)
		}
		e.Nodes(3)
		e.store(fields, at(0, first))
		e.settle(finding.NodeZoneMissing)
		client := e.client(sim.Client{From: sim.Internet})
		e.store(fields, at(0, first)+at(1, second))
		e.settle(finding.NodeZoneMissing)
		e.same("addresses", e.addresses(), map[string]string{public[0]: first, public[1]: second})

		e.store(fields, at(0, first)+at(2, second))
		e.settle(finding.NodeZoneMissing)
		e.same("addresses", e.addresses(), map[string]string{public[0]: first, public[2]: second})

		e.store(fields, at(0, e.AddElasticIP())+at(2, second))
		e.finds(finding.ImmutableChange, first, "replaces: {loadBalancer: api}")
		e.Unbroken(client)
		e.Silent()
	})
}

func TestFixedPrivateAndIPv6AddressesAreKept(t *testing.T) {
	runEditor(t, func(e *editor) {
		private := e.VPC.Private
		const fields = `ipAddressType: dualstack, subnets: [{id: %s, privateIPv4Address: %s, ipv6Address: "2001:db8:1:1::99"}, %s]`
		e.Nodes(3)
		e.store(fields, private[0], "10.0.9.9", private[1])
		e.settle(finding.NodeZoneMissing)
		e.apply(fields, private[0], "10.0.9.9", private[1]+", "+private[2])
		e.store(fields, private[0], "10.0.9.10", private[1]+", "+private[2])
		e.finds(finding.ImmutableChange, "10.0.9.9", "10.0.9.10")
		e.Silent()
		e.same("addresses", e.addresses(), map[string]string{private[0]: "10.0.9.9 2001:db8:1:1::99"})
	})
}

func TestAPublicBalancerInAPrivateSubnetIsReported(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.Nodes(3)
		e.store("scheme: internet-facing, allow: [203.0.113.0/24], subnets: [%s, %s, %s]", e.VPC.Public[0], e.VPC.Public[1], e.VPC.Private[2])
		e.finds(finding.SubnetNotPublic, e.VPC.Private[2], "internet gateway")
	})
}
