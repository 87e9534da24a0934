package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// wantedListener is a listener of the spec, with the listener that has its port and the target group that it should use.
type wantedListener struct {
	spec spec.Listener
	live *snapshot.Listener

	groupName     string
	groupPresence presence
	group         *snapshot.TargetGroup // nil unless it is ours
}

func (b *managed) shape(l spec.Listener) snapshot.Shape {
	return snapshot.Shape{Protocol: l.Protocol, Port: l.TargetPort, TargetType: l.TargetType, IPType: l.TargetIPType, VPC: b.vpc}
}

// wantedListeners picks each listener's target group: one that was made for its port and
// has the right shape, whatever its name, or else the one with the derived name.
func (b *managed) wantedListeners(nodes nodes) (wanted []wantedListener) {
	for _, l := range b.want.Listeners {
		w := wantedListener{spec: l, live: b.listenerOn(l.Port), groupName: b.newGroupName(l, nodes)}
		var fits, inUse, someUnread bool
		for _, slot := range filter(b.entry.Slots, func(slot Slot) bool { return slot.Port == l.Port }) {
			group, presence := b.targetGroup(slot.Name)
			someUnread = someUnread || presence == unknown
			if presence != ours || group.Shape != b.shape(l) || b.mustLeave(group, nodes) {
				continue
			}
			if used := w.live != nil && w.live.TargetGroup == group.ARN; used || !fits {
				w.groupName, fits, inUse = slot.Name, true, used
			}
		}
		// A target group that could not be read may be the better choice, unless the listener already uses one that fits.
		// Under detach, whether any fits depends on the Auto Scaling groups.
		if (inUse || !someUnread) && (nodes.Complete || !b.want.Detach) {
			w.group, w.groupPresence = b.targetGroup(w.groupName)
		}
		wanted = append(wanted, w)
	}
	return wanted
}

// mustLeave reports whether detach rules a target group out. Detaching it in place would deregister every node at once.
func (b *managed) mustLeave(group *snapshot.TargetGroup, nodes nodes) bool {
	return b.want.Detach && slices.ContainsFunc(nodes.Groups, func(g snapshot.Group) bool { return slices.Contains(g.Attached, group.ARN) })
}

// newGroupName is the derived name, or the next in a series if that target group is the one to leave, as after a release.
func (b *managed) newGroupName(l spec.Listener, nodes nodes) string {
	var series []string
	for {
		name := derivedSlot(b.cluster, b.entry.Name, l, series...).Name
		if group, _ := b.targetGroup(name); group == nil || !b.mustLeave(group, nodes) {
			return name
		}
		series = append(series, "detached")
	}
}

// targetGroupPlanner creates a listener's target group, and keeps its health check and attributes right.
type targetGroupPlanner struct {
	b      *managed
	drain  time.Duration
	paths  pathChecker
	checks healthCheckPlanner
	out    *builder
}

// plan returns what must happen before a listener may use the target group.
func (p targetGroupPlanner) plan(w wantedListener, waitForRules string, deleter poolDeleter) (waitFor string) {
	b, id, shape := p.b, resource.TargetGroup.Named(w.groupName), p.b.shape(w.spec)
	switch {
	case w.groupPresence == unknown:
		p.out.awaitRead(id)
	case w.groupPresence == absent:
		p.out.do(CreateTargetGroup{
			described: change(resource.Create, id, "", fmt.Sprintf("%s %d, %s targets", shape.Protocol, shape.Port, shape.TargetType)),
			Name:      w.groupName, Shape: shape, HealthCheck: w.spec.HealthCheck, Tags: b.newTags(w.groupName),
		})
	case w.groupPresence == foreign:
		p.out.report(finding.New(finding.NameTaken, id, "it exists without this balancer's ownership tags").
			WithRemedy("put the tags back with: %s; or delete it", b.cluster.Command("adopt", b.entry.AWSName)))
	case w.group.Shape != shape: // left in another VPC by a balancer that has vanished
		deleter.delete(targetGroupRef(w.group))
	default:
		p.checks.plan(w.group, w.spec.HealthCheck, waitForRules)
		always, optional := p.attributes(w.spec, w.live != nil && w.live.TargetGroup != w.group.ARN)
		attributes := attributePlanner{targetGroupRef(w.group), w.group.Attributes, b.entry, w.groupName, p.out}
		settled := attributes.plan(optional, always)
		attributes.reportRisks(attribute.TargetGroup, optional, false)
		return cmp.Or(unless(settled, "its target group's attributes"), waitForRules)
	}
	return "its target group"
}

// attributes returns those that Fairlead always sets, and the spec's others.
// A target group is warming while its listener still uses the one before it.
func (p targetGroupPlanner) attributes(l spec.Listener, warming bool) (always, optional map[string]string) {
	var live map[string]string
	if group := p.b.behind(l.Port); group != nil && !warming {
		live = group.Attributes.Value
	}
	// AWS refuses a failover count below the count at which the group fails open.
	failover := max(1, count(l.TargetGroupAttributes[attribute.FailOpenCount]), count(live[attribute.FailOpenCount]))
	always = map[string]string{attribute.DeregistrationDelay: seconds(p.drain), attribute.DNSFailoverCount: strconv.Itoa(failover)}
	if l.Join {
		always[attribute.DNSFailoverCount] = "off" // or one sick target group would pull a zone from every listener
	}
	if p.b.want.Type == spec.NLB {
		// It is not turned on while the nodes would shut clients out, since health checks would go on passing.
		always[attribute.PreserveClientIP] = strconv.FormatBool(l.PreserveClientIP && (live[attribute.PreserveClientIP] != "false" || p.paths.nodesAdmitClients(l)))
		// Cut connections when a drain ends, so that kubelets reconnect, but
		// not when a check fails, so that a graceful shutdown can finish.
		always[attribute.CutAfterDeregistration] = "true"
		always[attribute.CutWhenUnhealthy], always[attribute.UnhealthyDraining] = "false", "300"
	}
	optional = map[string]string{}
	for key, value := range l.TargetGroupAttributes {
		if _, overrides := always[key]; overrides {
			always[key] = value
		} else {
			optional[key] = value
		}
	}
	if always[attribute.CutWhenUnhealthy] == "true" {
		delete(always, attribute.UnhealthyDraining) // AWS takes it only with that one off
	}
	if warming {
		always[attribute.DNSFailoverCount] = "off" // it has no healthy target yet
	}
	return always, optional
}
