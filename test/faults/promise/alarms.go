package promise

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// The metrics that the alarms no-healthy-target and critical-finding watch.
type alarm int

const (
	noHealthyTarget alarm = iota
	criticalFinding
)

func (a alarm) String() string { return [...]string{"no-healthy-target", "critical-finding"}[a] }

// condition is a state of the cluster that must page someone if it lasts.
type condition struct {
	what    string
	check   Check
	promise Promise
	alarm   alarm
	// tolerated is how long Fairlead lets it last before it says so, and limit by when the alarm must be up.
	tolerated, limit time.Duration
}

// alarms is what the checker keeps in order to know when someone must be paged.
type alarms struct {
	// hasServed says that the client's path was whole for long enough that Fairlead must have seen it.
	hasServed           bool
	sweepsBeforeServing int
	episodes            []*episode
	openEpisodes        map[condition]*episode
	// quietFrom is when the story said that no alarm may be raised.
	quietFrom time.Time
}

// episode is a time for which a condition stood. Its end is the last look that saw it.
type episode struct {
	condition
	start, end time.Time
}

func (c *Checker) conditions(path path) (all []condition) {
	s := c.spec()
	if !c.hasServed || c.client.name == nil || s.ending() {
		return nil
	}
	switch {
	case !c.unreadableSince[path.pool.ARN].IsZero():
		all = append(all, condition{"health that can't be read", CheckedUnknown, NothingIsSilent, noHealthyTarget, 8*time.Minute + 30*time.Second, 12 * time.Minute})
	case !path.serves():
		all = append(all, condition{"being down", CheckedDown, NothingIsSilent, noHealthyTarget, 0, 6 * time.Minute})
	}
	if slices.Contains(c.unapproved, c.source) {
		all = append(all, condition{"an edit being held", CheckedHeld, NothingIsSilent, criticalFinding, 0, 6 * time.Minute})
	}
	if s.State == "frozen" {
		return all
	}
	for _, id := range c.stalled() {
		timeout := seconds(s.Nodes.LaunchTimeout)
		all = append(all, condition{"a roll stalled at " + id, CheckedStall, BadChangeStops, criticalFinding, timeout, timeout + 4*time.Minute})
	}
	if slices.ContainsFunc(c.groups, func(g sim.Group) bool { return c.keptThroughSlip(s.Nodes, g) }) {
		all = append(all, condition{"a slip in selecting the nodes", CheckedSlip, NothingIsSilent, criticalFinding, 0, 6 * time.Minute})
	}
	return all
}

// watchConditions starts, continues and ends episodes.
func (c *Checker) watchConditions() {
	now, path := time.Now(), c.clientPath()
	// Two whole sweeps must have had the chance to see it serve.
	if !path.serves() {
		c.sweepsBeforeServing = c.cleanWithTable
	}
	c.hasServed = c.hasServed || c.cleanWithTable-c.sweepsBeforeServing > 2
	open := map[condition]*episode{}
	for _, cond := range c.conditions(path) {
		e := c.openEpisodes[cond]
		// How long it has lasted is kept in the table, so that starts again when the table is lost.
		if e == nil || cond.tolerated > 0 && c.lastTableLoss.After(e.start) {
			e = &episode{condition: cond, start: now}
			if cond.check == CheckedUnknown {
				e.start = later(c.unreadableSince[path.pool.ARN], c.lastTableLoss)
			}
			c.episodes = append(c.episodes, e)
		}
		e.end, open[cond] = now, e
	}
	c.openEpisodes = open
}

// datapoint is one minute's maximum of each alarm's metric.
type datapoint struct {
	end   time.Time
	above [2]bool
}

// datapoints reads the metric lines that sweeps logged, as CloudWatch would.
func datapoints(log []string) (points []datapoint) {
	for _, line := range log {
		var m struct {
			Embedded struct{ Timestamp int64 } `json:"_aws"`
			Unserved int                       `json:"ClustersWithoutHealthyTarget"`
			Critical int                       `json:"CriticalFindings"`
		}
		if !strings.Contains(line, `"_aws"`) || json.Unmarshal([]byte(line), &m) != nil {
			continue
		}
		end := time.UnixMilli(m.Embedded.Timestamp).Truncate(time.Minute).Add(time.Minute)
		if len(points) == 0 || !points[len(points)-1].end.Equal(end) {
			points = append(points, datapoint{end: end})
		}
		p := &points[len(points)-1]
		p.above = [2]bool{p.above[noHealthyTarget] || m.Unserved > 0, p.above[criticalFinding] || m.Critical > 0}
	}
	return points
}

// raised reports whether an alarm was up at some moment between two times. It needs two datapoints in a row, and ignores missing ones.
func raised(points []datapoint, a alarm, from, to time.Time) bool {
	for i := 1; i < len(points) && !points[i].end.After(to); i++ {
		current := i == len(points)-1 || points[i+1].end.After(from)
		if current && points[i-1].above[a] && points[i].above[a] {
			return true
		}
	}
	return false
}

// deadline is the episode's limit. Where faults get in the sweeps' way, it is put off until three in a row could look.
func (c *Checker) deadline(e *episode) (_ time.Time, known bool) {
	var firstSeen time.Time
	inARow := 0
	for _, s := range c.ended {
		// A failed read is known from the sweep that made it, and anything else from the next.
		tooEarly := s.end.Before(e.start) || s.start.Before(e.start) && e.check != CheckedUnknown
		if inARow++; !s.couldLook || tooEarly {
			inARow = 0
			continue
		}
		// One sweep sees it begin, and two more see it outlast what is tolerated.
		if firstSeen = cmp.Or(firstSeen, s.start); inARow >= 3 && s.start.Sub(firstSeen) > e.tolerated+90*time.Second {
			return later(e.start.Add(e.limit), s.end.Truncate(time.Minute).Add(time.Minute)), true
		}
	}
	return time.Time{}, false
}

// CheckAlarms goes through the functions' log: each condition that lasted must have raised its alarm in time.
func (c *Checker) CheckAlarms(log []string) {
	defer c.lock()()
	points := datapoints(log)
	for _, e := range c.episodes {
		by, known := c.deadline(e)
		if !known || e.end.Before(by) {
			continue
		}
		c.totals.Checked[e.check]++
		if !raised(points, e.alarm, e.start, by) {
			c.breach(e.promise, "no %s alarm after %v of %s, from %s", e.alarm, by.Sub(e.start).Round(time.Second), e.what, e.start.UTC().Format(time.TimeOnly))
		}
	}
	for _, a := range []alarm{noHealthyTarget, criticalFinding} {
		if !c.quietFrom.IsZero() && raised(points, a, c.quietFrom, time.Now()) {
			c.breach(BadChangeStops, "a good change raised the alarm %s", a)
		}
	}
}

// ExpectNoAlarm says that nothing from now on is a reason to page anyone.
func (c *Checker) ExpectNoAlarm() {
	defer c.lock()()
	c.quietFrom = time.Now()
}

// HasServed reports whether Fairlead must know by now that the cluster has served.
func (c *Checker) HasServed() bool {
	defer c.lock()()
	return c.hasServed
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
