package balancer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// dnsLag is how long a changed record may still be answered: propagation, then an alias's TTL.
const dnsLag = 2 * time.Minute

func aliases(to snapshot.Alias, ipv6 bool) []snapshot.RecordSet {
	sets := []snapshot.RecordSet{{Type: "A", Target: to.DNSName, Stored: to.DNSName, AliasZoneID: to.ZoneID}}
	if ipv6 {
		sets = append(sets, snapshot.RecordSet{Type: "AAAA", Target: to.DNSName, Stored: to.DNSName, AliasZoneID: to.ZoneID})
	}
	return sets
}

// wantedSets keeps AAAA for as long as the balancer keeps its IPv6 addresses.
func (b *managed) wantedSets() []snapshot.RecordSet {
	return aliases(b.live.Alias, b.live.IPAddressType == spec.Dualstack && (b.want.IPAddressType == spec.Dualstack || b.entry.Protected))
}

// recordPlanner points a balancer's records at it, but for those that a migration is moving.
type recordPlanner struct {
	b          *managed
	balancers  balancers
	records    snapshot.Records
	dependents dependentFinder
	nodes      nodes
	approved   time.Time
	out        *builder
}

func (p recordPlanner) plan() {
	b := p.b
	for _, record := range b.want.DNS {
		newlyListed := !slices.Contains(b.entry.Records, record)
		b.entry.Records = add(b.entry.Records, record)
		sets, id := p.records[record], resource.Record.Named(record.Name)
		other, conflict := first(sets, func(set snapshot.RecordSet) bool { return !b.pointsHere(set) })
		switch {
		case !p.records.Read(record):
		case b.migration != nil && b.migration.writesRecord(sets), b.successor != nil && b.successor.migration.hasTakenOver(record):
		case p.notePlain(record, sets, newlyListed):
			p.takeOver(record, sets)
		case conflict:
			p.out.report(finding.New(finding.RecordConflict, id, "its %s record points at %s, not at %s", other.Type, describeSets([]snapshot.RecordSet{other}), b.id()))
		case b.live == nil:
			p.out.after("the balancer", change(resource.Point, id, describeSets(sets), b.id().String()))
		default:
			p.point(record, sets, b.wantedSets())
		}
	}
	p.deleteAllBut(b.want.DNS)
	if b.live != nil && all(b.entry.Records, p.records.Read) {
		b.entry.Addresses = filter(b.entry.Addresses, func(address string) bool {
			return address == b.live.DNSName || p.records.Any(b.entry.Records, func(set snapshot.RecordSet) bool { return set.Target == address })
		})
	}
}

// point leaves alone the sets that already lead to the right place, however they are spelled.
func (p recordPlanner) point(record spec.Record, live, want []snapshot.RecordSet) {
	notIn := func(sets []snapshot.RecordSet) func(snapshot.RecordSet) bool {
		return func(set snapshot.RecordSet) bool {
			return !slices.ContainsFunc(sets, func(other snapshot.RecordSet) bool { return other.Type == set.Type && other.Target == set.Target })
		}
	}
	edit := RecordEdit{Name: record.Name, Delete: filter(live, notIn(want)), Create: likeLive(filter(want, notIn(live)), live)}
	if len(edit.Delete)+len(edit.Create) == 0 {
		return
	}
	verb := resource.Point
	if len(edit.Create) == 0 {
		verb = resource.Delete
	}
	d := change(verb, resource.RecordsIn(record.ZoneID, record.Name), describeSets(edit.Delete), describeSets(edit.Create))
	toAddresses := len(want) > 0 && want[0].Addresses != ""
	p.out.do(ChangeRecords{described: d.cuts(verb == resource.Delete || toAddresses), ZoneID: record.ZoneID, Edits: []RecordEdit{edit}})
}

func (p recordPlanner) deleteAllBut(kept []spec.Record) {
	b := p.b
	for _, record := range slices.Clone(b.entry.Records) {
		_, wasPlain := b.entry.plainRecord(record)
		switch own := filter(p.records[record], b.pointsHere); {
		case slices.Contains(kept, record) || !p.records.Read(record):
		case len(own) == 0:
			b.entry.Records = without(b.entry.Records, record)
			b.entry.forgetPlain(record)
		case p.balancers.wantElsewhere(b, record): // it serves until that balancer's migration moves it
		case wasPlain && !p.nodes.Complete:
			p.out.after("a read of the nodes", change(resource.Point, resource.Record.Named(record.Name), describeSets(own), "its former addresses"))
		case len(p.formerSets(record)) > 0:
			p.point(record, own, p.formerSets(record))
		case b.entry.Protected && b.live != nil:
			p.out.report(b.keptByProtection(resource.Record.Named(record.Name), "it stays"))
		default:
			p.delete(record, own)
		}
	}
}

// delete keeps a record that another leads to, as long as there is a balancer behind it.
func (p recordPlanner) delete(record spec.Record, sets []snapshot.RecordSet) {
	id := resource.RecordsIn(record.ZoneID, record.Name)
	dependents := p.dependents.pointingAt([]string{record.Name}, nil)
	switch {
	case p.b.live != nil && !p.dependents.found.OK:
		p.out.need(Needs{Dependents: true})
		p.out.after(awaitingSearch, change(resource.Delete, id, describeSets(sets), "").cuts(true))
	case p.b.live != nil && len(dependents) > 0:
		p.out.report(finding.New(finding.RemovalBlocked, resource.Record.Named(record.Name), "%s depends on it, so it stays", dependents[0].what).WithRemedy("%s", dependents[0].remedy))
	default:
		p.point(record, sets, nil)
	}
}

// likeLive carries EvaluateTargetHealth over, which a spec can't set and a failover record further up may rely on.
func likeLive(want, live []snapshot.RecordSet) []snapshot.RecordSet {
	want = slices.Clone(want)
	for i := range want {
		want[i].EvaluateHealth = want[i].Addresses == "" && slices.ContainsFunc(live, func(set snapshot.RecordSet) bool { return set.EvaluateHealth })
	}
	return want
}

func describeSets(sets []snapshot.RecordSet) string {
	var parts []string
	for _, set := range sets {
		parts = append(parts, set.Type+" "+cmp.Or(set.Target, set.Addresses, "(a routing policy or a health check)"))
	}
	return strings.Join(parts, ", ")
}
