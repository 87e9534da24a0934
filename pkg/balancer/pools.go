package balancer

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// A pool is a target group or a Classic balancer: something that an Auto Scaling group can have attached.

// openConnections is how long an NLB keeps connections to a target group that its listener has left.
const openConnections = time.Hour

// attachments are all the Auto Scaling groups in the account, which are read only when a plan needs them.
type attachments struct {
	groups     snapshot.Known[[]snapshot.Group]
	deployment names.Deployment
}

// users lists the Auto Scaling groups that have the pool attached.
func (a attachments) users(pool Ref) []snapshot.Group {
	return filter(a.groups.Value, func(g snapshot.Group) bool { return slices.Contains(g.Attached, pool.ID) })
}

func (a attachments) withoutConsent(pool Ref) []snapshot.Group {
	return filter(a.users(pool), func(g snapshot.Group) bool { return !a.deployment.Allowed(g.Tags) })
}

func (a attachments) detached(pool Ref) bool { return a.groups.OK && len(a.users(pool)) == 0 }

func (a attachments) needsConsent(g snapshot.Group, cause string, args ...any) finding.Finding {
	return finding.New(finding.ConsentMissing, resource.AutoScalingGroup.Named(g.Name), cause, args...).
		WithRemedy("detach it, or tag the group %s=%s", names.TagAllow, a.deployment)
}

// poolDeleter detaches a pool before it deletes it: an Auto Scaling group can't launch while a deleted pool is attached.
type poolDeleter struct {
	attachments
	out *builder
}

func (p poolDeleter) delete(pool Ref) {
	if p.detached(pool) {
		p.out.do(remove(pool, false))
	} else {
		p.detach(pool)
	}
}

// detach takes a pool off all its groups or off none: detaching only some would take nodes from a pool that has to stay.
func (p poolDeleter) detach(pool Ref) {
	if !p.groups.OK {
		p.out.need(Needs{Attachments: true})
		p.out.after("a read of the Auto Scaling groups", remove(pool, false))
		return
	}
	refusing := p.withoutConsent(pool)
	for _, g := range refusing {
		p.out.report(p.needsConsent(g, "%s is attached to it, and deleting that would make its launches fail", pool.Resource))
	}
	if len(refusing) > 0 {
		return
	}
	for _, g := range p.users(pool) {
		d := change(resource.Detach, resource.AutoScalingGroup.Named(g.Name), pool.Resource.String(), "")
		p.out.do(Detach{d, plan.Attachment{Group: g.Name, Pool: pool.ID, Classic: pool.Kind == KindClassic}})
	}
}

// retireTargetGroups deletes the balancer's target groups that no listener wants or uses.
func (p poolDeleter) retireTargetGroups(b *managed, wanted []wantedListener) {
	for _, slot := range slices.Clone(b.entry.Slots) {
		group, presence := b.targetGroup(slot.Name)
		timer, inUse := "retire/"+slot.Name, presence == ours && b.forwardsTo(group)
		if inUse {
			p.out.restartTimer(timer)
		}
		switch {
		case slices.ContainsFunc(wanted, func(w wantedListener) bool { return w.groupName == slot.Name }):
		case presence == absent || presence == foreign:
			b.entry.Slots = without(b.entry.Slots, slot)
			b.entry.forgetRestores(slot.Name)
		case presence == unknown:
			p.out.awaitRead(resource.TargetGroup.Named(slot.Name))
		case inUse || len(group.Balancers) > 0:
		case b.listenerOn(slot.Port) == nil: // its connections ended with the listener
			p.delete(targetGroupRef(group))
		case slices.ContainsFunc(wanted, func(w wantedListener) bool { return w.spec.Port == slot.Port && w.groupPresence == unknown }):
			// The read that failed may show that this one is wanted after all.
		default:
			if until, over := p.out.runTimer(timer, openConnections); over {
				p.delete(targetGroupRef(group))
			} else {
				p.out.waitUntil(remove(targetGroupRef(group), false), "its open connections to end", until)
			}
		}
	}
}
