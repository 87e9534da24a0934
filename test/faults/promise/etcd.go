package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/sim"
)

// etcdWatch is what the checker keeps of a cluster whose nodes run etcd.
type etcdWatch struct {
	// etcdName is empty in the other stories.
	etcdName string
	etcd     sim.Etcd
	// lostQuorumTo is why etcd last lost its quorum, if that was beyond Fairlead.
	lostQuorumTo Cause
	// recorded are the instances that a ledger has had.
	recorded map[string]bool
	// snapshotsSeen are the instances that had a complete snapshot when they were released. Only the newest are kept.
	snapshotsSeen map[string]bool
	// lastRepair is the last node that Fairlead had its group replace, and when.
	lastRepair   string
	lastRepairAt time.Time
}

// WatchEtcd names the etcd cluster that the nodes run.
func (c *Checker) WatchEtcd(name string) {
	defer c.lock()()
	c.etcdName, c.etcd, c.recorded, c.snapshotsSeen = name, c.world.Etcd(name), map[string]bool{}, map[string]bool{}
}

// judgeEtcd looks at the evictions and the losses of quorum since the last look.
func (c *Checker) judgeEtcd() {
	if c.etcdName == "" {
		return
	}
	ledger := c.parameter("ledger")
	for _, n := range c.order {
		c.recorded[n.ID] = c.recorded[n.ID] || strings.Contains(ledger, n.ID)
	}
	before := c.etcd
	c.etcd = c.world.Etcd(c.etcdName)
	for _, e := range c.etcd.Evictions[len(before.Evictions):] {
		c.totals.Checked[CheckedEviction]++
		if !e.DiskLost && !c.hasEnded(e.Instance) && !c.atTerminateHook(e.Instance.ID, e.At) {
			c.breach(BadChangeStops, "the member of %s was evicted while the node was %s and %s", e.Instance.ID, e.Instance.State, e.Instance.Lifecycle)
		}
	}
	for _, loss := range c.etcd.QuorumLosses[len(before.QuorumLosses):] {
		if c.lostQuorumTo = c.whyQuorumWent(c.nodes[loss.Instance]); c.lostQuorumTo == "" {
			c.breach(BadChangeStops, "etcd lost its quorum when %s went, which was planned, or had no snapshot", loss.Instance)
		}
	}
	if c.lostQuorumTo != "" && (!before.Quorum || !c.etcd.Quorum) || len(c.etcd.QuorumLosses) > len(before.QuorumLosses) {
		c.noteLoss(c.lostQuorumTo)
	} else if time.Since(c.lastLossAt) > noticeTime {
		c.lostQuorumTo = ""
	}
}

// hasEnded allows, where EC2 can't be read, for an instance that has only begun to.
func (c *Checker) hasEnded(i sim.Instance) bool {
	return i.State == "terminated" || i.State == "shutting-down" && (c.zoneIsOut || time.Since(c.lastFailedInstanceRead) < maxFactAge+5*time.Minute)
}

// whyQuorumWent goes by the last member to go: one that was down before is what a check is for. There is
// an excuse only if a node was lost that no hook could hold, or if the node was released with snapshots of its volumes.
func (c *Checker) whyQuorumWent(last *node) Cause {
	switch last.cause {
	case "": // its passage through the group's states may have been too brief to sample
		if last.Group != "" && !c.hooked(c.group(last.Group)) {
			return noHook
		}
	case scaledToZero, atBound:
		if !c.snapshotted(last.ID) && !c.lastHold(last.ID, terminateHook).Expired {
			return ""
		}
	case exempt, Forced, staleRead:
		// Fairlead can't have known of a loss that came as it let this node go.
		for _, m := range c.etcd.Members {
			if other := c.nodes[m.Instance]; other != last && !m.Up && other.lostUnheld() && other.causeSince.After(last.causeSince.Add(-maxFactAge)) {
				return other.cause
			}
		}
		return ""
	}
	return last.cause
}

