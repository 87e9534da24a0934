//go:build capture

package upgrade_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// TestCapture writes testdata/<story>.json.gz. Copy this file and stories_test.go into a checkout of
// the release, run go test -tags capture -run TestCapture, and keep the files under testdata/<commit>.
func TestCapture(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, seed, func(r *rig.Rig) {
				rec := &recorder{Rig: r, securityGroup: setUp(r, name)}
				story(rec)
				rec.capture.Writes, rec.End = writes(r, 0), time.Since(epoch)
				var packed bytes.Buffer
				w := gzip.NewWriter(&packed)
				r.Check(errors.Join(json.NewEncoder(w).Encode(rec.capture), w.Close()))
				r.Check(os.WriteFile("testdata/"+name+".json.gz", packed.Bytes(), 0o644))
			}, wholeDrains)
		})
	}
}

const withSteps = "nodes: {autoScalingGroups: [cp], steps: kubeadm}\nloadBalancers: [{name: api}]\n"

var stories = map[string]func(*recorder){
	"converged": func(r *recorder) {
		boot(r.Rig)
		r.upgrade("at-rest")
		time.Sleep(following)
	},
	"no-steps-line": func(r *recorder) {
		r.Boot(rig.Minimal)
		r.upgrade("at-rest")
		time.Sleep(10 * time.Minute)
	},
	"migration": func(r *recorder) {
		migrate(r.Rig, r.securityGroup)
		r.upgradeWhen("before-switch", func() bool { return len(r.TargetGroups()) > 0 && len(r.TargetGroups()[0].Targets) == 3 })
		time.Sleep(30 * time.Minute)
		r.upgrade("holding")
		time.Sleep(following)
	},
	"format-2": func(r *recorder) {
		r.Boot(largeSpec())
		r.upgrade("at-rest")
		ledger := r.Parameters("/fairlead/")["/fairlead/ledger/"+rig.Cluster]
		if !strings.HasPrefix(ledger, `{"format":2,`) || r.Stack.Items()["status#"+rig.Cluster]["format"] != "2" {
			r.T.Fatalf("the ledger or the status is not compressed: %.20s, %d", ledger, len(r.Stack.Items()["status#"+rig.Cluster]["body"]))
		}
		time.Sleep(5 * time.Minute)
	},
	"launch-first": func(r *recorder) {
		r.Boot(withSteps)
		r.upgrade("at-rest")
		r.upgradeWhen("successor-at-launch-hook", func() bool {
			return slices.ContainsFunc(r.Members(rig.Group, "Pending:Wait"), func(node sim.Instance) bool { return node.Serving })
		})
		r.upgradeInStep("successor-being-checked", "check", "joining")
		r.upgradeInStep("being-checked", "check", "terminating")
		time.Sleep(3 * time.Minute)
		r.upgradeWhen("draining", r.draining)
		r.upgradeInStep("drained-being-checked", "check", "drained")
		r.upgradeInStep("leaving-etcd", "leave", "drained")
		r.upgradeInStep("being-evicted", "evict", "drained")
		r.upgradeWhen("evicted-at-terminate-hook", func() bool {
			return len(r.Etcd(rig.EtcdName).Evictions) == 1 && len(r.Members(rig.Group, "Terminating:Wait")) == 1
		})
		r.finish()
	},
	"terminate-first": func(r *recorder) {
		r.Boot(withSteps)
		r.upgradeWhen("draining", r.draining)
		r.upgradeInStep("being-evicted", "evict", "drained")
		r.finish()
	},
	"two-replaced": func(r *recorder) {
		r.Boot(withSteps)
		time.Sleep(time.Until(epoch.Add(replaceAt + 3*time.Minute)))
		waiting := func() bool { return len(r.Members(rig.Group, "Terminating:Wait")) == 2 && r.draining() }
		r.upgradeWhen("waiting-for-its-turn", waiting)
		r.upgradeWhen("next-in-turn", func() bool { return len(r.Members(rig.Group, "Terminating:Wait")) == 1 })
		r.finish()
	},
	"killed": func(r *recorder) {
		r.Boot(withSteps)
		first := r.Members(rig.Group)
		r.upgradeWhen("terminated-not-evicted", func() bool {
			return len(r.Etcd(rig.EtcdName).Evictions) == 0 && slices.ContainsFunc(first, func(old sim.Instance) bool {
				now, _ := r.Instance(old.ID)
				return now.State == "terminated"
			})
		})
		r.upgradeInStep("being-evicted", "evict", "terminated")
		r.finish()
	},
	"bad-refresh": func(r *recorder) {
		r.Boot(withSteps)
		time.Sleep(time.Until(epoch.Add(replaceAt + 20*time.Minute)))
		r.upgradeWhen("held", func() bool {
			return len(r.Members(rig.Group, "Pending:Wait")) == 1 && r.Refreshes(rig.Group)[0].Status == "InProgress"
		})
		time.Sleep(time.Until(epoch.Add(mendAt + time.Minute)))
		r.finish()
	},
}

type recorder struct {
	*rig.Rig
	capture
	securityGroup string
}

