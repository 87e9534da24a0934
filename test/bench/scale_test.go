package main

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

// throttle refuses the calls that match, as if others had used up the rate, until the function that it returns is called.
func (f fleet) throttle(match func(sim.Call) bool) (undo func()) {
	return f.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{Throttle: match(c)} })
}

func (f fleet) logged(code finding.Code) bool {
	return slices.ContainsFunc(f.Log(), func(l rig.Line) bool { return l.Code == code })
}

// No look ends while ELB does not answer, as none does for most clusters when hundreds roll at once.
func TestHooksOutlastALackOfCalls(t *testing.T) {
	story(t, 4, func(t *testing.T, f fleet) {
		f.deliverOnly(isTick)
		undo := f.Intercept(func(c sim.Call) (fault sim.Fault) {
			if toELB(c) && !c.Write {
				fault.Delay = time.Minute
			}
			return fault
		})
		time.AfterFunc(9*time.Minute, undo)
		if r := f.rollAll(5*time.Second, 10); !r.sound() {
			t.Error(r)
		}
	})
}

// Each event that retries holds one of Lambda's slots, and hundreds would keep every sweep from starting.
func TestEventsYieldToTheSweepOnceOneIsThrottled(t *testing.T) {
	story(t, 3, func(t *testing.T, f fleet) {
		undo := f.throttle(func(c sim.Call) bool { return c.Function == events.Deregister && toELB(c) })
		f.Stop(f.Members(f.clusters[0])[0].ID)
		time.Sleep(20 * time.Second)
		undo()

		start, node := time.Now(), f.Members(f.clusters[1])[0].ID
		f.Replace(node)
		time.Sleep(30 * time.Second)
		spent := f.callsSince(start, func(c sim.Call) bool {
			return c.Function != events.Reconcile && c.Service != sim.DynamoDB && c.Service != sim.SSM
		})
		if len(spent) > 0 {
			t.Errorf("the next events called %v", spent)
		}
		if c := f.await(start, "deregistration", func(c sim.Call) bool { return deregisters(c, node) }); c.End.Sub(start) > noticeWithin {
			t.Errorf("the sweep took %s to do their work", c.End.Sub(start))
		}

		time.Sleep(time.Minute)
		f.deliverOnly(func(e sim.Event) bool { return !isTick(e) })
		f.sleepToSecond(58)
		start, node = time.Now(), f.Members(f.clusters[2])[0].ID
		f.Replace(node)
		f.await(start, "deregistration by a later event", func(c sim.Call) bool { return deregisters(c, node) })
	})
}

func TestFallingBehindOnHooksIsCritical(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		f.Replace(f.Members(f.clusters[0])[0].ID)
		time.Sleep(90 * time.Second)
		if f.logged(finding.FallingBehind) {
			t.Error("it was reported of hooks that had their heartbeats")
		}
		f.throttle(func(c sim.Call) bool {
			return c.Operation == "RecordLifecycleActionHeartbeat" || c.Operation == "CompleteLifecycleAction"
		})
		time.Sleep(5 * time.Minute)
		counted := func(l rig.Line) bool { return l.Msg == "sweep" && !strings.Contains(l.Raw, `"CriticalFindings":0`) }
		if !f.logged(finding.FallingBehind) || !slices.ContainsFunc(f.Log(), counted) {
			t.Error("hooks went without heartbeats, and nobody was paged")
		}
	})
}

func TestALookTooLargeForOneSweepGoesOnInTheNext(t *testing.T) {
	story(t, 3, func(t *testing.T, f fleet) {
		got := f.replaceTargetGroups(func(cluster, fields string) string { return listenersSpec(cluster, 30, fields) }, false)
		if got.switched == 0 || got.switched > wideWithin || got.neighbourUnchecked > neighbourWithin || got.failed > 0 {
			t.Errorf("%+v", got)
		}
	})
}

