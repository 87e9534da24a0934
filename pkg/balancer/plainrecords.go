package balancer

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// PlainRecord is a name that was found holding the nodes' own addresses. It moves to the balancer once
// the spec is approved and the balancer serves, and gets its addresses back when the spec drops it.
type PlainRecord struct {
	spec.Record
	Addresses []string `json:"addresses"`
	TTL       int64    `json:"ttl"`
	// Found is zero if the name held addresses when the spec first listed it. Otherwise someone may have pointed
	// it there to get round the balancer, so only an approval that is given after this time moves it.
	Found time.Time `json:"found,omitzero"`
	Moved bool      `json:"moved,omitempty"`
}

// AwaitsApproval reports whether some record has yet to move, so that the plan depends on Input.Approved.
func (l Ledger) AwaitsApproval() bool {
	return slices.ContainsFunc(l, func(e Entry) bool { return !all(e.Plain, func(r PlainRecord) bool { return r.Moved }) })
}

func (e *Entry) plainRecord(record spec.Record) (PlainRecord, bool) {
	return first(e.Plain, func(r PlainRecord) bool { return r.Record == record })
}

func (e *Entry) forgetPlain(record spec.Record) {
	e.Plain = filter(e.Plain, func(r PlainRecord) bool { return r.Record != record })
}

// notePlain keeps the ledger in step with a name's record sets. It reports whether they are addresses that may be moved.
func (p recordPlanner) notePlain(record spec.Record, sets []snapshot.RecordSet, newlyListed bool) bool {
	b := p.b
	noted, known := b.entry.plainRecord(record)
	var addresses []string
	for _, set := range sets {
		addresses = append(addresses, strings.Fields(set.Addresses)...)
	}
	movable := all(sets, func(set snapshot.RecordSet) bool { return set.Addresses != "" }) && slices.ContainsFunc(addresses, p.isNodes) &&
		(b.want.Scheme == spec.InternetFacing || !slices.ContainsFunc(addresses, p.isNodesPublic))
	switch {
	case movable:
		if !newlyListed && (!known || noted.Moved) {
			noted.Found = b.timers.now
		}
		noted = PlainRecord{Record: record, Addresses: addresses, TTL: sets[0].TTL, Found: noted.Found}
	case known && slices.ContainsFunc(sets, b.pointsHere):
		noted.Moved = true
	default:
		return false
	}
	if at := slices.IndexFunc(b.entry.Plain, func(r PlainRecord) bool { return r.Record == record }); at >= 0 {
		b.entry.Plain[at] = noted
	} else {
		b.entry.Plain = append(b.entry.Plain, noted)
	}
	return movable
}

func (p recordPlanner) isNodes(address string) bool {
	return p.isNodesPublic(address) || slices.ContainsFunc(p.nodes.running(), func(n roster.Node) bool { return slices.Contains(n.Addresses(), address) })
}

func (p recordPlanner) isNodesPublic(address string) bool {
	return slices.ContainsFunc(p.nodes.running(), func(n roster.Node) bool { return n.PublicIPv4 == address })
}

// takeOver replaces the addresses with an alias in one batch, so the name never fails to resolve.
func (p recordPlanner) takeOver(record spec.Record, sets []snapshot.RecordSet) {
	b, id := p.b, resource.Record.Named(record.Name)
	noted, _ := b.entry.plainRecord(record)
	move := change(resource.Point, id, describeSets(sets), b.id().String())
	whole := func(l spec.Listener) bool {
		return reach.Of(b.aws, b.live).Walk(l.Port).Outcome(b.cluster, nil).State == reach.Whole
	}
	switch {
	case p.approved.IsZero() || p.approved.Before(noted.Found):
		p.out.report(finding.New(finding.RecordConflict, id, "it holds the nodes' own addresses (%s), and does not lead to %s", describeSets(sets), b.id()).
			WithRemedy("to have it moved once the balancer serves, run: %s", b.cluster.Command("approve")))
	case !b.serves() || !all(b.want.Listeners, whole):
		p.out.after("the balancer to serve", move)
	case b.timers.now.Sub(b.live.Created) < provisionLag:
		p.out.waitUntil(move, "the new balancer to carry traffic", b.live.Created.Add(provisionLag))
	default:
		p.point(record, sets, b.wantedSets())
	}
}

// formerSets are the addresses that a name had before it moved, less those that no node has now: they may be a stranger's.
func (p recordPlanner) formerSets(record spec.Record) (sets []snapshot.RecordSet) {
	noted, _ := p.b.entry.plainRecord(record)
	for _, kind := range []string{"A", "AAAA"} {
		kept := filter(noted.Addresses, func(a string) bool { return p.isNodes(a) && strings.Contains(a, ":") == (kind == "AAAA") })
		if len(kept) > 0 {
			sets = append(sets, snapshot.RecordSet{Type: kind, TTL: noted.TTL, Addresses: strings.Join(kept, " ")})
		}
	}
	return sets
}