func (r *recorder) upgrade(stage string) { r.upgradeWhen(stage, func() bool { return true }) }

// upgradeWhen keeps the table as it is at the first moment when a stage is reached. A function
// may be running then, since a sweep polls its steps: the upgrade cuts that invocation short.
func (r *recorder) upgradeWhen(stage string, reached func() bool) {
	for start := time.Now(); !reached(); time.Sleep(250 * time.Millisecond) {
		if time.Since(start) > time.Hour {
			r.T.Fatalf("the story did not reach the stage %s", stage)
		}
	}
	latency := r.Settings().Timings.Call
	r.Set(func(s *sim.Settings) { s.Timings.Call = sim.Span{} })
	r.Upgrades = append(r.Upgrades, upgrade{Stage: stage, At: time.Since(epoch), Table: table(r.Rig)})
	r.Set(func(s *sim.Settings) { s.Timings.Call = latency })
}

// upgradeInStep is for the moment just after a step is next sent.
func (r *recorder) upgradeInStep(stage, action, state string) {
	before := len(r.Commands())
	r.upgradeWhen(stage, func() bool {
		all := r.Commands()
		return len(all) > before && all[len(all)-1].Parameters["Action"] == action && all[len(all)-1].Parameters["State"] == state
	})
}

func (r *recorder) draining() bool {
	return slices.ContainsFunc(r.TargetGroups()[0].Targets, func(t sim.Target) bool { return t.State == "draining" })
}

func (r *recorder) finish() {
	if !r.Await(3*time.Hour, func() bool { _, whole := r.Voters(); return whole && r.Settled(rig.Group) }) {
		r.T.Fatal("the release did not finish the story")
	}
	r.Converge()
}

// largeSpec has tags enough for a compressed ledger, and ports enough for a compressed status.
func largeSpec() string {
	var tags, listeners []string
	for i := range 44 {
		tags = append(tags, fmt.Sprintf("%0120d: v", i))
	}
	for port := range 12 {
		listeners = append(listeners, fmt.Sprintf("{port: %d}", 7000+port))
	}
	return fmt.Sprintf("nodes: {autoScalingGroups: [cp], max: %d}\ntags: {%s}\nloadBalancers: [{name: api, extraListeners: [%s]}, {name: second, extraListeners: [%[3]s]}]\n",
		manyNodes+1, strings.Join(tags, ", "), strings.Join(listeners, ", "))
}

func boot(r *rig.Rig) {
	rig.Must(r.EC2.CreateTags(r.T.Context(), &ec2.CreateTagsInput{
		Resources: []string{r.VPC.NodeSecurityGroup}, Tags: []ec2types.Tag{{Key: new("fairlead:allow"), Value: new("fairlead")}},
	}))
	r.Boot(fmt.Sprintf(`nodes: {autoScalingGroups: [cp], securityGroup: %s}
tags: {team: platform}
loadBalancers:
  - name: api
    dns: [{name: api.example.com, zoneId: %s}]
  - name: public
    scheme: internet-facing
    targetType: ip
    allow: [203.0.113.0/24, natGateways]
    listeners: [{port: 443, targetPort: 6443}]
    dns: [{name: public.example.com, zoneId: %[2]s}]
`, r.VPC.NodeSecurityGroup, r.Zone))
}

func migrate(r *rig.Rig, securityGroup string) {
	ctx, name := r.T.Context(), new("legacy")
	rig.Must(r.Classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: name, Scheme: new("internal"), Subnets: r.VPC.Private, SecurityGroups: []string{securityGroup},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))}},
		Tags:      []classictypes.Tag{{Key: new("fairlead:allow"), Value: new("fairlead")}},
	}))
	rig.Must(r.AutoScaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: new(rig.Group), LoadBalancerNames: []string{*name}}))
	old, _ := r.Balancer(*name)
	rig.Must(r.Route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &r.Zone, ChangeBatch: &r53types.ChangeBatch{
		Changes: []r53types.Change{{Action: "CREATE", ResourceRecordSet: &r53types.ResourceRecordSet{
			Name: new("api.example.com"), Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &old.DNSName, HostedZoneId: &old.HostedZone},
		}}},
	}}))
	time.Sleep(10 * time.Minute)
	r.Putf("nodes: {autoScalingGroups: [cp]}\nloadBalancers:\n  - {name: api, dns: [{name: api.example.com, zoneId: %s}], replaces: {classic: legacy, hold: 1h, delete: true}}\n", r.Zone)
}

func table(r *rig.Rig) (items []map[string]attribute) {
	for _, item := range rig.Must(dynamodb.NewFromConfig(r.Config(sim.Operator)).Scan(r.T.Context(), &dynamodb.ScanInput{TableName: new("fairlead"), ConsistentRead: new(true)})).Items {
		attributes := map[string]attribute{}
		for name, value := range item {
			if text, ok := value.(*ddbtypes.AttributeValueMemberS); ok {
				attributes[name] = attribute{S: &text.Value}
			} else {
				attributes[name] = attribute{N: &value.(*ddbtypes.AttributeValueMemberN).Value}
			}
		}
		items = append(items, attributes)
	}
	return items
}
