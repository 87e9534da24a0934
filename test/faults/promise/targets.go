package promise

import (
	"strconv"
	"strings"
	"time"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/sim"
)

// snapshotAge is the most that a snapshot may have aged when a node is registered.
const snapshotAge = 10 * time.Second

func (c *Checker) judgeTargets(call sim.Call) {
	switch in := call.Input.(type) {
	case *elb.RegisterTargetsInput:
		for _, t := range in.Targets {
			c.judgeRegister(call, *in.TargetGroupArn, *t.Id)
		}
	case *classic.RegisterInstancesWithLoadBalancerInput:
		for _, i := range in.Instances {
			c.judgeRegister(call, *in.LoadBalancerName, *i.InstanceId)
		}
	case *elb.DeregisterTargetsInput:
		for _, t := range in.Targets {
			c.judgeDeregister(call, *in.TargetGroupArn, *t.Id)
		}
	case *classic.DeregisterInstancesFromLoadBalancerInput:
		for _, i := range in.Instances {
			c.judgeDeregister(call, *in.LoadBalancerName, *i.InstanceId)
		}
	}
}

func (c *Checker) judgeRegister(call sim.Call, arn, id string) {
	p, ours := c.pool(arn)
	n, known := c.nodeFor(id)
	switch {
	case !ours || !known:
	case n.leaving && time.Since(n.left) > snapshotAge+c.run(call).stalest:
		c.unjustified(call, DrainBeforeRelease, "registered %s in %s, %v after it began to leave", n.ID, p.Name, time.Since(n.left).Round(time.Second))
	case n.leaving:
	case c.run(call).failedRead == "DescribeLifecycleHooks" && strings.Contains(c.parameter("ledger"), strconv.Quote(n.Group)): // it can't have seen the hooks go
	case !n.selected && !c.hooked(c.group(n.Group)) && time.Since(n.since) > maxFactAge:
		c.unjustified(call, OnlyOurs, "registered %s, which is not selected, in %s", n.ID, p.Name)
	}
}

func (c *Checker) judgeDeregister(call sim.Call, arn, id string) {
	p, ours := c.pool(arn)
	n, known := c.nodeFor(id)
	if !ours || !known || !p.listed || p.Balancer == "" || p.state(n) != "healthy" || n.dead() {
		return
	}
	if c.isAPIPool(p) && n.healthyWhenTaken {
		c.judgeFloor(call, n, "deregistered")
	}
	others := c.otherHealthy(p, n, 0) || c.saw(call, arn, func(r read) bool { return r.healthyBut(id) || r.state(n) != "" && r.state(n) != "healthy" })
	switch {
	case n.settled():
		c.unjustified(call, MakeBeforeBreak, "deregistered %s, which is staying and healthy, from %s", n.ID, p.Name)
	case !others:
		c.unjustified(call, MakeBeforeBreak, "deregistered %s from %s with no other node seen healthy", n.ID, p.Name)
	}
}
