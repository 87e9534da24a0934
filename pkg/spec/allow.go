package spec

import (
	"net/netip"
	"slices"
	"strings"
)

// AWS's quotas. Rules are counted for each direction and address family.
const (
	defaultRules = 60
	// maxRules is as far as AWS raises that: rules per group times groups per interface can't pass it.
	maxRules          = 1000
	maxSecurityGroups = 5
)

// String is the entry as a spec has it.
func (s Source) String() string {
	switch {
	case s.VPC:
		return "vpc"
	case s.NATGateways:
		return "natGateways"
	case s.CIDR.IsValid():
		return s.CIDR.String()
	}
	return s.PrefixList + s.SecurityGroup
}

func parseSource(text string) (Source, bool) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return Source{CIDR: prefix.Masked()}, !prefix.Addr().Is4In6()
	}
	if addr, err := netip.ParseAddr(text); err == nil {
		return Source{CIDR: netip.PrefixFrom(addr, addr.BitLen())}, addr.Zone() == "" && !addr.Is4In6()
	}
	switch {
	case strings.EqualFold(text, "vpc"):
		return Source{VPC: true}, true
	case strings.EqualFold(text, "natGateways"):
		return Source{NATGateways: true}, true
	case matches(`^pl`+idDigits, text):
		return Source{PrefixList: text}, true
	}
	return Source{SecurityGroup: text}, matches(`^sg`+idDigits, text)
}

func cleanSource(text string) (string, bool) {
	source, ok := parseSource(text)
	return source.String(), ok
}

func (r *report) sources(allow allowDoc, at path, lb LoadBalancer) []Source {
	var sources []Source
	for i, text := range allow {
		source, _ := parseSource(text) // decode has reported a bad one
		if source.CIDR.Addr().Is6() && lb.IPAddressType == IPv4 {
			r.warn(at.index(i), "admits nobody, since the balancer has no IPv6 address; set ipAddressType: dualstack")
		}
		sources = append(sources, source)
	}
	return distinct(sources)
}

func (r *report) checkSecurityGroups(lb LoadBalancer, at path) {
	groups := len(lb.SecurityGroups)
	if slices.ContainsFunc(lb.Listeners, func(l Listener) bool { return len(l.Allow) > 0 }) {
		groups++
	}
	switch {
	case groups > maxSecurityGroups:
		r.fail(at.key("securityGroups"), "gives the balancer %d security groups, counting any made for allow; the limit is %d", groups, maxSecurityGroups)
	case groups == 0 && lb.Type == ALB:
		r.fail(at.key("allow"), "an ALB needs a security group; list who may connect, or give securityGroups")
	case groups == 0 && lb.Scheme == InternetFacing:
		r.warn(at.key("allow"), "the balancer has no security group, so the whole internet can connect to it; Fairlead keeps such a balancer, but makes none")
	}
	const needs = "needs at least %d inbound rules (one for each source and port, and one for ICMP); "
	switch rules := fewestRules(lb.Listeners); {
	case rules > maxRules:
		r.fail(at.key("allow"), needs+"no security group holds more than %d", rules, maxRules)
	case rules > defaultRules:
		r.warn(at.key("allow"), needs+"a security group holds %d unless that quota of the account has been raised", rules, defaultRules)
	}
}

// fewestRules counts the fuller address family. Only AWS knows what a prefix list, vpc or
// natGateways comes to, so each counts as one.
func fewestRules(listeners []Listener) int {
	v4, v6 := 1, 1
	for _, l := range listeners {
		for _, source := range l.Allow {
			if source.CIDR.Addr().Is6() || source.SecurityGroup != "" {
				v6++
			}
			if !source.CIDR.Addr().Is6() {
				v4++
			}
		}
	}
	return max(v4, v6)
}
