package awsclient

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (c *Client) describeClassics(ctx context.Context) func([]string, map[string]snapshot.Classic) error {
	return func(batch []string, found map[string]snapshot.Classic) error {
		input := &classic.DescribeLoadBalancersInput{LoadBalancerNames: batch}
		return pages(ctx, classic.NewDescribeLoadBalancersPaginator(c.classic, input), func(page *classic.DescribeLoadBalancersOutput) {
			for _, d := range page.LoadBalancerDescriptions {
				b := snapshot.Classic{
					Name: aws.ToString(d.LoadBalancerName), Scheme: spec.Scheme(aws.ToString(d.Scheme)), SecurityGroups: d.SecurityGroups,
					Alias: alias(d.DNSName, d.CanonicalHostedZoneNameID),
				}
				for _, l := range d.ListenerDescriptions {
					if l.Listener != nil {
						b.Listeners = append(b.Listeners, classicListener(*l.Listener, d.BackendServerDescriptions))
					}
				}
				found[b.Name] = b
			}
		})
	}
}

func classicProtocol(name *string) spec.Protocol {
	return spec.Protocol(strings.Replace(strings.ToUpper(aws.ToString(name)), "SSL", "TLS", 1))
}

func classicListener(in classictypes.Listener, backends []classictypes.BackendServerDescription) snapshot.ClassicListener {
	l := snapshot.ClassicListener{
		Port: in.LoadBalancerPort, Protocol: classicProtocol(in.Protocol), Certificate: aws.ToString(in.SSLCertificateId),
		InstancePort: aws.ToInt32(in.InstancePort), InstanceProtocol: classicProtocol(in.InstanceProtocol),
	}
	// A description gives a policy's name and not its type. The only other policy that an instance port can have
	// checks the instance's certificate. On an SSL port it may be either, and is taken for the one that breaks clients.
	l.ProxyProtocol = (l.InstanceProtocol == spec.TCP || l.InstanceProtocol == spec.TLS) && slices.ContainsFunc(backends, func(b classictypes.BackendServerDescription) bool {
		return aws.ToInt32(b.InstancePort) == l.InstancePort && len(b.PolicyNames) > 0
	})
	return l
}

// classicIdleTimeout is 0 if it could not be read.
func (c *Client) classicIdleTimeout(ctx context.Context, name string, f *failures) time.Duration {
	out, err := c.classic.DescribeLoadBalancerAttributes(ctx, &classic.DescribeLoadBalancerAttributesInput{LoadBalancerName: &name})
	if !f.ok(resource.Classic.Named(name), err) || out.LoadBalancerAttributes == nil || out.LoadBalancerAttributes.ConnectionSettings == nil {
		return 0
	}
	return duration(out.LoadBalancerAttributes.ConnectionSettings.IdleTimeout)
}

func (c *Client) describeClassicTags(ctx context.Context) func([]string, map[string]map[string]string) error {
	return func(batch []string, found map[string]map[string]string) error {
		out, err := c.classic.DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: batch})
		if err != nil {
			return err
		}
		for _, d := range out.TagDescriptions {
			found[aws.ToString(d.LoadBalancerName)] = toMap(d.Tags, func(t classictypes.Tag) (*string, *string) { return t.Key, t.Value })
		}
		return nil
	}
}

// classicTargets reads the descriptions, since the states alone show neither draining nor registering.
func (c *Client) classicTargets(ctx context.Context, name string, f *failures) snapshot.Known[[]snapshot.Target] {
	out, err := c.classic.DescribeInstanceHealth(ctx, &classic.DescribeInstanceHealthInput{LoadBalancerName: &name})
	if !f.ok(resource.Classic.Named(name), err) {
		return snapshot.Known[[]snapshot.Target]{}
	}
	var targets []snapshot.Target
	for _, s := range out.InstanceStates {
		t := snapshot.Target{ID: aws.ToString(s.InstanceId), Health: snapshot.Unhealthy, Reason: aws.ToString(s.Description)}
		switch says := func(words string) bool { return strings.Contains(t.Reason, words) }; {
		case says("not currently registered"):
			continue
		case says("deregistration"):
			t.Health = snapshot.Draining
		case aws.ToString(s.State) == "InService":
			t.Health, t.Reason = snapshot.Healthy, ""
		case says("registration"), says("pending state"):
			t.Health = snapshot.Initial
		case says("Availability Zone"):
			t.Health = snapshot.Unused
		}
		targets = append(targets, t)
	}
	return inOrder(targets)
}

func (c *Client) registerClassic(ctx context.Context, a plan.Register) error {
	_, err := c.classic.RegisterInstancesWithLoadBalancer(ctx, &classic.RegisterInstancesWithLoadBalancerInput{
		LoadBalancerName: &a.Pool.ID, Instances: []classictypes.Instance{{InstanceId: &a.Target.ID}},
	})
	return err
}

func (c *Client) deregisterClassic(ctx context.Context, a plan.Deregister) error {
	_, err := c.classic.DeregisterInstancesFromLoadBalancer(ctx, &classic.DeregisterInstancesFromLoadBalancerInput{
		LoadBalancerName: &a.Pool.ID, Instances: []classictypes.Instance{{InstanceId: &a.Target.ID}},
	})
	return ignore(err, "InvalidInstance", "LoadBalancerNotFound")
}