func (n *node) lostUnheld() bool {
	return slices.Contains([]Cause{Killed, SpotReclaim, Hung, ZoneOutage, frozen, noConsent, notRunning, noHook}, n.cause)
}

func (c *Checker) snapshotted(id string) bool {
	return slices.ContainsFunc(c.world.Snapshots(), func(s sim.Snapshot) bool { return s.Instance == id && s.State == "completed" }) || c.snapshotsSeen[id]
}

// judgeRepair is for a node that Fairlead has its group replace.
func (c *Checker) judgeRepair(call sim.Call) {
	in, ok := call.Input.(*autoscaling.SetInstanceHealthInput)
	if !ok {
		return
	}
	c.totals.Checked[CheckedRepair]++
	n := c.nodes[*in.InstanceId]
	if !c.anyCapacitySince(maxReadAge+c.run(call).stalest, func(s capacity) bool { return !slices.Contains(s.answering, n) }) {
		c.unjustified(call, BadChangeStops, "had %s replaced, which is healthy", n.ID)
	}
	if n.ID != c.lastRepair && time.Since(c.lastRepairAt) < time.Hour-maxFactAge {
		c.unjustified(call, BadChangeStops, "had %s replaced within the hour after %s", n.ID, c.lastRepair)
	}
	c.lastRepair, c.lastRepairAt = n.ID, time.Now()
}

// atTerminateHook allows for a command that was planned on the oldest read, and then took its time to arrive.
// Any terminate hook counts: the node ends all the same, and AWS does not show whose hook holds it.
func (c *Checker) atTerminateHook(id string, at time.Time) bool {
	return slices.ContainsFunc(c.world.HookOutcomes(), func(h sim.HookOutcome) bool {
		return h.Instance == id && h.Terminate && !h.Start.After(at) && (h.End.IsZero() || at.Sub(h.End) < maxFactAge)
	})
}

// quorumExcuse covers the API servers of an etcd whose quorum went for a cause.
func (c *Checker) quorumExcuse() []excuse {
	if c.lostQuorumTo == "" {
		return nil
	}
	return []excuse{{c.lostQuorumTo, func(f sim.Failure) bool { return strings.HasSuffix(f.Reason, "has no etcd to serve from") }}}
}

// judgeStep does not count on the script's own guards, which would hide a command that should never have been sent.
func (c *Checker) judgeStep(call sim.Call) {
	in, ok := call.Input.(*ssm.SendCommandInput)
	if !ok {
		return
	}
	action, state, id := in.Parameters["Action"][0], in.Parameters["State"][0], in.Parameters["InstanceId"][0]
	switch n, _ := c.world.Instance(id); {
	case action == "check":
	case state == "terminated" && n.Lifecycle == "" && time.Since(c.lastFailedInstanceRead) < maxFactAge:
		// Its group has let it go, and EC2 can't say more. The script must then find that its member does not answer.
	case state == "drained" && !c.atTerminateHook(id, call.End), state != "drained" && !c.hasEnded(n):
		c.unjustified(call, BadChangeStops, "sent %s (%s) for %s, which is %s and %s", action, state, id, n.State, n.Lifecycle)
	case state == "drained" && action == "evict":
		c.judgeFloor(call, c.nodes[id], "evicted")
	}
}

