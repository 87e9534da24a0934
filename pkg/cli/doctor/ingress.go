package doctor

import (
	"fmt"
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
	reach.Path
	id resource.ID
	// join marks a port that only nodes use.
	join bool
}

func (c *checker) ownIngress(e entrance, l spec.Listener) {
	here := c.check("ingress", e.id)
	if e.Filtered() && here.brokenByFinding(here.on, finding.ListenerPortClosed) {
		return
	}
	if c.group(func() {
		for _, source := range l.Allow {
			if e.Filtered() && !e.AdmitsAllowed(source) {
				here.broken(c.selfRepair, "its security groups do not admit %s, which allow lists, and the rule must be put back", source)
			}
		}
	}) {
		c.admitsClient(e, fmt.Sprintf("add %s to allow", reach.Host(c.From)))
	}
}

func (c *checker) externalIngress(e entrance) {
	c.admitsClient(e, fmt.Sprintf("have its owner admit %s on port %d", reach.Host(c.From), e.Port))
}

// admitsClient checks the address that was given, or else that anyone at all is admitted.
func (c *checker) admitsClient(e entrance, howToAdmit string) {
	here, rules := c.check("ingress", e.id), e.Sources
	switch asked, match := c.clientUses(e), rules.Admit(c.From, nil); {
	case !asked && !e.Filtered():
		here.ok("has no security group, so it admits everyone")
	case !asked && len(rules) == 0:
		here.broken("add a rule, or an entry to a prefix list that a rule names", "its security groups admit nobody")
	case !asked:
		here.ok("admits %s", term.Count(len(rules), "source"))
	case !e.HasFamily(c.From):
		here.broken("set ipAddressType: dualstack, or connect over IPv4", "the balancer has no IPv6 address for %s to reach", c.From)
	case !e.Public() && !reach.Private(c.Snapshot, c.From):
		here.broken("connect from inside the VPC or over a VPN, or add an internet-facing balancer", "the balancer is internal, and %s is a public address", c.From)
	case e.Public() && c.From.IsPrivate():
		here.note("%s arrives from a public address, such as its NAT gateway's; give that one to check it", c.From)
	case match.Sure:
		here.ok("admits %s", c.From)
	case match.Passes():
		here.note("no CIDR admits %s; a prefix list that could not be read may", c.From)
	case reach.Private(c.Snapshot, c.From) && slices.ContainsFunc(rules, func(r snapshot.Rule) bool { return r.Group != "" }):
		here.note("no CIDR admits %s; it gets in only if it is in a security group that a rule names", c.From)
	default:
		here.broken(howToAdmit, "its security groups do not admit %s", c.From)
	}
}

// clientUses reports whether an address was given, and its client would come in here.
// It would, unless another balancer has the scheme that suits its address.
func (c *checker) clientUses(e entrance) bool {
	suitable := spec.InternetFacing
	if reach.Private(c.Snapshot, c.From) {
		suitable = spec.Internal
	}
	return c.From.IsValid() && !e.join && (e.Scheme == suitable || !slices.Contains(c.schemes(), suitable))
}

// schemes has the scheme of each balancer that leads to the cluster.
func (in Input) schemes() (all []spec.Scheme) {
	for _, b := range in.Spec.LoadBalancers {
		all = append(all, b.Scheme)
	}
	for _, pool := range in.externalPools() {
		for _, e := range in.externalEntrances(pool) {
			all = append(all, e.Scheme)
		}
	}
	return all
}
