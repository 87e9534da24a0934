package awsclient

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func plainName(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), "."), `\052`, "*")
}

func alias(dnsName, zoneID *string) snapshot.Alias {
	return snapshot.Alias{DNSName: strings.TrimPrefix(plainName(aws.ToString(dnsName)), "dualstack."), ZoneID: aws.ToString(zoneID)}
}

func (c *Client) records(ctx context.Context, records []spec.Record, f *failures) map[spec.Record][]snapshot.RecordSet {
	found := map[spec.Record][]snapshot.RecordSet{}
	for _, record := range records {
		if sets, err := c.recordSets(ctx, record); f.ok(resource.Record.Named(record.Name), err) {
			found[record] = sets
		}
	}
	return found
}

// recordSets reads until the next name: the start name is a cursor, not a filter. Route 53 sorts names with
// their final dot, which puts api-2 before api, so the cursor has its dot too.
func (c *Client) recordSets(ctx context.Context, record spec.Record) (sets []snapshot.RecordSet, err error) {
	as, err := c.zoneRoles.toRead(ctx, record.ZoneID)
	if err != nil {
		return nil, err
	}
	input := &route53.ListResourceRecordSetsInput{HostedZoneId: &record.ZoneID, StartRecordName: new(record.Name + "."), MaxItems: aws.Int32(10)}
	for list := route53.NewListResourceRecordSetsPaginator(c.route53, input); list.HasMorePages(); {
		page, err := list.NextPage(ctx, as...)
		if err != nil {
			return nil, ignore(err, "NoSuchHostedZone") // which has no records; a write then says so
		}
		for _, set := range page.ResourceRecordSets {
			if plainName(aws.ToString(set.Name)) != record.Name {
				return sets, nil
			}
			if set.Type == r53types.RRTypeA || set.Type == r53types.RRTypeAaaa || set.Type == r53types.RRTypeCname {
				sets = append(sets, recordSet(set))
			}
		}
	}
	return sets, nil
}

func routed(set r53types.ResourceRecordSet) bool {
	return set.SetIdentifier != nil || set.HealthCheckId != nil
}

// leadsTo is the target of an alias or a CNAME, as Route 53 holds it.
func leadsTo(set r53types.ResourceRecordSet) string {
	switch {
	case set.AliasTarget != nil:
		return aws.ToString(set.AliasTarget.DNSName)
	case set.Type == r53types.RRTypeCname && len(set.ResourceRecords) == 1:
		return aws.ToString(set.ResourceRecords[0].Value)
	}
	return ""
}

func recordSet(in r53types.ResourceRecordSet) snapshot.RecordSet {
	set := snapshot.RecordSet{Type: string(in.Type), TTL: aws.ToInt64(in.TTL)}
	if routed(in) {
		return set
	}
	set.Stored = leadsTo(in)
	set.Target = alias(&set.Stored, nil).DNSName
	if in.AliasTarget != nil {
		set.AliasZoneID, set.EvaluateHealth = aws.ToString(in.AliasTarget.HostedZoneId), in.AliasTarget.EvaluateTargetHealth
	} else if set.Stored == "" {
		set.Addresses = strings.Join(convert(in.ResourceRecords, func(r r53types.ResourceRecord) string { return aws.ToString(r.Value) }), " ")
	}
	return set
}

func (c *Client) changeRecords(ctx context.Context, a balancer.ChangeRecords) (id string, err error) {
	var deletes, creates []r53types.Change
	for _, edit := range a.Edits {
		for _, set := range edit.Delete {
			deletes = append(deletes, r53types.Change{Action: r53types.ChangeActionDelete, ResourceRecordSet: toRecordSet(edit.Name, set)})
		}
		for _, set := range edit.Create {
			creates = append(creates, r53types.Change{Action: r53types.ChangeActionCreate, ResourceRecordSet: toRecordSet(edit.Name, set)})
		}
	}
	as, err := c.zoneRoles.toWrite(ctx, a.ZoneID)
	if err != nil {
		return "", err
	}
	out, err := c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &a.ZoneID, ChangeBatch: &r53types.ChangeBatch{Changes: append(deletes, creates...)},
	}, as...)
	if err != nil {
		return "", err
	}
	id = strings.TrimPrefix(aws.ToString(out.ChangeInfo.Id), "/change/")
	if len(as) > 0 {
		// Only the zone's account knows the change, so inSync needs the zone to find the role.
		id += "@" + a.ZoneID
	}
	return id, nil
}

func toRecordSet(name string, set snapshot.RecordSet) *r53types.ResourceRecordSet {
	out := &r53types.ResourceRecordSet{Name: &name, Type: r53types.RRType(set.Type)}
	if set.AliasZoneID == "" {
		out.TTL = &set.TTL
		out.ResourceRecords = convert(strings.Fields(cmp.Or(set.Addresses, set.Stored)), func(value string) r53types.ResourceRecord { return r53types.ResourceRecord{Value: &value} })
	} else {
		out.AliasTarget = &r53types.AliasTarget{DNSName: &set.Stored, HostedZoneId: &set.AliasZoneID, EvaluateTargetHealth: set.EvaluateHealth}
	}
	return out
}

func (c *Client) inSync(ctx context.Context, id string) (bool, error) {
	id, zoneID, _ := strings.Cut(id, "@")
	as, err := c.zoneRoles.toRead(ctx, zoneID)
	if err != nil {
		return false, err
	}
	out, err := c.route53.GetChange(ctx, &route53.GetChangeInput{Id: &id}, as...)
	if err != nil {
		return true, ignore(err, "NoSuchChange") // Route 53 forgets old changes
	}
	return out.ChangeInfo.Status == r53types.ChangeStatusInsync, nil
}
