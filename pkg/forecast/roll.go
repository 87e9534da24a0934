package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// rollHazard is something that fails no connection until a node is replaced.
type rollHazard struct {
	// kind is the setting behind it. A change is blamed only for a kind that the port did not have, or for a lower value.
	kind string
	// value is set if the hazard is that something is too low: a wait, or the floor.
	value int64
	Harm
}

func (h rollHazard) noWorseThan(was rollHazard) bool {
	return h.kind == was.kind && h.value >= was.value
}

func (h rollHazard) waiting(wait time.Duration) rollHazard {
	h.value = int64(wait)
	return h
}

func hazard(kind string, id resource.ID, format string, args ...any) rollHazard {
	return rollHazard{kind: kind, Harm: Harm{NextRoll, id, fmt.Sprintf(format, args...)}}
}

// routeHazards finds those in a port's own settings.
func routeHazards(r route, preset spec.Preset) (found []rollHazard) {
	seconds, err := strconv.Atoi(r.attributes[attribute.DeregistrationDelay])
	if drain, safe := time.Duration(seconds)*time.Second, spec.DefaultNodes().Drain; err == nil && drain < safe {
		found = append(found, hazard("drain", resource.Nodes.Named("drain"),
			"a node ends %d seconds into its drain, and a balancer may route to it for up to %.0f", seconds, safe.Seconds()).waiting(drain))
	}
	if port := r.checkPort; port != 0 && port != r.TargetPort && !preset.ChecksPort(port, r.TargetPort) {
		found = append(found, hazard(fmt.Sprint("healthCheck ", port), r.id(),
			"the health check probes port %d, so a node that does not serve port %d would pass it", port, r.TargetPort))
	}
	if r.zonal {
		found = append(found, hazard("crossZone", r.id(), "cross-zone routing is off, so a zone's clients fail while its node is replaced"))
	}
	left := len(r.Nodes) - 1
	count, _ := strconv.Atoi(r.attributes[attribute.FailOpenCount])
	percentage, _ := strconv.Atoi(r.attributes[attribute.FailOpenPercentage])
	if left > 0 && (left < count || 100*left < percentage*len(r.Nodes)) {
		found = append(found, hazard("failOpen", r.id(), "with one node away it has too few healthy ones, and routes to nodes that are still booting"))
	}
	return found
}

// nodeHazards finds those in how a spec selects and holds the nodes behind a port.
func nodeHazards(in node.Input, r route) (found []rollHazard) {
	add := func(applies bool, field, format string, args ...any) {
		if applies {
			found = append(found, hazard(field, resource.Nodes.Named(field), format, args...))
		}
	}
	switch cluster := resource.Cluster.Named(in.Cluster.Name); in.Spec.State {
	case spec.Frozen:
		return []rollHazard{hazard("state", cluster, "under state: frozen no node joins, and none is drained")}
	case spec.Released:
		return []rollHazard{hazard("state", cluster, "once it is released, nothing keeps a node until its successor is healthy")}
	}
	nodes, selected := in.Spec.Nodes, in.Roster()
	staying := selected.Staying()
	// The roster also selects a group that the spec has dropped, for as long as it is all that serves.
	named := slices.ContainsFunc(r.Nodes, func(id string) bool {
		n, _ := selected.Find(id)
		return roster.SelectsInstance(nodes, n.Instance) || slices.ContainsFunc(selected.Groups, func(g snapshot.Group) bool {
			return g.Name == n.Group && roster.SelectsGroup(nodes, g)
		})
	})
	strangers := !r.shared && slices.ContainsFunc(r.Nodes, func(id string) bool {
		n, _ := selected.Find(id)
		return !n.Selected
	})
	tagged := slices.ContainsFunc(staying, func(n roster.Node) bool {
		_, has := n.Tags[nodes.ReadyTag]
		return has
	})
	add(len(r.Nodes) > 0 && !named, "", "no selector names any node that serves today")
	add(named && strangers, "", "a node that serves is not selected, so it would not be drained")
	add(selected.TooMany, "max", "%d nodes are selected, so no new one would be registered", selected.Size)
	add(!nodes.Steps.On() && in.Ledger.EtcdOnNodes(), "steps", "etcd runs on the nodes, and nothing would remove an old node's member, so the next roll would end its quorum")
	add(nodes.ReadyTag != "" && len(staying) > 0 && !tagged, "readyTag", "no node has the tag %s, so a new one may never be registered", nodes.ReadyTag)
	for _, f := range selected.Findings {
		if f.Code == finding.OtherCluster {
			found = append(found, hazard(f.Resource.String(), f.Resource, "%s", f.Cause))
		}
	}
	// With one or two nodes, any roll leaves less than a majority.
	if floor, size := selected.Floor(), selected.Size; floor < min(size/2+1, size-1) {
		const field = "maxUnavailable"
		low := hazard(field, resource.Nodes.Named(field), "a roll may leave %d of %d nodes, which is no majority", floor, size)
		low.value = int64(floor - size)
		found = append(found, low)
	}
	if nodes.QueueTimeout < nodes.LaunchTimeout {
		const field = "queueTimeout"
		found = append(found, hazard(field, resource.Nodes.Named(field), "a node that waits for its turn is let go before a successor is due to be healthy").waiting(nodes.QueueTimeout))
	}
	return append(found, lastNodeHazards(nodes, r)...)
}

func lastNodeHazards(nodes spec.Nodes, r route) []rollHazard {
	if len(r.Nodes) != 1 && nodes.QueueTimeout >= nodes.LaunchTimeout || nodes.LastNodeHold >= nodes.LaunchTimeout {
		return nil
	}
	const field = "lastNodeHold"
	return []rollHazard{hazard(field, resource.Nodes.Named(field), "the last node is let go before its successor is due to be healthy").waiting(nodes.LastNodeHold)}
}

// hazardsToday finds the hazards that a port has before the change. If Fairlead does not yet register its nodes,
// the tool that does is assumed to select them correctly, but not to hold the last one: that counts as a hold of 0.
func hazardsToday(in node.Input, previous *spec.Spec, r route) []rollHazard {
	found, holds := routeHazards(r, cmp.Or(previous, &in.Spec).Preset), in.Spec.Nodes
	holds.LastNodeHold = 0
	if previous != nil && previous.State != spec.Frozen && previous.State != spec.Released {
		holds = previous.Nodes
	}
	if previous != nil && r.managed {
		in.Spec = *previous
		found = append(found, nodeHazards(in, r)...)
	}
	if previous == nil || !r.managed { // the tool that registers the nodes today keeps no floor
		found = append(found, rollHazard{kind: "maxUnavailable", value: math.MinInt64}, rollHazard{kind: "queueTimeout"})
	}
	return append(found, lastNodeHazards(holds, r)...)
}
