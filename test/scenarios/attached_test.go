package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func attachByHand(r *rig.Rig, targetGroup string) {
	rig.Must(r.AutoScaling.AttachLoadBalancerTargetGroups(r.T.Context(), &autoscaling.AttachLoadBalancerTargetGroupsInput{
		AutoScalingGroupName: new(rig.Group), TargetGroupARNs: []string{targetGroup},
	}))
}

func TestDetachMovesToAnUnattachedTargetGroupWithoutFailingAConnection(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
		old := apiPool(r)
		attachByHand(r, old.ARN)
		findingSays(r, finding.GroupAttached, "the roll guard, the last-node hold, readyTag and fairlead drain do not apply")
		if f := r.Finding(finding.GroupAttached); !strings.Contains(f.Remedy, "detach: true") || f.Severity != finding.Warning {
			r.T.Errorf("the finding is %v", f)
		}

		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Put("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, detach: true}]")
		time.Sleep(2 * time.Minute)
		// While the groups can't be read, the move neither goes on nor is given up.
		start, mend := time.Now(), failCalls(r, func(c sim.Call) bool { return c.Operation == "DescribeAutoScalingGroups" })
		time.Sleep(3 * time.Minute)
		if mend(); len(callsSince(r, start, "DeleteListener", "ModifyListener", "DeleteTargetGroup")) > 0 {
			r.T.Errorf("with the groups unread, Fairlead wrote %v", r.Writes(start))
		}
		status := r.Converge()
		group, _ := r.Group(rig.Group)
		if _, exists := r.TargetGroup(old.Name); exists || len(group.TargetGroups) > 0 || len(status.Findings) > 0 {
			r.T.Errorf("the old target group exists: %t; attached are %v; the findings are %v", exists, group.TargetGroups, status.Findings)
		}
		awaitOnly(r, apiPool(r).Name, nodes...)
		r.Silent()
		r.Unbroken(client)
		replaceUnderTraffic(r, nodes[0])
	})
}

func TestAGroupThatDoesNotRegisterItsNodesIsReported(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		theirs := addExternalNLB(r, "theirs", true)
		r.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\nexternal: [{targetGroupArn: %q, attach: true}]", theirs.group))
		if f := r.Finding(finding.GroupAttached); f.Severity != finding.Info {
			r.T.Errorf("what the spec asks for is reported as %v", f)
		}
		r.SuspendAddToLoadBalancer(rig.Group, true)
		findingSays(r, finding.GroupNotRegistering, "AddToLoadBalancer is suspended")

		// Resuming the process does not make up for the node that it missed.
		missed := scaleOutByOne(r, rig.Group)
		awaitSettled(r)
		r.SuspendAddToLoadBalancer(rig.Group, false)
		r.Until(15*time.Minute, "finding about the missed node", func(s reconcile.Status) bool {
			return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool {
				return f.Code == finding.GroupNotRegistering && f.Resource.String() == "instance/"+missed
			})
		})

		r.Standby(missed)
		time.Sleep(time.Minute)
		r.Resume(missed)
		awaitState(r, 15*time.Minute, theirs.group, missed, "healthy")
		if findings := r.Converge().Findings; len(findings) != 1 {
			r.T.Errorf("after the remedy the findings are %v", findings)
		}
	})
}

func TestNothingIsHandedToAGroupThatWouldNotRegisterItsNodes(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, _ []string) {
		r.SuspendAddToLoadBalancer(rig.Group, true)
		theirs := addExternalNLB(r, "theirs", true)
		r.Putf("%sexternal: [{targetGroupArn: %q, attach: true}]", rig.Minimal, theirs.group)
		findingSays(r, finding.AttachConflict, "AddToLoadBalancer suspended")
		awaitState(r, 15*time.Minute, theirs.group, scaleOutByOne(r, rig.Group), "healthy")

		r.Put(rig.Minimal + "state: released")
		findingSays(r, finding.ReleaseBlocked, "AddToLoadBalancer suspended")
	})
}
