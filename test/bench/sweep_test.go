package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// about reports whether a call names one of the clusters' resources.
func about(c sim.Call, clusters ...string) bool {
	input := string(rig.Must(json.Marshal(c.Input)))
	return slices.ContainsFunc(clusters, func(cluster string) bool { return strings.Contains(input, "-"+cluster+"-") })
}

func TestTenBrokenClustersDoNotStarveTheRest(t *testing.T) {
	hang := func(operations ...string) func(fleet, []string) {
		return func(f fleet, broken []string) {
			f.Intercept(func(c sim.Call) sim.Fault {
				if slices.Contains(operations, c.Operation) && about(c, broken...) {
					return sim.Fault{Delay: time.Minute}
				}
				return sim.Fault{}
			})
		}
	}
	refuse := func(err error) func(fleet, []string) {
		return func(f fleet, broken []string) {
			for _, cluster := range broken {
				f.editHealthCheck(f.targetGroupOf(cluster))
			}
			f.Intercept(func(c sim.Call) sim.Fault {
				if c.Write && toELB(c) && about(c, broken...) {
					return sim.Fault{Err: err}
				}
				return sim.Fault{}
			})
		}
	}
	vanish := func(f fleet, broken []string) {
		for _, cluster := range broken {
			b, _ := f.Balancer(f.StatusOf(cluster).Balancers[0].AWSName)
			rig.Must(f.ELB.ModifyLoadBalancerAttributes(f.T.Context(), &elb.ModifyLoadBalancerAttributesInput{
				LoadBalancerArn: &b.ARN, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new("false")}},
			}))
			rig.Must(f.ELB.DeleteLoadBalancer(f.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &b.ARN}))
		}
	}
	for name, tc := range map[string]struct {
		harm func(f fleet, broken []string)
		code finding.Code
	}{
		"listeners hang":     {hang("DescribeListeners"), finding.ReadFailed},
		"every read hangs":   {hang("DescribeTargetHealth", "DescribeTargetGroupAttributes", "DescribeLoadBalancerAttributes"), finding.ReadFailed},
		"writes are refused": {refuse(sim.Refusal("ValidationError", "no")), finding.WriteFailed},
		"writes always fail": {refuse(sim.ErrUnavailable), finding.WriteFailed},
		"balancers vanish":   {vanish, finding.BalancerVanished},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, 40, func(t *testing.T, f fleet) {
				var broken, sound []string
				for i, cluster := range f.clusters {
					if i%4 == 0 {
						broken = append(broken, cluster)
					} else {
						sound = append(sound, cluster)
					}
				}
				tc.harm(f, broken)
				time.Sleep(7 * time.Minute)
				var found []string
				for _, line := range f.Log() {
					if line.Code == tc.code {
						found = append(found, line.Cluster)
					}
				}
				if found = slices.Compact(slices.Sorted(slices.Values(found))); !slices.Equal(found, broken) {
					t.Errorf("%s was reported of %v, not %v", tc.code, found, broken)
				}
				start := time.Now()
				if sweeps := (fleet{f.Rig, sound}).rotate(); sweeps > 3 {
					t.Errorf("the sound clusters took %d sweeps to check", sweeps)
				}
				if split := f.callsSince(start, func(c sim.Call) bool { return toELB(c) && c.Err != nil && about(c, sound...) }); len(split) > 0 {
					t.Errorf("a broken cluster still fails the others' batches: %v", split)
				}
			})
		})
	}
}

func TestNodesComeFirstThenEditsThenTheRotation(t *testing.T) {
	story(t, 45, func(t *testing.T, f fleet) {
		checked := map[string]time.Time{}
		f.where(func(s reconcile.Status) bool { checked[s.Cluster] = s.Checked; return false })
		byAge := slices.SortedFunc(slices.Values(f.clusters), func(a, b string) int { return checked[a].Compare(checked[b]) })
		drifted, edited, moved := f.targetGroupOf(byAge[0]), byAge[43], byAge[44]
		f.deliverOnly(isTick)
		start, node := time.Now(), f.Members(moved)[0].ID
		f.editHealthCheck(drifted)
		f.PutFor(edited, specOf(edited)+"tags: {team: a}\n")
		f.Standby(node)
		out := f.await(start, "deregistration", func(c sim.Call) bool { return deregisters(c, node) }).End.Sub(start)
		edit := f.await(start, "edit", func(c sim.Call) bool { return c.Write && about(c, edited) }).End.Sub(start)
		if repair := f.awaitRepair(start, drifted); out > edit || edit > repair || repair > time.Minute {
			t.Errorf("the node was out after %s, the edit made after %s, and the longest unvisited repaired after %s", out, edit, repair)
		}
	})
}

func TestAChangeInEveryClusterDoesNotStopTheRotation(t *testing.T) {
	story(t, 100, func(t *testing.T, f fleet) {
		f.deliverOnly(isTick)
		start := time.Now()
		for _, cluster := range f.clusters {
			f.Standby(f.Members(cluster)[0].ID)
		}
		f.sleepToSecond(58)
		if checked := f.where(func(s reconcile.Status) bool { return s.Checked.After(start) }); len(checked) < 10 {
			t.Errorf("the sweep checked only %v", checked)
		}
	})
}

