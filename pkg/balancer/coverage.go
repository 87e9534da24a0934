package balancer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// whyNotReady says what to wait for before the successor may stand in for the old balancer. It is asked before the
// switch and again before the delete; notYet is "switched" or "deleted", for the findings' text.
// Too few healthy nodes are a finding only once they are overdue.
func (m *migration) whyNotReady(notYet string, overdue bool) (waitFor string, findings []finding.Finding) {
	if !m.next.aws.SecurityGroups.OK || !m.nodes.Complete {
		return "a read of the nodes and the security groups", nil
	}
	if need := m.missingHealth(); need != "" {
		if overdue {
			findings = append(findings, finding.New(finding.MigrationBlocked, m.next.id(), "not %s: it needs %s", notYet, need))
		}
		return need, findings
	}
	if m.spec.Narrow {
		return "", nil
	}
	if !all(filter(m.old.ports(), m.next.wantsPort), func(port int32) bool {
		old, next := m.offers(port)
		return old.read && next.read
	}) {
		return "a read of both balancers' certificates and attributes", nil
	}
	if gap := m.gap(); gap != "" {
		return "it to cover all that the old balancer does", []finding.Finding{
			finding.New(finding.MigrationBlocked, m.next.id(), "%s is not %s: %s", m.old.Resource, notYet, gap).
				WithRemedy("give the new balancer the old one's listeners, sources and nodes, or set narrow: true in replaces")}
	}
	return "", nil
}

// missingHealth says what the successor needs to be as healthy as the old balancer, if anything.
func (m *migration) missingHealth() string {
	for _, l := range m.next.want.Listeners {
		group := m.next.behind(l.Port)
		old, oldHasPort := m.old.targets(l.Port)
		if group == nil || !group.Targets.OK || oldHasPort && !old.OK {
			return fmt.Sprintf("a read of the targets on port %d", l.Port)
		}
		if need := max(1, m.nodes.healthyNodes(old.Value)); m.nodes.healthyNodes(group.Targets.Value) < need {
			return fmt.Sprintf("%d healthy nodes on port %d", need, l.Port)
		}
	}
	return ""
}

// gap says what the old balancer gives clients and the successor does not, if anything.
// Health checks ignore inbound rules, so health alone would not show it.
func (m *migration) gap() string {
	live := m.next.live
	if m.old.live.Scheme == spec.InternetFacing && live.Scheme == spec.Internal {
		return "the old balancer is internet-facing, and this one is internal"
	}
	if m.hadIPv6Clients() && live.IPAddressType != spec.Dualstack {
		return "clients reach the old balancer over IPv6, and this balancer is not dualstack"
	}
	for _, port := range m.old.ports() {
		if !m.next.wantsPort(port) {
			return fmt.Sprintf("it has no listener on port %d", port)
		}
		was, now := m.offers(port)
		if lost := was.lostBy(now); lost != "" {
			return fmt.Sprintf("on port %d, %s", port, lost)
		}
		old := m.old.live.Walk(port).Targets.Value
		if have, selected := m.nodes.healthyTargets(old), len(m.nodes.Staying()); have > selected && have > m.nodes.healthyNodes(old) {
			return fmt.Sprintf("the old balancer has %d healthy targets on port %d, and only %d nodes are selected", have, port, selected)
		}
		if source, lost := m.lostSource(port); lost {
			return fmt.Sprintf("it does not admit %s on port %d", source.Peer(), port)
		}
	}
	return ""
}

// offers are what the old balancer and its successor give clients on a port.
func (m *migration) offers(port int32) (old, next offer) {
	return offerOf(m.old.live.Walk(port)), offerOf(reach.Of(m.next.aws, m.next.live).Walk(port))
}

// notCarriedOver reports what stays behind with the old balancer, and does not keep the records from moving.
func (m *migration) notCarriedOver() (findings []finding.Finding) {
	old, next := m.old, m.next
	report := func(id resource.ID, cause, remedy string) {
		findings = append(findings, finding.New(finding.NotCarriedOver, id, "%s", cause).WithRemedy("%s", remedy))
	}
	for _, d := range m.dependentsOfOld() {
		report(old.Resource, d.what+" depends on it, and does not move", d.remedy+". A record moves with the rest if it is in dns before the switch")
	}
	if next.live == nil {
		return findings
	}
	lost := filter(slices.Sorted(maps.Keys(old.live.Tags)), func(key string) bool {
		_, has := next.live.Tags[key]
		_, wanted := next.specTags[key]
		return !has && !wanted && key != names.TagName && !strings.HasPrefix(key, "aws:") && !strings.HasPrefix(key, names.TagPrefix)
	})
	if len(lost) > 0 {
		report(next.id(), fmt.Sprintf("it lacks the tags %s of %s", strings.Join(lost, ", "), old.Resource), "add to tags those that you need")
	}
	if old.live.Attributes.Value[attribute.AccessLogsEnabled] == "true" && next.want.AccessLogs == nil {
		report(next.id(), "it writes no access logs, and "+old.Resource.String()+" does", "add accessLogs, unless this is what you want")
	}
	for _, port := range old.ports() {
		if was, now := m.offers(port); now.read {
			for _, difference := range was.differences(now) {
				report(next.listenerID(port), difference, "set idleTimeout, preserveClientIP or sslPolicy, unless this is what you want")
			}
		}
	}
	return findings
}

// lostSource finds clients that the old balancer admits on a port, and the successor does not.
func (m *migration) lostSource(port int32) (snapshot.Rule, bool) {
	live := m.next.live
	path := reach.Of(m.next.aws, live).Walk(port)
	for _, source := range reach.Sources(m.next.aws, m.old.live.SecurityGroups, port) {
		if source.CIDR.Addr().Is6() && !m.hadIPv6Clients() {
			continue
		}
		if m.old.live.Scheme != live.Scheme {
			source = snapshot.Rule{CIDR: reach.AnyIPv4} // private clients will come from public addresses that no rule names
		}
		if !path.Admits(source) {
			return source, true
		}
	}
	return snapshot.Rule{}, false
}
