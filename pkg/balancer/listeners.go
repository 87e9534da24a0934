package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// warmUp is how long a new target group or balancer may take to turn healthy before that is a finding.
const warmUp = 10 * time.Minute

// listenerPlanner gives each port its listener, and moves a listener from one target group to the next.
type listenerPlanner struct {
	b            *managed
	nodes        nodes
	targetGroups targetGroupPlanner
	deleter      poolDeleter
	out          *builder
}

func (p listenerPlanner) plan(wanted []wantedListener, waitForRules string) {
	b := p.b
	var warming []string // the ARNs of the target groups that listeners are about to move to
	var temporaryPorts []int32
	for _, w := range wanted {
		waitFor := p.targetGroups.plan(w, waitForRules, p.deleter)
		switch live, want := w.live, w.settings(); {
		case live == nil || b.ownsTemporary(*live):
			if w.groupPresence != foreign {
				p.out.after(cmp.Or(unless(b.live != nil, "the balancer"), unless(live == nil, "its port to be free"), waitFor), p.create(want, w.groupName))
			}
		case !b.owns(live.Tags):
			p.out.report(finding.New(finding.ListenerConflict, b.listenerID(live.Port), "someone else's listener has the port"))
		case w.groupPresence == unknown || w.groupPresence == foreign:
		case w.groupPresence == absent:
			p.out.after(waitFor, p.set(w))
		case live.TargetGroup != want.TargetGroup:
			warming = append(warming, want.TargetGroup)
			temporaryPorts = p.move(w, waitFor, temporaryPorts)
		default:
			if live.ListenerSettings != want {
				p.out.do(p.set(w))
			}
			attributePlanner{b.listenerRef(*live), live.Attributes, b.entry, listenerScope(live.Port), p.out}.plan(listenerAttributes(*b.want, w.spec))
		}
	}
	if b.live != nil {
		p.retire(warming, all(wanted, func(w wantedListener) bool { return w.groupPresence != unknown }))
	}
	p.deleter.retireTargetGroups(b, wanted)
}

func (w wantedListener) settings() snapshot.ListenerSettings {
	want := snapshot.ListenerSettings{Port: w.spec.Port, Protocol: w.spec.Protocol, Certificate: w.spec.Certificate, SSLPolicy: w.spec.SSLPolicy}
	if w.group != nil {
		want.TargetGroup = w.group.ARN
	}
	return want
}

func (p listenerPlanner) create(settings snapshot.ListenerSettings, groupName string) CreateListener {
	create := CreateListener{
		described:        change(resource.Create, p.b.listenerID(settings.Port), "", describeListener(settings, groupName)),
		ListenerSettings: settings, Tags: p.b.newTags(p.b.entry.AWSName),
	}
	if p.b.live != nil {
		create.Balancer = p.b.live.ARN
	}
	return create
}

func (p listenerPlanner) set(w wantedListener) SetListener {
	was, want := "no single target group", w.settings()
	if g := p.b.behind(w.spec.Port); g != nil {
		was = g.Name
	}
	d := change(resource.SetListener, p.b.listenerID(want.Port), describeListener(w.live.ListenerSettings, was), describeListener(want, w.groupName))
	return SetListener{d, w.live.ARN, want}
}

func describeListener(l snapshot.ListenerSettings, groupName string) string {
	if l.Certificate != "" {
		return fmt.Sprintf("%s (%s, %s) to %s", l.Protocol, l.Certificate, l.SSLPolicy, groupName)
	}
	return fmt.Sprintf("%s to %s", l.Protocol, groupName)
}

// move points a listener at another target group once that is as healthy as the one in use. AWS checks no target
// group that no listener uses, so a temporary listener on a closed port uses it meanwhile. It returns the ports
// that this plan has given to temporary listeners so far.
func (p listenerPlanner) move(w wantedListener, waitFor string, temporaryPorts []int32) []int32 {
	set, old := p.set(w), p.b.behind(w.spec.Port)
	have, need := p.nodes.healthyNodes(w.group.Targets.Value), 1
	if old != nil {
		need = max(1, p.nodes.healthyNodes(old.Targets.Value))
	}
	switch {
	case w.live.TargetGroup != "" && (old == nil || !old.Targets.OK), !w.group.Targets.OK, !p.nodes.Complete:
		p.out.after("a read of both target groups", set)
	case old != nil && len(old.Targets.Value) == snapshot.Count(old.Targets.Value, snapshot.Draining): // nothing to break
		p.out.after(waitFor, set)
	case have >= need:
		p.out.do(set)
	default:
		if !p.b.forwardsTo(w.group) {
			settings := w.settings()
			settings.Port = p.closedPort(temporaryPorts)
			temporaryPorts = append(temporaryPorts, settings.Port)
			create := p.create(settings, w.groupName)
			create.Tags[names.TagTemporary] = "true"
			p.out.after(waitFor, create)
		}
		p.out.after("the new target group to be as healthy as the old", set)
		if _, over := p.out.runTimer("warm/"+w.groupName, warmUp); over {
			p.out.report(finding.New(finding.ReplacementUnhealthy, w.group.Resource(), "it has %d healthy nodes, and needs %d to take over port %d", have, need, w.spec.Port))
		}
	}
	return temporaryPorts
}

// closedPort is a free port that the balancer's security groups do not admit, or else any free port.
func (p listenerPlanner) closedPort(taken []int32) (free int32) {
	rules := reach.RulesOf(p.b.aws, p.b.live.SecurityGroups...)
	for port := int32(65535); port > 1024; port-- {
		switch {
		case p.b.listenerOn(port) != nil || p.b.wantsPort(port) || slices.Contains(taken, port):
		case len(rules.Inbound(port)) == 0:
			return port
		case free == 0:
			free = port
		}
	}
	return free
}

// retire deletes the temporary listeners that have done their job, and the listeners that the spec has dropped.
func (p listenerPlanner) retire(warming []string, allGroupsRead bool) {
	b := p.b
	for _, l := range b.live.Listeners {
		ref := b.listenerRef(l)
		switch {
		case b.ownsTemporary(l):
			if b.wantsPort(l.Port) || allGroupsRead && !slices.Contains(warming, l.TargetGroup) {
				p.out.do(remove(ref, false))
			}
		case !b.dropped(l):
		case b.entry.Protected:
			p.out.report(b.keptByProtection(ref.Resource, "it stays and keeps its nodes"))
		default:
			b.entry.forgetRestores(listenerScope(l.Port))
			p.out.after(unless(b.serves() || b.idle(l), "the spec's listeners to serve"), remove(ref, true))
		}
	}
}