func TestEveryClusterIsTendedWithoutTheTable(t *testing.T) {
	story(t, 60, func(t *testing.T, f fleet) {
		f.deliverOnly(isTick)
		f.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
		start := time.Now()
		f.Scale(f.clusters[7], 4)
		time.Sleep(8 * time.Minute)
		read := map[string]bool{}
		for _, c := range f.callsSince(start, func(c sim.Call) bool { return c.Operation == "DescribeTargetHealth" }) {
			read[*c.Input.(*elb.DescribeTargetHealthInput).TargetGroupArn] = true
		}
		if len(read) != len(f.clusters) || !f.Settled(f.clusters[7]) || slices.ContainsFunc(f.HookOutcomes(), func(h sim.HookOutcome) bool { return h.Expired }) {
			t.Errorf("with the table down, %d clusters were read, and the hooks went %+v", len(read), f.HookOutcomes())
		}

		f.Set(func(s *sim.Settings) { s.Faults.TableDown = false })
		f.rotate() // the new node goes in the ledger
		f.Stack.EmptyTable()
		start = time.Now()
		if sweeps := f.rotate(); sweeps > 2 || len(f.Writes(start)) > 0 {
			t.Errorf("with the table emptied, a rotation took %d sweeps and wrote %v", sweeps, f.Writes(start))
		}
	})
}

func TestFiftyClustersBootAtOnce(t *testing.T) {
	t.Parallel()
	rig.Run(t, seed, func(r *rig.Rig) {
		f := newFleet(r, some)
		unready := f.clusters
		for start := time.Now(); len(unready) > 0 && time.Since(start) < 25*time.Minute; {
			time.Sleep(time.Minute)
			unready = f.where(func(s reconcile.Status) bool { return !s.Converged || !s.Ready })
		}
		if len(unready) > 0 || len(r.Balancers()) != some || len(r.TargetGroups()) != some {
			r.T.Errorf("%v are not ready; there are %d balancers and %d target groups", unready, len(r.Balancers()), len(r.TargetGroups()))
		}
	}, func(s *sim.Settings) { s.Limits = sim.Limits{Rates: true, Concurrency: 10} })
}

func TestClustersRollAtOnce(t *testing.T) {
	story(t, 12, func(t *testing.T, f fleet) {
		if r := f.rollAll(5*time.Second, 10); r.tried == 0 || r.hooks == 0 || r.failed+r.expired > 0 {
			t.Errorf("%+v", r)
		}
	})
}

func TestASecondSweepTendsOnlyChangedNodes(t *testing.T) {
	story(t, 15, func(t *testing.T, f fleet) {
		f.deliverOnly(isTick)
		f.sleepToSecond(4)
		start, node := time.Now(), f.Members(f.clusters[0])[0].ID
		f.Standby(node)
		f.Check(f.Stack.Invoke(events.Reconcile, nil))
		runs := f.Invocations()
		if first := runs[len(runs)-2]; !first.End.IsZero() && first.End.Before(start) {
			t.Fatal("the sweeps did not overlap")
		}
		calls := f.callsSince(start, func(c sim.Call) bool { return c.Invocation == runs[len(runs)-1].ID && toELB(c) })
		if !slices.ContainsFunc(calls, func(c sim.Call) bool { return deregisters(c, node) }) ||
			slices.ContainsFunc(calls, func(c sim.Call) bool { return about(c, f.clusters[1:]...) }) {
			t.Errorf("the second sweep called %v", calls)
		}
	})
}

// The specs select no nodes, which keeps so many cheap to simulate.
func TestPastFiveHundredClustersIsAFinding(t *testing.T) {
	t.Parallel()
	rig.Run(t, seed, func(r *rig.Rig) {
		r.Stack.Stop()
		f := fleet{Rig: r}
		for _, size := range []int{most, most + 1} {
			for len(f.clusters) < size {
				cluster := fmt.Sprintf("c%03d", len(f.clusters))
				f.clusters = append(f.clusters, cluster)
				r.PutFor(cluster, specOf(cluster))
			}
			// Answers this quick let the listing alone reach Parameter Store's rate.
			r.Set(func(s *sim.Settings) {
				s.Limits.Rates, s.Timings.Call = true, sim.Span{Min: 5 * time.Millisecond, Max: 15 * time.Millisecond}
			})
			r.Check(r.Stack.Invoke(events.Reconcile, nil))
			if reported := len(f.where(has(finding.TooManyClusters))); reported > 0 != (size > most) {
				r.T.Errorf("with %d clusters, %d say that there are too many", size, reported)
			}
		}
	})
}

// Passes that race for the pace at one instant would keep a seed from replaying.
func TestABusySweepReplays(t *testing.T) {
	t.Parallel()
	var traces [2][]string
	for i := range traces {
		rig.Run(t, seed, func(r *rig.Rig) {
			f := settledFleet(r, 8)
			for _, cluster := range f.clusters {
				f.Refresh(cluster, sim.TerminateFirst)
			}
			start := time.Now()
			time.Sleep(6 * time.Minute)
			for _, c := range f.callsSince(start, anyCall) {
				traces[i] = append(traces[i], fmt.Sprint(c.End, c))
			}
		})
	}
	if !slices.Equal(traces[0], traces[1]) {
		t.Errorf("one seed gave two traces, of %d and %d calls", len(traces[0]), len(traces[1]))
	}
}

func TestANodeWaitsOnlyBrieflyForFairlead(t *testing.T) {
	story(t, one, func(t *testing.T, f fleet) {
		if waited := f.ownWait(); waited > ownWaitWithin {
			t.Errorf("a node waited %s on Fairlead alone", waited)
		}
	})
}