// judgeMemberGone is for the release of a node that the guard holds. Only the last member goes with its node.
func (c *Checker) judgeMemberGone(call sim.Call, n *node) {
	if c.etcdName == "" {
		return
	}
	members := c.world.Etcd(c.etcdName).Members
	c.snapshotsSeen[n.ID] = c.snapshotted(n.ID)
	otherIsUp := slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return m.Instance != n.ID && m.Up })
	otherIsKnown := slices.ContainsFunc(members, func(m sim.EtcdMember) bool {
		other := c.nodes[m.Instance]
		ending := strings.HasSuffix(other.Lifecycle, ":Proceed") && other.terminating() || c.wasEvicted(other)
		return m.Instance != n.ID && m.Up && !ending && c.showsAsMember(other)
	})
	sizeZero := c.anyCapacitySince(maxFactAge, func(s capacity) bool { return s.size == 0 })
	switch {
	case !slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return m.Instance == n.ID }):
	case !c.snapshotsSeen[n.ID] && c.guarded(n) && (len(members) == 1 || sizeZero && !otherIsUp):
		c.unjustified(call, BadChangeStops, "released %s, which has etcd's last member, with no snapshot", n.ID)
	case sizeZero:
		n.mayFail(scaledToZero)
	case len(members) == 1, c.snapshotsSeen[n.ID] && (!otherIsKnown || c.holdIsOver(n, 0)):
		n.mayFail(atBound)
	case !c.guarded(n), c.wasEvicted(n): // and has joined since
		n.mayFail(exempt)
	case c.holdIsOver(n, 0):
		n.mayFail(atBound)
	default:
		c.unjustified(call, BadChangeStops, "released %s, which still has one of etcd's %d members", n.ID, len(members))
	}
}

// showsAsMember reports whether the node has passed its check, or been healthy, for long enough that Fairlead must know.
func (c *Checker) showsAsMember(n *node) bool {
	healthy := func(t sim.Target) bool { return n.is(t.ID) && t.State == "healthy" && time.Since(t.Since) > maxFactAge }
	return slices.ContainsFunc(c.apiPools(), func(p pool) bool { return slices.ContainsFunc(p.Targets, healthy) }) ||
		slices.ContainsFunc(c.world.Commands(), func(sent sim.Command) bool {
			return sent.Instance == n.ID && sent.Parameters["State"] == "joining" && sent.Status == "Success" && time.Since(sent.Ended) > maxFactAge && !n.firstHealthy.IsZero()
		})
}

// wasEvicted reports whether a step has taken the node's member out since it began to leave, or found that it has none.
func (c *Checker) wasEvicted(n *node) bool {
	return c.etcdName != "" && slices.ContainsFunc(c.world.Commands(), func(sent sim.Command) bool {
		return sent.Parameters["Action"] == "evict" && sent.Parameters["InstanceId"] == n.ID && sent.Status == "Success" && sent.Sent.After(n.notBefore)
	})
}

// holdsNoLiveCopy reports whether a node is down in an etcd that has its quorum. No node can join until its member has gone.
func (c *Checker) holdsNoLiveCopy(n *node) bool { return n.Sick && c.etcd.Quorum }

// stepsAtWork reports whether a node may rightly be held for a step: one is running or has just ended, or a finding says why none can.
func (c *Checker) stepsAtWork() bool {
	if c.spec().Nodes.Steps == "none" {
		return false
	}
	s := c.status()
	snapshotting := slices.ContainsFunc(c.world.Snapshots(), func(s sim.Snapshot) bool { return s.State == "pending" })
	return snapshotting || s.has("step-failing") || s.has("node-unchecked") || slices.ContainsFunc(s.Waiting, func(w waiting) bool { return strings.Contains(w.For, "no node can run") }) ||
		slices.ContainsFunc(c.world.Commands(), func(sent sim.Command) bool { return sent.Ended.IsZero() || time.Since(sent.Ended) < maxFactAge })
}

// CheckEtcdWhole is for a cluster that has converged: each member must vote and be up, and each node in service must have one.
func (c *Checker) CheckEtcdWhole(group string) {
	defer c.lock()()
	members := c.world.Etcd(c.etcdName).Members
	for _, m := range members {
		if !m.Up || m.Learner {
			c.breach(StopAnywhere, "etcd is left with the member %+v", m)
		}
	}
	for _, i := range c.world.Members(group, "InService") {
		// One without an etcd to join was taken out of it by the operator.
		if i.Etcd != "" && !slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return m.Instance == i.ID }) {
			c.breach(StopAnywhere, "%s is in service without an etcd member", i.ID)
		}
	}
}

