package upgrade_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// readCapture also reads the files of d013b11, which are not compressed and have one upgrade each.
func readCapture(path string) (c capture, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if filepath.Ext(path) == ".gz" {
		unpacked, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return c, err
		}
		err = json.NewDecoder(unpacked).Decode(&c)
		return c, err
	}
	var first struct {
		Before, After []write
		Upgrade       time.Duration
		Table         []map[string]attribute
	}
	err = json.Unmarshal(content, &first)
	return capture{slices.Concat(first.Before, first.After), []upgrade{{"only", first.Upgrade, first.Table}}, first.Upgrade + following}, err
}

// replay makes a capture's writes at the very instants at which the release made them, since it stored some of those.
func replay(r *rig.Rig, c capture, u upgrade) {
	latency := r.Settings().Timings.Call
	r.Set(func(s *sim.Settings) { s.Timings.Call = sim.Span{} })
	defer r.Set(func(s *sim.Settings) { s.Timings.Call = latency })
	ctx, operations := r.T.Context(), operations(r)
	for _, w := range c.Writes {
		if w.At >= u.At {
			continue
		}
		time.Sleep(time.Until(epoch.Add(w.At)))
		if operations[w.Operation] == nil {
			r.T.Fatalf("%s is not in the list of operations", w.Operation)
		}
		if err := operations[w.Operation](ctx, w.Input); err != nil {
			r.T.Fatalf("the simulator now refuses the release's %s at %s: %v\n%s", w.Operation, w.At, err, w.Input)
		}
	}
	time.Sleep(time.Until(epoch.Add(u.At)))
	table := dynamodb.NewFromConfig(r.Config(sim.Operator))
	for _, attributes := range u.Table {
		item := map[string]ddbtypes.AttributeValue{}
		for name, a := range attributes {
			if a.S != nil {
				item[name] = &ddbtypes.AttributeValueMemberS{Value: *a.S}
			} else {
				item[name] = &ddbtypes.AttributeValueMemberN{Value: *a.N}
			}
		}
		rig.Must(table.PutItem(ctx, &dynamodb.PutItemInput{TableName: new(names.Default.Table()), Item: item}))
	}
}

type operation func(ctx context.Context, input []byte) error

func calling[In, Out, Options any](method func(context.Context, *In, ...func(*Options)) (*Out, error)) operation {
	return func(ctx context.Context, input []byte) error {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return err
		}
		_, err := method(ctx, &in)
		return err
	}
}

func operations(r *rig.Rig) map[string]operation {
	return map[string]operation{
		"autoscaling:AttachLoadBalancers":            calling(r.AutoScaling.AttachLoadBalancers),
		"autoscaling:CompleteLifecycleAction":        calling(r.AutoScaling.CompleteLifecycleAction),
		"autoscaling:CreateOrUpdateTags":             calling(r.AutoScaling.CreateOrUpdateTags),
		"ssm:SendCommand":                            calling(r.SSM.SendCommand),
		"autoscaling:PutLifecycleHook":               calling(r.AutoScaling.PutLifecycleHook),
		"autoscaling:RecordLifecycleActionHeartbeat": calling(r.AutoScaling.RecordLifecycleActionHeartbeat),
		"ec2:AuthorizeSecurityGroupEgress":           calling(r.EC2.AuthorizeSecurityGroupEgress),
		"ec2:AuthorizeSecurityGroupIngress":          calling(r.EC2.AuthorizeSecurityGroupIngress),
		"ec2:CreateSecurityGroup":                    calling(r.EC2.CreateSecurityGroup),
		"ec2:CreateTags":                             calling(r.EC2.CreateTags),
		"ec2:RevokeSecurityGroupEgress":              calling(r.EC2.RevokeSecurityGroupEgress),
		"elb:CreateLoadBalancer":                     calling(r.Classic.CreateLoadBalancer),
		"elbv2:AddTags":                              calling(r.ELB.AddTags),
		"elbv2:CreateListener":                       calling(r.ELB.CreateListener),
		"elbv2:CreateLoadBalancer":                   calling(r.ELB.CreateLoadBalancer),
		"elbv2:CreateTargetGroup":                    calling(r.ELB.CreateTargetGroup),
		"elbv2:DeregisterTargets":                    calling(r.ELB.DeregisterTargets),
		"elbv2:ModifyLoadBalancerAttributes":         calling(r.ELB.ModifyLoadBalancerAttributes),
		"elbv2:ModifyTargetGroupAttributes":          calling(r.ELB.ModifyTargetGroupAttributes),
		"elbv2:RegisterTargets":                      calling(r.ELB.RegisterTargets),
		"route53:ChangeResourceRecordSets":           calling(r.Route53.ChangeResourceRecordSets),
		"ssm:PutParameter":                           calling(r.SSM.PutParameter),
	}
}
