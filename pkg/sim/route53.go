package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Record is a simple Route 53 record. Names are lower case, with no final dot.
type Record struct {
	Zone, Name, Type string
	// Alias and AliasZone are an alias record's. Values, one a line, and TTL are any other's.
	Alias, AliasZone string
	EvaluateHealth   bool
	Values           string
	TTL              int64
}

type hostedZone struct {
	id, name, account string
	records           map[string]Record // by recordKey
	// versions are the records after each change, for servers that it has yet to reach.
	versions []zoneVersion
	// vpcs are those of a private zone.
	vpcs []string
}

type zoneVersion struct {
	account      string
	records      map[string]Record
	made, synced time.Time
}

// AddHostedZone adds a hosted zone, such as example.com, and returns its id.
func (w *World) AddHostedZone(name string) string { return w.AddHostedZoneIn(Account, name) }

// AddHostedZoneIn adds one to any account. In another than Account, only Operator and that account's roles reach it.
func (w *World) AddHostedZoneIn(account, name string) string {
	defer w.lock()()
	z := &hostedZone{id: fmt.Sprintf("Z0%016X", uint64(w.serial("zone"+name))), name: dnsName(name), account: account, records: map[string]Record{}}
	for kind, text := range map[string]string{"NS": "ns-1.awsdns-01.org.", "SOA": "ns-1.awsdns-01.org. hostmaster. 1 7200 900 1209600 86400"} {
		z.records[recordKey(z.name, kind)] = Record{Zone: z.id, Name: z.name, Type: kind, Values: text, TTL: 900}
	}
	w.hostedZones.put(z.id, z)
	return z.id
}

// Records lists every record as the API shows it, but the zones' own NS and SOA.
func (w *World) Records() (out []Record) {
	defer w.lock()()
	for _, z := range w.hostedZones.values {
		for _, key := range slices.Sorted(maps.Keys(z.records)) {
			if r := z.records[key]; !oneOf(r.Type, "NS", "SOA") {
				out = append(out, r)
			}
		}
	}
	return out
}

func dnsName(s string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(s), "."), `\052`, "*")
}

// recordKey sorts as Route 53 lists: by the labels reversed, then by type.
func recordKey(name, kind string) string {
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + ". " + kind
}

// lookUp gives the name that a record points to, from a server that each change reaches at its own time.
func (w *World) lookUp(name, kind string, server dice) string {
	for _, z := range w.hostedZones.values {
		for _, v := range slices.Backward(z.versions) {
			if w.now.Sub(v.made) < server.within(Span{Max: v.synced.Sub(v.made)}) {
				continue
			}
			if to := cmp.Or(v.records[recordKey(name, kind)].Alias, v.records[recordKey(name, "CNAME")].Values); to != "" {
				return to
			}
			break
		}
	}
	return ""
}

func (w *World) serveRoute53() {
	serve(w, w.listRecords)
	serve(w, w.changeRecords)
	serve(w, func(*Call, *route53.ListHostedZonesInput) (*route53.ListHostedZonesOutput, error) {
		out := &route53.ListHostedZonesOutput{}
		for _, z := range w.hostedZones.values {
			if z.account == Account {
				out.HostedZones = append(out.HostedZones, r53types.HostedZone{Id: new("/hostedzone/" + z.id), Name: new(z.name + ".")})
			}
		}
		return out, nil
	})
	serve(w, func(_ *Call, in *route53.GetChangeInput) (*route53.GetChangeOutput, error) {
		id := strings.TrimPrefix(*in.Id, "/change/")
		if _, ok := w.changes[id]; !ok {
			return nil, typed[r53types.NoSuchChange]("Could not find resource with ID: %s", id)
		}
		return &route53.GetChangeOutput{ChangeInfo: w.describeChange(id)}, nil
	})
}

func (w *World) describeChange(id string) *r53types.ChangeInfo {
	info := &r53types.ChangeInfo{Id: new("/change/" + id), Status: "INSYNC", SubmittedAt: new(w.changes[id].made)}
	if w.now.Before(w.changes[id].synced) {
		info.Status = "PENDING"
	}
	return info
}

func zoneID(id *string) string { return strings.TrimPrefix(*id, "/hostedzone/") }

func (w *World) findZone(id *string) (*hostedZone, error) {
	if z := w.hostedZones.get(zoneID(id)); z != nil {
		return z, nil
	}
	return nil, typed[r53types.NoSuchHostedZone]("No hosted zone found with ID: %s", *id)
}

// listRecords takes its start name as a cursor, not as a filter.
func (w *World) listRecords(_ *Call, in *route53.ListResourceRecordSetsInput) (*route53.ListResourceRecordSetsOutput, error) {
	z, err := w.findZone(in.HostedZoneId)
	if err != nil {
		return nil, err
	}
	if in.StartRecordType != "" && in.StartRecordName == nil || valueOr(in.MaxItems, 1) < 1 {
		return nil, typed[r53types.InvalidInput]("The input is not valid")
	}
	out := &route53.ListResourceRecordSetsOutput{MaxItems: new(min(valueOr(in.MaxItems, 300), 300))}
	start := recordKey(dnsName(valueOr(in.StartRecordName, z.name)), string(in.StartRecordType))
	for _, key := range slices.Sorted(maps.Keys(z.records)) {
		if key < start {
			continue
		}
		set := z.records[key].describe()
		if len(out.ResourceRecordSets) == int(*out.MaxItems) {
			out.IsTruncated, out.NextRecordName, out.NextRecordType = true, set.Name, set.Type
			break
		}
		out.ResourceRecordSets = append(out.ResourceRecordSets, set)
	}
	return out, nil
}

