package promise

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"

	"github.com/fairlead/fairlead/pkg/sim"
)

// ErrLasting is for a story's lasting faults. Unlike a passing fault, it is no excuse for late membership.
var ErrLasting = sim.Refusal("OperationNotPermitted", "this keeps failing")

// maxReadAge is the age at which a read no longer justifies a write.
const maxReadAge = 30 * time.Second

// run is what one invocation has been told.
type run struct {
	unanswered int
	// disturbed means a passing fault, and tableless that the table or a lease could not be had.
	disturbed, tableless bool
	failedRead           string
	stalest              time.Duration
	reads                []read
	// failing holds, by their inputs, the calls whose last attempt met a passing fault. The table's are left out.
	failing map[any]sim.Service
	// stalled says that some call was very slow, and leaseHeld that a lease was someone else's.
	stalled, leaseHeld bool
}

// read is the states of a pool's targets as an invocation was shown them, stale or not.
type read struct {
	pool   string
	at     time.Time
	states map[string]string
}

// sweeps counts the sweeps that have ended.
type sweeps struct {
	runs map[int]*run
	next int
	// all is every one. No passing fault touched the clean ones, and cleanWithTable also had the table.
	all, clean, cleanWithTable int
	// lastRefusedWrite is when a write last met ErrLasting, and lastLastingFault when anything or the table did.
	lastRefusedWrite, lastLastingFault time.Time
	zoneThatIsOut                      string
	// lastFailedInstanceRead is when EC2 last failed to list instances.
	lastFailedInstanceRead time.Time
	// disturbed is when the last invocation that a passing fault touched ended.
	disturbed time.Time
	ended     []endedSweep
	// lastTableLoss is when the table was last down or emptied.
	lastTableLoss time.Time
	// unreadableSince is when ErrLasting began to hide a target group's health, by ARN.
	unreadableSince map[string]time.Time
	zoneIsOut       bool
}

type endedSweep struct {
	start, end time.Time
	// couldLook says that its calls got through, if only after retries or with stale answers.
	// couldRenewHooks asks that of Auto Scaling and Parameter Store alone.
	couldLook, couldRenewHooks bool
}

func (r *run) endedSweep(inv sim.Invocation) endedSweep {
	ran, failed := !r.stalled && !errors.Is(inv.Err, sim.ErrKilled), slices.Collect(maps.Values(r.failing))
	return endedSweep{
		start: inv.Start, end: inv.End,
		couldLook:       ran && len(failed) == 0 && r.unanswered == 0 && !r.leaseHeld,
		couldRenewHooks: ran && !slices.Contains(failed, sim.AutoScaling) && !slices.Contains(failed, sim.SSM),
	}
}

// TableLost says that the story has emptied the table.
func (c *Checker) TableLost() {
	defer c.lock()()
	c.lastTableLoss = time.Now()
}

// ZoneIsOut says that a zone's outage has begun or ended. Meanwhile only the registration of a group's new nodes in the other zones is owed.
func (c *Checker) ZoneIsOut(zone string, out bool) {
	defer c.lock()()
	c.zoneThatIsOut, c.zoneIsOut = zone, out
}