func TestFinishedSpecsDoNotStopTheSweep(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		// At this pace the listing would outlast the survey, as 5,000 specs do at the usual one.
		f.Intercept(func(c sim.Call) (fault sim.Fault) {
			if c.Operation == "GetParametersByPath" {
				fault.Delay = 100 * time.Millisecond
			}
			return fault
		})
		got := f.amongFinishedSpecs(1500, func(one fleet) roll {
			one.Replace(one.Members(one.clusters[0])[0].ID)
			one.awaitSettled(one.clusters...)
			return roll{}
		})
		if got.failedSweeps > 0 || !got.reported || f.logged(finding.TooManyClusters) || slices.ContainsFunc(f.HookOutcomes(), func(h sim.HookOutcome) bool { return h.Expired }) {
			t.Errorf("%+v; the hooks went %+v", got, f.HookOutcomes())
		}
	})
}

func TestUnrelatedInstancesCostOnlyAReadOfTheTable(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		if got := f.unrelatedInstances(5); got.calls > 0 || got.tableReads != got.events {
			t.Errorf("%+v", got)
		}
		f.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
		f.deliverOnly(func(e sim.Event) bool { return !isTick(e) })
		f.sleepToSecond(58)
		start, node := time.Now(), f.Members(f.clusters[0])[0].ID
		f.Stop(node)
		if took := f.await(start, "deregistration", func(c sim.Call) bool { return deregisters(c, node) }).End.Sub(start); took > 30*time.Second {
			t.Errorf("without the index, a node's event took %s", took)
		}
	})
}

func TestTheIndexHidesNoNode(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		time.Sleep(6 * time.Minute)
		f.sleepToSecond(58)
		f.deliverOnly(func(e sim.Event) bool { return !isTick(e) })
		f.Set(func(s *sim.Settings) { s.Facts.HookWhilePending = true })
		start, node := time.Now(), f.Members(f.clusters[0])[0].ID
		f.Stop(node)
		f.await(start, "deregistration of a node that the index has", func(c sim.Call) bool { return deregisters(c, node) })
		f.Scale(f.clusters[1], 4)
		f.await(start, "registration of a node that it lacks", func(c sim.Call) bool { return c.Operation == "RegisterTargets" && about(c, f.clusters[1]) })
	})
}

func TestAHandEditIsRepairedOnItsEvent(t *testing.T) {
	story(t, 2, func(t *testing.T, f fleet) {
		f.sleepToSecond(58)
		f.deliverOnly(func(e sim.Event) bool { return !isTick(e) })
		f.AddTrail()
		const caller = "arn:aws:iam::" + sim.Account + ":user/" + sim.Operator
		start := time.Now()
		theirs := rig.Must(f.ELB.CreateTargetGroup(t.Context(), &elb.CreateTargetGroupInput{Name: new("theirs"), Protocol: "TCP", Port: new(int32(443)), VpcId: &f.VPC.ID}))
		rig.Must(f.ELB.DeleteTargetGroup(t.Context(), &elb.DeleteTargetGroupInput{TargetGroupArn: theirs.TargetGroups[0].TargetGroupArn}))
		time.Sleep(time.Minute)
		if calls := f.callsSince(start, anyCall); len(calls) != 1 || calls[0].Service != sim.DynamoDB {
			t.Errorf("someone else's target group cost %v", calls)
		}

		g := f.targetGroupOf(f.clusters[1])
		for range 3 {
			start = time.Now()
			f.editHealthCheck(g)
			if took := f.awaitRepair(start, g); took > handEditWithin {
				t.Errorf("the repair took %s", took)
			}
			time.Sleep(time.Minute)
		}
		passes := f.callsSince(start, func(c sim.Call) bool { return c.Operation == "PutItem" && strings.HasPrefix(written(c), "lease#") })
		if len(passes) != 1 {
			t.Errorf("one edit and its repair led to %d passes", len(passes))
		}
		named := func(l rig.Line) bool { return strings.Contains(l.Raw, caller) }
		if log := f.Log(); !slices.ContainsFunc(log, func(l rig.Line) bool { return l.Action == "set-health-check" && named(l) }) ||
			!slices.ContainsFunc(log, func(l rig.Line) bool { return l.Code == finding.RepairRecurring }) {
			t.Error("the repair, or repair-recurring, does not name the caller")
		}
		start = time.Now()
		f.editHealthCheck(g)
		time.Sleep(time.Minute)
		if calls := f.callsSince(start, toELB); len(calls) > 0 {
			t.Errorf("a fight went on at the pace of its events: %v", calls)
		}
	})
}

func TestAThirdOfManyNodesIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	rig.Run(t, seed, func(r *rig.Rig) { replaceAThird(r, 30, func(replace func()) { replace() }) })
}

func TestATargetGroupDeletedDuringADrainIsNoFailedRead(t *testing.T) {
	story(t, 1, func(t *testing.T, f fleet) {
		cluster := f.clusters[0]
		f.PutFor(cluster, listenersSpec(cluster, 2, "deletionProtection: false"))
		time.Sleep(10 * time.Minute)
		f.ApproveFor(cluster, listenersSpec(cluster, 1, "deletionProtection: false"))
		f.Replace(f.Members(cluster)[0].ID)
		f.sleepToSecond(10) // a sweep is watching the drain, with the list of target groups that it began with
		start := time.Now()
		f.PutFor(cluster, listenersSpec(cluster, 1, "deletionProtection: false"))
		f.awaitSettled(cluster)
		if len(f.callsSince(start, func(c sim.Call) bool { return c.Operation == "DescribeTargetHealth" && c.Err != nil })) == 0 {
			t.Error("no look asked for the deleted target group, so this shows nothing")
		}
		if f.logged(finding.ReadFailed) {
			t.Error("read-failed was reported")
		}
	})
}

// When calls are short, the look at a drain's end is timed from this note.
func TestADrainIsNotedThoughNoLookFollows(t *testing.T) {
	story(t, 1, func(t *testing.T, f fleet) {
		cluster := f.clusters[0]
		start, id := time.Now(), f.Members(cluster)[0].ID
		var draining atomic.Bool
		f.Observe(func(c sim.Call) { draining.CompareAndSwap(false, deregisters(c, id)) })
		f.throttle(func(c sim.Call) bool { return toELB(c) && draining.Load() })
		f.Replace(id)
		began := f.await(start, "deregistration", func(c sim.Call) bool { return deregisters(c, id) })
		time.Sleep(time.Minute)

		key := store.NodesKey(cluster)
		records := store.Decode[node.Records](rig.Must(store.New(f.Config(sim.Operator), names.Default).Read(t.Context(), key)), key)
		nodes := spec.DefaultNodes()
		if end, _ := records.NextDrainEnd(records.OpenHooks(names.Default), nodes); end.Sub(began.End.Add(nodes.Drain)).Abs() > time.Second {
			t.Errorf("a drain that began at %s is due to end at %s", began.End, end)
		}
	})
}

func TestASweepThatEndsInAReadDoesNotBlameTheTable(t *testing.T) {
	story(t, 1, func(t *testing.T, f fleet) {
		f.sleepToSecond(58)
		var repaired atomic.Bool
		undo := f.Intercept(func(c sim.Call) (fault sim.Fault) {
			// Slow calls bring the repair's answer to the sweep's last seconds, and the next read outlasts them.
			switch untilLate := time.Duration(48-time.Now().Second()) * time.Second; {
			case c.Operation == "ModifyTargetGroup":
				repaired.Store(true)
				fault.DelayReply = untilLate
			case c.Operation == "BatchGetItem" && repaired.Load():
				fault.Delay = time.Minute
			case toELB(c) && untilLate > 7*time.Second:
				fault.Delay = 7 * time.Second
			}
			return fault
		})
		g, start := f.targetGroupOf(f.clusters[0]), time.Now()
		f.editHealthCheck(g)
		f.awaitRepair(start, g)
		f.sleepToSecond(59)
		undo()
		if f.logged(finding.TableUnreachable) {
			t.Error("the table was reported as unreachable")
		}
	})
}
