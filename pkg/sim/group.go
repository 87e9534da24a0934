package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Group describes an Auto Scaling group to add, or one that exists.
type Group struct {
	Name string
	Tags Tags
	// Size is the desired capacity. Max is 100 unless given.
	Size, Max int
	// Zones, or else Subnets, say where it launches. Default: the three private subnets.
	Zones, Subnets []string
	// Node is what each launch runs. IPs are the addresses of its next launches, in order.
	Node Node
	IPs  []string
	// TemplateVersion is the version of its launch template that it uses: a number or $Latest. Default: 1.
	TemplateVersion string
	// MixedInstances means that it names the template within a mixed instances policy.
	MixedInstances bool
	// ELBHealth is health check type ELB: a node that an attached balancer finds unhealthy after Grace is replaced.
	ELBHealth bool
	Grace     time.Duration
	// WarmPool is how many stopped instances it keeps ready. With Reuse, scaling in returns nodes there.
	WarmPool int
	Reuse    bool
	Hooks    []Hook
	// Retain is the lifecycle policy TerminateHookAbandon=retain: an instance whose
	// terminate hook is abandoned goes on running, in Terminating:Retained.
	Retain bool
	// TargetGroups (ARNs) and Classics (names) are attached to it.
	TargetGroups, Classics []string
}

type group struct {
	Group
	arn       string
	subnets   []*subnet
	versions  []Node      // of its launch template
	members   []*instance // oldest first, with those that have only just left
	refresh   *refresh    // the one under way
	refreshes []*refresh
	surge     int // how many instances a launch-first refresh wants beyond the desired capacity
	// unhealthy are the instances that wait in service for their successors: see replaceUnhealthy.
	unhealthy []*instance
	retrying  bool
	// addingSuspended means that its process AddToLoadBalancer is suspended.
	addingSuspended bool
}

// AddGroup adds a group whose first Size nodes are already in service and
// booted, and returns their ids. For a first boot, add it empty and Scale it.
func (w *World) AddGroup(spec Group) []string {
	defer w.lock()()
	if w.groups.get(spec.Name) != nil {
		panic("sim: group " + spec.Name + " already exists")
	}
	g := &group{Group: spec.clone(), subnets: each(spec.Subnets, w.subnets.must)}
	g.arn = arn("autoscaling", "autoScalingGroup:"+w.serial(g.Name).uuid()+":autoScalingGroupName/"+g.Name)
	g.Max, g.TemplateVersion, g.versions = cmp.Or(g.Max, 100), cmp.Or(g.TemplateVersion, "1"), []Node{g.Node.clone()}
	if len(g.subnets) == 0 {
		if len(g.Zones) == 0 {
			g.Zones = []string{ZoneA, ZoneB, ZoneC}
		}
		g.subnets = each(g.Zones, func(zone string) *subnet { return w.subnetFor("", zone) })
	}
	g.Subnets, g.Zones = each(g.subnets, subnetFields["subnet-id"]), distinct(each(g.subnets, subnetFields["availability-zone"]))
	w.groups.put(g.Name, g)
	var ids []string
	for range g.Size {
		i := w.newMember(g)
		w.setState(i, running)
		i.hasVolume = true
		w.finishBoot(i)
		w.enterService(i)
		ids = append(ids, i.id)
	}
	w.resize(g)
	return ids
}

func (g Group) clone() Group {
	g.Tags, g.Node, g.Hooks = g.Tags.with(nil), g.Node.clone(), slices.Clone(g.Hooks)
	for _, list := range []*[]string{&g.Zones, &g.Subnets, &g.IPs, &g.TargetGroups, &g.Classics} {
		*list = slices.Clone(*list)
	}
	return g
}

func (w *World) newMember(g *group) *instance {
	staying := where(g.active(), func(i *instance) bool { return !oneOf(i, g.beingReplaced()...) && !oneOf(i, g.unhealthy...) })
	emptiest := slices.MinFunc(w.launchSubnets(g), func(a, b *subnet) int { return inZone(staying, a.Zone) - inZone(staying, b.Zone) })
	var ip string
	if len(g.IPs) > 0 {
		ip, g.IPs = g.IPs[0], g.IPs[1:]
	}
	node, version := g.nextLaunch()
	i := w.newInstance(g.Name, node, emptiest, ip)
	i.group, i.version, i.node.Tags[groupNameTag] = g, version, g.Name
	g.members, w.launchedBy[g.Name] = append(g.members, i), append(w.launchedBy[g.Name], i)
	return i
}

const groupNameTag = "aws:autoscaling:groupName"

func inZone(list []*instance, zone string) int {
	return len(where(list, func(i *instance) bool { return i.subnet.Zone == zone }))
}

func (g *group) in(prefixes ...string) []*instance {
	return where(g.members, func(i *instance) bool { return i.is(prefixes...) })
}

// is says whether the lifecycle state starts with one of the prefixes.
func (i *instance) is(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(i.lifecycle.latest(), p) })
}

// activeStates count towards the desired capacity.
var activeStates = []string{"Pending", inService, "ReplacingRootVolume", "RootVolumeReplaced"}

