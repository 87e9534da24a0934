package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func (o *operator) planOf(text string) (p planReport) {
	o.T.Helper()
	o.stdin = strings.NewReader(text)
	got := o.run("plan", "prod", "-f", "-", "-o", "json")
	if err := json.Unmarshal([]byte(got.stdout), &p); err != nil {
		o.T.Fatal(err, got)
	}
	return p
}

// nodesAdmitting adds the cluster's group, whose nodes have these rules alone.
func (o *operator) nodesAdmitting(rules ...sim.Rule) {
	firewall := o.AddSecurityGroup(sim.SecurityGroup{Ingress: rules})
	o.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{firewall}, Ports: []int32{6443, 7443, 10259}}})
}

// editCuts plans and stores an edit under traffic. Both the plan and the client must agree with want.
func (o *operator) editCuts(want bool, from, text string) planReport {
	o.T.Helper()
	connect := func() *sim.Traffic { return o.Connect(sim.Client{Name: o.Live("api").DNSName, Port: 6443, From: from}) }
	before := connect()
	time.Sleep(time.Minute)
	o.Unbroken(before)
	client, p := connect(), o.planOf(text)
	o.PutApproved(text)
	time.Sleep(15 * time.Minute)
	marked := slices.ContainsFunc(p.Cuts, func(h forecast.Harm) bool { return h.When == forecast.Now })
	if counts := client.Stop(); marked != want || (counts.Failed > 0) != want {
		o.T.Errorf("the cuts are %v, the risks %v, and the client saw %v; want a cut: %t", p.Cuts, p.Risks, counts, want)
	}
	return p
}

func apiWith(fields string, args ...any) string {
	return fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, "+fields+"}]\n", args...)
}

func TestAPlanDoesNotTrustAPrefixListToStandInForALostRule(t *testing.T) {
	const office = "203.0.113.0/24"
	t.Run("the nodes name the balancer's old group", func(t *testing.T) {
		operate(t, func(o *operator) {
			open := sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(6443, o.VPC.CIDR)}}
			old, next := o.AddSecurityGroup(open), o.AddSecurityGroup(open)
			o.nodesAdmitting(sim.TCP(6443, old), sim.TCP(6443, o.AddPrefixList("192.168.0.0/24")))
			o.Boot(apiWith("allow: [], securityGroups: [%s]", old))
			o.editCuts(true, "", apiWith("allow: [], securityGroups: [%s]", next))
		})
	})
	t.Run("the next group lets out only to a list", func(t *testing.T) {
		operate(t, func(o *operator) {
			in := []sim.Rule{sim.TCP(6443, o.VPC.CIDR)}
			next := o.AddSecurityGroup(sim.SecurityGroup{Ingress: in, Egress: []sim.Rule{sim.TCP(6443, o.AddPrefixList("192.168.0.0/24"))}})
			o.nodesAdmitting(in...)
			o.Boot(apiWith("allow: [vpc]"))
			o.editCuts(true, "", apiWith("allow: [], securityGroups: [%s]", next))
		})
	})
	t.Run("client addresses start to be preserved", func(t *testing.T) {
		operate(t, func(o *operator) {
			const public = "scheme: internet-facing, allow: [%s], preserveClientIP: %t"
			o.nodesAdmitting(sim.TCP(6443, o.VPC.CIDR), sim.TCP(6443, o.AddPrefixList("192.168.0.0/24")))
			o.Boot(apiWith(public, office, false))
			o.editCuts(true, sim.Internet, apiWith(public, office, true))
		})
	})
}

func TestAPlanTrustsAPrefixListThatCarriesTrafficToday(t *testing.T) {
	operate(t, func(o *operator) {
		o.nodesAdmitting(sim.Rule{Protocol: "-1", Peer: o.AddPrefixList(o.VPC.CIDR)})
		if p := o.planOf(apiWith("")); len(p.Ports[0].After.Nodes) != 3 {
			o.T.Errorf("the first spec leads to %+v", p.Ports[0].After)
		}
		o.Boot(apiWith(""))
		if p := o.editCuts(false, "", apiWith("targetType: ip")); len(p.Risks)+len(p.FindingsAfter) > 0 {
			o.T.Errorf("the risks are %v, and the findings %v", p.Risks, p.FindingsAfter)
		}
	})
}

func TestAPlanMarksTheEndOfPreservedAddressesWhereNodesAdmitOnlyClients(t *testing.T) {
	const office = "203.0.113.0/24"
	const public = "scheme: internet-facing, allow: [%s], healthCheck: {protocol: TCP, port: 10259}, preserveClientIP: %t"
	for name, c := range map[string]struct {
		allow  string
		atRisk bool
	}{"all clients": {office, false}, "some clients": {office + ", 198.51.100.0/24", true}} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(o *operator) {
				o.nodesAdmitting(sim.TCP(6443, office), sim.TCP(10259, o.VPC.CIDR))
				o.Put(apiWith(public, office, true))
				time.Sleep(20 * time.Minute)
				o.PutApproved(apiWith(public, c.allow, true))
				time.Sleep(5 * time.Minute)
				if p := o.planOf(apiWith(public, c.allow, true)); slices.ContainsFunc(p.Risks, func(h forecast.Harm) bool { return h.When == forecast.Now }) != c.atRisk {
					o.T.Errorf("with no edit the risks are %v", p.Risks)
				}
				o.editCuts(true, sim.Internet, apiWith(public, c.allow, false))
			})
		})
	}
}

func TestAPlanKnowsWhichTargetGroupsTakeNodesOfAPeeredVPC(t *testing.T) {
	for targetType, want := range map[string]int{"instance": 0, "ip": 3} {
		t.Run(targetType, func(t *testing.T) {
			operate(t, func(o *operator) {
				peered := o.AddVPC()
				open := o.AddSecurityGroup(sim.SecurityGroup{VPC: peered.ID, Ingress: []sim.Rule{sim.TCP(6443, o.VPC.CIDR)}})
				o.AddGroup(sim.Group{Name: rig.Group, Size: 3, Subnets: peered.Private, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{open}}})
				// The balancer lacks one of the nodes' zones, which does not matter to a target in another VPC.
				text := fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, targetType: %s, subnets: [%s, %s]}]", targetType, o.VPC.Private[0], o.VPC.Private[1])
				p := o.planOf(text)
				refused := slices.ContainsFunc(p.FindingsAfter, func(f finding.Finding) bool { return f.Code == finding.NodeNoAddress })
				if got := p.Ports[0].After.Nodes; len(got) != want || refused != (want == 0) {
					o.T.Errorf("the plan ends with the nodes %v and the findings %v", got, p.FindingsAfter)
				}
				o.Put(text)
				time.Sleep(15 * time.Minute)
				if got := o.Live("api").Listeners[0].TargetGroup.Targets; len(got) != want || slices.ContainsFunc(got, func(t sim.Target) bool { return t.State != "healthy" }) {
					o.T.Errorf("AWS ends with %v", got)
				}
			})
		})
	}
}
