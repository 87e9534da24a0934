package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// usualAPIPort is the API server's in every distribution but kOps.
const usualAPIPort = 6443

// askedFor inspects the listeners that --port names, or all of them.
func (in Input) askedFor() ([]listener, error) {
	for _, port := range in.Ports {
		if !slices.ContainsFunc(in.Live.Listeners, func(l snapshot.Listener) bool { return l.Port == port }) {
			return nil, fmt.Errorf("%s has no listener on port %d", in.Live.Name, port)
		}
	}
	var listeners []listener
	for _, l := range in.Live.Listeners {
		if in.asksFor(l.Port) {
			listeners = append(listeners, in.inspect(l))
		}
	}
	if len(listeners) == 0 {
		return nil, fmt.Errorf("%s has no listener, so there is nothing to take over", in.Live.Name)
	}
	return listeners, nil
}

func (o Options) asksFor(port int32) bool { return len(o.Ports) == 0 || slices.Contains(o.Ports, port) }

// apiListener finds the listener whose targets are the control plane. Every other one is measured against it.
// It does not guess between listeners that lead to different machines: those may be an ingress, or another cluster.
func (in Input) apiListener(listeners []listener) (listener, error) {
	narrow := func(keep func(listener) bool) {
		if fewer := where(listeners, keep); len(fewer) > 0 {
			listeners = fewer
		}
	}
	narrow(func(l listener) bool { return otherOwner(in.Cluster, l.Tags) == "" })
	var staying []string
	if nodes, given := in.GivenNodes(); given {
		staying = slices.Sorted(slices.Values(stayingIDs(in.roster(nodes))))
		narrow(func(l listener) bool { return l.overlaps(staying) })
	}
	narrow(func(l listener) bool { return l.Port == usualAPIPort || l.targetPort == usualAPIPort })
	narrow(func(l listener) bool { return len(l.instances) > 0 })
	narrow(func(l listener) bool { return slices.Equal(l.instances, staying) })
	for _, l := range listeners[1:] {
		if first := listeners[0]; !slices.Equal(l.instances, first.instances) {
			return listener{}, fmt.Errorf("nothing was tagged: port %d leads to %s, and port %d to %s; name the control plane's ports with --port",
				first.Port, listOf(first.instances), l.Port, listOf(l.instances))
		}
	}
	narrow(func(l listener) bool { return l.obstacle == "" })
	narrow(func(l listener) bool { return l.Port == usualAPIPort })
	narrow(func(l listener) bool { return l.Protocol == spec.TCP })
	if api := listeners[0]; api.obstacle != "" {
		return api, refusal(api)
	}
	return listeners[0], nil
}

func refusal(l listener) error {
	return fmt.Errorf("nothing was tagged, because a spec can't keep port %d as it is: %s", l.Port, l.obstacle)
}

// choose returns the listeners that the spec s can take with no change to their targets or settings, by port.
// Each of the others is a note. Failing to take the API's, or one that --port names, is an error.
func (in Input) choose(d *Draft, s spec.Spec, api listener, listeners []listener) (taken []listener, err error) {
	roster := in.roster(s.Nodes)
	// The API's goes first, since of two listeners with one target group only the first is taken.
	for _, l := range append([]listener{api}, where(listeners, func(l listener) bool { return l.Port != api.Port })...) {
		if l.obstacle == "" {
			l.obstacle = cmp.Or(sharing(l, taken), in.otherNodes(l, api, roster), in.otherSettings(d.Name, s, l))
		}
		switch {
		case l.obstacle == "":
			taken = append(taken, l)
		case l.Port == api.Port || len(in.Ports) > 0:
			return nil, refusal(l)
		default:
			d.note("the listener on port %d stays its owner's, untagged: %s", l.Port, l.obstacle)
		}
	}
	slices.SortFunc(taken, func(a, b listener) int { return cmp.Compare(a.Port, b.Port) })
	return taken, in.checkLeftUntagged(taken)
}

// checkLeftUntagged refuses to leave out a listener that an earlier adopt tagged: Fairlead would take it for one that the spec has dropped.
func (in Input) checkLeftUntagged(taken []listener) error {
	for _, left := range in.Live.Listeners {
		if !in.Cluster.Owns(left.Tags) || left.Tags[names.TagTemporary] != "" || slices.ContainsFunc(taken, func(l listener) bool { return l.Port == left.Port }) {
			continue
		}
		untag := []string{"aws", "elbv2", "remove-tags", "--tag-keys", names.TagDeployment, names.TagCluster, names.TagBalancer, "--resource-arns", left.ARN}
		if left.TargetGroup != "" {
			untag = append(untag, left.TargetGroup)
		}
		return fmt.Errorf("nothing was tagged: the listener on port %d is not taken, but has this cluster's tags, so Fairlead would delete it; first run: %s", left.Port, names.Shell(untag...))
	}
	return nil
}

func sharing(l listener, taken []listener) string {
	if at := slices.IndexFunc(taken, func(t listener) bool { return t.TargetGroup == l.TargetGroup }); at >= 0 {
		return fmt.Sprintf("it shares the target group of port %d, and in a spec each listener has its own", taken[at].Port)
	}
	return ""
}

// otherNodes objects to a listener whose targets would change, unless the operator has asked
// for that: by naming the nodes with --group, or by giving a cluster a balancer that has no targets.
func (in Input) otherNodes(l, api listener, roster *roster.Roster) string {
	changes := l.changesUnder(roster)
	asked := in.StoredText == nil && len(in.Groups) > 0 || api.empty()
	likeAPI := slices.Equal(l.instances, api.instances) && !slices.ContainsFunc(l.attachedTo, func(g snapshot.Group) bool { return !api.isAttachedTo(g.Name) })
	switch {
	case changes == "", asked && likeAPI:
		return ""
	case l.Port != api.Port:
		return fmt.Sprintf("it does not lead to the cluster's nodes, so Fairlead would %s", changes)
	case in.StoredText != nil:
		return fmt.Sprintf("under the stored spec's nodes, Fairlead would %s; do that yourself first", changes)
	}
	return fmt.Sprintf("Fairlead would %s; do that yourself first, or accept it by naming the nodes' group with --group", changes)
}

// noteConsequences says what follows from taking these listeners, besides what the spec shows.
func (in Input) noteConsequences(d *Draft, nodes spec.Nodes, taken []listener) {
	roster := in.roster(nodes)
	for _, l := range taken {
		if l.targetGroup == nil {
			continue
		}
		if changes := l.changesUnder(roster); changes != "" {
			d.note("on port %d Fairlead will %s", l.Port, changes)
		}
		if len(l.attachedTo) > 0 {
			d.note("group %s registers the nodes of port %d itself, so the roll guard is off there until you set detach: true on the balancer", l.attachedTo[0].Name, l.Port)
		}
	}
	var others []string
	for _, other := range in.Live.Listeners {
		if slices.ContainsFunc(taken, func(l listener) bool { return l.Port == other.Port }) {
			continue
		}
		others = append(others, fmt.Sprint(other.Port))
		if slices.ContainsFunc(taken, func(l listener) bool { return l.TargetGroup == other.TargetGroup }) {
			d.note("port %d forwards to a target group that becomes Fairlead's, so it will follow the cluster's nodes", other.Port)
		}
	}
	if len(others) > 0 {
		d.note("Fairlead won't delete the balancer while it has someone else's listener (now on %s)", strings.Join(others, ", "))
	}
}