func (g *group) active() []*instance { return g.in(activeStates...) }

func (g *group) terminating() []*instance {
	return where(g.members, func(i *instance) bool { return i.is("Terminating") && !i.is(retained) })
}

func (g *group) wanted() int { return g.Size + g.surge + len(g.unhealthy) }

// resize launches and retires until the group is on its way to the size it wants.
func (w *World) resize(g *group) {
	if !g.refreshing() {
		// A refresh that has stopped leaves its extra launches to finish, and makes no more.
		g.surge = min(g.surge, len(g.in("Pending")))
	}
	w.endUnhealthy(g)
	for len(g.active()) < g.wanted() {
		if !w.set.Facts.ReplacesAtMaxSize && len(g.active())+len(g.terminating()) >= max(g.Max, g.wanted()) || !w.canLaunch(g) {
			break
		}
		if warm := g.in("Warmed:Stopped"); len(warm) > 0 {
			w.launch(warm[0], warmPool)
		} else {
			w.launch(w.newMember(g), fromEC2)
		}
	}
	for active := g.active(); len(active) > g.wanted(); active = g.active() {
		w.takeOutOfService(slices.MaxFunc(active, func(a, b *instance) int { return inZone(active, a.subnet.Zone) - inZone(active, b.subnet.Zone) }), g.Reuse)
	}
	for len(g.in("Warmed:")) < g.WarmPool && w.canLaunch(g) {
		w.launchIntoWarmPool(w.newMember(g))
	}
	w.advanceRefresh(g)
}

// canLaunch is false while something attached has been deleted, or all of the group's zones are out.
func (w *World) canLaunch(g *group) bool {
	var cause string
	switch {
	case len(w.attached(g)) < len(g.TargetGroups)+len(g.Classics):
		cause = "an attached load balancer or target group does not exist"
	case len(w.launchSubnets(g)) == 0:
		cause = "none of its zones is available"
	default:
		return true
	}
	if !g.retrying {
		g.retrying = true
		w.note("group", g.Name, "launch failed: %s", cause)
		w.after(w.draw(w.set.Timings.Notice, g.Name), func() {
			g.retrying = false
			w.resize(g)
		})
	}
	return false
}

// Scale sets a group's desired capacity.
func (w *World) Scale(name string, size int) {
	defer w.lock()()
	g := w.groups.must(name)
	g.Size, g.Max = size, max(g.Max, size)
	w.note("group", name, "desired capacity %d", size)
	w.resize(g)
}

// DeleteGroup force-deletes a group: its instances are terminated, and no hook fires.
func (w *World) DeleteGroup(name string) {
	defer w.lock()()
	g := w.groups.must(name)
	g.Size, g.WarmPool, g.surge, g.refresh, g.unhealthy = 0, 0, 0, nil, nil
	for _, i := range where(g.members, func(i *instance) bool { return i.lifecycle.latest() != "" }) {
		w.deregisterMember(i)
		w.setLifecycle(i, "")
		w.powerOff(i, terminated)
	}
	w.groups.remove(name)
	w.note("group", name, "deleted")
}

// changeMember changes a member, if it is in one of the states in which AWS would accept the request.
func (w *World) changeMember(id string, from []string, change func(*instance)) bool {
	defer w.lock()()
	i := w.instances.must(id)
	if !i.is(from...) {
		return false
	}
	change(i)
	w.resize(i.group)
	return true
}

// Replace terminates an instance through its group, which launches another unless it was retained.
// Like the four methods below, it returns false if the instance's state does not allow that.
func (w *World) Replace(id string) bool {
	return w.changeMember(id, activeStates, func(i *instance) { w.takeOutOfService(i, false) }) || w.changeMember(id, []string{retained}, w.terminateRetained)
}

// Retire scales a group in by this instance.
func (w *World) Retire(id string) bool {
	return w.changeMember(id, activeStates, func(i *instance) {
		i.group.Size = max(0, i.group.Size-1)
		w.takeOutOfService(i, i.group.Reuse)
	})
}

// Standby puts an instance in Standby and lowers the desired capacity. No hook fires.
func (w *World) Standby(id string) bool { return w.leaveWithoutHook(id, "EnteringStandby", "Standby") }

// Detach leaves an instance running outside its group and lowers the desired capacity. No hook fires.
func (w *World) Detach(id string) bool { return w.leaveWithoutHook(id, "Detaching", "") }

// Resume takes an instance out of Standby. No hook fires.
func (w *World) Resume(id string) bool {
	return w.changeMember(id, []string{"Standby"}, func(i *instance) {
		i.group.Size++
		w.setLifecycle(i, "Pending")
		w.afterStep(i, 0, func() { w.enterServiceIfRunning(i) })
	})
}

func (w *World) leaveWithoutHook(id, through, end string) bool {
	return w.changeMember(id, []string{inService}, func(i *instance) {
		i.group.Size = max(0, i.group.Size-1)
		w.setLifecycle(i, through)
		w.afterStep(i, w.deregisterMember(i), func() {
			if w.setLifecycle(i, end); end == "" {
				delete(i.node.Tags, groupNameTag)
			}
			w.resize(i.group)
		})
	})
}
