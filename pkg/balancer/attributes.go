package balancer

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	attrProtection        = "deletion_protection.enabled"
	attrCrossZone         = "load_balancing.cross_zone.enabled"
	attrDNSFailover       = "target_group_health.dns_failover.minimum_healthy_targets.count"
	attrFailOpen          = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count"
	attrPreserve          = "preserve_client_ip.enabled"
	attrSecondaryIPs      = "secondary_ips.auto_assigned.per_subnet"
	attrCutUnhealthy      = "target_health_state.unhealthy.connection_termination.enabled"
	attrUnhealthyDraining = "target_health_state.unhealthy.draining_interval_seconds"

	listenerScope = "listener:"
)

func seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }

// count is 0 for an attribute that is missing or "off".
func count(value string) int {
	n, _ := strconv.Atoi(value)
	return n
}

func balancerAttributes(b spec.LoadBalancer) map[string]string {
	want := map[string]string{attrProtection: strconv.FormatBool(b.DeletionProtection)}
	if b.Type == spec.NLB {
		want[attrCrossZone] = strconv.FormatBool(b.CrossZone)
	} else if len(b.Listeners) > 0 {
		want["idle_timeout.timeout_seconds"] = seconds(b.Listeners[0].IdleTimeout)
	}
	return want
}

func accessLogs(b spec.LoadBalancer) map[string]string {
	if b.AccessLogs == nil {
		return map[string]string{"access_logs.s3.enabled": "false"}
	}
	return map[string]string{"access_logs.s3.enabled": "true", "access_logs.s3.bucket": b.AccessLogs.Bucket, "access_logs.s3.prefix": b.AccessLogs.Prefix}
}

func listenerAttributes(b spec.LoadBalancer, l spec.Listener) map[string]string {
	if b.Type != spec.NLB || l.IdleTimeout == 0 {
		return nil
	}
	return map[string]string{"tcp.idle_timeout.seconds": seconds(l.IdleTimeout)}
}

// groupAttributes returns the attributes that Fairlead always sets, and the spec's others.
func (s *site) groupAttributes(l spec.Listener, warming bool) (always, extra map[string]string) {
	var live map[string]string
	if group := s.behind(l.Port); group != nil && !warming {
		live = group.Attributes.Value
	}
	// AWS refuses a failover count below the count at which the group fails open.
	failover := max(1, count(l.TargetGroupAttributes[attrFailOpen]), count(live[attrFailOpen]))
	always = map[string]string{"deregistration_delay.timeout_seconds": seconds(s.Spec.Nodes.Drain), attrDNSFailover: strconv.Itoa(failover)}
	if l.Join {
		always[attrDNSFailover] = "off" // or one sick target group would pull a zone from every listener
	}
	if s.want.Type == spec.NLB {
		// Health checks would go on passing while every client was shut out.
		always[attrPreserve] = strconv.FormatBool(l.PreserveClientIP && (live[attrPreserve] != "false" || s.nodesAdmitClients(l)))
		// Cut connections when a drain ends, so that kubelets reconnect, but
		// not when a check fails, so that a graceful shutdown can finish.
		always["deregistration_delay.connection_termination.enabled"] = "true"
		always[attrCutUnhealthy], always[attrUnhealthyDraining] = "false", "300"
	}
	extra = map[string]string{}
	for key, value := range l.TargetGroupAttributes {
		if _, overrides := always[key]; overrides {
			always[key] = value
		} else {
			extra[key] = value
		}
	}
	if always[attrCutUnhealthy] == "true" {
		delete(always, attrUnhealthyDraining) // AWS takes it only with that one off
	}
	if warming {
		always[attrDNSFailover] = "off"
	}
	return always, extra
}

// attributes plans the attributes of one resource and reports whether they are
// right. Each set is an action of its own, because one refused key fails a whole
// call. The keys of the last set are the spec's own: once it drops one, that
// goes back to the value that it had before.
func (s *site) attributes(ref Ref, scope string, live member.Known[map[string]string], sets ...map[string]string) bool {
	if !live.OK {
		return false
	}
	last := len(sets) - 1
	sets[last] = s.withRestores(scope+"/", live.Value, sets[last])
	own := sets[last]
	if want, set := own[attrSecondaryIPs]; set && count(want) < count(live.Value[attrSecondaryIPs]) {
		s.find(finding.New(finding.ImmutableChange, ref.Resource, "AWS can't lower %s from %s to %s", attrSecondaryIPs, live.Value[attrSecondaryIPs], want).
			WithRemedy("set it to %s in attributes, or add a balancer that replaces this one", live.Value[attrSecondaryIPs]))
		delete(own, attrSecondaryIPs)
	}
	for key, value := range own {
		// AWS will probably refuse a key that it does not list, and that must hold nothing up.
		if _, listed := live.Value[key]; !listed {
			s.setAttributes(ref, live.Value, map[string]string{key: value})
			delete(own, key)
		}
	}
	settled := true
	for _, want := range sets {
		settled = s.setAttributes(ref, live.Value, want) && settled
	}
	return settled
}

// setAttributes reports whether there was nothing to set.
func (s *site) setAttributes(ref Ref, live, want map[string]string) bool {
	old, values := map[string]string{}, map[string]string{}
	for key, value := range want {
		if was, listed := live[key]; was != value {
			values[key] = value
			if listed {
				old[key] = was
			}
		}
	}
	if len(values) > 0 {
		s.do(SetAttributes{change("set-attributes", ref.Resource, member.Pairs(old), member.Pairs(values)).cuts(values[attrCrossZone] == "false"), ref, values})
	}
	return len(values) == 0
}

func (s *site) withRestores(scope string, live, own map[string]string) map[string]string {
	want := map[string]string{}
	for _, scoped := range slices.Collect(maps.Keys(s.entry.Restore)) {
		key, here := strings.CutPrefix(scoped, scope)
		if _, set := own[key]; !here || set {
			continue
		}
		if want[key] = s.entry.Restore[scoped]; live[key] == want[key] {
			delete(s.entry.Restore, scoped)
		}
	}
	for key, value := range own {
		want[key] = value
		_, saved := s.entry.Restore[scope+key]
		// Saved even if it is already right, or a later hand edit would pass for the earlier value.
		if was, listed := live[key]; listed && !saved {
			if s.entry.Restore == nil {
				s.entry.Restore = map[string]string{}
			}
			s.entry.Restore[scope+key] = was
		}
	}
	return want
}

func (s *site) forgetRestores(scope string) {
	maps.DeleteFunc(s.entry.Restore, func(key, _ string) bool { return strings.HasPrefix(key, scope+"/") })
}

func (e Entry) restoresListener() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Restore)), func(key string) bool { return strings.HasPrefix(key, listenerScope) })
}
