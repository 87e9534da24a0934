package scenarios

import (
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func findingAlarm(r *rig.Rig, since time.Time) time.Time {
	return firstAlarm(r, since, names.MetricCritical)
}

func hang(n *sim.Node) { n.Sick = true }

func TestANodeThatHangsPagesAfterTwiceTheLaunchTimeout(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
		start := time.Now()
		r.SetNode(nodes[0], hang)
		time.Sleep(30 * time.Minute)
		if after := findingAlarm(r, start).Sub(start); after < 16*time.Minute || after > 20*time.Minute {
			r.T.Errorf("it paged after %s", after)
		}
		if f := r.Finding(finding.NodeUnhealthy); f.Severity != finding.Critical || f.Resource != "instance/"+nodes[0] {
			r.T.Errorf("the finding is %v", f)
		}

		tagNode(r, nodes[0], names.TagExclude, "true")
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
		if f := r.Finding(finding.LeftWhileFrozen); f.Resource != "instance/"+nodes[0] {
			r.T.Errorf("the finding is %v", f)
		}
	})
}
