package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestANodeRuleThatTwoBalancersShareGoesWithTheLast(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.ApproveEdits()
		front := r.AddSecurityGroup(sim.SecurityGroup{Name: "front", Ingress: []sim.Rule{sim.TCP(6443, r.VPC.CIDR)}})
		nodes := r.AddSecurityGroup(sim.SecurityGroup{Name: "nodes", Tags: rig.Consent()})
		r.AddGroup(sim.Group{Name: rig.Group, Size: 2, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{nodes}}})
		before := r.Dump()
		listing := func(state string, balancers ...string) string {
			text := fmt.Sprintf("state: %s\nnodes: {autoScalingGroups: [cp], securityGroup: %s}\nloadBalancers:\n", state, nodes)
			for _, name := range balancers {
				text += fmt.Sprintf("- {name: %s, allow: [], securityGroups: [%s], deletionProtection: false}\n", name, front)
			}
			return text
		}
		r.Boot(listing("active", "first"))
		r.Boot(listing("active", "first", "second"))

		dropped := time.Now()
		r.Boot(listing("active", "second"))
		if writes := r.Writes(dropped); len(r.Balancers()) != 1 || slices.ContainsFunc(writes, func(c sim.Call) bool { return c.Operation == "RevokeSecurityGroupIngress" }) {
			r.T.Errorf("%d balancers are left, after %v", len(r.Balancers()), writes)
		}
		r.Silent()

		r.Put(listing("absent", "second"))
		r.Until(time.Hour, "teardown", func(s reconcile.Status) bool { return s.Finished })
		if after := r.Dump(); after != before {
			r.T.Errorf("the account was\n%s\nand is\n%s", before, after)
		}
	})
}

func TestABalancerDoesNotGrowIntoAnothersElasticIP(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		taken := fmt.Sprintf("{id: %s, allocationId: %s}", r.VPC.Public[0], r.AddElasticIP())
		const entry = "- {name: %s, scheme: internet-facing, allow: [0.0.0.0/0], subnets: [%s]}\n"
		const head = "nodes: {autoScalingGroups: [cp]}\nloadBalancers:\n"
		r.Boot(head + fmt.Sprintf(entry, "first", taken) + fmt.Sprintf(entry, "second", r.VPC.Public[1]))

		r.Put(head + fmt.Sprintf(entry, "second", r.VPC.Public[1]+", "+taken)) // first is protected, and stays
		if f := r.Finding(finding.AddressInUse); f.Resource.String() != "balancer/second" {
			r.T.Errorf("the finding is %v", f)
		}
		r.Silent()
	})
}
