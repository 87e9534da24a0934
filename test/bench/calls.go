package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// An account's limits: ELB's calls at once and each second, and Parameter Store's reads each second.
const (
	elbBurst, elbRate = 40, 10
	ssmRate           = 40
)

// quiet is what sweeps do when nothing has changed.
type quiet struct {
	// elbCalls is for each check of a cluster. writes leaves out the table.
	elbCalls float64
	writes   int
	// elbShare and ssmShare are the most that was taken of what the account allows.
	elbShare, ssmShare float64
	throttled          int
}

// quietSweeps watches sweeps go round the fleet a number of times.
func (f fleet) quietSweeps(rotations int) (q quiet) {
	f.sleepToSecond(58)
	start := time.Now()
	for range rotations {
		f.rotate()
	}
	checks := f.callsSince(start, func(c sim.Call) bool { return strings.HasPrefix(written(c), "status#") })
	calls := f.callsSince(start, toELB)
	return quiet{
		elbCalls: float64(len(calls)) / float64(len(checks)), writes: len(f.Writes(start)),
		elbShare:  share(calls, elbBurst, elbRate),
		ssmShare:  share(f.callsSince(start, func(c sim.Call) bool { return c.Service == sim.SSM }), ssmRate, ssmRate),
		throttled: len(f.callsSince(start, func(c sim.Call) bool { return c.Err != nil && strings.Contains(c.Err.Error(), "Throttling") })),
	}
}

// share is the largest part of a token bucket's allowance that the calls take, over every span of up to a minute.
func share(calls []sim.Call, burst, rate float64) (most float64) {
	slices.SortFunc(calls, func(a, b sim.Call) int { return a.Start.Compare(b.Start) })
	for i, first := range calls {
		for j := i; j < len(calls) && calls[j].Start.Sub(first.Start) <= time.Minute; j++ {
			most = max(most, float64(j-i+1)/(burst+rate*calls[j].Start.Sub(first.Start).Seconds()))
		}
	}
	return most
}

// extraCalls is how many more calls, to any service, a sweep of a small fleet makes once the account has other balancers.
func (f fleet) extraCalls(others int) int {
	// Short pages would make the count differ from sweep to sweep.
	f.Set(func(s *sim.Settings) { s.Facts.ShortPages = false })
	oneSweep := func() int {
		f.sleepToSecond(58)
		start := time.Now()
		f.rotate()
		return len(f.callsSince(start, anyCall))
	}
	oneSweep() // which may still tidy up after what came before
	before := oneSweep()
	undo := f.instantCalls()
	for i := range others {
		name, ctx := new(fmt.Sprintf("other-%d", i)), f.T.Context()
		b := rig.Must(f.ELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
			Name: name, Type: "network", Scheme: "internal", Subnets: f.VPC.Public[i%3:][:1],
		}))
		g := rig.Must(f.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: name, Protocol: "TCP", Port: new(int32(443)), VpcId: b.LoadBalancers[0].VpcId}))
		rig.Must(f.ELB.CreateListener(ctx, &elb.CreateListenerInput{
			LoadBalancerArn: b.LoadBalancers[0].LoadBalancerArn, Protocol: "TCP", Port: new(int32(443)),
			DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: g.TargetGroups[0].TargetGroupArn}},
		}))
	}
	undo()
	return oneSweep() - before
}

// roundTrips adds a node and takes one away, each with only its hook's event
// delivered, and counts the calls in series from the event to the register or deregister.
func (f fleet) roundTrips() (register, deregister int) {
	// A node that is still pending at its hook can't be registered, and waits for a later event.
	f.Set(func(s *sim.Settings) { s.Facts.HookWhilePending = false })
	cluster := f.clusters[len(f.clusters)/2]
	// With steps, the sweep deregisters the node once etcd has been checked.
	stepless := strings.Replace(specOf(cluster), "]}", "], steps: none}", 1)
	f.ApproveFor(cluster, stepless)
	f.PutFor(cluster, stepless)
	time.Sleep(time.Minute)
	depth := func(size int, operation string) int {
		f.sleepToSecond(58)
		undo, start := f.deliverOnly(func(e sim.Event) bool { return strings.HasSuffix(e.DetailType, "Lifecycle Action") }), time.Now()
		f.Scale(cluster, size)
		last := f.await(start, operation, func(c sim.Call) bool { return c.Operation == operation })
		undo()
		f.awaitSettled(cluster)
		return inSeries(f.callsSince(start, func(c sim.Call) bool { return c.Invocation == last.Invocation && !c.End.After(last.Start) })) + 1
	}
	register, deregister = depth(4, "RegisterTargets"), depth(3, "DeregisterTargets")
	for _, m := range f.Etcd(cluster).Members {
		if !m.Up {
			f.RemoveEtcdMember(cluster, m.Instance)
		}
	}
	f.PutFor(cluster, specOf(cluster))
	time.Sleep(2 * time.Minute)
	return register, deregister
}

// inSeries is the longest chain in which each call starts after the one before it has ended. The log is in order of ending.
func inSeries(calls []sim.Call) (longest int) {
	depth := make([]int, len(calls))
	for i, c := range calls {
		for j, before := range calls[:i] {
			if !before.End.After(c.Start) {
				depth[i] = max(depth[i], depth[j])
			}
		}
		depth[i]++
		longest = max(longest, depth[i])
	}
	return longest
}

// unrelatedCalls counts ELB calls while other people's instances start, stop and end, in a group and alone.
func (f fleet) unrelatedCalls() (calls, events int) {
	f.sleepToSecond(58)
	defer f.deliverOnly(func(e sim.Event) bool { return !isTick(e) })()
	start, before := time.Now(), len(f.Invocations())
	workers, lone := f.AddGroup(sim.Group{Name: "workers", Size: 2}), f.AddInstance(sim.Instance{})
	f.Scale("workers", 3)
	f.Interrupt(workers[0])
	f.Stop(lone)
	time.Sleep(2 * time.Minute)
	f.Start(lone)
	time.Sleep(3 * time.Minute)
	if events = len(f.Invocations()) - before; events == 0 {
		f.T.Fatal("no event was delivered")
	}
	return len(f.callsSince(start, toELB)), events
}
