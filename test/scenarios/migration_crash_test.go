package scenarios

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamotypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

// killAfterEachWrite ends an invocation as soon as it has changed the account, or
// has stored the holds that announce a change, so that a new one must take up
// every step. Stopping it fails the story unless that many were killed.
func killAfterEachWrite(r *rig.Rig, atLeast int32) (stop func()) {
	var kills atomic.Int32
	var announced atomic.Bool
	var seen sync.Map
	remove := r.Intercept(func(c sim.Call) (f sim.Fault) {
		if put, ok := c.Input.(*dynamodb.PutItemInput); ok {
			key, _ := put.Item["pk"].(*dynamotypes.AttributeValueMemberS)
			// Once a step, or no step would ever be sent.
			f.KillAfter = key.Value == string(store.HoldsKey(rig.Cluster)) && !announced.Swap(true)
		} else if c.Write && c.Service != sim.DynamoDB {
			// Once a write: one whose reply matters is sent again, and must get through some time.
			_, again := seen.LoadOrStore(c.Operation+string(rig.Must(json.Marshal(c.Input))), true)
			f.KillAfter = !again
			announced.Store(again)
		}
		if f.KillAfter {
			kills.Add(1)
		}
		return f
	})
	return func() {
		r.T.Helper()
		remove()
		if kills.Load() < atLeast {
			r.T.Errorf("only %d invocations were killed", kills.Load())
		}
	}
}

// heldFor fails if the old balancer was touched within the hold after the record moved.
func (m moveStory) heldFor(since time.Time, hold time.Duration) {
	m.T.Helper()
	var switched time.Time
	for _, c := range m.Writes(since) {
		switch {
		case c.Operation == "ChangeResourceRecordSets" && switched.IsZero():
			switched = c.End
		case c.Operation == "DeleteLoadBalancer" || strings.HasPrefix(c.Operation, "Detach"):
			if switched.IsZero() || c.End.Sub(switched) < hold {
				m.T.Errorf("%s came %s after the switch, in a hold of %s", c.Operation, c.End.Sub(switched), hold)
			}
		}
	}
}

func TestAMigrationKilledAfterEachWriteEndsRight(t *testing.T) {
	t.Parallel()
	for i, move := range moves[:4] {
		t.Run(move.name, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+21), func(r *rig.Rig) {
				m, spec := move.setUp(r)
				client, start, stop := m.client(), time.Now(), killAfterEachWrite(r, 20)
				r.Put(strings.Replace(spec, "delete: true", "delete: true, hold: 25m", 1))
				m.moved(client)
				stop()
				m.heldFor(start, 25*time.Minute)
				if made := strings.Count(r.Dump(), "fairlead:balancer=next"); made != 4 {
					r.T.Errorf("want one balancer, listener, target group and security group:\n%s", r.Dump())
				}
			})
		})
	}
}

func TestAMigrationThatLosesTheTableInEachPhaseEndsRight(t *testing.T) {
	t.Parallel()
	// The write with which each phase begins. Holding has none.
	for i, at := range []string{"CreateLoadBalancer", "CreateListener", "ChangeResourceRecordSets", "", "Detach", "DeleteLoadBalancer"} {
		t.Run(fmt.Sprint("at ", at), func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+31), func(r *rig.Rig) {
				m, spec := moves[2*(i/5)].setUp(r) // only Fairlead's own balancer leaves work after its deletion
				client, start := m.client(), time.Now()
				var lost atomic.Bool
				r.Intercept(func(c sim.Call) (f sim.Fault) {
					if at != "" && strings.HasPrefix(c.Operation, at) && !lost.Swap(true) {
						r.Stack.EmptyTable()
						f.KillAfter = true // or the pass would store again what it remembers
					}
					return f
				})
				r.Put(strings.Replace(spec, "delete: true", "delete: true, hold: 20m", 1))
				if at == "" {
					m.reach(balancer.Holding)
					time.Sleep(15 * time.Minute)
					r.Stack.EmptyTable()
					lost.Store(true)
					m.holdsAfresh()
				}
				m.moved(client)
				m.heldFor(start, 20*time.Minute)
				if !lost.Load() {
					r.T.Error("the table was never lost")
				}
			})
		})
	}
}

func TestASuccessorThatFailsBeforeItIsTaggedAsSwitchedIsReverted(t *testing.T) {
	t.Parallel()
	rig.Run(t, 41, func(r *rig.Rig) {
		m := onLegacyClassic(r)
		mend := r.Intercept(func(c sim.Call) sim.Fault { return sim.Fault{KillAfter: c.Operation == "ChangeResourceRecordSets"} })
		m.leaveClassic("delete: true")
		if !r.Await(time.Hour, func() bool { return !m.leadsTo(m.old) }) {
			r.T.Fatal("the record never moved")
		}
		mend()
		m.changeEveryNode(func(n *sim.Node) { n.Unauthorized = true })
		m.reach(balancer.Frozen)
		m.stands(m.old, true)
	})
}
