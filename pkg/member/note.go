package member

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Note records when something happened to a node, where AWS does not: that a hook began to wait, say, or that
// a Spot notice came. Notes are kept in the table, and each plan returns those that are still wanted.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Node is an instance id; in a note about a shared pool, a target.
	Node string `json:"node"`
	// Of is the node's group in a note about a hook, and otherwise a pool, if the note is about one.
	Of string    `json:"of,omitempty"`
	At time.Time `json:"at"`
}

// NoteKind says what happened. The values are stored.
type NoteKind string

const (
	// NoteSpot is a Spot notice, which shows in neither the instance's nor the group's state.
	NoteSpot NoteKind = "spot"

	noteShared       NoteKind = "shared" // a target of ours in someone else's pool
	noteLeaving      NoteKind = "leaving"
	noteDraining     NoteKind = "draining"
	noteTakenOut     NoteKind = "taken-out" // a leaving node that was deregistered while it was healthy
	noteLaunchLate   NoteKind = "launch-late"
	noteDrainLate    NoteKind = "drain-late"
	noteDied         NoteKind = "died"
	noteUnserved     NoteKind = "unserved"      // a pool with nodes to serve it, and none that does
	noteUntagged     NoteKind = "untagged"      // a running node that lacks readyTag
	noteUnregistered NoteKind = "unregistered"  // a node in service that its group has not put in an attached pool
	noteStalled      NoteKind = "stalled"       // a terminate hook that waits for another node to turn healthy
	noteDrainStalled NoteKind = "drain-stalled" // one that waits for its drain to start
	noteAbandoned    NoteKind = "abandoned"     // a terminate hook that was abandoned, for the group to retain the node
	noteDrained      NoteKind = "drained"       // a node that has drained, and has steps to go through
	noteStep         NoteKind = "step"          // a step that has been waited for; Of names it

	noteFailing    NoteKind = "failing"     // a staying node that is healthy in no API pool
	noteLeftFrozen NoteKind = "left-frozen" // a node that was leaving while the cluster was frozen

	noteStopsRefresh     NoteKind = "stops-refresh" // a launch hook that has held up a refresh past launchTimeout
	noteRefreshCancelled NoteKind = "refresh-cancelled"

	// See history.go.
	noteUnproven  NoteKind = "unproven"
	noteUnhealthy NoteKind = "unhealthy"
	noteHealthy   NoteKind = "healthy"
	noteSetAside  NoteKind = "set-aside"
)

const (
	// NoticeLife is how long a Spot notice counts, and how long any note that an
	// event left does: by then a sweep has copied the ones that still matter.
	NoticeLife = 5 * time.Minute
	// troubleLife is how long something that has already happened stays a finding.
	troubleLife = 15 * time.Minute
	// unreadLife is how long a note outlasts the reads that could show that it no longer matters.
	unreadLife = 24 * time.Hour
	// staleness is how far behind a read may be.
	staleness = 30 * time.Second
)

// Three notes follow a hook's wait, since AWS shows only that an instance waits, and not since when or for whose hook:
//
//	seen      the wait began; its bounds count from here
//	released  Fairlead has completed its own hook, so it makes no more calls about it
//	over      the instance was seen past the wait, so a later wait is a new one

// Seen is the kind of note that says when a hook was first seen.
func (t Transition) Seen() NoteKind { return NoteKind(t + "-seen") }

func (t Transition) released() NoteKind { return NoteKind(t + "-released") }

// over is the kind of note that says when an instance was seen past a hook. Ids
// come back, and this keeps one wait's notes from being taken for the next one's.
func (t Transition) over() NoteKind { return NoteKind(t + "-over") }

// AboutHook reports whether the note is of a hook that was seen waiting.
func (n Note) AboutHook() bool { return n.Kind == Launch.Seen() || n.Kind == Terminate.Seen() }

// Released is the note that stops further calls about a hook, while someone else's still holds the instance.
func (p Pending) Released(at time.Time) Note {
	return Note{Kind: p.On.released(), Node: p.Instance, Of: p.Group, At: at}
}

