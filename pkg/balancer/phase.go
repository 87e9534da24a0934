package balancer

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Phase is how far a migration has come.
//
//	phase      the records point at  it ends when
//	building   the old balancer      the successor is active, with its listeners
//	warming    the old balancer      the successor is old enough, as healthy, and covers the old one
//	switching  either                the records have moved, the switch is tagged, and Route 53 is in sync
//	holding    the successor         the hold is over and, to delete, the old one is idle and nothing else depends on it
//	detaching  the successor         no Auto Scaling group has the old one attached
//	deleting   the successor         the old one is gone
//	reverting  either                the records are back and, after revert: true, DNS caches have expired
//	reverted   the old balancer      revert is taken out of the spec
//	frozen     not the successor     revert: true clears the tag of the switch
//
// The phase frozen has nothing to do with the spec's state: frozen, nor holding with a lifecycle hook.
type Phase string

// The phases. The first six and Done come in this order.
const (
	Building  Phase = "building"
	Warming   Phase = "warming"
	Switching Phase = "switching"
	Holding   Phase = "holding"
	Detaching Phase = "detaching"
	Deleting  Phase = "deleting"
	Done      Phase = "done"
	Reverting Phase = "reverting"
	Reverted  Phase = "reverted"
	Frozen    Phase = "frozen"
	Unknown   Phase = "unknown"
)

// Migration is a migration as status shows it.
type Migration struct {
	From       string    `json:"from"`
	Phase      Phase     `json:"phase"`
	WaitingFor string    `json:"waitingFor,omitempty"`
	Until      time.Time `json:"until,omitzero"`
}

const (
	// QuietWindow is how long the old balancer must show no new connection. Classic
	// metrics are up to ten minutes late, which leaves five that can be believed.
	QuietWindow = 15 * time.Minute
	// provisionLag is how long after its creation an NLB may still drop connections.
	provisionLag = 5 * time.Minute
)

// progress is a migration's phase, and what follows from the way that it was reached.
type progress struct {
	Migration
	findings []finding.Finding
	needs    Needs
	// timer is the one that runs in this phase, if any. The planner starts it or keeps it; one that is not named is dropped.
	timer string
	// unhealthy means that some port of the successor has no healthy target, so the hold must start again.
	unhealthy bool
	// awaitsSync means that the records have moved, and Route 53 has yet to confirm it.
	awaitsSync bool
}

func at(phase Phase, waitingFor string, findings ...finding.Finding) progress {
	return progress{Migration: Migration{Phase: phase, WaitingFor: waitingFor}, findings: findings}
}

func (p progress) until(t time.Time) progress {
	p.Until = t
	return p
}

func (p progress) running(timer string) progress {
	p.timer = timer
	return p
}

func (p progress) needing(needs Needs) progress {
	p.needs = needs
	return p
}

// progress works the phase out afresh from the snapshot, the two tags and the timers.
func (m *migration) progress() progress {
	next, old := m.next, m.old
	switch {
	case next.presence == unknown || old.presence == unknown || !all(next.want.DNS, m.records.Read):
		return at(Unknown, "a read of both balancers and the records")
	case old.presence == absent && !m.anyRecord(m.pointsAtOld):
		return at(Done, "")
	case next.live == nil:
		return at(Building, "the balancer")
	case m.spec.Revert && old.presence != absent:
		return m.whileRevertIsSet()
	case old.presence == foreign:
		return at(Building, "consent to use the old balancer", roster.NoConsent(next.cluster, old.Resource))
	case !m.switched() || old.presence == absent: // if it is absent, a record still points at where it was
		return m.beforeSwitch()
	case !m.anyRecord(func(set snapshot.RecordSet) bool { return !next.pointsHere(set) }): // all are on the successor, or there are none
		return m.afterSwitch()
	case m.anyRecord(next.pointsHere) && m.successorFailed(): // an automatic revert has moved some zones, and not yet all
		return at(Reverting, "")
	}
	// The switch is tagged, but a record points elsewhere. Switching again would fight a person, or repeat a failure.
	return at(Frozen, "")
}

// whileRevertIsSet is the phase under revert: true, or while the successor is being discarded.
func (m *migration) whileRevertIsSet() progress {
	if m.switched() || m.anyRecord(m.next.pointsHere) {
		return at(Reverting, "")
	}
	if until, over := m.next.timers.ends(m.revertTimer(), dnsLag); !over {
		return at(Reverting, "clients' DNS caches to expire").until(until).running(m.revertTimer())
	}
	return at(Reverted, "").running(m.revertTimer())
}

