package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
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
	other, found := c.leadsTo(r)
	id := other.ID(c.Cluster)
	replaced := found && want.Replaces != nil && other.Name == cmp.Or(want.Replaces.Classic, want.Replaces.LoadBalancer)
	switch {
	case len(sets) == 0:
		here.broken(c.selfRepair, "zone %s has no such record, and it must be created", r.ZoneID)
	case c.pointsAt(r, live.DNSName):
		here.ok("points at balancer/%s", want.Name)
	case c.Cluster.Owns(other.Tags) && !slices.ContainsFunc(c.Findings, func(f finding.Finding) bool { return f.Code == finding.RecordConflict }):
		here.note("points at %s, the other side of a migration", id)
	case replaced && slices.ContainsFunc(other.Paths(), func(p reach.Path) bool {
		return p.Outcome(c.Cluster, c.Members.Snapshot.Instances.Value).State == reach.Whole
	}):
		here.note("still points at %s, which has a healthy node", id)
	case replaced:
		here.broken("mend the nodes behind it, or point the record at "+live.DNSName, "it still points at %s, which leads to no healthy node", id)
	case !here.brokenByFinding(here.on, finding.RecordConflict):
		here.broken(c.selfRepair, "it points at %s, and must point at balancer/%s", cmp.Or(sets[0].Target, "something else"), want.Name)
	}
}

// leadsTo finds the balancer that all of a name's record sets point at.
func (in Input) leadsTo(r spec.Record) (reach.Balancer, bool) {
	if sets := in.Snapshot.Records[r]; len(sets) > 0 && in.pointsAt(r, sets[0].Target) {
		return reach.At(in.Snapshot, sets[0].Target)
	}
	return reach.Balancer{}, false
}

// zone checks that the cluster's own VPC can resolve a record in a private zone.
func (c *checker) zone(r spec.Record, live *snapshot.Balancer) {
	here, zone := c.check("zone", resource.HostedZone.Named(r.ZoneID)), c.Snapshot.HostedZones[r.ZoneID]
	// The same name in another zone may be the one that this VPC sees.
	elsewhere := slices.ContainsFunc(c.records(), func(other spec.Record) bool {
		return other.Name == r.Name && c.Snapshot.HostedZones[other.ZoneID].AnswersIn(live.VPC)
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
