package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// Each test here is about a wait whose absence fails no connection on a lucky day, so it looks at the wait itself.

// servePortsOnAllButOne limits the ports that two of the three nodes serve. With none given, they serve all again.
func servePortsOnAllButOne(r *rig.Rig, ports ...int32) {
	for _, i := range r.Members(rig.Group)[1:] {
		r.SetNode(i.ID, func(n *sim.Node) { n.Ports = ports })
	}
}

// appliedAt lists when the functions' writes of one operation took effect.
func appliedAt(r *rig.Rig, since time.Time, operation string) (times []time.Time) {
	for _, c := range r.Writes(since) {
		if c.Operation == operation && c.Applied {
			times = append(times, c.End)
		}
	}
	return times
}

func TestAListenerDoesNotMoveFromThreeHealthyNodesToOne(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		servePortsOnAllButOne(r, 6443)
		r.Put(moveSpec("{name: api, listeners: [{port: 6443, targetPort: 8443}]}"))
		targetPort := func() int32 { return r.Live("api").Listeners[0].TargetGroup.Port }
		if r.Await(15*time.Minute, func() bool { return targetPort() == 8443 }) {
			r.T.Fatal("the listener moved to a target group with one healthy node")
		}
		r.Finding(finding.ReplacementUnhealthy)
		servePortsOnAllButOne(r)
		if !r.Await(5*time.Minute, func() bool { return targetPort() == 8443 }) {
			r.T.Error("the listener did not move once all three were healthy")
		}
	})
}

func TestAMigrationDoesNotSwitchFromThreeHealthyNodesToOne(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		servePortsOnAllButOne(r, 6443)
		m.Put(moveSpec(m.entry("next", "listeners: [{port: 6443, targetPort: 8443}], replaces: {classic: legacy, narrow: true}")))
		if r.Await(15*time.Minute, func() bool { return !m.leadsTo(m.old) }) {
			r.T.Fatal("the record moved to a balancer with one healthy node")
		}
		findingSays(r, finding.MigrationBlocked, "3 healthy nodes")
		servePortsOnAllButOne(r)
		m.reach(balancer.Holding)
		m.stands(m.Live("next"), true)
	})
}

func TestAZoneIsLeftOnlyOnceTheNewOneIsInService(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.ApproveEdits()
		r.Nodes(3)
		in := func(a, b int) string {
			return moveSpec("{name: api, deletionProtection: false, subnets: [" + r.VPC.Private[a] + ", " + r.VPC.Private[b] + "]}")
		}
		r.Boot(in(0, 1))
		client, start := r.Connect(sim.Client{Name: r.Endpoint("api")}), time.Now()
		r.Put(in(0, 2))
		r.MustAwait(time.Hour, "the zone to go", func() bool { return !slices.Contains(r.Live("api").Zones, sim.ZoneB) })
		if set := appliedAt(r, start, "SetSubnets"); len(set) != 2 || set[1].Sub(set[0]) < r.Settings().Timings.Provision.Max {
			r.T.Errorf("a zone should be added, have time to come into service, and then the other be left; the subnets were set at %v", set)
		}
		time.Sleep(5 * time.Minute)
		r.Unbroken(client)
	})
}

func TestIPv6AddressesStayUntilTheAAAARecordHasExpired(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.ApproveEdits()
		m := moveStory{Rig: r}
		r.Nodes(3)
		r.Boot(moveSpec(m.entry("api", "deletionProtection: false, ipAddressType: dualstack")))
		start := time.Now()
		r.Put(moveSpec(m.entry("api", "deletionProtection: false, ipAddressType: ipv4")))
		r.MustAwait(time.Hour, "the IPv6 addresses to go", func() bool { return r.Live("api").IPAddressType == "ipv4" })
		const aliasTTL = time.Minute
		deleted, dropped := appliedAt(r, start, "ChangeResourceRecordSets"), appliedAt(r, start, "SetIpAddressType")
		if len(deleted) != 1 || len(dropped) != 1 || dropped[0].Sub(deleted[0]) < r.Settings().Timings.Propagation.Max+aliasTTL {
			r.T.Errorf("the AAAA record was deleted at %v, and the addresses dropped at %v", deleted, dropped)
		}
	})
}
