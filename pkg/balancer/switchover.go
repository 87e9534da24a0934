package balancer

import (
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (m *migration) arrived(sets []RecordSet) bool { return len(sets) > 0 && all(sets, m.pointsHere) }

func (m *migration) switchOver() {
	moved := m.move(m.wantedSets(), func(sets []RecordSet) bool { return !m.arrived(sets) })
	if !moved && !m.switched() {
		m.tag(m.ref(), m.live.Tags, map[string]string{names.TagSwitched: "true"})
	}
}

func (m *migration) revert() {
	back := m.previous()
	inUse := m.anyRecord(m.pointsHere) || len(m.want.DNS) == 0 && m.switched()
	if inUse && !m.old.serves() && m.serves() && m.Spec.State != spec.Absent {
		m.after("the old balancer to have a healthy node", change("revert", m.resource(), "", m.old.Resource))
		m.find(finding.New(finding.MigrationBlocked, m.resource(), "not reverted: %s has no healthy node", m.old.Resource))
		return
	}
	sets := aliases(back.Alias, back.ipv6)
	if back.ipv6 && m.old.Kind == KindClassic {
		sets[1].Stored = "dualstack." + back.DNSName // a Classic balancer's plain name has no AAAA
	}
	moved := m.move(sets, func(sets []RecordSet) bool { return slices.ContainsFunc(sets, m.pointsHere) })
	// After an automatic revert the tag stays, which freezes the migration. With no record there is nothing to freeze.
	if !moved && (m.Revert || len(m.want.DNS) == 0) {
		m.untag(m.ref(), m.live.Tags, names.TagSwitched)
	}
}

// move points the chosen records at a balancer, in one batch a zone. It reports whether there were any.
func (m *migration) move(to []RecordSet, chosen func([]RecordSet) bool) (moved bool) {
	for _, zone := range m.zones() {
		moved = m.moveIn(zone, "switch", chosen, func([]RecordSet) []RecordSet { return to }) || moved
	}
	return moved
}

func (m *migration) moveIn(zone, verb string, chosen func([]RecordSet) bool, to func([]RecordSet) []RecordSet) bool {
	batch := ChangeRecords{ZoneID: zone, hold: m.changeKey(zone)}
	var records []string
	for _, record := range m.want.DNS {
		if sets := m.Snapshot.Records[record]; record.ZoneID == zone && chosen(sets) {
			batch.Edits = append(batch.Edits, RecordEdit{Name: record.Name, Delete: sets, Create: to(sets)})
			records = append(records, record.Name)
		}
	}
	if len(records) > 0 {
		edit := batch.Edits[0]
		batch.described = change(verb, "record/"+strings.Join(records, ", ")+" in "+zone, describeSets(edit.Delete), describeSets(edit.Create))
		m.do(batch)
	}
	return len(records) > 0
}

// inSync reports whether Route 53 answers with the successor everywhere. If a
// change's id is lost, writing the same records again gets a new one.
func (m *migration) inSync() bool {
	synced := true
	for _, zone := range m.zones() {
		id, known := m.Holds.Changes[m.changeKey(zone)]
		done, read := m.Snapshot.InSync[id]
		switch {
		case !known && m.Delete:
			synced = false
			m.moveIn(zone, "confirm", func(sets []RecordSet) bool { return len(sets) > 0 }, func(sets []RecordSet) []RecordSet { return sets })
		case known && !done:
			synced = false
			if !read {
				m.out.Needs.Changes = append(m.out.Needs.Changes, id)
			}
		}
	}
	return synced
}

func (m *migration) zones() []string {
	var zones []string
	for _, record := range m.want.DNS {
		zones = add(zones, record.ZoneID)
	}
	return zones
}

func (m *migration) changeKey(zone string) string { return m.entry.Name + "/" + zone }
