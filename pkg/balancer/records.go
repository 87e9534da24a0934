package balancer

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// dnsLag is how long a changed record may still be answered: propagation, then an alias's TTL.
const dnsLag = 2 * time.Minute

func aliases(to Alias, ipv6 bool) []RecordSet {
	sets := []RecordSet{{Type: "A", Target: to.DNSName, Stored: to.DNSName, AliasZoneID: to.ZoneID}}
	if ipv6 {
		sets = append(sets, RecordSet{Type: "AAAA", Target: to.DNSName, Stored: to.DNSName, AliasZoneID: to.ZoneID})
	}
	return sets
}

// pointsHere reports whether a record set is ours, which it is only while it aliases our balancer.
func (s *site) pointsHere(set RecordSet) bool { return slices.Contains(s.entry.Addresses, set.Target) }

func all[T any](list []T, match func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !match(item) })
}

// wantedSets keeps AAAA for as long as the balancer keeps its IPv6 addresses.
func (s *site) wantedSets() []RecordSet {
	return aliases(s.live.Alias, s.live.IPAddressType == spec.Dualstack && (s.want.IPAddressType == spec.Dualstack || s.entry.Protected))
}

func (s *site) records() {
	s.entry.Records = add(s.entry.Records, s.want.DNS...)
	for _, record := range s.want.DNS {
		sets, read := s.Snapshot.Records[record]
		switch {
		case !read, s.migration != nil && s.migration.governs(sets), s.successor != nil && s.successor.migration.took(record):
		case !all(sets, s.pointsHere):
			other, _ := first(sets, func(set RecordSet) bool { return !s.pointsHere(set) })
			s.find(finding.New(finding.RecordConflict, recordResource(record), "its %s record points at %s, not at %s", other.Type, describeSets([]RecordSet{other}), s.resource()))
		case s.live == nil:
			s.after("the balancer", change("point", recordResource(record), describeSets(sets), s.resource()))
		default:
			s.point(record, sets, s.wantedSets())
		}
	}
	s.retireRecords(s.want.DNS)
	if s.live != nil && all(s.entry.Records, s.readRecord) {
		s.entry.Addresses = slices.DeleteFunc(s.entry.Addresses, func(address string) bool {
			return address != s.live.DNSName && !slices.ContainsFunc(s.entry.Records, func(r spec.Record) bool {
				return slices.ContainsFunc(s.Snapshot.Records[r], func(set RecordSet) bool { return set.Target == address })
			})
		})
	}
}

func (p *planner) readRecord(r spec.Record) bool {
	_, read := p.Snapshot.Records[r]
	return read
}

// point leaves alone the sets that already lead to the right place, however they are spelled.
func (s *site) point(record spec.Record, live, want []RecordSet) {
	lacks := func(sets []RecordSet) func(RecordSet) bool {
		return func(set RecordSet) bool {
			return !slices.ContainsFunc(sets, func(o RecordSet) bool { return o.Type == set.Type && o.Target == set.Target })
		}
	}
	edit := RecordEdit{Name: record.Name, Delete: filter(live, lacks(want)), Create: filter(want, lacks(live))}
	if len(edit.Delete)+len(edit.Create) > 0 {
		verb := "point"
		if len(edit.Create) == 0 {
			verb = "delete"
		}
		d := change(verb, recordResource(record), describeSets(edit.Delete), describeSets(edit.Create))
		d.change.Resource += " in " + record.ZoneID
		s.do(ChangeRecords{described: d.cuts(len(edit.Create) == 0), ZoneID: record.ZoneID, Edits: []RecordEdit{edit}})
	}
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// retireRecords deletes the balancer's records but those to keep.
func (s *site) retireRecords(keep []spec.Record) {
	for _, record := range slices.Clone(s.entry.Records) {
		mine := filter(s.Snapshot.Records[record], s.pointsHere)
		switch {
		case slices.Contains(keep, record) || !s.readRecord(record):
		case len(mine) == 0:
			s.entry.Records = without(s.entry.Records, record)
		case s.wantedElsewhere(record): // it serves until that balancer's migration moves it
		case s.entry.Protected && s.live != nil:
			s.find(finding.New(finding.RemovalBlocked, recordResource(record), "the spec no longer lists it, but deletionProtection is on, so it stays"))
		default:
			s.point(record, mine, nil)
		}
	}
}

func (s *site) wantedElsewhere(record spec.Record) bool {
	return s.Spec.State != spec.Absent && slices.ContainsFunc(s.sites, func(o *site) bool {
		return o != s && o.want != nil && slices.Contains(o.want.DNS, record)
	})
}

// ipv6RecordsGone is the reason not to drop the balancer's IPv6 addresses yet.
func (s *site) ipv6RecordsGone() string {
	for _, record := range s.entry.Records {
		if !s.readRecord(record) || slices.ContainsFunc(s.Snapshot.Records[record], func(set RecordSet) bool { return set.Type == "AAAA" && s.pointsHere(set) }) {
			return "its AAAA records to go"
		}
	}
	if len(s.entry.Records) > 0 {
		_, over := s.hold("ipv4/"+s.entry.Name, dnsLag)
		return unless(over, "its AAAA records to expire")
	}
	return ""
}

func describeSets(sets []RecordSet) string {
	var parts []string
	for _, set := range sets {
		if set.Target == "" {
			set.Target = "(addresses or a routing policy)"
		}
		parts = append(parts, set.Type+" "+set.Target)
	}
	return strings.Join(parts, ", ")
}
