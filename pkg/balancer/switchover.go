package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// migrationPlanner plans the writes of a migration's phase.
type migrationPlanner struct {
	m          *migration
	parameters snapshot.Known[map[string]string]
	deleter    poolDeleter
	out        *builder
}

func (p migrationPlanner) plan() {
	m, current := p.m, p.m.progress()
	m.status = current.Migration
	m.status.From = m.old.Resource.String()
	p.out.report(current.findings...)
	p.out.need(current.needs)
	p.keepHolds(current)
	if m.next.goal == discard && current.Phase != Reverting {
		return // a successor that is being discarded only gives its records back
	}
	if current.WaitingFor != "" {
		p.out.waitUntil(change(resource.Replace, m.old.Resource, "", m.next.id().String()), current.WaitingFor, current.Until)
	}
	switch current.Phase {
	case Building, Warming:
		p.tagWayBack()
	case Switching:
		p.switchRecords()
		if current.awaitsSync {
			p.confirmSync()
		}
	case Detaching:
		p.detachOld()
	case Deleting:
		p.deleteOld()
	case Done:
		if m.old.presence == absent {
			p.out.report(finding.New(finding.NothingToReplace, m.next.id(), "%s does not exist", m.old.Resource))
		}
	case Reverting:
		p.revert()
	case Frozen:
		p.out.report(finding.New(finding.MigrationFrozen, m.next.id(), "its record was switched and no longer points at it: by hand, or because it lost all health during the hold"))
	}
	p.moveEndpoint()
	if m.old.presence == ours && slices.Contains([]Phase{Building, Warming, Switching, Holding, Done}, current.Phase) {
		// The search reads whole hosted zones, so after the switch it is left until the delete.
		p.out.need(Needs{Dependents: !m.dependents.found.OK && (current.Phase == Building || current.Phase == Warming)})
		p.out.report(m.notCarriedOver()...)
	}
}

// keepHolds carries the ids of the record changes, and the phase's timer, over to the next look.
func (p migrationPlanner) keepHolds(current progress) {
	m := p.m
	for _, zone := range m.hostedZones() {
		if id, known := m.changeID(zone); known {
			p.out.plan.Holds.Changes[m.changeKey(zone)] = id
		}
	}
	if current.timer != "" {
		p.out.keepTimer(current.timer)
	}
	// A timer that is not kept is dropped, unless some read failed: then all are kept. These two must be
	// dropped even so, or the next switch or revert would find its wait already over.
	if current.unhealthy || slices.Contains([]Phase{Building, Warming, Switching, Reverting, Reverted, Frozen}, current.Phase) {
		p.out.restartTimer(m.holdTimer())
	}
	if m.switched() {
		p.out.restartTimer(m.revertTimer())
	}
}

func (p migrationPlanner) tagWayBack() {
	m, next := p.m, p.m.next
	switch {
	case next.live == nil || m.old.live.DNSName == "":
	case next.live.Tags[names.TagSwitched] != "" && !m.switched(): // left from an earlier migration
		p.out.untag(next.ref(), next.live.Tags, names.TagSwitched)
	default:
		p.out.tag(next.ref(), next.live.Tags, map[string]string{names.TagPrevious: m.wayBack().String()})
	}
}

// switchRecords moves the records. It tags the switch only once a look shows them all moved: with the tag,
// a record that still pointed at the old balancer would freeze the migration.
func (p migrationPlanner) switchRecords() {
	m, next := p.m, p.m.next
	unmoved := filter(next.want.DNS, func(r spec.Record) bool { return !m.onSuccessor(m.records[r]) })
	p.rewrite(resource.Switch, unmoved, func(live []snapshot.RecordSet) []snapshot.RecordSet { return likeLive(next.wantedSets(), live) })
	if len(unmoved) == 0 && !m.switched() {
		p.out.tag(next.ref(), next.live.Tags, map[string]string{names.TagSwitched: "true"})
	}
}

// confirmSync asks Route 53 about each change. If a change's id is lost, writing the same records again gets a new one.
func (p migrationPlanner) confirmSync() {
	m := p.m
	for _, zone := range m.zonesOutOfSync() {
		id, known := m.changeID(zone)
		if _, read := m.inSync[id]; known && !read {
			p.out.need(Needs{Changes: []string{id}})
		} else if !known {
			existing := filter(m.next.want.DNS, func(r spec.Record) bool { return r.ZoneID == zone && len(m.records[r]) > 0 })
			p.rewrite(resource.Confirm, existing, func(sets []snapshot.RecordSet) []snapshot.RecordSet { return sets })
		}
	}
}

