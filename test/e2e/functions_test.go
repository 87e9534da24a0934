//go:build e2e

package e2e_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// sweepUntilQuiet runs sweeps until one changes nothing.
func (a *account) sweepUntilQuiet(reconcile function) {
	a.t.Helper()
	var writes []string
	for range 5 {
		before := a.inventory()
		a.proxy.takeCalls()
		reconcile.send("schedule")
		if _, writes = a.proxy.takeCalls(); len(writes) == 0 && cmp.Equal(before, a.inventory()) {
			return
		}
	}
	a.t.Fatalf("the fifth sweep still changed something; it called %v", writes)
}

func TestASpecBecomesAnNLBThatNodesJoinAndLeave(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	register, deregister, reconcile := a.function("register"), a.function("deregister"), a.function("reconcile")

	a.putSpec("nodes:\n  autoScalingGroups: [prod-control-plane]\n  steps: none\nloadBalancers:\n  - name: api\n")
	reconcile.send("spec-change")
	api, first := a.endpoint("api"), a.nodes()
	same(t, "the kind of balancer", "network internal", fmt.Sprint(api.Type, " ", api.Scheme))
	same(t, "its subnets", a.private, subnets(api))
	a.sweepUntilQuiet(reconcile)
	same(t, "its targets", first, a.targets(api))

	joining := a.launch()
	a.proxy.setState(joining, "Pending:Wait")
	register.send("launch-hook", joining)
	completed, _ := a.proxy.takeCalls()
	same(t, "the targets after a launch hook", a.nodes(), a.targets(api))
	same(t, "the hooks completed", []completion{{joining, "fairlead-launch", "CONTINUE"}}, completed)

	a.proxy.setState(first[0], "Terminating:Wait")
	deregister.send("terminate-hook", first[0])
	completed, _ = a.proxy.takeCalls()
	same(t, "the targets after a terminate hook", []string{first[1], joining}, a.targets(api))
	same(t, "the hooks completed", []completion{{first[0], "fairlead-terminate", "CONTINUE"}}, completed)

	must(a.ec2.StopInstances(t.Context(), &ec2.StopInstancesInput{InstanceIds: first[1:]}))(t)
	deregister.send("stopped", first[1])
	same(t, "the targets after a stop", []string{joining}, a.targets(api))
	must(a.ec2.StartInstances(t.Context(), &ec2.StartInstancesInput{InstanceIds: first[1:]}))(t)
	// For half a minute after a node has left, a read that shows it running may be stale.
	eventually(t, "the started node is a target", func() bool { register.send("running", first[1]); return len(a.targets(api)) == 2 })
	same(t, "the targets after a start", []string{first[1], joining}, a.targets(api))

	// As they stand, the samples are about an instance that is nobody's node.
	a.proxy.takeCalls()
	for _, sample := range []string{"launched", "running", "schedule"} {
		register.send(sample)
	}
	for _, sample := range []string{"stopping", "stopped", "shutting-down", "terminated", "spot-notice"} {
		deregister.send(sample)
	}
	_, writes := a.proxy.takeCalls()
	same(t, "the writes for a stranger's events", []string{}, writes)
}

const twoBalancers = `state: %s
nodes:
  autoScalingGroups: [prod-control-plane]
  steps: none
  securityGroup: %s
loadBalancers:
  - name: api
    targetType: ip
    deletionProtection: false
    subnets:
      - filters: [{name: "tag:tier", values: [balancers]}]
  - name: public
    scheme: internet-facing
    allow: [203.0.113.0/24]
    deletionProtection: false
    dns: [{name: api.prod.example.com, zoneId: %s}]
`

func TestTwoBalancersComeAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	reconcile := a.function("reconcile")
	filtered := []string{a.addSubnet("a", "balancers"), a.addSubnet("b", "balancers")}
	zone := must(a.dns.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("e2e")}))(t).HostedZone.Id
	var addresses []string
	for _, reservation := range must(a.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{}))(t).Reservations {
		for _, node := range reservation.Instances {
			addresses = append(addresses, *node.PrivateIpAddress)
		}
	}
	before := a.inventory()

	a.putSpec(fmt.Sprintf(twoBalancers, "active", a.nodeGroup, path.Base(*zone)))
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	api, public := a.endpoint("api"), a.endpoint("public")
	same(t, "the number of balancers", 2, len(a.balancers()))
	same(t, "the filtered subnets", filtered, subnets(api))
	same(t, "the ip targets", addresses, a.targets(api))
	same(t, "the public balancer's scheme", "internet-facing", string(public.Scheme))
	same(t, "its subnets", a.public, subnets(public))
	same(t, "its targets", a.nodes(), a.targets(public))
	records := must(a.dns.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone}))(t).ResourceRecordSets
	if !slices.ContainsFunc(records, func(r dns.ResourceRecordSet) bool {
		return *r.Name == "api.prod.example.com." && r.Type == "A" && r.AliasTarget != nil && strings.HasPrefix(*r.AliasTarget.DNSName, *public.DNSName)
	}) {
		t.Errorf("no alias to %s in %s", *public.DNSName, a.json(records))
	}
	during := a.inventory()
	if !strings.Contains(during[public.SecurityGroups[0]], "203.0.113.0/24") || !strings.Contains(during[a.nodeGroup], public.SecurityGroups[0]) {
		t.Errorf("no path from the allowed clients to the nodes:\n%s\n%s", during[public.SecurityGroups[0]], during[a.nodeGroup])
	}

	a.putSpec(fmt.Sprintf(twoBalancers, "absent", a.nodeGroup, path.Base(*zone)))
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	same(t, "the account after state: absent", before, a.inventory())
}
