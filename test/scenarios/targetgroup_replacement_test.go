package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestATargetGroupIsReplacedWithoutAFailedConnection(t *testing.T) {
	t.Parallel()
	edits := []struct {
		name, fields string
		done         func(sim.TargetGroup) bool
	}{
		{"target port", "listeners: [{port: 6443, targetPort: 8443}]", func(g sim.TargetGroup) bool { return g.Port == 8443 }},
		{"ip targets", "targetType: ip", func(g sim.TargetGroup) bool { return g.TargetType == "ip" }},
		{"address family", "ipAddressType: dualstack, listeners: [{port: 6443, targetIPType: ipv6}]", func(g sim.TargetGroup) bool { return g.IPAddressType == "ipv6" }},
	}
	for i, edit := range edits {
		for _, trouble := range []string{"alone", "with nodes replaced", "killed after each write"} {
			if trouble != "with nodes replaced" && i == 2 {
				continue
			}
			t.Run(edit.name+" "+trouble, func(t *testing.T) {
				t.Parallel()
				rig.Run(t, uint64(i+len(trouble)), func(r *rig.Rig) {
					r.Nodes(3)
					r.Boot(rig.Minimal)
					client, watch := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second}), r.Connect(sim.Client{Name: r.Endpoint("api"), LongLived: true})
					left := func() []string { return nil }
					switch trouble {
					case "with nodes replaced":
						left = replaceNodesAt(r, "CreateTargetGroup", "ModifyListener", "DeleteTargetGroup")
					case "killed after each write":
						defer killAfterEachWrite(r, 10)()
					}
					r.Put(moveSpec("{name: api, " + edit.fields + "}"))
					if !r.Await(2*time.Hour, func() bool { return edit.done(r.Live("api").Listeners[0].TargetGroup) }) {
						r.T.Fatal("the listener never moved")
					}
					time.Sleep(59 * time.Minute)
					if len(r.TargetGroups()) != 2 || trouble == "alone" && watch.Stop().Cut > 0 {
						r.T.Errorf("the old group should keep its connections for an hour: %v", watch.Counts())
					}
					r.Converge()
					r.MustAwait(time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
					if status := r.Converge(); len(r.TargetGroups()) != 1 || len(r.Live("api").Listeners) != 1 || len(status.Findings)+len(left()) > 0 {
						r.T.Errorf("left over: %v %v\n%s", status.Findings, left(), r.Dump())
					}
					r.Unbroken(client)
					r.Silent()
				})
			})
		}
	}
}

func TestATargetGroupThatNeverTurnsHealthyTakesNoTraffic(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Ports: []int32{6443}}})
		r.Boot(rig.Minimal)
		before, client := r.Dump(), r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
		r.Put(moveSpec("{name: api, listeners: [{port: 6443, targetPort: 8443}]}"))
		r.Finding(finding.ReplacementUnhealthy)
		probe := r.Live("api").Listeners[1]
		if probe.Tags[names.TagTemporary] == "" || probe.TargetGroup.Attributes["target_group_health.dns_failover.minimum_healthy_targets.count"] != "off" {
			r.T.Errorf("the temporary listener should be tagged, with DNS failover off: %+v", probe)
		}
		if counts := r.Connect(sim.Client{Name: r.Endpoint("api"), Port: probe.Port}).Stop(); counts.Failed == 0 || !strings.Contains(counts.Failures[0].Reason, "does not admit") {
			r.T.Errorf("the temporary port should be closed: %v", counts)
		}
		r.Boot(rig.Minimal)
		if after := r.Dump(); after != before {
			r.T.Errorf("undoing the edit should leave no trace:\n%s\nwant\n%s", after, before)
		}
		r.Unbroken(client)
	})
}

func TestAHealthCheckThatFailsEveryNodeIsUndone(t *testing.T) {
	t.Parallel()
	rig.Run(t, 2, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		path := func() string { return r.Live("api").Listeners[0].TargetGroup.HealthCheck.Path }
		for range 2 { // storing the spec again is a new try
			start := time.Now()
			r.Put(moveSpec("{name: api, healthCheck: {path: /wrong}}"))
			time.Sleep(15 * time.Minute)
			findingSays(r, finding.HealthCheckUndone, "/wrong")
			edits := slices.DeleteFunc(r.Writes(start), func(c sim.Call) bool { return c.Operation != "ModifyTargetGroup" })
			if path() != "/readyz" || len(edits) != 2 || !r.Status().Ready {
				r.T.Errorf("the check is %s after %d edits, want one try and its undoing", path(), len(edits))
			}
		}
		r.Unbroken(client)
		if status := r.Boot(moveSpec("{name: api, healthCheck: {path: /livez}}")); path() != "/livez" || len(status.Findings) > 0 {
			r.T.Errorf("a good edit should stay: %s, %v", path(), status.Findings)
		}
		moveStory{Rig: r}.changeEveryNode(func(n *sim.Node) { n.Sick = true })
		time.Sleep(5 * time.Minute)
		if path() != "/livez" {
			r.T.Error("a later outage undid a proven edit")
		}
	})
}
