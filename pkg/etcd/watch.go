package etcd

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/steps"
)

// listMembersEvery is how often etcd's members are listed again while one matches no node, etcd has an alarm, or a node fails to join.
const listMembersEvery = 5 * time.Minute

// Watch reports etcd's alarms and the members that match no node, and asks etcd again until they are gone.
// watching means that it needs Run Command's history for that.
func (c Cluster) Watch() (out plan.Plan, watching bool) {
	// The member of a node that died before it was recorded shows only in that nobody can join.
	if !c.StepsRun() || len(c.Unknown)+len(c.Alarms) == 0 && !slices.ContainsFunc(c.Nodes, func(n roster.Node) bool { return c.failsToJoin(n.ID) }) {
		return out, false
	}
	for _, address := range c.Unknown {
		out.Report(c.unknownMember(address))
	}
	for _, alarm := range c.Alarms {
		out.Report(finding.New(finding.EtcdAlarm, stepsField, "etcd has the alarm %q", alarm))
	}
	runners := slices.DeleteFunc(c.otherVoters(""), func(id string) bool { n, _ := c.Find(id); return !n.Healthy })
	if log := c.Snapshot.Commands.Value; len(runners) > 0 && (len(log) == 0 || c.Now.Sub(log[len(log)-1].Sent) >= listMembersEvery) {
		id := steps.Progress{}.Runner(runners, c.Now)
		out.Do(plan.RunStep{Step: joinCheck(id), Addresses: c.ByNode[id].Addresses, On: id, Document: Document(c.Input), Try: 1})
	}
	return out, true
}

func (c Cluster) unknownMember(address string) finding.Finding {
	holder, held := c.holderOf(address)
	if !held {
		return finding.New(finding.EtcdMemberUnknown, stepsField, "etcd has a member at %q, which is not the address of a node of the cluster", address)
	}
	if c.stoppedOutside(holder) {
		return finding.New(finding.EtcdMemberUnknown, stepsField, "etcd has a member at %q, where %s is stopped and no longer a node of the cluster", address, holder.ID).
			WithRemedy("start that instance, or remove the member with etcdctl member remove: while it is down, no node can join")
	}
	return finding.New(finding.EtcdMemberUnknown, stepsField,
		"etcd has a member at %q, where %s has not turned healthy; it may be left from an earlier instance or root volume", address, holder.ID).
		WithRemedy("if etcd refuses to let %s join, remove the member with etcdctl member remove; if the member answers, it is that node's and must stay", holder.ID)
}
