package awsclient

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Targets reads who is in each of a cluster's pools. It comes before Nodes: a
// node that starts to leave in between is then seen leaving, and stays out.
func (c *Client) Targets(ctx context.Context, cat *Catalog, refs []snapshot.PoolRef) ([]snapshot.Pool, []Failure) {
	var f failures
	pools := make([]snapshot.Pool, len(refs))
	var reads []func()
	read := make([]time.Time, len(refs))
	if !cat.tagged {
		reads = append(reads, func() { c.readTags(ctx, cat) })
	}
	for i, ref := range refs {
		if _, exists := cat.classics.found[ref.Key]; exists && ref.Classic {
			reads = append(reads, func() { pools[i].Targets = c.classicTargets(ctx, ref.Key, &f); read[i] = time.Now() })
		} else if g, exists := cat.groups.found[ref.Key]; exists && !ref.Classic {
			reads = append(reads, func() { pools[i].Targets = c.targets(ctx, &g, &f); read[i] = time.Now() })
		}
	}
	fanOut(ctx, reads...)
	for i, ref := range refs {
		pools[i] = cat.pool(ref, pools[i].Targets, &f)
		pools[i].Read = read[i]
	}
	return pools, f.sorted()
}

func (cat *Catalog) pool(ref snapshot.PoolRef, targets snapshot.Known[[]snapshot.Target], f *failures) snapshot.Pool {
	pool := snapshot.Pool{Ref: ref, Targets: targets}
	if ref.Classic {
		b, known := cat.classic(ref.Key, f)
		pool.Exists = snapshot.Known[bool]{Value: b != nil, OK: known}
		if b != nil {
			pool.ID, pool.Name, pool.Tags, pool.InUse = b.Name, b.Name, b.Tags, true
		}
		return pool
	}
	g, known := cat.group(ref.Key, f)
	pool.Exists = snapshot.Known[bool]{Value: g != nil, OK: known}
	if g != nil {
		pool = g.Pool()
		pool.Ref, pool.Targets, pool.Exists.OK = ref, targets, known // without its tags, nothing says whose it is
		if ownPort := cat.groups.found[ref.Key].Port; ref.Role == snapshot.Own && ownPort != g.Port {
			pool.Port, pool.Ref.Port = ownPort, g.Port // it was adopted with its targets on another port
		}
	}
	return pool
}

// NodeQuery says whose states to read.
type NodeQuery struct {
	Nodes spec.Nodes
	// Hooked are the groups known to have the cluster's hooks.
	Hooked []string
	// AllHooks reads their hooks too, and not only the other groups'.
	AllHooks bool
	// Deployment is whose consent the groups should carry. The hooks of one that has lost it are always read.
	Deployment names.Deployment
}

// nodeLook gathers groups and instances from reads that run side by side.
type nodeLook struct {
	failures
	lock                      sync.Mutex
	groups                    map[string]snapshot.Group
	instances                 map[string]snapshot.Instance
	groupsLost, instancesLost bool
	// zoneMayBeDown means that EC2 failed in a way that a call for other zones might not.
	zoneMayBeDown bool
}

// Nodes completes a snapshot with the groups and instances that the selectors and the pools' targets lead to.
func (c *Client) Nodes(ctx context.Context, q NodeQuery, pools []snapshot.Pool) (snapshot.Members, []Failure) {
	l := &nodeLook{groups: map[string]snapshot.Group{}, instances: map[string]snapshot.Instance{}}
	named := slices.Concat(q.Nodes.AutoScalingGroups, q.Hooked)
	together(
		func() { l.addGroups(c.groupsNamed(ctx, named)) },
		func() { l.addGroups(c.groupsTagged(ctx, q.Nodes.AutoScalingGroupTags)) },
		func() { l.addInstances(c.instancesWhere(ctx, "tag:"+snapshot.GroupTag, named)) },
		func() { l.addInstances(c.instancesWhere(ctx, "instance-id", q.Nodes.InstanceIDs)) },
		func() { l.addInstances(c.instancesTagged(ctx, q.Nodes.InstanceTags)) })
	c.followUp(ctx, q, pools, l)
	return snapshot.Members{
		Pools:     pools,
		Groups:    snapshot.Known[[]snapshot.Group]{Value: sortedValues(l.groups), OK: !l.groupsLost},
		Instances: snapshot.Known[[]snapshot.Instance]{Value: sortedValues(l.instances), OK: !l.instancesLost},
	}, l.sorted()
}

