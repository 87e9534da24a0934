package scenarios

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// aliases lists the records that lead to api, as "name type".
func (e *editor) aliases() (list []string) {
	for _, r := range e.Records() {
		if b, ok := e.Balancer(r.Alias); ok && b.ARN == e.api().ARN {
			list = append(list, r.Name+" "+r.Type)
		}
	}
	return list
}

func (e *editor) changeRecord(action r53types.ChangeAction, set r53types.ResourceRecordSet) {
	rig.Must(e.Route53.ChangeResourceRecordSets(e.T.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &e.Zone, ChangeBatch: &r53types.ChangeBatch{Changes: []r53types.Change{{Action: action, ResourceRecordSet: &set}}},
	}))
}

func TestRecordsAreAddedRepairedAndRemoved(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		api, internal := e.record("API.example.com."), e.record("internal.example.com")
		e.start("dns: [%s]", api)
		client := e.client(sim.Client{Name: "api.example.com"})
		e.apply("dns: [%s, %s]", api, internal)
		e.undone(func() {
			e.changeRecord("DELETE", r53types.ResourceRecordSet{
				Name: new("internal.example.com"), Type: "A", AliasTarget: &r53types.AliasTarget{DNSName: new(e.api().DNSName), HostedZoneId: new(e.api().HostedZone)},
			})
		})
		e.store("dns: [%s]", api)
		e.finds(finding.RemovalBlocked, "record/internal.example.com")
		e.same("records", e.aliases(), []string{"api.example.com A", "internal.example.com A"})

		e.apply("deletionProtection: false, dns: [%s]", api)
		e.same("records", e.aliases(), []string{"api.example.com A"})
		e.Unbroken(client)
		e.Silent()
	})
}

func TestARecordThatPointsElsewhereIsLeftAlone(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		e.changeRecord("CREATE", r53types.ResourceRecordSet{
			Name: new("api.example.com"), Type: "CNAME", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("old.example.net")}},
		})
		theirs := e.Records()[0]
		e.Nodes(3)
		e.store("deletionProtection: false, dns: [%s, %s]", e.record("api.example.com"), e.record("internal.example.com"))
		e.settle(finding.RecordConflict)
		e.finds(finding.RecordConflict, "record/api.example.com", "old.example.net")
		e.admits(sim.Client{Name: "internal.example.com"}, true)
		e.apply("deletionProtection: false")
		e.same("records", e.Records(), []sim.Record{theirs})
	})
}

func TestDualstackComesAndGoesWithItsRecords(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.ApproveEdits()
		dns := "dns: [" + e.record("api.example.com") + "]"
		six := sim.Client{Name: "api.example.com", From: "2001:db8:1::99"}
		e.start("deletionProtection: false, %s", dns)
		before, client := e.Dump(), e.client(sim.Client{Name: "api.example.com"})
		e.apply("ipAddressType: dualstack, %s", dns)
		time.Sleep(time.Minute)
		e.admits(six, true)

		e.store("%s", dns)
		e.finds(finding.RemovalBlocked, "dualstack")
		e.same("records", e.aliases(), []string{"api.example.com A", "api.example.com AAAA"})
		e.admits(six, true)

		e.apply("deletionProtection: false, %s", dns)
		e.same("the account", e.Dump(), before)
		e.Unbroken(client)
	})
}

func TestAVanishedBalancerWithARecordIsMadeAgain(t *testing.T) {
	runEditor(t, func(e *editor) {
		nodes := e.start("dns: [%s]", e.record("api.example.com"))
		old := e.Endpoint("api")
		time.Sleep(5 * time.Minute)
		e.deleteBalancer()
		time.Sleep(10 * time.Minute)
		e.settle()
		if e.Endpoint("api") == old {
			e.T.Error("the endpoint still names the deleted balancer")
		}
		e.same("nodes", e.healthy(e.pool()), nodes)
		e.admits(sim.Client{Name: "api.example.com"}, true)
		e.Silent()
	})
}
