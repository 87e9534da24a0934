package balancer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// migration is one balancer taking over the records of another. Its methods only answer questions: phase.go says how
// far it has come, coverage.go whether the successor may stand in, and switchover.go plans the writes.
//
// No phase is stored. Two tags on the successor hold all that a look can't show:
//
//	fairlead:previous  where the records pointed, written before they move, so that they can always go back
//	fairlead:switched  that they have moved, so that a record which points back later is not switched again
//
// A switch takes several looks, because each write is planned only once a look shows the one before it:
//
//	a look shows                       phase              so the plan
//	the successor, untagged            building, warming  tags it fairlead:previous
//	that tag, and the successor ready  switching          moves the records, in one batch for each hosted zone
//	every record on the successor      switching          tags it fairlead:switched
//	both tags                          switching          asks Route 53 whether the batches are in sync
//	that they are                      holding            starts holdTimer, and moves the endpoint parameter
//
// The old balancer goes on getting the cluster's nodes until it is deleted: package member treats its pools like any other.
type migration struct {
	next *managed // the successor
	old  predecessor
	spec spec.Replaces

	records snapshot.Records
	nodes   nodes
	// These are read only once a phase asks for them.
	inSync      map[string]bool
	traffic     map[snapshot.Meter]snapshot.Traffic
	attachments attachments
	dependents  dependentFinder

	// status is set once the migration has been planned.
	status Migration
}

// wayBack is where the records pointed. It is kept in a tag, so that it outlives the table and the old balancer.
type wayBack struct {
	snapshot.Alias
	ipv6 bool
}

func (w wayBack) String() string {
	if w.ipv6 {
		return w.DNSName + " " + w.ZoneID + " AAAA"
	}
	return w.DNSName + " " + w.ZoneID
}

// taggedWayBack is the way back as the successor's tag has it.
func (m *migration) taggedWayBack() (w wayBack) {
	if m.next.live != nil {
		if words := strings.Fields(m.next.live.Tags[names.TagPrevious]); len(words) >= 2 {
			w = wayBack{snapshot.Alias{DNSName: words[0], ZoneID: words[1]}, len(words) > 2}
		}
	}
	return w
}

// wayBack is the way back as the tag should have it. Once the old balancer is gone, the tag is all that is known.
func (m *migration) wayBack() wayBack {
	if m.old.live.DNSName == "" {
		return m.taggedWayBack()
	}
	return wayBack{m.old.live.Alias, m.hadIPv6Clients()}
}

// hadIPv6Clients reports whether clients could reach the old balancer over IPv6.
func (m *migration) hadIPv6Clients() bool {
	if tagged := m.taggedWayBack(); tagged.ipv6 && tagged.DNSName == m.old.live.DNSName {
		return true
	}
	// An endpoint parameter or a CNAME gives clients all of a balancer's addresses.
	return len(m.next.want.DNS) == 0 && m.old.live.Dualstack() || m.anyRecord(func(set snapshot.RecordSet) bool {
		return m.pointsAtOld(set) && (set.Type == "AAAA" || set.Type == "CNAME" && m.old.live.Dualstack())
	})
}

func (m *migration) pointsAtOld(set snapshot.RecordSet) bool {
	return set.Target != "" && set.Target == m.wayBackName() || m.old.own != nil && m.old.own.pointsHere(set)
}

// wayBackName is the old balancer's DNS name, even once that balancer is gone.
func (m *migration) wayBackName() string {
	return cmp.Or(m.old.live.DNSName, m.taggedWayBack().DNSName)
}

func (m *migration) pointsAtNeither(set snapshot.RecordSet) bool {
	return !m.next.pointsHere(set) && !m.pointsAtOld(set)
}

func (m *migration) anyRecord(match func(snapshot.RecordSet) bool) bool {
	return m.records.Any(m.next.want.DNS, match)
}

// onSuccessor reports whether one name's record sets exist and all point at the successor.
func (m *migration) onSuccessor(sets []snapshot.RecordSet) bool {
	return len(sets) > 0 && all(sets, m.next.pointsHere)
}

// switched reports whether the successor is tagged as having had the records, wherever they point now.
// It is false if the tag is left from a migration away from some other balancer.
func (m *migration) switched() bool {
	live := m.next.live
	return live != nil && live.Tags[names.TagSwitched] != "" && m.taggedWayBack().DNSName == m.wayBackName()
}

// writesRecord reports whether it is for the migration to write a name's record sets, rather than for the recordPlanner.
func (m *migration) writesRecord(sets []snapshot.RecordSet) bool {
	switch m.status.Phase {
	case Done, Holding, Detaching, Deleting:
		return false
	}
	return !slices.ContainsFunc(sets, m.pointsAtNeither)
}

// hasTakenOver reports whether the old balancer must leave a record to its successor.
func (m *migration) hasTakenOver(record spec.Record) bool {
	moving := m.switched() || m.status.Phase == Switching || m.status.Phase == Unknown
	return slices.Contains(m.next.want.DNS, record) && (moving || slices.ContainsFunc(m.records[record], m.next.pointsHere))
}

// holdTimer runs while the successor has the records and is healthy. revertTimer runs once they are back.
func (m *migration) holdTimer() string   { return "migration/" + m.next.entry.Name }
func (m *migration) revertTimer() string { return "revert/" + m.next.entry.Name }

func (m *migration) hostedZones() (zones []string) {
	for _, record := range m.next.want.DNS {
		zones = add(zones, record.ZoneID)
	}
	return zones
}

func (m *migration) changeKey(zone string) string { return m.next.entry.Name + "/" + zone }

// changeID is the id that Route 53 gave the last batch in a zone, unless that has been lost with the table.
func (m *migration) changeID(zone string) (id string, known bool) {
	id, known = m.next.timers.stored.Changes[m.changeKey(zone)]
	return id, known
}

// zonesOutOfSync lists the zones in which Route 53 may still answer with the old balancer.
// If a change's id is lost, only a new write can show that. It is worth one only if the old balancer is to be deleted.
func (m *migration) zonesOutOfSync() []string {
	return filter(m.hostedZones(), func(zone string) bool {
		id, known := m.changeID(zone)
		return known && !m.inSync[id] || !known && m.spec.Delete
	})
}
