package adopt

import (
	"slices"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

const nlbIdleTimeout = 350 * time.Second

func secondsIn(attributes map[string]string, key string) (time.Duration, bool) {
	n, err := strconv.Atoi(attributes[key])
	return time.Duration(n) * time.Second, err == nil
}

func longestDrain(listeners []listener, usual time.Duration) time.Duration {
	var drains []time.Duration
	for _, l := range listeners {
		if drain, listed := secondsIn(l.targetGroup.Attributes.Value, attribute.DeregistrationDelay); listed {
			drains = append(drains, drain)
		}
	}
	if len(drains) == 0 {
		return usual
	}
	return slices.Max(drains)
}

// liveEntry is a balancer as a spec's entry. Its security groups stay their owner's, so it allows nothing itself.
func liveEntry(name string, live snapshot.Balancer, listeners []listener) spec.LoadBalancer {
	attributes, nlb := live.Attributes.Value, live.Type == spec.NLB
	b := spec.LoadBalancer{
		Name: name, AWSName: live.Name, Type: live.Type, Scheme: live.Scheme, IPAddressType: live.IPAddressType,
		SecurityGroups: slices.Sorted(slices.Values(live.SecurityGroups)), Attributes: attribute.Balancer.Unusual(attributes),
		CrossZone:          !nlb || attributes[attribute.CrossZone] == "true",
		DeletionProtection: attributes[attribute.DeletionProtection] == "true",
	}
	if attributes[attribute.AccessLogsEnabled] == "true" {
		b.AccessLogs = &spec.AccessLogs{Bucket: attributes[attribute.AccessLogsBucket], Prefix: attributes[attribute.AccessLogsPrefix]}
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
		g := l.targetGroup
		want := spec.Listener{
			Port: l.Port, TargetPort: l.targetPort, Protocol: l.Protocol, Certificate: l.Certificate, SSLPolicy: l.SSLPolicy,
			TargetType: g.TargetType, TargetIPType: g.IPType, HealthCheck: g.HealthCheck,
			PreserveClientIP:      g.Attributes.Value[attribute.PreserveClientIP] == "true",
			TargetGroupAttributes: attribute.TargetGroup.Unusual(g.Attributes.Value),
		}
		if !nlb {
			want.IdleTimeout, _ = secondsIn(attributes, attribute.ALBIdleTimeout)
		} else if idle, _ := secondsIn(l.Attributes.Value, attribute.TCPIdleTimeout); idle != nlbIdleTimeout {
			want.IdleTimeout = idle
		}
		b.Listeners = append(b.Listeners, want)
	}
	return b
}
