package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/attribute"
)

// The checks in this package test for the value that they object to: Type == ALB, never Type != NLB.
// A mistyped value such as "nbl" has been reported already and equals neither, so it causes no second error.

func (r *report) balancer(doc balancerDoc, at path, preset presetPorts) LoadBalancer {
	lb := LoadBalancer{
		Name:               doc.Name,
		AWSName:            doc.AWSName,
		Type:               cmp.Or(doc.Type, NLB),
		Scheme:             cmp.Or(doc.Scheme, Internal),
		IPAddressType:      cmp.Or(doc.IPAddressType, IPv4),
		SecurityGroups:     distinct(doc.SecurityGroups),
		CrossZone:          valueOr(doc.CrossZone, true),
		DeletionProtection: valueOr(doc.DeletionProtection, true),
		Detach:             doc.Detach,
		AccessLogs:         (*AccessLogs)(doc.AccessLogs),
	}
	for _, record := range distinct(doc.DNS) {
		lb.DNS = append(lb.DNS, Record(record))
	}
	lb.Subnets = r.subnets(doc.Subnets, at.key("subnets"), lb)
	lb.Attributes = r.attributes(doc.Attributes, at.key("attributes"), attribute.Balancer, lb.Type)
	lb.Listeners = r.listeners(doc, at, lb, preset)
	lb.Replaces = r.replaces(doc.Replaces, at.key("replaces"), lb)

	if strings.HasPrefix(strings.ToLower(lb.AWSName), "internal-") {
		r.fail(at.key("awsName"), "AWS reserves names that start with internal-")
	}
	if _, set := lb.Attributes[attribute.DenyIPv6Internet]; set && lb.IPAddressType == IPv4 {
		// Not an error, because earlier releases accepted such specs.
		r.warn(at.key("attributes").entry(attribute.DenyIPv6Internet), "only a dualstack balancer has this attribute, so it is not sent")
	}
	if lb.Type == ALB && !lb.CrossZone {
		r.fail(at.key("crossZone"), "can't be turned off on an ALB")
	}
	if len(lb.Listeners) > 0 {
		r.checkSecurityGroups(lb, at)
		r.warnOfProtocols(lb, at)
	}
	return lb
}

func (r *report) warnOfProtocols(lb LoadBalancer, at path) {
	const lost = "so client certificates don't reach the API server, and kubelets and admin kubeconfigs can't log in through it"
	endsTLS := slices.ContainsFunc(lb.Listeners, func(l Listener) bool { return l.Protocol == TLS })
	passesThrough := slices.ContainsFunc(lb.Listeners, func(l Listener) bool { return l.Protocol == TCP && !l.Join })
	switch {
	case lb.Type == ALB:
		r.warn(at.key("type"), "an ALB ends TLS, %s", lost)
	case endsTLS && !passesThrough:
		r.warn(at.key("listeners"), "the balancer ends TLS and has no TCP passthrough listener, %s", lost)
	}
	if lb.Type == NLB && lb.AccessLogs != nil && !endsTLS {
		r.warn(at.key("accessLogs"), "an NLB logs only TLS listeners, and this one has none, so nothing is logged")
	}
}

func (r *report) checkNames(balancers []LoadBalancer) {
	names, awsNames := map[string]path{}, map[string]path{}
	for i, lb := range balancers {
		at := balancersPath.index(i)
		r.checkUnique(names, lb.Name, at.key("name"), "each balancer needs a name of its own")
		// The name becomes part of a host name, where letter case means nothing.
		r.checkUnique(awsNames, strings.ToLower(lb.AWSName), at.key("awsName"), "each balancer needs a name of its own")
	}
}

// checkUnique reports a value, other than an empty one, that an earlier field has too.
func (r *report) checkUnique(taken map[string]path, value string, at path, reason string) {
	if first, seen := taken[value]; seen {
		r.fail(at, "%s is also in %s; %s", value, first, reason)
	} else if value != "" {
		taken[value] = at
	}
}

// Compare orders records by name, and then by zone.
func (r Record) Compare(other Record) int {
	return cmp.Or(cmp.Compare(r.Name, other.Name), cmp.Compare(r.ZoneID, other.ZoneID))
}
