package scenarios

import (
	"slices"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

const kopsSpec = rig.Minimal + "preset: kops\n"

func kopsGroup(name string) sim.Group {
	return sim.Group{Name: name, Size: 3, Tags: rig.Consent(), Node: sim.Node{Ports: []int32{443}}}
}

func attachedTargetGroups(r *rig.Rig) []string {
	group, _ := r.Group(rig.Group)
	return group.TargetGroups
}

// kopsRollingUpdate drains each node from the target groups that are attached to its group, and terminates it through EC2.
func kopsRollingUpdate(r *rig.Rig, nodes []string) {
	for _, node := range nodes {
		for _, arn := range attachedTargetGroups(r) {
			rig.Must(r.ELB.DeregisterTargets(r.T.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: []elbtypes.TargetDescription{{Id: &node}}}))
			if !r.Await(10*time.Minute, func() bool { return stateIn(r, apiPool(r).Name, node) == "" }) {
				r.T.Fatalf("%s did not drain", node)
			}
		}
		r.Terminate(node)
		time.Sleep(20 * time.Minute)
	}
}

func TestAKopsRollingUpdateFailsNoConnection(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes := r.AddGroup(kopsGroup(rig.Group))
		r.Boot(kopsSpec)
		client := r.Connect(sim.Client{Name: r.Endpoint("api"), Port: 443})
		kopsRollingUpdate(r, nodes)
		r.Unbroken(client)
		if s := r.Converge(); s.Verdict != "serving" {
			r.T.Errorf("the verdict is %s: %s", s.Verdict, s.VerdictReason)
		}
		r.Silent()

		r.Put("state: absent\npreset: kops\nnodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, deletionProtection: false}]")
		r.Until(time.Hour, "the teardown", func(s reconcile.Status) bool { return s.Finished })
		if left := attachedTargetGroups(r); len(left) > 0 {
			r.T.Errorf("the group can't launch with %v attached", left)
		}
	})
}

// An upgrade finds the target group unattached, perhaps with a node drained by hand and about to be terminated.
func TestAttachingForKopsUndoesNoDrain(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		node := r.AddGroup(kopsGroup(rig.Group))[0]
		r.Boot("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, listeners: [{port: 443, healthCheck: {protocol: TCP}}]}]")
		client := r.Connect(sim.Client{Name: r.Endpoint("api"), Port: 443})
		r.SetNode(node, drainByHand)
		time.Sleep(8 * time.Minute)
		r.Put(kopsSpec)
		time.Sleep(8 * time.Minute)
		r.Terminate(node)
		time.Sleep(20 * time.Minute)
		r.Unbroken(client)
		if got := attachedTargetGroups(r); !slices.Equal(got, []string{apiPool(r).ARN}) {
			r.T.Errorf("attached are %v", got)
		}
	})
}

func TestAGroupThatAKopsSpecDropsIsDetached(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddGroup(kopsGroup(rig.Group))
		green := r.AddGroup(kopsGroup("green"))
		r.Boot(kopsSpec)
		client := r.Connect(sim.Client{Name: r.Endpoint("api"), Port: 443})
		r.Boot("preset: kops\nnodes: {autoScalingGroups: [green]}\nloadBalancers: [{name: api}]")
		awaitOnly(r, apiPool(r).Name, green...)
		r.Unbroken(client)
		if left := attachedTargetGroups(r); len(left) > 0 {
			r.T.Errorf("still attached are %v", left)
		}
	})
}