func (s *sweeps) run(call sim.Call) *run {
	if s.runs[call.Invocation] == nil {
		s.runs[call.Invocation] = &run{failing: map[any]sim.Service{}}
	}
	return s.runs[call.Invocation]
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func isPassingFault(err error) bool {
	code := errorCode(err)
	return err != nil && (code == "" || errors.Is(err, sim.ErrUnavailable) || strings.HasPrefix(code, "Throttl") || strings.HasSuffix(code, "Exceeded"))
}

func takesLease(call sim.Call) bool {
	put, ok := call.Input.(*dynamodb.PutItemInput)
	return ok && strings.HasPrefix(text(put.Item["pk"]), "lease")
}

func (c *Checker) record(call sim.Call) {
	r := c.run(call)
	r.unanswered--
	r.stalest = max(r.stalest, call.End.Sub(call.AsOf))
	r.disturbed = r.disturbed || call.End.Sub(call.Start) > time.Second || call.AsOf.Before(call.End)
	r.stalled = r.stalled || call.End.Sub(call.Start) > 5*time.Second
	if call.Service != sim.DynamoDB {
		if delete(r.failing, call.Input); isPassingFault(call.Err) {
			r.failing[call.Input] = call.Service
		}
	}
	if in, ok := call.Input.(*elb.DescribeTargetHealthInput); ok && call.Err == nil {
		delete(c.unreadableSince, *in.TargetGroupArn)
	} else if ok && errors.Is(call.Err, ErrLasting) {
		c.unreadableSince[*in.TargetGroupArn] = cmp.Or(c.unreadableSince[*in.TargetGroupArn], call.End)
	}
	if call.Err != nil && call.Operation == "DescribeInstances" {
		c.lastFailedInstanceRead = call.End
	}
	switch {
	case call.Err == nil:
	case call.Service == sim.DynamoDB && isPassingFault(call.Err):
		r.tableless, c.lastLastingFault, c.lastTableLoss = true, call.End, call.End
	case call.Service == sim.DynamoDB && takesLease(call):
		r.tableless, r.disturbed, r.leaseHeld = true, true, true
	case errors.Is(call.Err, ErrLasting), errorCode(call.Err) == "TooManyLoadBalancers", errors.Is(call.Err, sim.ErrZoneOutage):
		if c.lastLastingFault = call.End; call.Write {
			c.lastRefusedWrite = call.End
		}
	case isPassingFault(call.Err):
		if r.disturbed = true; !call.Write {
			r.failedRead = call.Operation
		}
	}
	states := map[string]string{}
	switch out := call.Output.(type) {
	case *elb.DescribeTargetHealthOutput:
		for _, d := range out.TargetHealthDescriptions {
			states[*d.Target.Id] = string(d.TargetHealth.State)
		}
		r.reads = append(r.reads, read{*call.Input.(*elb.DescribeTargetHealthInput).TargetGroupArn, call.End, states})
	case *classic.DescribeInstanceHealthOutput:
		for _, s := range out.InstanceStates {
			states[*s.InstanceId] = "unhealthy"
			if aws.ToString(s.State) == "InService" && !strings.Contains(aws.ToString(s.Description), "deregistration") {
				states[*s.InstanceId] = "healthy"
			}
		}
		r.reads = append(r.reads, read{*call.Input.(*classic.DescribeInstanceHealthInput).LoadBalancerName, call.End, states})
	}
}

// saw reports whether a fresh read of a pool showed the caller something.
func (c *Checker) saw(call sim.Call, pool string, shown func(read) bool) bool {
	return slices.ContainsFunc(c.run(call).reads, func(r read) bool { return r.pool == pool && time.Since(r.at) <= maxReadAge && shown(r) })
}

func (r read) state(n *node) string { return r.states[n.ID] + r.states[n.IP] }

func (r read) healthyBut(id string) bool {
	for other, state := range r.states {
		if other != id && state == "healthy" {
			return true
		}
	}
	return false
}

// seenHealthy reports whether a pool has a healthy target, or had in a read that the caller made.
func (c *Checker) seenHealthy(call sim.Call, g sim.TargetGroup) bool {
	return hasHealthyTarget(g) || slices.ContainsFunc(c.run(call).reads, func(r read) bool { return r.pool == g.ARN && r.healthyBut("") })
}

func (c *Checker) countSweeps() {
	for _, inv := range c.world.Invocations()[c.next:] {
		if inv.End.IsZero() {
			return
		}
		r := c.run(sim.Call{Invocation: inv.ID})
		delete(c.runs, inv.ID)
		c.next++
		touched := r.disturbed || r.unanswered > 0 || errors.Is(inv.Err, sim.ErrKilled)
		if touched {
			c.disturbed = inv.End
		}
		if !touched && time.Since(c.lastLastingFault) > maxFactAge && bytes.Contains(inv.Payload, []byte("Spot Instance Interruption")) {
			c.judgeSpotNotice(inv)
		}
		if !bytes.Contains(inv.Payload, []byte("Scheduled Event")) {
			continue
		}
		c.ended = append(c.ended, r.endedSweep(inv))
		c.all++
		if !touched {
			if c.clean++; !r.tableless {
				c.cleanWithTable++
			}
		}
	}
}
