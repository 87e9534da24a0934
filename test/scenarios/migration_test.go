package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// moves each set up an old balancer, and return the spec that replaces and deletes it.
var moves = []struct {
	name  string
	setUp func(*rig.Rig) (moveStory, string)
}{
	{"Classic on several groups", func(r *rig.Rig) (moveStory, string) {
		m := onLegacyClassic(r)
		r.AddGroup(sim.Group{Name: "cp-2", Size: 1, Tags: rig.Consent(), Classics: []string{legacyName}})
		r.AddGroup(sim.Group{Name: "unselected", Tags: rig.Consent(), Classics: []string{legacyName}})
		return m, strings.Replace(moveSpec(m.entry("next", "replaces: {classic: legacy, delete: true}")), "[cp]", "[cp, cp-2]", 1)
	}},
	{"own entry still listed", func(r *rig.Rig) (moveStory, string) {
		m, old := onOwnNLB(r)
		return m, moveSpec(old, m.entry("next", "replaces: {loadBalancer: api, delete: true}"))
	}},
	{"own entry dropped", func(r *rig.Rig) (moveStory, string) {
		m, _ := onOwnNLB(r)
		return m, moveSpec(m.entry("next", "replaces: {loadBalancer: api, delete: true}"))
	}},
	{"someone else's NLB without security groups", func(r *rig.Rig) (moveStory, string) {
		m := onLegacyNLB(r)
		return m, moveSpec(m.entry("next", "allow: [0.0.0.0/0], replaces: {loadBalancer: legacy, delete: true}"))
	}},
	{"change of scheme", func(r *rig.Rig) (moveStory, string) {
		m, old := onOwnNLB(r)
		return m, moveSpec(old, m.entry("next", "scheme: internet-facing, allow: [natGateways], replaces: {loadBalancer: api, delete: true, narrow: true}"))
	}},
	{"change of type", func(r *rig.Rig) (moveStory, string) {
		m, old := onOwnNLB(r)
		return m, moveSpec(old, m.entry("next", `type: alb, replaces: {loadBalancer: api, delete: true, narrow: true},
			listeners: [{port: 6443, certificate: "arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"}]`))
	}},
}

// moved checks the end of any of the moves.
func (m moveStory) moved(client *sim.Traffic) {
	m.T.Helper()
	m.finish()
	next := m.Live("next")
	if counts := m.Unbroken(client); counts.Through[m.old.Name] == 0 || counts.Through[next.Name] == 0 {
		m.T.Errorf("the client should have used both balancers: %v", counts.Through)
	}
	if m.old.Name != legacyName && m.Endpoint("api") != next.DNSName {
		m.T.Errorf("the old endpoint is %q, want %s", m.Endpoint("api"), next.DNSName)
	}
	for _, line := range strings.Split(m.Dump(), "\n") {
		if strings.Contains(line, "fairlead:balancer=api") {
			m.T.Errorf("left of the old balancer: %s", line)
		}
	}
	m.Silent()
}

func TestABalancerIsReplacedWithoutAFailedConnection(t *testing.T) {
	t.Parallel()
	for i, move := range moves {
		t.Run(move.name, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+1), func(r *rig.Rig) {
				m, spec := move.setUp(r)
				client := m.client()
				r.Put(spec)
				m.moved(client)
			})
		})
	}
}

// replaceNodesAt replaces a node as each of the writes is first made, and returns those still to come.
// Phases can last under a second, so they are told by their writes and not from the status.
func replaceNodesAt(r *rig.Rig, writes ...string) (left func() []string) {
	var mu sync.Mutex
	r.Observe(func(c sim.Call) {
		mu.Lock()
		defer mu.Unlock()
		at := slices.IndexFunc(writes, func(prefix string) bool { return strings.HasPrefix(c.Operation, prefix) })
		if c.Function != "" && at >= 0 && r.Replace(r.Members(rig.Group, "InService")[0].ID) {
			writes = slices.Delete(writes, at, at+1)
		}
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(writes)
	}
}

func TestNodesAreReplacedInEveryPhaseOfAMigration(t *testing.T) {
	t.Parallel()
	for i, move := range moves {
		t.Run(move.name, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+11), func(r *rig.Rig) {
				m, spec := move.setUp(r)
				client := m.client()
				// Building, switching, and detaching with deleting, which follows within seconds.
				left := replaceNodesAt(r, "CreateLoadBalancer", "ChangeResourceRecordSets", "DeleteLoadBalancer")
				r.Put(spec)
				m.reach(balancer.Warming)
				r.Replace(r.Members(rig.Group, "InService")[0].ID)
				m.reach(balancer.Holding)
				time.Sleep(12 * time.Minute) // so that this one is still draining at the detach
				r.Replace(r.Members(rig.Group, "InService")[0].ID)
				m.reach(balancer.Done)
				if !r.Await(time.Hour, func() bool { return r.Settled(rig.Group) }) || len(left()) > 0 {
					r.T.Errorf("the replacements did not all happen: %v", left())
				}
				m.moved(client)
			})
		})
	}
}

func TestSwitchingAndDeletingAtOnceFailsConnections(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		r.Boot(rig.Minimal)
		client := m.client()
		m.pointByHand(r.Live("api"), "A")
		rig.Must(r.AutoScaling.DetachLoadBalancers(r.T.Context(), &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: new(rig.Group), LoadBalancerNames: []string{legacyName}}))
		rig.Must(r.Classic.DeleteLoadBalancer(r.T.Context(), &classic.DeleteLoadBalancerInput{LoadBalancerName: new(legacyName)}))
		time.Sleep(5 * time.Minute)
		if counts := client.Stop(); counts.Failed == 0 || counts.Failed == counts.Tried {
			r.T.Errorf("clients should fail until their caches expire: %v", counts)
		}
	})
}

