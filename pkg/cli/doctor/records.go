package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (in Input) pointsAt(r spec.Record, dnsName string) bool {
	sets := in.Snapshot.Records[r]
	return len(sets) > 0 && dnsName != "" && every(sets, func(set snapshot.RecordSet) bool { return set.Target == dnsName })
}

func (c *checker) record(r spec.Record, want spec.LoadBalancer, live *snapshot.Balancer) {
	here, sets := c.check("record", resource.Record.Named(r.Name)), c.Snapshot.Records[r]
	// During a migration it points at one of the two. An entry of the spec is checked by itself.
	other := slices.IndexFunc(c.Summaries, func(s balancer.Summary) bool { return c.pointsAt(r, s.DNSName) })
	old, oldName, oldServes := c.replaced(want)
	switch {
	case len(sets) == 0:
		here.broken(c.selfRepair, "zone %s has no such record, and it must be created", r.ZoneID)
	case c.pointsAt(r, live.DNSName):
		here.ok("points at balancer/%s", want.Name)
	case other >= 0 && !slices.ContainsFunc(c.Findings, func(f finding.Finding) bool { return f.Code == finding.RecordConflict }):
		here.note("points at balancer/%s, the other side of a migration", c.Summaries[other].Name)
	case c.pointsAt(r, oldName) && oldServes:
		here.note("still points at %s, which has a healthy node", old)
	case c.pointsAt(r, oldName):
		here.broken("mend the nodes behind it, or point the record at "+live.DNSName, "it still points at %s, which has no healthy node", old)
	case !here.brokenByFinding(here.on, finding.RecordConflict):
		here.broken(c.selfRepair, "it points at %s, and must point at balancer/%s", cmp.Or(sets[0].Target, "something else"), want.Name)
	}
}

// replaced finds someone else's balancer that this one is taking over from.
func (c *checker) replaced(want spec.LoadBalancer) (old resource.ID, dnsName string, serves bool) {
	if want.Replaces == nil {
		return resource.ID{}, "", false
	}
	if old := c.Snapshot.Classics[want.Replaces.Classic]; old != nil {
		return resource.Classic.Named(old.Name), old.DNSName, member.Count(old.Targets.Value, member.Healthy) > 0
	}
	if old := c.Snapshot.Balancers[want.Replaces.LoadBalancer]; old != nil {
		return resource.Balancer.Named(old.Name), old.DNSName, slices.ContainsFunc(old.Listeners, func(l snapshot.Listener) bool {
			g := targetGroupOf(c.Snapshot, l)
			return g != nil && member.Count(g.Targets.Value, member.Healthy) > 0
		})
	}
	return resource.ID{}, "", false
}

// zone checks that the cluster's own VPC can resolve a record in a private zone.
func (c *checker) zone(r spec.Record, live *snapshot.Balancer) {
	here, zone := c.check("zone", resource.HostedZone.Named(r.ZoneID)), c.Zones[r.ZoneID]
	// The same name in another zone may be the one that this VPC sees.
	elsewhere := slices.ContainsFunc(c.records(), func(other spec.Record) bool {
		return other.Name == r.Name && c.Zones[other.ZoneID].AnswersIn(live.VPC)
	})
	switch {
	case !zone.Private:
	case zone.AnswersIn(live.VPC):
		here.ok("private, and associated with %s", live.VPC)
	case elsewhere:
		here.ok("private, for clients in %s", strings.Join(zone.VPCs, ", "))
	default:
		here.broken(fmt.Sprintf("associate the zone with %s, unless a Resolver rule or a Route 53 Profile shares it there", live.VPC),
			"it is private to %s, so %s does not resolve in the cluster's VPC", strings.Join(zone.VPCs, ", "), r.Name)
	}
}
