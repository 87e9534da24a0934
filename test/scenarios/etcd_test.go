package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// quickSteps shortens the drain, which is most of what these stories would cost.
const quickSteps = "nodes: {autoScalingGroups: [cp], drain: 1m}\nloadBalancers: [{name: api}]\n"

func withSteps(steps string) string {
	return strings.Replace(quickSteps, "drain:", "steps: "+steps+", drain:", 1)
}

func quickBalancers(s *sim.Settings) {
	s.Timings.Register = sim.Span{Min: 10 * time.Second, Max: 30 * time.Second}
	s.Timings.Deregister = sim.Span{Min: 10 * time.Second, Max: 50 * time.Second}
}

// etcdStory starts with nodes that are healthy, checked and in the ledger, and a client.
func etcdStory(t *testing.T, seed uint64, size int, story func(r *rig.Rig, ids []string, client *sim.Traffic)) {
	rig.Run(t, seed, func(r *rig.Rig) {
		ids := r.EtcdNodes(size)
		r.Boot(quickSteps)
		story(r, ids, r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second}))
	}, quickBalancers)
}

// expectEtcdWhole waits until the group is at rest and its nodes are etcd's only members. It must never have lost its quorum.
func expectEtcdWhole(r *rig.Rig) {
	r.T.Helper()
	whole := r.Await(time.Hour, func() bool {
		var nodes []string
		for _, n := range r.Members(rig.Group, "InService") {
			nodes = append(nodes, n.ID)
		}
		slices.Sort(nodes)
		voters, whole := r.Voters()
		return r.Settled(rig.Group) && whole && slices.Equal(voters, nodes)
	})
	if etcd := r.Etcd(rig.EtcdName); !whole || len(etcd.QuorumLosses) > 0 {
		r.T.Fatalf("etcd has the members %+v, and lost its quorum at %v", etcd.Members, etcd.QuorumLosses)
	}
}

// stepsAbout lists the steps about a node that succeeded, in order and without repeats.
func stepsAbout(r *rig.Rig, id string) (done []string) {
	for _, c := range r.Commands() {
		if c.Parameters["InstanceId"] == id && c.Status == "Success" {
			where := map[bool]string{true: "on itself", false: "on another"}[c.Instance == id]
			done = append(done, fmt.Sprint(c.Parameters["Action"], " ", c.Parameters["State"], " ", where))
		}
	}
	return slices.Compact(done)
}

func runCommandCalls(r *rig.Rig, since time.Time) []sim.Call {
	return slices.DeleteFunc(slices.Clone(r.Calls()), func(c sim.Call) bool {
		return c.Start.Before(since) || c.Service != sim.SSM || strings.Contains(c.Operation, "Parameter")
	})
}

func TestStepsKeepEtcdThroughARoll(t *testing.T) {
	for i, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst, sim.RootVolume} {
		t.Run(string(strategy), func(t *testing.T) {
			etcdStory(t, uint64(i+1), 3, func(r *rig.Rig, ids []string, client *sim.Traffic) {
				r.Roll(strategy)
				expectEtcdWhole(r)
				r.Unbroken(client)
				want := []string{"check joining on itself", "check terminating on another", "check drained on another", "leave drained on itself", "evict drained on another"}
				if strategy == sim.RootVolume {
					want = append(want, "check joining on itself")
				}
				if findings := r.Converge().Findings; slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Code != finding.SpecWarning }) {
					r.T.Errorf("a clean roll left findings: %v", findings)
				}
				for _, id := range ids {
					if diff := cmp.Diff(want, stepsAbout(r, id)); diff != "" {
						r.T.Errorf("the steps about %s (-want +got):\n%s", id, diff)
					}
				}
				time.Sleep(time.Minute)
				rest := time.Now()
				if r.Silent(); len(runCommandCalls(r, rest)) > 0 {
					r.T.Errorf("a cluster at rest made calls to Run Command: %v", runCommandCalls(r, rest))
				}
			})
		})
	}
}

func TestWithoutStepsASuccessorCannotJoinAndRunCommandIsNeverCalled(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.EtcdNodes(3)
		r.Boot(withSteps("none"))
		r.Refresh(rig.Group, sim.LaunchFirst)
		r.Finding(finding.RollStalled)
		if _, whole := r.Voters(); whole || r.Etcd(rig.EtcdName).RefusedJoins == 0 {
			r.T.Errorf("etcd is %+v, so the test above would pass without steps too", r.Etcd(rig.EtcdName))
		}
		if calls := runCommandCalls(r, time.Time{}); len(calls) > 0 {
			r.T.Errorf("a cluster without steps made the calls %v", calls)
		}
	}, quickBalancers)
}

