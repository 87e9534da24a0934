package balancer

import (
	"maps"
	"time"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// createLag is how long NotFound may be a stale answer about something just created.
const createLag = 5 * time.Minute

// Holds is what the planner remembers between passes, in the table: its timers and its recent writes. It has nothing
// to do with holding a lifecycle hook. Losing it only makes waits longer.
type Holds struct {
	// Started is when each running timer began.
	Started map[string]time.Time `json:"started,omitempty"`
	// Created is when a create was last sent, by resource.
	Created map[resource.ID]time.Time `json:"created,omitempty"`
	// Changes are the ids of a migration's record changes, by balancer and zone.
	Changes map[string]string `json:"changes,omitempty"`
	Trials  map[string]Trial  `json:"trials,omitempty"`
}

// Trial is a health-check edit that is being watched, or that was undone.
type Trial struct {
	Before spec.HealthCheck `json:"before"`
	After  spec.HealthCheck `json:"after"`
	At     time.Time        `json:"at"`
	// Recovering means that an earlier edit may have left the nodes unhealthy, so this one is not blamed at once.
	Recovering bool `json:"recovering,omitempty"`
	// UndoneIn is the revision of the spec under which it was undone.
	UndoneIn string `json:"undoneIn,omitempty"`
}

func newHolds() Holds {
	return Holds{Started: map[string]time.Time{}, Created: map[resource.ID]time.Time{}, Changes: map[string]string{}, Trials: map[string]Trial{}}
}

// Current returns a copy without the creates that are too old to matter.
func (h Holds) Current(now time.Time) Holds {
	out := newHolds()
	maps.Copy(out.Started, h.Started)
	maps.Copy(out.Created, h.Created)
	maps.Copy(out.Changes, h.Changes)
	maps.Copy(out.Trials, h.Trials)
	maps.DeleteFunc(out.Created, func(_ resource.ID, at time.Time) bool { return now.Sub(at) >= createLag })
	return out
}

func (h Holds) justMade(id resource.ID, now time.Time) bool { return !h.justMadeAt(id, now).IsZero() }

// justMadeAt is when the create was sent, or zero.
func (h Holds) justMadeAt(id resource.ID, now time.Time) time.Time {
	if at := h.Created[id]; now.Sub(at) < createLag {
		return at
	}
	return time.Time{}
}

// Starting records what must be stored before an action is sent, in case nothing runs after it.
func (h Holds) Starting(action Action, now time.Time) {
	switch a := action.(type) {
	case CreateBalancer, CreateTargetGroup, CreateSecurityGroup:
		h.Created[a.Change().Resource] = now
	case ChangeRecords:
		delete(h.Changes, a.changeKey)
	case SetHealthCheck:
		if a.fallback != nil {
			last, follows := h.Trials[a.Name]
			h.Trials[a.Name] = Trial{Before: *a.fallback, After: a.New, At: now, Recovering: follows && (last.After != a.New || last.Recovering)}
		}
	default: // no other action is remembered
	}
}

// Done records an action's success.
func (h Holds) Done(action Action, changeID string) {
	switch a := action.(type) {
	case ChangeRecords:
		if a.changeKey != "" {
			h.Changes[a.changeKey] = changeID
		}
	case Delete:
		delete(h.Created, a.Resource)
	default: // no other action is remembered
	}
}

// Refused records that an action certainly had no effect.
func (h Holds) Refused(action Action) {
	switch a := action.(type) {
	case CreateBalancer, CreateTargetGroup, CreateSecurityGroup:
		delete(h.Created, a.Change().Resource)
	default: // no other action is remembered
	}
}

// timers answers questions about the stored Holds. Only a builder starts a timer or keeps one running.
type timers struct {
	stored Holds
	now    time.Time
}

func (t timers) justMade(id resource.ID) bool { return t.stored.justMade(id, t.now) }

func (t timers) running(key string) bool {
	_, ok := t.stored.Started[key]
	return ok
}

// start is now for a timer that is not running yet.
func (t timers) start(key string) time.Time {
	if t.running(key) {
		return t.stored.Started[key]
	}
	return t.now
}

func (t timers) ends(key string, length time.Duration) (until time.Time, over bool) {
	until = t.start(key).Add(length)
	return until, !t.now.Before(until)
}
