package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/cli/doctor"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// doctorSays holds the links that are not ok to a list of "state link: part of the detail". An empty list means none.
func (o *operator) doctorSays(from string, want ...string) {
	o.T.Helper()
	args := []string{"doctor", "prod", "-o", "json"}
	if from != "" {
		args = append(args, "--from", from)
	}
	got := o.run(args...)
	var d doctor.Diagnosis
	if err := json.Unmarshal([]byte(got.stdout), &d); err != nil {
		o.T.Fatal(err, got)
	}
	matches := func(l doctor.Link, text string) bool {
		heading, detail, _ := strings.Cut(text, ": ")
		return heading == string(l.State)+" "+l.Name && strings.Contains(l.Detail, detail)
	}
	for _, text := range want {
		if !slices.ContainsFunc(d.All(), func(l doctor.Link) bool { return matches(l, text) }) {
			o.T.Errorf("no link says %q: %v", text, d.All())
		}
	}
	for _, l := range d.All() {
		if l.State != doctor.OK && !slices.ContainsFunc(want, func(text string) bool { return matches(l, text) }) {
			o.T.Errorf("it also says %+v", l)
		}
	}
}

func allowing(number int32, egress bool, from, to int32, cidr string) sim.ACLRule {
	return sim.ACLRule{Rule: sim.Rule{Protocol: "tcp", From: from, To: to, Peer: cidr}, Number: number, Egress: egress}
}

func TestDoctorReadsTheNetworkOfAPublicBalancer(t *testing.T) {
	operate(t, func(o *operator) {
		const anywhere, office, client = "0.0.0.0/0", "203.0.113.0/24", "203.0.113.7"
		o.Nodes(3)
		o.Boot(fmt.Sprintf(strings.Replace(doctored, office, office+", natGateways", 1), o.Zone))

		// The rules that AWS recommends for a balancer's subnets pass.
		clientsIn, clientsOut := allowing(100, false, 6443, 6443, anywhere), allowing(100, true, 1024, 65535, anywhere)
		nodesBack := allowing(110, false, 1024, 65535, o.VPC.CIDR)
		o.SetNetworkACL(o.VPC.Public, clientsIn, clientsOut, nodesBack)
		o.doctorSays(client)
		o.SetNetworkACL(o.VPC.Public, clientsIn, nodesBack, allowing(100, true, 6443, 6443, o.VPC.CIDR))
		o.doctorSays("", "broken network: denies outbound traffic to")
		banned := sim.ACLRule{Rule: sim.TCP(6443, client+"/32"), Number: 50, Deny: true}
		o.SetNetworkACL(o.VPC.Public, clientsIn, clientsOut, nodesBack, banned)
		const some = "note network: rule 50 denies some inbound traffic from " + office
		o.doctorSays("", some)
		o.doctorSays(client, some, "broken network: rule 50 denies inbound traffic from "+client)
		o.SetNetworkACL(o.VPC.Public, clientsIn, clientsOut, nodesBack)
		o.SetNetworkACL(o.VPC.Private[:1], allowing(100, false, 6443, 6443, o.VPC.CIDR))
		o.doctorSays("", "broken node-network: denies outbound traffic to 10.0.")
		o.SetNetworkACL(o.VPC.Private, allowing(100, false, 6443, 6443, o.VPC.CIDR), allowing(100, true, 1024, 65535, o.VPC.CIDR))
		o.doctorSays(client)

		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: "::/0", Target: "igw-1"})
		o.doctorSays("", "broken network: no route for the balancer's replies")
		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: anywhere, Target: "igw-1", Blackhole: true})
		o.doctorSays("", "broken network: igw-1, which is gone")
		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: anywhere, Target: "nat-1"})
		o.doctorSays("", "broken network: nat-1, which does not lead back")
		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: anywhere, Target: "vpce-1"})
		o.doctorSays("", "note network: through vpce-1, which is not checked")
		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: o.AddPrefixList(office, "192.0.2.0/24"), Target: "igw-1"})
		o.doctorSays(client)
		o.SetRoutes(o.VPC.Private)
		o.doctorSays("", "broken node-network: no working default route")
	})
}

