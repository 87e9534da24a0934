package sim

import (
	"fmt"
	"slices"
	"strings"
)

// Dump is the account's configuration, a sorted line for each fact, with names
// in place of generated ids, so that two routes to one state give one text.
// It leaves out instances, target health, parameters and tables.
func (w *World) Dump() string {
	var lines, ids []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	pairs := func(subject, kind string, m map[string]string) {
		for k, v := range m {
			add("%s %s %s=%s", subject, kind, k, v)
		}
	}
	members := func(subject string, g TargetGroup) {
		add("%s check %v", subject, g.HealthCheck)
		pairs(subject, "attribute", g.Attributes)
		for _, t := range g.Targets {
			add("%s target %s:%d%s", subject, t.ID, t.Port, map[bool]string{true: " draining"}[t.State == draining])
		}
	}
	for _, g := range w.SecurityGroups() {
		subject := "security-group " + g.Name
		ids = append(ids, g.ID, "<"+g.Name+">")
		add("%s in %s", subject, g.VPC)
		pairs(subject, "tag", g.Tags)
		for kind, rules := range map[string][]Rule{"ingress": g.Ingress, "egress": g.Egress} {
			for _, r := range rules {
				add("%s %s %s %q", subject, kind, r, r.Description)
			}
		}
	}
	for _, b := range w.Balancers() {
		subject := b.Type + "-balancer " + b.Name
		ids = append(ids, b.ARN, "<"+b.Name+">", b.DNSName, "<"+b.Name+">", strings.ToLower(b.DNSName), "<"+b.Name+">")
		add("%s %s %s in %v", subject, b.Scheme, b.IPAddressType, b.Subnets)
		pairs(subject, "attribute", b.Attributes)
		pairs(subject, "tag", b.Tags)
		for _, id := range b.SecurityGroups {
			add("%s security-group %s", subject, id)
		}
		for _, l := range b.Listeners {
			listener := fmt.Sprintf("%s listener %d", subject, l.Port)
			add("%s %s to %s %s %s", listener, l.Protocol, l.TargetGroup.Name, l.Certificate, l.SSLPolicy)
			pairs(listener, "attribute", l.Attributes)
			pairs(listener, "tag", l.Tags)
		}
		if b.Type == classic {
			members(subject, b.Listeners[0].TargetGroup)
		}
	}
	for _, g := range w.TargetGroups() {
		subject := "target-group " + g.Name
		ids = append(ids, g.ARN, "<"+g.Name+">")
		add("%s %s %d %s %s", subject, g.Protocol, g.Port, g.TargetType, g.IPAddressType)
		pairs(subject, "tag", g.Tags)
		members(subject, g)
	}
	for _, g := range w.Groups() {
		subject := "group " + g.Name
		add("%s size %d", subject, g.Size)
		pairs(subject, "tag", g.Tags)
		for _, h := range g.Hooks {
			add("%s hook %+v", subject, h)
		}
		for _, name := range slices.Concat(g.TargetGroups, g.Classics) {
			add("%s attached %s", subject, name)
		}
	}
	for _, r := range w.Records() {
		add("record %+v", r)
	}
	lines = each(lines, strings.NewReplacer(ids...).Replace)
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}
