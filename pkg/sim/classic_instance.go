package sim

import (
	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	clbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

func (w *World) serveClassicInstances() {
	serve(w, w.registerInstances)
	serve(w, w.deregisterInstances)
	serve(w, w.describeInstanceHealth)
}

func invalidInstance(id string) error {
	return typed[clbtypes.InvalidEndPointException]("EC2 instance %s is not valid for this load balancer", id)
}

func (b *balancer) classicInstances() []clbtypes.Instance {
	return each(where(b.instances.targets, (*target).registered), func(t *target) clbtypes.Instance { return clbtypes.Instance{InstanceId: new(t.id)} })
}

func (w *World) registerInstances(c *Call, in *clb.RegisterInstancesWithLoadBalancerInput) (*clb.RegisterInstancesWithLoadBalancerOutput, error) {
	b, err := w.findClassic(c, in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	for _, named := range in.Instances {
		if i := w.instances.get(value(named.InstanceId)); i == nil || i.subnet.VPC != b.vpc || oneOf(i.state.latest(), shuttingDown, terminated) {
			return nil, invalidInstance(value(named.InstanceId))
		}
	}
	for _, named := range in.Instances {
		w.register(b.instances, *named.InstanceId, 0, c.Caller)
	}
	return &clb.RegisterInstancesWithLoadBalancerOutput{Instances: b.classicInstances()}, nil
}

func (w *World) deregisterInstances(c *Call, in *clb.DeregisterInstancesFromLoadBalancerInput) (*clb.DeregisterInstancesFromLoadBalancerOutput, error) {
	b, err := w.findClassic(c, in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	for _, named := range in.Instances {
		id := value(named.InstanceId)
		if i := w.instances.get(id); w.set.Facts.GoneTargetIsInvalid && b.instances.find(id, 0) == nil && (i == nil || i.state.latest() == terminated) {
			return nil, invalidInstance(id)
		}
	}
	for _, named := range in.Instances {
		w.deregister(b.instances.find(value(named.InstanceId), 0), c.Caller)
	}
	return &clb.DeregisterInstancesFromLoadBalancerOutput{Instances: b.classicInstances()}, nil
}

func (w *World) describeInstanceHealth(c *Call, in *clb.DescribeInstanceHealthInput) (*clb.DescribeInstanceHealthOutput, error) {
	b, err := w.findClassic(c, in.LoadBalancerName)
	if err != nil {
		return nil, err
	}
	if len(in.Instances) > 0 {
		return nil, unsimulated("DescribeInstanceHealth of named instances")
	}
	out := &clb.DescribeInstanceHealthOutput{}
	for _, t := range b.instances.targets {
		s := t.status.at(c.AsOf)
		state, reason, description := "OutOfService", "Instance", "Instance has failed at least the UnhealthyThreshold number of health checks consecutively."
		switch {
		case s.state == "" || w.instanceOf(t).state.at(c.AsOf) == terminated:
			continue
		case s.state == healthy:
			state, reason, description = inService, "N/A", "N/A"
		case s.state == draining:
			state, reason, description = inService, "N/A", "Instance deregistration currently in progress."
		case s.state == initial:
			reason, description = "ELB", "Instance registration is still in progress."
		case s == notRunning:
			description = "Instance is in stopped state."
		case s == zoneOff:
			description = "Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to."
		}
		out.InstanceStates = append(out.InstanceStates, clbtypes.InstanceState{InstanceId: new(t.id), State: &state, ReasonCode: &reason, Description: &description})
	}
	return out, nil
}
