package doctor

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a diagnosis is made from.
type Input struct {
	// A look at the cluster in which every read succeeded, and what the planners made of it.
	balancer.Input
	Changes   []member.Change
	Findings  []finding.Finding
	Summaries []balancer.Summary
	// LostMajority says how etcd has lost its majority, if it has.
	LostMajority string

	// What only doctor reads. Whatever could not be read is missing here, and listed in Unread.
	External     snapshot.Snapshot         // the balancers of external target groups
	Subnets      map[string][]reach.Subnet // by VPC
	PrefixLists  map[string][]netip.Prefix
	Zones        map[string]reach.HostedZone
	OnlineAgents member.Known[[]string] // by instance id; read only with nodes.steps
	Unread       []Unread

	// Attempts are the connections that were tried, if any, from a machine with LocalAddresses.
	Attempts       []Attempt
	LocalAddresses []netip.Addr

	// From is the address of a client to check, if one was given.
	From netip.Addr
	// LocalPass is the command that runs a pass without Lambda.
	LocalPass string
}

// Unread is a read that failed.
type Unread struct {
	Resource resource.ID
	Cause    string
}

// HasExternalTargetGroups reports whether External is worth reading. It comes first, since it adds to the lists below.
func (in Input) HasExternalTargetGroups() bool {
	return slices.ContainsFunc(in.externalPools(), func(p member.Pool) bool { return !p.Ref.Classic })
}

// VPCIDs lists the VPCs to read Subnets for.
func (in Input) VPCIDs() []string { return slices.Sorted(maps.Keys(in.networks())) }

// PrefixListIDs lists the prefix lists that security groups name.
func (in Input) PrefixListIDs() []string {
	ids := map[string]bool{}
	for _, g := range in.securityGroups() {
		for _, r := range g.Rules {
			ids[r.PrefixList] = true
		}
	}
	delete(ids, "")
	return slices.Sorted(maps.Keys(ids))
}

// ZoneIDs lists the hosted zones that hold the spec's records.
func (in Input) ZoneIDs() []string {
	ids := map[string]bool{}
	for _, r := range in.records() {
		ids[r.ZoneID] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

func (in Input) records() (all []spec.Record) {
	for _, b := range in.Spec.LoadBalancers {
		all = append(all, b.DNS...)
	}
	return all
}

func (in Input) externalPools() []member.Pool {
	return slices.DeleteFunc(slices.Clone(in.Members.Snapshot.Pools), func(p member.Pool) bool { return p.Ref.Role != member.External })
}

func (in Input) networks() map[string]*snapshot.Network {
	all := map[string]*snapshot.Network{}
	maps.Copy(all, in.External.Networks)
	maps.Copy(all, in.Snapshot.Networks)
	maps.DeleteFunc(all, func(_ string, n *snapshot.Network) bool { return n == nil })
	return all
}

// inVPC reports whether the whole range is in a VPC of the cluster's balancers or nodes.
func (in Input) inVPC(cidr netip.Prefix) bool {
	for _, n := range in.networks() {
		if slices.ContainsFunc(n.CIDRs, func(vpc netip.Prefix) bool { return reach.Covers(vpc, cidr) }) {
			return true
		}
	}
	return false
}

func (in Input) network(live *snapshot.Balancer) snapshot.Network {
	return *cmp.Or(in.networks()[live.VPC], &snapshot.Network{})
}

func (in Input) securityGroups() []snapshot.SecurityGroup {
	return slices.Concat(in.Snapshot.SecurityGroups.Value, in.External.SecurityGroups.Value)
}

// rules lists those of some security groups, as AWS holds them.
func (in Input) rules(groups []string) (rules reach.Rules) {
	all := in.securityGroups()
	for _, id := range groups {
		if at := slices.IndexFunc(all, func(g snapshot.SecurityGroup) bool { return g.ID == id }); at >= 0 {
			for _, r := range all[at].Rules {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// expandedRules is rules, with each prefix list replaced by its entries.
func (in Input) expandedRules(groups []string) reach.Rules {
	return in.rules(groups).Expand(in.PrefixLists)
}

// live is nil if the balancer does not exist.
func (in Input) live(want spec.LoadBalancer) *snapshot.Balancer {
	name := cmp.Or(want.AWSName, in.Cluster.Balancer(want.Name))
	if entry := slices.IndexFunc(in.Summaries, func(s balancer.Summary) bool { return s.Name == want.Name }); entry >= 0 {
		name = in.Summaries[entry].AWSName // which an edit can't change
	}
	return in.Snapshot.Balancers[name]
}

// targetGroupOf is nil if the listener does anything but forward to one target group.
func targetGroupOf(s snapshot.Snapshot, l snapshot.Listener) *snapshot.TargetGroup {
	for _, g := range s.TargetGroups {
		if g != nil && g.ARN == l.TargetGroup {
			return g
		}
	}
	return nil
}
