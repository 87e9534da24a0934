package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// describeSuccessor drafts the spec of an NLB that replaces a Classic balancer.
func (in Input) describeSuccessor(d *Draft) (err error) {
	old, s := *in.Classic, in.Stored
	for _, port := range in.Ports {
		if !slices.ContainsFunc(old.Listeners, func(l spec.Listener) bool { return l.Port == port }) {
			return fmt.Errorf("%s has no listener on port %d", old.Name, port)
		}
	}
	old.Listeners = where(old.Listeners, func(l spec.Listener) bool { return in.asksFor(l.Port) })
	for _, l := range old.Listeners {
		if why := classicObstacle(old, l); why != "" {
			return fmt.Errorf("no spec can take over port %d of %s: %s; change that listener first, or leave it out by naming the others with --port", l.Port, old.Name, why)
		}
		if strings.HasPrefix(old.Protocols[l.Port], "HTTP") {
			d.note("port %d is %s, and an NLB does not read requests: the nodes will no longer get X-Forwarded-For", l.Port, old.Protocols[l.Port])
		}
	}
	if len(old.Listeners) < len(in.Classic.Listeners) {
		d.note("a record moves with all its ports, so the switch waits for narrow: true in replaces; the other ports' clients then need another name")
	}
	if s.Nodes, err = in.selectNodes(d, in.registeredIn(old.Name, "", old.Targets.Value)); err != nil {
		return err
	}
	successor := successorOf(old, d)
	if successor.DNS = in.recordsFor(d, old.DNSName, nil); successor.DNS == nil {
		d.note("add dns: [{name, zoneId}] with the record that points at it")
	}
	if in.StoredText == nil {
		if s, err = in.withPreset(s, successor); err != nil {
			return err
		}
	}
	s.LoadBalancers = append(slices.Clone(s.LoadBalancers), successor)
	d.Text, _, err = format(s)
	return err
}

// classicObstacle says how the nodes would get something else from a successor's listener than from this one, if they would.
func classicObstacle(c snapshot.ClassicSetup, l spec.Listener) string {
	encrypted := func(protocol string) bool { return protocol == "SSL" || protocol == "HTTPS" }
	switch front, back := c.Protocols[l.Port], c.InstanceProtocols[l.Port]; {
	case encrypted(front) && !encrypted(back):
		return fmt.Sprintf("it takes %s from clients and sends plain %s to port %d, where a TLS listener would send TLS", front, back, l.TargetPort)
	case !encrypted(front) && encrypted(back):
		return fmt.Sprintf("it takes plain %s from clients and sends %s to port %d, where a TCP listener would not encrypt", front, back, l.TargetPort)
	case len(c.InstancePolicies[l.TargetPort]) > 0:
		return fmt.Sprintf("it has the policy %s towards the nodes, and an NLB has neither version 1 of the proxy protocol nor back-end authentication", listOf(c.InstancePolicies[l.TargetPort]))
	}
	return ""
}

// successorOf is an NLB that takes over from a Classic balancer. Sharing its
// security groups admits the same clients, and keeps the nodes' rules true.
func successorOf(old snapshot.ClassicSetup, d *Draft) spec.LoadBalancer {
	b := spec.LoadBalancer{
		Name: d.Name, Scheme: old.Scheme, SecurityGroups: old.SecurityGroups, CrossZone: true, DeletionProtection: true,
		Replaces: &spec.Replaces{Classic: old.Name, Hold: balancer.QuietWindow},
	}
	for _, id := range old.Subnets {
		b.Subnets = append(b.Subnets, spec.Subnet{ID: id})
	}
	for _, l := range old.Listeners {
		if l.HealthCheck = old.HealthCheck; l.HealthCheck.Port == l.TargetPort {
			l.HealthCheck.Port = 0
		}
		if l.Protocol == spec.TCP && old.IdleTimeout > nlbIdleTimeout {
			l.IdleTimeout = old.IdleTimeout
		}
		b.Listeners = append(b.Listeners, l)
	}
	d.note("a Classic balancer can't be taken over, so this spec makes an NLB beside it, and nothing is tagged")
	d.note("clients that use %s itself can't be moved", old.DNSName)
	d.note("the NLB shares its security groups, so keep those when you remove it from the tool that made it")
	return b
}
