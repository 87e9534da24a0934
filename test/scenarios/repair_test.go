package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func isRunning(r *rig.Rig, id string) bool {
	n, _ := r.Instance(id)
	return n.State == "running"
}

func TestAHungNodeThatBlocksARollGoesFirst(t *testing.T) {
	for _, strategy := range []sim.Strategy{sim.TerminateFirst, sim.LaunchFirst} {
		t.Run(string(strategy), func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
				r.SetNode(ids[2], hang)
				time.Sleep(2 * time.Minute)
				client := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
				r.Refresh(rig.Group, strategy)
				expectEtcdWhole(r)
				r.Unbroken(client)
				if evicted := r.Etcd(rig.EtcdName).Evictions; evicted[0].Instance.ID != ids[2] || slices.ContainsFunc(ids, func(id string) bool { return isRunning(r, id) }) {
					r.T.Errorf("the hung node is %s, and the evictions were %+v", ids[2], evicted)
				}
			})
		})
	}
}

func TestAtRestAHungNodeIsReplacedOnlyIfTheSpecSaysSoAndOnceAnHour(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		r.SetNode(ids[0], hang)
		time.Sleep(30 * time.Minute)
		if !isRunning(r, ids[0]) {
			r.T.Fatal("it was replaced unasked")
		}
		r.Put(strings.Replace(quickSteps, "drain:", "replaceUnhealthyAfter: 5m, drain:", 1))
		r.Finding(finding.NodeReplaced)
		first := time.Now()
		expectEtcdWhole(r)
		r.Converge()

		r.SetNode(ids[1], hang)
		time.Sleep(20 * time.Minute)
		if f := r.Finding(finding.NodeUnhealthy); f.Severity != finding.Critical || !strings.Contains(f.Remedy, "less than an hour ago") {
			r.T.Errorf("the page does not say why it waits: %v", f)
		}
		r.MustAwait(time.Hour, "the second repair", func() bool { return !isRunning(r, ids[1]) })
		if apart := time.Since(first); apart < time.Hour {
			r.T.Errorf("the second node ended %s after the first", apart)
		}
	})
}

func TestTwoHungNodesAreNotReplaced(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.EtcdNodes(5)
		r.Boot(strings.Replace(quickSteps, "drain:", "replaceUnhealthyAfter: 5m, drain:", 1))
		r.SetNode(ids[0], hang)
		r.SetNode(ids[1], hang)
		time.Sleep(20 * time.Minute)
		if f := r.Finding(finding.NodeUnhealthy); !isRunning(r, ids[0]) || !isRunning(r, ids[1]) || !strings.Contains(f.Remedy, "is not healthy either") {
			r.T.Errorf("both should run, and the page say why: %v", f)
		}
	}, quickBalancers)
}
