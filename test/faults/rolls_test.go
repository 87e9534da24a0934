package faults

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// goodChange is something that the roll guard must neither cancel nor hold up.
type goodChange struct {
	what string
	// prepare shapes the cluster before it exists.
	prepare func(*story, *sim.Group)
	// steps are made in turn, each once the last has finished.
	steps func(*story) []func()
	// pages says that it may rightly raise an alarm.
	pages bool
	// noFaults is for a change whose check needs every event delivered.
	noFaults bool
}

func refreshOnce(s *story) []func() { return []func(){s.refresh} }

var goodChanges = []goodChange{
	{what: "a good roll", steps: refreshOnce},
	{what: "a roll of a group at its maximum size", prepare: func(_ *story, g *sim.Group) { g.Size, g.Max = 3, 3 }, steps: refreshOnce},
	{what: "a roll of the only node of a group at its maximum size", prepare: onlyNodeWithNoRoom, steps: refreshOnce, pages: true},
	{what: "several replacements at once", prepare: func(s *story, g *sim.Group) { g.Size = pick(s, 3, 3, 5) }, steps: func(s *story) []func() {
		return []func(){func() { s.replaceSeveral(rig.Group) }}
	}},
	{what: "scaling", steps: func(s *story) []func() {
		return []func(){s.scaleTo(pick(s, 1, 3, 5)), s.scaleTo(pick(s, 1, 3, 5))}
	}},
	{what: "scaling to 0, and a first boot", pages: true, steps: func(s *story) []func() {
		return []func(){s.scaleTo(0), s.scaleTo(pick(s, 1, 3, 5))}
	}},
	{what: "replacing a hung node", pages: true, prepare: threeIfStacked, steps: func(s *story) []func() {
		return []func(){func() {
			id := s.hangOneNode()
			time.Sleep(s.upTo(2 * time.Minute))
			s.Replace(id)
		}}
	}},
	{what: "replacing a Spot node", pages: true, noFaults: true, prepare: func(_ *story, g *sim.Group) { g.Size = 3 }, steps: func(s *story) []func() {
		return []func(){func() {
			id := pick(s, s.Members(rig.Group, "InService")...).ID
			s.check.Lose(id, promise.SpotReclaim)
			s.Interrupt(id)
			time.Sleep(2 * time.Minute)
		}}
	}},
	{what: "a refresh that repairs a bad node", pages: true, prepare: func(_ *story, g *sim.Group) { g.Size = 3 }, steps: func(s *story) []func() {
		return []func(){func() {
			s.hangOneNode()
			time.Sleep(time.Minute)
			s.Refresh(rig.Group, pick(s, sim.LaunchFirst, sim.TerminateFirst))
		}}
	}},
	{what: "a roll whose successors need the old nodes' volumes", pages: true, steps: refreshOnce, prepare: func(s *story, g *sim.Group) {
		g.Node.NeedsVolume, g.WarmPool, g.Reuse, s.spec.Nodes.LastNodeHold = true, 0, false, 0
		g.Node.Etcd, s.spec.Nodes.Steps = "", "none" // the member moves with the volume
	}},
	{what: "a roll during a zonal shift", pages: true, prepare: func(s *story, g *sim.Group) { g.Size, s.zonalShifts = pick(s, 3, 5), true }, steps: func(s *story) []func() {
		return []func(){func() {
			time.AfterFunc(s.upTo(15*time.Minute), s.ShiftAwayFrom(pick(s, sim.ZoneA, sim.ZoneB)))
			time.Sleep(time.Minute)
			s.refresh()
		}}
	}},
}

// threeIfStacked is for a change that no smaller etcd could survive.
// onlyNodeWithNoRoom has its etcd elsewhere: with no successor to take the data, the roll would be no good change.
func onlyNodeWithNoRoom(_ *story, g *sim.Group) {
	g.Size, g.Max, g.Node.Etcd = 1, 1, ""
}

func threeIfStacked(_ *story, g *sim.Group) {
	if g.Node.Etcd != "" {
		g.Size = 3
	}
}

func (s *story) scaleTo(size int) func() { return func() { s.Scale(rig.Group, size) } }

func (s *story) hangOneNode() string {
	id := pick(s, s.Members(rig.Group, "InService")...).ID
	s.hangForGood(id)
	return id
}

// playGoodChange has holds of their full length, so that a change which only a bound would end shows as stuck.
func (s *story) playGoodChange() {
	change := goodChanges[s.inTurn(len(goodChanges))]
	s.Note("the change is %s", change.what)
	s.spec.Nodes.LastNodeHold, s.spec.Nodes.QueueTimeout = eightHours, eightHours
	s.startServing(func(g *sim.Group) {
		if change.prepare != nil {
			change.prepare(s, g)
		}
	})
	if !change.noFaults && s.chance(50) {
		s.drawPassingFaults()
		// At their worst most calls fail, and a roll that is only slow would look stuck.
		defer time.AfterFunc(15*time.Minute, s.stopPassingFaults).Stop()
	} else if !change.pages {
		s.check.ExpectNoAlarm()
	}
	for _, step := range change.steps(s) {
		step()
		s.check.Look()
		s.check.CheckFinishes(rig.Group, change.what, 2*time.Hour)
		s.restoreIfEmpty()
	}
}

// badRolls are the ways in which a bad image meets a cluster. With no strategy, nodes are replaced without a refresh.
var badRolls = []struct {
	size     int
	strategy sim.Strategy
}{{3, sim.LaunchFirst}, {1, sim.TerminateFirst}, {3, sim.TerminateFirst}, {3, ""}, {1, ""}, {2, sim.TerminateFirst}, {1, sim.LaunchFirst}, {5, sim.TerminateFirst}, {5, ""}}

// playBadImage rolls to an image that never serves. The operator puts it right once paged, or only after Fairlead has cancelled the refresh.
func (s *story) playBadImage() {
	roll := badRolls[s.inTurn(len(badRolls))]
	if s.chance(50) {
		s.spec.Nodes.LastNodeHold, s.spec.Nodes.QueueTimeout = eightHours, eightHours
	}
	s.startServing(func(g *sim.Group) { g.Size, g.Retain = roll.size, s.chance(25) })
	if s.chance(60) {
		s.drawPassingFaults()
	}
	repair := s.useBadImage(rig.Group)
	if roll.strategy != "" {
		s.RefreshInBatches(rig.Group, roll.strategy, pick(s, 1, 1, 2, 5))
	} else {
		s.replaceSeveral(rig.Group)
	}
	s.check.Look()
	if s.chance(30) {
		s.pause()
		s.startLastingFault()
	}
	s.sleep(s.untilPaged())
	if s.inTurn(4) == 0 {
		s.check.AwaitCancel(rig.Group)
		s.pause()
	}
	repair()
}

// untilPaged is a little longer than a stalled roll may take to raise its alarm.
func (s *story) untilPaged() time.Duration {
	return time.Duration(s.spec.Nodes.LaunchTimeout)*time.Second + 6*time.Minute
}

// restoreIfEmpty starts etcd anew after its last member has ended, as the operator would from the snapshots.
func (s *story) restoreIfEmpty() {
	members := s.Etcd(rig.EtcdName).Members
	if s.check.Look(); len(members) > 0 && !slices.ContainsFunc(members, func(m sim.EtcdMember) bool { return m.Up }) {
		s.RestoreEtcd(rig.EtcdName)
	}
}
