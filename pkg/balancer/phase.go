package balancer

import (
	"fmt"
	"slices"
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

// phase derives the migration's phase from the snapshot. Only the start of the hold is stored.
func (m *migration) phase() Migration {
	switch {
	case m.presence == unknown || m.old.presence == unknown || !all(m.want.DNS, m.readRecord):
		return at(Unknown, "a read of both balancers and the records")
	case m.old.presence == absent && !m.anyRecord(m.pointsBack):
		return at(Done, "")
	case m.live == nil:
		return at(Building, "the balancer")
	case m.Revert && m.old.presence != absent:
		if m.switched() || m.anyRecord(m.pointsHere) {
			return at(Reverting, "")
		}
		return at(Reverted, "")
	case m.old.presence == foreign:
		m.find(member.NoConsent(m.Cluster, m.old.Resource))
		return at(Building, "consent to use the old balancer")
	case !m.switched() || m.old.presence == absent:
		return m.beforeSwitch()
	case m.anyRecord(func(set RecordSet) bool { return !m.pointsHere(set) }):
		return at(Frozen, "")
	}
	return m.afterSwitch()
}

func (m *migration) beforeSwitch() Migration {
	built := all(m.want.Listeners, func(l spec.Listener) bool { return m.behind(l.Port) != nil })
	switch {
	case !built || m.live.State == "provisioning" || m.live.State == "failed":
		return at(Building, "the balancer to be active, with its listeners")
	case m.Now.Before(m.live.Created.Add(provisionLag)):
		return Migration{Phase: Warming, WaitingFor: "the new balancer to carry traffic", Until: m.live.Created.Add(provisionLag)}
	case !m.Snapshot.SecurityGroups.OK || !m.roster.Complete:
		return at(Warming, "a read of the nodes and the security groups")
	}
	if why := m.lessHealthy(); why != "" {
		if !m.Now.Before(m.live.Created.Add(warmUp)) {
			m.find(finding.New(finding.MigrationBlocked, m.resource(), "not switched: it needs %s", why))
		}
		return at(Warming, why)
	}
	if why := m.narrower(); why != "" && !m.Narrow {
		m.find(finding.New(finding.MigrationBlocked, m.resource(), "not switched: %s", why).
			WithRemedy("give it the old balancer's ports and sources, or set narrow: true in replaces"))
		return at(Warming, "it to admit all that the old balancer does")
	}
	if m.anyRecord(func(set RecordSet) bool { return !m.pointsHere(set) && !m.pointsBack(set) }) {
		return at(Warming, "a record that points at neither balancer") // a finding of its own
	}
	if m.old.presence != absent && m.live.Tags[names.TagPrevious] != m.previous().String() {
		return at(Warming, "the way back to be noted")
	}
	return at(Switching, "")
}

func (m *migration) afterSwitch() Migration {
	_, held := m.Holds.Started[m.holdKey()]
	if kept := held && !m.Delete && !m.Now.Before(m.Holds.Started[m.holdKey()].Add(m.Hold)); kept {
		m.hold(m.holdKey(), m.Hold)
		return at(Done, "")
	}
	switch dark, read := m.dark(); {
	case !read:
		return at(Holding, "a read of its targets")
	case dark:
		m.broken = append(m.broken, m.holdKey())
		if m.old.serves() {
			return at(Reverting, "")
		}
		return at(Holding, "it to be healthy again")
	case !held && !m.inSync():
		return at(Switching, "Route 53 to be in sync")
	}
	if until, over := m.hold(m.holdKey(), m.Hold); !over {
		return Migration{Phase: Holding, WaitingFor: "the hold to end", Until: until}
	}
	switch {
	case !m.Delete:
		return at(Done, "")
	case m.old.protected:
		m.find(finding.New(finding.MigrationBlocked, m.old.Resource, "not deleted: its deletion protection is on").
			WithRemedy("turn that off: list it with deletionProtection: false, if it is Fairlead's"))
		return at(Holding, "the old balancer's protection to be lifted")
	case !m.roster.Complete:
		return at(Holding, "a read of the nodes")
	case m.lessHealthy() != "":
		return at(Holding, m.lessHealthy())
	}
	return m.afterHold()
}

func (m *migration) afterHold() Migration {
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
	case m.old.Kind == KindClassic && !m.detached(m.old.Ref):
		return at(Detaching, "every Auto Scaling group to let go of it")
	}
	return at(Deleting, "")
}

// lessHealthy says how the successor falls short of the old balancer, if it does.
func (m *migration) lessHealthy() string {
	for _, l := range m.want.Listeners {
		group := m.behind(l.Port)
		old, shared := m.old.targets[l.Port]
		if group == nil || !group.Targets.OK || shared && !old.OK {
			return fmt.Sprintf("a read of the targets on port %d", l.Port)
		}
		if need := max(1, m.serving(old.Value)); m.serving(group.Targets.Value) < need {
			return fmt.Sprintf("%d healthy nodes on port %d", need, l.Port)
		}
	}
	return ""
}

// dark reports whether a port that the successor took over has no healthy target.
func (m *migration) dark() (dark, read bool) {
	ports := filter(m.old.ports(), m.wantsPort)
	if len(ports) == 0 {
		ports = []int32{m.want.Listeners[0].Port}
	}
	read = all(ports, func(port int32) bool {
		l, group := m.listenerOn(port), m.behind(port)
		return l == nil || l.TargetGroup == "" || group != nil && group.Targets.OK
	})
	return slices.ContainsFunc(ports, func(port int32) bool { return m.behind(port) == nil || healthy(m.behind(port).Targets) == 0 }), read
}
