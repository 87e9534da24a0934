package snapshot

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/spec"
)

// RecordSet is a Route 53 record set, with enough of it to delete exactly what is stored.
type RecordSet struct {
	Type string
	// Target is where it points, written as an Alias's DNSName; empty for plain addresses and routing policies.
	Target string
	// Stored is the alias target or the CNAME's value as Route 53 holds it.
	Stored         string
	AliasZoneID    string // empty on a CNAME
	EvaluateHealth bool
	TTL            int64
	// Addresses are those of a plain A or AAAA record, with spaces between them.
	Addresses string
}

// Records are the record sets of each name that was read.
type Records map[spec.Record][]RecordSet

// Read reports whether a name's record sets are known.
func (rs Records) Read(r spec.Record) bool {
	_, read := rs[r]
	return read
}

// Any reports whether some record set of these names matches.
func (rs Records) Any(of []spec.Record, match func(RecordSet) bool) bool {
	return slices.ContainsFunc(of, func(r spec.Record) bool { return slices.ContainsFunc(rs[r], match) })
}

// HostedZone says who can resolve the records of a Route 53 zone.
type HostedZone struct {
	Private bool
	VPCs    []string
}

// AnswersIn reports whether a VPC's resolver finds the zone's records.
func (z HostedZone) AnswersIn(vpc string) bool { return !z.Private || slices.Contains(z.VPCs, vpc) }
