package faults

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/test/rig"
)

// playSlip makes a small mistake that does no harm until nodes are replaced, and then replaces nodes.
// The operator approves the first two edits without reading them. Nobody approves the others.
func (s *story) playSlip() {
	s.startServing(nil)
	before := s.spec.Nodes
	restoreSpec := func() {
		s.spec.Nodes = before
		s.store()
	}
	switch s.inTurn(5) {
	case 0:
		s.spec.Nodes.GroupTags, s.spec.Nodes.Groups = nil, []string{"mistyped"}
		s.store()
		s.whenFaultsStop(restoreSpec)
	case 1:
		s.spec.Nodes.ReadyTag = "mistyped"
		s.store()
		s.whenFaultsStop(restoreSpec)
	case 2:
		s.removeConsent()
	default:
		s.leaveHeld(pick(s, harmfulEdits...))
	}
	s.rollAfterSlip()
}

func (s *story) rollAfterSlip() {
	s.check.Look()
	s.drawPassingFaults()
	s.pause()
	if s.chance(50) {
		s.refresh()
	} else {
		s.replaceSeveral(rig.Group)
	}
	s.check.Look()
	s.sleep(s.untilPaged() + s.upTo(3*time.Minute))
}

// removeConsent does what a tool does that deletes the tags it does not know.
func (s *story) removeConsent() {
	tags := []astypes.Tag{{
		ResourceId: new(rig.Group), ResourceType: new("auto-scaling-group"), Key: new(names.TagAllow), Value: new(string(names.Default)), PropagateAtLaunch: new(false),
	}}
	s.Note("the consent tag is deleted")
	rig.Must(s.AutoScaling.DeleteTags(s.T.Context(), &autoscaling.DeleteTagsInput{Tags: tags}))
	s.whenFaultsStop(func() {
		s.Note("the consent tag is put back")
		rig.Must(s.AutoScaling.CreateOrUpdateTags(s.T.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: tags}))
	})
}
