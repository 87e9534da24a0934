package adopt

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// addEntry adds the balancer to a spec, with these listeners. It asks the planner which of Fairlead's defaults it
// would impose, and pins each to its live value. It returns the text, and what applying that would still change.
func (in Input) addEntry(s spec.Spec, name string, listeners []listener, records []spec.Record) (text []byte, changes []balancer.Action, err error) {
	entry := liveEntry(name, *in.Live, listeners)
	s.LoadBalancers = append(slices.Clone(s.LoadBalancers), entry)
	for pinned := true; pinned; {
		var parsed spec.Spec
		if _, parsed, err = format(s); err != nil {
			return nil, nil, err
		}
		changes, pinned = nil, false
		for _, action := range in.planAsOwned(parsed, name, listeners).Actions {
			switch action := action.(type) {
			case balancer.Tag, balancer.Publish, balancer.SetRule:
				continue
			case balancer.SetAttributes:
				pinned = pin(entry, listeners, action) || pinned
			}
			changes = append(changes, action)
		}
	}
	// This is the one live value that is not kept: without the protection, one stray state: absent would delete the balancer.
	s.LoadBalancers[len(s.LoadBalancers)-1].DeletionProtection = true
	s.LoadBalancers[len(s.LoadBalancers)-1].DNS = records
	text, _, err = format(s)
	return text, changes, err
}

// otherSettings objects to a listener that makes no valid spec, or of which Fairlead would change more than an
// attribute. Attributes are let through because a cluster has one drain time, and its target groups may have several.
func (in Input) otherSettings(name string, s spec.Spec, l listener) string {
	_, changes, err := in.addEntry(s, name, []listener{l}, nil)
	if err != nil {
		return err.Error()
	}
	for _, action := range changes {
		if _, onlyAttributes := action.(balancer.SetAttributes); !onlyAttributes {
			return fmt.Sprintf("Fairlead would %s", action.Change())
		}
	}
	return ""
}

// planAsOwned plans the spec's last balancer alone, as if it and these listeners had their tags.
func (in Input) planAsOwned(s spec.Spec, name string, listeners []listener) balancer.Plan {
	s.LoadBalancers, s.State = s.LoadBalancers[len(s.LoadBalancers)-1:], spec.Active
	live, adopted, owned := *in.Live, in.Snapshot, in.Cluster.Ownership(name)
	live.Tags, live.Listeners = owned, slices.Clone(live.Listeners)
	adopted.Balancers, adopted.TargetGroups = map[string]*snapshot.Balancer{live.Name: &live}, map[string]*snapshot.TargetGroup{}
	for i := range live.Listeners {
		live.Listeners[i].Tags = nil
		if at := slices.IndexFunc(listeners, func(l listener) bool { return l.ARN == live.Listeners[i].ARN }); at >= 0 {
			g := *listeners[at].targetGroup
			live.Listeners[i].Tags, g.Tags, g.Port = owned, owned, listeners[at].targetPort
			adopted.TargetGroups[g.Name] = &g
		}
	}
	input := balancer.Input{Cluster: in.Cluster, Spec: s, Snapshot: adopted, Now: in.Now}
	for _, ref := range input.Query().Pools { // the target groups that Fairlead would make, had it none that fit
		if _, read := adopted.TargetGroups[ref.Key]; !read {
			adopted.TargetGroups[ref.Key] = nil
		}
	}
	return balancer.Converge(input)
}

// pin states in the entry the live values of the attributes that an action would set, and reports whether it added any.
// An attribute that has a field of its own can't be pinned.
func pin(entry spec.LoadBalancer, listeners []listener, set balancer.SetAttributes) (pinned bool) {
	at := slices.IndexFunc(listeners, func(l listener) bool { return l.TargetGroup == set.ID })
	if at < 0 {
		return false
	}
	given := entry.Listeners[at].TargetGroupAttributes
	for key := range set.Values {
		value, listed := listeners[at].targetGroup.Attributes.Value[key]
		if _, has := given[key]; listed && !has && attribute.TargetGroup[key].Field == "" {
			given[key], pinned = value, true
		}
	}
	// With connections cut at once, the planner drops the interval, and a spec may not give it.
	if given[attribute.CutWhenUnhealthy] == "true" {
		delete(given, attribute.UnhealthyDraining)
	}
	return pinned
}
