package member

import (
	"cmp"
	"slices"
	"time"
)

// Note is a moment that AWS does not remember.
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

	noteShared     NoteKind = "shared" // a target of ours in someone else's pool
	noteLeaving    NoteKind = "leaving"
	noteDraining   NoteKind = "draining"
	noteLaunchLate NoteKind = "launch-late"
	noteDrainLate  NoteKind = "drain-late"
	noteDied       NoteKind = "died"
	noteUnserved   NoteKind = "unserved" // a pool with nodes to serve it, and none that does
)

const (
	// NoticeLife is how long a Spot notice counts, and how long any note that an
	// event left does: by then a sweep has copied the ones that still matter.
	NoticeLife = 5 * time.Minute
	// mishapLife is how long something that has already happened stays a finding.
	mishapLife = 15 * time.Minute
	// blindLife is how long a note outlasts the reads that could show that it no longer matters.
	blindLife = 24 * time.Hour
	// staleness is how far behind a read may be.
	staleness = 30 * time.Second
)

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

// MergeNotes returns the notes in order, keeping the latest of those that say the same thing.
func MergeNotes(lists ...[]Note) []Note {
	same := func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Of, b.Of))
	}
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Note) int { return cmp.Or(same(a, b), b.At.Compare(a.At)) })
	return slices.CompactFunc(all, func(a, b Note) bool { return same(a, b) == 0 })
}

func find(notes []Note, kind NoteKind, node, of string) (Note, bool) {
	at := slices.IndexFunc(notes, func(n Note) bool { return n.Kind == kind && n.Node == node && n.Of == of })
	if at < 0 {
		return Note{}, false
	}
	return notes[at], true
}

// noted is when something happened, or zero.
func (in Input) noted(kind NoteKind, node, of string) time.Time {
	note, _ := find(in.Snapshot.Notes.Value, kind, node, of)
	return note.At
}

// since keeps a note, or makes it now, and returns its time.
func (p *planner) since(kind NoteKind, node, of string) time.Time {
	note, ok := find(p.Snapshot.Notes.Value, kind, node, of)
	if !ok {
		note = Note{Kind: kind, Node: node, Of: of, At: p.Now}
	}
	p.plan.Notes = append(p.plan.Notes, note)
	return note.At
}

// renew notes that something has happened again.
func (p *planner) renew(kind NoteKind, node, of string) time.Time {
	p.plan.Notes = append(p.plan.Notes, Note{Kind: kind, Node: node, Of: of, At: p.Now})
	return p.Now
}

// drainStart is when the node's latest drain was first seen, or zero. Pools need not start theirs together.
func (p *planner) drainStart(node string) (start time.Time) {
	for _, note := range slices.Concat(p.Snapshot.Notes.Value, p.plan.Notes) {
		if note.Kind == noteDraining && note.Node == node {
			start = later(start, note.At)
		}
	}
	return start
}

// keepNotes keeps the notes that no rule asked for but that may still matter.
func (p *planner) keepNotes() {
	blind := !p.Snapshot.Groups.OK || !p.Snapshot.Instances.OK || p.blindPool != nil
	for _, note := range p.Snapshot.Notes.Value {
		life := staleness
		switch note.Kind {
		case noteLaunchLate, noteDrainLate, noteDied, Terminate.released():
			life = mishapLife
		case NoteSpot, Launch.over(), Terminate.over():
			life = NoticeLife
		case Launch.Seen(), Launch.released(), Terminate.Seen():
			if !p.Snapshot.Groups.OK {
				life = blindLife
			}
		default:
			if blind {
				life = blindLife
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
