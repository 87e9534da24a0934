package awsclient

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// slowRead is how long a read is waited for before the next is sent beside it.
const slowRead = 700 * time.Millisecond

// Catalog holds the descriptions and tags that ELB gives out in batches, so that many clusters can share the calls.
// It is a part of one look, and is never stored.
type Catalog struct {
	balancers batchResult[snapshot.Balancer]    // by name
	groups    batchResult[snapshot.TargetGroup] // by name and by ARN
	classics  batchResult[snapshot.Classic]     // by name
	tags      batchResult[map[string]string]    // by ARN
	// classicTags are by name.
	classicTags batchResult[map[string]string]
	tagged      bool
	attributes  AttributeCache
}

// Pools describes the target groups and Classic balancers of some clusters. One
// cluster's tags are left for Targets to read beside its targets, which saves a round trip.
func (c *Client) Pools(ctx context.Context, queries ...balancer.Query) *Catalog {
	cat := c.pools(ctx, queries)
	if len(queries) > 1 {
		c.readTags(ctx, cat)
	}
	return cat
}

func (c *Client) pools(ctx context.Context, queries []balancer.Query) *Catalog {
	var names, arns, classics []string
	for _, q := range queries {
		for _, ref := range q.Pools {
			switch {
			case ref.Classic:
				classics = append(classics, ref.Key)
			case ref.Role == snapshot.Own:
				names = append(names, ref.Key)
			default:
				arns = append(arns, ref.Key)
			}
		}
	}
	cat := &Catalog{}
	var byARN batchResult[snapshot.TargetGroup]
	fanOut(ctx,
		func() { cat.groups.fill(names, c.describeGroups(ctx, false)) },
		func() { byARN.fill(arns, c.describeGroups(ctx, true)) },
		func() { cat.classics.fill(classics, c.describeClassics(ctx)) })
	maps.Copy(cat.groups.found, byARN.found)
	maps.Copy(cat.groups.failed, byARN.failed)
	return cat
}

// Catalog describes the pools, balancers and listeners of some clusters.
func (c *Client) Catalog(ctx context.Context, queries ...balancer.Query) *Catalog {
	cat := c.pools(ctx, queries)
	var names, others []string
	for _, q := range queries {
		names = append(names, q.Balancers...)
	}
	cat.balancers.fill(names, c.describeBalancers(ctx))
	c.readListeners(ctx, cat, len(queries) > 1)
	for _, b := range cat.balancers.found {
		for _, l := range b.Listeners {
			if _, known := cat.groups.found[l.TargetGroup]; !known {
				others = append(others, l.TargetGroup)
			}
		}
	}
	cat.groups.fill(others, c.describeGroups(ctx, true))
	c.readTags(ctx, cat)
	return cat
}

// readListeners goes on to the next balancer when one is slow, and gives up on it
// early if the catalog is shared, so that one that hangs does not hold up the rest.
func (c *Client) readListeners(ctx context.Context, cat *Catalog, shared bool) {
	balancers := sortedValues(cat.balancers.found)
	errs := make([]error, len(balancers))
	var reads sync.WaitGroup
	for i := range balancers {
		read, done := context.WithCancel(ctx)
		if shared {
			defer time.AfterFunc(attemptTimeout, done).Stop()
		}
		reads.Go(func() {
			defer done()
			if balancers[i].Listeners, errs[i] = c.listeners(read, balancers[i].ARN); errs[i] != nil && read.Err() != nil && ctx.Err() == nil {
				errs[i] = fmt.Errorf("DescribeListeners: no answer within %s", attemptTimeout)
			}
		})
		select {
		case <-read.Done():
		case <-time.After(slowRead):
		}
	}
	reads.Wait()
	for i, b := range balancers {
		cat.balancers.found[b.Name], cat.balancers.failed[b.Name] = b, errs[i]
	}
}

func (c *Client) readTags(ctx context.Context, cat *Catalog) {
	var arns []string
	for _, b := range cat.balancers.found {
		arns = append(append(arns, b.ARN), convert(b.Listeners, func(l snapshot.Listener) string { return l.ARN })...)
	}
	for _, g := range cat.groups.found {
		arns = append(arns, g.ARN)
	}
	fanOut(ctx,
		func() {
			cat.classicTags.fill(slices.Collect(maps.Keys(cat.classics.found)), c.describeClassicTags(ctx))
		},
		func() {
			cat.tags.fill(arns, func(batch []string, found map[string]map[string]string) error {
				out, err := c.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
				if err != nil {
					return err
				}
				for _, d := range out.TagDescriptions {
					found[aws.ToString(d.ResourceArn)] = toMap(d.Tags, func(t elbtypes.Tag) (*string, *string) { return t.Key, t.Value })
				}
				return nil
			})
		})
	cat.tagged = true
}

// group returns a target group with its tags. An adopted one has as its Port the port that its targets are on.
func (cat *Catalog) group(key string, f *failures) (g *snapshot.TargetGroup, known bool) {
	if g, known = cat.groups.get(key, resource.TargetGroup.Named(key), f); g != nil {
		g.Tags, known = tagsOf(&cat.tags, g.ARN, resource.TargetGroup.Named(g.Name), f)
	}
	if g != nil && g.Tags[names.TagCluster] != "" {
		if port, err := strconv.ParseUint(g.Tags[names.TagTargetPort], 10, 16); err == nil && port > 0 {
			g.Port = int32(port)
		}
	}
	return g, known
}

func (cat *Catalog) classic(name string, f *failures) (b *snapshot.Classic, known bool) {
	if b, known = cat.classics.get(name, resource.Classic.Named(name), f); b != nil {
		b.Tags, known = tagsOf(&cat.classicTags, name, resource.Classic.Named(name), f)
	}
	return b, known
}

func (cat *Catalog) balancer(name string, f *failures) (b *snapshot.Balancer, known bool) {
	id := resource.Balancer.Named(name)
	if b, known = cat.balancers.get(name, id, f); b == nil {
		return nil, known
	}
	b.Tags, known = tagsOf(&cat.tags, b.ARN, id, f)
	b.Listeners = slices.Clone(b.Listeners)
	for i := 0; i < len(b.Listeners) && known; i++ {
		b.Listeners[i].Tags, known = tagsOf(&cat.tags, b.Listeners[i].ARN, id, f)
	}
	return b, known
}

func toMap[T any](list []T, pair func(T) (key, value *string)) map[string]string {
	out := make(map[string]string, len(list))
	for _, item := range list {
		key, value := pair(item)
		out[aws.ToString(key)] = aws.ToString(value)
	}
	return out
}

func fromMap[T any](values map[string]string, pair func(key, value *string) T) []T {
	return convert(slices.Sorted(maps.Keys(values)), func(key string) T { return pair(&key, aws.String(values[key])) })
}
