package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// listener is a live listener, with what is really registered behind it.
type listener struct {
	snapshot.Listener
	// targetGroup is nil unless the listener forwards to exactly one.
	targetGroup *snapshot.TargetGroup
	// targetPort is where its targets are registered, which need not be the target group's own port.
	targetPort int32
	registered
	// obstacle says why a spec can't keep it as it is. It is empty if none has been found.
	obstacle string
}

// registered is who is in a target group or a Classic balancer.
type registered struct {
	// instances are the ids of those behind its targets. A target that leads to none stands under its own id.
	instances []string
	// attachedTo are the Auto Scaling groups that register their instances there themselves.
	attachedTo []snapshot.Group
}

func (in Input) inspect(live snapshot.Listener) listener {
	g := targetGroupOf(in.Snapshot, live)
	l := listener{Listener: live, targetGroup: g}
	if g == nil {
		l.obstacle = "it does not forward to exactly one target group"
		return l
	}
	l.registered, l.targetPort = in.registeredIn(g.ARN, g.VPC, g.Targets.Value), g.Port
	var ports []int32
	for _, t := range notDraining(g.Targets.Value) {
		ports = append(ports, t.Port)
	}
	if ports = slices.Compact(slices.Sorted(slices.Values(ports))); len(ports) == 1 {
		l.targetPort = ports[0]
	}
	switch {
	case otherOwner(in.Cluster, l.Tags) != "":
		l.obstacle = "it belongs to " + otherOwner(in.Cluster, l.Tags)
	case otherOwner(in.Cluster, g.Tags) != "":
		l.obstacle = "its target group belongs to " + otherOwner(in.Cluster, g.Tags)
	case !slices.Contains([]spec.Protocol{spec.TCP, spec.TLS, spec.HTTP, spec.HTTPS}, l.Protocol):
		l.obstacle = fmt.Sprintf("a spec has no %s listeners", l.Protocol)
	case g.TargetType != spec.InstanceTarget && g.TargetType != spec.IPTarget:
		l.obstacle = fmt.Sprintf("its targets are of type %s, not instance or ip", g.TargetType)
	case g.Protocol != l.Protocol:
		l.obstacle = fmt.Sprintf("it takes %s from clients and sends %s to the nodes, and a spec has one protocol for both", l.Protocol, g.Protocol)
	case len(ports) > 1:
		l.obstacle = fmt.Sprintf("its targets are on ports %s, and a spec has one for all nodes", listOf(ports))
	case l.targetPort != g.Port && len(l.attachedTo) > 0:
		l.obstacle = fmt.Sprintf("its targets are on port %d, and group %s would register the next one on %d", l.targetPort, l.attachedTo[0].Name, g.Port)
	}
	return l
}

// registeredIn follows the targets of a pool in a VPC to their instances.
func (in Input) registeredIn(pool, vpc string, targets []snapshot.Target) (r registered) {
	for _, t := range notDraining(targets) {
		r.instances = append(r.instances, in.instanceBehind(t, vpc))
	}
	r.instances = slices.Compact(slices.Sorted(slices.Values(r.instances)))
	r.attachedTo = where(in.Snapshot.Attachments.Value, func(g snapshot.Group) bool { return slices.Contains(g.Attached, pool) })
	return r
}

// instanceBehind is the id of a target's instance, or the target's own id if it has none.
// VPCs may use the same addresses, so one in the target group's VPC comes first.
func (in Input) instanceBehind(t snapshot.Target, vpc string) string {
	holders := where(in.Instances, func(i snapshot.Instance) bool { return t.ID == i.IPv4 || t.ID == i.IPv6 })
	if local := where(holders, func(i snapshot.Instance) bool { return i.VPC == vpc }); len(local) > 0 {
		holders = local
	}
	if len(holders) != 1 {
		return t.ID
	}
	return holders[0].ID
}

func notDraining(targets []snapshot.Target) []snapshot.Target {
	return where(targets, func(t snapshot.Target) bool { return t.Health != snapshot.Draining })
}

func (r registered) empty() bool { return len(r.instances)+len(r.attachedTo) == 0 }

func (r registered) overlaps(instances []string) bool {
	return slices.ContainsFunc(r.instances, func(id string) bool { return slices.Contains(instances, id) })
}

func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func listOf[T any](items []T) string {
	var words []string
	for _, item := range items {
		words = append(words, fmt.Sprint(item))
	}
	return strings.Join(words, ", ")
}
