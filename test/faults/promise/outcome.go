package promise

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairlead/fairlead/pkg/sim"
)

// differences lists how the account differs from where the spec should have led it.
func (c *Checker) differences() (all []Breach) {
	add := func(p Promise, texts []string) {
		for _, text := range texts {
			all = append(all, Breach{p, text})
		}
	}
	add(EventsAreHints, c.owedMembers())
	add(NothingIsSilent, c.owedFindings())
	var d diff
	if stored, valid := parse(c.source); valid && c.source != c.parameter("accepted") && (!stored.ending() || !c.spec().ending()) {
		add(EventsAreHints, []string{"the stored spec has not been accepted"})
	}
	switch s := c.spec(); s.State {
	case "released":
		c.released(&d)
		add(FailSafe, d)
	case "active":
		c.active(&d, s)
		add(StopAnywhere, d)
	default:
		c.absent(&d)
		add(StopAnywhere, d)
	}
	return all
}

type diff []string

func (d *diff) unless(holds bool, format string, args ...any) {
	if !holds {
		*d = append(*d, fmt.Sprintf(format, args...))
	}
}

func (d *diff) equal(what, got, want string) {
	d.unless(got == want, "%s is %q, not %q", what, got, want)
}

func (c *Checker) active(d *diff, s Spec) {
	for _, g := range c.groups {
		ours := slices.DeleteFunc(slices.Clone(g.Hooks), func(h sim.Hook) bool { return h.Metadata != c.cluster })
		if c.selects(s.Nodes, g.Name) {
			d.unless(len(ours) == 2 && ours[0].Continue && ours[1].Continue, "%s has the hooks %v", g.Name, ours)
		} else {
			d.unless(len(ours) == 0 || !c.resolves() || c.hasMemberIn(g.Name), "%s is not selected, but has hooks", g.Name)
		}
	}
	for _, want := range s.LoadBalancers {
		live, exists := c.named(want.Name)
		next, replaced := s.successor(want.Name)
		switch {
		case c.nameTaken(want):
		case exists:
			c.balancer(d, s, want, live, replaced)
		default:
			d.unless(replaced, "%s does not exist, and %s does not replace it", want.Name, next.Name)
		}
	}
	for _, b := range c.balancers {
		_, listed := s.balancer(entryName(b))
		d.unless(!c.owns(b.Tags) || listed || !c.unprotected(entryName(b)), "the balancer %s is an orphan", b.Name)
	}
	c.orphans(d)
}

// orphans lists what is tagged as the cluster's, but belongs to no balancer.
func (c *Checker) orphans(d *diff) {
	for _, p := range c.pools {
		d.unless(!p.own || p.Balancer != "" || c.rightlyKept(p.Tags), "the target group %s is an orphan", p.Name)
	}
	for _, g := range c.world.SecurityGroups() {
		used := slices.ContainsFunc(c.balancers, func(b sim.Balancer) bool { return slices.Contains(b.SecurityGroups, g.ID) })
		d.unless(!c.owns(g.Tags) || used || c.rightlyKept(g.Tags), "the security group %s is an orphan", g.Name)
	}
	if c.everDamaged && c.spec().State == "released" { // a balancer that was deleted by hand is not made again
		return
	}
	for _, r := range c.records {
		b, leads := c.aliased(c.records, r.Name)
		wanted := slices.ContainsFunc(c.spec().LoadBalancers, func(b Balancer) bool { return slices.Contains(b.DNS, Record{r.Name, r.Zone}) })
		d.unless(leads && (wanted || !c.unprotected(entryName(b))), "the record %s is an orphan", r.Name)
	}
	for path, name := range c.world.Parameters("/" + deployment + "/endpoints/" + c.cluster + "/") {
		_, leads := c.world.Balancer(name)
		d.unless(leads, "%s leads nowhere", path)
	}
	slices.Sort(*d)
}

// rightlyKept reports whether a resource belongs to an entry that stands still, with a finding:
// one that the spec has dropped and its protection keeps, or one whose name turned out to be taken.
func (c *Checker) rightlyKept(tags sim.Tags) bool {
	want, listed := c.spec().balancer(tags[tagBalancer])
	_, exists := c.named(tags[tagBalancer])
	return exists && !listed || c.nameTaken(want) && c.spec().State == "active"
}

