package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestEachExampleConverges(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../../docs/examples/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatal("no examples found:", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			runEditor(t, func(e *editor) {
				text := e.furnishExample(string(rig.Must(os.ReadFile(file))))
				e.Boot(text)
				switch {
				case strings.Contains(text, "delete: true"):
					e.reports(finding.NothingToReplace)
				case strings.Contains(text, "preset: kops"):
					e.reports(finding.GroupAttached)
				default:
					e.reports()
				}
				pools := e.TargetGroups()
				for _, b := range e.Balancers() {
					for _, l := range b.Listeners {
						pools = append(pools, l.TargetGroup)
					}
				}
				if len(pools) == 0 {
					e.T.Error("nothing serves")
				}
				for _, pool := range pools {
					e.same("healthy nodes in "+pool.Name, len(e.healthy(pool)), 3)
				}
				e.Silent()
			})
		})
	}
}

// furnishExample builds what an example names, and returns the example with this world's ids.
func (e *editor) furnishExample(text string) string {
	const sampleGroup, samplePool = "sg-0aa11bb22cc33dd44", "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/prod-api/0123456789abcdef"
	firewall := e.AddSecurityGroup(sim.SecurityGroup{Tags: rig.Consent()})
	group := sim.Group{Name: "prod-control-plane", Size: 3, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{firewall}, ReadyTag: "rke2-joined"}}
	group.Tags["cluster"], group.Tags["role"] = "prod", "control-plane"
	if strings.Contains(text, "subnet-") {
		group.Zones = []string{sim.ZoneA}
	}
	if strings.Contains(text, "classic: prod-api") {
		e.setRule(true, firewall, 6443, e.VPC.CIDR)
		old := e.exampleClassic()
		if strings.Contains(text, "replaces:") {
			group.Classics = []string{old.Name}
			e.changeRecord("CREATE", r53types.ResourceRecordSet{
				Name: &rig.Records[0], Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &old.DNSName, HostedZoneId: &old.HostedZone},
			})
		}
	}
	if strings.Contains(text, samplePool) {
		forward := e.theirPool("prod-api")
		e.setTag(*forward[0].TargetGroupArn, names.TagAllow, string(names.Default))
		theirs := rig.Must(e.ELB.CreateLoadBalancer(e.T.Context(), &elb.CreateLoadBalancerInput{Name: new("theirs"), Type: "network", Scheme: "internal", Subnets: e.VPC.Private}))
		rig.Must(e.ELB.CreateListener(e.T.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: theirs.LoadBalancers[0].LoadBalancerArn, Port: new(int32(6443)), Protocol: "TCP", DefaultActions: forward,
		}))
		text = strings.ReplaceAll(text, samplePool, *forward[0].TargetGroupArn)
	}
	e.AddGroup(group)
	return strings.NewReplacer(sampleGroup, firewall, "subnet-0aa11bb22cc33dd44", e.VPC.Public[0], "eipalloc-0aa11bb22cc33dd44", e.AddElasticIP(),
		"api.prod.example.com", rig.Records[0], "Z0123456789ABCDEFGHIJ", e.Zone).Replace(text)
}

func (e *editor) exampleClassic() sim.Balancer {
	rig.Must(e.Classic.CreateLoadBalancer(e.T.Context(), &classic.CreateLoadBalancerInput{
		LoadBalancerName: new("prod-api"), Scheme: new("internal"), Subnets: e.VPC.Private,
		SecurityGroups: []string{e.AddSecurityGroup(sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(6443, e.VPC.CIDR)}})},
		Listeners:      []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
		Tags:           []classictypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
	}))
	old, _ := e.Balancer("prod-api")
	return old
}
