package balancer

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// drop handles a balancer that the spec no longer wants.
func (s *site) drop() {
	blocked := func(cause, remedy string) {
		s.find(finding.New(finding.RemovalBlocked, s.resource(), "%s, so it stays and keeps its nodes", cause).WithRemedy("%s", remedy))
		s.publish()
	}
	inSpec := func(o *site) bool { return o != s && o.want != nil && s.Spec.State != spec.Absent }
	switch {
	case s.live == nil:
		s.tearDown()
	case s.successor != nil: // its migration says when
		s.publish()
	case s.migration != nil && s.migration.old.presence != absent && s.migration.status.Phase != Reverted: // under state: absent
		s.after("its records to go back to "+s.migration.old.Resource, remove(s.ref(), true))
	case s.entry.Protected && s.want != nil:
		blocked("deletionProtection is on", "set deletionProtection: false on it")
	case s.entry.Protected:
		blocked("the spec no longer lists it, but deletionProtection was on", "list it again with deletionProtection: false, then drop it")
	case slices.ContainsFunc(s.sites, func(o *site) bool { return inSpec(o) && o.entry.AWSName == s.entry.AWSName }):
		blocked("another entry has its awsName", "give the entry its old name back")
	case slices.ContainsFunc(s.entry.Records, func(r spec.Record) bool {
		return s.wantedElsewhere(r) && slices.ContainsFunc(s.Snapshot.Records[r], s.pointsHere)
	}):
		blocked("a record in the spec still points at it", "name it in the other balancer's replaces")
	case !all(s.live.Listeners, s.idle) && slices.ContainsFunc(s.sites, func(o *site) bool { return inSpec(o) && o.successor == nil && !o.serves() }):
		s.after("the spec's balancers to serve", remove(s.ref(), true))
	default:
		s.tearDown()
	}
}

// tearDown removes what was made for the balancer, in the order that AWS accepts.
func (s *site) tearDown() {
	s.retireRecords(nil)
	if s.live != nil {
		s.deleteBalancer()
		return
	}
	s.retireGroups(nil)
	if !s.Snapshot.SecurityGroups.OK {
		return
	}
	s.revokeNodeRules(nil)
	groupsGone := !s.Holds.justMade(securityResource(s.entry.Name), s.Now)
	for _, g := range s.Snapshot.SecurityGroups.Value {
		if s.owns(g.Tags) {
			groupsGone = false
			s.after(unless(!s.referenced(g.ID), "the rules that name it to go"), remove(s.securityRef(g), false))
		}
	}
	unpublished := s.setParameter(names.Outputs, s.entry.Name, "")
	for _, name := range s.endpoints() {
		// An endpoint that a successor is about to take over stays.
		unpublished = (s.successor != nil || s.setParameter(names.Endpoints, name, "")) && unpublished
	}
	s.forgotten = groupsGone && unpublished && len(s.entry.Slots)+len(s.entry.Records)+len(s.entry.NodeGroups) == 0
	if !s.forgotten {
		s.after("AWS to show the rest gone", change("forget", s.resource(), "", ""))
	}
}

func (s *site) deleteBalancer() {
	unprotected := s.attributes(s.ref(), "", s.live.Attributes, map[string]string{attrProtection: "false"}, nil)
	waitFor := cmp.Or(unless(len(s.entry.Records) == 0, "its records to go"), unless(unprotected, "its protection to be lifted"))
	s.after(waitFor, remove(s.ref(), !s.retired))
}

// release takes the ownership tags off, once the groups fill the target groups themselves.
// The endpoint parameters stay, because the user data of later nodes reads them.
func (s *site) release() {
	owned, complete := s.owned()
	for _, t := range owned {
		switch {
		case t.tags[names.TagTemporary] != "":
			s.do(remove(t.Ref, false))
		case s.HandedOver:
			s.untag(t.Ref, t.tags, names.TagDeployment, names.TagCluster, names.TagBalancer, names.TagPrevious, names.TagSwitched)
		default:
			s.after("the groups to take over", change("untag", t.Resource, names.TagDeployment, ""))
		}
	}
	s.forgotten = s.HandedOver && complete && len(owned) == 0
}
