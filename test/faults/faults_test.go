package faults

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// pendingUndo ends a lasting fault, or undoes a step.
type pendingUndo struct {
	due time.Time
	do  func()
}

// undoWithin has the story do something at its first step once up to d has passed, and at the latest when the faults stop.
func (s *story) undoWithin(d time.Duration, do func()) {
	s.undos = append(s.undos, &pendingUndo{time.Now().Add(s.upTo(d)), do})
}

func (s *story) whenFaultsStop(do func()) {
	s.undos = append(s.undos, &pendingUndo{time.Now().Add(12 * time.Hour), do})
}

func (s *story) undoDue(by time.Time) {
	s.undos = slices.DeleteFunc(s.undos, func(m *pendingUndo) bool {
		if m.due.After(by) {
			return false
		}
		m.do()
		s.check.Look()
		return true
	})
}

// drawPassingFaults turns on some kinds of fault and leaves the others off: with all on at once, little gets far enough to go wrong.
func (s *story) drawPassingFaults() {
	if s.chance(12) {
		return // the lasting faults alone, in which no delay has an excuse
	}
	rate := func(most float64) float64 {
		if s.chance(65) {
			return 0
		}
		return most * pick(s, 0.1, 0.4, 1)
	}
	faults := sim.Faults{
		LostEvents: rate(0.6), RepeatedEvents: rate(0.6), LateEvents: rate(0.6), StaleReads: rate(1),
		Errors: rate(0.3), Throttles: rate(0.3), LostReplies: rate(0.2), Kills: rate(0.03), Stalls: rate(0.05),
	}
	limits := sim.Limits{Rates: s.chance(50), Concurrency: pick(s, 0, 10, 10, 2)}
	stalest := pick(s, 5*time.Second, promise.MaxStaleness)
	s.Set(func(set *sim.Settings) { set.Faults, set.Limits, set.Timings.Stale.Max = faults, limits, stalest })
	// Writes are few and matter most, so they get faults of their own.
	atWrites := rate(0.4)
	s.Note("passing faults: %+v, %+v, stale by %v, faults at writes %v", faults, limits, stalest, atWrites)
	if atWrites > 0 {
		s.Intercept(func(c sim.Call) sim.Fault {
			if !c.Write || c.Service == sim.DynamoDB || s.passingFaultsStopped.Load() {
				return sim.Fault{}
			}
			// Calls come from many goroutines, so each has dice of its own.
			dice := rand.New(rand.NewPCG(s.seed, uint64(time.Now().UnixNano())))
			if dice.Float64() >= atWrites {
				return sim.Fault{}
			}
			return []sim.Fault{{KillBefore: true}, {KillAfter: true}, {KillAfter: true}, {LoseReply: true}, {Delay: 7 * time.Second}}[dice.IntN(5)]
		})
	}
	if s.chance(15) {
		s.Note("every event but the schedule's is lost")
		s.Stack.Deliver(onlyTheSchedule)
		s.whenFaultsStop(func() { s.Stack.Deliver(nil) })
	}
}

func onlyTheSchedule(e sim.Event) []time.Duration {
	if e.Source == "aws.events" {
		return []time.Duration{0}
	}
	return nil
}

var reads = []string{
	"DescribeAutoScalingGroups", "DescribeInstances", "DescribeTargetHealth", "DescribeTargetGroups", "DescribeLoadBalancers", "DescribeTags",
	"DescribeListeners", "DescribeLifecycleHooks", "DescribeSecurityGroups", "DescribeSubnets", "ListResourceRecordSets", "GetParameters",
	"GetMetricStatistics", "DescribeInstanceHealth", "DescribeInstanceRefreshes", "Describe",
}

