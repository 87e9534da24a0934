package balancer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/targets"
)

// Query is what to read for a cluster's snapshots.
type Query struct {
	Cluster   names.Cluster
	Pools     []snapshot.PoolRef
	Balancers []string
	// ListenerAttributes are the balancers whose listeners' attributes matter: each costs a call.
	ListenerAttributes []string
	// Migrating are the balancers on both sides of a migration, which are read in full to be compared.
	Migrating      []string
	VPC            string
	Subnets        []string
	Filters        [][]spec.Filter
	NATGateways    bool
	SecurityGroups []string
	Records        []spec.Record
	Parameters     []string
	// Foreign reads the attributes of other people's target groups too, as adopting them needs.
	Foreign bool
}

// FilterKey names a subnet filter in a Network's Matches.
func FilterKey(filters []spec.Filter) string { return fmt.Sprintf("%q", filters) }

// Query lists what a plan for this input depends on. It does not use the snapshots.
func (in Input) Query() Query {
	q := Query{Cluster: in.Cluster, VPC: in.Spec.VPC, SecurityGroups: slices.Clone(in.Spec.Nodes.SecurityGroups)}
	q.NATGateways = len(in.Spec.External) == 0 && slices.ContainsFunc(in.Spec.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Scheme == spec.InternetFacing })
	q.Pools = targets.ExternalPools(in.Spec, in.Members.Ledger.External)
	for _, e := range in.entries() {
		q.Balancers = add(q.Balancers, e.AWSName)
		q.SecurityGroups = add(q.SecurityGroups, e.NodeGroups...)
		q.Records = add(q.Records, e.Records...)
		attach := in.Spec.Preset.IsKops() && slices.ContainsFunc(in.Spec.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Name == e.Name && !b.Detach })
		for _, slot := range e.Slots {
			q.pool(snapshot.PoolRef{Key: slot.Name, Attach: attach, JustMade: in.Holds.justMadeAt(resource.TargetGroup.Named(slot.Name), in.Now)})
		}
		for _, arn := range e.Inherited {
			q.pool(snapshot.PoolRef{Role: snapshot.Replaced, Key: arn, Port: e.InheritedPorts[arn]})
		}
		for _, name := range append([]string{e.Name}, e.Endpoints...) {
			q.Parameters = add(q.Parameters, parameterPath(in.Cluster, names.Endpoints, name))
		}
		q.Parameters = add(q.Parameters, parameterPath(in.Cluster, names.Outputs, e.Name))
		if e.restoresListener() {
			q.ListenerAttributes = add(q.ListenerAttributes, e.AWSName)
		}
	}
	for _, b := range in.Spec.LoadBalancers {
		q.balancer(in, b)
	}
	return q
}

func (q *Query) pool(ref snapshot.PoolRef) {
	if !slices.ContainsFunc(q.Pools, func(r snapshot.PoolRef) bool { return r.Key == ref.Key && r.Classic == ref.Classic }) {
		q.Pools = append(q.Pools, ref)
	}
}

func (q *Query) balancer(in Input, b spec.LoadBalancer) {
	q.Balancers = add(q.Balancers, AWSName(in.Cluster, b))
	q.SecurityGroups = add(q.SecurityGroups, b.SecurityGroups...)
	q.Records = add(q.Records, b.DNS...)
	for _, s := range b.Subnets {
		if s.ID != "" {
			q.Subnets = add(q.Subnets, s.ID)
		} else {
			q.Filters = append(q.Filters, s.Filters)
		}
	}
	for _, l := range b.Listeners {
		q.NATGateways = q.NATGateways || slices.Contains(l.Allow, spec.Source{NATGateways: true})
		if len(listenerAttributes(b, l)) > 0 {
			q.ListenerAttributes = add(q.ListenerAttributes, AWSName(in.Cluster, b))
		}
	}
	r := b.Replaces
	if r == nil {
		return
	}
	q.Migrating = add(q.Migrating, AWSName(in.Cluster, b))
	switch own, isOwn := in.entries().entry(in.ownPredecessor(b)); {
	case isOwn:
		q.Migrating = add(q.Migrating, own.AWSName)
	case r.Classic != "":
		q.pool(snapshot.PoolRef{Role: snapshot.Replaced, Key: r.Classic, Classic: true})
	case in.ownPredecessor(b) == "":
		q.Balancers, q.Migrating = add(q.Balancers, r.LoadBalancer), add(q.Migrating, r.LoadBalancer)
	}
}

// entries lists the ledger's entries, and new ones for the balancers that it lacks.
func (in Input) entries() Ledger {
	entries := slices.Clone(in.Ledger)
	for _, b := range in.Spec.LoadBalancers {
		if _, ok := entries.entry(b.Name); !ok {
			e := Entry{Name: b.Name, AWSName: AWSName(in.Cluster, b)}
			for _, l := range b.Listeners {
				e.Slots = append(e.Slots, derivedSlot(in.Cluster, b.Name, l))
			}
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// ownPredecessor is the logical name of the cluster's own balancer that b replaces, if it is one.
func (in Input) ownPredecessor(b spec.LoadBalancer) string {
	if b.Replaces == nil || b.Replaces.LoadBalancer == "" {
		return ""
	}
	name, entries := b.Replaces.LoadBalancer, in.entries()
	e, ok := entries.entry(name)
	if !ok {
		e, _ = first(entries, func(e Entry) bool { return e.AWSName == name && e.Name != b.Name })
	}
	if own, _ := entries.entry(b.Name); e.Name == "" && slices.Contains(own.Endpoints, name) {
		return name // it is gone, and has left its endpoint to b
	}
	return e.Name
}

// AWSName is the name that a spec asks for. See LiveName for the one that a balancer has.
func AWSName(cluster names.Cluster, b spec.LoadBalancer) string {
	return cmp.Or(b.AWSName, cluster.Balancer(b.Name))
}

// LiveName is the AWS name under which to look for a spec's balancer. An edit of awsName does not rename a balancer that exists.
func (in Input) LiveName(b spec.LoadBalancer) string {
	e, listed := in.Ledger.entry(b.Name)
	if live, read := in.Snapshot.Balancers[e.AWSName]; listed && (!read || live != nil && in.Cluster.Owns(live.Tags)) {
		return e.AWSName
	}
	return AWSName(in.Cluster, b)
}

// derivedSlot names the target group that Fairlead would make for a listener.
func derivedSlot(cluster names.Cluster, balancer string, l spec.Listener, more ...string) Slot {
	shape := []string{string(l.Protocol), fmt.Sprint(l.TargetPort), string(l.TargetType), string(l.TargetIPType)}
	return Slot{Name: cluster.TargetGroup(balancer, l.Port, append(shape, more...)...), Port: l.Port}
}

func parameterPath(cluster names.Cluster, folder names.Folder, balancer string) string {
	return cluster.Deployment.Parameter(folder, cluster.Name, balancer)
}
