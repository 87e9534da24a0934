package faults

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// startEtcd builds a cluster with steps. Its holds have their full length, since a node goes at a bound whatever etcd's state.
func (s *story) startEtcd(size int) {
	s.spec.Nodes.Steps, s.spec.Nodes.LastNodeHold, s.spec.Nodes.QueueTimeout = "kubeadm", eightHours, eightHours
	s.AddDocument(names.Default.BuiltInSteps("kubeadm"))
	s.startServing(func(g *sim.Group) { g.Size, g.Node.Etcd, g.Node.Tags = size, rig.EtcdName, rig.Consent() })
	s.check.WatchEtcd(rig.EtcdName)
}

func (s *story) playEtcd() {
	s.startEtcd(pick(s, 1, 3, 3, 3, 3, 5))
	if s.chance(70) {
		s.drawPassingFaults()
	}
	for range 2 + s.dice.IntN(3) {
		s.pause()
		if s.chance(50) {
			s.hinderSteps()
		}
		s.moveEtcdNodes()
		s.check.Look()
		s.mendEtcd()
	}
	// The faults last through much of what has been started.
	for end := time.Now().Add(s.upTo(15 * time.Minute)); time.Now().Before(end) && !s.Settled(rig.Group); s.mendEtcd() {
		s.sleep(time.Minute)
	}
	s.undoDue(time.Now().Add(24 * time.Hour))
	s.stopPassingFaults()
	// A Spot reclaim may be yet to come when the group is first still.
	for still, end := 0, time.Now().Add(2*time.Hour); still < 3 && time.Now().Before(end); s.mendEtcd() {
		time.Sleep(time.Minute)
		if still++; !s.Settled(rig.Group) || slices.ContainsFunc(s.Etcd(rig.EtcdName).Members, func(m sim.EtcdMember) bool { return !m.Up }) {
			still = 0
		}
	}
}

func (s *story) moveEtcdNodes() {
	group, _ := s.Group(rig.Group)
	members := s.Members(rig.Group, "InService", "Pending:Wait")
	if len(members) == 0 {
		return
	}
	id, spare := pick(s, members...).ID, group.Size > 2
	switch draw := s.dice.IntN(12); {
	case draw < 2:
		s.refresh()
	case draw < 3:
		s.replaceSeveral(rig.Group)
	case draw < 5:
		s.Scale(rig.Group, pick(s, 1, 3, 3, 4, 5))
	case draw < 7 || !spare:
		s.Replace(id)
	case draw < 9:
		s.check.Lose(id, promise.Killed)
		pick(s, s.Terminate, s.Stop)(id)
	case draw < 10:
		s.check.Lose(id, promise.SpotReclaim)
		s.Interrupt(id)
	case draw < 11:
		s.hang(id)
	case s.Standby(id):
		s.check.Lose(id, promise.Killed)
		s.Stop(id)
		s.undoWithin(4*time.Minute, func() {
			s.await(func() bool { i, _ := s.Instance(id); return i.State != "stopping" })
			s.Start(id)
			s.Resume(id)
		})
	}
}

// hinderSteps starts a lasting fault that a step may meet.
func (s *story) hinderSteps() {
	switch s.dice.IntN(8) {
	case 0, 1, 2:
		agent, nodes := pick(s, sim.NoAgent, sim.AgentHangs, sim.ScriptFails, sim.ScriptHangs), s.Members(rig.Group)
		if s.chance(60) {
			nodes = []sim.Instance{pick(s, nodes...)}
		}
		for _, i := range nodes {
			s.Note("on %s: %s", i.ID, agent)
			s.SetNode(i.ID, func(n *sim.Node) { n.Agent = agent })
			s.undoWithin(8*time.Minute, func() { s.SetNode(i.ID, func(n *sim.Node) { n.Agent = "" }) })
		}
	case 3, 4:
		s.failOperations(sim.ErrUnavailable, pick(s, "SendCommand", "ListCommandInvocations", "DescribeInstanceInformation", "DescribeInstances"))
	case 5:
		s.takeTableDown()
	case 6:
		s.emptyTable()
	case 7:
		s.repeatInvocations()
	}
}

// mendEtcd is what the manual leaves to the operator: a lost quorum, the members that Fairlead may only report,
// and a hung node that the floor holds while its member keeps every successor out. The checker judges how the quorum was lost.
func (s *story) mendEtcd() {
	if !s.Etcd(rig.EtcdName).Quorum {
		s.check.Look()
		s.RestoreEtcd(rig.EtcdName)
	}
	s.check.RemoveReportedMembers()
	if id, found := s.check.HungNodeThatStallsTheRoll(); found {
		s.Note("%s is drained by force", id)
		s.SetNode(id, func(n *sim.Node) { n.Tags[names.TagExclude] = names.ExcludeForce })
	}
}

func stopANodeInStandby(s *story) {
	s.drawTimings()
	s.startEtcd(3)
	id := s.Members(rig.Group, "InService")[0].ID
	s.check.Lose(id, promise.Killed)
	s.Standby(id)
	s.Stop(id)
	time.Sleep(5 * time.Minute)
}