func TestAKilledNodeIsEvictedSoThatItsSuccessorCanJoin(t *testing.T) {
	for name, facts := range map[string]sim.Facts{"its address is forgotten": {}, "its successor takes its address": {ReusesAddresses: true}} {
		t.Run(name, func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
				// The successor is launched once the address is free.
				r.Set(func(s *sim.Settings) {
					s.Facts, s.Timings.Notice = facts, sim.Span{Min: 3 * time.Minute, Max: 3 * time.Minute}
				})
				// For over an hour, after which EC2 no longer lists the instance at all.
				r.Stack.Stop()
				r.Terminate(ids[0])
				time.Sleep(70 * time.Minute)
				r.Stack.EmptyTable()
				r.Stack.Start()
				expectEtcdWhole(r)
				want := map[bool]string{false: "evict terminated on another", true: "evict replaced on another"}[facts.ReusesAddresses]
				if got := stepsAbout(r, ids[0]); got[len(got)-1] != want || len(r.Etcd(rig.EtcdName).Evictions) != 1 {
					r.T.Errorf("the steps were %q, and the evictions %+v", got, r.Etcd(rig.EtcdName).Evictions)
				}
			})
		})
	}
}

func TestOneNodeIsReplacedByWayOfTwo(t *testing.T) {
	etcdStory(t, 1, 1, func(r *rig.Rig, _ []string, client *sim.Traffic) {
		r.Roll(sim.LaunchFirst)
		expectEtcdWhole(r)
		r.Unbroken(client)
	})
}

func TestAScaleInEvictsOneMemberAtATime(t *testing.T) {
	etcdStory(t, 1, 5, func(r *rig.Rig, _ []string, client *sim.Traffic) {
		r.Scale(rig.Group, 1)
		expectEtcdWhole(r)
		r.Unbroken(client)
	})
}

func TestNodesThatMayComeBackAreNeverEvicted(t *testing.T) {
	for name, act := range map[string]func(*rig.Rig, []string){
		"stopped in Standby": func(r *rig.Rig, ids []string) { r.Standby(ids[0]); time.Sleep(3 * time.Minute); r.Stop(ids[0]) },
		"detached":           func(r *rig.Rig, ids []string) { r.Detach(ids[0]) },
		"drained by hand": func(r *rig.Rig, ids []string) {
			r.SetNode(ids[0], func(n *sim.Node) { n.Tags[names.TagExclude] = names.ExcludeForce })
		},
		"gone at size 0": func(r *rig.Rig, _ []string) {
			r.Scale(rig.Group, 0)
			time.Sleep(8 * time.Minute)
			r.SetTemplate(rig.Group, func(n *sim.Node) { n.Etcd = "restored" })
			r.Scale(rig.Group, 3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
				act(r, ids)
				time.Sleep(15 * time.Minute)
				for _, c := range r.Commands() {
					if c.Parameters["State"] != "joining" {
						r.T.Errorf("sent %s", c.Comment)
					}
				}
			})
		})
	}
}

func TestNoNodeIsDrainedWhileEtcdCannotSpareIt(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.EtcdNodes(3)
		var ghosts []string
		for range 2 { // the members of nodes that ended before steps were on
			ghosts = append(ghosts, r.AddInstance(sim.Instance{Node: rig.EtcdNode()}))
		}
		ghost, _ := r.Instance(ghosts[0])
		r.Terminate(ghosts[0])
		r.Terminate(ghosts[1])
		r.Set(func(s *sim.Settings) { s.Facts.ReusesAddresses = false })
		r.Boot(quickSteps)
		if !slices.ContainsFunc(r.Status().Findings, func(f finding.Finding) bool {
			return f.Code == finding.EtcdMemberUnknown && strings.Contains(f.Cause, ghost.IP)
		}) {
			r.T.Errorf("no finding names %s: %v", ghost.IP, r.Status().Findings)
		}
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Replace(ids[0])
		if f := r.Finding(finding.StepFailing); !strings.Contains(f.Cause, "too few voting members") {
			r.T.Errorf("the finding lacks the script's words: %v", f)
		}
		if !slices.ContainsFunc(r.Routes(r.Endpoint("api"), 6443), func(t sim.Target) bool { return t.ID == ids[0] && t.State == "healthy" }) {
			r.T.Error("the node no longer serves")
		}
		r.RemoveEtcdMember(rig.EtcdName, ghosts[0])
		r.RemoveEtcdMember(rig.EtcdName, ghosts[1])
		expectEtcdWhole(r)
		r.Unbroken(client)
		r.Until(15*time.Minute, "end to the findings", func(s reconcile.Status) bool {
			return !slices.ContainsFunc(s.Findings, func(f finding.Finding) bool {
				return f.Code == finding.EtcdMemberUnknown || f.Code == finding.StepFailing
			})
		})
	}, quickBalancers)
}

