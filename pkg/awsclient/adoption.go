package awsclient

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// ClassicSetup reads a Classic balancer in full. It is nil if there is no such balancer.
func (c *Client) ClassicSetup(ctx context.Context, name string) (*snapshot.ClassicSetup, error) {
	out, err := c.classic.DescribeLoadBalancers(ctx, &classic.DescribeLoadBalancersInput{LoadBalancerNames: []string{name}})
	if err != nil || len(out.LoadBalancerDescriptions) == 0 {
		return nil, ignore(err, "LoadBalancerNotFound", "ValidationError")
	}
	d := out.LoadBalancerDescriptions[0]
	s := &snapshot.ClassicSetup{Subnets: distinct(d.Subnets), Classic: snapshot.Classic{
		Name: name, Alias: alias(d.DNSName, d.CanonicalHostedZoneNameID), Scheme: spec.Scheme(aws.ToString(d.Scheme)), SecurityGroups: distinct(d.SecurityGroups),
	}}
	s.Protocols, s.InstanceProtocols, s.InstancePolicies = map[int32]string{}, map[int32]string{}, map[int32][]string{}
	for _, backEnd := range d.BackendServerDescriptions {
		s.InstancePolicies[aws.ToInt32(backEnd.InstancePort)] = backEnd.PolicyNames
	}
	for _, described := range d.ListenerDescriptions {
		if in := described.Listener; in != nil {
			l := spec.Listener{Port: in.LoadBalancerPort, TargetPort: aws.ToInt32(in.InstancePort), Protocol: spec.TCP}
			if l.Certificate = aws.ToString(in.SSLCertificateId); l.Certificate != "" {
				l.Protocol = spec.TLS
			}
			s.Listeners = append(s.Listeners, l)
			s.Protocols[l.Port], s.InstanceProtocols[l.Port] = strings.ToUpper(aws.ToString(in.Protocol)), strings.ToUpper(aws.ToString(in.InstanceProtocol))
		}
	}
	slices.SortFunc(s.Listeners, func(a, b spec.Listener) int { return cmp.Compare(a.Port, b.Port) })
	if d.HealthCheck != nil {
		s.HealthCheck = classicCheck(*d.HealthCheck)
	}
	attributes, err := c.classic.DescribeLoadBalancerAttributes(ctx, &classic.DescribeLoadBalancerAttributesInput{LoadBalancerName: &name})
	if err != nil {
		return nil, err
	}
	if a := attributes.LoadBalancerAttributes; a != nil && a.ConnectionSettings != nil {
		s.IdleTimeout = duration(a.ConnectionSettings.IdleTimeout)
	}
	var f failures
	if s.Targets = c.classicTargets(ctx, name, &f); !s.Targets.OK {
		return nil, f.list[0].Err
	}
	return s, nil
}

// classicCheck reads a target such as SSL:443 or HTTPS:6443/readyz.
func classicCheck(in classictypes.HealthCheck) spec.HealthCheck {
	protocol, rest, _ := strings.Cut(aws.ToString(in.Target), ":")
	digits, path, web := strings.Cut(rest, "/")
	port, _ := strconv.ParseInt(digits, 10, 32)
	check := spec.HealthCheck{
		Protocol: spec.TCP, Port: int32(port), Interval: duration(in.Interval), Timeout: duration(in.Timeout),
		HealthyThreshold: aws.ToInt32(in.HealthyThreshold), UnhealthyThreshold: aws.ToInt32(in.UnhealthyThreshold),
	}
	if web {
		check.Protocol, check.Path = spec.Protocol(strings.ToUpper(protocol)), "/"+path
	}
	return check
}

// SecurityGroupNamed finds a group by its name. Its ID is empty if the VPC has none.
func (c *Client) SecurityGroupNamed(ctx context.Context, vpc, name string) (found snapshot.SecurityGroup, err error) {
	input := &ec2.DescribeSecurityGroupsInput{Filters: []ec2types.Filter{exactly("vpc-id", vpc), exactly("group-name", name)}}
	err = pages(ctx, ec2.NewDescribeSecurityGroupsPaginator(c.ec2, input), func(page *ec2.DescribeSecurityGroupsOutput) {
		for _, g := range page.SecurityGroups {
			found = snapshot.SecurityGroup{ID: aws.ToString(g.GroupId), VPC: vpc, Tags: ec2Tags(g.Tags)}
		}
	})
	return found, err
}
