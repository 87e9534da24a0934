package sim

import (
	"cmp"
	"net/netip"
	"strconv"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func (w *World) serveTargets() {
	serve(w, w.registerTargets)
	serve(w, w.deregisterTargets)
	serve(w, w.describeTargetHealth)
}

func invalidTarget(format string, args ...any) error {
	return typed[elbtypes.InvalidTargetException](format, args...)
}

func (w *World) inVPCOf(p *pool, a netip.Addr) bool {
	n := w.vpcs.get(p.vpc)
	return n.v4.Contains(a) || n.v6.Contains(a) || a.IsLoopback() && w.byAddress[a] != nil
}

func (w *World) checkTarget(p *pool, d elbtypes.TargetDescription) error {
	id := *d.Id
	if p.byIP {
		a, err := netip.ParseAddr(id)
		switch {
		case err != nil || a.Is6() != p.ipv6:
			return invalid("The IP address '%s' is not a valid %s address", id, p.ipType())
		case w.inVPCOf(p, a):
			return unless(value(d.AvailabilityZone) != "all", "The IP address '%s' is within the VPC, and cannot have its Availability Zone overridden to 'all'", id)
		}
		return unless(d.AvailabilityZone != nil && (a.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(a)),
			"The IP address '%s' is outside the VPC: it must be private, and needs an Availability Zone", id)
	}
	switch i := w.instances.get(id); {
	case i == nil:
		return invalidTarget("The following instances do not exist: '%s'", id)
	case i.state.latest() != running:
		return invalidTarget("The following targets are not in a running state and cannot be registered: '%s'", id)
	case i.subnet.VPC != p.vpc:
		return invalidTarget("The following targets are not in the target group VPC '%s': '%s'", p.vpc, id)
	case p.ipv6 && !i.ipv6.IsValid():
		return invalidTarget("The following instances have no primary IPv6 address: '%s'", id)
	}
	return unless(d.AvailabilityZone == nil, "An Availability Zone cannot be specified for instance targets")
}

func (w *World) registerTargets(c *Call, in *elb.RegisterTargetsInput) (*elb.RegisterTargetsOutput, error) {
	p, err := w.findTargetGroup(c, in.TargetGroupArn)
	if err = cmp.Or(err, unless(len(in.Targets) > 0, "Targets must be specified")); err != nil {
		return nil, err
	}
	for _, d := range in.Targets {
		if err := cmp.Or(inRange("port", d.Port, 1, 65535), w.checkTarget(p, d)); err != nil {
			return nil, err
		}
	}
	for _, d := range in.Targets {
		w.register(p, *d.Id, valueOr(d.Port, p.port), c.Caller)
	}
	return &elb.RegisterTargetsOutput{}, nil
}

func (w *World) deregisterTargets(c *Call, in *elb.DeregisterTargetsInput) (*elb.DeregisterTargetsOutput, error) {
	p, err := w.findTargetGroup(c, in.TargetGroupArn)
	if err = cmp.Or(err, unless(len(in.Targets) > 0, "Targets must be specified")); err != nil {
		return nil, err
	}
	for _, d := range in.Targets {
		i := w.instances.get(*d.Id)
		gone := !p.byIP && (i == nil || i.state.latest() == terminated)
		if gone && w.set.Facts.GoneTargetIsInvalid && p.find(*d.Id, valueOr(d.Port, p.port)) == nil {
			return nil, invalidTarget("The following instances do not exist: '%s'", *d.Id)
		}
	}
	for _, d := range in.Targets {
		w.deregister(p.find(*d.Id, valueOr(d.Port, p.port)), c.Caller)
	}
	return &elb.DeregisterTargetsOutput{}, nil
}

func (w *World) describeTargetHealth(c *Call, in *elb.DescribeTargetHealthInput) (*elb.DescribeTargetHealthOutput, error) {
	p, err := w.findTargetGroup(c, in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	out := &elb.DescribeTargetHealthOutput{}
	add := func(t *target, s status) {
		d := elbtypes.TargetHealthDescription{
			Target: &elbtypes.TargetDescription{Id: new(t.id), Port: new(t.port)}, HealthCheckPort: new(strconv.Itoa(int(t.checkPort()))),
			TargetHealth: &elbtypes.TargetHealth{State: elbtypes.TargetHealthStateEnum(s.state), Reason: elbtypes.TargetHealthReasonEnum(s.reason), Description: optional(s.description)},
		}
		if w.shifted(p.balancer, t.zone) {
			d.AdministrativeOverride = &elbtypes.AdministrativeOverride{
				State: elbtypes.TargetAdministrativeOverrideStateEnumZonalShiftActive, Reason: elbtypes.TargetAdministrativeOverrideReasonEnumZonalShiftEngaged,
			}
		}
		if p.byIP {
			d.Target.AvailabilityZone = new(cmp.Or(t.zone, "all"))
		}
		out.TargetHealthDescriptions = append(out.TargetHealthDescriptions, d)
	}
	for _, d := range in.Targets {
		t := cmp.Or(p.known(*d.Id, valueOr(d.Port, p.port)), &target{pool: p, id: *d.Id, port: valueOr(d.Port, p.port)})
		add(t, cmp.Or(t.status.at(c.AsOf), status{unused, "Target.NotRegistered", "Target is not registered to the target group"}))
	}
	for _, t := range p.targets {
		if s := t.status.at(c.AsOf); s.state != "" && len(in.Targets) == 0 {
			add(t, s)
		}
	}
	return out, nil
}
