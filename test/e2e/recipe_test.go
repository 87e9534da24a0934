//go:build e2e

package e2e_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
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

func TestTheTerraformExample(t *testing.T) {
	t.Parallel()
	a := newEmptyAccount(t, "MOTO_IAM_LOAD_MANAGED_POLICIES=true")
	a.addNetwork()
	zone := must(a.dns.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("e2e")}))(t).HostedZone.Id
	before := a.inventory()

	check(t, os.CopyFS(a.dir, os.DirFS(filepath.Join(root, "docs", "examples", "terraform"))))
	check(t, os.Rename(unzip(t, filepath.Join(must(releaseFiles())(t), "release", "fairlead-terraform.zip")), filepath.Join(a.dir, "fairlead")))
	a.writeFile(t, "terraform.tfvars", strings.NewReplacer(
		`["subnet-0aa11bb22cc33dd01", "subnet-0aa11bb22cc33dd02", "subnet-0aa11bb22cc33dd03"]`, string(must(json.Marshal(a.private))(t)), "Z0123456789ABCDEFGHIJ", path.Base(*zone),
	).Replace(fromManual(t, "quickstart.md", "subnet_ids")))
	user := a.withTofu(t).with("PATH=" + must(built())(t) + ":" + filepath.Join(root, ".tools", "awscli", "bin") + ":" + os.Getenv("PATH"))
	user.run(t, "tofu", "init")

	// moto runs no function, so this is the one that the module installs.
	defer a.function("reconcile").sweepOften()()
	user.run(t, "tofu", "apply", "-auto-approve")
	eventually(t, "the three nodes are targets", func() bool { return len(a.targets(a.endpoint("api"))) == 3 })
	user.run(t, "tofu", "plan", "-detailed-exitcode")

	group := must(a.scaling.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{}))(t).AutoScalingGroups[0]
	same(t, "whether the nodes get the consent tag, which steps need", true, *group.Tags[0].PropagateAtLaunch)
	template := must(a.ec2.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: group.LaunchTemplate.LaunchTemplateId}))(t)
	userData := string(must(base64.StdEncoding.DecodeString(*template.LaunchTemplateVersions[0].LaunchTemplateData.UserData))(t))
	if script := string(must(os.ReadFile(filepath.Join(a.dir, "kubeadm-node.sh")))(t)); !strings.HasSuffix(userData, script) || len(userData) > 16<<10 {
		t.Errorf("the user data should end in the script, and fit EC2's 16 KB:\n%s", userData)
	}

	// What the first node would store, under the key that its user data names.
	for _, name := range []string{"founder/1", "join", "kubeconfig"} {
		user.run(t, "sh", "-ec", strings.Split(userData, "\n")[1]+`; aws kms describe-key --key-id "$KMS_KEY"
			aws ssm put-parameter --name "$PARAMETERS/$0" --type SecureString --key-id "$KMS_KEY" --value "the $0"`, name)
	}
	fetch, _, _ := strings.Cut(fromManual(t, "quickstart.md", "fetch_kubeconfig"), "\n")
	user.run(t, "sh", "-ec", fetch)
	same(t, "what the output fetches", "the kubeconfig\n", string(must(os.ReadFile(filepath.Join(a.dir, "prod.kubeconfig")))(t)))

	recipe := string(must(os.ReadFile(filepath.Join(a.dir, "fairlead.tf")))(t))
	refused := func(old, mistyped, why string) {
		t.Helper()
		a.writeFile(t, "fairlead.tf", strings.Replace(recipe, old, mistyped, 1))
		if _, err := user.try("tofu", "apply", "-auto-approve", "-refresh=false"); err == nil || !strings.Contains(err.Error(), why) {
			t.Fatalf("the apply of %s should fail with %q; got %v", mistyped, why, err)
		}
	}
	refused(`= "api"`, `= "api", allow = ["192.168.0.0/24"]`, "edit-held")
	approval := a.writeFile(t, "approval.tf", fromManual(t, "edit.md", `resource "aws_ssm_parameter" "approval"`))
	user.run(t, "tofu", "apply", "-auto-approve", "-refresh=false", "-target", "aws_ssm_parameter.approval")
	user.run(t, "tofu", "apply", "-auto-approve", "-refresh=false")
	check(t, os.Remove(approval))
	refused("autoScalingGroups", "autoScalingGroup", "the spec is not valid")
	a.writeFile(t, "fairlead.tf", recipe)

	user.with("TF_CLI_ARGS_apply=-auto-approve", "TF_CLI_ARGS_destroy=-auto-approve").run(t, "sh", "-ec", fromManual(t, "examples/terraform/README.md", "retire=true"))
	same(t, "what is left in the state", "", user.run(t, "tofu", "state", "list"))
	same(t, "the account after the destroy", before, a.inventory())
}
