package awsclient

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (c *Client) listeners(ctx context.Context, arn string) (all []snapshot.Listener, err error) {
	err = pages(ctx, elb.NewDescribeListenersPaginator(c.elb, &elb.DescribeListenersInput{LoadBalancerArn: &arn}), func(page *elb.DescribeListenersOutput) {
		all = append(all, convert(page.Listeners, listener)...)
	})
	slices.SortFunc(all, func(a, b snapshot.Listener) int { return cmp.Compare(a.Port, b.Port) })
	return all, err
}

func listener(in elbtypes.Listener) snapshot.Listener {
	settings := snapshot.ListenerSettings{Port: aws.ToInt32(in.Port), Protocol: spec.Protocol(in.Protocol)}
	if len(in.Certificates) > 0 && (settings.Protocol == spec.TLS || settings.Protocol == spec.HTTPS) {
		settings.Certificate, settings.SSLPolicy = aws.ToString(in.Certificates[0].CertificateArn), aws.ToString(in.SslPolicy)
	}
	if len(in.DefaultActions) == 1 && in.DefaultActions[0].Type == elbtypes.ActionTypeEnumForward {
		action := in.DefaultActions[0]
		settings.TargetGroup = aws.ToString(action.TargetGroupArn)
		if config := action.ForwardConfig; config != nil && len(config.TargetGroups) == 1 {
			settings.TargetGroup = aws.ToString(config.TargetGroups[0].TargetGroupArn)
		}
	}
	l := snapshot.Listener{ARN: aws.ToString(in.ListenerArn), ListenerSettings: settings}
	if len(in.AlpnPolicy) > 0 && in.AlpnPolicy[0] != "None" {
		l.ALPNPolicy = in.AlpnPolicy[0]
	}
	if m := in.MutualAuthentication; m != nil && aws.ToString(m.Mode) != "off" {
		l.MutualTLS = aws.ToString(m.Mode)
	}
	return l
}

// certificates lists those beside the default one, which is all that DescribeListeners shows.
func (c *Client) certificates(ctx context.Context, l snapshot.Listener, id resource.ID, f *failures) snapshot.Known[[]string] {
	var arns []string
	list := elb.NewDescribeListenerCertificatesPaginator(c.elb, &elb.DescribeListenerCertificatesInput{ListenerArn: &l.ARN})
	err := pages(ctx, list, func(page *elb.DescribeListenerCertificatesOutput) {
		arns = append(arns, convert(page.Certificates, func(c elbtypes.Certificate) string { return aws.ToString(c.CertificateArn) })...)
	})
	return snapshot.Known[[]string]{Value: slices.DeleteFunc(distinct(arns), func(arn string) bool { return arn == l.Certificate }), OK: f.ok(id, err)}
}

func listenerInput(arn string, l snapshot.ListenerSettings) *elb.ModifyListenerInput {
	input := &elb.ModifyListenerInput{
		ListenerArn: &arn, Port: &l.Port, Protocol: elbtypes.ProtocolEnum(l.Protocol), SslPolicy: optional(l.SSLPolicy),
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &l.TargetGroup}},
	}
	if l.Certificate != "" {
		input.Certificates = []elbtypes.Certificate{{CertificateArn: &l.Certificate}}
	}
	return input
}

func (c *Client) createListener(ctx context.Context, a balancer.CreateListener) error {
	l := listenerInput("", a.ListenerSettings)
	_, err := c.elb.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: &a.Balancer, Port: l.Port, Protocol: l.Protocol, SslPolicy: l.SslPolicy, Certificates: l.Certificates,
		DefaultActions: l.DefaultActions, Tags: toELBTags(a.Tags),
	})
	return err
}