func TestDoctorTakesNoPrivateRouteForAWayToTheInternet(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3)
		o.Boot(fmt.Sprintf(strings.Replace(doctored, "203.0.113.0/24", "0.0.0.0/0", 1), o.Zone))
		for _, target := range []string{"vpce-1", "pcx-1", "tgw-1"} {
			o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: "172.16.0.0/16", Target: target})
			o.doctorSays("", "broken network: no route for the balancer's replies")
		}
		o.SetRoutes(o.VPC.Public[:1], sim.Route{Destination: "203.0.113.0/24", Target: "igw-1"})
		o.doctorSays("", "note network: only a part of 0.0.0.0/0")
	})
}

func TestDoctorReadsTheNetworkOfAnInternalBalancer(t *testing.T) {
	operate(t, func(o *operator) {
		const client = "172.16.0.9"
		o.Nodes(3)
		o.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, allow: [vpc, %s], dns: [{name: api.example.com, zoneId: %s}]}]",
			o.AddPrefixList("172.16.0.0/16"), o.Zone))

		// The default route leads to a NAT gateway, and not back to the other network.
		o.doctorSays("", "note network: replies to 172.16.0.0/16 go to nat-")
		o.doctorSays(client, "note network: replies to 172.16.0.0/16", "broken network: replies to "+client)
		o.SetRoutes(o.VPC.Private, sim.Route{Destination: "172.16.0.0/12", Target: "tgw-1"})
		o.doctorSays(client)
		o.doctorSays("172.17.0.9", "broken ingress: do not admit 172.17.0.9")

		other := o.AddVPC().ID
		o.SetZoneVPCs(o.Zone, other, o.VPC.ID)
		o.doctorSays("")
		o.SetZoneVPCs(o.Zone, other)
		o.doctorSays("", "broken zone: api.example.com does not resolve in the cluster's VPC")
		o.SetZoneVPCs(o.Zone)

		closed := o.AddSecurityGroup(sim.SecurityGroup{Name: "listed", Ingress: []sim.Rule{sim.TCP(6443, o.AddPrefixList("192.168.0.0/16"))}})
		o.SetNode(o.Members(rig.Group)[0].ID, func(n *sim.Node) { n.SecurityGroups = []string{closed} })
		o.doctorSays("", "broken node-rules: do not admit balancer/api on port 6443")
	})
}

func TestDoctorChecksTheClientOfAnExternalPool(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3)
		group := o.otherNLB("theirs").Listeners[0].TargetGroup.ARN
		o.otherClassic("old")
		key, value := aws.String(names.TagAllow), aws.String(string(names.Default))
		rig.Must(o.ELB.AddTags(o.T.Context(), &elb.AddTagsInput{ResourceArns: []string{group}, Tags: []elbtypes.Tag{{Key: key, Value: value}}}))
		rig.Must(o.Classic.AddTags(o.T.Context(), &classic.AddTagsInput{LoadBalancerNames: []string{"old"}, Tags: []classictypes.Tag{{Key: key, Value: value}}}))
		o.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nexternal: [{targetGroupArn: %q}, {classic: old, attach: true}]", group))

		o.doctorSays("10.0.0.9")
		o.doctorSays(sim.Internet, "broken ingress: the balancer is internal")
		got := o.run("doctor", "prod", "--from", "172.16.0.9")
		for _, listener := range []string{"listener/theirs:6443", "listener/old:443"} {
			if got.code != 1 || !strings.Contains(got.stdout, "Cause: "+listener+": its security groups do not admit 172.16.0.9") {
				o.T.Errorf("%s is not reported: %+v", listener, got)
			}
		}
	})
}
