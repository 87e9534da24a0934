package awsclient

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// dependents searches the hosted zones of the cluster's records, and those that the stack lists.
func (c *Client) dependents(ctx context.Context, records map[spec.Record][]snapshot.RecordSet, f *failures) snapshot.Known[snapshot.Dependents] {
	found := snapshot.Dependents{EndpointServices: map[string][]string{}}
	listed, err := c.zoneRoles.all(ctx)
	complete := f.ok(resource.Parameter.Named(c.zoneRoles.deployment.ZoneRoles()), err)
	zones := slices.Collect(maps.Keys(listed))
	for record := range records {
		zones = append(zones, record.ZoneID)
	}
	for _, zone := range distinct(zones) {
		pointers, err := c.pointers(ctx, zone)
		complete = f.ok(resource.HostedZone.Named(zone), err) && complete
		found.Pointers = append(found.Pointers, pointers...)
	}
	services := ec2.NewDescribeVpcEndpointServiceConfigurationsPaginator(c.ec2, &ec2.DescribeVpcEndpointServiceConfigurationsInput{})
	err = pages(ctx, services, func(page *ec2.DescribeVpcEndpointServiceConfigurationsOutput) {
		for _, service := range page.ServiceConfigurations {
			for _, arn := range service.NetworkLoadBalancerArns {
				found.EndpointServices[arn] = append(found.EndpointServices[arn], aws.ToString(service.ServiceId))
			}
		}
	})
	return snapshot.Known[snapshot.Dependents]{Value: found, OK: f.ok(resource.EndpointServices.All(), err) && complete}
}

// pointers reads a whole zone, 300 records a call: Route 53 can't list records by where they lead.
func (c *Client) pointers(ctx context.Context, zone string) (all []snapshot.Pointer, err error) {
	as, err := c.zoneRoles.toRead(ctx, zone)
	if err != nil {
		return nil, err
	}
	for list := route53.NewListResourceRecordSetsPaginator(c.route53, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}); list.HasMorePages(); {
		page, err := list.NextPage(ctx, as...)
		if err != nil {
			return nil, ignore(err, "NoSuchHostedZone")
		}
		for _, set := range page.ResourceRecordSets {
			if target := leadsTo(set); target != "" {
				record := spec.Record{Name: plainName(aws.ToString(set.Name)), ZoneID: zone}
				all = append(all, snapshot.Pointer{Record: record, Type: string(set.Type), Target: alias(&target, nil).DNSName, Routed: routed(set)})
			}
		}
	}
	return all, nil
}

// SearchZones lists the pointers of the zones that the stack grants, and of the account's others. No policy of the stack's
// covers those others, so the caller's own rights decide. An error comes with all that could be read.
func (c *Client) SearchZones(ctx context.Context) (pointers []snapshot.Pointer, granted []string, err error) {
	listed, err := c.zoneRoles.all(ctx)
	granted = slices.Sorted(maps.Keys(listed))
	zones := slices.Clone(granted)
	err = cmp.Or(err, pages(ctx, route53.NewListHostedZonesPaginator(c.route53, &route53.ListHostedZonesInput{}), func(page *route53.ListHostedZonesOutput) {
		for _, zone := range page.HostedZones {
			zones = append(zones, path.Base(aws.ToString(zone.Id)))
		}
	}))
	for _, zone := range distinct(zones) {
		found, zoneErr := c.pointers(ctx, zone)
		pointers, err = append(pointers, found...), cmp.Or(err, zoneErr)
	}
	return pointers, granted, err
}
