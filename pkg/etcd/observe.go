package etcd

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

const (
	// mostTerminated keeps what is stored small while a group launches and loses nodes around an etcd that can evict nobody.
	mostTerminated = 20
	// joinWithin is how long a new node may take to join etcd before a member is suspected of blocking it.
	joinWithin = 10 * time.Minute
)

// Observe moves what is known of the members on, by what the look shows. It leaves before as it is.
func Observe(r *roster.Roster, before Members) Cluster {
	c := Cluster{Roster: r, Members: Members{ByNode: map[string]Member{}, Unknown: before.Unknown, Alarms: before.Alarms}}
	if !r.Spec.Nodes.Steps.On() {
		return Cluster{Roster: r}
	}
	maps.Copy(c.ByNode, before.ByNode)
	for _, n := range r.Nodes {
		c.noteAddresses(n)
	}
	shown := map[string]State{}
	for id := range c.ByNode {
		shown[id] = c.stateShownBySteps(id)
	}
	c.report = c.Snapshot.Commands.Value.LastReport(func(id string) bool { return shown[id] == Voting })
	var terminated, stranded []string
	wholeClusterEnded := r.Size == 0 && r.Complete && !slices.ContainsFunc(r.Nodes, func(n roster.Node) bool { return n.Power != snapshot.NotRunning })
	for _, id := range slices.Sorted(maps.Keys(c.ByNode)) {
		m := c.ByNode[id]
		if m.State = shown[id]; m.State == Voting && c.ByNode[id].State != Voting {
			m.Addresses = c.withoutSpareAddresses(id)
		}
		if state, listed := c.Group(m.Group).Members[id]; state == "Detaching" || !listed && c.Complete && !c.instance(id).Terminated {
			m.Group = "" // it was detached, so the group no longer says whether it lives
		}
		switch {
		case m.State == NoEtcd && (c.Instance(id).ID == "" && r.Complete || c.Instance(id).Terminated), (!c.MayHaveMember(id) || len(m.Addresses) == 0) && m.MayExist() && c.terminated(id):
			m.State = Evicted // there is nothing to evict, or no address to find it by, and the ledger may forget it
		case m.State == Evicted && c.terminated(id) && c.isStillListed(m):
			m.State = Unchecked // it joined again between its eviction and its end
		case !m.MayExist():
		case wholeClusterEnded:
			m.State = Spared
		case c.inWarmPool(id) && c.Instance(id).Power == snapshot.NotRunning && !c.terminated(id):
			// Its hook ended before its eviction. Fairlead evicts no stopped instance, so it reports the member.
			if m.State == Voting {
				stranded = append(stranded, m.Addresses[0])
			}
			m.State = Spared
		case c.terminated(id):
			terminated = append(terminated, id)
		}
		c.ByNode[id] = m
	}
	c.spareNewest(terminated)
	if c.Unknown = c.unknownMembers(stranded); !c.report.At.IsZero() {
		c.Alarms = c.report.Alarms
	}
	return c
}

// isStillListed reports whether the latest report has a member at an address that was the node's, and is no other's now.
func (c Cluster) isStillListed(m Member) bool {
	_, held := c.holderOf(m.Addresses...)
	return !held && c.reportLists(m)
}

// noteAddresses starts a member as soon as its node has an address. It leaves out a warm pool, and what a selector that matches too much has caught.
func (c Cluster) noteAddresses(n roster.Node) {
	m, addresses := c.ByNode[n.ID], n.Addresses()
	switch {
	case len(addresses) == 0, n.Terminated, m.State == Voting, m.State == NoEtcd:
	case m.State == Spared && n.Staying() && n.Power == snapshot.Running:
		c.ByNode[n.ID] = Returned(n, c.Now)
	case !m.IsZero():
		m.Addresses, m.Group = addresses, n.Group
		c.ByNode[n.ID] = m
	case !c.TooMany && (n.Lifecycle.InCapacity() || n.Lifecycle.Terminating() || n.Lifecycle.ReplacingRootVolume() || n.InAPI(snapshot.Healthy)):
		c.ByNode[n.ID] = Member{Addresses: addresses, Since: c.Now, Group: n.Group}
	}
}

func (c Cluster) stateShownBySteps(id string) State {
	m := c.ByNode[id]
	if !m.MayExist() || len(c.Snapshot.Commands.Value) == 0 {
		return m.State
	}
	evicted := func(state steps.State) bool { return c.progress(eviction(id, state)).Done }
	switch check := c.progress(joinCheck(id)); {
	// A node that never passed its check may have joined just after the eviction at its hook.
	case evicted(steps.Terminated), evicted(steps.Replaced), m.State == Voting && evicted(steps.Drained):
		return Evicted
	case m.State == Voting:
	case check.Done && check.NoEtcd:
		return NoEtcd
	case check.Done:
		return Voting
	case len(check.Setbacks) > 0:
		return NotVoting
	}
	return m.State
}

// withoutSpareAddresses leaves a voter its primary addresses and the one that etcd knows it by. The rest may be pods', which come and go.
func (c Cluster) withoutSpareAddresses(id string) []string {
	listed, spare := c.progress(joinCheck(id)).Members, c.Instance(id).OtherAddresses
	return slices.DeleteFunc(slices.Clone(c.ByNode[id].Addresses), func(a string) bool {
		return len(listed) > 0 && slices.Contains(spare, a) && !slices.Contains(listed, a)
	})
}

// spareNewest stops tracking all but the oldest mostTerminated dead nodes: those after them could not join while their members stayed.
func (c Cluster) spareNewest(terminated []string) {
	slices.SortStableFunc(terminated, func(a, b string) int { return c.ByNode[a].Since.Compare(c.ByNode[b].Since) })
	for _, id := range terminated[min(len(terminated), mostTerminated):] {
		m := c.ByNode[id]
		m.State = Spared
		c.ByNode[id] = m
	}
}

// unknownMembers goes by the latest list that a script has printed, or else by what was known before.
func (c Cluster) unknownMembers(stranded []string) []string {
	listed := c.report.Members
	if c.report.At.IsZero() || !c.Complete {
		listed = c.Unknown
	}
	unknown := slices.DeleteFunc(slices.Concat(listed, stranded), func(address string) bool {
		if holder, held := c.holderOf(address); held {
			return !c.failsToJoin(holder.ID) && !c.stoppedOutside(holder)
		}
		for _, m := range c.ByNode {
			if m.State != Spared && slices.Contains(m.Addresses, address) {
				return true
			}
		}
		return false
	})
	slices.Sort(unknown)
	if unknown = slices.Compact(unknown); len(unknown) == 0 {
		return nil
	}
	return unknown[:min(len(unknown), mostTerminated)]
}

// stoppedOutside reports whether an instance is stopped and no longer a node, as once it has been detached. No group will end it, so its member stays.
func (c Cluster) stoppedOutside(instance snapshot.Instance) bool {
	_, isNode := c.Find(instance.ID)
	return instance.Stopped && !isNode && c.Complete
}

// failsToJoin reports whether a node is long overdue to join etcd. A member at its address may then
// not be its own, but that of an earlier instance with the address, or of its earlier root volume.
func (c Cluster) failsToJoin(id string) bool {
	n, _ := c.Find(id)
	m := c.ByNode[id]
	return n.Staying() && n.Power == snapshot.Running && !n.InAPI(snapshot.Healthy) && m.MayExist() && m.State != Voting &&
		c.Now.Sub(n.Launched) > joinWithin && c.Now.Sub(m.startOfLife()) > joinWithin
}
