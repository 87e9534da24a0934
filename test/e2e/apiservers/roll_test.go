//go:build e2e && linux

// Package apiservers_test has the real handlers replace real Kubernetes API servers, in real time.
// AWS is simulated. etcd and kube-apiserver come from PATH, where make e2e puts them.
package apiservers_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestThreeAPIServersRollWithoutAFailedConnection(t *testing.T) {
	c := newCluster(t)
	got := c.roll()
	t.Log(got)
	if len(got.failed)+len(got.refused) > 0 {
		t.Errorf("failed connections: %v; errors from the API: %v", got.failed, got.refused)
	}
	if diff := cmp.Diff(got.written, got.watched); diff != "" {
		t.Errorf("the watch did not show each write once and in order (-written +watched):\n%s", diff)
	}
	// The watch began on an old server, so it must have been moved.
	if got.cut == 0 || got.broken > got.cut {
		t.Errorf("%d connections broke and %d were cut at the end of a drain; want some, and all of that kind", got.broken, got.cut)
	}
	for _, hook := range c.HookOutcomes() {
		if hook.Expired || hook.Result != "CONTINUE" {
			t.Errorf("a hook was not released: %+v", hook)
		}
	}
}

func TestWithoutTheDrainConnectionsFail(t *testing.T) {
	c := newCluster(t)
	groups := autoscaling.NewFromConfig(c.Config(sim.Operator))
	c.every(20*time.Millisecond, func() {
		for _, node := range c.Members(rig.Group, "Terminating:Wait") {
			// A repeat is refused, and a hook that stayed would show as a run without failures.
			_, _ = groups.CompleteLifecycleAction(t.Context(), &autoscaling.CompleteLifecycleActionInput{
				AutoScalingGroupName: new(rig.Group), LifecycleHookName: new(names.Default.TerminateHook()),
				InstanceId: &node.ID, LifecycleActionResult: new("CONTINUE"),
			})
		}
	})
	got := c.roll()
	t.Log(got)
	if len(got.failed) == 0 {
		t.Error("no connection failed, so the test above would pass without the drain too")
	}
}
