package doctor

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// entrance is a port of a balancer, the cluster's own or an external one, by which clients come in.
type entrance struct {
	listener resource.ID
	balancer *snapshot.Balancer
	// join marks a port that only nodes use.
	join bool
}

func (e entrance) port() int32    { return e.listener.Port }
func (e entrance) public() bool   { return e.balancer.Scheme == spec.InternetFacing }
func (e entrance) filtered() bool { return len(e.balancer.SecurityGroups) > 0 }

func (c *checker) ownIngress(e entrance, l spec.Listener) {
	here := c.check("ingress", e.listener)
	if e.filtered() && here.brokenByFinding(here.on, finding.ListenerPortClosed) {
		return
	}
	if c.group(func() {
		for _, source := range l.Allow {
			if e.filtered() && !c.admitsSource(e, source) {
				here.broken(c.selfRepair, "its security groups do not admit %s, which allow lists, and the rule must be put back", source)
			}
		}
	}) {
		c.admitsClient(e, fmt.Sprintf("add %s to allow", reach.Host(c.From)))
	}
}

func (c *checker) externalIngress(e entrance) {
	c.admitsClient(e, fmt.Sprintf("have its owner admit %s on port %d", reach.Host(c.From), e.port()))
}

func (c *checker) admitsSource(e entrance, source spec.Source) bool {
	rules := c.rules(e.balancer.SecurityGroups).Inbound(e.port())
	covered := func(p netip.Prefix) bool { return !hasFamily(e.balancer, p.Addr()) || rules.Cover(p) }
	switch {
	case source.VPC:
		return every(c.network(e.balancer).CIDRs, covered)
	case source.NATGateways:
		return every(c.network(e.balancer).NATAddresses, covered)
	case source.CIDR.IsValid():
		return covered(source.CIDR)
	}
	return slices.ContainsFunc(rules, func(r snapshot.Rule) bool {
		return r.PrefixList == source.PrefixList && r.Group == source.SecurityGroup
	})
}

func hasFamily(live *snapshot.Balancer, address netip.Addr) bool {
	return address.Is4() || live.IPAddressType == spec.Dualstack
}

// admitsClient checks the address that was given, or else that anyone at all is admitted.
func (c *checker) admitsClient(e entrance, howToAdmit string) {
	here, rules := c.check("ingress", e.listener), c.expandedRules(e.balancer.SecurityGroups).Inbound(e.port())
	switch asked := c.clientUses(e); {
	case !asked && !e.filtered():
		here.ok("has no security group, so it admits everyone")
	case !asked && len(rules) == 0:
		here.broken("add a rule, or an entry to a prefix list that a rule names", "its security groups admit nobody")
	case !asked:
		here.ok("admits %s", term.Count(len(rules), "source"))
	case !hasFamily(e.balancer, c.From):
		here.broken("set ipAddressType: dualstack, or connect over IPv4", "the balancer has no IPv6 address for %s to reach", c.From)
	case !e.public() && !c.private(c.From):
		here.broken("connect from inside the VPC or over a VPN, or add an internet-facing balancer", "the balancer is internal, and %s is a public address", c.From)
	case e.public() && c.From.IsPrivate():
		here.note("%s arrives from a public address, such as its NAT gateway's; give that one to check it", c.From)
	case !e.filtered() || rules.Cover(reach.Host(c.From)):
		here.ok("admits %s", c.From)
	case rules.NamePrefixList():
		here.note("no CIDR admits %s; a prefix list that could not be read may", c.From)
	case c.private(c.From) && slices.ContainsFunc(rules, func(r snapshot.Rule) bool { return r.Group != "" }):
		here.note("no CIDR admits %s; it gets in only if it is in a security group that a rule names", c.From)
	default:
		here.broken(howToAdmit, "its security groups do not admit %s", c.From)
	}
}

// sharedAddresses are what carriers' NAT and many VPNs use.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

// private reports whether a client could reach an internal balancer.
func (c *checker) private(client netip.Addr) bool {
	return client.IsPrivate() || sharedAddresses.Contains(client) || c.inVPC(reach.Host(client))
}

// clientUses reports whether an address was given, and its client would come in here.
// It would, unless another balancer has the scheme that suits its address.
func (c *checker) clientUses(e entrance) bool {
	suitable := spec.InternetFacing
	if c.private(c.From) {
		suitable = spec.Internal
	}
	return c.From.IsValid() && !e.join && (e.balancer.Scheme == suitable || !slices.Contains(c.schemes(), suitable))
}

// schemes has the scheme of each balancer that leads to the cluster.
func (in Input) schemes() (all []spec.Scheme) {
	for _, b := range in.Spec.LoadBalancers {
		all = append(all, b.Scheme)
	}
	for _, pool := range in.externalPools() {
		for _, e := range in.externalEntrances(pool) {
			all = append(all, e.balancer.Scheme)
		}
	}
	return all
}
