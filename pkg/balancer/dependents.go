package balancer

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// dependentFinder finds what would break with a balancer or a record, and is not the cluster's to delete.
type dependentFinder struct {
	found snapshot.Known[snapshot.Dependents]
	// records are fresher than the search of the hosted zones, for the names that they have.
	records snapshot.Records
}

// awaitingSearch is what a delete waits for until the dependents have been read.
const awaitingSearch = "a search for what else depends on it"

// dependent is one such thing. what is a noun, and remedy says how to get it out of the way.
type dependent struct{ what, remedy string }

// pointingAt lists the records that lead to any of these DNS names, but for the simple ones that Fairlead will see to.
func (f dependentFinder) pointingAt(dnsNames []string, handled []spec.Record) (list []dependent) {
	var pointing []spec.Record
	for _, p := range f.found.Value.Pointers {
		if slices.Contains(dnsNames, p.Target) && (p.Routed || !f.records.Read(p.Record)) {
			pointing = add(pointing, p.Record)
		}
	}
	for record, sets := range f.records {
		if !slices.Contains(handled, record) && slices.ContainsFunc(sets, func(set snapshot.RecordSet) bool { return set.Target != "" && slices.Contains(dnsNames, set.Target) }) {
			pointing = add(pointing, record)
		}
	}
	slices.SortFunc(pointing, spec.Record.Compare)
	for _, r := range pointing {
		list = append(list, dependent{fmt.Sprintf("the record %s in %s", r.Name, r.ZoneID), "point that record elsewhere, or delete it"})
	}
	return list
}

// endpointServices must be found beforehand: AWS refuses to delete their NLB, but only after its records have gone.
func (f dependentFinder) endpointServices(arn string) (list []dependent) {
	for _, id := range sorted(f.found.Value.EndpointServices[arn]) {
		list = append(list, dependent{"the endpoint service " + id, "give that service another balancer, or delete it"})
	}
	return list
}

func othersListener(port int32) dependent {
	return dependent{fmt.Sprintf("someone else's listener on port %d", port), "move that listener's clients and delete it"}
}

// foreignListeners would be deleted with the balancer.
func (b *managed) foreignListeners() (list []dependent) {
	for _, l := range b.live.Listeners {
		if !b.owns(l.Tags) {
			list = append(list, othersListener(l.Port))
		}
	}
	return list
}

// ofManaged lists the dependents of one of the cluster's balancers, and of the records that would go with it.
func (f dependentFinder) ofManaged(b *managed) []dependent {
	dnsNames := []string{b.live.DNSName}
	for _, r := range b.entry.Records {
		if slices.ContainsFunc(f.records[r], b.pointsHere) {
			dnsNames = append(dnsNames, r.Name)
		}
	}
	return slices.Concat(b.foreignListeners(), f.pointingAt(dnsNames, b.entry.Records), f.endpointServices(b.live.ARN))
}

// dependentsOfOld lists what would break if the old balancer were deleted once the successor's records have moved.
func (m *migration) dependentsOfOld() (list []dependent) {
	old, handled := m.old, m.next.want.DNS
	if own := old.own; own != nil && own.live != nil {
		list = own.foreignListeners()
		// The records that the spec has dropped go with it. One that its entry still lists would be lost by mistake.
		handled = slices.Concat(handled, filter(own.entry.Records, func(r spec.Record) bool { return own.want == nil || !slices.Contains(own.want.DNS, r) }))
	} else if old.Kind != KindClassic { // all ports of a Classic balancer have the same instances
		for _, port := range old.ports() {
			if !m.next.wantsPort(port) && !m.nodes.areAll(old.live.Walk(port).Targets) {
				list = append(list, othersListener(port))
			}
		}
	}
	return slices.Concat(list, m.dependents.pointingAt([]string{old.live.DNSName}, handled), m.dependents.endpointServices(old.ID))
}
