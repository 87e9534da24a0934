package scenarios

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func (e *editor) setCheck(in elb.ModifyTargetGroupInput) {
	in.TargetGroupArn = new(e.pool().ARN)
	rig.Must(e.ELB.ModifyTargetGroup(e.T.Context(), &in))
}

// swapSubnet puts api in the public subnet of the first zone, by the two calls that AWS needs.
func (e *editor) swapSubnet() {
	for _, subnets := range [][]string{e.VPC.Private[1:], {e.VPC.Public[0], e.VPC.Private[1], e.VPC.Private[2]}} {
		rig.Must(e.ELB.SetSubnets(e.T.Context(), &elb.SetSubnetsInput{LoadBalancerArn: new(e.api().ARN), Subnets: subnets}))
	}
}

const privateTierSubnets = `subnets: [{filters: [{name: "tag:tier", values: [private]}]}]`

func TestHandEditsAreUndone(t *testing.T) {
	t.Parallel()
	// Each is given someone else's target group, security group and instance.
	type theirs struct {
		pool            []elbtypes.Action
		group, instance string
	}
	for _, drift := range []struct {
		name, fields string
		edit         func(*editor, theirs)
	}{
		{"cross-zone flipped", "", func(e *editor, _ theirs) { e.setBalancerAttribute("load_balancing.cross_zone.enabled", "false") }},
		{"check interval changed", "", func(e *editor, _ theirs) {
			e.setCheck(elb.ModifyTargetGroupInput{HealthCheckIntervalSeconds: new(int32(30))})
		}},
		{"check protocol changed", "", func(e *editor, _ theirs) { e.setCheck(elb.ModifyTargetGroupInput{HealthCheckProtocol: "TCP"}) }},
		{"check path changed", "", func(e *editor, _ theirs) { e.setCheck(elb.ModifyTargetGroupInput{HealthCheckPath: new("/nowhere")}) }},
		{"client IP preservation flipped", "", func(e *editor, _ theirs) { e.setPoolAttribute("preserve_client_ip.enabled", "true") }},
		{"deregistration delay changed", "", func(e *editor, _ theirs) { e.setPoolAttribute("deregistration_delay.timeout_seconds", "0") }},
		{"listener deleted", "", func(e *editor, _ theirs) {
			rig.Must(e.ELB.DeleteListener(e.T.Context(), &elb.DeleteListenerInput{ListenerArn: new(e.listener(6443).ARN)}))
		}},
		{"listener pointed elsewhere", "", func(e *editor, their theirs) {
			rig.Must(e.ELB.ModifyListener(e.T.Context(), &elb.ModifyListenerInput{ListenerArn: new(e.listener(6443).ARN), DefaultActions: their.pool}))
		}},
		{"subnet swapped", "deletionProtection: false, " + privateTierSubnets, func(e *editor, _ theirs) { e.swapSubnet() }},
		{"security groups replaced", "", func(e *editor, their theirs) {
			rig.Must(e.ELB.SetSecurityGroups(e.T.Context(), &elb.SetSecurityGroupsInput{LoadBalancerArn: new(e.api().ARN), SecurityGroups: []string{their.group}}))
		}},
		{"node deregistered", "", func(e *editor, _ theirs) {
			rig.Must(e.ELB.DeregisterTargets(e.T.Context(), &elb.DeregisterTargetsInput{
				TargetGroupArn: new(e.pool().ARN), Targets: []elbtypes.TargetDescription{{Id: &e.pool().Targets[0].ID}},
			}))
		}},
		{"stranger registered", "", func(e *editor, their theirs) {
			rig.Must(e.ELB.RegisterTargets(e.T.Context(), &elb.RegisterTargetsInput{
				TargetGroupArn: new(e.pool().ARN), Targets: []elbtypes.TargetDescription{{Id: &their.instance}},
			}))
		}},
		{"ingress rule revoked", "", func(e *editor, _ theirs) { e.setRule(false, e.firewall("").ID, 6443, e.VPC.CIDR) }},
		{"port 22 opened", "", func(e *editor, _ theirs) { e.setRule(true, e.firewall("").ID, 22, "0.0.0.0/0") }},
		{"deletion protection off", "", func(e *editor, _ theirs) { e.setBalancerAttribute("deletion_protection.enabled", "false") }},
	} {
		t.Run(drift.name, func(t *testing.T) {
			runEditor(t, func(e *editor) {
				their := theirs{e.theirPool("theirs"), e.AddSecurityGroup(sim.SecurityGroup{}), e.AddInstance(sim.Instance{})}
				e.start("%s", drift.fields)
				e.undone(func() { drift.edit(e, their) })
				e.admits(sim.Client{}, true)
			})
		})
	}
}

