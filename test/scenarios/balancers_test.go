package scenarios

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func (e *editor) theirBalancer(name string) {
	rig.Must(e.ELB.CreateLoadBalancer(e.T.Context(), &elb.CreateLoadBalancerInput{Name: &name, Type: "network", Scheme: "internal", Subnets: e.VPC.Private[:1]}))
}

func TestABalancerAddedLaterGetsTheNodes(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		e.top = "preset: rke2"
		nodes := e.start("")
		before, client := e.Dump(), e.client(sim.Client{})
		e.apply("}, {name: public, scheme: internet-facing, allow: [203.0.113.0/24], deletionProtection: false")
		public := e.Live("public")
		e.same("its subnets", public.Subnets, e.VPC.Public)
		e.same("listeners, inside and out", [2]int{len(e.api().Listeners), len(public.Listeners)}, [2]int{2, 1})
		e.same("its nodes", e.healthy(public.Listeners[0].TargetGroup), nodes)
		e.admits(sim.Client{Name: public.DNSName, From: sim.Internet}, true)

		var outputs map[string]any
		path := names.Default.Parameter(names.Outputs, rig.Cluster, "public")
		e.Check(json.Unmarshal([]byte(e.Parameters(path)[path]), &outputs))
		e.same("its outputs", outputs, map[string]any{
			"arn": public.ARN, "dnsName": public.DNSName, "zoneId": public.HostedZone, "securityGroup": public.SecurityGroups[0],
			"targetGroups": map[string]any{"6443": public.Listeners[0].TargetGroup.ARN},
		})

		e.apply("")
		e.same("the account", e.Dump(), before)
		e.same("its endpoint", e.Endpoint("public"), "")
		e.Unbroken(client)
		e.Silent()
	})
}

func TestACreateThrottledHalfwayLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"AuthorizeSecurityGroupEgress", "CreateLoadBalancer", "ModifyTargetGroupAttributes", "CreateListener"} {
		t.Run(operation, func(t *testing.T) {
			runEditor(t, func(e *editor) {
				groups := len(e.SecurityGroups())
				e.Nodes(3)
				relent := e.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{Throttle: c.Operation == operation} })
				e.Put(rig.Minimal)
				e.finds(finding.WriteFailed, operation)
				relent()
				e.apply("")
				e.same("what was made", [3]int{len(e.Balancers()), len(e.TargetGroups()), len(e.SecurityGroups()) - groups}, [3]int{1, 1, 1})
				e.admits(sim.Client{}, true)
				e.Silent()
			})
		})
	}
}

func TestOtherPeoplesBalancersCostNoCalls(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		var calls atomic.Int32
		e.Observe(func(c sim.Call) {
			if c.Function != "" && c.Service == sim.ELBv2 {
				calls.Add(1)
			}
		})
		inOneSweep := func() int32 {
			e.Stack.Stop(sim.Schedule)
			time.Sleep(5 * time.Minute)
			calls.Store(0)
			e.Check(e.Stack.Invoke("reconcile", nil))
			return calls.Load()
		}
		alone := inOneSweep()
		for i := range 1000 {
			e.theirBalancer(fmt.Sprint("theirs-", i))
		}
		e.Set(func(s *sim.Settings) { s.Limits.Rates = true })
		if crowded := inOneSweep(); alone == 0 || crowded != alone {
			e.T.Errorf("a sweep made %d ELB calls alone, and %d among 1,000 other balancers", alone, crowded)
		}
	}, func(s *sim.Settings) { s.Facts.ShortPages = false })
}

func TestAVanishedBalancerWithoutARecordWaitsForTheOperator(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.start("")
		path, old := names.Default.Parameter(names.Endpoints, rig.Cluster, "api"), e.Endpoint("api")
		e.deleteBalancer()
		e.finds(finding.BalancerVanished, old, "aws ssm delete-parameter --name "+path)
		e.Silent()
		e.same("balancers", len(e.Balancers()), 0)

		rig.Must(e.SSM.DeleteParameter(e.T.Context(), &ssm.DeleteParameterInput{Name: &path}))
		e.settle()
		e.same("nodes", e.healthy(e.pool()), nodes)
	})
}

