package awsclient

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Balancers reads a cluster's balancer snapshot, but for its parameters. It reuses the targets that members holds.
func (c *Client) Balancers(ctx context.Context, cat *Catalog, q balancer.Query, members snapshot.Members) (snapshot.Snapshot, []Failure) {
	var f failures
	s := snapshot.Snapshot{
		Balancers: map[string]*snapshot.Balancer{}, TargetGroups: map[string]*snapshot.TargetGroup{}, Classics: map[string]*snapshot.Classic{},
		InSync: map[string]bool{}, Traffic: map[snapshot.Meter]snapshot.Traffic{},
	}
	vpcs, groups := []string{q.VPC}, slices.Clone(q.SecurityGroups)
	for _, name := range q.Balancers {
		if b, known := cat.balancer(name, &f); known {
			s.Balancers[name] = b
			if b != nil {
				vpcs, groups = append(vpcs, b.VPC), append(groups, b.SecurityGroups...)
			}
		}
	}
	for _, pool := range members.Pools {
		if !pool.Ref.Classic || pool.Ref.Role != snapshot.Replaced && pool.Ref.Role != snapshot.External {
			continue
		}
		if b, known := cat.classic(pool.Ref.Key, &f); known {
			s.Classics[pool.Ref.Key] = b
			if b != nil {
				b.Targets, groups = pool.Targets, append(groups, b.SecurityGroups...)
			}
		}
	}
	subnets := slices.Clone(q.Subnets)
	for _, g := range members.Groups.Value {
		subnets = append(subnets, g.Subnets...)
	}
	for _, i := range members.Instances.Value {
		vpcs, groups = append(vpcs, i.VPC), append(groups, i.SecurityGroups...)
	}
	together(
		func() { c.details(ctx, cat, q, members.Pools, &s, &f) },
		func() { s.SubnetVPCs, s.Networks = c.networks(ctx, q, vpcs, subnets, &f) },
		func() { s.SecurityGroups = c.securityGroups(ctx, q.Cluster, groups, &f) },
		func() { s.Records = c.records(ctx, q.Records, &f) })
	return s, f.sorted()
}

// details makes the ELB reads that take one resource a call.
func (c *Client) details(ctx context.Context, cat *Catalog, q balancer.Query, pools []snapshot.Pool, s *snapshot.Snapshot, f *failures) {
	var reads []func()
	addGroup := func(key string, inFull bool) {
		g, known := cat.group(key, f)
		if !known || g == nil || s.TargetGroups[g.Name] != nil {
			if known && g == nil {
				s.TargetGroups[key] = nil
			}
			return
		}
		s.TargetGroups[g.Name] = g
		if at := slices.IndexFunc(pools, func(p snapshot.Pool) bool { return p.ID == g.ARN }); at >= 0 {
			g.Targets = pools[at].Targets
		} else {
			reads = append(reads, func() { g.Targets = c.targets(ctx, g, f) })
		}
		if q.Cluster.Owns(g.Tags) || inFull {
			reads = append(reads, func() {
				g.Attributes = c.cachedAttributes(ctx, cat, balancer.Ref{Kind: balancer.KindTargetGroup, ID: g.ARN, Resource: resource.TargetGroup.Named(g.Name)}, f)
			})
		}
	}
	for _, ref := range q.Pools {
		if ref.Role == snapshot.Own {
			addGroup(ref.Key, q.Foreign)
		}
	}
	for _, name := range q.Balancers {
		b := s.Balancers[name]
		if b == nil {
			continue
		}
		id, inFull := resource.Balancer.Named(name), q.Foreign || slices.Contains(q.Migrating, name)
		reads = append(reads, func() {
			b.Attributes = c.attributes(ctx, balancer.Ref{Kind: balancer.KindBalancer, ID: b.ARN, Resource: id}, f)
		})
		for i, l := range b.Listeners {
			if l.TargetGroup != "" {
				addGroup(l.TargetGroup, inFull)
			}
			if l.Certificate != "" && inFull {
				reads = append(reads, func() { b.Listeners[i].Certificates = c.certificates(ctx, l, id, f) })
			}
			if l.Protocol == spec.TCP && (inFull || slices.Contains(q.ListenerAttributes, name)) {
				reads = append(reads, func() {
					b.Listeners[i].Attributes = c.cachedAttributes(ctx, cat, balancer.Ref{Kind: balancer.KindListener, ID: l.ARN, Resource: id}, f)
				})
			}
		}
	}
	for _, ref := range q.Pools {
		if b := s.Classics[ref.Key]; b != nil && ref.Classic && ref.Role == snapshot.Replaced {
			reads = append(reads, func() { b.IdleTimeout = c.classicIdleTimeout(ctx, b.Name, f) })
		}
	}
	fanOut(ctx, reads...)
}

// Supply adds to a snapshot what a plan needs, and reports whether it added anything.
func (c *Client) Supply(ctx context.Context, s *snapshot.Snapshot, needs balancer.Needs) (added bool, failed []Failure) {
	var f failures
	for _, id := range needs.Changes {
		if synced, err := c.inSync(ctx, id); f.ok(resource.RecordChange.Named(id), err) {
			s.InSync[id], added = synced, true
		}
	}
	for _, meter := range needs.Traffic {
		if traffic, err := c.traffic(ctx, meter); f.ok(resource.Metrics.Named(meter.ID), err) {
			s.Traffic[meter], added = traffic, true
		}
	}
	if needs.Attachments {
		if groups, err := c.groups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{}, false); f.ok(resource.AutoScalingGroups.All(), err) {
			s.Attachments, added = snapshot.Is(groups), true
		}
	}
	if needs.Dependents {
		s.Dependents = c.dependents(ctx, s.Records, &f)
		added = added || s.Dependents.OK
	}
	return added, f.sorted()
}