// revert points the records back, unless that would take clients from a balancer that serves to one that does not.
func (p migrationPlanner) revert() {
	m, next := p.m, p.m.next
	moved := filter(next.want.DNS, func(r spec.Record) bool { return slices.ContainsFunc(m.records[r], next.pointsHere) })
	hasClients := len(moved) > 0 || len(next.want.DNS) == 0 && m.switched()
	if hasClients && next.goal == keep && m.revertCutsTraffic() {
		p.out.after("the old balancer to have a healthy node", change(resource.Revert, next.id(), "", m.old.Resource.String()))
		p.out.report(finding.New(finding.MigrationBlocked, next.id(), "not reverted: %s has no healthy node", m.old.Resource))
		return
	}
	back := m.wayBack()
	sets := aliases(back.Alias, back.ipv6)
	if back.ipv6 && m.old.Kind == KindClassic {
		sets[1].Stored = "dualstack." + back.DNSName // a Classic balancer's plain name has no AAAA
	}
	p.rewrite(resource.Switch, moved, func(live []snapshot.RecordSet) []snapshot.RecordSet { return likeLive(sets, live) })
	// After an automatic revert the tag stays, which freezes the migration. With no record there is nothing to freeze.
	if len(moved) == 0 && (m.spec.Revert || len(next.want.DNS) == 0) {
		p.out.untag(next.ref(), next.live.Tags, names.TagSwitched)
	}
}

// revertCutsTraffic reports whether some port serves only on the successor. That does not
// count if the API's port, which is the first listener's, serves only on the old balancer.
func (m *migration) revertCutsTraffic() bool {
	listeners := m.next.want.Listeners
	if api := listeners[0].Port; m.oldServes(api) && !m.next.servesOn(api) {
		return false
	}
	return slices.ContainsFunc(listeners, func(l spec.Listener) bool { return m.next.servesOn(l.Port) && !m.oldServes(l.Port) })
}

// rewrite replaces the record sets of some names, in one batch for each hosted zone.
func (p migrationPlanner) rewrite(verb resource.Verb, which []spec.Record, to func(live []snapshot.RecordSet) []snapshot.RecordSet) {
	for _, zone := range p.m.hostedZones() {
		batch := ChangeRecords{ZoneID: zone, changeKey: p.m.changeKey(zone)}
		var dnsNames []string
		for _, record := range filter(which, func(r spec.Record) bool { return r.ZoneID == zone }) {
			live := p.m.records[record]
			batch.Edits = append(batch.Edits, RecordEdit{Name: record.Name, Delete: live, Create: to(live)})
			dnsNames = append(dnsNames, record.Name)
		}
		if len(batch.Edits) > 0 {
			batch.described = change(verb, resource.RecordsIn(zone, dnsNames...), describeSets(batch.Edits[0].Delete), describeSets(batch.Edits[0].Create))
			p.out.do(batch)
		}
	}
}

// detachOld takes the old balancer off its Auto Scaling groups, which deregisters their nodes. If one of them lacks
// consent, the balancer has to stay, so it is detached from none and goes on serving.
func (p migrationPlanner) detachOld() {
	old := p.m.old
	for _, pool := range old.pools {
		if refusing := p.deleter.withoutConsent(pool); len(refusing) > 0 {
			p.out.report(p.deleter.needsConsent(refusing[0], "%s is attached to it, so %s stays", pool.Resource, old.Resource))
			return
		}
	}
	for _, pool := range old.pools {
		p.deleter.detach(pool)
	}
}

func (p migrationPlanner) deleteOld() {
	if old := p.m.old; old.own != nil {
		old.own.replaced = true // its teardownPlanner does the rest
	} else {
		p.out.do(remove(old.Ref, false))
	}
}

// moveEndpoint has the endpoint parameter of the cluster's own old balancer lead wherever the records do.
func (p migrationPlanner) moveEndpoint() {
	m, entry := p.m, p.m.next.entry
	if m.old.own == nil {
		return
	}
	old := m.old.own.entry
	endpoints := append([]string{old.Name}, old.Endpoints...)
	switch m.status.Phase {
	case Holding, Detaching, Deleting, Done:
		if m.old.presence != absent || p.parameters.Value[parameterPath(m.next.cluster, names.Endpoints, old.Name)] != "" {
			entry.Endpoints = add(entry.Endpoints, endpoints...)
		}
	case Warming, Reverting, Reverted, Frozen:
		if m.status.Phase != Reverting || !m.switched() { // a revert may yet be refused
			entry.Endpoints = filter(entry.Endpoints, func(name string) bool { return !slices.Contains(endpoints, name) })
		}
	}
}
