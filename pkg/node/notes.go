package node

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
)

// Note is what releases up to 754d068 stored in place of records: when one thing happened to a node.
type Note struct {
	Kind string `json:"kind"`
	// Node is an instance id; in a note about a shared pool, a target.
	Node string `json:"node"`
	// Of is the node's group in a note about a hook, and otherwise a pool, if the note is about one.
	Of string    `json:"of,omitempty"`
	At time.Time `json:"at"`
}

// FromNotes converts a cluster's notes, so that no hold starts again and no drain is cut short.
// The next look works out the phases. It is the only code that knows of notes.
func FromNotes(notes []Note) (rs Records) {
	for _, note := range slices.SortedStableFunc(slices.Values(notes), func(a, b Note) int { return a.At.Compare(b.At) }) {
		switch note.Kind {
		case "shared":
			rs.Pools.Ours = withEntry(rs.Pools.Ours, note.Of, withEntry(rs.Pools.Ours[note.Of], note.Node, note.At))
		case "unserved":
			rs.Pools.Unchecked = withEntry(rs.Pools.Unchecked, note.Of, note.At)
		default:
			rs = rs.with(note.Node, note.addTo)
		}
	}
	return rs
}

// addTo must be called with the oldest note first, since a later one overrules it.
func (note Note) addTo(r *Record) {
	at := inSeconds(note.At)
	switch note.Kind {
	case "spot":
		r.SpotNotice = at
	case "launch-seen":
		r.LaunchHook.Since, r.Group = at, note.Of
	case "terminate-seen":
		r.TerminateHook.Since, r.Group = at, note.Of
	case "launch-released":
		r.LaunchHook.Released = at
	case "terminate-released":
		r.TerminateHook.Released = at
	case "launch-over":
		r.LaunchHook = HookWait{}
	case "terminate-over":
		r.TerminateHook = HookWait{}
	case "leaving":
		r.LeavingSince = at
	case "draining":
		r.DrainStarted = at
	case "taken-out":
		r.Served, r.DrainStarted = HasServed, at
	case "healthy", "set-aside":
		r.Served, r.UnhealthySince = HasServed, time.Time{}
	case "unproven":
		r.Served = NeverServed
	case "unhealthy":
		r.Served, r.UnhealthySince = HasServed, at
	case "stalled":
		r.Waiting = Waiting{Floor, at}
	case "stops-refresh":
		r.Waiting = Waiting{RefreshCancel, at}
	case "launch-late":
		r.Incident = Incident{finding.LaunchTimedOut, launchTimedOut, at}
	case "drain-late":
		r.Incident = Incident{finding.DrainTimedOut, drainTimedOut, at}
	case "died":
		r.Incident = Incident{finding.DiedDraining, diedDraining, at}
	case "refresh-cancelled":
		r.Incident = Incident{finding.RefreshCancelled, neverTurnedHealthy, at}
	}
}

func withEntry[V time.Time | map[string]time.Time](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
