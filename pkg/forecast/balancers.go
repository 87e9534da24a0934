package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// placeholder stands for an ARN, id or DNS name that AWS has yet to choose. Later steps may print it.
func placeholder(a balancer.Action) string { return "(" + a.Change().Resource.String() + ")" }

// applyBalancer does to the account what AWS would.
func (a *account) applyBalancer(action balancer.Action) {
	switch action := action.(type) {
	case balancer.CreateBalancer:
		a.createBalancer(action)
	case balancer.CreateTargetGroup:
		a.createTargetGroup(action)
	case balancer.CreateListener:
		b := a.balancer(action.Balancer)
		b.Listeners = append(b.Listeners, snapshot.Listener{ARN: placeholder(action), Tags: action.Tags, Certificates: snapshot.Is([]string{})})
		a.setListener(placeholder(action), action.ListenerSettings)
	case balancer.CreateSecurityGroup:
		everywhere := snapshot.Rule{Egress: true, Protocol: "-1", CIDR: reach.AnyIPv4} // as AWS starts each group
		group := snapshot.SecurityGroup{ID: placeholder(action), VPC: action.VPC, Tags: action.Tags, Rules: []snapshot.Rule{everywhere}}
		a.Snapshot.SecurityGroups.Value = append(a.Snapshot.SecurityGroups.Value, group)
	case balancer.Delete:
		a.delete(action.Ref)
	case balancer.SetAttributes:
		attributes := a.attributes(action.Ref)
		attributes.Value = merged(attributes.Value, action.Values)
	case balancer.Tag:
		a.editTags(action.ID, action.Values, nil)
	case balancer.Untag:
		a.editTags(action.ID, nil, action.Keys)
	case balancer.SetListener:
		a.setListener(action.ARN, action.ListenerSettings)
	case balancer.SetHealthCheck:
		a.Snapshot.TargetGroups.ByARN(action.ARN).HealthCheck, a.pools[action.ARN].HTTPCheck = action.New, action.New.Protocol != spec.TCP
	case balancer.SetSubnets:
		b := a.balancer(action.ARN)
		b.Subnets = action.Subnets
		setAddressType(b, cmp.Or(action.IPAddressType, b.IPAddressType))
	case balancer.SetSecurityGroups:
		a.balancer(action.ARN).SecurityGroups = action.Groups
	case balancer.SetIPAddressType:
		setAddressType(a.balancer(action.ARN), action.Type)
	case balancer.SetRule:
		a.setRule(action)
	case balancer.ChangeRecords:
		for _, edit := range action.Edits {
			record := spec.Record{Name: edit.Name, ZoneID: action.ZoneID}
			kept := without(a.Snapshot.Records[record], func(set snapshot.RecordSet) bool { return slices.Contains(edit.Delete, set) })
			a.Snapshot.Records[record] = with(kept, edit.Create...)
		}
	case balancer.Detach:
		a.detach(action.Attachment)
	case balancer.Publish:
		if a.Snapshot.Parameters.Value[action.Path] = action.Value; action.Value == "" {
			delete(a.Snapshot.Parameters.Value, action.Path)
		}
	}
}

func (a *account) createBalancer(c balancer.CreateBalancer) {
	b := &snapshot.Balancer{
		ARN: placeholder(c), Name: c.Name, Alias: snapshot.Alias{DNSName: placeholder(c), ZoneID: placeholder(c)},
		Type: c.Type, Scheme: c.Scheme, IPAddressType: c.IPAddressType, State: "provisioning", Created: a.Now,
		Subnets: c.Subnets, SecurityGroups: c.SecurityGroups, Tags: c.Tags, Attributes: defaults(attribute.Balancer, c.Type),
	}
	b.Attributes.Value[attribute.CrossZone] = strconv.FormatBool(c.Type == spec.ALB)
	setAddressType(b, c.IPAddressType)
	for vpc, network := range a.Snapshot.Networks {
		if network != nil && slices.ContainsFunc(network.Subnets, func(s snapshot.Subnet) bool { return s.ID == c.Subnets[0].Subnet }) {
			b.VPC = vpc
		}
	}
	a.Snapshot.Balancers[c.Name] = b
}

func (a *account) createTargetGroup(c balancer.CreateTargetGroup) {
	g := &snapshot.TargetGroup{
		ARN: placeholder(c), Name: c.Name, Shape: c.Shape, HealthCheck: c.HealthCheck, Tags: c.Tags,
		Attributes: defaults(attribute.TargetGroup, spec.ALB), Targets: snapshot.Is([]snapshot.Target{}),
	}
	if c.Protocol == spec.TCP || c.Protocol == spec.TLS {
		g.Attributes = defaults(attribute.TargetGroup, spec.NLB)
		g.Attributes.Value[attribute.PreserveClientIP] = strconv.FormatBool(c.TargetType == spec.InstanceTarget)
	}
	a.Snapshot.TargetGroups[c.Name] = g
	a.pools[g.ARN] = new(g.Pool())
}

