package adopt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Zones is what a search of Route 53 found.
type Zones struct {
	Pointers []snapshot.Pointer
	// Granted are the ids of the hosted zones that the stack lists.
	Granted []string
	// Unread says why some zones could not be searched, if any could not.
	Unread error
}

// recordsFor gives the records that lead to a DNS name and that a spec can list. Each of the others is a note.
// types are the record types that a name must have, or nil if a migration will rewrite it anyway.
func (in Input) recordsFor(d *Draft, dnsName string, types []string) (listed []spec.Record) {
	found, routed := map[spec.Record][]string{}, map[spec.Record]bool{}
	for _, p := range in.Zones.Pointers {
		if p.Target == dnsName {
			found[p.Record], routed[p.Record] = append(found[p.Record], p.Type), routed[p.Record] || p.Routed
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(found), spec.Record.Compare) {
		leftOut := func(why string, args ...any) {
			d.note("the record %s in %s leads to it, and is not in the spec: "+why, append([]any{r.Name, r.ZoneID}, args...)...)
		}
		_, _, err := spec.Parse(fmt.Appendf(nil, "{nodes: {autoScalingGroups: any}, loadBalancers: {name: any, dns: {name: %q, zoneId: %q}}}", r.Name, r.ZoneID))
		switch {
		case routed[r]:
			leftOut("it has a routing policy or a health check, so it stays its owner's")
		case err != nil:
			leftOut("dns takes no such name")
		case slices.ContainsFunc(in.Stored.LoadBalancers, func(b spec.LoadBalancer) bool { return slices.Contains(b.DNS, r) }):
			leftOut("another balancer's entry lists it")
		case !slices.Contains(in.Zones.Granted, r.ZoneID):
			leftOut("the stack does not grant that zone. Deploy it with -c hostedZones=%s:%s, and add dns: [{name: %s, zoneId: %s}]", r.ZoneID, r.Name, r.Name, r.ZoneID)
		case types != nil && !slices.Equal(slices.Sorted(slices.Values(found[r])), types):
			leftOut("listing it in dns would turn its %s into an alias of type %s", listOf(found[r]), listOf(types))
		default:
			listed = append(listed, r)
			d.note("the record %s leads to it, and is in the spec; the stack's hostedZones must grant that name in %s", r.Name, r.ZoneID)
		}
	}
	if in.Zones.Unread != nil {
		d.note("not every hosted zone could be searched for records that lead to it; add any others to dns yourself: %s", in.Zones.Unread)
	}
	return listed
}
