package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// harmfulEdits each cut traffic in a cluster that serves. The first does so even while no node is healthy.
var harmfulEdits = []func(*promise.Spec){
	func(s *promise.Spec) { s.LoadBalancers[0].Allow = []string{"192.168.0.0/24"} },
	func(s *promise.Spec) {
		s.LoadBalancers[0].HealthCheck = promise.HealthCheck{Protocol: "TCP", Port: 22, Interval: 10}
	},
	func(s *promise.Spec) { s.LoadBalancers[0].CrossZone = false },
	func(s *promise.Spec) { s.Nodes.GroupTags, s.Nodes.Groups = nil, []string{"mistyped"} },
	func(s *promise.Spec) { s.Nodes.ReadyTag = "mistyped" },
	func(s *promise.Spec) { s.Nodes.Drain = 1 },
	func(s *promise.Spec) { s.Nodes.QueueTimeout = 60 },
}

// putHarmful stores an edit that nobody means or approves, as Terraform or the console would.
func (s *story) putHarmful(edit func(*promise.Spec)) {
	wrong := s.spec
	wrong.LoadBalancers = slices.Clone(wrong.LoadBalancers)
	edit(&wrong)
	s.Note("by mistake, the spec is now %s", wrong.Text())
	s.check.MustBeHeld(wrong.Text())
	s.Put(wrong.Text())
}

// leaveHeld stores a harmful edit, waits until its page is due, and takes it back only when the faults stop.
func (s *story) leaveHeld(edit func(*promise.Spec)) {
	s.putHarmful(edit)
	s.whenFaultsStop(s.store)
	time.Sleep(7 * time.Minute)
}

// The usual seeds draw only a few of the harmful edits. This gives each a drawn cluster, a roll and faults.
func TestEachHarmfulEditStaysHeldThroughARoll(t *testing.T) {
	t.Parallel()
	played := 0
	for seed := uint64(1); played < 2*len(harmfulEdits); seed++ {
		if themeOf(seed) != slip {
			continue
		}
		edit := harmfulEdits[played%len(harmfulEdits)]
		played++
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rig.Run(t, seed, func(r *rig.Rig) {
				o := play(r, seed, func(s *story) {
					s.drawTimings()
					s.startServing(nil)
					s.leaveHeld(edit)
					s.rollAfterSlip()
					s.stopFaultsAndConverge()
				})
				if len(o.breaches) > 0 || o.totals.Checked[promise.CheckedHeld] == 0 {
					r.T.Errorf("breaches: %v; checked: %v", o.breaches, o.totals.Checked)
				}
			})
		})
	}
}

// mistypeAllow leaves a mistyped allow in place for a while, under whatever faults stand.
func (s *story) mistypeAllow() {
	for wait := 0; s.parameter(names.Accepted) != s.spec.Text() || !s.check.PathIntact(); wait++ {
		if wait == 4 {
			return // the client has nothing to lose
		}
		time.Sleep(30 * time.Second)
	}
	s.putHarmful(harmfulEdits[0])
	s.maybeMoveNodes()
	time.Sleep(s.upTo(8 * time.Minute))
	s.store()
}

// storeHarmless stores an edit that cuts nothing, and so must take effect with no approval.
func (s *story) storeHarmless() {
	if s.parameter(names.Accepted) != s.lastMeant || !s.check.PathIntact() {
		s.store() // it would bring an earlier edit's cuts with it, or may close the only way in that a hand edit has left
		return
	}
	s.Note("with no approval, the spec is now %s", s.spec.Text())
	s.lastMeant = s.spec.Text()
	s.Put(s.lastMeant)
}