func setAgents(r *rig.Rig, agent sim.Agent) {
	r.SetTemplate(rig.Group, func(n *sim.Node) { n.Agent = agent })
	for _, n := range r.Members(rig.Group) {
		r.SetNode(n.ID, func(n *sim.Node) { n.Agent = agent })
	}
}

func TestAStepThatCannotRunHoldsTheRollAndPages(t *testing.T) {
	for agent, says := range map[sim.Agent]string{
		sim.NoAgent: "SSM agent", sim.ScriptFails: "curl: not found", sim.ScriptHangs: "ExecutionTimedOut", sim.AgentHangs: "DeliveryTimedOut",
	} {
		t.Run(string(agent), func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, client *sim.Traffic) {
				r.Replace(ids[0])
				r.Replace(ids[1])
				// One has begun to drain when steps stop working.
				r.MustAwait(time.Hour, "a drain", func() bool {
					return slices.ContainsFunc(r.TargetGroups()[0].Targets, func(t sim.Target) bool { return t.State == "draining" })
				})
				setAgents(r, agent)
				if f := r.Finding(finding.StepFailing); f.Severity != finding.Critical || !strings.Contains(f.Cause, says) {
					r.T.Errorf("the finding does not say %q: %v", says, f)
				}
				time.Sleep(10 * time.Minute)
				if held := r.Members(rig.Group, "Terminating:Wait"); len(held) != 2 || len(r.Etcd(rig.EtcdName).Evictions) > 0 {
					r.T.Errorf("%d nodes are held, and the evictions are %+v", len(held), r.Etcd(rig.EtcdName).Evictions)
				}
				setAgents(r, "")
				expectEtcdWhole(r)
				r.Unbroken(client)
			})
		})
	}
}

func TestOnlyTheFunctionThatReadsStepsSaysThatOneFails(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		setAgents(r, sim.ScriptFails)
		r.Replace(ids[0])
		time.Sleep(7 * time.Minute)
		r.Replace(ids[1]) // for the events of a node
		time.Sleep(time.Minute)
		var by []string
		for _, line := range r.Log() {
			if line.Code == finding.StepFailing && !slices.Contains(by, line.Function) {
				by = append(by, line.Function)
			}
		}
		if !slices.Equal(by, []string{"reconcile"}) {
			r.T.Errorf("step-failing was logged by %v", by)
		}
	})
}

func TestOneBrokenAgentDoesNotStopARoll(t *testing.T) {
	for _, agent := range []sim.Agent{sim.NoAgent, sim.AgentHangs, sim.ScriptFails} {
		t.Run(string(agent), func(t *testing.T) {
			etcdStory(t, 2, 3, func(r *rig.Rig, ids []string, client *sim.Traffic) {
				// The one that leaves, and a survivor.
				r.SetNode(ids[0], func(n *sim.Node) { n.Agent = agent })
				r.SetNode(ids[1], func(n *sim.Node) { n.Agent = agent })
				r.Replace(ids[0])
				expectEtcdWhole(r)
				r.Unbroken(client)
			})
		})
	}
}

func TestLostRepliesAndATableThatIsDownCostNoSecondMember(t *testing.T) {
	etcdStory(t, 3, 3, func(r *rig.Rig, ids []string, client *sim.Traffic) {
		r.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{LoseReply: c.Operation == "SendCommand"} })
		r.Replace(ids[0])
		awaitState(r, 5*time.Minute, apiPool(r).Name, ids[0], "draining")
		r.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
		expectEtcdWhole(r)
		r.Unbroken(client)
		if evictions := r.Etcd(rig.EtcdName).Evictions; len(evictions) != 1 || evictions[0].Instance.Lifecycle != "Terminating:Wait" {
			r.T.Errorf("the evictions are %+v", evictions)
		}
	})
}

