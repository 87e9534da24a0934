package scenarios

import (
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/demo"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func loggedCode(r *rig.Rig, code finding.Code) bool {
	return slices.ContainsFunc(r.Log(), func(l rig.Line) bool { return l.Code == code })
}

func TestWithTheTableDownNodesJoinAndDeadOnesGoButAHealthyOneGetsNoTurn(t *testing.T) {
	nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
		r.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
		r.Replace(nodes[0])
		r.Terminate(nodes[1])
		time.Sleep(30 * time.Minute)
		awaitOnly(r, apiPool(r).Name, append(inServiceIDs(r), nodes[0])...)
		if held, _ := r.Instance(nodes[0]); held.Lifecycle != "Terminating:Wait" || len(inServiceIDs(r)) != 3 || !loggedCode(r, finding.TableUnreachable) {
			r.T.Errorf("the node is %s, beside %v", held.Lifecycle, inServiceIDs(r))
		}
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Set(func(s *sim.Settings) { s.Faults.TableDown = false })
		awaitSettled(r)
		r.Unbroken(client)
	})
}

func TestNodesAreReplacedWithoutAFailedConnectionWhile(t *testing.T) {
	for name, outage := range map[string]struct {
		begin func(*rig.Rig)
		code  finding.Code
	}{
		"the spec is invalid": {func(r *rig.Rig) { r.Put("nodes: {autoScalingGroup: [cp]}") }, finding.SpecInvalid},
		"the spec is deleted": {func(r *rig.Rig) {
			rig.Must(r.SSM.DeleteParameter(r.T.Context(), &ssm.DeleteParameterInput{Name: new(names.Default.Parameter(names.Specs, rig.Cluster))}))
		}, finding.SpecMissing},
		"a balancer write keeps failing": {func(r *rig.Rig) {
			failCalls(r, func(c sim.Call) bool { return c.Operation == "ModifyLoadBalancerAttributes" })
			r.Put(strings.Replace(rig.Minimal, "name: api", "name: api, crossZone: false", 1))
		}, finding.WriteFailed},
		"the cluster is paused": {func(r *rig.Rig) {
			r.Put("state: paused\n" + strings.Replace(rig.Minimal, "name: api", "name: api, crossZone: false", 1))
		}, finding.Drift},
	} {
		t.Run(name, func(t *testing.T) {
			nodeStory(t, 1, 3, func(r *rig.Rig, nodes []string) {
				r.ApproveEdits()
				before := r.Live("api")
				outage.begin(r)
				time.Sleep(time.Minute)
				replaceUnderTraffic(r, nodes[0])
				heldFor(r, hookEnd(r, "fairlead-terminate", nodes[0]), 2*time.Minute, 7*time.Minute)
				if !loggedCode(r, outage.code) {
					r.T.Errorf("no finding %s was logged", outage.code)
				}
				const key = "load_balancing.cross_zone.enabled"
				if after := r.Live("api"); after.ARN != before.ARN || after.Attributes[key] != "true" {
					r.T.Errorf("the balancer changed: %+v", after)
				}
			})
		})
	}
}

func TestAnInvalidSpecsFindingCarriesItsErrors(t *testing.T) {
	nodeStory(t, 2, 1, func(r *rig.Rig, _ []string) {
		r.Put("nodes: {autoScalingGroups: [cp], drian: 1m}\nloadBalancers: [{name: api, scheme: sideways}]")
		if f := r.Finding(finding.SpecInvalid); !strings.Contains(f.Cause, "did you mean drain?") || !strings.Contains(f.Cause, "scheme (line 2): must be internal or") {
			r.T.Errorf("the finding is %v", f)
		}
		if s := r.Status(); s.Spec.Version != 1 || s.Seen.Version != 2 {
			r.T.Errorf("version %d rules and %d was seen", s.Spec.Version, s.Seen.Version)
		}
		r.Silent()
	})
}

