package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// settingsPlanner creates a balancer, and changes the settings that AWS keeps on the balancer itself.
type settingsPlanner struct {
	b       *managed
	records snapshot.Records
	out     *builder
}

// create waits for the security groups, because an NLB born without any can never have one.
func (p settingsPlanner) create(subnets []snapshot.Mapping, groups []string, waitForRules string) {
	want, name := p.b.want, p.b.entry.AWSName
	p.out.after(waitForRules, CreateBalancer{
		described: change(resource.Create, p.b.id(), "", fmt.Sprintf("%s %s %s in %s", want.Scheme, want.Type, name, subnetIDs(subnets))),
		Name:      name, Type: want.Type, Scheme: want.Scheme, IPAddressType: want.IPAddressType,
		Subnets: subnets, SecurityGroups: groups, Tags: p.b.newTags(name),
	})
}

func (p settingsPlanner) update(groups []string, waitForRules string) {
	b, live := p.b, p.b.live
	if live.State == "failed" {
		p.out.report(finding.New(finding.BalancerFailed, b.id(), "AWS could not set it up: %s", cmp.Or(live.Reason, "no reason given")))
	}
	attributes := attributePlanner{b.ref(), live.Attributes, b.entry, balancerScope, p.out}
	attributes.plan(b.want.Attributes, balancerAttributes(*b.want), accessLogs(*b.want))
	attributes.reportRisks(attribute.Balancer, b.want.Attributes, live.Scheme == spec.InternetFacing)
	if _, set := b.want.Attributes[attribute.DenyIPv6Internet]; set && !b.dualstack() {
		p.out.report(finding.New(finding.AttributeRefused, b.id(), "only a dualstack balancer has %s, so it is not sent", attribute.DenyIPv6Internet).
			WithRemedy("remove it from attributes, or set ipAddressType: dualstack"))
	}
	if was := sorted(live.SecurityGroups); len(groups) > 0 && len(was) > 0 && !slices.Equal(groups, was) {
		loses := slices.ContainsFunc(was, func(id string) bool { return !slices.Contains(groups, id) })
		d := change(resource.SetSecurityGroups, b.id(), strings.Join(was, ", "), strings.Join(groups, ", ")).cuts(loses)
		p.out.after(waitForRules, SetSecurityGroups{d, live.ARN, groups})
	}
	p.addressType()
}

func (p settingsPlanner) addressType() {
	b := p.b
	live, want := b.live.IPAddressType, b.want.IPAddressType
	set := SetIPAddressType{change(resource.SetAddressType, b.id(), string(live), string(want)).cuts(want == spec.IPv4), b.live.ARN, want}
	switch {
	case live == want:
	case b.choosesIPv6Addresses(): // the zonePlanner sends them with the switch
	case want == spec.Dualstack:
		p.out.do(set)
	case b.entry.Protected:
		p.out.report(finding.New(finding.RemovalBlocked, b.id(), "it stays dualstack: clients may use its IPv6 addresses"))
	default:
		usesIPv6 := slices.ContainsFunc(b.live.Listeners, func(l snapshot.Listener) bool {
			group := b.aws.TargetGroups.ByARN(l.TargetGroup)
			return group != nil && group.IPType == spec.IPv6
		})
		p.out.after(cmp.Or(unless(!usesIPv6, "its IPv6 target groups to be replaced"), p.awaitAAAAExpiry()), set)
	}
}

// choosesIPv6Addresses reports whether the balancer is about to become dualstack with addresses from the spec.
// SetIpAddressType would pick others, and they can never be changed.
func (b *managed) choosesIPv6Addresses() bool {
	return b.live.IPAddressType == spec.IPv4 && b.want.IPAddressType == spec.Dualstack &&
		slices.ContainsFunc(b.want.Subnets, func(s spec.Subnet) bool { return s.IPv6Address != "" })
}

// awaitAAAAExpiry holds on to the IPv6 addresses until no resolver can still answer with one.
func (p settingsPlanner) awaitAAAAExpiry() (waitFor string) {
	own := p.b.entry.Records
	switch {
	case len(own) == 0:
		return ""
	case !all(own, p.records.Read) || p.records.Any(own, func(set snapshot.RecordSet) bool { return set.Type == "AAAA" && p.b.pointsHere(set) }):
		return "its AAAA records to go"
	}
	_, over := p.out.runTimer("ipv4/"+p.b.entry.Name, dnsLag)
	return unless(over, "its AAAA records to expire")
}