func (c *Checker) balancer(d *diff, s Spec, want Balancer, live sim.Balancer, replaced bool) {
	if want.Type == "nlb" {
		d.equal(live.Name+" cross-zone", live.Attributes["load_balancing.cross_zone.enabled"], strconv.FormatBool(want.CrossZone))
	}
	d.equal(live.Name+" protection", live.Attributes["deletion_protection.enabled"], strconv.FormatBool(want.Protected))
	d.equal(live.Name+" tag team", live.Tags["team"], s.Tags["team"])
	// Dropping IPv6 removes a path, so protection keeps it.
	if !want.Protected || live.IPAddressType != "dualstack" {
		d.equal(live.Name+" address type", live.IPAddressType, want.IPAddressType)
	}
	for _, subnet := range want.Subnets {
		d.unless(slices.Contains(live.Subnets, subnet), "%s lacks %s", live.Name, subnet)
	}
	d.unless(len(want.Subnets) == 0 || want.Protected || len(live.Subnets) == len(want.Subnets), "%s has the subnets %v", live.Name, live.Subnets)
	for _, l := range want.Listeners {
		got, _ := listenerOn(live, l.Port)
		g := got.TargetGroup
		// If the last nodes fail while a new check is on trial, nothing can tell that the check was innocent.
		if c.hadNoHealthyTarget && c.status().has("health-check-undone") {
			want.HealthCheck = HealthCheck{Protocol: g.HealthCheck.Protocol, Path: g.HealthCheck.Path, Interval: g.HealthCheck.Interval}
		}
		d.equal(fmt.Sprintf("%s:%d", live.Name, l.Port),
			fmt.Sprint(g.TargetType, g.Port, g.HealthCheck.Protocol, g.HealthCheck.Path, g.HealthCheck.Interval, g.Attributes["deregistration_delay.timeout_seconds"]),
			fmt.Sprint(want.TargetType, l.TargetPort, want.HealthCheck.Protocol, want.HealthCheck.Path, want.HealthCheck.Interval, strconv.Itoa(int(s.Nodes.Drain))))
		d.equal(fmt.Sprintf("%s:%d protocol", live.Name, l.Port), got.Protocol+got.Certificate, l.Protocol+l.Certificate)
		d.unless(hasHealthyTarget(g), "%s:%d has no healthy target", live.Name, l.Port)
	}
	for _, l := range live.Listeners {
		d.unless(!c.owns(l.Tags) || want.listens(l.Port) || want.Protected && l.Tags[tagTemporary] == "", "the listener %s:%d is an orphan", live.Name, l.Port)
	}
	c.ingress(d, want, live)
	if replaced {
		return
	}
	d.equal(want.Name+"'s endpoint", c.parameter("endpoints", want.Name), live.DNSName)
	home := live
	if r := want.Replaces; r != nil {
		old, exists := c.named(r.Classic + r.LoadBalancer)
		// A revert that is withdrawn half done looks like a record pointed back by hand.
		if frozen := (c.lostAllHealthy[live.Name] || c.everReverted()) && c.status().has("migration-frozen"); exists && (r.Revert || frozen) {
			home = old
		} else {
			d.unless(!exists || !r.Delete, "%s has not been deleted", old.Name)
		}
	}
	for _, record := range want.DNS {
		got, _ := c.aliased(c.records, record.Name)
		d.equal("the balancer of "+record.Name, got.Name, home.Name)
		hasAAAA := slices.ContainsFunc(c.records, func(r sim.Record) bool { return r.Name == record.Name && r.Type == "AAAA" })
		d.unless(hasAAAA == (home.IPAddressType == "dualstack"), "%s is %s, and %s has an AAAA record: %t", home.Name, home.IPAddressType, record.Name, hasAAAA)
	}
}

func (c *Checker) everReverted() bool {
	return slices.ContainsFunc(c.specs, func(s accepted) bool {
		return slices.ContainsFunc(s.LoadBalancers, func(b Balancer) bool { return b.Replaces != nil && b.Replaces.Revert })
	})
}

func (c *Checker) ingress(d *diff, want Balancer, live sim.Balancer) {
	var got, wanted []string
	for _, g := range c.world.SecurityGroups() {
		for _, r := range g.Ingress {
			_, listening := listenerOn(live, r.From)
			kept := listening && want.Protected && !want.listens(r.From)
			if slices.Contains(live.SecurityGroups, g.ID) && r.Protocol == "tcp" && !kept {
				got = append(got, fmt.Sprint(r.From, " ", r.Peer))
			}
		}
	}
	for _, l := range want.Listeners {
		for _, peer := range want.Allow {
			wanted = append(wanted, fmt.Sprint(l.Port, " ", peer))
		}
	}
	slices.Sort(got)
	slices.Sort(wanted)
	d.equal(live.Name+" ingress", strings.Join(got, ", "), strings.Join(wanted, ", "))
}

// leftovers lists what still ties the account to Fairlead.
func (c *Checker) leftovers(d *diff) {
	for _, g := range c.groups {
		d.unless(!slices.ContainsFunc(g.Hooks, func(h sim.Hook) bool { return ourHook(h) && h.Metadata == c.cluster }), "%s still has a hook", g.Name)
	}
	for _, b := range c.balancers {
		d.unless(!c.owns(b.Tags) && !slices.ContainsFunc(b.Listeners, func(l sim.Listener) bool { return c.owns(l.Tags) }), "%s is still owned", b.Name)
	}
	d.unless(c.parameter("accepted")+c.parameter("ledger") == "", "the cluster's own parameters are still there")
	c.orphans(d)
}

func (c *Checker) absent(d *diff) {
	c.leftovers(d)
	d.unless(len(c.world.Parameters("/"+deployment+"/outputs/"+c.cluster+"/")) == 0, "outputs are still published")
}

func (c *Checker) released(d *diff) {
	c.leftovers(d)
	for _, want := range c.spec().LoadBalancers {
		b, _ := c.world.Balancer(c.parameter("endpoints", want.Name))
		for _, l := range b.Listeners {
			for _, g := range c.groups {
				handed := slices.Contains(g.TargetGroups, l.TargetGroup.ARN) || !want.listens(l.Port)
				d.unless(handed || !c.selects(c.spec().Nodes, g.Name), "%s does not fill %s", g.Name, l.TargetGroup.Name)
			}
		}
	}
}
