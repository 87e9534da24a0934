package etcd

import (
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/steps"
)

// listedWithin is how long EC2 may take to list a new instance. One that it does not list after that has long terminated.
const listedWithin = 10 * time.Minute

// stepsField is what a finding about all of the steps names.
var stepsField = resource.Nodes.Named("steps")

// Cluster answers for one look.
type Cluster struct {
	*roster.Roster
	Members
	// report is the latest in Run Command's history, if the look has read that.
	report steps.Report
}

// StepsRun is false at size 0: every member would be evicted, and a cluster that is scaled up again on its old disks needs them.
func (c Cluster) StepsRun() bool {
	return c.Spec.Nodes.Steps.On() && c.Spec.State != spec.Frozen && c.Size > 0 && !c.TornDown()
}

// Document is the name of the SSM document that runs a cluster's steps. It is empty if there is no script for the preset.
func Document(in roster.Input) string {
	if preset := in.Spec.Nodes.Steps.Preset; preset.HasBuiltInSteps() {
		return in.Cluster.Deployment.BuiltInSteps(string(preset))
	}
	return in.Spec.Nodes.Steps.Document
}

// MayHaveMember is false once the node's member is gone, and where the checks have shown that etcd runs elsewhere.
func (c Cluster) MayHaveMember(id string) bool {
	m := c.ByNode[id]
	unread := m.IsZero() && c.Spec.Nodes.Steps.On() && !c.Snapshot.Instances.OK // a member is recorded with its addresses
	return (m.MayExist() || unread) && (m.State != Unchecked || !c.runsElsewhere())
}

// runsElsewhere reports whether the checks have shown that etcd is not on the nodes.
func (c Cluster) runsElsewhere() bool { return c.any(NoEtcd) && !c.any(Voting) }

// HasNoMember reports whether a script has listed etcd's members since the node was first seen, and none of them at its addresses.
func (c Cluster) HasNoMember(id string) bool {
	m := c.ByNode[id]
	return m.MayExist() && len(c.report.Members) > 0 && c.report.At.After(m.Since) && !c.reportLists(m)
}

// reportLists reports whether the latest list of members has one of the addresses of m.
func (c Cluster) reportLists(m Member) bool {
	return slices.ContainsFunc(m.Addresses, func(a string) bool { return slices.Contains(c.report.Members, a) })
}

// CommandsOn lists the nodes whose Run Command history a plan needs, if it waits for any step.
func (c Cluster) CommandsOn() (ids []string) {
	for _, n := range c.Nodes {
		if n.Power == snapshot.Running && c.ByNode[n.ID].State != NoEtcd && Document(c.Input) != "" {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Unlisted are the nodes that may have a member, and that the snapshot lacks. Only a read by id shows whether they have terminated.
func (c Cluster) Unlisted() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(c.ByNode)) {
		if c.ByNode[id].MayExist() && c.Snapshot.Instances.OK && c.Instance(id).ID == "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// instance also looks among those that no selector leads to any more.
func (c Cluster) instance(id string) snapshot.Instance {
	if at := slices.IndexFunc(c.Snapshot.Unlisted.Value, func(i snapshot.Instance) bool { return i.ID == id }); at >= 0 {
		return c.Snapshot.Unlisted.Value[at]
	}
	return c.Instance(id)
}

// terminated is true only if EC2 says so, or has forgotten the instance: one that is stopped, or that its group no longer
// lists, may come back. Where EC2 can't be read, as in a zone outage, it is enough that the group has let the instance
// go and that it serves nothing, since the script refuses to evict a member that answers.
func (c Cluster) terminated(id string) bool {
	m, instance := c.ByNode[id], c.instance(id)
	switch {
	case instance.ID != "":
		return instance.Terminated
	case !c.Snapshot.Instances.OK:
		group := c.Group(m.Group)
		state, listed := group.Members[id]
		letGo := !listed && c.Now.Sub(m.Since) > snapshot.Staleness && !c.mayAnswer(id)
		return group.Name != "" && (letGo || state == "Terminating:Proceed")
	}
	return c.Snapshot.Unlisted.OK && c.Now.Sub(m.Since) > listedWithin
}

// mayAnswer reports whether a target of the instance may be healthy, as that of a detached one is.
func (c Cluster) mayAnswer(id string) bool {
	return len(c.UnreadPools) > 0 || slices.ContainsFunc(c.APIPools, func(pool snapshot.Pool) bool {
		return slices.ContainsFunc(pool.Targets.Value, func(t snapshot.Target) bool {
			return (t.ID == id || slices.Contains(c.ByNode[id].Addresses, t.ID)) && (t.Health == snapshot.Healthy || t.Health == snapshot.Initial)
		})
	})
}

func (c Cluster) inWarmPool(id string) bool {
	n, _ := c.Find(id)
	return n.Lifecycle.InWarmPool()
}

// holderOf is the instance that has one of these addresses now, if any. One in a warm pool has no member, and does not count.
func (c Cluster) holderOf(addresses ...string) (snapshot.Instance, bool) {
	for _, all := range [][]snapshot.Instance{c.Snapshot.Instances.Value, c.Snapshot.Unlisted.Value} {
		for _, i := range all {
			if !i.Terminated && !c.inWarmPool(i.ID) && slices.ContainsFunc(i.Addresses(), func(a string) bool { return slices.Contains(addresses, a) }) {
				return i, true
			}
		}
	}
	return snapshot.Instance{}, false
}

// progress leaves out the commands from the instance's earlier lives: its id survives a warm pool and a new root volume.
func (c Cluster) progress(step steps.Step) steps.Progress {
	log := c.Snapshot.Commands.Value
	otherLife := log.LastSent(step.Node, steps.Joining)
	if step.State == steps.Joining {
		otherLife = log.LastSent(step.Node, steps.Terminating, steps.Drained)
		if n, _ := c.Find(step.Node); n.Lifecycle.Terminating() { // those steps are then of this life, which is its last
			otherLife = time.Time{}
		}
		if len(log) > 0 && c.ByNode[step.Node].State != Voting {
			log = log.FailSplit(step.Node, c.votersAddresses(step.Node))
		}
	}
	after := slices.MaxFunc([]time.Time{otherLife, c.Instance(step.Node).Launched, c.ByNode[step.Node].startOfLife()}, time.Time.Compare)
	return log.Progress(step, after, c.Now)
}

// votersAddresses are those of the other nodes that serve and have passed their checks, and so have members in the cluster's etcd.
func (c Cluster) votersAddresses(but string) (addresses []string) {
	for _, n := range c.Nodes {
		if n.ID != but && c.ByNode[n.ID].State == Voting && n.Healthy {
			addresses = append(addresses, n.Addresses()...)
		}
	}
	return addresses
}

func joinCheck(id string) steps.Step {
	return steps.Step{Action: steps.Check, State: steps.Joining, Node: id}
}

func eviction(id string, state steps.State) steps.Step {
	return steps.Step{Action: steps.Evict, State: state, Node: id}
}
