package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestASlipAndThenARollPagesAndFailsNoConnection(t *testing.T) {
	slips := []struct {
		name  string
		slip  func(*rig.Rig)
		finds finding.Code
		// rolls means that the roll still replaces every node.
		rolls bool
	}{
		{"the group's name is mistyped", func(r *rig.Rig) { r.Put(strings.Replace(rig.Minimal, "[cp]", "[pc]", 1)) }, finding.SelectorEmpty, true},
		{"the consent tag is swept away", func(r *rig.Rig) {
			rig.Must(r.AutoScaling.DeleteTags(r.T.Context(), &autoscaling.DeleteTagsInput{Tags: []astypes.Tag{
				{ResourceId: new(rig.Group), ResourceType: new("auto-scaling-group"), Key: new(names.TagAllow)},
			}}))
		}, finding.ConsentMissing, true},
		{"readyTag is mistyped", func(r *rig.Rig) { r.Put(strings.Replace(rig.Minimal, "[cp]", "[cp], readyTag: raedy", 1)) }, finding.ReadyTagMissing, false},
	}
	for i, c := range slips {
		for j, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst} {
			t.Run(fmt.Sprint(c.name, ", ", strategy), func(t *testing.T) {
				nodeStory(t, uint64(31+2*i+j), 3, func(r *rig.Rig, old []string) {
					r.ApproveEdits()
					client, start := r.Connect(sim.Client{Name: r.Endpoint("api")}), time.Now()
					c.slip(r)
					time.Sleep(2 * time.Minute)
					r.Refresh(rig.Group, strategy)
					r.Finding(c.finds)
					if settled := r.Await(50*time.Minute, func() bool { return r.Settled(rig.Group) }); c.rolls && settled {
						awaitOnly(r, apiPool(r).Name, inServiceIDs(r)...)
					}
					if replaced := !slices.ContainsFunc(inServiceIDs(r), func(id string) bool { return slices.Contains(old, id) }); replaced != c.rolls {
						r.T.Errorf("every node was replaced: %t", replaced)
					}
					pagedWithin(r, start, 20*time.Minute)
					r.Unbroken(client)
				})
			})
		}
	}
}

func TestASuccessorIsRegisteredDuringAZoneOutage(t *testing.T) {
	for i, targetType := range []string{"instance", "ip"} {
		t.Run(targetType, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(37+i), func(r *rig.Rig) {
				nodes := r.Nodes(3)
				r.Boot("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, targetType: " + targetType + "}]")
				r.FailZone(sim.ZoneA)
				var successors []string
				awaitThat(r, 15*time.Minute, "a successor", func() bool {
					successors = slices.DeleteFunc(inServiceIDs(r), func(id string) bool { return slices.Contains(nodes, id) })
					return len(successors) > 0
				})
				awaitState(r, 5*time.Minute, apiPool(r).Name, successors[0], "healthy")
				r.Finding(finding.ReadFailed)
			})
		})
	}
}

func TestARegistrationThatELBIsNotReadyForIsTriedAgainAtOnce(t *testing.T) {
	t.Parallel()
	rig.Run(t, 39, func(r *rig.Rig) {
		tags := rig.Consent()
		tags["role"] = "api"
		r.AddInstance(sim.Instance{Node: sim.Node{Tags: tags}})
		stopped := r.AddInstance(sim.Instance{Node: sim.Node{Tags: tags}})
		r.Stop(stopped)
		r.Boot("nodes: {instanceTags: {role: api}}\nloadBalancers: [{name: api}]")
		r.Stack.Stop(sim.Schedule)
		time.Sleep(time.Minute)
		var refused time.Time
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation != "RegisterTargets" || !refused.IsZero() {
				return sim.Fault{}
			}
			refused = time.Now()
			return sim.Fault{Err: sim.Refusal("InvalidTarget", "The following targets are not in a running state and cannot be registered")}
		})
		r.Start(stopped)
		awaitState(r, time.Minute, apiPool(r).Name, stopped, "initial")
		if calls := callsSince(r, refused.Add(-time.Second), "RegisterTargets"); len(calls) != 2 || calls[1].Function != events.Register || time.Since(refused) > 10*time.Second {
			r.T.Errorf("after %s: %v", time.Since(refused), calls)
		}
	})
}

func TestDrainingANodeLeavesSomeoneElsesTargetOnIt(t *testing.T) {
	nodeStory(t, 40, 3, func(r *rig.Rig, nodes []string) {
		theirs := addExternalNLB(r, "theirs", true)
		rig.Must(r.ELB.RegisterTargets(r.T.Context(), &elb.RegisterTargetsInput{
			TargetGroupArn: &theirs.group, Targets: []elbtypes.TargetDescription{{Id: &nodes[0], Port: new(int32(30080))}},
		}))
		r.Boot(fmt.Sprintf("%sexternal: [{targetGroupArn: %q}]", rig.Minimal, theirs.group))
		tagNode(r, nodes[0], names.TagExclude, "")
		time.Sleep(8 * time.Minute)
		g, _ := r.TargetGroup(theirs.group)
		left := slices.DeleteFunc(g.Targets, func(t sim.Target) bool { return t.ID != nodes[0] })
		if len(left) != 1 || left[0].Port != 30080 || left[0].State != "healthy" {
			r.T.Errorf("the node's targets are %+v", left)
		}
	})
}

func TestASlowLookSendsNoHeartbeatToAGroupThatHasLostItsConsent(t *testing.T) {
	nodeStory(t, 33, 3, func(r *rig.Rig, nodes []string) {
		rig.Must(r.AutoScaling.DeleteTags(r.T.Context(), &autoscaling.DeleteTagsInput{Tags: []astypes.Tag{
			{ResourceId: new(rig.Group), ResourceType: new("auto-scaling-group"), Key: new(names.TagAllow)},
		}}))
		r.Intercept(func(c sim.Call) sim.Fault {
			switch c.Operation {
			case "DescribeTargetHealth":
				return sim.Fault{Delay: 7 * time.Second}
			case "RecordLifecycleActionHeartbeat":
				r.T.Errorf("IAM can only refuse this: %v", c)
			}
			return sim.Fault{}
		})
		r.Replace(nodes[0])
		awaitState(r, 2*time.Minute, apiPool(r).Name, nodes[0], "draining")
		time.Sleep(2 * time.Minute)
	})
}