func TestStatusShowsWhatAMigrationWaitsForAndUntilWhen(t *testing.T) {
	t.Parallel()
	rig.Run(t, 2, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		m.leaveClassic("hold: 20m")
		for _, phase := range []balancer.Phase{balancer.Building, balancer.Warming, balancer.Switching} {
			if got := m.reach(phase); got.From != "classic/legacy" || got.WaitingFor == "" {
				r.T.Errorf("status shows %+v", got)
			}
		}
		until := m.reach(balancer.Holding).Until
		if left := time.Until(until); left < 19*time.Minute || left > 20*time.Minute {
			r.T.Errorf("a hold of 20m has %s left at its start", left)
		}
		m.reach(balancer.Done)
		if late := time.Since(until); late < 0 || late > 2*time.Minute {
			r.T.Errorf("the hold ended %s after the time shown", late)
		}
		m.stands(r.Live("next"), true) // no delete was asked for
		r.Silent()
		m.leaveClassic("hold: 20m, delete: true")
		if !r.Await(2*time.Minute, func() bool { return len(r.Balancers()) == 1 }) {
			r.T.Error("the hold had been served, so the delete should not wait")
		}
		m.finish()
		r.Boot(moveSpec(m.entry("next", "")))
		if dump := r.Dump(); strings.Contains(dump, "fairlead:previous") || strings.Contains(dump, "fairlead:switched") || len(r.Status().Findings) > 0 {
			r.T.Errorf("removing replaces left marks or findings: %v\n%s", r.Status().Findings, dump)
		}
	})
}

func TestACNAMEBecomesAnAliasWithoutAFailedConnection(t *testing.T) {
	t.Parallel()
	rig.Run(t, 3, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		m.pointByHand(m.old, "CNAME")
		client := r.Connect(sim.Client{Name: movedName, Cache: 5 * time.Minute})
		m.leaveClassic("delete: true")
		m.moved(client)
		if records := r.Records(); len(records) != 1 || records[0].Type != "A" {
			r.T.Errorf("want one A record: %+v", records)
		}
	})
}

func TestIPv6ClientsMoveWithTheRest(t *testing.T) {
	t.Parallel()
	for i, point := range map[uint64]func(moveStory){
		1: func(m moveStory) { m.pointByHand(m.old, "A", "AAAA") },
		2: func(m moveStory) { m.pointByHand(m.old, "CNAME") },
	} {
		rig.Run(t, i, func(r *rig.Rig) {
			m := onLegacyNLB(r, func(in *elb.CreateLoadBalancerInput) { in.IpAddressType = "dualstack" })
			point(m)
			time.Sleep(time.Minute)
			address, _, _ := strings.Cut(r.VPC.IPv6CIDR, "/")
			client := r.Connect(sim.Client{Name: movedName, From: address + "99", Every: 2 * time.Second})
			const next = `ipAddressType: %s, allow: [0.0.0.0/0, "::/0"], replaces: {loadBalancer: legacy, revert: %t}`
			r.Put(moveSpec(m.entry("next", fmt.Sprintf(next, "ipv4", false))))
			findingSays(r, finding.MigrationBlocked, "not dualstack")
			m.stands(m.old, true)
			r.Put(moveSpec(m.entry("next", fmt.Sprintf(next, "dualstack", false))))
			m.reach(balancer.Holding)
			m.stands(r.Live("next"), true)
			time.Sleep(6 * time.Minute)
			r.Put(moveSpec(m.entry("next", fmt.Sprintf(next, "dualstack", true))))
			m.reach(balancer.Reverted)
			m.stands(m.old, true)
			if counts := r.Unbroken(client); len(counts.Through) != 2 {
				r.T.Errorf("the client should have used both balancers: %v", counts.Through)
			}
		})
	}
}

func TestTheFirstEndpointFollowsAChainOfReplacements(t *testing.T) {
	t.Parallel()
	rig.Run(t, 4, func(r *rig.Rig) {
		r.ApproveEdits()
		r.Nodes(3)
		r.Boot(moveSpec("{name: api, deletionProtection: false}"))
		first := r.Endpoint("api")
		r.Put(moveSpec("{name: second, replaces: {loadBalancer: api, hold: 1m}}"))
		moveStory{Rig: r}.reach(balancer.Warming)
		if r.Endpoint("api") != first {
			r.T.Error("the endpoint moved before the successor was healthy")
		}
		r.Converge()
		r.Boot(moveSpec("{name: second}"))
		r.Boot(moveSpec("{name: second}", "{name: third, replaces: {loadBalancer: second, hold: 1m}}"))
		if third := r.Endpoint("third"); r.Endpoint("api") != third || r.Endpoint("second") != third {
			r.T.Errorf("every endpoint should be %s: %v", third, r.Parameters("/fairlead/endpoints"))
		}
		r.Boot(moveSpec("{name: second}", "{name: third, replaces: {loadBalancer: second, revert: true}}"))
		if second := r.Endpoint("second"); second == r.Endpoint("third") || r.Endpoint("api") != second {
			r.T.Errorf("a revert should give the endpoints back: %v", r.Parameters("/fairlead/endpoints"))
		}
		r.Silent()
	})
}
