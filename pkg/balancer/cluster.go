package balancer

import (
	"cmp"
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// clusterPlanner is the only planner that has the whole input. It decides which of the others run for each
// balancer and in what order, and gives each the parts that it reads.
type clusterPlanner struct {
	in        Input
	nodes     nodes
	balancers balancers
	out       *builder
}

func newClusterPlanner(in Input) *clusterPlanner {
	c := &clusterPlanner{
		in: in, nodes: nodes{in.Members.Roster()}, out: newBuilder(timers{in.Holds, in.Now}),
	}
	for _, e := range in.entries() {
		c.balancers = append(c.balancers, newManaged(in, e))
	}
	return c
}

func (c *clusterPlanner) planBalancer(b *managed) {
	switch {
	case b.goal == release:
		c.tagPlanner(b).release(c.in.HandedOver)
	case b.presence == unknown:
		c.out.awaitRead(b.id())
	case b.replaced, b.successor != nil && b.presence == absent:
		c.teardownPlanner(b).tearDown()
	case b.goal == discard:
		c.teardownPlanner(b).discard()
	case b.presence == foreign:
		c.out.report(finding.New(finding.NameTaken, b.id(), "%s exists without this balancer's ownership tags", b.entry.AWSName).
			WithRemedy("if it should be Fairlead's, run: %s; otherwise choose another name", b.cluster.Command("adopt", b.entry.AWSName)))
	case b.presence == ours:
		c.converge(b)
	default:
		obstacles, known := c.obstaclesToCreating(b)
		if c.out.report(obstacles...); known && len(obstacles) == 0 {
			c.converge(b)
		}
	}
}

// obstaclesToCreating refuses a balancer that would hide a loss, that would admit everyone, or that can't have its address.
func (c *clusterPlanner) obstaclesToCreating(b *managed) (obstacles []finding.Finding, known bool) {
	parameters := c.in.Snapshot.Parameters
	if !parameters.OK {
		return nil, false
	}
	path := parameterPath(b.cluster, names.Endpoints, b.entry.Name)
	was, published := parameters.Value[path]
	leadsToSuccessor := c.balancers.anyOther(b, func(other *managed) bool { return other.live != nil && other.live.DNSName == was })
	if published && !leadsToSuccessor && len(b.want.DNS) == 0 {
		return []finding.Finding{finding.New(finding.BalancerVanished, b.id(), "it is gone, and clients and certificates know it only as %s", was).
			WithRemedy("to have it made again under a new DNS name, run: %s", names.Shell("aws", "ssm", "delete-parameter", "--name", path))}, true
	}
	if !b.wantsOwnGroup() && len(b.want.SecurityGroups) == 0 {
		return []finding.Finding{finding.New(finding.NoSecurityGroup, b.id(), "it is not made: with no security group it would admit everyone, and AWS can't add one later")}, true
	}
	for _, s := range b.want.Subnets {
		want := snapshot.Mapping{Subnet: s.ID, AllocationID: s.AllocationID, PrivateIPv4: s.PrivateIPv4Address, IPv6Address: s.IPv6Address}
		if taken := addressInUse(b, want, c.in.Snapshot.Balancers); taken != nil {
			return taken, true
		}
	}
	// The old balancer may hold one of the addresses.
	return nil, b.migration == nil || b.migration.old.presence != unknown
}

// converge makes a balancer that is ours, or that does not exist yet, as the spec says.
func (c *clusterPlanner) converge(b *managed) {
	network := c.settleVPC(b)
	if network != nil && b.live != nil {
		c.out.report(slices.Concat(
			b.immutable("awsName", b.live.Name, AWSName(c.in.Cluster, *b.want)),
			b.immutable("scheme", string(b.live.Scheme), string(b.want.Scheme)),
			b.immutable("type", string(b.live.Type), string(b.want.Type)))...)
	}
	switch {
	case network == nil && b.live == nil:
		return
	case network == nil, b.live != nil && b.live.Type != b.want.Type: // under another type, no other setting fits
	default:
		if !c.planPath(b, network) {
			return
		}
	}
	c.recordPlanner(b).plan()
	c.tagPlanner(b).plan()
	c.parameterPlanner(b).publish()
}

// planPath plans all that lies between a client and a node. It reports false if there is nowhere to put the balancer.
func (c *clusterPlanner) planPath(b *managed, network *snapshot.Network) bool {
	subnets, problems := subnetChooser{b, network, c.nodes, c.in.Spec.VPC}.choose()
	c.out.report(problems...)
	if b.live == nil && subnets == nil {
		return false
	}
	wanted := b.wantedListeners(c.nodes)
	for _, w := range wanted {
		b.entry.Slots = add(b.entry.Slots, Slot{Name: w.groupName, Port: w.spec.Port})
	}
	groups, waitForRules := securityPlanner{b, network, c.peeredRanges(b), c.nodeRulePlanner(b), c.out}.plan(wanted)
	settings := settingsPlanner{b, c.in.Snapshot.Records, c.out}
	if b.live == nil {
		settings.create(subnets, groups, waitForRules)
	} else {
		settings.update(groups, waitForRules)
		if subnets != nil {
			zonePlanner{b, c.nodes, c.in.Snapshot.Balancers, c.out}.plan(subnets)
		}
	}
	paths := pathChecker{b, c.nodes}
	targetGroups := targetGroupPlanner{b, c.in.Spec.Nodes.Drain, paths, healthCheckPlanner{c.in.Revision, c.out}, c.out}
	listenerPlanner{b, c.nodes, targetGroups, c.deleter(), c.out}.plan(wanted, waitForRules)
	if b.live != nil && waitForRules == "" {
		c.out.report(paths.findings()...)
	}
	return true
}

// settleVPC sets the balancer's VPC. It returns nil if there is none, or if it could not be read.
func (c *clusterPlanner) settleVPC(b *managed) *snapshot.Network {
	subnetVPCs := c.in.Snapshot.SubnetVPCs
	if !subnetVPCs.OK {
		return nil
	}
	vpcOf := func(want spec.LoadBalancer) (vpc string) {
		for _, subnet := range want.Subnets {
			vpc = cmp.Or(vpc, subnetVPCs.Value[subnet.ID])
		}
		return vpc
	}
	b.vpc = cmp.Or(c.in.Spec.VPC, vpcOf(*b.want))
	if b.live != nil {
		c.out.report(b.immutable("VPC", b.live.VPC, cmp.Or(b.vpc, b.live.VPC))...)
		b.vpc = b.live.VPC
	}
	for _, other := range c.in.Spec.LoadBalancers {
		b.vpc = cmp.Or(b.vpc, vpcOf(other))
	}
	for _, n := range c.nodes.Staying() {
		b.vpc = cmp.Or(b.vpc, n.VPC)
	}
	for _, g := range c.nodes.Groups {
		for _, subnet := range g.Subnets {
			b.vpc = cmp.Or(b.vpc, subnetVPCs.Value[subnet])
		}
	}
	network, read := c.in.Snapshot.Networks[b.vpc]
	switch {
	case b.vpc == "" && c.nodes.Complete:
		c.out.report(finding.New(finding.SubnetsUnresolved, b.id(), "no vpc, subnet id, group or node says which VPC it belongs in"))
	case read && network == nil:
		c.out.report(finding.New(finding.SubnetsUnresolved, b.id(), "%s does not exist", b.vpc))
	}
	return network
}

func (c *clusterPlanner) recordPlanner(b *managed) recordPlanner {
	return recordPlanner{b, c.balancers, c.in.Snapshot.Records, c.dependentFinder(), c.nodes, c.in.Approved, c.out}
}

func (c *clusterPlanner) dependentFinder() dependentFinder {
	return dependentFinder{c.in.Snapshot.Dependents, c.in.Snapshot.Records}
}

func (c *clusterPlanner) parameterPlanner(b *managed) parameterPlanner {
	return parameterPlanner{b, c.balancers, c.in.Snapshot.Parameters, c.out}
}

func (c *clusterPlanner) tagPlanner(b *managed) tagPlanner {
	return tagPlanner{b, c.in.Snapshot.Balancers[b.entry.AWSName], c.out}
}

func (c *clusterPlanner) nodeRulePlanner(b *managed) nodeRulePlanner {
	return nodeRulePlanner{b, c.balancers, c.in.Spec.Nodes.SecurityGroups, c.in.Snapshot.Networks[b.vpc], c.nodes, c.out}
}

func (c *clusterPlanner) deleter() poolDeleter {
	return poolDeleter{attachments{c.in.Snapshot.Attachments, c.in.Cluster.Deployment}, c.out}
}

func (c *clusterPlanner) teardownPlanner(b *managed) teardownPlanner {
	return teardownPlanner{b, c.balancers, c.recordPlanner(b), c.parameterPlanner(b), c.nodeRulePlanner(b), c.deleter(), c.dependentFinder(), c.out}
}

func (c *clusterPlanner) migrationPlanner(m *migration) migrationPlanner {
	return migrationPlanner{m, c.in.Snapshot.Parameters, c.deleter(), c.out}
}
