package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func findingAlarm(r *rig.Rig, since time.Time) time.Time {
	return firstAlarm(r, since, names.MetricCritical)
}

func drainByHand(n *sim.Node) { n.Tags = sim.Tags{names.TagExclude: "true"} }

func hang(n *sim.Node) { n.Sick = true }

func TestANodeThatHangsPagesAfterTwiceTheLaunchTimeout(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
		start := time.Now()
		r.SetNode(nodes[0], hang)
		time.Sleep(30 * time.Minute)
		if after := findingAlarm(r, start).Sub(start); after < 16*time.Minute || after > 20*time.Minute {
			r.T.Errorf("it paged after %s", after)
		}
		if f := r.Finding(finding.NodeUnhealthy); f.Severity != finding.Critical || f.Resource.String() != "instance/"+nodes[0] {
			r.T.Errorf("the finding is %v", f)
		}

		r.SetNode(nodes[0], drainByHand)
		time.Sleep(3 * time.Minute)
		start = time.Now()
		time.Sleep(30 * time.Minute)
		if !findingAlarm(r, start).IsZero() {
			r.T.Errorf("a node that is drained by hand pages: %v", r.Status().Findings)
		}
	})
}

func TestAFrozenClusterPagesAsSoonAsANodeLeaves(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
		start := time.Now()
		r.Put(rig.Minimal + "state: frozen")
		time.Sleep(10 * time.Minute)
		if !findingAlarm(r, start).IsZero() {
			r.T.Errorf("freezing paged: %v", r.Status().Findings)
		}
		r.Replace(nodes[0])
		time.Sleep(3 * time.Minute)
		if findingAlarm(r, start).IsZero() {
			r.T.Error("no page")
		}
		if f := r.Finding(finding.LeftWhileFrozen); f.Resource.String() != "instance/"+nodes[0] {
			r.T.Errorf("the finding is %v", f)
		}
	})
}

// pages lists the alarms that have gone off since a time, and the events that went to the alarm topic.
func pages(r *rig.Rig, since time.Time) (all []string) {
	for _, metric := range []string{names.MetricUnserved, names.MetricCritical} {
		if !firstAlarm(r, since, metric).IsZero() {
			all = append(all, metric)
		}
	}
	for _, e := range r.Published() {
		if e.Detail["severity"] == "critical" && !rig.Must(time.Parse(time.RFC3339, e.Time)).Before(since) {
			all = append(all, fmt.Sprint(e.Detail["summary"]))
		}
	}
	return all
}

func TestAClusterThatLosesItsMajorityIsDownThoughATCPCheckPasses(t *testing.T) {
	for name, lose := range map[string]func(r *rig.Rig, node string){
		"hang": func(r *rig.Rig, node string) { r.SetNode(node, hang) },
		"crash, and their successors cannot join": func(r *rig.Rig, node string) {
			r.SetTemplate(rig.Group, hang)
			r.Terminate(node)
		},
	} {
		t.Run("two nodes "+name, func(t *testing.T) {
			runEditor(t, func(e *editor) {
				e.top = "preset: rke2"
				nodes := e.start("")
				e.Stack.EmptyTable()
				start := time.Now()
				lose(e.Rig, nodes[0])
				lose(e.Rig, nodes[1])
				for _, wait := range []time.Duration{6 * time.Minute, time.Hour} {
					time.Sleep(wait)
					if s := e.Status(); s.Verdict != "down" || !strings.Contains(s.VerdictReason, "no majority") || outageAlarm(e.Rig, start).IsZero() {
						e.T.Errorf("the verdict is %s (%s), and the pages are %q", s.Verdict, s.VerdictReason, pages(e.Rig, start))
					}
				}
				e.nodes = "steps: none"
				e.store("")
				e.awaitVerdict("degraded")
			})
		})
	}
}

func TestScalingAndRollingPageNobodyAtAnySize(t *testing.T) {
	runEditor(t, func(e *editor) {
		start := time.Now()
		e.nodes = "steps: kubeadm"
		e.EtcdNodes(1)
		e.apply("")
		e.Roll(sim.LaunchFirst)
		for _, size := range []int{3, 5, 2, 1} {
			e.Scale(rig.Group, size)
			awaitSettled(e.Rig)
			if size == 2 {
				e.Roll(sim.TerminateFirst)
			}
			e.awaitVerdict("serving")
		}
		if got := pages(e.Rig, start); len(got) > 0 {
			e.T.Errorf("the pages are %q", got)
		}
	})
}

func TestATeardownThatTheProtectionBlocksStillPages(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		e.top = "state: absent"
		e.store("")
		e.finds(finding.RemovalBlocked, "deletionProtection")
		start := time.Now()
		e.DeleteGroup(rig.Group)
		time.Sleep(6 * time.Minute)
		if s := e.Status(); s.Verdict != "down" || outageAlarm(e.Rig, start).IsZero() {
			e.T.Errorf("the verdict is %s, and the pages are %q", s.Verdict, pages(e.Rig, start))
		}
	})
}

func TestWhatHasNeverServedPagesNobody(t *testing.T) {
	runEditor(t, func(e *editor) {
		quiet := func(what string, do func()) {
			start := time.Now()
			do()
			time.Sleep(15 * time.Minute)
			if got := pages(e.Rig, start); len(got) > 0 {
				e.T.Errorf("%s paged: %q", what, got)
			}
		}
		nodes := e.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Sick: true, Ports: []int32{6443}}})
		quiet("a first spec with a slip", func() { e.Put("nodes: {autoScalingGroup: [cp]}") })
		quiet("a first spec", func() {
			e.store("")
			e.finds(finding.NoHealthyTarget)
		})
		quiet("the first node", func() { e.SetNode(nodes[0], func(n *sim.Node) { n.Sick = false }) })
		for _, node := range nodes {
			e.SetNode(node, func(n *sim.Node) { n.Sick = false })
		}
		e.awaitVerdict("serving")
		quiet("a new port", func() {
			e.store("extraListeners: [{port: 9345}]")
			e.finds(finding.NoHealthyTarget)
		})
		quiet("a teardown", func() {
			e.top = "state: absent"
			e.store("deletionProtection: false, extraListeners: [{port: 9345}]")
			e.Until(time.Hour, "the teardown", func(s reconcile.Status) bool { return s.Finished })
		})
	})
}

func TestAJoinPortThatOnlyAnInternalBalancerWouldHaveIsAFinding(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.top = "preset: rke2"
		e.Nodes(3)
		e.store("scheme: internet-facing, allow: [natGateways]")
		e.finds(finding.KubeletsShutOut, "port 9345", "add an internal balancer")
	})
}