func TestANameThatSomeoneElseHasIsNotTaken(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.theirBalancer("kube-api")
		e.Nodes(3)
		time.Sleep(3 * time.Minute)
		theirs, _ := e.Balancer("kube-api")
		e.store("awsName: kube-api}, {name: other")
		e.finds(finding.NameTaken, "balancer/api", "fairlead adopt prod kube-api")
		time.Sleep(8 * time.Minute)
		e.admits(sim.Client{Name: e.Endpoint("other")}, true)
		e.same("api's endpoint", e.Endpoint("api"), "")

		e.apply("awsName: kube-api-2}, {name: other")
		e.same("its name", e.api().Name, "kube-api-2")
		after, _ := e.Balancer("kube-api")
		e.same("their balancer", after, theirs)
	})
}

func TestAnImmutableChangeIsAFindingAndBreaksNothing(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		arn, client := e.api().ARN, e.client(sim.Client{})
		for i, edit := range []struct{ what, top, fields string }{
			{"scheme", "", "scheme: internet-facing, allow: [203.0.113.0/24]"},
			{"awsName", "", "awsName: renamed"},
			{"VPC", "vpc: " + e.AddVPC().ID, ""},
			{"type", "", fmt.Sprintf("type: alb, listeners: [{port: 6443, certificate: %q}]", e.certificate("api"))},
		} {
			e.top = fmt.Sprintf("tags: {edit: %d}\n%s", i, edit.top)
			e.store("deletionProtection: false, %s", edit.fields)
			e.settle(finding.ImmutableChange)
			e.finds(finding.ImmutableChange, "its "+edit.what, "replaces: {loadBalancer: api}")
			e.same("the rest of the edit", e.api().Tags["edit"], fmt.Sprint(i))
			e.Silent()
		}
		e.top = ""
		e.apply("")
		e.same("balancers", [2]any{len(e.Balancers()), e.api().ARN}, [2]any{1, arn})
		e.Unbroken(client)
	})
}

func TestTagsFollowTheSpecOnAllThatWasMade(t *testing.T) {
	runEditor(t, func(e *editor) {
		has := func(key, value string) {
			e.T.Helper()
			e.same("tag "+key, [4]string{e.api().Tags[key], e.listener(6443).Tags[key], e.pool().Tags[key], e.firewall("").Tags[key]},
				[4]string{value, value, value, value})
		}
		e.top = `tags: {team: "plate-forme été", stage: 007, Name: API}`
		e.start("")
		has("team", "plate-forme été")
		has("stage", "007")
		has("Name", "API")
		e.setTag(e.api().ARN, "cost-centre", "42")
		e.undone(func() { e.setTag(e.pool().ARN, "team", "theirs") })

		e.top = "tags: {team: infra}"
		e.apply("")
		has("team", "infra")
		has("stage", "")
		e.same("its name, and their tag", [2]string{e.api().Tags["Name"], e.api().Tags["cost-centre"]}, [2]string{e.api().Name, "42"})
		e.setTag(e.api().ARN, "stage", "now theirs")
		e.Silent()
	})
}

func TestAccessLogsAreTurnedOnMovedAndOff(t *testing.T) {
	runEditor(t, func(e *editor) {
		logs := func() string {
			a := e.api().Attributes
			return strings.Join([]string{a["access_logs.s3.enabled"], a["access_logs.s3.bucket"], a["access_logs.s3.prefix"]}, " ")
		}
		e.start("accessLogs: {bucket: audit, prefix: prod}")
		e.same("logs", logs(), "true audit prod")
		e.finds(finding.SpecWarning, "nothing is logged")
		e.undone(func() { e.setBalancerAttribute("access_logs.s3.enabled", "false") })
		e.apply("accessLogs: {bucket: archive}")
		e.same("logs", logs(), "true archive ")
		e.apply("")
		e.same("logs", e.api().Attributes["access_logs.s3.enabled"], "false")
	})
}
