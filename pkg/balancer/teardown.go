package balancer

import (
	"cmp"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// teardownPlanner deletes a balancer and all that was made for it.
type teardownPlanner struct {
	b          *managed
	balancers  balancers
	records    recordPlanner
	parameters parameterPlanner
	nodeRules  nodeRulePlanner
	deleter    poolDeleter
	dependents dependentFinder
	out        *builder
}

// discard tears down a balancer that the spec no longer wants, unless something speaks against that.
func (p teardownPlanner) discard() {
	b := p.b
	anyKept := func(match func(*managed) bool) bool {
		return p.balancers.anyOther(b, func(other *managed) bool { return other.goal == keep && match(other) })
	}
	wantedRecords := filter(b.entry.Records, func(r spec.Record) bool { return p.balancers.wantElsewhere(b, r) })
	switch m := b.migration; {
	case b.live == nil:
		p.tearDown()
	case b.successor != nil: // its successor's migration says when
		p.parameters.publish()
	case m != nil && m.old.presence != absent && m.status.Phase != Reverted:
		p.out.after("its records to go back to "+m.old.Resource.String(), remove(b.ref(), true))
	case b.entry.Protected && b.want != nil:
		p.block("deletionProtection is on", "set deletionProtection: false on it")
	case b.entry.Protected:
		p.block("the spec no longer lists it, but deletionProtection was on", "list it again with deletionProtection: false, then drop it")
	case anyKept(func(other *managed) bool { return other.entry.AWSName == b.entry.AWSName }):
		p.block("another entry has its awsName", "give the entry its old name back")
	case p.records.records.Any(wantedRecords, b.pointsHere):
		p.block("a record in the spec still points at it", "name it in the other balancer's replaces")
	case !all(b.live.Listeners, b.idle) && anyKept(func(other *managed) bool { return other.successor == nil && !other.serves() }):
		p.out.after("the spec's balancers to serve", remove(b.ref(), true))
	case !p.dependents.found.OK:
		p.out.need(Needs{Dependents: true})
		p.out.after(awaitingSearch, remove(b.ref(), true))
	default:
		dependents := p.dependents.ofManaged(b)
		for _, d := range dependents {
			p.block(d.what+" depends on it", d.remedy+"; or use state: released, which deletes nothing")
		}
		if len(dependents) == 0 {
			p.tearDown()
		}
	}
}

func (p teardownPlanner) block(cause, remedy string) {
	p.out.report(finding.New(finding.RemovalBlocked, p.b.id(), "%s, so it stays and keeps its nodes", cause).WithRemedy("%s", remedy))
	p.parameters.publish()
}

// tearDown goes in the order that AWS accepts: the records, the balancer, and then what the balancer used.
func (p teardownPlanner) tearDown() {
	b, groups := p.b, p.b.aws.SecurityGroups
	p.out.plan.Deleting = append(p.out.plan.Deleting, b.entry.Name)
	p.records.deleteAllBut(nil)
	if b.live != nil {
		p.deleteBalancer()
		return
	}
	p.deleter.retireTargetGroups(b, nil)
	if !groups.OK {
		return
	}
	p.nodeRules.revokeAllBut(nil)
	own := filter(groups.Value, func(g snapshot.SecurityGroup) bool { return b.owns(g.Tags) })
	for _, g := range own {
		p.nodeRules.deleteOwnGroup(g)
	}
	unpublished := p.parameters.unpublish()
	left := len(own) + len(b.entry.Slots) + len(b.entry.Records) + len(b.entry.NodeGroups)
	if b.forgotten = unpublished && left == 0 && !b.timers.justMade(b.securityGroupID()); !b.forgotten {
		p.out.after("AWS to show the rest gone", change(resource.Forget, b.id(), "", ""))
	}
}

func (p teardownPlanner) deleteBalancer() {
	b := p.b
	attributes := attributePlanner{ref: b.ref(), live: b.live.Attributes, out: p.out}
	unprotected := b.live.Attributes.OK && attributes.set(map[string]string{attribute.DeletionProtection: "false"})
	waitFor := cmp.Or(unless(len(b.entry.Records) == 0, "its records to go"), unless(unprotected, "its protection to be lifted"))
	p.out.after(waitFor, remove(b.ref(), !b.replaced))
}
