package follow

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
)

func TestEachWayToNameANode(t *testing.T) {
	address, id := netip.MustParseAddr("10.0.1.5"), "i-0123456789abcdef0"
	for text, want := range map[string]NodeName{
		id:                                 {ID: id},
		id + ".eu-west-1.compute.internal": {ID: id, Region: "eu-west-1"},
		"10.0.1.5":                         {Address: address},
		"ip-10-0-1-5":                      {Address: address},
		"IP-10-0-1-5.EC2.internal.":        {Address: address, Region: "us-east-1"},
		"ip-10-0-1-5.corp.example.com":     {Address: address},
		"2001:DB8:0::5":                    {Address: netip.MustParseAddr("2001:db8::5")},
	} {
		if got, ok := ParseNodeName(text); !ok || got != want {
			t.Errorf("%s is read as %+v, %t; want %+v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "node-1", "ip-10-0-1", "ip-10-0-1-*", "ip-::1", "10.0.1.0/24", "i-*"} {
		if got, ok := ParseNodeName(text); ok {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestTheWorstClusterComesFirst(t *testing.T) {
	with := func(code finding.Code) []finding.Finding {
		return []finding.Finding{finding.New(code, resource.Parse(""), "")}
	}
	want := []reconcile.Status{
		{Cluster: "h", Verdict: serving.Down},
		{Cluster: "g", Verdict: serving.Unknown},
		{Cluster: "f", Verdict: serving.Serving, Findings: with(finding.SpecInvalid)},
		{Cluster: "e", Verdict: serving.Degraded},
		{Cluster: "d", Verdict: serving.Serving, Findings: with(finding.Drift)},
		{Cluster: "c", Verdict: serving.Serving},
		{Cluster: "b1", Verdict: serving.Serving, Converged: true},
		{Cluster: "b2", Verdict: serving.Serving, Converged: true, Findings: with(finding.SpecWarning)},
		{Cluster: "a", Verdict: serving.Unknown, Converged: true, Finished: true},
	}
	reversed := slices.Clone(want)
	slices.Reverse(reversed)
	for i, got := range WorstFirst(reversed) {
		if got.Cluster != want[i].Cluster {
			t.Errorf("place %d has %s, want %s", i, got.Cluster, want[i].Cluster)
		}
	}
}
