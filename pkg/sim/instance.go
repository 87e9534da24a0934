package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// EC2's states.
const (
	pending      = "pending"
	running      = "running"
	stopping     = "stopping"
	stopped      = "stopped"
	shuttingDown = "shutting-down"
	terminated   = "terminated"
)

// Node is what runs on an instance. The zero value boots in about a minute and serves every port.
type Node struct {
	Tags           Tags
	SecurityGroups []string // default: the VPC's NodeSecurityGroup
	// ReadyTag is a tag key that the node puts on itself once it has booted.
	ReadyTag string
	NoIPv6   bool // no primary IPv6 address

	// NeedsVolume is for a group that has one data volume for each unit of its size, as kOps has for etcd.
	// The node starts to boot only once one is free, so a successor waits until the old node has terminated.
	NeedsVolume bool

	Boot  time.Duration
	Ports []int32  // default: all
	Paths []string // those that answer 200; others give 404. Default: /readyz, /livez, /healthz

	Sick         bool // refuses connections; in a group's template, it is a bad image
	Unready      bool // serves, but answers HTTP checks with 500, as in a graceful shutdown
	Unauthorized bool // answers HTTP checks with 401

	// Etcd names the etcd cluster that it joins when it boots, and that its API server needs. The first node starts it.
	Etcd                  string
	StaysLearner          bool // its member never gets a vote, and its API server uses the others
	EtcdOnSecondInterface bool
	Agent                 Agent
}

func (n Node) clone() Node {
	n.Tags, n.SecurityGroups, n.Ports, n.Paths = n.Tags.with(nil), slices.Clone(n.SecurityGroups), slices.Clone(n.Ports), slices.Clone(n.Paths)
	return n
}

// Instance describes a lone instance to add, or any that exists. Adding reads Node, Zone, Subnet and IP.
type Instance struct {
	Node
	ID, Zone, Subnet, IP, IPv6 string
	// State is EC2's. Lifecycle is its Group's word, such as Terminating:Wait.
	State, Group, Lifecycle string
	// TemplateVersion is the version of its group's launch template that it runs.
	TemplateVersion int
	// Serving says that it runs, has booted and is not sick.
	Serving bool
	// SpotNotice is when it got one.
	Launched, SpotNotice time.Time
}

type instance struct {
	id                   string
	node                 Node
	subnet               *subnet
	ip, ipv6             netip.Addr
	state                history[string]
	launched, spotNotice time.Time
	booted               bool
	boots                int
	etcd                 etcdNode
	hasVolume            bool

	group     *group
	version   int             // of the group's launch template
	lifecycle history[string] // empty outside the group
	// generation counts lifecycle changes, so that a step planned before one is dropped.
	generation int
	waits      []*lifecycleAction
	// proceed is the group's next step, once no hook waits.
	proceed func(abandoned bool)
}

// AddInstance adds a running, booted instance outside any group, and returns its id.
func (w *World) AddInstance(spec Instance) string {
	defer w.lock()()
	i := w.newInstance("", spec.Node, w.subnetFor(spec.Subnet, cmp.Or(spec.Zone, ZoneA)), spec.IP)
	w.setState(i, running)
	w.finishBoot(i)
	return i.id
}

func (w *World) subnetFor(id, zone string) *subnet {
	if id != "" {
		return w.subnets.must(id)
	}
	if at := slices.Index([]string{ZoneA, ZoneB, ZoneC}, zone); at >= 0 {
		return w.subnets.must(w.VPC.Private[at])
	}
	for _, s := range w.subnets.values {
		if s.Zone == zone {
			return s
		}
	}
	panic("sim: no subnet in zone " + zone)
}

func (w *World) newInstance(series string, n Node, s *subnet, ip string) *instance {
	i := &instance{id: w.newID("i", series), node: n.clone(), subnet: s, launched: w.now}
	switch {
	case ip != "":
		i.ip = netip.MustParseAddr(ip)
	case len(s.freed) > 0:
		i.ip, s.freed = s.freed[0], s.freed[1:]
	default:
		i.ip = s.allocate()
	}
	w.byAddress[i.ip] = i
	if !n.NoIPv6 && s.v6.IsValid() {
		i.ipv6 = s.sixFor(i.ip)
		w.byAddress[i.ipv6] = i
	}
	if len(n.SecurityGroups) == 0 {
		i.node.SecurityGroups = []string{w.vpcs.get(s.VPC).NodeSecurityGroup}
	}
	w.instances.put(i.id, i)
	return i
}

func (i *instance) arn() string { return arn("ec2", "instance/"+i.id) }

func (i *instance) alive() bool { return oneOf(i.state.latest(), pending, running) }

func (i *instance) serves(port int32) bool {
	return i.booted && !i.node.Sick && i.etcd.startedAPI() && (i.node.Ports == nil || slices.Contains(i.node.Ports, port))
}

