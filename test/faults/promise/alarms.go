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
	// fullSize is the cluster's size, once that many nodes have been healthy at once for as long. Until then it is 0.
	fullSize, sweepsBeforeFull int
	// firstHealthy is when a node was first healthy anywhere, or showed by a step that its etcd was.
	firstHealthy time.Time
	episodes     []*episode
	openEpisodes map[condition]*episode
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
	protected := s.State == "absent" && len(s.LoadBalancers) > 0 && !c.anyRecentSpec(func(s Spec) bool {
		return slices.ContainsFunc(s.LoadBalancers, func(b Balancer) bool { return !b.Protected })
	})
	if !c.hasServed || c.client.name == nil || s.ending() && !protected {
		return nil
	}
	switch {
	case !c.unreadableSince[path.pool.ARN].IsZero():
		all = append(all, condition{"health that can't be read", CheckedUnknown, NothingIsSilent, noHealthyTarget, 8*time.Minute + 30*time.Second, 12 * time.Minute})
	case !path.serves():
		all = append(all, condition{"being down", CheckedDown, NothingIsSilent, noHealthyTarget, 0, 6 * time.Minute})
	case s.Nodes.Steps != "none" && c.lostMajority():
		all = append(all, condition{"a lost majority", CheckedMajority, NothingIsSilent, noHealthyTarget, 0, 6 * time.Minute})
	}
	if slices.Contains(c.unapproved, c.source) && !c.zoneIsOut { // in which an edit can't be forecast, and only waits
		all = append(all, condition{"an edit being held", CheckedHeld, NothingIsSilent, criticalFinding, 0, 6 * time.Minute})
	}
	for _, n := range c.order {
		switch limit := 2 * seconds(s.Nodes.LaunchTimeout); {
		case !path.serves() || !n.selected || n.dead():
		case s.Nodes.LastNodeHold == 0 && n.firstHealthy.IsZero() && slices.ContainsFunc(c.order, (*node).terminating): // it may need that one's volume
		case n.staying() && n.Lifecycle != "Pending:Wait" && c.failsEveryCheck(n):
			all = append(all, condition{n.ID + " being unhealthy", CheckedNode, NothingIsSilent, criticalFinding, limit, limit + 4*time.Minute})
		case s.State == "frozen" && n.leaving && slices.Contains(c.capacityNow().healthy, n):
			all = append(all, condition{n.ID + " leaving a frozen cluster", CheckedNode, NothingIsSilent, criticalFinding, 0, 6 * time.Minute})
		}
	}
	if s.State == "frozen" || protected {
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

func (c *Checker) failsEveryCheck(n *node) bool {
	pools := c.apiPools()
	return len(pools) > 0 && !slices.Contains(c.capacityNow().answering, n) && !slices.ContainsFunc(pools, func(p pool) bool { return !strings.HasPrefix(p.state(n), "unhealthy") })
}

// lostMajority reports whether half or more of a cluster that was whole have failed, which is more than a roll may take.
func (c *Checker) lostMajority() bool {
	up := 0
	for _, n := range c.order {
		if !n.dead() && !c.failsEveryCheck(n) {
			up++
		}
	}
	return c.fullSize > 1 && 2*up <= c.fullSize && up < c.capacityNow().floor
}

// watchStrength notes whether every node that the cluster should have has been healthy.
func (c *Checker) watchStrength() {
	now := c.capacityNow()
	if now.size != c.fullSize {
		c.fullSize = 0
	}
	if len(now.healthy) < now.size || c.anyCapacitySince(maxFactAge, func(then capacity) bool { return then.size != now.size }) {
		c.sweepsBeforeFull = c.cleanWithTable
	} else if c.cleanWithTable-c.sweepsBeforeFull > 2 {
		c.fullSize = now.size
	}
	if c.firstHealthy.IsZero() && (slices.ContainsFunc(c.pools, func(p pool) bool { return hasHealthyTarget(p.TargetGroup) }) ||
		slices.ContainsFunc(c.world.Commands(), func(sent sim.Command) bool { return sent.Status == "Success" })) {
		c.firstHealthy = now.at
	}
}

// watchConditions starts, continues and ends episodes.
func (c *Checker) watchConditions() {
	now, path := time.Now(), c.clientPath()
	// Two whole sweeps must have had the chance to see it serve.
	if !path.serves() {
		c.sweepsBeforeServing = c.cleanWithTable
	}
	c.hasServed = c.hasServed || c.cleanWithTable-c.sweepsBeforeServing > 2
	c.watchStrength()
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
	inARow, outlasted := 0, 0
	for _, s := range c.ended {
		// A failed read is known from the sweep that made it, and anything else from the next.
		tooEarly := s.end.Before(e.start) || s.start.Before(e.start) && e.check != CheckedUnknown
		if inARow++; !s.couldLook || tooEarly {
			inARow, outlasted = 0, 0
			continue
		}
		// One sweep sees it begin, and two more see it outlast what is tolerated.
		if firstSeen = cmp.Or(firstSeen, s.start); s.start.Sub(firstSeen) > e.tolerated+30*time.Second {
			outlasted++
		}
		if inARow >= 3 && outlasted >= 2 && s.start.Sub(firstSeen) > e.tolerated+90*time.Second {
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
	// Where the ledger can't be read, a cluster is rightly taken to have served. A neighbour shares the alarms.
	unserved := cmp.Or(c.firstHealthy, time.Now())
	readable := !slices.ContainsFunc(c.ended, func(s endedSweep) bool { return !s.couldLook && s.start.Before(unserved) })
	for _, a := range []alarm{noHealthyTarget, criticalFinding} {
		if readable && c.neighbour == "" && raised(points, a, time.Time{}, unserved) {
			c.breach(NothingIsSilent, "the alarm %s went off before any node had served", a)
		}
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
