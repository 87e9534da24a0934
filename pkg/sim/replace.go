package sim

import (
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// replaceUnhealthy is what a group does with an instance that fails a health check. In an account that
// launches before it terminates, the instance stays in service until its successor is too.
func (w *World) replaceUnhealthy(i *instance) {
	switch g := i.group; {
	case !w.set.LaunchBeforeTerminate || !i.is(inService):
		w.takeOutOfService(i, false)
	case !oneOf(i, g.unhealthy...):
		g.unhealthy = append(g.unhealthy, i)
		w.note("group", g.Name, "%s is unhealthy, and stays until its successor is in service", i.id)
	}
	w.resize(i.group)
}

// endUnhealthy terminates the instances that replaceUnhealthy has left, once their successors are in service.
func (w *World) endUnhealthy(g *group) {
	g.unhealthy = where(g.unhealthy, func(i *instance) bool { return i.is(inService) })
	for len(g.unhealthy) > 0 && len(g.in(inService)) > g.Size+g.surge {
		i := g.unhealthy[0]
		g.unhealthy = g.unhealthy[1:]
		w.takeOutOfService(i, false)
	}
}

func (w *World) setInstanceHealth(c *Call, in *autoscaling.SetInstanceHealthInput) (*autoscaling.SetInstanceHealthOutput, error) {
	i := w.instances.get(value(in.InstanceId))
	switch {
	case i == nil || !i.is(activeStates...) && !i.is("Terminating"):
		return nil, invalid("Instance Id not found - No managed instance found for instance ID: %s", value(in.InstanceId))
	case value(in.HealthStatus) != "Unhealthy":
		return nil, unsimulated("SetInstanceHealth with any status but Unhealthy")
	case valueOr(in.ShouldRespectGracePeriod, true) && w.now.Sub(i.lifecycle.last().since) < i.group.Grace:
		return &autoscaling.SetInstanceHealthOutput{}, nil
	}
	w.note("group", i.group.Name, "%s was marked unhealthy by %s", i.id, c.Caller)
	w.afterStep(i, w.draw(w.set.Timings.Notice, i.id), func() {
		if i.is(inService) {
			w.replaceUnhealthy(i)
		}
	})
	return &autoscaling.SetInstanceHealthOutput{}, nil
}

// terminateInGroup refuses an instance that is between two states. AWS does not say which of those it accepts.
func (w *World) terminateInGroup(c *Call, in *autoscaling.TerminateInstanceInAutoScalingGroupInput) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
	i := w.instances.get(value(in.InstanceId))
	switch {
	case i == nil || i.lifecycle.latest() == "" || i.is("Warmed:"):
		return nil, invalid("Instance Id not found - No managed instance found for instance ID: %s", value(in.InstanceId))
	case *in.ShouldDecrementDesiredCapacity:
		return nil, unsimulated("TerminateInstanceInAutoScalingGroup with ShouldDecrementDesiredCapacity")
	case i.is(retained):
		w.terminateRetained(i)
	case i.is(inService, "Standby"):
		w.takeOutOfService(i, false)
	default:
		return nil, typed[astypes.ScalingActivityInProgressFault]("A scaling activity is in progress for %s", i.id)
	}
	w.note("group", i.group.Name, "%s was terminated by %s", i.id, c.Caller)
	w.resize(i.group)
	return &autoscaling.TerminateInstanceInAutoScalingGroupOutput{}, nil
}