// DrainBegan is the note to keep once a deregistration has worked, if it drains a leaving node. The next
// look would note the drain too, but when calls are short that comes late, and so would the look at its end.
func (p Plan) DrainBegan(a Deregister, at time.Time) []Note {
	if n, _ := p.Roster.Find(a.Target.ID); n.Leaving != "" && n.Power != Dead {
		return []Note{{Kind: noteDraining, Node: n.ID, Of: a.Pool.ID, At: at}}
	}
	return nil
}

// MergeNotes returns the notes in order, keeping the latest of those that say the same thing.
func MergeNotes(lists ...[]Note) []Note {
	same := func(a, b Note) int {
		if order := strings.Compare(a.Node, b.Node); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Of, b.Of))
	}
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Note) int {
		if order := same(a, b); order != 0 {
			return order
		}
		return b.At.Compare(a.At)
	})
	return slices.CompactFunc(all, func(a, b Note) bool { return same(a, b) == 0 })
}

// noteKey is what a note is about.
type noteKey struct {
	kind     NoteKind
	node, of string
}

func (n Note) key() noteKey { return noteKey{n.Kind, n.Node, n.Of} }

func indexNotes(notes []Note) map[noteKey]time.Time {
	index := make(map[noteKey]time.Time, len(notes))
	for _, note := range notes {
		index[note.key()] = later(index[note.key()], note.At)
	}
	return index
}

// noted is when something happened, or zero.
func (p *planner) noted(kind NoteKind, node, of string) time.Time {
	return p.notes[noteKey{kind, node, of}]
}

func (p *planner) addNote(kind NoteKind, node, of string, at time.Time) {
	p.plan.Notes = append(p.plan.Notes, Note{Kind: kind, Node: node, Of: of, At: at})
}

// keepNote keeps a note for the next look, or makes it now, and returns its time.
func (p *planner) keepNote(kind NoteKind, node, of string) time.Time {
	at, ok := p.notes[noteKey{kind, node, of}]
	if !ok {
		at = p.Now
	}
	p.addNote(kind, node, of, at)
	return at
}

// renewNote notes that something has happened again.
func (p *planner) renewNote(kind NoteKind, node, of string) { p.addNote(kind, node, of, p.Now) }

// drainStart is when the node's latest drain was started or first seen, which may be now, or zero. Pools need not start theirs together.
func (p *planner) drainStart(node string) (start time.Time) {
	for _, pool := range p.Snapshot.Pools {
		at := p.noted(noteDraining, node, pool.ID)
		if n, _ := p.roster.Find(node); at.IsZero() && n.Leaving != "" && n.Power != Dead &&
			slices.ContainsFunc(p.targetsOf(pool, n), func(t Target) bool { return t.Health == Draining }) {
			at = p.Now
		}
		start = later(start, at)
	}
	return start
}

// keepRecentNotes keeps the notes that no rule asked for but that may still matter.
func (p *planner) keepRecentNotes() {
	readFailed := !p.Snapshot.Groups.OK || !p.Snapshot.Instances.OK || p.unreadPool != nil
	for _, note := range p.Snapshot.Notes.Value {
		life := staleness
		switch note.Kind {
		case noteLaunchLate, noteDrainLate, noteDied, noteLeftFrozen, noteRefreshCancelled, Terminate.released():
			life = troubleLife
		case NoteSpot, noteHealthy, noteAbandoned, Launch.over(), Terminate.over():
			life = NoticeLife
		case Launch.Seen(), Launch.released(), Terminate.Seen():
			if !p.Snapshot.Groups.OK {
				life = unreadLife
			}
		case noteUnproven, noteUnhealthy:
			if readFailed && note.At.After(p.noted(noteHealthy, note.Node, "")) {
				life = unreadLife
			}
		default:
			if readFailed {
				life = unreadLife
			}
		}
		if p.Now.Sub(note.At) < life {
			p.plan.Notes = append(p.plan.Notes, note)
		}
	}
	p.plan.Notes = MergeNotes(p.plan.Notes)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
