// Package awsclient reads snapshots from AWS and carries out actions. It decides nothing.
package awsclient

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/names"
)

// Client talks to the services that hold nodes, balancers and records.
type Client struct {
	elb         *elb.Client
	classic     *classic.Client
	autoscaling *autoscaling.Client
	ec2         *ec2.Client
	route53     *route53.Client
	cloudwatch  *cloudwatch.Client
	eventbridge *eventbridge.Client
	ssm         *ssm.Client
	zoneRoles   *zoneRoles
}

// New makes a client that assumes the roles which a deployment has for hosted zones in other accounts.
func New(cfg aws.Config, deployment names.Deployment) *Client {
	return &Client{
		zoneRoles: newZoneRoles(cfg, deployment),
		elb:       elb.NewFromConfig(cfg), classic: classic.NewFromConfig(cfg), autoscaling: autoscaling.NewFromConfig(cfg),
		ec2: ec2.NewFromConfig(cfg), route53: route53.NewFromConfig(cfg), cloudwatch: cloudwatch.NewFromConfig(cfg),
		eventbridge: eventbridge.NewFromConfig(cfg),
		ssm:         ssm.NewFromConfig(cfg),
	}
}

// paginator is what the SDK's paginators have in common.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// pages reads to the last page: a short or empty one may still have a successor.
func pages[Page, Options any](ctx context.Context, p paginator[Page, Options], each func(Page)) error {
	for p.HasMorePages() {
		page, err := p.NextPage(ctx)
		if err != nil {
			return err
		}
		each(page)
	}
	return nil
}

// chunks stops at the first failure. It makes no call for an empty list, which AWS would take for "all".
func chunks(keys []string, size int, read func([]string) error) error {
	for chunk := range slices.Chunk(distinct(keys), size) {
		if err := read(chunk); err != nil {
			return err
		}
	}
	return nil
}

func distinct(keys []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(key string) bool { return key == "" })
}

func together(reads ...func()) {
	var wg sync.WaitGroup
	for _, read := range reads {
		wg.Go(read)
	}
	wg.Wait()
}

func convert[From, To any](list []From, each func(From) To) []To {
	var out []To
	for _, item := range list {
		out = append(out, each(item))
	}
	return out
}

// optional leaves an empty string out of a request.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func sortedValues[T any](byKey map[string]T) []T {
	return convert(slices.Sorted(maps.Keys(byKey)), func(key string) T { return byKey[key] })
}
