package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Etcd is the true state of the etcd cluster that some nodes run.
type Etcd struct {
	Members      []EtcdMember
	Quorum       bool
	QuorumLosses []QuorumLoss
	Evictions    []Eviction
	// RefusedJoins counts the attempts to add a member that etcd refused.
	RefusedJoins int
}

// QuorumLoss is a moment at which etcd lost its quorum, and the instance whose member was the last to go.
type QuorumLoss struct {
	At       time.Time
	Instance string
}

// EtcdMember is one member. It stays in the list when its instance has gone, until it is removed.
type EtcdMember struct {
	Instance, Address string
	Learner, Up       bool
	// DiskLost says that its instance has since had a new root volume.
	DiskLost bool
}

// Eviction is the removal of a member. Instance is as it was at that moment.
type Eviction struct {
	At       time.Time
	Instance Instance
	// Up says that the member was running. DiskLost says that its instance has since had a new root volume.
	Up, DiskLost bool
}

type etcdCluster struct {
	name    string
	members []*etcdMember
	nodes   []*instance
	past    Etcd
}

type etcdMember struct {
	instance          *instance
	address           netip.Addr
	learner, diskLost bool
}

// etcdNode is an instance's part in an etcd cluster.
type etcdNode struct {
	cluster *etcdCluster
	// member is the one whose data is on the disk. It may have been removed from the cluster since.
	member  *etcdMember
	joining bool
	// apiStopped is what the step leave does. It also keeps a node that has no member from joining.
	apiStopped bool
}

// Etcd returns the cluster that nodes name in Node.Etcd. It is empty until one of them exists.
func (w *World) Etcd(name string) Etcd {
	defer w.lock()()
	c := cmp.Or(w.etcds.get(name), &etcdCluster{})
	view := c.past
	view.QuorumLosses, view.Evictions = slices.Clip(view.QuorumLosses), slices.Clip(view.Evictions)
	view.Members = each(c.members, func(m *etcdMember) EtcdMember {
		return EtcdMember{Instance: m.instance.id, Address: m.address.String(), Learner: m.learner, Up: m.up(), DiskLost: m.diskLost}
	})
	return view
}

// RemoveEtcdMember removes an instance's member by hand, and says whether etcd did so.
func (w *World) RemoveEtcdMember(name, instanceID string) bool {
	defer w.lock()()
	c := w.etcds.must(name)
	at := slices.IndexFunc(c.members, func(m *etcdMember) bool { return m.instance.id == instanceID })
	return at >= 0 && w.removeMember(c, c.members[at])
}

// RestoreEtcd is an operator's recovery from a lost quorum: a new cluster of the members that are up. The other nodes must join again.
func (w *World) RestoreEtcd(name string) {
	defer w.lock()()
	c := w.etcds.must(name)
	for _, m := range c.members {
		if m.learner = false; !m.up() && !m.diskLost {
			m.instance.etcd.member, m.instance.etcd.apiStopped = nil, false
		}
	}
	c.members = where(c.members, (*etcdMember).up)
	w.note("etcd", name, "restored by hand")
	w.assessQuorum(c)
}

// peerAddress is where the instance's member listens. A second interface is in the carrier-grade range, as a VPC's secondary CIDR often is.
func (i *instance) peerAddress() netip.Addr {
	if !i.node.EtcdOnSecondInterface {
		return i.ip
	}
	primary := i.ip.As4()
	return netip.AddrFrom4([4]byte{100, 64, primary[2], primary[3]})
}

func (m *etcdMember) up() bool { return !m.diskLost && m.instance.booted && !m.instance.node.Sick }

// majorityUp says whether most of the voting members are up, leaving one out.
func (c *etcdCluster) majorityUp(but *etcdMember) bool {
	voters := where(c.members, func(m *etcdMember) bool { return m != but && !m.learner })
	return len(where(voters, (*etcdMember).up)) > len(voters)/2
}

func (c *etcdCluster) memberAt(addresses []string) *etcdMember {
	for _, m := range c.members {
		if slices.Contains(addresses, m.address.String()) {
			return m
		}
	}
	return nil
}

