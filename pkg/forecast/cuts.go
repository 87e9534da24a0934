package forecast

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// When says when connections would fail.
type When string

// The two moments.
const (
	Now      When = "now"
	NextRoll When = "next-roll"
)

// Harm is one reason why connections would fail.
type Harm struct {
	When     When        `json:"when"`
	Resource resource.ID `json:"resource"`
	Why      string      `json:"why"`
}

func (w When) String() string {
	if w == NextRoll {
		return "at the next roll"
	}
	return string(w)
}

func (h Harm) String() string { return fmt.Sprintf("%s: %s: %s", h.When, h.Resource, h.Why) }

// watch compares each port, after each step, with what clients have today.
type watch struct {
	*account
	before []route
	// today has the route behind each entrance, and exposed what would already go wrong there at a roll.
	today   map[entrance]route
	exposed map[entrance][]rollHazard
	// replaced are the balancers that a migration is about to delete.
	replaced map[string]bool
	cuts     []Harm
	// For these three, see Forecast.
	hazards        []rollHazard
	shutOut        []Harm
	shutOutSources []string
}

func newWatch(a *account, previous *spec.Spec) *watch {
	w := &watch{account: a, replaced: map[string]bool{}, before: a.routes(), today: map[entrance]route{}, exposed: map[entrance][]rollHazard{}}
	for _, r := range w.before {
		for _, e := range r.entrances {
			w.today[e], w.exposed[e] = r, hazardsToday(a.Members, previous, r)
		}
	}
	return w
}

// forgetReplaced stops watching a replaced balancer's own name once its migration has seen the last client leave.
func (w *watch) forgetReplaced(summaries []balancer.Summary) {
	for _, s := range summaries {
		if m := s.Migration; m != nil && (m.Phase == balancer.Detaching || m.Phase == balancer.Deleting) {
			w.replaced[m.From] = true
			maps.DeleteFunc(w.today, func(e entrance, r route) bool { return e.name != "" && r.resource.String() == m.From })
		}
	}
}

// after is called once a change has been applied, and reports whether it cuts traffic.
func (w *watch) after(c plan.Change) bool {
	why := w.plannersReason(c)
	if why != "" {
		w.cut(Harm{Now, c.Resource, why})
	}
	known := len(w.cuts)
	if c.Verb != resource.Register { // most steps of a large cluster, and none serves until it is checked
		w.compare(why != "")
	}
	return why != "" || len(w.cuts) > known
}

// compare notes what today's clients have lost so far. If a planner has marked the last change, a port that went with it needs no second mark.
func (w *watch) compare(marked bool) {
	if len(w.today) == 0 {
		return
	}
	now := map[entrance]route{}
	for _, r := range w.routes() {
		for _, e := range r.entrances {
			now[e] = r
		}
	}
	for _, was := range w.before {
		for _, e := range was.entrances {
			r, exists := now[e]
			switch _, watched := w.today[e]; {
			case !watched:
			case exists:
				for _, source := range without(was.walk.Sources, r.walk.Admits) {
					h := Harm{Now, r.id(), source.Peer() + " is no longer admitted"}
					if r.resource == was.resource && !slices.Contains(w.cuts, h) {
						w.shutOut, w.shutOutSources = append(w.shutOut, h), append(w.shutOutSources, source.Peer())
					}
					w.cut(h)
				}
				for _, why := range losses(was, r) {
					w.cut(Harm{Now, r.id(), why})
				}
			default:
				// A balancer's own ports go only by a delete, which the planner has judged.
				if delete(w.today, e); e.name == "" && !marked {
					w.cut(Harm{Now, resource.Record.Named(e.record.Name), fmt.Sprintf("it leads to a balancer with no listener on port %d", e.port)})
				}
			}
		}
	}
}

func (w *watch) cut(h Harm) {
	if !slices.Contains(w.cuts, h) {
		w.cuts = append(w.cuts, h)
	}
}

// id names a route's listener.
func (r *route) id() resource.ID {
	if r.resource.Kind == resource.Balancer {
		return resource.ListenerOf(r.resource.Name, r.entrances[0].port)
	}
	return r.resource
}

