package cli

import (
	"slices"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Fairlead leaves these attributes alone. A spec still states those that are not
// at AWS's default, or a replacement of the balancer or its target group would lose them.
var (
	balancerDefaults = map[string]string{"dns_record.client_routing_policy": "any_availability_zone", "zonal_shift.config.enabled": "false"}
	groupDefaults    = map[string]string{
		"proxy_protocol_v2.enabled": "false", "stickiness.enabled": "false", "load_balancing.cross_zone.enabled": "use_load_balancer_configuration",
	}
)

const nlbIdleTimeout = 350 * time.Second

func unusual(live, defaults map[string]string) map[string]string {
	found := map[string]string{}
	for key, usual := range defaults {
		if value, listed := live[key]; listed && value != usual {
			found[key] = value
		}
	}
	return found
}

func secondsIn(attributes map[string]string, key string) (time.Duration, bool) {
	n, err := strconv.Atoi(attributes[key])
	return time.Duration(n) * time.Second, err == nil
}

// adoptable lists the listeners that a spec can describe. The others stay their owner's.
func (a adoption) adoptable(d *draft) []balancer.Listener {
	return slices.DeleteFunc(slices.Clone(a.live.Listeners), func(l balancer.Listener) bool {
		g := groupBehind(a.snapshot, l)
		fits := g != nil && (g.TargetType == spec.InstanceTarget || g.TargetType == spec.IPTarget) &&
			slices.Contains([]spec.Protocol{spec.TCP, spec.TLS, spec.HTTP, spec.HTTPS}, l.Protocol)
		if !fits {
			d.note("the %s listener on port %d is left as it is: a spec can't describe it", l.Protocol, l.Port)
		}
		return !fits
	})
}

func longestDrain(s balancer.Snapshot, listeners []balancer.Listener, usual time.Duration) time.Duration {
	var drains []time.Duration
	for _, l := range listeners {
		if drain, listed := secondsIn(groupBehind(s, l).Attributes.Value, "deregistration_delay.timeout_seconds"); listed {
			drains = append(drains, drain)
		}
	}
	if len(drains) == 0 {
		return usual
	}
	return slices.Max(drains)
}

// liveEntry is a balancer as a spec's entry. Its security groups stay their owner's, so it allows nothing itself.
func liveEntry(name string, live balancer.Balancer, listeners []balancer.Listener, s balancer.Snapshot) spec.LoadBalancer {
	attributes, nlb := live.Attributes.Value, live.Type == spec.NLB
	b := spec.LoadBalancer{
		Name: name, AWSName: live.Name, Type: live.Type, Scheme: live.Scheme, IPAddressType: live.IPAddressType,
		SecurityGroups: slices.Sorted(slices.Values(live.SecurityGroups)), Attributes: unusual(attributes, balancerDefaults),
		CrossZone:          !nlb || attributes["load_balancing.cross_zone.enabled"] == "true",
		DeletionProtection: attributes["deletion_protection.enabled"] == "true",
	}
	if attributes["access_logs.s3.enabled"] == "true" {
		b.AccessLogs = &spec.AccessLogs{Bucket: attributes["access_logs.s3.bucket"], Prefix: attributes["access_logs.s3.prefix"]}
	}
	for _, m := range live.Subnets {
		subnet := spec.Subnet{ID: m.Subnet}
		if nlb && live.Scheme == spec.Internal {
			subnet.PrivateIPv4Address = m.PrivateIPv4
		} else if nlb {
			subnet.AllocationID = m.AllocationID
		}
		if nlb && live.IPAddressType == spec.Dualstack {
			subnet.IPv6Address = m.IPv6Address
		}
		b.Subnets = append(b.Subnets, subnet)
	}
	for _, l := range listeners {
		g := groupBehind(s, l)
		want := spec.Listener{
			Port: l.Port, TargetPort: g.Port, Protocol: l.Protocol, Certificate: l.Certificate, SSLPolicy: l.SSLPolicy,
			TargetType: g.TargetType, TargetIPType: g.IPType, HealthCheck: g.HealthCheck,
			PreserveClientIP:      g.Attributes.Value["preserve_client_ip.enabled"] == "true",
			TargetGroupAttributes: unusual(g.Attributes.Value, groupDefaults),
		}
		if !nlb {
			want.IdleTimeout, _ = secondsIn(attributes, "idle_timeout.timeout_seconds")
		} else if idle, _ := secondsIn(l.Attributes.Value, "tcp.idle_timeout.seconds"); idle != nlbIdleTimeout {
			want.IdleTimeout = idle
		}
		b.Listeners = append(b.Listeners, want)
	}
	return b
}

// fit asks the planner which of Fairlead's defaults it would impose, and pins
// each to its live value. What it would still change is a note.
func (a adoption) fit(d *draft, s spec.Spec) error {
	entry := &s.LoadBalancers[len(s.LoadBalancers)-1]
	for {
		parsed, err := d.format(s)
		if err != nil {
			return err
		}
		changes, pinned := []member.Change{}, false
		for _, action := range a.planOwned(parsed, d.marks).Actions {
			switch action := action.(type) {
			case balancer.Tag, balancer.Publish, balancer.SetRule:
			case balancer.SetAttributes:
				pinned = a.pin(entry, action) || pinned
				changes = append(changes, action.Change())
			default:
				changes = append(changes, action.Change())
			}
		}
		if !pinned {
			for _, c := range changes {
				d.note("a spec can't keep every live value, and applying this one will %s", c)
			}
			return nil
		}
	}
}

// planOwned plans the adopted balancer alone, as if the marks were set.
func (a adoption) planOwned(s spec.Spec, marks []cloud.Mark) balancer.Plan {
	marked := func(id string, tags map[string]string) map[string]string {
		if at := slices.IndexFunc(marks, func(m cloud.Mark) bool { return m.ID == id }); at >= 0 {
			return marks[at].Tags
		}
		return tags
	}
	s.LoadBalancers, s.State = s.LoadBalancers[len(s.LoadBalancers)-1:], spec.Active
	live, snapshot := *a.live, a.snapshot
	live.Tags, live.Listeners = marked(live.ARN, live.Tags), slices.Clone(live.Listeners)
	snapshot.Balancers, snapshot.TargetGroups = map[string]*balancer.Balancer{live.Name: &live}, map[string]*balancer.TargetGroup{}
	for i, l := range live.Listeners {
		live.Listeners[i].Tags = marked(l.ARN, l.Tags)
		if g := groupBehind(a.snapshot, l); g != nil {
			owned := *g
			owned.Tags = marked(g.ARN, g.Tags)
			snapshot.TargetGroups[g.Name] = &owned
		}
	}
	in := balancer.Input{Cluster: a.cluster, Spec: s, Snapshot: snapshot, Now: a.now}
	for _, ref := range in.Query().Pools { // the groups that Fairlead would make, had it none that fit
		if _, read := snapshot.TargetGroups[ref.Key]; !read {
			snapshot.TargetGroups[ref.Key] = nil
		}
	}
	return balancer.Converge(in)
}

// pin reports whether it added to the entry. The attributes that have a field of their own can't be pinned.
func (a adoption) pin(entry *spec.LoadBalancer, set balancer.SetAttributes) (pinned bool) {
	for _, l := range a.live.Listeners {
		g := groupBehind(a.snapshot, l)
		at := slices.IndexFunc(entry.Listeners, func(want spec.Listener) bool { return want.Port == l.Port })
		if g == nil || g.ARN != set.ID || at < 0 {
			continue
		}
		given := entry.Listeners[at].TargetGroupAttributes
		for key := range set.Values {
			value, listed := g.Attributes.Value[key]
			if _, has := given[key]; listed && !has && key != "deregistration_delay.timeout_seconds" && key != "preserve_client_ip.enabled" {
				given[key], pinned = value, true
			}
		}
	}
	// With connections cut at once, the planner drops the interval, and a spec may not give it.
	for _, l := range entry.Listeners {
		if l.TargetGroupAttributes["target_health_state.unhealthy.connection_termination.enabled"] == "true" {
			delete(l.TargetGroupAttributes, "target_health_state.unhealthy.draining_interval_seconds")
		}
	}
	return pinned
}

// successorOf is an NLB that takes over from a Classic balancer. Sharing its
// security groups admits the same clients, and keeps the nodes' rules true.
func successorOf(old cloud.ClassicSetup, d *draft) spec.LoadBalancer {
	b := spec.LoadBalancer{
		Name: d.name, Scheme: old.Scheme, SecurityGroups: old.SecurityGroups, CrossZone: true, DeletionProtection: true,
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
	d.note("add dns: [{name, zoneId}] with the record that points at it; clients that use %s itself can't be moved", old.DNSName)
	d.note("the NLB shares its security groups, so keep those when you remove it from the tool that made it")
	return b
}