// RemoveReportedMembers does as a finding tells the operator, where the member is one that
// Fairlead may not evict: its node is in a warm pool, is stopped outside the cluster, has a new root volume, or died before any ledger had it.
func (c *Checker) RemoveReportedMembers() {
	defer c.lock()()
	if c.etcdName == "" {
		return
	}
	c.lookAndJudge()
	for _, f := range c.status().Findings {
		for _, m := range c.etcd.Members {
			n, _ := c.world.Instance(m.Instance)
			reported := f.Code == "etcd-member-unknown" && strings.Contains(f.Cause, `"`+m.Address+`"`)
			if reported && !m.Up && (n.Lifecycle == "Warmed:Stopped" || c.nodes[n.ID].wasInWarmPool || n.State == "stopped" && n.Group == "" || m.DiskLost || !c.recorded[n.ID]) {
				c.world.RemoveEtcdMember(c.etcdName, n.ID)
			}
		}
	}
	c.etcd = c.world.Etcd(c.etcdName)
}

// RemoveMembersBeyondReach does as the finding step-failing says, where no node serves and so none can run a step: it removes the members of dead nodes.
func (c *Checker) RemoveMembersBeyondReach() {
	defer c.lock()()
	c.lookAndJudge()
	if slices.ContainsFunc(c.capacityNow().healthy, func(n *node) bool { return n.selected }) {
		return
	}
	for _, m := range c.etcd.Members {
		if n := c.nodes[m.Instance]; !m.Up && (n.dead() || m.DiskLost) && c.world.RemoveEtcdMember(c.etcdName, n.ID) {
			c.etcd = c.world.Etcd(c.etcdName)
		}
	}
}

// RemoveStrayMembers tidies up after a group that the operator made, and that the spec never named for long enough to be recorded.
// It reports whether it found one. That may have to drain first, or have kept another from joining.
func (c *Checker) RemoveStrayMembers() (found bool) {
	defer c.lock()()
	c.lookAndJudge()
	stored, _ := parse(c.source)
	for _, m := range c.etcd.Members {
		n := c.nodes[m.Instance]
		if n.selected || n.dead() && n.wasSelected || c.recorded[n.ID] || c.selects(stored.Nodes, n.Group) {
			continue
		}
		if found = true; c.isListed(n) || !c.world.RemoveEtcdMember(c.etcdName, n.ID) {
			continue
		}
		c.world.SetNode(n.ID, func(n *sim.Node) { n.Etcd = "" })
		c.etcd = c.world.Etcd(c.etcdName)
	}
	return found
}

// HungAfterItsDrain reports whether a node that has served hangs, and has long been in no target group that could show it.
func (c *Checker) HungAfterItsDrain(id string) bool {
	defer c.lock()()
	n := c.nodes[id]
	return n != nil && n.cause == Hung && !n.firstHealthy.IsZero() && !c.isListed(n) && time.Since(n.causeSince) > 30*time.Minute
}

// Remedies are those of the critical findings in the status, if that is fresh.
func (c *Checker) Remedies() (remedies []string) {
	defer c.lock()()
	s := c.status()
	for _, f := range s.Findings {
		if f.Severity == "critical" && time.Since(s.Checked) < time.Minute {
			remedies = append(remedies, f.Remedy)
		}
	}
	return remedies
}

// hasMemberIn reports whether a node of the group is an etcd member.
func (c *Checker) hasMemberIn(group string) bool {
	return c.etcdName != "" && slices.ContainsFunc(c.world.Etcd(c.etcdName).Members, func(m sim.EtcdMember) bool {
		n := c.nodes[m.Instance]
		return n != nil && n.Group == group && !n.dead()
	})
}
