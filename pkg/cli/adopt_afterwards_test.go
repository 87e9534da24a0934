package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestAnAdoptedTargetGroupThatItsGroupFillsCanBeDetached(t *testing.T) {
	operate(t, func(o *operator) {
		o.AddGroup(sim.Group{Name: rig.Group, Size: 3})
		live := o.build(layout{listeners: []theirListener{{port: 6443, attachTo: []string{rig.Group}}}})
		adopted := o.takeOver()
		o.says(adopted.stderr, "detach: true")
		o.says(o.run("status", "prod").stdout, "group-attached")

		client := o.Connect(sim.Client{Name: live.DNSName, Every: 3 * time.Second})
		o.applySpec(strings.Replace(adopted.stdout, "    awsName:", "    detach: true\n    awsName:", 1))
		status := o.Converge()
		if group, _ := o.Group(rig.Group); len(group.TargetGroups) > 0 || strings.Contains(fmt.Sprint(status.Findings), "group-attached") {
			o.T.Errorf("attached are %v, and the findings are %v", group.TargetGroups, status.Findings)
		}
		o.Unbroken(client)
	})
}

func TestAListenerThatAdoptLeftOutlivesTheCluster(t *testing.T) {
	operate(t, func(o *operator) {
		o.buildWithIngress()
		text := strings.Replace(o.takeOver("--port", "6443").stdout, "    awsName:", "    deletionProtection: false\n    awsName:", 1)
		o.applySpec(text)
		ingress := o.Connect(sim.Client{Name: o.theirs().DNSName, Port: 443, Every: 3 * time.Second})
		if got := o.run("destroy", "prod", "--yes"); got.code != 1 || !strings.Contains(got.stderr, "someone else's listener on port 443") {
			o.T.Errorf("destroy gave %+v, want a refusal", got)
		}
		o.Put("state: absent\n" + text)
		o.says(o.Finding(finding.RemovalBlocked).Cause, "someone else's listener on port 443")
		time.Sleep(10 * time.Minute)
		o.Unbroken(ingress)
	})
}

// The cluster's parameter is moved to another name, as Terraform would, and the finding's remedy is followed.
func TestARenamedClusterKeepsItsEndpoint(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3)
		o.Boot(rig.Minimal)
		old := o.Live("api")
		client := o.Connect(sim.Client{Name: old.DNSName, Every: 3 * time.Second})
		rig.Must(o.SSM.DeleteParameter(o.T.Context(), &ssm.DeleteParameterInput{Name: new(names.Default.Parameter(names.Specs, "prod"))}))
		o.PutFor("renamed", rig.Minimal)
		time.Sleep(5 * time.Minute)
		findings := o.StatusOf("renamed").Findings
		at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Code == finding.GroupClaimed })
		if at < 0 {
			o.T.Fatalf("the findings are %v", findings)
		}
		o.says(findings[at].Remedy, "fairlead release prod", "fairlead adopt renamed BALANCER")

		o.mustRun("", "release", "prod", "--yes")
		text := o.mustRun("", "adopt", "renamed", old.Name, "--name", "old", "--yes").stdout
		o.mustRun(strings.Replace(text, "    awsName:", "    detach: true\n    awsName:", 1), "apply", "renamed", "-f", "-", "--yes")
		o.Roll(sim.LaunchFirst)
		o.Unbroken(client)
	})
}
