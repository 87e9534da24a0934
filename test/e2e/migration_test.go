//go:build e2e

package e2e_test

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

const (
	classicName = "prod-api"
	apiRecord   = "api.prod.example.com"
)

// alias is where a record leads.
type alias struct{ Type, DNSName, HostedZone string }

func classicListener(port int32) []classictypes.Listener {
	return []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: port, InstanceProtocol: new("TCP"), InstancePort: new(int32(6443))}}
}

// addClassic makes a Classic balancer that is attached to the nodes' group, and a hosted zone whose record leads to it.
func (a *account) addClassic() (zone string, record alias) {
	t, ctx := a.t, a.t.Context()
	group := must(a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: &a.vpc, GroupName: new(classicName), Description: new(classicName)}))(t).GroupId
	a.admitVPC(*group, 6443)
	a.admitVPC(a.nodeGroup, 6443)
	name := must(a.classic.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new(classicName), Scheme: new("internal"), Subnets: a.private, SecurityGroups: []string{*group}, Listeners: classicListener(6443),
	}))(t).DNSName
	must(a.classic.ConfigureHealthCheck(ctx, &classic.ConfigureHealthCheckInput{LoadBalancerName: new(classicName), HealthCheck: &classictypes.HealthCheck{
		Target: new("SSL:6443"), Interval: new(int32(10)), Timeout: new(int32(5)), HealthyThreshold: new(int32(2)), UnhealthyThreshold: new(int32(2)),
	}}))(t)
	must(a.scaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: new(groupName), LoadBalancerNames: []string{classicName}}))(t)

	zone = path.Base(*must(a.dns.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("e2e")}))(t).HostedZone.Id)
	must(a.dns.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: &dns.ChangeBatch{Changes: []dns.Change{{
		Action:            dns.ChangeActionCreate,
		ResourceRecordSet: &dns.ResourceRecordSet{Name: new(apiRecord), Type: "A", AliasTarget: &dns.AliasTarget{DNSName: name, HostedZoneId: new(classicZone)}},
	}}}}))(t)
	return zone, alias{"A", *name, classicZone}
}

func (a *account) aliases(zone string) (all []alias) {
	for _, set := range must(a.dns.ListResourceRecordSets(a.t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}))(a.t).ResourceRecordSets {
		if to := set.AliasTarget; to != nil && *set.Name == apiRecord+"." {
			all = append(all, alias{string(set.Type), strings.TrimSuffix(*to.DNSName, "."), *to.HostedZoneId})
		}
	}
	return all
}

func (a *account) classicNodes() (ids []string) {
	for _, node := range must(a.classic.DescribeInstanceHealth(a.t.Context(), &classic.DescribeInstanceHealthInput{LoadBalancerName: new(classicName)}))(a.t).InstanceStates {
		ids = append(ids, *node.InstanceId)
	}
	return ids
}

// migrationIs checks the phase and what it waits for, as the command shows them.
func (a *account) migrationIs(phase balancer.Phase, waitingFor string) {
	t := a.t
	t.Helper()
	out := a.run(t, filepath.Join(must(built())(t), "fairlead"), "status", "prod", "-o", "json")
	var status reconcile.Status
	check(t, json.Unmarshal([]byte(out), &status))
	if !slices.ContainsFunc(status.Balancers, func(b balancer.Summary) bool {
		return b.Migration != nil && b.Migration.Phase == phase && b.Migration.WaitingFor == waitingFor
	}) {
		t.Fatalf("the migration is not %s and waiting for %s:\n%s", phase, waitingFor, out)
	}
}

func TestAClassicBalancersRecordMovesOnceItsSuccessorIsFit(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	fairlead, reconcile := filepath.Join(must(built())(t), "fairlead"), a.function("reconcile")
	zone, old := a.addClassic()

	spec := a.run(t, fairlead, "adopt", "prod", classicName)
	spec = strings.Replace(spec, "    replaces:", fmt.Sprintf("    dns: [{name: %s, zoneId: %s}]\n    replaces:", apiRecord, zone), 1)
	t.Logf("the spec is:\n%s", spec)
	a.run(t, fairlead, "apply", "prod", "-f", a.writeFile(t, "prod.yaml", spec), "--yes", "--no-wait")
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	same(t, "the number of successors", 1, len(a.balancers()))
	next := a.balancers()[0]
	same(t, "the successor's targets", a.nodes(), a.targets(next))
	a.migrationIs(balancer.Warming, "the new balancer to carry traffic")
	same(t, "the record while the successor is too new", []alias{old}, a.aliases(zone))

	must(a.classic.CreateLoadBalancerListeners(t.Context(), &classic.CreateLoadBalancerListenersInput{LoadBalancerName: new(classicName), Listeners: classicListener(443)}))(t)
	a.proxy.backdate(*next.LoadBalancerName, 6*time.Minute)
	a.sweepUntilQuiet(reconcile)
	a.migrationIs(balancer.Warming, "it to cover all that the old balancer does")
	same(t, "the record while the successor lacks a port", []alias{old}, a.aliases(zone))

	must(a.classic.DeleteLoadBalancerListeners(t.Context(), &classic.DeleteLoadBalancerListenersInput{LoadBalancerName: new(classicName), LoadBalancerPorts: []int32{443}}))(t)
	a.sweepUntilQuiet(reconcile)
	a.migrationIs(balancer.Holding, "the hold to end")
	same(t, "the record after the switch", []alias{{"A", *next.DNSName, *next.CanonicalHostedZoneId}}, a.aliases(zone))
	same(t, "the nodes of the Classic balancer, which is the way back", a.nodes(), a.classicNodes())
}
