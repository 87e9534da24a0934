package serving

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// state is what a look shows of a path. The later states are the worse ones.
type state int

const (
	whole state = iota
	// unused is a listener that clients don't rely on yet: they still use the other side of a migration, which lacks its port.
	unused
	unread
	broken
)

// outcome is how far a client would get. Its zero is a whole path.
type outcome struct {
	state  state
	reason string
}

func brokenBy(format string, args ...any) outcome {
	return outcome{broken, fmt.Sprintf(format, args...)}
}

func notRead(what string) outcome { return outcome{unread, what + " could not be read"} }

// path is one way in to the cluster: a name and a port, or an external pool.
type path struct {
	// parts are the ids of the spec's entries that it is made of.
	parts []string
	outcome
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
		if pool.Ref.Role == member.External {
			// A pool that has been deleted has only the spec's key, and no name.
			paths = append(paths, path{[]string{member.Pool{Ref: pool.Ref}.String()}, followExternal(pool)})
		}
	}
	return paths
}

// superseded reports whether a record of a balancer that is being replaced belongs to its successor, or has gone with it.
func (in Input) superseded(b spec.LoadBalancer, record spec.Record) bool {
	live, read := in.Snapshot.Balancers[in.awsName(b)]
	return slices.ContainsFunc(in.Spec.LoadBalancers, func(next spec.LoadBalancer) bool {
		replaces := next.Replaces != nil && (next.Replaces.LoadBalancer == b.Name || next.Replaces.LoadBalancer == in.awsName(b))
		return replaces && (slices.Contains(next.DNS, record) || read && live == nil)
	})
}

// awsName is the ledger's, if it has one: an edit of the spec's awsName does not rename a balancer that exists.
func (in Input) awsName(b spec.LoadBalancer) string {
	if at := slices.IndexFunc(in.Ledger, func(e balancer.Entry) bool { return e.Name == b.Name }); at >= 0 {
		return in.Ledger[at].AWSName
	}
	return cmp.Or(b.AWSName, in.Cluster.Balancer(b.Name))
}

// followRecord gives the worst outcome of a name's record sets, since a client may use any of them.
func (in Input) followRecord(b spec.LoadBalancer, record spec.Record, port int32) (worst outcome) {
	id := resource.Record.Named(record.Name).String()
	sets, read := in.Snapshot.Records[record]
	switch {
	case !read:
		return notRead(id)
	case len(sets) == 0:
		return brokenBy("%s does not exist in %s", id, record.ZoneID)
	}
	for _, set := range sets {
		if o := in.followAddress(b, id, set.Target, port); o.state > worst.state {
			worst = o
		}
	}
	return worst
}

// followEndpoint is for a balancer with no record. Its endpoint parameter says which name clients were given.
func (in Input) followEndpoint(b spec.LoadBalancer, port int32) outcome {
	parameter := in.Cluster.Deployment.Parameter(names.Endpoints, in.Cluster.Name, b.Name)
	address := in.Snapshot.Parameters.Value[parameter]
	if _, used := in.balancerAt(address); used {
		return in.followAddress(b, resource.Parameter.Named(parameter).String(), address, port)
	}
	id := resource.Balancer.Named(b.Name).String()
	switch live, read := in.Snapshot.Balancers[in.awsName(b)]; {
	case live != nil && in.Cluster.Owns(live.Tags):
		return in.followAddress(b, id, live.DNSName, port)
	case !read:
		return notRead(id)
	case !in.Snapshot.Parameters.OK:
		return notRead(resource.Parameter.Named(parameter).String())
	}
	return brokenBy("%s does not exist", id)
}

// followAddress follows a DNS name to a balancer, which may be either side of a migration, and on through a port.
func (in Input) followAddress(b spec.LoadBalancer, from, address string, port int32) outcome {
	live, found := in.balancerAt(address)
	if !found {
		if in.balancerUnread() {
			return notRead("the balancer behind " + from)
		}
		return brokenBy("%s leads to %s, which is not one of the cluster's balancers", from, cmp.Or(address, "plain addresses or a routing policy"))
	}
	targets, listens := live.targets[port]
	sharesAPort := slices.ContainsFunc(b.Listeners, func(l spec.Listener) bool { _, has := live.targets[l.Port]; return has })
	switch {
	case !listens && live.name != in.awsName(b) && sharesAPort:
		return outcome{state: unused}
	case !live.active:
		return brokenBy("%s is not active", live.id)
	case !listens:
		return brokenBy("%s has no listener that forwards port %d", live.id, port)
	case len(live.securityGroups) > 0 && in.Snapshot.SecurityGroups.OK && len(in.rules(live.securityGroups).Inbound(port)) == 0:
		return brokenBy("the security groups of %s admit nobody on port %d", live.id, port)
	}
	o := followTargets(targets, fmt.Sprintf("port %d of %s", port, live.id))
	if o.state == whole && len(live.securityGroups) > 0 && !in.Snapshot.SecurityGroups.OK {
		return notRead("the security groups of " + live.id)
	}
	return o
}

func followExternal(pool member.Pool) outcome {
	switch {
	case !pool.Exists.OK:
		return notRead(pool.String())
	case !pool.Exists.Value:
		return brokenBy("%s does not exist", pool)
	}
	return followTargets(pool.Targets, pool.String())
}

func followTargets(targets member.Known[[]member.Target], of string) outcome {
	switch {
	case !targets.OK:
		return notRead("the targets of " + of)
	case member.Count(targets.Value, member.Healthy) == 0:
		return brokenBy("%s has no healthy target", of)
	}
	return outcome{}
}

func (in Input) rules(groups []string) (rules reach.Rules) {
	for _, g := range in.Snapshot.SecurityGroups.Value {
		if slices.Contains(groups, g.ID) {
			for _, r := range g.Rules {
				rules = append(rules, r)
			}
		}
	}
	return rules
}