// startLastingFault starts something that outlasts the SDK's retries. Often a node moves in the middle of it.
func (s *story) startLastingFault() {
	switch s.dice.IntN(12) {
	case 0, 1, 2:
		s.failOperations(sim.ErrUnavailable, pick(s, reads...))
	case 3:
		s.failOperations(sim.ErrUnavailable, pick(s, "RegisterTargets", "DeregisterTargets", "CompleteLifecycleAction", "PutParameter", "DeleteItem", "PutItem"))
	case 4:
		s.failOperations(promise.ErrLasting, "Modify", "CreateListener", "CreateLoadBalancer", "AuthorizeSecurityGroup", "ChangeResourceRecordSets")
		if s.spec.State == "active" && !s.migrating() {
			s.api().HealthCheck.Interval = 15 - s.api().HealthCheck.Interval
			s.store()
		}
	case 5, 6:
		s.takeTableDown()
	case 7, 8:
		s.emptyTable()
	case 9:
		down := pick(s, nil, []events.Function{events.Reconcile}, []events.Function{events.Register, events.Deregister})
		s.Stack.Stop(down...)
		s.undoWithin(8*time.Minute, func() { s.Stack.Start(down...) })
	case 10:
		s.repeatInvocations()
	case 11:
		s.addBrokenNeighbour()
	}
	s.maybeMoveNodes()
}

func (s *story) takeTableDown() {
	s.Note("the table is down")
	s.Set(func(set *sim.Settings) { set.Faults.TableDown = true })
	s.undoWithin(10*time.Minute, func() {
		s.Note("the table is up")
		s.Set(func(set *sim.Settings) { set.Faults.TableDown = false })
	})
}

func (s *story) emptyTable() {
	s.Stack.EmptyTable()
	s.check.TableLost()
}

// maybeMoveNodes may move a node while a lasting fault stands, and may then wait until that is overdue.
func (s *story) maybeMoveNodes() {
	if s.chance(60) {
		s.moveNodes()
		s.check.Look()
		if s.chance(25) {
			time.Sleep((promise.GraceSweeps + 2) * time.Minute)
		}
	}
}

// failOperations has the operations that start with any of some words fail for a while.
func (s *story) failOperations(err error, operations ...string) {
	s.Note("%v fails: %v", operations, err)
	remove := s.Intercept(failOn(err, operations...))
	s.undoWithin(6*time.Minute, func() {
		s.Note("%v works again", operations)
		remove()
	})
}

func failOn(err error, operations ...string) func(sim.Call) sim.Fault {
	return func(c sim.Call) sim.Fault {
		if slices.ContainsFunc(operations, func(op string) bool { return strings.HasPrefix(c.Operation, op) }) {
			return sim.Fault{Err: err}
		}
		return sim.Fault{}
	}
}

// repeatInvocations runs earlier invocations again, side by side, with the leases perhaps lost in the middle.
func (s *story) repeatInvocations() {
	past := s.Invocations()
	for range min(len(past), 4) {
		inv := pick(s, past...)
		s.Note("%s#%d runs again", inv.Function, inv.ID)
		go func() { _ = s.Stack.Invoke(inv.Function, inv.Payload) }() // it may be killed
		time.Sleep(s.upTo(300 * time.Millisecond))
	}
	if s.chance(50) {
		s.emptyTable()
	}
}

// addBrokenNeighbour adds a cluster that names a missing group, and whose targets can't be read.
func (s *story) addBrokenNeighbour() {
	if _, exists := s.Group("neighbour"); exists {
		return
	}
	s.AddGroup(sim.Group{Name: "neighbour", Size: 1, Tags: rig.Consent()})
	s.check.WatchNeighbour("neighbour")
	remove := s.Intercept(func(c sim.Call) sim.Fault {
		if in, ok := c.Input.(*elb.DescribeTargetHealthInput); ok && strings.Contains(*in.TargetGroupArn, "neighbour") {
			return sim.Fault{Err: promise.ErrLasting}
		}
		return sim.Fault{}
	})
	s.PutFor("neighbour", "nodes: {autoScalingGroups: [neighbour, missing]}\nloadBalancers: [{name: api, deletionProtection: false}]\n")
	s.whenFaultsStop(remove)
}
