package sim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/sim"
)

func alias(action r53types.ChangeAction, name string, b sim.Balancer) r53types.Change {
	return r53types.Change{Action: action, ResourceRecordSet: &r53types.ResourceRecordSet{
		Name: &name, Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: &b.DNSName, HostedZoneId: &b.HostedZone},
	}}
}

func batch(zone string, changes ...r53types.Change) *route53.ChangeResourceRecordSetsInput {
	return &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: &r53types.ChangeBatch{Changes: changes}}
}

func TestASwitchIsAtomicAndReachesClientsLate(t *testing.T) {
	story(t, func(a account) {
		const name = "api.example.com"
		ctx, dns, zone := a.t.Context(), route53.NewFromConfig(a.Config(sim.Operator)), a.AddHostedZone("example.com")
		b := a.addNLB("new")
		a.addClassic()
		a.AddGroup(sim.Group{Name: "cp", Size: 3, Classics: []string{"old"}, TargetGroups: []string{b.group}})
		old, _ := a.Balancer("old")
		successor, _ := a.Balancer("new")
		must(dns.ChangeResourceRecordSets(ctx, batch(zone, alias("CREATE", "API.example.com.", old))))
		time.Sleep(10 * time.Minute)
		is(a, "deleting other values", codeOf(dns.ChangeResourceRecordSets(ctx, batch(zone, alias("CREATE", "b."+name, old), alias("DELETE", name, successor)))), "InvalidChangeBatch")
		is(a, "records after a failed batch", len(a.Records()), 1)
		listed := must(dns.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone, StartRecordName: new("aaa.example.com")}))
		is(a, "a start name is a cursor", *listed.ResourceRecordSets[0].Name, name+".")

		client := a.Connect(sim.Client{Name: name})
		change := must(dns.ChangeResourceRecordSets(ctx, batch(zone, alias("DELETE", name, old), alias("CREATE", name, successor)))).ChangeInfo
		is(a, "at first", change.Status, "PENDING")
		time.Sleep(3 * time.Minute)
		is(a, "later", must(dns.GetChange(ctx, &route53.GetChangeInput{Id: change.Id})).ChangeInfo.Status, "INSYNC")
		counts := client.Stop()
		is(a, "failed, through the old, through the new", [3]int{counts.Failed, counts.Through["old"], counts.Through["new"]}, [3]int{0, 60, 121})
	})
}
