package doctor

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a diagnosis is made from.
type Input struct {
	// A look at the cluster in which every read succeeded, and what the planners made of it.
	balancer.Input
	Changes  []plan.Change
	Findings []finding.Finding
	// LostMajority says how etcd has lost its majority, if it has.
	LostMajority string

	// What only doctor reads. Whatever could not be read is missing here or in the snapshot, and listed in Unread.
	OnlineAgents snapshot.Known[[]string] // by instance id; read only with nodes.steps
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

// HasExternalTargetGroups reports whether there are other people's balancers to add to the snapshot. That comes first, since it adds to the lists below.
func (in Input) HasExternalTargetGroups() bool {
	return slices.ContainsFunc(in.externalPools(), func(p snapshot.Pool) bool { return !p.Ref.Classic })
}

// PrefixListIDs lists the prefix lists that security groups name.
func (in Input) PrefixListIDs() []string {
	ids := map[string]bool{}
	for _, g := range in.Snapshot.SecurityGroups.Value {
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

func (in Input) externalPools() []snapshot.Pool {
	return slices.DeleteFunc(slices.Clone(in.Members.Snapshot.Pools), func(p snapshot.Pool) bool { return p.Ref.Role != snapshot.External })
}

// live is nil if the balancer does not exist.
func (in Input) live(want spec.LoadBalancer) *snapshot.Balancer {
	return in.Snapshot.Balancers[in.LiveName(want)]
}
