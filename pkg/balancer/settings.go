package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/spec"
)

// create waits for the security groups, because an NLB born without any can never have one.
func (s *site) create(subnets []Mapping, groups []string, open string) {
	w := s.want
	summary := fmt.Sprintf("%s %s %s in %s", w.Scheme, w.Type, s.entry.AWSName, subnetIDs(subnets))
	s.after(open, CreateBalancer{
		described: change("create", s.resource(), "", summary),
		Name:      s.entry.AWSName, Type: w.Type, Scheme: w.Scheme, IPAddressType: w.IPAddressType,
		Subnets: subnets, SecurityGroups: groups, Tags: s.newTags(s.entry.AWSName),
	})
}

func (s *site) settings(groups []string, open string) {
	live := s.live
	if live.State == "failed" {
		s.find(finding.New(finding.BalancerFailed, s.resource(), "AWS could not set it up: %s", cmp.Or(live.Reason, "no reason given")))
	}
	s.attributes(s.ref(), "balancer", live.Attributes, balancerAttributes(*s.want), accessLogs(*s.want), s.want.Attributes)
	if was := sorted(live.SecurityGroups); len(groups) > 0 && len(was) > 0 && !slices.Equal(groups, was) {
		loses := slices.ContainsFunc(was, func(id string) bool { return !slices.Contains(groups, id) })
		d := change("set-security-groups", s.resource(), strings.Join(was, ", "), strings.Join(groups, ", ")).cuts(loses)
		s.after(open, SetSecurityGroups{d, live.ARN, groups})
	}
	s.addressType()
}

func (s *site) addressType() {
	live, want := s.live.IPAddressType, s.want.IPAddressType
	if live == want {
		return
	}
	set := SetIPAddressType{change("set-address-type", s.resource(), string(live), string(want)).cuts(want == spec.IPv4), s.live.ARN, want}
	usesIPv6 := slices.ContainsFunc(s.live.Listeners, func(l Listener) bool {
		group := s.groupByARN(l.TargetGroup)
		return group != nil && group.IPType == spec.IPv6
	})
	switch {
	case want == spec.Dualstack:
		s.do(set)
	case s.entry.Protected:
		s.find(finding.New(finding.RemovalBlocked, s.resource(), "it stays dualstack: clients may use its IPv6 addresses"))
	default:
		s.after(cmp.Or(unless(!usesIPv6, "its IPv6 target groups to be replaced"), s.ipv6RecordsGone()), set)
	}
}

// dualstack reports whether the balancer takes IPv6 clients, or is about to.
func (s *site) dualstack() bool {
	return s.want.IPAddressType == spec.Dualstack || s.live != nil && s.live.IPAddressType == spec.Dualstack
}

// scheme is the one that the balancer has, whatever the spec now says.
func (s *site) scheme() spec.Scheme {
	if s.live != nil {
		return s.live.Scheme
	}
	return s.want.Scheme
}
