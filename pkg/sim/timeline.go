package sim

import (
	"fmt"
	"slices"
	"time"
)

// Entry is one thing that happened in the world.
type Entry struct {
	// At is the time since the world was made.
	At time.Duration
	// Kind is one of: instance, group, hook, balancer, target, firewall, dns,
	// parameter, table, event, lambda, client, story.
	Kind    string
	Subject string
	Text    string
}

func (e Entry) String() string {
	s := int(e.At / time.Second)
	return fmt.Sprintf("%d:%02d:%02d %-9s %s: %s", s/3600, s/60%60, s%60, e.Kind, e.Subject, e.Text)
}

// Timeline returns what has happened, oldest first. The entries are shared: do not change them.
func (w *World) Timeline() []Entry {
	defer w.lock()()
	return slices.Clip(w.timeline)
}

// Note adds a scenario's own line to the timeline.
func (w *World) Note(format string, args ...any) {
	defer w.lock()()
	w.note("story", Operator, format, args...)
}

func (w *World) note(kind, subject, format string, args ...any) {
	w.timeline = append(w.timeline, Entry{w.now.Sub(w.began), kind, subject, fmt.Sprintf(format, args...)})
}
