package balancer

import (
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// migration moves a site's records over from the balancer that it replaces.
type migration struct {
	*site
	spec.Replaces
	old    predecessor
	status Migration
}

// wayBack is where the records pointed. It is kept in a tag, so that it outlives the table and the old balancer.
type wayBack struct {
	Alias
	ipv6 bool
}

func (w wayBack) String() string {
	if w.ipv6 {
		return w.DNSName + " " + w.ZoneID + " AAAA"
	}
	return w.DNSName + " " + w.ZoneID
}

func (m *migration) noted() (w wayBack) {
	if m.live != nil {
		if words := strings.Fields(m.live.Tags[names.TagPrevious]); len(words) >= 2 {
			w = wayBack{Alias{words[0], words[1]}, len(words) > 2}
		}
	}
	return w
}

// previous is the way back as it should be noted.
func (m *migration) previous() wayBack {
	if m.old.DNSName == "" {
		return m.noted()
	}
	return wayBack{m.old.Alias, m.hadIPv6()}
}

// hadIPv6 reports whether clients could reach the old balancer over IPv6. A CNAME, like an endpoint parameter, gives them all its addresses.
func (m *migration) hadIPv6() bool {
	return m.noted().ipv6 && m.noted().DNSName == m.old.DNSName || len(m.want.DNS) == 0 && m.old.dualstack ||
		m.anyRecord(func(set RecordSet) bool {
			return m.pointsBack(set) && (set.Type == "AAAA" || set.Type == "CNAME" && m.old.dualstack)
		})
}

func (m *migration) pointsBack(set RecordSet) bool {
	return set.Target != "" && (set.Target == m.old.DNSName || m.old.DNSName == "" && set.Target == m.noted().DNSName ||
		m.old.own != nil && m.old.own.pointsHere(set))
}

func (m *migration) anyRecord(match func(RecordSet) bool) bool {
	return slices.ContainsFunc(m.want.DNS, func(r spec.Record) bool { return slices.ContainsFunc(m.Snapshot.Records[r], match) })
}

// switched is false if the tag is left from a migration away from some other balancer.
func (m *migration) switched() bool {
	return m.live != nil && m.live.Tags[names.TagSwitched] != "" && (m.old.DNSName == "" || m.noted().DNSName == m.old.DNSName)
}

// governs reports whether a record is the migration's to move, rather than the balancer's to keep.
func (m *migration) governs(sets []RecordSet) bool {
	switch m.status.Phase {
	case Done, Holding, Detaching, Deleting:
		return false
	}
	return all(sets, func(set RecordSet) bool { return m.pointsHere(set) || m.pointsBack(set) })
}

// took reports whether the old balancer must leave a record to its successor.
func (m *migration) took(record spec.Record) bool {
	moving := m.switched() || m.status.Phase == Switching || m.status.Phase == Unknown
	return slices.Contains(m.want.DNS, record) && (moving || slices.ContainsFunc(m.Snapshot.Records[record], m.pointsHere))
}

func (m *migration) holdKey() string   { return "migration/" + m.entry.Name }
func (m *migration) revertKey() string { return "revert/" + m.entry.Name }

func (m *migration) plan() {
	for _, zone := range m.zones() {
		if id, ok := m.Holds.Changes[m.changeKey(zone)]; ok {
			m.out.Holds.Changes[m.changeKey(zone)] = id
		}
	}
	m.status = m.phase()
	m.status.From = m.old.Resource
	m.endHolds()
	if m.Spec.State == spec.Absent && m.status.Phase != Reverting {
		return
	}
	if m.status.WaitingFor != "" {
		m.waitUntil(change("replace", m.old.Resource, "", m.resource()), m.status.WaitingFor, m.status.Until)
	}
	switch m.status.Phase {
	case Building, Warming:
		m.noteWayBack()
	case Switching:
		m.switchOver()
	case Reverting:
		m.revert()
	case Frozen:
		m.find(finding.New(finding.MigrationFrozen, m.resource(), "its record was switched and no longer points at it: by hand, or because it lost all health during the hold"))
	case Deleting:
		m.deleteOld()
	case Done:
		if m.old.presence == absent {
			m.find(finding.New(finding.NothingToReplace, m.resource(), "%s does not exist", m.old.Resource))
		}
	}
	m.followEndpoint()
}

// endHolds stops a failed read elsewhere from carrying a clock over to the next attempt.
func (m *migration) endHolds() {
	switch m.status.Phase {
	case Building, Warming, Switching, Reverting, Reverted, Frozen:
		m.broken = append(m.broken, m.holdKey())
	}
	if m.switched() {
		m.broken = append(m.broken, m.revertKey())
	}
}

func (m *migration) noteWayBack() {
	switch {
	case m.live == nil || m.old.DNSName == "":
	case m.live.Tags[names.TagSwitched] != "" && !m.switched():
		m.untag(m.ref(), m.live.Tags, names.TagSwitched)
	default:
		m.tag(m.ref(), m.live.Tags, map[string]string{names.TagPrevious: m.previous().String()})
	}
}

func (m *migration) deleteOld() {
	if m.old.own != nil {
		m.old.own.retired = true
	} else {
		m.do(remove(m.old.Ref, false))
	}
}

// followEndpoint has the old balancer's endpoint parameter lead wherever the records do.
func (m *migration) followEndpoint() {
	if m.old.own == nil {
		return
	}
	old := m.old.own.entry
	switch m.status.Phase {
	case Holding, Detaching, Deleting, Done:
		if m.old.presence != absent || m.Snapshot.Parameters.Value[m.parameter(names.Endpoints, old.Name)] != "" {
			m.entry.Endpoints = add(m.entry.Endpoints, append([]string{old.Name}, old.Endpoints...)...)
		}
	case Warming, Reverting, Reverted, Frozen:
		if m.status.Phase != Reverting || !m.switched() { // a revert may yet be refused
			m.entry.Endpoints = filter(m.entry.Endpoints, func(name string) bool { return name != old.Name && !slices.Contains(old.Endpoints, name) })
		}
	}
}

// unlink clears away a migration that the spec no longer has.
func (s *site) unlink() {
	if s.want == nil || s.Spec.State == spec.Released {
		return
	}
	s.entry.Inherited = nil
	// An endpoint stays taken over until an entry wants its name back, or the operator deletes it.
	s.entry.Endpoints = filter(s.entry.Endpoints, func(name string) bool {
		_, exists := s.Snapshot.Parameters.Value[s.parameter(names.Endpoints, name)]
		wanted := slices.ContainsFunc(s.Spec.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Name == name })
		return s.Spec.State == spec.Absent || !wanted && (exists || !s.Snapshot.Parameters.OK)
	})
	if s.live != nil && s.Spec.State != spec.Absent {
		s.untag(s.ref(), s.live.Tags, names.TagPrevious, names.TagSwitched)
	}
}
