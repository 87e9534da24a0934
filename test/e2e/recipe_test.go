//go:build e2e

package e2e_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// sweepOften stands in for the schedule until the returned function is called.
func (f function) sweepOften() (stop func()) {
	payload := string(must(os.ReadFile(filepath.Join(root, "events", "samples", "schedule.json")))(f.t))
	ctx, cancel := context.WithCancel(f.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(3 * time.Second) {
			if response, err := http.Post(f.url, "application/json", strings.NewReader(payload)); err == nil {
				response.Body.Close()
			}
		}
	}()
	return func() { cancel(); <-done }
}

func TestTheTerraformRecipe(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	zone := must(a.dns.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("e2e")}))(t).HostedZone.Id
	recipe := string(must(os.ReadFile(filepath.Join(root, "docs", "examples", "terraform", "main.tf")))(t))
	a.writeFile(t, "main.tf", recipe)
	a.writeFile(t, "terraform.tfvars.json", string(must(json.Marshal(map[string]any{
		"vpc_id": a.vpc, "subnet_ids": a.private, "zone_id": path.Base(*zone), "image_id": "ami-12345678", "security_group_id": a.nodeGroup,
	}))(t)))
	// As in a hand-over, the command has stored a spec before Terraform takes the parameter.
	a.putSpec("state: paused\nnodes: {autoScalingGroups: [prod-nodes]}\nloadBalancers: [{name: api}]\n")
	a.writeFile(t, "import.tf", fromManual(t, "terraform.md", "import {"))
	tofu := a.withTofu(t).with("PATH=" + must(built())(t) + ":" + os.Getenv("PATH"))
	tofu.run(t, "tofu", "init")

	reconcile := a.function("reconcile")
	stop := reconcile.sweepOften()
	tofu.run(t, "tofu", "apply", "-auto-approve")
	stop()
	a.sweepUntilQuiet(reconcile)
	api := a.endpoint("api")
	same(t, "the output", *api.DNSName, tofu.run(t, "tofu", "output", "-raw", "endpoint"))
	same(t, "the number of targets", 3, len(a.targets(api)))

	group := must(a.scaling.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"prod-nodes"}}))(t).AutoScalingGroups[0]
	same(t, "whether the nodes get the consent tag, which steps need", true, *group.Tags[0].PropagateAtLaunch)

	defer reconcile.sweepOften()()
	a.writeFile(t, "main.tf", strings.Replace(recipe, `name    = "api"`, `name = "api", allow = ["192.168.0.0/24"]`, 1))
	if _, err := tofu.try("tofu", "apply", "-auto-approve"); err == nil || !strings.Contains(err.Error(), "edit-held") {
		t.Errorf("the apply of a mistyped allow should fail and say why; got %v", err)
	}
	a.writeFile(t, "approval.tf", fromManual(t, "terraform.md", `resource "aws_ssm_parameter" "approval"`))
	tofu.run(t, "tofu", "apply", "-auto-approve", "-target", "aws_ssm_parameter.approval")
	tofu.run(t, "tofu", "apply", "-auto-approve")
	check(t, os.Remove(filepath.Join(a.dir, "approval.tf")))

	a.writeFile(t, "main.tf", strings.Replace(recipe, "autoScalingGroups", "autoScalingGroup", 1))
	if _, err := tofu.try("tofu", "apply", "-auto-approve"); err == nil || !strings.Contains(err.Error(), "the spec is not valid") {
		t.Errorf("the apply of a mistyped key should fail and say why; got %v", err)
	}
}
