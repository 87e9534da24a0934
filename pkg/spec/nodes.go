package spec

import (
	"cmp"
	"slices"
	"time"
)

// routingLag is the longest that an NLB is known to go on sending new connections to a deregistered target.
const routingLag = 5 * time.Minute

func (r *report) nodes(doc nodesDoc, at path, preset Preset) Nodes {
	defaults := preset.nodes()
	nodes := Nodes{
		AutoScalingGroups:     distinct(doc.AutoScalingGroups),
		AutoScalingGroupTags:  r.checkKeys(doc.AutoScalingGroupTags, at.key("autoScalingGroupTags"), "selector key"),
		InstanceTags:          r.checkKeys(doc.InstanceTags, at.key("instanceTags"), "selector key"),
		InstanceIDs:           distinct(doc.InstanceIDs),
		Max:                   cmp.Or(doc.Max, defaults.Max),
		ReadyTag:              doc.ReadyTag,
		SecurityGroups:        distinct(doc.SecurityGroups),
		Drain:                 time.Duration(valueOr(doc.Drain, duration(defaults.Drain))),
		LaunchTimeout:         time.Duration(valueOr(doc.LaunchTimeout, duration(defaults.LaunchTimeout))),
		LastNodeHold:          time.Duration(valueOr(doc.LastNodeHold, duration(defaults.LastNodeHold))),
		ReplaceUnhealthyAfter: time.Duration(doc.ReplaceUnhealthyAfter),
		MaxUnavailable:        doc.MaxUnavailable,
		QueueTimeout:          time.Duration(valueOr(doc.QueueTimeout, duration(defaults.QueueTimeout))),
	}
	nodes.Steps, nodes.EtcdElsewhere = r.steps(doc.Steps, at.key("steps"), preset)
	selectors := []string{"autoScalingGroups", "autoScalingGroupTags", "instanceTags", "instanceIds"}
	sizes := []int{len(doc.AutoScalingGroups), len(doc.AutoScalingGroupTags), len(doc.InstanceTags), len(doc.InstanceIDs)}
	for i, key := range selectors {
		if r.given(at.key(key)) && sizes[i] == 0 {
			r.fail(at.key(key), "an empty selector never means everything; fill it in or remove it")
		}
	}
	if !slices.ContainsFunc(selectors, func(key string) bool { return r.given(at.key(key)) }) {
		r.refuse(at, "needs a selector: %s", oneOf(selectors))
	}
	if len(nodes.InstanceIDs) > nodes.Max && r.readable(at.key("max")) {
		r.fail(at.key("instanceIds"), "lists %d nodes, so none would be added; raise nodes.max from %d", len(nodes.InstanceIDs), nodes.Max)
	}
	if nodes.Drain < routingLag {
		r.warn(at.key("drain"), "an NLB can keep routing to a node for up to 5m after it is deregistered, so a shorter drain may fail connections")
	}
	return nodes
}
