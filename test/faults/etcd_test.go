package faults

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// drawEtcd gives most clusters stacked etcd and no steps line. The rest run etcd elsewhere, and half of those say so.
func (s *story) drawEtcd(group *sim.Group) {
	// Once Fairlead has let go of a cluster, nothing keeps its members.
	switch ends := s.theme == absent || s.theme == released; {
	case s.theme == etcdSteps, !ends && s.chance(75):
		// A node goes at queueTimeout whatever etcd's state, so that hold has its full length.
		group.Node.Etcd, s.spec.Nodes.QueueTimeout = rig.EtcdName, eightHours
		group.Node.EtcdOnSecondInterface = s.chance(10)
	case s.chance(50):
		s.spec.Nodes.Steps = "none"
	}
	if s.chance(15) {
		s.spec.Nodes.ReplaceUnhealthyAfter = 300
	}
	launchFirst := s.chance(20)
	s.Set(func(set *sim.Settings) { set.LaunchBeforeTerminate = launchFirst })
}

func (s *story) startEtcd(size int) {
	s.theme, s.spec.Nodes.LastNodeHold = etcdSteps, eightHours
	s.startServing(func(g *sim.Group) { g.Size = size })
}

func (s *story) playEtcd() {
	s.startEtcd(pick(s, 1, 3, 3, 3, 3, 5))
	if s.chance(70) {
		s.drawPassingFaults()
	}
	if nodes := s.Members(rig.Group, "InService"); s.inTurn(4) == 0 && len(nodes) > 2 { // with nobody on call, so that a repair must end it
		s.rollBesideAHungNode(rig.Group, pick(s, nodes...).ID)
		s.sleep(12 * time.Minute)
	}
	for range 2 + s.dice.IntN(3) {
		s.pause()
		if s.chance(50) {
			s.hinderSteps()
		}
		s.moveEtcdNodes()
		s.check.Look()
		s.beOnCall()
	}
	// The faults last through much of what has been started.
	for end := time.Now().Add(s.upTo(15 * time.Minute)); time.Now().Before(end) && !s.settled(); s.beOnCall() {
		s.sleep(time.Minute)
	}
}

func (s *story) moveEtcdNodes() {
	name := s.spec.Nodes.GroupOr(rig.Group)
	group, _ := s.Group(name)
	members := s.Members(name, "InService", "Pending:Wait")
	if len(members) == 0 {
		return
	}
	id, spare := pick(s, members...).ID, group.Size > 2
	switch draw := s.dice.IntN(16); {
	case draw < 2:
		s.refreshGroup(name)
	case draw < 3:
		s.replaceSeveral(name)
	case draw < 5:
		s.Scale(name, pick(s, 1, 3, 3, 4, 5))
	case draw < 6:
		s.Scale(name, pick(s, 0, 0, 1))
		time.Sleep(s.upTo(pick(s, time.Minute, 4*time.Minute)))
		s.Scale(name, group.Size)
	case draw < 7 && name == rig.Group:
		s.swapAndEmpty(group)
	case draw < 9 || !spare:
		s.Replace(id)
	case draw < 11:
		s.check.Lose(id, promise.Killed)
		pick(s, s.Terminate, s.Stop)(id)
	case draw < 12:
		s.check.Lose(id, promise.SpotReclaim)
		s.Interrupt(id)
	case draw < 13:
		s.hang(id)
	case draw < 15:
		s.rollBesideAHungNode(name, id)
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

// swapAndEmpty does as Terraform does with a group that it must replace: it makes another, names it in the spec, and later empties the old one.
func (s *story) swapAndEmpty(old sim.Group) {
	old.Node.Sick = false
	s.AddGroup(sim.Group{Name: spareGroup, Tags: rig.Consent(), Node: old.Node})
	s.spec.Nodes.GroupTags, s.spec.Nodes.Groups = nil, []string{spareGroup}
	s.store()
	s.Scale(spareGroup, old.Size)
	s.sleep(s.upTo(10 * time.Minute))
	// Until the spec is in effect the old group is the whole cluster, and emptying it would be a scale to 0.
	s.await(func() bool { return s.accepted() })
	if s.accepted() {
		s.Scale(rig.Group, 0)
	}
}

// rollBesideAHungNode has a node hang for good, before a refresh or in the middle of one. Only a repair or the operator ends it.
func (s *story) rollBesideAHungNode(group, id string) {
	steps := []func(){func() { s.hangForGood(id) }, func() { s.Refresh(group, pick(s, sim.LaunchFirst, sim.TerminateFirst)) }}
	if s.chance(50) {
		slices.Reverse(steps)
	}
	steps[0]()
	time.Sleep(s.upTo(3 * time.Minute))
	steps[1]()
}

func (s *story) hangForGood(id string) {
	s.check.Lose(id, promise.Hung)
	s.SetNode(id, func(n *sim.Node) { n.Sick = true })
}

// hinderSteps starts a lasting fault that a step may meet.
func (s *story) hinderSteps() {
	switch s.dice.IntN(8) {
	case 0, 1, 2:
		agent, nodes := pick(s, sim.NoAgent, sim.AgentHangs, sim.ScriptFails, sim.ScriptHangs), s.Members(s.spec.Nodes.GroupOr(rig.Group))
		if len(nodes) > 0 && s.chance(60) {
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

func stopANodeInStandby(s *story) {
	s.drawTimings()
	s.startEtcd(3)
	id := s.Members(rig.Group, "InService")[0].ID
	s.check.Lose(id, promise.Killed)
	s.Standby(id)
	s.Stop(id)
	time.Sleep(5 * time.Minute)
}

// rollBesideNodesThatHang has a refresh wait on a hung node, and then on that node's successor too. Nobody is on call.
func rollBesideNodesThatHang(s *story) {
	s.drawTimings()
	s.startEtcd(3)
	nodes := s.Members(rig.Group, "InService")
	s.hangForGood(nodes[2].ID)
	s.Refresh(rig.Group, sim.TerminateFirst)
	// A break may keep these from happening, and the checker then says why.
	if !s.Await(time.Hour, func() bool { n, _ := s.Instance(nodes[2].ID); return n.State == "terminated" }) || !s.Await(time.Hour, func() bool { return s.Settled(rig.Group) }) {
		return
	}
	s.hangForGood(s.Members(rig.Group, "InService")[2].ID)
	s.Refresh(rig.Group, sim.TerminateFirst)
	time.Sleep(20 * time.Minute)
}

func scaleEtcdToZero(s *story) {
	s.drawTimings()
	s.startEtcd(3)
	s.Scale(rig.Group, 0)
	time.Sleep(10 * time.Minute)
}
