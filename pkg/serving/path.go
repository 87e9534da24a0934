package serving

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// path is one way in to the cluster: a name and a port, or an external pool.
type path struct {
	// parts are the ids of the spec's entries that it is made of.
	parts []string
	reach.Outcome
}

func (in Input) paths() (paths []path) {
	for _, b := range in.Spec.LoadBalancers {
		if in.Spec.State == spec.Absent && slices.Contains(in.Deleting, b.Name) {
			continue
		}
		for _, l := range b.Listeners {
			listener := resource.ListenerOf(b.Name, l.Port).String()
			for _, record := range b.DNS {
				if !in.superseded(b, record) {
					parts := []string{listener, resource.RecordsIn(record.ZoneID, record.Name).String()}
					paths = append(paths, path{parts, in.followRecord(b, record, l.Port)})
				}
			}
			if len(b.DNS) == 0 {
				paths = append(paths, path{[]string{listener}, in.followEndpoint(b, l.Port)})
			}
		}
	}
	if in.Spec.State == spec.Absent && len(paths) == 0 {
		return nil // the nodes leave external pools once the balancers have gone
	}
	for _, pool := range in.Members.Snapshot.Pools {
		if pool.Ref.Role == snapshot.External {
			// A pool that has been deleted has only the spec's key, and no name.
			paths = append(paths, path{[]string{snapshot.Pool{Ref: pool.Ref}.String()}, followExternal(pool)})
		}
	}
	return paths
}

// superseded reports whether a record of a balancer that is being replaced belongs to its successor, or has gone with it.
func (in Input) superseded(b spec.LoadBalancer, record spec.Record) bool {
	live, read := in.Snapshot.Balancers[in.LiveName(b)]
	return slices.ContainsFunc(in.Spec.LoadBalancers, func(next spec.LoadBalancer) bool {
		replaces := next.Replaces != nil && (next.Replaces.LoadBalancer == b.Name || next.Replaces.LoadBalancer == in.LiveName(b))
		return replaces && (slices.Contains(next.DNS, record) || read && live == nil)
	})
}

// followRecord gives the worst reach.Outcome of a name's record sets, since a client may use any of them.
func (in Input) followRecord(b spec.LoadBalancer, record spec.Record, port int32) (worst reach.Outcome) {
	id := resource.Record.Named(record.Name).String()
	sets, read := in.Snapshot.Records[record]
	switch {
	case !read:
		return reach.NotRead(id)
	case len(sets) == 0:
		return reach.BrokenBy("%s does not exist in %s", id, record.ZoneID)
	}
	for _, set := range sets {
		if o := in.followAddress(b, id, set.Target, port); o.State > worst.State || worst == (reach.Outcome{}) {
			worst = o
		}
	}
	return worst
}

// followEndpoint is for a balancer with no record. Its endpoint parameter says which name clients were given.
func (in Input) followEndpoint(b spec.LoadBalancer, port int32) reach.Outcome {
	parameter := in.Cluster.Deployment.Parameter(names.Endpoints, in.Cluster.Name, b.Name)
	address := in.Snapshot.Parameters.Value[parameter]
	if _, used := reach.At(in.Snapshot, address); used {
		return in.followAddress(b, resource.Parameter.Named(parameter).String(), address, port)
	}
	id := resource.Balancer.Named(b.Name).String()
	switch live, read := in.Snapshot.Balancers[in.LiveName(b)]; {
	case live != nil && in.Cluster.Owns(live.Tags):
		return in.followAddress(b, id, live.DNSName, port)
	case !read:
		return reach.NotRead(id)
	case !in.Snapshot.Parameters.OK:
		return reach.NotRead(resource.Parameter.Named(parameter).String())
	}
	return reach.BrokenBy("%s does not exist", id)
}

// followAddress follows a DNS name to a balancer, which may be either side of a migration, and on through a port.
func (in Input) followAddress(b spec.LoadBalancer, from, address string, port int32) reach.Outcome {
	live, found := reach.At(in.Snapshot, address)
	if !found {
		if in.balancerUnread() {
			return reach.NotRead("the balancer behind " + from)
		}
		return reach.BrokenBy("%s leads to %s, which is not one of the cluster's balancers", from, cmp.Or(address, "plain addresses or a routing policy"))
	}
	walked := live.Walk(port)
	sharesAPort := slices.ContainsFunc(b.Listeners, func(l spec.Listener) bool { return live.Walk(l.Port).Forwards() })
	if !walked.Forwards() && live.Name != in.LiveName(b) && sharesAPort {
		return unused
	}
	return walked.Outcome(in.Cluster, in.Members.Snapshot.Instances.Value)
}

// unused is the outcome for a listener that clients don't rely on yet: they still use the other side of a migration, which lacks its port.
var unused = reach.Outcome{State: reach.Whole, Reason: "it is not in use yet"}

// balancerUnread reports whether a failed read could be hiding a balancer.
func (in Input) balancerUnread() bool {
	return slices.ContainsFunc(in.Query().Balancers, func(name string) bool { _, read := in.Snapshot.Balancers[name]; return !read }) ||
		slices.ContainsFunc(in.Members.Snapshot.Pools, func(pool snapshot.Pool) bool { return pool.Ref.Classic && !pool.Exists.OK })
}

func followExternal(pool snapshot.Pool) reach.Outcome {
	switch {
	case !pool.Exists.OK:
		return reach.NotRead(pool.String())
	case !pool.Exists.Value:
		return reach.BrokenBy("%s does not exist", pool)
	}
	return reach.ToTargets(pool.Targets, pool.String())
}
