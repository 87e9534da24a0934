package sim_test

import (
	"maps"
	"os"
	"strings"
	"testing"

	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/attribute"
)

// recordedAttributes reads what real AWS listed, by the heading that says what it was listed for.
func recordedAttributes(t *testing.T) map[string]map[string]string {
	t.Helper()
	all := map[string]map[string]string{}
	for _, section := range strings.Split(string(must(os.ReadFile("testdata/elb-attributes.txt"))), "\n[")[1:] {
		heading, lines, _ := strings.Cut(section, "]")
		all[heading] = map[string]string{}
		for line := range strings.FieldsSeq(lines) {
			key, value, _ := strings.Cut(line, "=")
			all[heading][key] = value
		}
	}
	if len(all) == 0 {
		t.Fatal("no recorded attributes")
	}
	return all
}

func (a account) newBalancer(kind, scheme, ipType string) *string {
	return must(a.elb.CreateLoadBalancer(a.t.Context(), &elb.CreateLoadBalancerInput{
		Name: new("new"), Type: elbtypes.LoadBalancerTypeEnum(kind), Scheme: elbtypes.LoadBalancerSchemeEnum(scheme),
		IpAddressType: elbtypes.IpAddressType(ipType), Subnets: a.VPC.Public,
	})).LoadBalancers[0].LoadBalancerArn
}

func (a account) newTargetGroup(protocol, targetType string) *string {
	return must(a.elb.CreateTargetGroup(a.t.Context(), &elb.CreateTargetGroupInput{
		Name: new("new"), Protocol: elbtypes.ProtocolEnum(protocol), TargetType: elbtypes.TargetTypeEnum(targetType), Port: new(int32(443)), VpcId: &a.VPC.ID,
	})).TargetGroups[0].TargetGroupArn
}

// attributesOfNew makes what a heading describes, and lists its attributes.
func (a account) attributesOfNew(heading []string) map[string]string {
	ctx, listed := a.t.Context(), map[string]string{}
	switch heading[0] {
	case "balancer":
		a.newBalancer(heading[1], heading[2], heading[3])
		b, _ := a.Balancer("new")
		return b.Attributes
	case "target-group":
		a.newTargetGroup(heading[1], heading[2])
		return a.TargetGroups()[0].Attributes
	}
	protocol, kind := heading[1], "network"
	if protocol == "HTTPS" {
		kind = "application"
	}
	create := listenerTo(*a.newBalancer(kind, "internal", "ipv4"), *a.newTargetGroup(protocol, "instance"))
	if create.Protocol = elbtypes.ProtocolEnum(protocol); protocol != "TCP" {
		create.Certificates = []elbtypes.Certificate{{CertificateArn: new("arn:aws:acm:us-east-1:123456789012:certificate/one")}}
	}
	arn := must(a.elb.CreateListener(ctx, create)).Listeners[0].ListenerArn
	for _, got := range must(a.elb.DescribeListenerAttributes(ctx, &elb.DescribeListenerAttributesInput{ListenerArn: arn})).Attributes {
		listed[*got.Key] = *got.Value
	}
	return listed
}

func TestAttributeKeysAndDefaultsAreThoseOfRealAWS(t *testing.T) {
	for heading, want := range recordedAttributes(t) {
		story(t, func(a account) {
			if got := a.attributesOfNew(strings.Fields(heading)); !maps.Equal(got, want) {
				t.Errorf("%s has\n%v\nand in AWS\n%v", heading, got, want)
			}
		})
	}
	story(t, func(a account) { // as in the same corpus
		a.addClassic()
		name := must(a.clb.DescribeLoadBalancers(a.t.Context(), &clb.DescribeLoadBalancersInput{})).LoadBalancerDescriptions[0].LoadBalancerName
		got := must(a.clb.DescribeLoadBalancerAttributes(a.t.Context(), &clb.DescribeLoadBalancerAttributesInput{LoadBalancerName: name})).LoadBalancerAttributes
		is(a, "a Classic balancer drains", got.ConnectionDraining.Enabled, false)
		is(a, "its drain", *got.ConnectionDraining.Timeout, 300)
		is(a, "its idle timeout", *got.ConnectionSettings.IdleTimeout, 60)
	})
}

func TestFairleadsOwnTableAgreesWithRealAWSToo(t *testing.T) {
	tables := map[string]attribute.Table{"balancer": attribute.Balancer, "target-group": attribute.TargetGroup}
	for heading, recorded := range recordedAttributes(t) {
		table := tables[strings.Fields(heading)[0]]
		for key, value := range recorded {
			if d, known := table[key]; table != nil && (!known || d.Default != "" && d.Default != value) {
				t.Errorf("%s: %s is %q in AWS, and the table has %+v", heading, key, value, d)
			}
		}
	}
}

func TestOnlyADualstackBalancerHasIPv6Settings(t *testing.T) {
	story(t, func(a account) {
		ctx, arn := a.t.Context(), a.newBalancer("network", "internal", "ipv4")
		set := func(key, value string) string {
			return codeOf(a.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
				LoadBalancerArn: arn, Attributes: []elbtypes.LoadBalancerAttribute{{Key: &key, Value: &value}},
			}))
		}
		address := func(address string) string {
			return codeOf(a.elb.SetSubnets(ctx, &elb.SetSubnetsInput{
				LoadBalancerArn: arn, IpAddressType: "dualstack", SubnetMappings: []elbtypes.SubnetMapping{{SubnetId: &a.VPC.Public[0], IPv6Address: &address}},
			}))
		}
		is(a, "an empty bucket", set(attribute.AccessLogsBucket, ""), "ValidationError")
		is(a, "an empty prefix", set(attribute.AccessLogsPrefix, ""), "ok")
		is(a, "denying IPv6 while IPv4", set(attribute.DenyIPv6Internet, "false"), "ValidationError")
		is(a, "an address with the switch", address("2001:db8:1::99"), "ok")
		is(a, "denying IPv6 while dualstack", set(attribute.DenyIPv6Internet, "false"), "ok")
		is(a, "another address", address("2001:db8:1::98"), "InvalidConfigurationRequest")
		for _, ipType := range []elbtypes.IpAddressType{"ipv4", "dualstack"} {
			must(a.elb.SetIpAddressType(ctx, &elb.SetIpAddressTypeInput{LoadBalancerArn: arn, IpAddressType: ipType}))
		}
		is(a, "an address after AWS has picked one", address("2001:db8:1::99"), "InvalidConfigurationRequest")
	})
}
