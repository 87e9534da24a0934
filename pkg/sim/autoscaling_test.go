package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"

	"github.com/fairlead/fairlead/pkg/sim"
)

var bothHooks = []sim.Hook{{Name: "in", Heartbeat: 60, Continue: true}, {Name: "out", Terminate: true, Heartbeat: 60, Continue: true}}

func (a account) awaitMember(state string) string {
	a.t.Helper()
	a.await(state, func() bool { return len(a.Members("cp", state)) > 0 })
	return a.Members("cp", state)[0].ID
}

func (a account) settle() { a.await("settling", func() bool { return a.Settled("cp") }) }

func (a account) passages() string {
	var all []string
	for _, o := range a.HookOutcomes() {
		all = append(all, o.Hook+":"+o.Origin+">"+o.Destination)
	}
	return strings.Join(all, " ")
}

func TestHooksWaitForHeartbeatsAndAbandonByDefault(t *testing.T) {
	story(t, func(a account) {
		ctx, group, hook := a.t.Context(), new("cp"), new("in")
		a.AddGroup(sim.Group{Name: "cp"})
		must(a.asg.PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
			AutoScalingGroupName: group, LifecycleHookName: hook, LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"), HeartbeatTimeout: new(int32(60)),
		}))
		a.Scale("cp", 1)
		first := a.awaitMember("Pending:Wait")
		time.Sleep(45 * time.Second)
		must(a.asg.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{AutoScalingGroupName: group, LifecycleHookName: hook, InstanceId: &first}))
		time.Sleep(45 * time.Second)
		is(a, "after a heartbeat", a.HookOutcomes()[0].Result, "")
		is(a, "who is terminated at the timeout", a.awaitMember("Terminating"), first)

		complete := &autoscaling.CompleteLifecycleActionInput{
			AutoScalingGroupName: group, LifecycleHookName: hook, InstanceId: new(a.awaitMember("Pending:Wait")), LifecycleActionResult: new("CONTINUE"),
		}
		is(a, "completing", codeOf(a.asg.CompleteLifecycleAction(ctx, complete)), "ok")
		is(a, "completing twice", codeOf(a.asg.CompleteLifecycleAction(ctx, complete)), "ValidationError")
		a.Scale("cp", 2)
		a.awaitMember("Pending:Wait")
		must(a.asg.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: group, LifecycleHookName: hook}))
		is(a, "a launch whose hook is deleted", a.HookOutcomes()[2].Result, "ABANDON")
	})
}

func TestRefreshStrategies(t *testing.T) {
	for strategy, want := range map[sim.Strategy]struct{ fewest, kept int }{sim.LaunchFirst: {3, 0}, sim.TerminateFirst: {2, 0}, sim.RootVolume: {2, 3}} {
		story(t, func(a account) {
			old, fewest, kept := a.AddGroup(sim.Group{Name: "cp", Size: 3, Hooks: bothHooks}), 3, 0
			a.Refresh("cp", strategy)
			a.await("the refresh", func() bool {
				fewest = min(fewest, len(a.Members("cp", "InService")))
				return a.Settled("cp")
			})
			zones := map[string]bool{}
			for _, i := range a.Members("cp") {
				zones[i.Zone] = true
				kept += strings.Count(strings.Join(old, " "), i.ID)
			}
			is(a, string(strategy), [4]int{fewest, kept, len(zones), len(a.HookOutcomes())}, [4]int{want.fewest, want.kept, 3, 6})
		})
	}
}

func TestAWarmPoolGivesAnIDBack(t *testing.T) {
	story(t, func(a account) {
		a.AddGroup(sim.Group{Name: "cp", WarmPool: 1, Reuse: true, Hooks: bothHooks})
		warm := a.awaitMember("Warmed:Stopped")
		listed := must(a.asg.DescribeAutoScalingGroups(a.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{}))
		is(a, "warm instances in the group's list", len(listed.AutoScalingGroups[0].Instances), 0)
		a.Scale("cp", 1)
		a.settle()
		a.Scale("cp", 0)
		is(a, "who returns to the pool", a.awaitMember("Warmed:Pending:Wait"), warm)
		is(a, "hooks", a.passages(), "in:EC2>WarmPool in:WarmPool>AutoScalingGroup in:EC2>WarmPool out:AutoScalingGroup>WarmPool")
	})
}

func TestNoHookHoldsStandbyDetachOrSpot(t *testing.T) {
	story(t, func(a account) {
		nodes := a.AddGroup(sim.Group{Name: "cp", Size: 3, Hooks: bothHooks[1:]})
		a.Standby(nodes[0])
		a.Detach(nodes[1])
		a.Interrupt(nodes[2])
		time.Sleep(10 * time.Minute)
		for n, want := range []string{"running Standby", "running ", "terminated "} {
			i, _ := a.Instance(nodes[n])
			is(a, "states", i.State+" "+i.Lifecycle, want)
		}
		is(a, "hooks", a.passages(), "")
		is(a, "replacements", len(a.Members("cp", "InService")), 1)
	})
}

func TestAnAttachedGroupDrainsBeforeTheHook(t *testing.T) {
	story(t, func(a account) {
		b := a.addNLB("api")
		nodes := a.AddGroup(sim.Group{Name: "cp", Size: 2, Hooks: bothHooks, TargetGroups: []string{b.group}})
		time.Sleep(6 * time.Minute)
		start := time.Now()
		a.Retire(nodes[0])
		a.awaitMember("Terminating:Wait")
		is(a, "minutes until the hook", time.Since(start).Round(time.Minute), 5*time.Minute)
		must(a.asg.DetachLoadBalancerTargetGroups(a.t.Context(), &autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: new("cp"), TargetGroupARNs: []string{b.group}}))
		is(a, "a member after detaching", a.health(b.group, nodes[1]), "draining")
	})
}

func TestLaunchesFailWhileADeletedBalancerIsAttached(t *testing.T) {
	story(t, func(a account) {
		a.addClassic()
		a.AddGroup(sim.Group{Name: "cp", Classics: []string{"old"}})
		must(a.clb.DeleteLoadBalancer(a.t.Context(), &clb.DeleteLoadBalancerInput{LoadBalancerName: new("old")}))
		a.Scale("cp", 1)
		time.Sleep(10 * time.Minute)
		is(a, "members", len(a.Members("cp")), 0)
		must(a.asg.DetachLoadBalancers(a.t.Context(), &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: new("cp"), LoadBalancerNames: []string{"old"}}))
		a.settle()
	})
}

func TestELBHealthReplacesASickNode(t *testing.T) {
	story(t, func(a account) {
		a.addClassic()
		node := a.AddGroup(sim.Group{Name: "cp", Size: 1, Classics: []string{"old"}, ELBHealth: true})[0]
		a.SetNode(node, func(n *sim.Node) { n.Sick = true })
		is(a, "who is terminated", a.awaitMember("Terminating"), node)
	})
}
