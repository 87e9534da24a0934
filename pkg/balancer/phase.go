package balancer

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Phase is how far a migration has come.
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

func at(phase Phase, waitingFor string) Migration {
	return Migration{Phase: phase, WaitingFor: waitingFor}
}

// phase derives the migration's phase from the snapshot. Only the starts of holds are stored.
func (m *migration) phase() Migration {
	switch {
	case m.presence == unknown || m.old.presence == unknown || !all(m.want.DNS, m.readRecord):
		return at(Unknown, "a read of both balancers and the records")
	case m.old.presence == absent && !m.anyRecord(m.pointsBack):
		return at(Done, "")
	case m.live == nil:
		return at(Building, "the balancer")
	case m.Revert && m.old.presence != absent:
		return m.goingBack()
	case m.old.presence == foreign:
		m.find(member.NoConsent(m.Cluster, m.old.Resource))
		return at(Building, "consent to use the old balancer")
	case !m.switched() || m.old.presence == absent:
		return m.beforeSwitch()
	case m.anyRecord(func(set RecordSet) bool { return !m.pointsHere(set) }):
		if m.anyRecord(m.pointsHere) && m.failed() { // each zone goes back in a batch of its own
			return at(Reverting, "")
		}
		return at(Frozen, "")
	}
	return m.afterSwitch()
}

func (m *migration) goingBack() Migration {
	if m.switched() || m.anyRecord(m.pointsHere) {
		return at(Reverting, "")
	}
	if until, over := m.hold(m.revertKey(), dnsLag); !over {
		return Migration{Phase: Reverting, WaitingFor: "clients' DNS caches to expire", Until: until}
	}
	return at(Reverted, "")
}

func (m *migration) beforeSwitch() Migration {
	built := all(m.want.Listeners, func(l spec.Listener) bool { return m.behind(l.Port) != nil })
	noted := m.old.presence == absent || m.live.Tags[names.TagPrevious] == m.previous().String() && m.live.Tags[names.TagSwitched] == ""
	switch {
	case !built || m.live.State == "provisioning" || m.live.State == "failed":
		return at(Building, "the balancer to be active, with its listeners")
	case m.Now.Before(m.live.Created.Add(provisionLag)):
		return Migration{Phase: Warming, WaitingFor: "the new balancer to carry traffic", Until: m.live.Created.Add(provisionLag)}
	case noted && len(m.want.DNS) > 0 && all(m.want.DNS, func(r spec.Record) bool { return m.arrived(m.Snapshot.Records[r]) }):
		return at(Switching, "") // only the tag is missing, and the automatic way back depends on it
	}
	if why := m.unfit("switched", !m.Now.Before(m.live.Created.Add(warmUp))); why != "" {
		return at(Warming, why)
	}
	switch {
	case m.anyRecord(func(set RecordSet) bool { return !m.pointsHere(set) && !m.pointsBack(set) }):
		return at(Warming, "a record that points at neither balancer") // a finding of its own
	case !noted:
		return at(Warming, "the way back to be noted")
	}
	return at(Switching, "")
}

func (m *migration) afterSwitch() Migration {
	start, held := m.Holds.Started[m.holdKey()]
	if held && !m.Delete && !m.Now.Before(start.Add(m.Hold)) {
		m.hold(m.holdKey(), m.Hold) // kept, so that a later delete: true need not wait again
		return at(Done, "")
	}
	switch dark, read := m.dark(); {
	case !read:
		return at(Holding, "a read of its targets")
	case m.failed():
		return at(Reverting, "")
	case len(dark) > 0:
		m.broken = append(m.broken, m.holdKey())
		return at(Holding, "it to be healthy again")
	case !held && !m.inSync():
		return at(Switching, "Route 53 to be in sync")
	}
	if until, over := m.hold(m.holdKey(), m.Hold); !over {
		return Migration{Phase: Holding, WaitingFor: "the hold to end", Until: until}
	}
	if !m.Delete {
		return at(Done, "")
	}
	return m.afterHold()
}

func (m *migration) afterHold() Migration {
	if m.old.protected {
		m.find(finding.New(finding.MigrationBlocked, m.old.Resource, "not deleted: its deletion protection is on").
			WithRemedy("turn that off: list it with deletionProtection: false, if it is Fairlead's"))
		return at(Holding, "the old balancer's protection to be lifted")
	}
	if why := m.unfit("deleted", false); why != "" {
		return at(Holding, why)
	}
	if until, over := m.hold(m.holdKey(), QuietWindow); !over {
		return Migration{Phase: Holding, WaitingFor: "the old balancer's metrics to catch up", Until: until}
	}
	traffic, read := m.Snapshot.Traffic[m.old.meter]
	switch {
	case !read:
		m.out.Needs.Traffic = append(m.out.Needs.Traffic, m.old.meter)
		return at(Holding, "a read of the old balancer's metrics")
	case traffic.Datapoints == 0 && m.old.meter.Type == spec.NLB: // which publishes zeros, unlike the others
		return at(Holding, "the old balancer's metrics")
	case traffic.Connections > 0:
		if _, over := m.hold(m.holdKey(), max(m.Hold, 2*QuietWindow)); over {
			m.find(finding.New(finding.MigrationBlocked, m.old.Resource, "not deleted: clients still connect to it").
				WithRemedy("move the clients that use its own DNS name, or another record, to the new balancer"))
		}
		return at(Holding, "clients to stop using the old balancer")
	case !m.letGo():
		return at(Detaching, "every Auto Scaling group to let go of it")
	}
	return at(Deleting, "")
}