func defaults(table attribute.Table, of spec.Type) snapshot.Known[map[string]string] {
	values := map[string]string{}
	for key, d := range table {
		if d.Default != "" && (d.Only == "" || d.Only == string(of)) {
			values[key] = d.Default
		}
	}
	return snapshot.Is(values)
}

// setAddressType also adds or takes away the attribute that only a dualstack balancer has.
func setAddressType(b *snapshot.Balancer, to spec.IPType) {
	attributes := clone(b.Attributes.Value)
	attributes[attribute.DenyIPv6Internet] = cmp.Or(attributes[attribute.DenyIPv6Internet], strconv.FormatBool(b.Scheme == spec.Internal))
	if to != spec.Dualstack {
		delete(attributes, attribute.DenyIPv6Internet)
	}
	b.IPAddressType, b.Attributes.Value = to, attributes
}

func (a *account) setListener(arn string, settings snapshot.ListenerSettings) {
	b, l := a.listener(arn)
	if settings.Protocol == spec.TCP && l.Protocol != spec.TCP {
		l.Attributes = snapshot.Is(map[string]string{attribute.TCPIdleTimeout: attribute.Balancer[attribute.TCPIdleTimeout].Default})
	}
	was := l.TargetGroup
	l.ListenerSettings = settings
	a.relink(b, was)
	a.relink(b, settings.TargetGroup)
}

// relink records whether a balancer uses a target group, after a change to its listeners.
func (a *account) relink(b *snapshot.Balancer, arn string) {
	g := a.Snapshot.TargetGroups.ByARN(arn)
	if g == nil {
		return
	}
	g.Balancers = without(g.Balancers, func(other string) bool { return other == b.ARN })
	if slices.ContainsFunc(b.Listeners, func(l snapshot.Listener) bool { return l.TargetGroup == arn }) {
		g.Balancers = append(g.Balancers, b.ARN)
	}
	a.pools[arn].InUse = len(g.Balancers) > 0
}

func (a *account) deleteListener(arn string) {
	b, l := a.listener(arn)
	if b == nil {
		return // it went with its balancer, in the same round
	}
	was := l.TargetGroup
	b.Listeners = without(b.Listeners, func(l snapshot.Listener) bool { return l.ARN == arn })
	a.relink(b, was)
}

func (a *account) delete(ref balancer.Ref) {
	switch ref.Kind {
	case balancer.KindBalancer:
		b := a.balancer(ref.ID)
		for _, l := range b.Listeners {
			a.deleteListener(l.ARN)
		}
		a.Snapshot.Balancers[b.Name] = nil
	case balancer.KindListener:
		a.deleteListener(ref.ID)
	case balancer.KindTargetGroup:
		a.Snapshot.TargetGroups[a.Snapshot.TargetGroups.ByARN(ref.ID).Name] = nil
	case balancer.KindClassic:
		a.Snapshot.Classics[ref.ID] = nil
	case balancer.KindSecurityGroup:
		a.Snapshot.SecurityGroups.Value = without(a.Snapshot.SecurityGroups.Value, func(g snapshot.SecurityGroup) bool { return g.ID == ref.ID })
	}
	delete(a.pools, ref.ID)
}

func (a *account) setRule(s balancer.SetRule) {
	for i, g := range a.Snapshot.SecurityGroups.Value {
		if g.ID == s.Group && s.Revoke {
			a.Snapshot.SecurityGroups.Value[i].Rules = without(g.Rules, func(r snapshot.Rule) bool { return r == s.Rule })
		} else if g.ID == s.Group {
			a.Snapshot.SecurityGroups.Value[i].Rules = with(g.Rules, s.Rule)
		}
	}
}

// attributes points at those of a balancer, a target group or a listener.
func (a *account) attributes(ref balancer.Ref) *snapshot.Known[map[string]string] {
	if b := a.balancer(ref.ID); b != nil {
		return &b.Attributes
	}
	if g := a.Snapshot.TargetGroups.ByARN(ref.ID); g != nil {
		return &g.Attributes
	}
	if _, l := a.listener(ref.ID); l != nil {
		return &l.Attributes
	}
	return &snapshot.Known[map[string]string]{} // it was deleted in the same round
}

// details has a line for each attribute that an action is about to set.
func (a *account) details(action balancer.Action) (lines []string) {
	set, ok := action.(balancer.SetAttributes)
	if !ok {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(set.Values)) {
		if was := a.attributes(set.Ref).Value[key]; was != "" {
			lines = append(lines, key+": "+was+" -> "+set.Values[key])
		} else {
			lines = append(lines, key+": "+set.Values[key])
		}
	}
	return lines
}
