package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestTheSweepAloneReplacesANodeWhileTheTableHangs(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes := r.Nodes(3)
		r.Boot(rig.Minimal)
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Service == sim.DynamoDB {
				return sim.Fault{Delay: time.Minute}
			}
			return sim.Fault{}
		})
		r.Stack.Stop(events.Register, events.Deregister)
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Replace(nodes[0])
		time.Sleep(15 * time.Minute)
		if counts := r.Unbroken(client); len(counts.Served) != 4 {
			r.T.Errorf("the new node never served: %v", counts.Served)
		}
	})
}

func TestAFailedReadDoesNotEndAnOutagesAlarm(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes := r.Nodes(1)
		r.Boot(rig.Minimal)
		r.SetNode(nodes[0], func(n *sim.Node) { n.Sick = true })
		r.Finding(finding.NoHealthyTarget)
		for _, operation := range []string{"GetParameters", "DescribeTargetHealth"} {
			mend := r.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{Throttle: c.Operation == operation} })
			r.Finding(finding.ReadFailed)
			status := r.Status()
			if status.Spec.Version != 1 || !slices.ContainsFunc(status.Findings, func(f finding.Finding) bool { return f.Code == finding.NoHealthyTarget }) {
				r.T.Errorf("with %s failing: %+v", operation, status)
			}
			mend()
		}
	})
}

func TestASweepThatWatchesADrainDoesNotUndoAnEdit(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		nodes := r.Nodes(3)
		r.AddGroup(sim.Group{Name: "more", Size: 1, Tags: rig.Consent()})
		r.Boot(rig.Minimal)
		r.Retire(nodes[0])
		time.Sleep(time.Until(time.Now().Add(20 * time.Second).Truncate(time.Minute).Add(70 * time.Second))) // ten seconds into a sweep
		edited := time.Now()
		r.Put("nodes: {autoScalingGroups: [cp, more]}\nloadBalancers: [{name: api}]")
		r.Converge()
		if writes := r.Writes(edited); slices.ContainsFunc(writes, func(c sim.Call) bool { return c.Operation == "DeregisterTargets" }) {
			r.T.Errorf("the added node was taken out again: %v", writes)
		}
	})
}

func TestACreateWhoseReplyIsLostIsNotTakenForRefused(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(1)
		attempts := 0
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation != "CreateLoadBalancer" {
				return sim.Fault{}
			}
			attempts++
			return sim.Fault{LoseReply: attempts == 1, Throttle: attempts > 1}
		})
		r.Put(rig.Minimal)
		time.Sleep(7 * time.Minute)
		if attempts != 3 || len(r.Balancers()) != 1 {
			r.T.Errorf("%d attempts made %d balancers; while reads may lag, one call's three attempts are all", attempts, len(r.Balancers()))
		}
		r.Converge()
	}, func(s *sim.Settings) {
		s.Facts.NotFoundAfterCreate, s.Timings.Visible = true, sim.Span{Min: 70 * time.Second, Max: 71 * time.Second}
	})
}
