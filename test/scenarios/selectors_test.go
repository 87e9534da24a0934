package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func offeredWith(key, value string) sim.Tags {
	tags := rig.Consent()
	tags[key] = value
	return tags
}

func TestSelectorsAddUpAndTheirTextIsOnlyText(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		want := slices.Concat(
			r.AddGroup(sim.Group{Name: "a", Size: 1, Tags: offeredWith("role", "api")}),
			r.AddGroup(sim.Group{Name: "b", Size: 1, Tags: offeredWith("role", "api")}))
		r.AddGroup(sim.Group{Name: "workers", Size: 1, Tags: offeredWith("role", "worker")})
		byID := r.AddInstance(sim.Instance{Node: sim.Node{Tags: rig.Consent()}})
		byTag := r.AddInstance(sim.Instance{Node: sim.Node{Tags: offeredWith("pet", "cp-*")}})
		r.AddInstance(sim.Instance{Node: sim.Node{Tags: offeredWith("pet", "cp-1")}})
		r.Boot("nodes: {autoScalingGroupTags: {role: api}, instanceTags: {pet: 'cp-*'}, instanceIds: [" + byID + "]}\nloadBalancers: [{name: api}]")
		pool := apiPool(r).Name
		awaitOnly(r, pool, append(want, byID, byTag)...)
		if len(hookNames(r, "b")) != 2 || len(hookNames(r, "workers")) != 0 {
			r.T.Errorf("hooks: %+v", r.Groups())
		}

		r.Stack.Stop(sim.Schedule) // a lone instance's events are enough
		for _, id := range []string{byID, byTag} {
			r.Stop(id)
			awaitState(r, 5*time.Second, pool, id, "draining", "")
		}
		awaitOnly(r, pool, want...)
		time.Sleep(time.Minute) // until both have stopped
		r.Start(byID)
		r.Start(byTag)
		awaitOnly(r, pool, append(want, byID, byTag)...)
	})
}

func TestTooManyNodesAreTakenForAWrongSelector(t *testing.T) {
	nodeStory(t, 2, 3, func(r *rig.Rig, nodes []string) {
		r.ApproveEdits()
		r.AddGroup(sim.Group{Name: "workers", Size: 10, Tags: rig.Consent()})
		r.Put("nodes: {autoScalingGroupTags: {'fairlead:allow': fairlead}}\nloadBalancers: [{name: api}]")
		r.Finding(finding.TooManyNodes)
		time.Sleep(3 * time.Minute)
		awaitOnly(r, apiPool(r).Name, nodes...)
		if hooks := hookNames(r, "workers"); len(hooks) > 0 {
			r.T.Errorf("the workers got %v", hooks)
		}
	})
}

func TestAGroupIsUsedOnlyOnceItsOwnerConsents(t *testing.T) {
	nodeStory(t, 3, 1, func(r *rig.Rig, nodes []string) {
		theirs := r.AddGroup(sim.Group{Name: "theirs", Size: 1})
		r.Put(strings.Replace(rig.Minimal, "[cp]", "[cp, theirs]", 1))
		if f := r.Finding(finding.ConsentMissing); f.Resource.String() != "auto-scaling-group/theirs" || !strings.Contains(f.Remedy, "fairlead allow prod") {
			r.T.Errorf("the finding is %v", f)
		}
		if stateIn(r, apiPool(r).Name, theirs[0]) != "" || len(hookNames(r, "theirs")) > 0 {
			r.T.Error("it was used without consent")
		}
		rig.Must(r.AutoScaling.CreateOrUpdateTags(r.T.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []astypes.Tag{{
			ResourceId: new("theirs"), ResourceType: new("auto-scaling-group"), Key: new(names.TagAllow), Value: new("fairlead"), PropagateAtLaunch: new(false),
		}}}))
		awaitOnly(r, apiPool(r).Name, nodes[0], theirs[0])
	})
}

func TestAGroupThatAnotherClusterHasClaimedIsLeftToIt(t *testing.T) {
	nodeStory(t, 4, 2, func(r *rig.Rig, nodes []string) {
		r.PutFor("copy", "vpc: "+r.VPC.ID+"\n"+rig.Minimal)
		awaitThat(r, 5*time.Minute, "the finding", func() bool {
			return slices.ContainsFunc(r.StatusOf("copy").Findings, func(f finding.Finding) bool { return f.Code == finding.GroupClaimed })
		})
		start := time.Now()
		replaceUnderTraffic(r, nodes[0])
		allHooksReleased(r)
		for _, g := range r.TargetGroups() {
			if g.Tags[names.TagCluster] == "copy" && len(g.Targets) > 0 {
				r.T.Errorf("the copy took nodes: %+v", g.Targets)
			}
		}
		if g, _ := r.Group(rig.Group); g.Hooks[0].Metadata != rig.Cluster || len(callsSince(r, start, "PutLifecycleHook")) > 0 {
			r.T.Errorf("the claim was fought over: %+v", g.Hooks)
		}
	})
}

func TestADroppedGroupsLaunchIsNotAbandoned(t *testing.T) {
	t.Parallel()
	rig.Run(t, 5, func(r *rig.Rig) {
		nodes := r.Nodes(2)
		r.AddGroup(sim.Group{Name: "old", Tags: rig.Consent(), Node: sim.Node{Boot: time.Hour}})
		r.Boot(strings.Replace(rig.Minimal, "[cp]", "[cp, old]", 1))
		launching := scaleOutByOne(r, "old")
		time.Sleep(time.Minute)
		r.Put(rig.Minimal)
		heldFor(r, hookEnd(r, "fairlead-launch", launching), 0, 3*time.Minute)
		r.Until(15*time.Minute, "removal of the hooks", func(reconcile.Status) bool { return len(hookNames(r, "old")) == 0 })
		awaitOnly(r, apiPool(r).Name, nodes...)
	})
}

// atOnce allows for the ten seconds in which AWS may still deny that a hook waits.
const atOnce = 15 * time.Second

func TestAHookForAClusterWithNoSpecIsReleasedAtOnce(t *testing.T) {
	t.Parallel()
	rig.Run(t, 6, func(r *rig.Rig) {
		nodes := r.AddGroup(sim.Group{Name: "left", Size: 1, Tags: rig.Consent(), Hooks: []sim.Hook{
			{Name: "fairlead-launch", Heartbeat: 300, Continue: true, Metadata: "gone"},
			{Name: "fairlead-terminate", Terminate: true, Heartbeat: 300, Continue: true, Metadata: "gone"},
		}})
		heldFor(r, hookEnd(r, "fairlead-launch", scaleOutByOne(r, "left")), 0, atOnce)
		r.Retire(nodes[0])
		heldFor(r, hookEnd(r, "fairlead-terminate", nodes[0]), 0, atOnce)
		time.AfterFunc(10*time.Minute, failCalls(r, func(c sim.Call) bool { return c.Service == sim.SSM }))
		if h := hookEnd(r, "fairlead-launch", scaleOutByOne(r, "left")); h.End.Sub(h.Start) < 5*time.Minute {
			r.T.Errorf("a failed read was taken for no spec: %+v", h)
		}
	})
}
