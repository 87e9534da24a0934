package awsclient

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (c *Client) describeGroups(ctx context.Context, byARN bool) func([]string, map[string]snapshot.TargetGroup) error {
	return func(batch []string, found map[string]snapshot.TargetGroup) error {
		input := &elb.DescribeTargetGroupsInput{Names: batch}
		if byARN {
			input = &elb.DescribeTargetGroupsInput{TargetGroupArns: batch}
		}
		return pages(ctx, elb.NewDescribeTargetGroupsPaginator(c.elb, input), func(page *elb.DescribeTargetGroupsOutput) {
			for _, g := range convert(page.TargetGroups, targetGroup) {
				found[g.Name], found[g.ARN] = g, g
			}
		})
	}
}

func targetGroup(in elbtypes.TargetGroup) snapshot.TargetGroup {
	port, _ := strconv.ParseInt(aws.ToString(in.HealthCheckPort), 10, 32) // 0 for "traffic-port"
	check := spec.HealthCheck{
		Protocol: spec.Protocol(in.HealthCheckProtocol), Port: int32(port),
		Interval: duration(in.HealthCheckIntervalSeconds), Timeout: duration(in.HealthCheckTimeoutSeconds),
		HealthyThreshold: aws.ToInt32(in.HealthyThresholdCount), UnhealthyThreshold: aws.ToInt32(in.UnhealthyThresholdCount),
	}
	if check.Protocol != spec.TCP {
		check.Path = aws.ToString(in.HealthCheckPath)
		if in.Matcher != nil {
			check.Codes = aws.ToString(in.Matcher.HttpCode)
		}
	}
	return snapshot.TargetGroup{
		ARN: aws.ToString(in.TargetGroupArn), Name: aws.ToString(in.TargetGroupName), HealthCheck: check, Balancers: in.LoadBalancerArns,
		Shape: snapshot.Shape{
			Protocol: spec.Protocol(in.Protocol), Port: aws.ToInt32(in.Port), TargetType: spec.TargetType(in.TargetType),
			IPType: cmp.Or(spec.IPType(in.IpAddressType), spec.IPv4), VPC: aws.ToString(in.VpcId),
		},
	}
}

func (c *Client) targets(ctx context.Context, g *snapshot.TargetGroup, f *failures) snapshot.Known[[]snapshot.Target] {
	out, err := c.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &g.ARN})
	if !f.ok(resource.TargetGroup.Named(g.Name), err) {
		return snapshot.Known[[]snapshot.Target]{}
	}
	var targets []snapshot.Target
	for _, d := range out.TargetHealthDescriptions {
		if d.Target == nil || d.TargetHealth == nil || d.TargetHealth.Reason == elbtypes.TargetHealthReasonEnumNotRegistered {
			continue
		}
		health := snapshot.Health(d.TargetHealth.State)
		if d.TargetHealth.State == elbtypes.TargetHealthStateEnumUnhealthyDraining || d.TargetHealth.State == elbtypes.TargetHealthStateEnumUnavailable {
			health = snapshot.Unhealthy
		}
		if d.TargetHealth.Reason == elbtypes.TargetHealthReasonEnumDeregistrationInProgress {
			health = snapshot.Draining // whatever the state: one that was unhealthy may go on showing as that
		}
		targets = append(targets, snapshot.Target{
			ID: plainAddress(d.Target.Id), Port: cmp.Or(aws.ToInt32(d.Target.Port), g.Port), Health: health, Reason: string(d.TargetHealth.Reason),
			ZonalShift: d.AdministrativeOverride != nil && d.AdministrativeOverride.State == elbtypes.TargetAdministrativeOverrideStateEnumZonalShiftActive,
			OutsideVPC: aws.ToString(d.Target.AvailabilityZone) == allZones,
		})
	}
	return inOrder(targets)
}

func inOrder(targets []snapshot.Target) snapshot.Known[[]snapshot.Target] {
	slices.SortFunc(targets, func(a, b snapshot.Target) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Port, b.Port)) })
	return snapshot.Is(targets)
}

// allZones is the Availability Zone of an address outside its target group's VPC.
const allZones = "all"

// The port is always sent: without it, deregistering a target on another port succeeds and does nothing.
func description(t snapshot.Target) []elbtypes.TargetDescription {
	d := elbtypes.TargetDescription{Id: &t.ID, Port: &t.Port}
	if t.OutsideVPC {
		d.AvailabilityZone = new(allZones)
	}
	return []elbtypes.TargetDescription{d}
}

func (c *Client) register(ctx context.Context, a plan.Register) error {
	if a.Pool.Ref.Classic {
		return c.registerClassic(ctx, a)
	}
	// ELB can take a moment longer than EC2 to see that an instance runs.
	_, err := c.elb.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &a.Pool.ID, Targets: description(a.Target)},
		func(o *elb.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, "InvalidTarget") })
	return err
}

func (c *Client) deregister(ctx context.Context, a plan.Deregister) error {
	if a.Pool.Ref.Classic {
		return c.deregisterClassic(ctx, a)
	}
	_, err := c.elb.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &a.Pool.ID, Targets: description(a.Target)})
	return ignore(err, "InvalidTarget", "TargetGroupNotFound")
}

func checkInput(arn string, check spec.HealthCheck) *elb.ModifyTargetGroupInput {
	input := &elb.ModifyTargetGroupInput{
		TargetGroupArn: &arn, HealthCheckProtocol: elbtypes.ProtocolEnum(check.Protocol), HealthCheckPort: aws.String("traffic-port"),
		HealthCheckPath: optional(check.Path), HealthCheckIntervalSeconds: seconds(check.Interval), HealthCheckTimeoutSeconds: seconds(check.Timeout),
		HealthyThresholdCount: &check.HealthyThreshold, UnhealthyThresholdCount: &check.UnhealthyThreshold,
	}
	if check.Port != 0 {
		input.HealthCheckPort = aws.String(strconv.Itoa(int(check.Port)))
	}
	if check.Codes != "" {
		input.Matcher = &elbtypes.Matcher{HttpCode: &check.Codes}
	}
	return input
}

func (c *Client) createTargetGroup(ctx context.Context, a balancer.CreateTargetGroup) error {
	check := checkInput("", a.HealthCheck)
	_, err := c.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &a.Name, Protocol: elbtypes.ProtocolEnum(a.Protocol), Port: &a.Port, VpcId: &a.VPC, Tags: toELBTags(a.Tags),
		TargetType: elbtypes.TargetTypeEnum(a.TargetType), IpAddressType: elbtypes.TargetGroupIpAddressTypeEnum(a.IPType),
		HealthCheckProtocol: check.HealthCheckProtocol, HealthCheckPort: check.HealthCheckPort, HealthCheckPath: check.HealthCheckPath,
		HealthCheckIntervalSeconds: check.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: check.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: check.HealthyThresholdCount, UnhealthyThresholdCount: check.UnhealthyThresholdCount, Matcher: check.Matcher,
	})
	return err
}