func (w *World) setState(i *instance, state string) {
	i.state.set(w.now, state)
	i.booted = false
	i.boots++
	w.note("instance", i.id, "%s", state)
	w.emit("aws.ec2", "EC2 Instance State-change Notification", map[string]any{"instance-id": i.id, "state": state}, i.arn())
	w.updateInstanceHealth(i)
}

// unlessStateChanges runs f after d, unless the instance has changed state or rebooted by then.
func (w *World) unlessStateChanges(i *instance, d time.Duration, f func()) {
	boots := i.boots
	w.after(d, func() {
		if i.boots == boots {
			f()
		}
	})
}

// powerOn returns how long the instance will be pending.
func (w *World) powerOn(i *instance) time.Duration {
	i.launched = w.now
	w.setState(i, pending)
	delay := w.draw(w.set.Timings.Launch, i.id)
	w.unlessStateChanges(i, delay, func() {
		w.setState(i, running)
		w.boot(i)
	})
	return delay
}

func (w *World) boot(i *instance) {
	if i.node.NeedsVolume && !i.hasVolume && i.group != nil && i.group.freeVolumes() <= 0 {
		w.unlessStateChanges(i, w.seconds(10), func() { w.boot(i) })
		return
	}
	i.hasVolume = !i.is("Warmed:")
	w.unlessStateChanges(i, cmp.Or(i.node.Boot, w.draw(w.set.Timings.Boot, i.id)), func() { w.finishBoot(i) })
}

func (g *group) freeVolumes() int {
	return g.Size - len(where(g.members, func(i *instance) bool { return i.hasVolume && i.state.latest() != terminated }))
}

func (w *World) finishBoot(i *instance) {
	i.booted = true
	if i.node.ReadyTag != "" {
		i.node.Tags[i.node.ReadyTag] = "true"
	}
	w.note("instance", i.id, "booted")
	w.updateInstanceHealth(i)
}

// powerOff takes the instance to stopped or terminated, and returns how long that takes.
func (w *World) powerOff(i *instance, end string) time.Duration {
	through, delay := shuttingDown, w.draw(w.set.Timings.Shutdown, i.id)
	if end == stopped {
		through = stopping
	}
	if oneOf(i.state.latest(), shuttingDown, terminated, through, end) {
		return 0
	}
	w.setState(i, through)
	w.unlessStateChanges(i, delay, func() {
		w.setState(i, end)
		if end == terminated {
			w.releaseAddress(i)
		}
	})
	return delay
}

func (w *World) releaseAddress(i *instance) {
	if w.byAddress[i.ip] == i {
		delete(w.byAddress, i.ip)
		delete(w.byAddress, i.ipv6)
	}
	if w.set.Facts.ReusesAddresses {
		i.subnet.freed = append(i.subnet.freed, i.ip)
	}
	w.after(w.draw(w.set.Timings.Forget, i.id), func() {
		for _, t := range w.targetsByID[i.id] {
			if t.registered() && (w.set.Facts.ForgetsTerminated || t.pool.classic) {
				w.unlist(t)
			}
		}
	})
}

// Terminate terminates an instance through EC2, so that no hook holds it.
func (w *World) Terminate(id string) { w.kill(id, terminated) }

// Stop stops an instance. A group will take it for unhealthy and replace it.
func (w *World) Stop(id string) { w.kill(id, stopped) }

func (w *World) kill(id, end string) {
	defer w.lock()()
	i := w.instances.must(id)
	w.powerOff(i, end)
	w.noticeDeath(i)
}

// Start starts an instance, if it is stopped.
func (w *World) Start(id string) {
	defer w.lock()()
	if i := w.instances.must(id); i.state.latest() == stopped {
		w.powerOn(i)
	}
}

// Interrupt sends a Spot notice, and reclaims the instance two minutes later.
func (w *World) Interrupt(id string) {
	defer w.lock()()
	i := w.instances.must(id)
	i.spotNotice = w.now
	w.note("instance", id, "Spot notice")
	w.emit("aws.ec2", "EC2 Spot Instance Interruption Warning", map[string]any{"instance-id": id, "instance-action": "terminate"}, i.arn())
	w.after(w.draw(w.set.Timings.Spot, id), func() {
		w.powerOff(i, terminated)
		w.noticeDeath(i)
	})
}

// SetNode changes what runs on an instance, or its tags. The change must not call the world.
func (w *World) SetNode(id string, change func(*Node)) {
	defer w.lock()()
	i := w.instances.must(id)
	change(&i.node)
	i.node = i.node.clone()
	w.note("instance", id, "changed: sick %t, unready %t, unauthorized %t", i.node.Sick, i.node.Unready, i.node.Unauthorized)
	w.updateInstanceHealth(i)
}
