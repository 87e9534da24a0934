package balancer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// A key of Entry.Restore is a scope, a slash and an attribute's key. A target group's scope is its name.
const (
	balancerScope       = "balancer"
	listenerScopePrefix = "listener:"
)

func listenerScope(port int32) string { return fmt.Sprint(listenerScopePrefix, port) }

func seconds(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) }

// count is 0 for an attribute that is missing or "off".
func count(value string) int {
	n, _ := strconv.Atoi(value)
	return n
}

func balancerAttributes(b spec.LoadBalancer) map[string]string {
	want := map[string]string{attribute.DeletionProtection: strconv.FormatBool(b.DeletionProtection)}
	if b.Type == spec.NLB {
		want[attribute.CrossZone] = strconv.FormatBool(b.CrossZone)
	} else if len(b.Listeners) > 0 {
		want[attribute.ALBIdleTimeout] = seconds(b.Listeners[0].IdleTimeout)
	}
	return want
}

func accessLogs(b spec.LoadBalancer) map[string]string {
	if b.AccessLogs == nil {
		return map[string]string{attribute.AccessLogsEnabled: "false"}
	}
	return map[string]string{attribute.AccessLogsEnabled: "true", attribute.AccessLogsBucket: b.AccessLogs.Bucket, attribute.AccessLogsPrefix: b.AccessLogs.Prefix}
}

func listenerAttributes(b spec.LoadBalancer, l spec.Listener) map[string]string {
	if b.Type != spec.NLB || l.IdleTimeout == 0 {
		return nil
	}
	return map[string]string{attribute.TCPIdleTimeout: seconds(l.IdleTimeout)}
}

// attributePlanner plans the attributes of one balancer, target group or listener.
type attributePlanner struct {
	ref  Ref
	live snapshot.Known[map[string]string]
	// entry keeps, under scope, the values to go back to.
	entry *Entry
	scope string
	out   *builder
}

// plan reports whether the attributes are right. Once the spec drops an optional key, that goes back to the value
// that it had before. Each map is an action of its own, because one refused key fails a whole call.
func (p attributePlanner) plan(optional map[string]string, always ...map[string]string) (settled bool) {
	if !p.live.OK {
		return false
	}
	live := p.live.Value
	optional = p.trackRestores(optional)
	if want, set := optional[attribute.SecondaryIPs]; set && count(want) < count(live[attribute.SecondaryIPs]) {
		p.out.report(finding.New(finding.ImmutableChange, p.ref.Resource, "AWS can't lower %s from %s to %s", attribute.SecondaryIPs, live[attribute.SecondaryIPs], want).
			WithRemedy("set it to %s in attributes, or add a balancer that replaces this one", live[attribute.SecondaryIPs]))
		delete(optional, attribute.SecondaryIPs)
	}
	for key, value := range maps.Clone(optional) {
		_, listed := live[key]
		switch takes := attribute.Takes(optional, key); {
		case takes && listed:
			continue
		case !takes && live[key] != "":
			p.out.report(finding.New(finding.AttributeRefused, p.ref.Resource, "AWS takes no empty value for %s, so it stays %s", key, live[key]))
		case takes && key != attribute.DenyIPv6Internet: // which is listed once the balancer is dualstack
			// AWS will probably refuse a key that it does not list, and that must hold nothing up.
			p.set(map[string]string{key: value})
		}
		delete(optional, key)
	}
	settled = p.set(optional)
	for _, want := range always {
		settled = p.set(want) && settled
	}
	return settled
}

// set reports whether there was nothing to set.
func (p attributePlanner) set(want map[string]string) bool {
	old, values := map[string]string{}, map[string]string{}
	for key, value := range want {
		if was, listed := p.live.Value[key]; was != value {
			values[key] = value
			if listed {
				old[key] = was
			}
		}
	}
	if len(values) > 0 {
		d := change(resource.SetAttributes, p.ref.Resource, plan.Pairs(old), plan.Pairs(values))
		p.out.do(SetAttributes{d.cuts(values[attribute.CrossZone] == "false"), p.ref, values})
	}
	return len(values) == 0
}

// trackRestores saves the live value of each key that the spec has begun to set, and forgets those that are back.
// It returns the spec's values together with those to go back to.
func (p attributePlanner) trackRestores(given map[string]string) map[string]string {
	want, live, prefix := map[string]string{}, p.live.Value, p.scope+"/"
	maps.Copy(want, given)
	for scoped, earlier := range p.entry.Restore {
		key, here := strings.CutPrefix(scoped, prefix)
		if _, set := given[key]; !here || set {
			continue
		}
		want[key] = earlier
		// One that AWS no longer lists, or would refuse, can't go back.
		if now, listed := live[key]; now == earlier || !listed || earlier == "" && !attribute.Takes(given, key) {
			delete(p.entry.Restore, scoped)
			delete(want, key)
		}
	}
	for key, value := range given {
		_, saved := p.entry.Restore[prefix+key]
		// Saved even if it is already right, or a later hand edit would pass for the earlier value.
		if was, listed := live[key]; listed && !saved {
			if p.entry.Restore == nil {
				p.entry.Restore = map[string]string{}
			}
			if was != value && attribute.TargetGroup.Risk(key, was, false) != "" {
				was = attribute.TargetGroup[key].Default // the spec is undoing a hand edit, which must not come back
			}
			p.entry.Restore[prefix+key] = was
		}
	}
	return want
}

// reportRisks reports the live values that can cut traffic and that the spec does not state. Fairlead leaves them
// alone, since someone may have meant them. It must follow plan, which forgets the restores that are done.
func (p attributePlanner) reportRisks(table attribute.Table, stated map[string]string, internetFacing bool) {
	for key, value := range p.live.Value {
		_, inSpec := stated[key]
		_, goingBack := p.entry.Restore[p.scope+"/"+key]
		if risk := table.Risk(key, value, internetFacing); risk != "" && !inSpec && !goingBack {
			p.out.report(finding.New(finding.AttributeRisky, p.ref.Resource, "%s is %s, which the spec does not ask for: %s", key, value, risk))
		}
	}
}

func (e Entry) forgetRestores(scope string) {
	maps.DeleteFunc(e.Restore, func(key, _ string) bool { return strings.HasPrefix(key, scope+"/") })
}

func (e Entry) restoresListener() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Restore)), func(key string) bool { return strings.HasPrefix(key, listenerScopePrefix) })
}