// startedAPI says whether the node has an API server. One does not start on a learner, which answers no read through the quorum.
func (e etcdNode) startedAPI() bool {
	return e.cluster == nil || e.member != nil && !e.apiStopped && (!e.member.learner || e.member.instance.node.StaysLearner)
}

// cutOff says that the node's API server, which uses the local member alone, can't read or write.
func (e etcdNode) cutOff() bool {
	return e.cluster != nil && (!e.cluster.past.Quorum || !slices.Contains(e.cluster.members, e.member))
}

// assessEtcd follows a change to an instance.
func (w *World) assessEtcd(i *instance) {
	if i.node.Etcd == "" {
		return
	}
	if i.etcd.cluster == nil {
		if w.etcds.get(i.node.Etcd) == nil {
			w.etcds.put(i.node.Etcd, &etcdCluster{name: i.node.Etcd})
		}
		i.etcd.cluster = w.etcds.get(i.node.Etcd)
		i.etcd.cluster.nodes = append(i.etcd.cluster.nodes, i)
	}
	if i.is("ReplacingRootVolume:Proceed") && !i.booted && i.etcd.member != nil {
		i.etcd.member.diskLost, i.etcd.member, i.etcd.apiStopped = true, nil, false
	}
	// The user data of a node that starts again resets it, if its member has been removed.
	if !i.booted && !slices.Contains(i.etcd.cluster.members, i.etcd.member) {
		i.etcd.member, i.etcd.apiStopped = nil, false
	}
	c := i.etcd.cluster
	if c.past.Quorum && !c.majorityUp(nil) {
		c.past.QuorumLosses = append(c.past.QuorumLosses, QuorumLoss{w.now, i.id})
		w.note("etcd", c.name, "quorum lost")
	}
	w.assessQuorum(c)
	if !i.etcd.joining {
		w.joinEtcd(i)
	}
}

// joinEtcd is user data that tries to join until it can. In a warm pool it waits.
func (w *World) joinEtcd(i *instance) {
	c := i.etcd.cluster
	if i.etcd.joining = false; i.etcd.member != nil || !i.booted || i.node.Sick || i.etcd.apiStopped {
		return
	}
	// etcd adds nobody beside a voter that is down, a learner, or a member with the same peer URL.
	blocked := slices.ContainsFunc(c.members, func(m *etcdMember) bool { return !m.up() || m.learner || m.address == i.peerAddress() })
	if blocked || i.is("Warmed:") {
		if blocked {
			c.past.RefusedJoins++
		}
		i.etcd.joining = true
		w.after(w.seconds(15), func() { w.joinEtcd(i) })
		return
	}
	// A node that is added to the world ready-made has long since joined.
	m := &etcdMember{instance: i, address: i.peerAddress(), learner: len(c.members) > 0 && w.now.After(i.launched)}
	i.etcd.member, c.members = m, append(c.members, m)
	w.note("etcd", c.name, "%s joined", i.id)
	if m.learner {
		w.promote(c, m)
	}
	w.assessQuorum(c)
}

func (w *World) promote(c *etcdCluster, m *etcdMember) {
	w.after(w.draw(w.set.Timings.Promote, m.instance.id), func() {
		switch {
		case !slices.Contains(c.members, m):
		case m.up() && c.past.Quorum && !m.instance.node.StaysLearner:
			m.learner = false
			w.assessQuorum(c)
		default:
			w.promote(c, m)
		}
	})
}

// removeMember refuses what etcd does: any change without a quorum, and the loss of a voter that the quorum needs.
func (w *World) removeMember(c *etcdCluster, m *etcdMember) bool {
	if !c.past.Quorum || !c.majorityUp(m) {
		return false
	}
	c.members = without(c.members, m)
	c.past.Evictions = append(c.past.Evictions, Eviction{At: w.now, Instance: m.instance.view(), Up: m.up(), DiskLost: m.diskLost})
	w.note("etcd", c.name, "the member of %s was removed", m.instance.id)
	w.assessQuorum(c)
	return true
}

func (w *World) assessQuorum(c *etcdCluster) {
	c.past.Quorum = c.majorityUp(nil)
	c.nodes = where(c.nodes, func(i *instance) bool { return i.state.latest() != terminated })
	for _, i := range c.nodes {
		w.updateTargetsOf(i)
	}
}
