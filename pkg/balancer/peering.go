package balancer

import (
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// peeredRanges lists the address ranges of the nodes' VPCs other than the balancer's. Only ip targets can be there.
func (c *clusterPlanner) peeredRanges(b *managed) (ranges snapshot.Known[[]netip.Prefix]) {
	if !slices.ContainsFunc(b.want.Listeners, func(l spec.Listener) bool { return l.TargetType == spec.IPTarget }) &&
		!slices.ContainsFunc(b.entry.Slots, func(slot Slot) bool {
			group, _ := b.targetGroup(slot.Name)
			return group != nil && group.TargetType == spec.IPTarget
		}) {
		return snapshot.Is[[]netip.Prefix](nil)
	}
	var vpcs []string
	for _, n := range c.nodes.Nodes {
		vpcs = add(vpcs, n.VPC)
	}
	for _, g := range c.nodes.Groups {
		for _, subnet := range g.Subnets {
			vpcs = add(vpcs, c.in.Snapshot.SubnetVPCs.Value[subnet])
		}
	}
	ranges.OK = c.nodes.Complete
	for _, vpc := range filter(vpcs, func(vpc string) bool { return vpc != "" && vpc != b.vpc }) {
		network, read := c.in.Snapshot.Networks[vpc]
		if ranges.OK = ranges.OK && read; network != nil {
			ranges.Value = add(ranges.Value, network.CIDRs...)
		}
	}
	return ranges
}