// SupplyNodes adds the reads that a plan needs, and has not yet been supplied with. It reports whether there were any.
func (c *Client) SupplyNodes(ctx context.Context, cluster names.Cluster, document string, s *snapshot.Members, needs snapshot.Needs, supplied *snapshot.Needs) (bool, []Failure) {
	var f failures
	var reads []func()
	if len(needs.Unlisted) > 0 && supplied.Unlisted == nil {
		supplied.Unlisted, reads = needs.Unlisted, append(reads, func() {
			instances, err := c.instancesWhere(ctx, "instance-id", needs.Unlisted)
			s.Unlisted = snapshot.Known[[]snapshot.Instance]{Value: instances, OK: f.ok(resource.Instances.All(), err)}
		})
	}
	if len(needs.CommandsOn) > 0 && supplied.CommandsOn == nil {
		supplied.CommandsOn, reads = needs.CommandsOn, append(reads, func() { s.Commands = c.commands(ctx, document, needs.CommandsOn, &f) })
	}
	if needs.VolumeSnapshots && !supplied.VolumeSnapshots {
		supplied.VolumeSnapshots, reads = true, append(reads, func() { s.VolumeSnapshots = c.volumeSnapshots(ctx, cluster, &f) })
	}
	for i, g := range s.Groups.Value {
		if slices.Contains(needs.RefreshesOf, g.Name) && !slices.Contains(supplied.RefreshesOf, g.Name) {
			supplied.RefreshesOf, reads = append(supplied.RefreshesOf, g.Name), append(reads, func() {
				refresh, err := c.latestRefresh(ctx, g.Name)
				s.Groups.Value[i].Refresh = snapshot.Known[snapshot.Refresh]{Value: refresh, OK: f.ok(resource.AutoScalingGroup.Named(g.Name), err)}
			})
		}
	}
	together(reads...)
	return len(reads) > 0, f.sorted()
}

// followUp reads what the first answers point to. For a cluster in good order that is nothing.
func (c *Client) followUp(ctx context.Context, q NodeQuery, pools []snapshot.Pool, l *nodeLook) {
	missing := map[string][]string{} // values, by filter
	var otherGroups []string
	known := map[string]bool{}
	for _, i := range l.instances {
		known[i.ID], known[i.IPv4], known[i.IPv6] = true, true, true
		if _, read := l.groups[i.Tags[snapshot.GroupTag]]; !read {
			otherGroups = append(otherGroups, i.Tags[snapshot.GroupTag])
		}
	}
	want := func(id string) {
		if !known[id] && !l.instancesLost {
			missing[filterFor(id)] = append(missing[filterFor(id)], id)
		}
	}
	var reads []func()
	for _, g := range l.groups {
		for id := range g.Members {
			want(id)
		}
		reads = append(reads, func() { l.addGroups([]snapshot.Group{c.withHooks(ctx, q, g, &l.failures)}, nil) })
	}
	if groups := sortedValues(l.groups); l.zoneMayBeDown {
		reads = append(reads, func() { l.addInstances(c.instancesByZone(ctx, groups), nil) })
	}
	for _, pool := range pools {
		for _, t := range pool.Targets.Value {
			if t.Health != snapshot.Draining && pool.Ref.Role == snapshot.Own {
				want(t.ID)
			}
		}
	}
	for filter, values := range missing {
		reads = append(reads, func() { l.addInstances(c.instancesWhere(ctx, filter, values)) })
	}
	together(append(reads, func() { l.addGroups(c.groupsNamed(ctx, otherGroups)) })...)
}

// withHooks reads a group's hooks where they matter, since that costs a call.
func (c *Client) withHooks(ctx context.Context, q NodeQuery, g snapshot.Group, f *failures) snapshot.Group {
	if q.AllHooks || !slices.Contains(q.Hooked, g.Name) || !q.Deployment.Allowed(g.Tags) {
		hooks, err := c.hooks(ctx, g.Name)
		g.Hooks = snapshot.Known[[]snapshot.Hook]{Value: hooks, OK: f.ok(resource.AutoScalingGroup.Named(g.Name), err)}
	}
	return g
}

func (l *nodeLook) addGroups(groups []snapshot.Group, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.groupsLost = !l.ok(resource.AutoScalingGroups.All(), err) || l.groupsLost
	for _, g := range groups {
		l.groups[g.Name] = g
	}
}

func (l *nodeLook) addInstances(instances []snapshot.Instance, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.instancesLost = !l.ok(resource.Instances.All(), err) || l.instancesLost
	l.zoneMayBeDown = l.zoneMayBeDown || err != nil && !Refused(err) && !Throttled(err)
	for _, i := range instances {
		l.instances[i.ID] = i
	}
}

// Fleet reads every group and instance that has been offered to a deployment, by its consent tag.
func (c *Client) Fleet(ctx context.Context, consent map[string]string) ([]snapshot.Group, []snapshot.Instance, error) {
	groups, err := c.groupsTagged(ctx, consent)
	if err != nil {
		return nil, nil, err
	}
	members, err := c.instancesWhere(ctx, "tag:"+snapshot.GroupTag, convert(groups, func(g snapshot.Group) string { return g.Name }))
	if err != nil {
		return nil, nil, err
	}
	lone, err := c.instancesTagged(ctx, consent)
	return groups, append(members, lone...), err
}

// Whereabouts reads an instance and its group, with its hooks if the group is wanted. Either may be missing.
func (c *Client) Whereabouts(ctx context.Context, id, group string, wanted func(snapshot.Group) bool) (i snapshot.Instance, g snapshot.Group, err error) {
	instances, err := c.instancesWhere(ctx, "instance-id", []string{id})
	if err != nil {
		return i, g, err
	}
	if len(instances) > 0 {
		i = instances[0]
	}
	if group == "" {
		group = i.Tags[snapshot.GroupTag]
	}
	groups, err := c.groupsNamed(ctx, []string{group})
	if err != nil || len(groups) == 0 || !wanted(groups[0]) {
		return i, g, err
	}
	g = groups[0]
	hooks, err := c.hooks(ctx, group)
	g.Hooks = snapshot.Is(hooks)
	return i, g, err
}
