package faults

import (
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// moveNodes does one thing to the nodes. A group always keeps a size of one or more, so that the cluster can converge.
func (s *story) moveNodes() {
	name := rig.Group
	if _, exists := s.Group(spareGroup); exists && s.chance(50) {
		name = spareGroup
	}
	group, _ := s.Group(name)
	members := s.Members(name, "InService", "Pending", "Pending:Wait")
	if len(members) == 0 {
		return
	}
	id, spare := pick(s, members...).ID, group.Size > 1
	switch s.dice.IntN(20) {
	case 0, 1, 2:
		s.Replace(id)
	case 3, 4:
		s.Scale(name, min(group.Size+1, 4))
	case 5, 6:
		if spare {
			s.Retire(id)
		}
	case 7:
		s.refreshGroup(name)
	case 8:
		s.check.Lose(id, promise.Killed)
		pick(s, s.Terminate, s.Stop)(id)
	case 9, 19:
		s.check.Lose(id, promise.SpotReclaim)
		s.Interrupt(id)
	case 10, 11:
		if spare && s.Standby(id) && s.chance(70) {
			s.undoWithin(4*time.Minute, func() { s.Resume(id) })
		}
	case 12:
		// If the note that it was ours is lost, it stays in the Classic balancer, and rightly blocks the migration.
		if spare && s.Detach(id) && s.theme == classicMigration {
			s.whenFaultsStop(func() {
				s.check.Lose(id, promise.Killed)
				s.Terminate(id)
			})
		}
	case 13:
		s.Note("%s is excluded", id)
		s.SetNode(id, func(n *sim.Node) { n.Tags[names.TagExclude] = "true" })
		s.undoWithin(4*time.Minute, func() {
			s.Note("%s is no longer excluded", id)
			s.SetNode(id, func(n *sim.Node) { delete(n.Tags, names.TagExclude) })
		})
	case 14, 15:
		s.hang(id)
	case 16:
		s.replaceSeveral(name)
	case 17:
		s.undoWithin(8*time.Minute, s.useBadImage(name))
		s.Replace(id)
	case 18:
		s.failZone()
	}
}

func (s *story) refresh() { s.refreshGroup(rig.Group) }

func (s *story) refreshGroup(name string) {
	strategy := pick(s, sim.LaunchFirst, sim.LaunchFirst, sim.TerminateFirst, sim.TerminateFirst, sim.RootVolume)
	if g, _ := s.Group(name); s.theme == goodRoll && s.stacked && g.Size == 1 && strategy == sim.RootVolume {
		strategy = sim.TerminateFirst // to wipe etcd's only disk is no good change
	}
	s.RefreshInBatches(name, strategy, pick(s, 1, 1, 2, 5))
}

func (s *story) replaceSeveral(group string) {
	members := s.Members(group, "InService")
	for _, i := range members[:min(len(members), pick(s, 2, 2, 5))] {
		s.Replace(i.ID)
		time.Sleep(s.upTo(pick(s, time.Millisecond, 10*time.Second)))
	}
}

// hang has a node refuse connections, until it recovers or the operator replaces it.
func (s *story) hang(id string) {
	s.check.Lose(id, promise.Hung)
	s.SetNode(id, func(n *sim.Node) { n.Sick = true })
	recovers := s.chance(50)
	s.undoWithin(3*time.Minute, func() {
		if recovers || !s.Replace(id) {
			s.SetNode(id, func(n *sim.Node) { n.Sick = false })
		}
	})
}

// useBadImage makes a group's later launches never serve. The repair puts the image right, and replaces or heals what was launched from it.
func (s *story) useBadImage(group string) (repair func()) {
	s.Note("%s gets an image that never serves", group)
	s.SetTemplate(group, func(n *sim.Node) { n.Sick = true })
	replace := s.chance(70)
	return func() {
		s.Note("%s gets a good image", group)
		s.SetTemplate(group, func(n *sim.Node) { n.Sick = false })
		for _, i := range s.Instances() {
			if i.Sick && (!replace || !s.Replace(i.ID)) {
				s.SetNode(i.ID, func(n *sim.Node) { n.Sick = false })
			}
		}
	}
}

func (s *story) healNodes() {
	for _, i := range s.Instances() {
		s.SetNode(i.ID, func(n *sim.Node) { n.Sick = false })
	}
}

// failZone spares the first zone, where the instances that are in no group are.
func (s *story) failZone() {
	if s.zoneIsOut {
		return
	}
	zone := pick(s, sim.ZoneB, sim.ZoneC)
	for _, i := range s.Instances() {
		if i.Zone == zone {
			s.check.Lose(i.ID, promise.ZoneOutage)
		}
	}
	s.zoneIsOut = true
	s.check.ZoneIsOut(zone, true)
	s.FailZone(zone)
	s.undoWithin(15*time.Minute, func() {
		s.RestoreZone(zone)
		s.zoneIsOut = false
		s.check.ZoneIsOut(zone, false)
	})
}
