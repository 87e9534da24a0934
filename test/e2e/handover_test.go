//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/names"
)

const specResource = `resource "aws_ssm_parameter" "spec" {
  name  = "/fairlead/clusters/prod"
  type  = "String"
  value = file("prod.yaml")
}
`

// moto carries no connection and runs no step, so this checks the path after each step, and sets steps: none.
// TestAHandOverFailsNoConnectionUpToAGuardedRoll has clients and etcd, on the simulator.
func TestTheManualsHandOverFromTerraform(t *testing.T) {
	t.Parallel()
	a, ctx := newAccount(t), t.Context()
	must(a.scaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: new(groupName), ForceDelete: new(true)}))(t)
	a.admitVPC(a.nodeGroup, 6443)
	check(t, os.CopyFS(a.dir, os.DirFS("testdata/handover")))
	a.writeFile(t, "terraform.tfvars.json", strings.Trim(a.json(map[string]any{"vpc": a.vpc, "subnets": a.private, "node_security_group": a.nodeGroup}), "[]"))
	tofu, fairlead := a.withTofu(t), filepath.Join(must(built())(t), "fairlead")
	tofu.run(t, "tofu", "init")
	tofu.run(t, "tofu", "apply", "-auto-approve")

	zone, nodes, api := tofu.run(t, "tofu", "output", "-raw", "zone"), a.nodes(), a.balancers()[0]
	records := func() string {
		return a.json(must(a.dns.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}))(t).ResourceRecordSets)
	}
	targetGroup := func() string { return *a.listeners(api)[0].DefaultActions[0].TargetGroupArn }
	recordsBefore, attached := records(), targetGroup()
	pathIsWhole := func(after string) {
		t.Helper()
		same(t, "the records after "+after, recordsBefore, records())
		same(t, "the targets after "+after, nodes, a.targets(api))
	}
	same(t, "the number of nodes", 3, len(nodes))

	var removed string
	for _, address := range []string{"aws_lb.api", "aws_lb_listener.api", "aws_lb_target_group.api", "aws_route53_record.api", "aws_autoscaling_attachment.api"} {
		removed += strings.Replace(fromManual(t, "takeover.md", "removed {"), "aws_autoscaling_attachment.api", address, 1)
	}
	a.writeFile(t, "balancer.tf", removed)
	a.writeFile(t, "consent.auto.tfvars", `group_tags = {"fairlead:allow" = "fairlead"}`)
	tofu.run(t, "tofu", "apply", "-auto-approve")
	pathIsWhole("Terraform let go")

	// This is what a deploy with the zone in hostedZones stores.
	must(a.ssm.PutParameter(ctx, &ssm.PutParameterInput{Name: new(names.Default.ZoneRoles()), Value: &zone, Type: "String"}))(t)
	reconcile := a.function("reconcile")
	apply := func(spec string) {
		a.writeFile(t, "prod.yaml", spec)
		a.run(t, fairlead, "apply", "prod", "-f", "prod.yaml", "--yes", "--no-wait")
		reconcile.send("spec-change")
		a.sweepUntilQuiet(reconcile)
	}
	spec := strings.Replace(a.run(t, fairlead, "adopt", "prod", "prod-api", "--yes"), "nodes:\n", "nodes:\n  steps: none\n", 1)
	if !strings.Contains(spec, "name: api.example.com") {
		t.Fatalf("the spec lacks the record:\n%s", spec)
	}
	apply(spec)
	pathIsWhole("the adoption")
	if status := a.run(t, fairlead, "status", "prod"); !strings.Contains(status, "group-attached") {
		t.Errorf("the status does not say that the guard is off:\n%s", status)
	}

	apply(strings.Replace(spec, "    awsName:", "    detach: true\n    awsName:", 1))
	pathIsWhole("detach: true")
	if targetGroup() == attached {
		t.Fatal("the listener still forwards to the attached target group")
	}

	a.writeFile(t, "spec.tf", specResource+fromManual(t, "takeover.md", "import {"))
	tofu.run(t, "tofu", "apply", "-auto-approve")
	a.sweepUntilQuiet(reconcile)
	pathIsWhole("the import")

	deregister := a.function("deregister")
	a.proxy.takeCalls()
	for _, id := range nodes {
		a.proxy.setState(id, "Terminating:Wait")
	}
	for _, id := range nodes {
		deregister.send("terminate-hook", id)
	}
	completed, _ := a.proxy.takeCalls()
	same(t, "the hooks completed when all three nodes are told to go", 1, len(completed))
	same(t, "the targets that the guard keeps", 2, len(a.targets(api)))

	for _, id := range nodes {
		a.proxy.setState(id, "InService")
	}
	tofu.run(t, "tofu", "plan", "-detailed-exitcode")
}