// beforeSwitch checks, in order, all that must be true before the records move.
func (m *migration) beforeSwitch() progress {
	next, live := m.next, m.next.live
	age := next.timers.now.Sub(live.Created)
	built := all(next.want.Listeners, func(l spec.Listener) bool { return next.behind(l.Port) != nil })
	wayBackTagged := m.old.presence == absent || live.Tags[names.TagPrevious] == m.wayBack().String() && live.Tags[names.TagSwitched] == ""
	switch {
	case !built || live.State == "provisioning" || live.State == "failed":
		return at(Building, "the balancer to be active, with its listeners")
	case age < provisionLag:
		return at(Warming, "the new balancer to carry traffic").until(live.Created.Add(provisionLag))
	case wayBackTagged && len(next.want.DNS) > 0 && all(next.want.DNS, func(r spec.Record) bool { return m.onSuccessor(m.records[r]) }):
		// The records have moved, and only fairlead:switched is missing. It is set even if the successor
		// has since turned unhealthy, because only a tagged switch is reverted automatically.
		return at(Switching, "")
	}
	switch waitFor, findings := m.whyNotReady("switched", age >= warmUp); {
	case waitFor != "":
		return at(Warming, waitFor, findings...)
	case m.anyRecord(m.pointsAtNeither): // the recordPlanner reports it
		return at(Warming, "a record that points at neither balancer")
	case !wayBackTagged:
		return at(Warming, "the way back to be noted")
	}
	return at(Switching, "")
}

// afterSwitch is the phase once the switch is tagged and the records are on the successor. A successor that fails
// loses them again, up to the end of the hold or, with delete: true, for as long as the old balancer serves.
func (m *migration) afterSwitch() progress {
	timer := m.holdTimer()
	holdBegun := m.next.timers.running(timer)
	until, over := m.next.timers.ends(timer, m.spec.Hold)
	// Done keeps the timer, so that a later delete: true need not wait again.
	done := at(Done, "").running(timer)
	switch sick, read := m.portsWithNoHealthyTarget(); {
	case holdBegun && over && !m.spec.Delete:
		return done
	case !read:
		return at(Holding, "a read of its targets")
	case m.successorFailed():
		return at(Reverting, "")
	case len(sick) > 0:
		p := at(Holding, "it to be healthy again")
		p.unhealthy = true
		return p
	case !holdBegun && len(m.zonesOutOfSync()) > 0:
		p := at(Switching, "Route 53 to be in sync")
		p.awaitsSync = true
		return p
	case !over:
		return at(Holding, "the hold to end").until(until).running(timer)
	case !m.spec.Delete:
		return done
	}
	return m.afterHold().running(timer)
}

// afterHold checks, in order, all that must be true before the old balancer is deleted.
func (m *migration) afterHold() progress {
	old, timers := m.old, m.next.timers
	notDeleted := func(cause, remedy string) finding.Finding {
		return finding.New(finding.MigrationBlocked, old.Resource, "not deleted: %s", cause).WithRemedy("%s", remedy)
	}
	if old.protected {
		return at(Holding, "the old balancer's protection to be lifted",
			notDeleted("its deletion protection is on", "turn that off: list it with deletionProtection: false, if it is Fairlead's"))
	}
	if waitFor, findings := m.whyNotReady("deleted", false); waitFor != "" {
		return at(Holding, waitFor, findings...)
	}
	if !m.dependents.found.OK {
		return at(Holding, awaitingSearch).needing(Needs{Dependents: true})
	}
	if dependents := m.dependentsOfOld(); len(dependents) > 0 {
		return at(Holding, "nothing else to depend on the old balancer", notDeleted(dependents[0].what+" depends on it", dependents[0].remedy))
	}
	if until, over := timers.ends(m.holdTimer(), QuietWindow); !over {
		return at(Holding, "the old balancer's metrics to catch up").until(until)
	}
	switch traffic, read := m.traffic[old.meter()]; {
	case !read:
		return at(Holding, "a read of the old balancer's metrics").needing(Needs{Traffic: []snapshot.Meter{old.meter()}})
	case traffic.Datapoints == 0 && old.live.Type == spec.NLB: // an idle NLB publishes zeros, so none means that they are late
		return at(Holding, "the old balancer's metrics")
	case traffic.Connections > 0:
		p := at(Holding, "clients to stop using the old balancer")
		// At first the window still holds the connections from just after the switch, which are no cause for a finding.
		if _, overdue := timers.ends(m.holdTimer(), max(m.spec.Hold, 2*QuietWindow)); overdue {
			p.findings = append(p.findings, notDeleted("clients still connect to it", "move the clients that use its own DNS name, or another record, to the new balancer"))
		}
		return p
	case !all(old.pools, m.attachments.detached):
		return at(Detaching, "every Auto Scaling group to let go of it")
	}
	return at(Deleting, "")
}

// portsWithNoHealthyTarget looks at the ports that the successor took over, or at its first if it took none.
func (m *migration) portsWithNoHealthyTarget() (ports []int32, read bool) {
	next := m.next
	if ports = filter(m.old.ports(), next.wantsPort); len(ports) == 0 {
		ports = []int32{next.want.Listeners[0].Port}
	}
	read = all(ports, func(port int32) bool {
		l, group := next.listenerOn(port), next.behind(port)
		return l == nil || l.TargetGroup == "" || group != nil && group.Targets.OK
	})
	return filter(ports, func(port int32) bool { return !next.servesOn(port) }), read
}

// successorFailed reports whether the successor has lost all health on a port that the old balancer still serves.
func (m *migration) successorFailed() bool {
	sick, read := m.portsWithNoHealthyTarget()
	return read && slices.ContainsFunc(sick, m.oldServes)
}

// oldServes reports whether the old balancer has a healthy target on the port, or on any if it does not listen there.
func (m *migration) oldServes(port int32) bool {
	targets, listens := m.old.targets(port)
	return healthy(targets) > 0 || !listens && m.old.serves()
}
