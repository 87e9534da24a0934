package reach

import (
	"testing"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestAPathEndsAtItsFirstBreak(t *testing.T) {
	for want, edit := range map[Outcome]func(*snapshot.Snapshot, *snapshot.Balancer){
		{}:                                     func(_ *snapshot.Snapshot, b *snapshot.Balancer) { b.State = "active_impaired" },
		{Broken, "balancer/nlb is not active"}: func(_ *snapshot.Snapshot, b *snapshot.Balancer) { b.State, b.Listeners = "failed", nil },
		{Broken, "balancer/nlb has no listener that forwards port 443"}:          func(_ *snapshot.Snapshot, b *snapshot.Balancer) { b.Listeners[0].TargetGroup = "" },
		{Broken, "the security groups of balancer/nlb admit nobody on port 443"}: func(_ *snapshot.Snapshot, b *snapshot.Balancer) { b.IPAddressType = spec.IPv4 },
		{Broken, "port 443 of balancer/nlb has no healthy target"}:               func(s *snapshot.Snapshot, _ *snapshot.Balancer) { s.TargetGroups["api"].Targets.Value = nil },
		{Unread, "the targets of port 443 of balancer/nlb could not be read"}:    func(s *snapshot.Snapshot, _ *snapshot.Balancer) { clear(s.TargetGroups) },
		{Unread, "the security groups of balancer/nlb could not be read"}:        func(s *snapshot.Snapshot, _ *snapshot.Balancer) { s.SecurityGroups.OK = false },
	} {
		s := world(from(443, "::/0"), nil)
		edit(&s, s.Balancers["nlb"])
		if got := walk(s).Outcome(names.Cluster{Deployment: names.Default, Name: "prod"}, nil); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestASourceIsAdmittedOnlyIfAllOfItIs(t *testing.T) {
	for _, c := range []struct {
		source, by string
		want       bool
	}{
		{"203.0.113.0/25", "203.0.113.0/24", true},
		{"203.0.113.0/24", "203.0.113.0/25", false},
		{"sg-ci", "sg-ci", true},
		{"sg-ci", "10.0.0.0/16", true},
		{"sg-ci", "10.0.0.0/17", false},
		{"pl-office", "10.0.0.0/16", false},
		{"pl-office", "0.0.0.0/0", true},
	} {
		if got := walk(world(from(443, c.by), nil)).Admits(from(443, c.source)[0]); got != c.want {
			t.Errorf("%s by %s: admitted is %t", c.source, c.by, got)
		}
	}
}