// plannersReason words a planner's own mark. A planner sees one change at a time, so it marks each rule that it
// revokes, even where a wider one has taken its place. Those kinds of change are judged by their effect instead.
func (w *watch) plannersReason(c plan.Change) string {
	switch verb := c.Verb; {
	case !c.Cuts, verb == resource.Revoke, verb == resource.SetSecurityGroups, verb == resource.SetAttributes:
		return ""
	case verb == resource.Delete:
		return "it is deleted, and the clients that use it lose their way in"
	case verb == resource.Point:
		return "it goes back to the nodes' own addresses, which no roll keeps up to date"
	case verb == resource.SetSubnets:
		return "it leaves a subnet, which ends the connections there"
	case verb == resource.SetAddressType:
		return "it loses its IPv6 addresses"
	case verb == resource.Deregister:
		return "it loses the nodes that serve it"
	}
	return "this closes a way in: " + c.String()
}

// losses says what, besides admission, the clients of one route would lose if they were given another.
func losses(was, now route) (why []string) {
	add := func(lost bool, format string, args ...any) {
		if lost {
			why = append(why, fmt.Sprintf(format, args...))
		}
	}
	add(was.walk.Public() && !now.walk.Public(), "it is no longer reachable from the internet")
	add(!was.walk.Public() && now.walk.Public() && !now.walk.Sources.Cover(reach.AnyIPv4), "private clients would come from public addresses, which it may not admit")
	if len(was.Nodes) == 0 {
		return why // nothing behind the port serves today, so no change there can make it worse
	}
	add(len(now.Nodes) == 0, "no node is healthy behind it")
	add(was.Protocol != "" && was.Protocol != now.Protocol, "it changes from %s to %s, so clients meet another certificate, and theirs are handled differently", was.Protocol, now.Protocol)
	add(!was.on(attribute.ProxyProtocol) && now.on(attribute.ProxyProtocol), "the nodes get a PROXY header, which kube-apiserver rejects")
	add(was.on(attribute.ProxyProtocol) && !now.on(attribute.ProxyProtocol), "the nodes no longer get the PROXY header that they expect")
	add(!was.on(attribute.PreserveClientIP) && now.on(attribute.PreserveClientIP) && !now.walk.Public(), "with client addresses preserved, a node that is routed to itself can't connect")
	add(!was.on(attribute.DenyIPv6Internet) && now.on(attribute.DenyIPv6Internet) && was.walk.Public(), "IPv6 clients on the internet are shut out")
	for _, id := range now.Nodes {
		add(now.closed[id] > was.closed[id], "%s", closedReason(id))
	}
	for _, zone := range now.emptyZones {
		add(!slices.Contains(was.emptyZones, zone), "cross-zone routing is off, and %s has no healthy node", zone)
	}
	for _, subnet := range now.walk.PrivateSubnets() {
		add(!slices.ContainsFunc(was.walk.PrivateSubnets(), func(s snapshot.Subnet) bool { return s.ID == subnet.ID }), "%s has no route to an internet gateway", subnet.ID)
	}
	return why
}

func closedReason(instance string) string {
	return instance + " passes its health check, but its security groups shut the traffic out"
}

// conclude judges where the change has ended.
func (w *watch) conclude() (ports []Port, cuts, risks []Harm) {
	after := w.routes()
	risk := func(h Harm) {
		if !slices.Contains(risks, h) {
			risks = append(risks, h)
		}
	}
	for _, r := range after {
		var served []entrance
		for _, e := range r.entrances {
			if len(w.today[e].Nodes) > 0 {
				served = append(served, e)
			}
		}
		handedBack := w.Spec.State == spec.Released && w.today[r.entrances[0]].managed
		if !r.managed && !handedBack || w.Spec.State == spec.Absent {
			continue
		}
		for _, h := range slices.Concat(routeHazards(r, w.Spec.Preset), nodeHazards(w.Members, r)) {
			if slices.ContainsFunc(served, func(e entrance) bool { return !slices.ContainsFunc(w.exposed[e], h.noWorseThan) }) {
				w.cut(h.Harm)
				w.hazards = append(w.hazards, h)
			} else {
				risk(h.Harm)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(r.closed)) {
			risk(Harm{Now, r.id(), closedReason(id)})
		}
		if len(served) == 0 && r.on(attribute.ProxyProtocol) {
			risk(Harm{Now, r.id(), "the nodes get a PROXY header, which kube-apiserver rejects"})
		}
	}
	return sideBySide(w.before, after), w.cuts, without(risks, func(h Harm) bool { return slices.Contains(w.cuts, h) })
}
