package forecast

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// account is the part of AWS that a cluster reads, as it would be after the steps so far.
// It shares inner maps and slices with the caller's snapshot, so it replaces them and never edits them.
type account struct {
	balancer.Input
	// pools are by ARN, or by a Classic balancer's name. They alone hold the targets, which look copies to the snapshot.
	pools map[string]*snapshot.Pool
	// Both of these record where today's health differs from what the security groups would suggest.
	failing map[probe]bool
	passing map[poolTarget]bool
	// listsInUse has an entry, which may be empty, for each port on which a target is healthy today.
	listsInUse map[nodePort]map[reach.Gate][]string
}

func newAccount(in balancer.Input) *account {
	a := &account{Input: in, pools: map[string]*snapshot.Pool{}}
	s, m := &a.Snapshot, &a.Members.Snapshot
	s.Balancers, s.TargetGroups, s.Classics = cloneValues(s.Balancers), cloneValues(s.TargetGroups), cloneValues(s.Classics)
	for _, b := range s.Balancers {
		if b != nil {
			b.Listeners = slices.Clone(b.Listeners)
		}
	}
	s.Records, s.Parameters.Value = clone(s.Records), clone(s.Parameters.Value)
	s.InSync, s.Traffic = map[string]bool{}, map[snapshot.Meter]snapshot.Traffic{}
	s.SecurityGroups.Value, s.Attachments.Value = slices.Clone(s.SecurityGroups.Value), slices.Clone(s.Attachments.Value)
	m.Groups.Value, m.Instances.Value = slices.Clone(m.Groups.Value), slices.Clone(m.Instances.Value)
	for _, pool := range m.Pools {
		if pool.Exists.Value {
			a.pools[pool.ID] = &pool
		}
	}
	for _, g := range s.TargetGroups {
		if g != nil && a.pools[g.ARN] == nil {
			a.pools[g.ARN] = new(g.Pool())
		}
	}
	if !m.Commands.OK && !m.Commands.Denied { // no step was due, so they were not read
		m.Commands.OK = true
		for _, instance := range m.Instances.Value {
			m.Commands.Online = with(m.Commands.Online, instance.ID)
		}
	}
	a.learnPrefixLists()
	a.learnHealth()
	return a
}

// look is the planners' input as a pass would read it. A target group that nothing has read or made does not exist.
func (a *account) look() balancer.Input {
	a.Members.Snapshot.Pools = nil
	for _, ref := range a.Query().Pools {
		id := ref.Key
		if ref.Role == snapshot.Own {
			if g := a.Snapshot.TargetGroups[ref.Key]; g != nil {
				id = g.ARN
			} else {
				id, a.Snapshot.TargetGroups[ref.Key] = "", nil
			}
		}
		pool := snapshot.Pool{Exists: snapshot.Is(false)}
		if found := a.pools[id]; found != nil {
			pool = *found
		}
		pool.Ref = ref
		pool.Read = time.Time{} // the forecast's clock runs on, and its health with it
		a.Members.Snapshot.Pools = append(a.Members.Snapshot.Pools, pool)
	}
	for id, pool := range a.pools {
		if g := a.Snapshot.TargetGroups.ByARN(id); g != nil {
			g.Targets = pool.Targets
		} else if c := a.Snapshot.Classics[id]; c != nil {
			c.Targets = pool.Targets
		}
	}
	return a.Input
}

// assume answers the reads that a plan needs, and reports whether there were any.
func (a *account) assume(needs balancer.Needs) bool {
	for _, id := range needs.Changes {
		a.Snapshot.InSync[id] = true
	}
	for _, meter := range needs.Traffic {
		a.Snapshot.Traffic[meter] = snapshot.Traffic{Datapoints: 1}
	}
	return len(needs.Changes)+len(needs.Traffic) > 0
}

// editTags sets and removes tags on whatever has this ARN, id or name.
func (a *account) editTags(id string, set map[string]string, remove []string) {
	edit := func(matches bool, tags *map[string]string) {
		if matches {
			*tags = merged(*tags, set)
			maps.DeleteFunc(*tags, func(key, _ string) bool { return slices.Contains(remove, key) })
		}
	}
	for _, b := range a.balancers() {
		edit(b.ARN == id, &b.Tags)
		for i := range b.Listeners {
			edit(b.Listeners[i].ARN == id, &b.Listeners[i].Tags)
		}
	}
	if g := a.Snapshot.TargetGroups.ByARN(id); g != nil {
		edit(true, &g.Tags)
	}
	if c := a.Snapshot.Classics[id]; c != nil {
		edit(true, &c.Tags)
	}
	if pool := a.pools[id]; pool != nil {
		edit(true, &pool.Tags)
	}
	for i, g := range a.Snapshot.SecurityGroups.Value {
		edit(g.ID == id, &a.Snapshot.SecurityGroups.Value[i].Tags)
	}
	for i, instance := range a.Members.Snapshot.Instances.Value {
		edit(instance.ID == id, &a.Members.Snapshot.Instances.Value[i].Tags)
	}
	a.editGroup(id, func(g *snapshot.Group) { edit(true, &g.Tags) })
}

// editGroup edits an Auto Scaling group in both lists that may have it.
func (a *account) editGroup(name string, edit func(*snapshot.Group)) {
	for _, groups := range [][]snapshot.Group{a.Members.Snapshot.Groups.Value, a.Snapshot.Attachments.Value} {
		for i := range groups {
			if groups[i].Name == name {
				edit(&groups[i])
			}
		}
	}
}

// balancers lists the NLBs and ALBs that exist, by name.
func (a *account) balancers() (all []*snapshot.Balancer) {
	for _, name := range slices.Sorted(maps.Keys(a.Snapshot.Balancers)) {
		if b := a.Snapshot.Balancers[name]; b != nil {
			all = append(all, b)
		}
	}
	return all
}

func (a *account) balancer(arn string) *snapshot.Balancer {
	for _, b := range a.Snapshot.Balancers {
		if b != nil && b.ARN == arn {
			return b
		}
	}
	return nil
}

func (a *account) listener(arn string) (*snapshot.Balancer, *snapshot.Listener) {
	for _, b := range a.balancers() {
		if at := slices.IndexFunc(b.Listeners, func(l snapshot.Listener) bool { return l.ARN == arn }); at >= 0 {
			return b, &b.Listeners[at]
		}
	}
	return nil, nil
}

// instance is the one behind a target's id. An address passes from a dead instance to a new one.
func (a *account) instance(targetID string) (found snapshot.Instance) {
	for _, i := range a.Members.Snapshot.Instances.Value {
		if (targetID == i.ID || targetID == i.IPv4 || targetID == i.IPv6) && (found.ID == "" || found.Power == snapshot.NotRunning) {
			found = i
		}
	}
	return found
}

// clone never returns nil.
func clone[K comparable, V any](m map[K]V) map[K]V { return merged(m, nil) }

func merged[K comparable, V any](base, more map[K]V) map[K]V {
	out := make(map[K]V, len(base)+len(more))
	maps.Copy(out, base)
	maps.Copy(out, more)
	return out
}

func cloneValues[V any](m map[string]*V) map[string]*V {
	out := clone(m)
	for key, value := range out {
		if value != nil {
			out[key] = new(*value)
		}
	}
	return out
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

func with[T any](list []T, more ...T) []T { return slices.Concat(list, more) }