func TestANodeThatDoesNotVoteDoesNotCountTowardsTheFloor(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.EtcdNodes(3)
		r.Boot(quickSteps)
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.StaysLearner = true })
		r.Replace(ids[0])
		r.MustAwait(10*time.Minute, "a successor", func() bool { return len(r.Members(rig.Group, "Pending:Wait")) > 0 })
		successor := r.Members(rig.Group, "Pending:Wait")[0].ID
		r.Until(7*time.Minute, "wait for its check", func(s reconcile.Status) bool {
			return strings.Contains(fmt.Sprint(s.Waiting), "launch-hook/"+successor) && strings.Contains(fmt.Sprintf("%#v", s.Waiting), "still a learner")
		})
		if f := r.Finding(finding.NodeUnchecked); f.Resource.String() != "instance/"+successor {
			r.T.Errorf("the finding is %v", f)
		}
		r.Replace(ids[1])
		r.Finding(finding.RollStalled)
		if voters, _ := r.Voters(); len(voters) != 2 {
			r.T.Errorf("the voters are %v", voters)
		}
	}, quickBalancers)
}

func TestASuccessorThatNeverServedIsEvictedBeforeItEnds(t *testing.T) {
	etcdStory(t, 1, 1, func(r *rig.Rig, _ []string, client *sim.Traffic) {
		r.SetTemplate(rig.Group, func(n *sim.Node) { n.Unready = true })
		r.Refresh(rig.Group, sim.LaunchFirst)
		r.Finding(finding.RefreshCancelled)
		expectEtcdWhole(r) // of two members, the one that was left could not have evicted a dead one
		r.Unbroken(client)
	})
}

func TestSuccessorsThatStartAnEtcdOfTheirOwnDoNotReplaceTheCluster(t *testing.T) {
	for _, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst} {
		t.Run(string(strategy), func(t *testing.T) {
			etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
				r.SetTemplate(rig.Group, func(n *sim.Node) { n.Etcd = "another" })
				r.Refresh(rig.Group, strategy)
				r.Finding(finding.RollStalled)
				time.Sleep(time.Hour)
				kept := slices.DeleteFunc(r.Members(rig.Group, "InService"), func(n sim.Instance) bool { return !slices.Contains(ids, n.ID) })
				if etcd := r.Etcd(rig.EtcdName); len(kept) < 2 || !etcd.Quorum {
					r.T.Errorf("%d of the old nodes are left, and their etcd is %+v", len(kept), etcd)
				}
			})
		})
	}
}

func TestAForcedNodeIsNotHeldByAFailingStep(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		setAgents(r, sim.AgentHangs)
		r.SetNode(ids[0], func(n *sim.Node) { n.Tags[names.TagExclude] = names.ExcludeForce })
		r.Replace(ids[0])
		if !r.Await(6*time.Minute, func() bool { i, _ := r.Instance(ids[0]); return i.State == "terminated" }) {
			r.T.Error("the node was held")
		}
		if f := r.Finding(finding.StepFailing); !strings.Contains(f.Cause, "it has terminated") {
			r.T.Errorf("the finding is %v", f)
		}
		setAgents(r, "")
		expectEtcdWhole(r)
	})
}

func TestANodeThatReturnsToAWarmPoolIsEvicted(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.AddDocument(rig.OwnDocument)
		ids := r.AddGroup(sim.Group{Name: rig.Group, Size: 4, Tags: rig.Consent(), Node: rig.EtcdNode(), WarmPool: 1, Reuse: true})
		r.Boot(withSteps("{document: " + rig.OwnDocument + "}"))
		r.Retire(ids[0])
		expectEtcdWhole(r)
		if findings := fmt.Sprint(r.Converge().Findings); strings.Contains(findings, "etcd") {
			r.T.Errorf("the findings are %s", findings)
		}
		r.Scale(rig.Group, 5)
		expectEtcdWhole(r)
	}, quickBalancers)
}