func (r Record) describe() r53types.ResourceRecordSet {
	set := r53types.ResourceRecordSet{Name: new(strings.ReplaceAll(r.Name, "*", `\052`) + "."), Type: r53types.RRType(r.Type)}
	if r.Alias != "" {
		set.AliasTarget = &r53types.AliasTarget{DNSName: new(r.Alias + "."), HostedZoneId: &r.AliasZone, EvaluateTargetHealth: r.EvaluateHealth}
		return set
	}
	set.TTL = &r.TTL
	set.ResourceRecords = each(strings.Split(r.Values, "\n"), func(v string) r53types.ResourceRecord { return r53types.ResourceRecord{Value: &v} })
	return set
}

func badBatch(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &r53types.InvalidChangeBatch{Message: new("ChangeBatch errors occurred"), Messages: []string{message}}
}

func (z *hostedZone) parse(set *r53types.ResourceRecordSet) (Record, error) {
	r := Record{Zone: z.id, Name: dnsName(*set.Name), Type: string(set.Type), TTL: value(set.TTL)}
	r.Values = strings.Join(each(set.ResourceRecords, func(v r53types.ResourceRecord) string { return *v.Value }), "\n")
	if a := set.AliasTarget; a != nil {
		r.Alias, r.AliasZone, r.EvaluateHealth = dnsName(*a.DNSName), *a.HostedZoneId, a.EvaluateTargetHealth
	}
	switch {
	case set.SetIdentifier != nil:
		return r, unsimulated("a routing policy other than simple")
	case !oneOf(set.Type, set.Type.Values()...), (r.Alias == "") == (r.Values == ""), (r.Alias == "") == (set.TTL == nil):
		return r, typed[r53types.InvalidInput]("Invalid request: expected a type, and exactly one of AliasTarget, or TTL and ResourceRecords")
	case r.Name != z.name && !strings.HasSuffix(r.Name, "."+z.name):
		return r, badBatch("RRSet with DNS name %s. is not permitted in zone %s.", r.Name, z.name)
	}
	return r, nil
}

func (w *World) applyChange(records map[string]Record, action r53types.ChangeAction, r Record) error {
	key := recordKey(r.Name, r.Type)
	old, exists := records[key]
	switch b := w.byDNSName[strings.TrimPrefix(r.Alias, "dualstack.")]; {
	case !oneOf(action, action.Values()...):
		return typed[r53types.InvalidInput]("The action '%s' is not valid", action)
	case action == "DELETE" && !exists:
		return badBatch("Tried to delete resource record set [name='%s.', type='%s'] but it was not found", r.Name, r.Type)
	case action == "DELETE" && old != r:
		return badBatch("Tried to delete resource record set [name='%s.', type='%s'] but the values provided do not match the current values", r.Name, r.Type)
	case action == "DELETE":
		delete(records, key)
		return nil
	case action == "CREATE" && exists:
		return badBatch("Tried to create resource record set [name='%s.', type='%s'] but it already exists", r.Name, r.Type)
	case b != nil && b.hostedZoneID() != r.AliasZone:
		return badBatch("Tried to create an alias that targets %s., type %s in zone %s, but the alias target name does not lie within the target zone", r.Alias, r.Type, r.AliasZone)
	}
	for _, other := range records {
		if other.Name == r.Name && (other.Type == "CNAME") != (r.Type == "CNAME") {
			return badBatch("RRSet of type %s with DNS name %s. is not permitted because a conflicting RRSet with the same DNS name already exists", r.Type, r.Name)
		}
	}
	records[key] = r
	return nil
}

// changeRecords applies the whole batch or none of it.
func (w *World) changeRecords(c *Call, in *route53.ChangeResourceRecordSetsInput) (*route53.ChangeResourceRecordSetsOutput, error) {
	z, err := w.findZone(in.HostedZoneId)
	if err != nil {
		return nil, err
	}
	if len(in.ChangeBatch.Changes) == 0 {
		return nil, typed[r53types.InvalidInput]("A change batch needs at least one change")
	}
	records := maps.Clone(z.records)
	var done []string
	for _, change := range in.ChangeBatch.Changes {
		r, err := z.parse(change.ResourceRecordSet)
		if err = cmp.Or(err, w.applyChange(records, change.Action, r)); err != nil {
			return nil, err
		}
		done = append(done, fmt.Sprintf("%s %s %s to %s", change.Action, r.Name, r.Type, r.Alias+r.Values))
	}
	id := fmt.Sprintf("C0%016X", uint64(w.serial("change")))
	w.changes[id] = zoneVersion{z.account, records, w.now, w.now.Add(w.draw(w.set.Timings.Propagation, id))}
	z.records, z.versions = records, append(z.versions, w.changes[id])
	w.note("dns", z.name, "%s (%s)", strings.Join(done, ", "), c.Caller)
	return &route53.ChangeResourceRecordSetsOutput{ChangeInfo: w.describeChange(id)}, nil
}
