//go:build e2e

package e2e_test

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/fairlead/fairlead/test/policies"
)

// moto keeps each account's zones apart, and takes a call's account from its credentials. It checks no policy.
func TestARecordIsKeptInAnotherAccount(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	own := a.dns.Options()
	dnsAccount := route53.New(own, func(o *route53.Options) {
		o.Credentials = stscreds.NewAssumeRoleProvider(sts.New(sts.Options{Region: region, BaseEndpoint: own.BaseEndpoint, Credentials: own.Credentials}), dnsRole)
	})
	zone := path.Base(*must(dnsAccount.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("e2e")}))(t).HostedZone.Id)
	if _, err := a.dns.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}); err == nil {
		t.Fatal("the zone can be read without the role, so this test would show nothing")
	}
	for name, value := range policies.ZoneInDNSAccount().Parameters {
		must(a.ssm.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &name, Value: new(strings.Replace(value, policies.Zone, zone, 1)), Type: "String"}))(t)
	}

	reconcile := a.function("reconcile")
	a.putSpec(fmt.Sprintf("nodes: {autoScalingGroups: [%s], steps: none}\nloadBalancers: [{name: api, dns: [{name: api.example.com, zoneId: %s}]}]\n", groupName, zone))
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)
	var aliases []string
	for _, record := range must(dnsAccount.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone}))(t).ResourceRecordSets {
		if record.AliasTarget != nil {
			aliases = append(aliases, *record.Name+" "+strings.TrimSuffix(*record.AliasTarget.DNSName, "."))
		}
	}
	same(t, "the aliases in the other account", []string{"api.example.com. " + *a.endpoint("api").DNSName}, aliases)
	// If the command could not see the record, it would plan to make it, and exit 2.
	a.run(t, filepath.Join(must(built())(t), "fairlead"), "plan", "prod")
}