func TestAStaleReadOfAnOlderSpecIsRefused(t *testing.T) {
	nodeStory(t, 3, 1, func(r *rig.Rig, _ []string) {
		r.ApproveEdits()
		path := names.Default.Parameter(names.Specs, rig.Cluster)
		older := rig.Must(r.SSM.GetParameters(r.T.Context(), &ssm.GetParametersInput{Names: []string{path}})).Parameters[0]
		older.Version = 7 // versions restart when a parameter is deleted, so only the time tells
		r.Boot(strings.Replace(rig.Minimal, "name: api", "name: api, crossZone: false", 1))
		var staleReads atomic.Int32
		r.Observe(func(c sim.Call) {
			if out, ok := c.Output.(*ssm.GetParametersOutput); ok && out != nil {
				if at := slices.IndexFunc(out.Parameters, func(p ssmtypes.Parameter) bool { return *p.Name == path }); at >= 0 {
					out.Parameters[at] = older
					staleReads.Add(1)
				}
			}
		})
		r.Silent()
		if staleReads.Load() == 0 {
			r.T.Error("no read was stale")
		}
	})
}

func TestAnEmptiedTableShortensNoHold(t *testing.T) {
	nodeStory(t, 4, 1, func(r *rig.Rig, nodes []string) {
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Replace(nodes[0])
		for range 12 {
			time.Sleep(50 * time.Second)
			r.Stack.EmptyTable()
		}
		awaitSettled(r)
		r.Unbroken(client)
		allHooksReleased(r)
		r.Converge()
		r.Silent()
	})
}

func TestAFrozenClusterHasItsHooksReleasedAndNothingElseWritten(t *testing.T) {
	nodeStory(t, 5, 3, func(r *rig.Rig, nodes []string) {
		r.Put("state: frozen\n" + rig.Minimal)
		time.Sleep(time.Minute)
		start := time.Now()
		r.Replace(nodes[0])
		awaitSettled(r)
		time.Sleep(2 * time.Minute)
		allHooksReleased(r)
		for _, h := range r.HookOutcomes() {
			heldFor(r, h, 0, 5*time.Second)
		}
		for _, c := range r.Writes(start) {
			if c.Operation != "CompleteLifecycleAction" {
				r.T.Errorf("a frozen cluster got %v", c)
			}
		}
		r.Put(rig.Minimal)
		awaitOnly(r, apiPool(r).Name, inServiceIDs(r)...)
	})
}

func TestGroupsKeepScalingAndNodesKeepServingWithFairleadDead(t *testing.T) {
	nodeStory(t, 6, 2, func(r *rig.Rig, nodes []string) {
		r.Stack.Stop()
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		added := scaleOutByOne(r, rig.Group)
		launch := hookEnd(r, "fairlead-launch", added)
		awaitSettled(r)
		r.Unbroken(client)
		r.Retire(nodes[0])
		for _, h := range []sim.HookOutcome{launch, hookEnd(r, "fairlead-terminate", nodes[0])} {
			if !h.Expired || h.Result != "CONTINUE" || h.End.Sub(h.Start) != 5*time.Minute {
				r.T.Errorf("want CONTINUE after five minutes: %+v", h)
			}
		}
		r.Stack.Start()
		awaitOnly(r, apiPool(r).Name, nodes[1], added)
	})
}

func TestABrokenClusterDoesNotHoldUpAHealthyOne(t *testing.T) {
	nodeStory(t, 7, 3, func(r *rig.Rig, nodes []string) {
		r.ApproveEdits()
		r.AddGroup(sim.Group{Name: "hung", Size: 1, Tags: rig.Consent()})
		r.PutFor("a-hung", strings.Replace(rig.Minimal, "[cp]", "[hung]", 1))
		r.PutFor("a-garbled", "\t{]")
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation == "CreateLoadBalancer" {
				return sim.Fault{Delay: 2 * time.Minute, Err: sim.ErrUnavailable}
			}
			return sim.Fault{}
		})
		loseNodeEvents(r)
		replaceUnderTraffic(r, nodes[0])
		allHooksReleased(r)
		r.Put(strings.Replace(rig.Minimal, "name: api", "name: api, crossZone: false", 1))
		awaitThat(r, 130*time.Second, "the edit", func() bool { return r.Live("api").Attributes["load_balancing.cross_zone.enabled"] == "false" })
	})
}