func TestASwappedSubnetIsOnlyReportedUnderDeletionProtection(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start(privateTierSubnets)
		e.swapSubnet()
		e.finds(finding.RemovalBlocked, e.VPC.Public[0], "deletionProtection")
		e.Silent()
		e.same("subnets", e.api().Subnets, []string{e.VPC.Public[0], e.VPC.Private[1], e.VPC.Private[2]})
	})
}

func TestSomeoneElsesTagStays(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		e.setTag(e.api().ARN, "cost-centre", "42")
		e.Silent()
		e.reports()
		e.same("their tag", e.api().Tags["cost-centre"], "42")
	})
}

func TestARepairThatKeepsComingBackIsReported(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		for _, delay := range []string{"10", "20", "30"} {
			e.reports()
			e.setPoolAttribute("deregistration_delay.timeout_seconds", delay)
			time.Sleep(2 * time.Minute)
		}
		e.finds(finding.RepairRecurring, e.pool().Name, "deregistration_delay")
		time.Sleep(time.Hour)
		e.reports()
	})
}

func TestPausedReportsDriftAndStillRollsNodes(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		nodes := e.start("")
		before := e.api()
		e.top = "state: paused"
		const edit = "deletionProtection: false, subnets: [%s, %s], extraListeners: [{port: 8132}]"
		e.store(edit, e.VPC.Private[0], e.VPC.Private[1])
		e.setBalancerAttribute("load_balancing.cross_zone.enabled", "false")
		for _, undone := range []string{"cross_zone", "set-subnets", "listener/api:8132"} {
			e.finds(finding.Drift, undone)
		}
		client := e.client(sim.Client{})
		e.Replace(nodes[0])
		time.Sleep(20 * time.Minute)
		e.same("healthy nodes", len(e.healthy(e.pool())), 3)
		e.same("subnets", e.api().Subnets, before.Subnets)
		e.same("cross-zone", e.api().Attributes["load_balancing.cross_zone.enabled"], "false")
		e.same("listeners", len(e.api().Listeners), 1)
		e.Unbroken(client)
		e.Silent()

		e.top = ""
		e.apply("extraListeners: [{port: 8132}]")
		e.same("cross-zone", e.api().Attributes["load_balancing.cross_zone.enabled"], "true")
		e.admits(sim.Client{Port: 8132}, true)
	})
}

func TestFrozenChangesNoBalancerAndNoTarget(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.start("")
		e.top = "state: frozen"
		e.store("")
		since := time.Now()
		e.setRule(true, e.firewall("").ID, 22, "0.0.0.0/0")
		e.Scale(rig.Group, 4)
		e.finds(finding.Drift, "tcp 22")
		if !e.Await(2*time.Minute, func() bool { return e.Settled(rig.Group) }) {
			e.T.Error("the launch was held")
		}
		time.Sleep(6 * time.Minute)
		for _, write := range e.Writes(since) {
			e.same("a write while frozen", write.Operation, "CompleteLifecycleAction")
		}
		e.same("nodes", e.healthy(e.pool()), nodes)

		e.top = ""
		e.apply("")
		e.same("healthy nodes", len(e.healthy(e.pool())), 4)
		e.same("rules", e.tcpRules(e.firewall("").Ingress), []string{"6443 " + e.VPC.CIDR})
	})
}