func TestAMemberThatReachesTheWarmPoolIsReportedAndNotEvicted(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		ids := r.AddGroup(sim.Group{Name: rig.Group, Size: 4, Tags: rig.Consent(), Node: rig.EtcdNode(), WarmPool: 1, Reuse: true})
		r.Boot(quickSteps)
		r.Stack.Stop()
		r.Retire(ids[0])
		time.Sleep(20 * time.Minute)
		r.Stack.Start()
		stopped, _ := r.Instance(ids[0])
		r.Finding(finding.EtcdMemberUnknown)
		time.Sleep(3 * time.Minute)
		if f := r.Finding(finding.EtcdMemberUnknown); !strings.Contains(f.Cause, stopped.IP) || !r.RemoveEtcdMember(rig.EtcdName, ids[0]) {
			r.T.Errorf("the finding is %v, and etcd is %+v", f, r.Etcd(rig.EtcdName))
		}
		r.Until(8*time.Minute, "end to the finding", func(s reconcile.Status) bool { return !strings.Contains(fmt.Sprint(s.Findings), stopped.IP) })
	}, quickBalancers)
}

func TestTheMemberOfANodeThatDiedUnrecordedIsReported(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, _ []string, _ *sim.Traffic) {
		r.Set(func(s *sim.Settings) { s.Facts.ReusesAddresses = false })
		r.Stack.Stop()
		r.Scale(rig.Group, 4)
		time.Sleep(3 * time.Minute)
		unrecorded := r.Members(rig.Group)[3]
		r.Terminate(unrecorded.ID)
		time.Sleep(2 * time.Minute)
		r.Stack.Start()
		if f := r.Finding(finding.EtcdMemberUnknown); !strings.Contains(f.Cause, unrecorded.IP) {
			r.T.Errorf("the finding is %v", f)
		}
	})
}

func TestTheMemberOfADetachedNodeThatIsStoppedIsReported(t *testing.T) {
	etcdStory(t, 1, 3, func(r *rig.Rig, ids []string, _ *sim.Traffic) {
		r.Detach(ids[0])
		r.Stop(ids[0])
		r.Scale(rig.Group, 3)
		if f := r.Finding(finding.EtcdMemberUnknown); !strings.Contains(f.Cause, ids[0]+" is stopped") || !r.RemoveEtcdMember(rig.EtcdName, ids[0]) {
			r.T.Fatalf("the finding is %v", f)
		}
		expectEtcdWhole(r)
	})
}

func TestOnlyAGrantedDocumentRunsAndOnlyOnAnInstanceWithConsent(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		offered, stranger := r.EtcdNodes(3)[0], r.AddInstance(sim.Instance{})
		another := r.AddInstance(sim.Instance{Node: sim.Node{Tags: sim.Tags{names.TagAllow: "another"}}})
		r.AddDocument(rig.OwnDocument)
		r.AddDocument("not-granted")
		ours := names.Default.BuiltInSteps("kubeadm")
		for _, c := range []struct{ function, document, instance, addresses, refusal string }{
			{"reconcile", ours, offered, "10.0.0.1", ""},
			{"reconcile", rig.OwnDocument, offered, "10.0.0.1", ""},
			{"reconcile", "not-granted", offered, "10.0.0.1", "AccessDenied"},
			{"reconcile", "AWS-RunShellScript", offered, "10.0.0.1", "AccessDenied"},
			{"reconcile", ours, stranger, "10.0.0.1", "AccessDenied"},
			{"reconcile", ours, another, "10.0.0.1", "AccessDenied"},
			{"reconcile", ours, offered, "the node's address", "InvalidParameters"},
			{"register", ours, offered, "10.0.0.1", "AccessDenied"},
			{"deregister", ours, offered, "10.0.0.1", "AccessDenied"},
		} {
			_, err := ssm.NewFromConfig(r.Config(string(names.Default)+"/"+c.function)).SendCommand(r.T.Context(), &ssm.SendCommandInput{
				DocumentName: &c.document, InstanceIds: []string{c.instance},
				Parameters: map[string][]string{"Action": {"check"}, "State": {"joining"}, "InstanceId": {c.instance}, "Addresses": {c.addresses}},
			})
			if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				r.T.Errorf("%+v: got %v", c, err)
			}
		}

		r.Put(withSteps("{document: not-granted}"))
		if f := r.Finding(finding.NodeUnchecked); !strings.Contains(f.Remedy, "stepDocuments=not-granted") {
			r.T.Errorf("the denial does not name the prop: %v", f)
		}
	}, quickBalancers)
}