func TestTwoDeploymentsShareAnAccountAndAClusterName(t *testing.T) {
	nodeStory(t, 8, 2, func(r *rig.Rig, nodes []string) {
		const other = names.Deployment("other")
		stack := demo.Install(r.World, other, slog.New(slog.DiscardHandler))
		theirs := r.AddGroup(sim.Group{Name: "theirs", Size: 2, Tags: sim.Tags{names.TagAllow: string(other)}})
		start := time.Now()
		rig.Must(r.SSM.PutParameter(r.T.Context(), &ssm.PutParameterInput{Name: new(other.Parameter(names.Specs, rig.Cluster)),
			Type: ssmtypes.ParameterTypeString, Value: new(strings.Replace(rig.Minimal, "[cp]", "[cp, theirs]", 1))}))
		time.Sleep(10 * time.Minute)
		if writes := slices.DeleteFunc(r.Writes(start), func(c sim.Call) bool { return c.Caller == stack.Caller(c.Function) }); len(writes) > 0 {
			r.T.Errorf("the first deployment reacted: %v", writes)
		}
		start = time.Now()
		replaceUnderTraffic(r, nodes[0])
		if writes := slices.DeleteFunc(r.Writes(start), func(c sim.Call) bool { return c.Caller != stack.Caller(c.Function) }); len(writes) > 0 {
			r.T.Errorf("the second deployment reacted: %v", writes)
		}
		path := other.Parameter(names.Endpoints, rig.Cluster, "api")
		b, _ := r.Balancer(r.Parameters(path)[path])
		awaitOnly(r, b.Listeners[0].TargetGroup.Name, theirs...)
		if hooks := hookNames(r, rig.Group); len(hooks) != 2 {
			r.T.Errorf("a group offered to one deployment has %v", hooks)
		}
	})
}

func TestEventsThatAreMalformedOrNotOursAreLoggedAndChangeNothing(t *testing.T) {
	nodeStory(t, 9, 2, func(r *rig.Rig, nodes []string) {
		worker := r.AddGroup(sim.Group{Name: "workers", Size: 1})[0]
		r.Stack.Stop(sim.Schedule)
		time.Sleep(time.Minute)
		state := func(id string) string {
			return `{"source":"aws.ec2","detail-type":"EC2 Instance State-change Notification","detail":{"instance-id":"` + id + `","state":"stopping"}}`
		}
		start := time.Now()
		for _, payload := range []string{
			`{`, `[]`, `null`, `{}`, `{"detail":7}`, `{"source":"aws.s3","detail-type":"Object Created"}`, state("*"), state(worker),
			`{"source":"aws.autoscaling","detail-type":"EC2 Instance-terminate Lifecycle Action","detail":{"AutoScalingGroupName":"cp",` +
				`"LifecycleHookName":"etcd","NotificationMetadata":"prod","EC2InstanceId":"` + nodes[0] + `"}}`,
			`{"source":"aws.ssm","detail-type":"Parameter Store Change","detail":{"name":"/other/clusters/prod"}}`,
		} {
			for _, f := range rig.Functions {
				lines := len(r.Log())
				r.Check(r.Stack.Invoke(f, []byte(payload)))
				if added := r.Log()[lines:]; len(added) != 1 || added[0].Msg != "event ignored" {
					r.T.Errorf("%s logged %v for %s", f, added, payload)
				}
			}
		}
		for _, c := range r.Calls() {
			if c.Function != "" && !c.Start.Before(start) && (c.Write || c.Service == sim.ELBv2 || c.Service == sim.ELB) {
				r.T.Errorf("they led to %v", c)
			}
		}
		r.Check(r.Stack.Invoke(events.Deregister, []byte(state(nodes[0]))))
		if writes := r.Writes(start); len(writes) > 0 {
			r.T.Errorf("an event was believed over a look: %v", writes)
		}
	})
}
