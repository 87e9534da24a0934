package promise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Check is a kind of judgement that only some stories call for.
type Check string

// The checks whose number is reported, so that a run in which one never applied shows.
const (
	CheckedFloor    Check = "drains and releases checked against the floor"
	CheckedCancel   Check = "refreshes cancelled for a bad node"
	CheckedGood     Check = "good changes that had to finish"
	CheckedDown     Check = "alarms due for a cluster that was down"
	CheckedMajority Check = "alarms due for a lost majority"
	CheckedNode     Check = "alarms due for a node that hung, or left a frozen cluster"
	CheckedUnknown  Check = "alarms due for a cluster whose health could not be read"
	CheckedStall    Check = "alarms due for a stalled roll"
	CheckedSlip     Check = "alarms due for a wrong selector or a lost consent tag"
	CheckedHeld     Check = "alarms due for a held edit"
	CheckedSpot     Check = "Spot notices that had to start a drain"
	CheckedRepair   Check = "hung nodes replaced"
	CheckedEviction Check = "etcd members evicted"
)

// Checks lists them.
var Checks = []Check{CheckedFloor, CheckedCancel, CheckedGood, CheckedDown, CheckedMajority, CheckedNode, CheckedUnknown, CheckedStall, CheckedSlip, CheckedHeld, CheckedSpot, CheckedRepair, CheckedEviction}

// Totals are what one or more runs saw.
type Totals struct {
	Tried int
	// Failed counts connections by their excuse, and Excusable those, failed or not, that were made while one applied.
	Failed, Excusable map[Cause]int
	Checked           map[Check]int
}

// NewTotals returns totals of zero.
func NewTotals() Totals {
	return Totals{Failed: map[Cause]int{}, Excusable: map[Cause]int{}, Checked: map[Check]int{}}
}

// Add adds another run's.
func (t *Totals) Add(other Totals) {
	t.Tried += other.Tried
	addCounts(t.Failed, other.Failed)
	addCounts(t.Excusable, other.Excusable)
	addCounts(t.Checked, other.Checked)
}

func addCounts[K comparable](to, from map[K]int) {
	for key, n := range from {
		to[key] += n
	}
}

func sum(counts map[Cause]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

// ExcusablePercent is the share of connections that were made while some failure would have been excused.
func (t Totals) ExcusablePercent() float64 {
	return 100 * float64(sum(t.Excusable)) / float64(max(t.Tried, 1))
}

// String is Markdown, as docs/promises.md has it.
func (t Totals) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d connections tried, %d failed, %d of those with no excuse; %.1f%% were made while an excuse applied\n\n",
		t.Tried, sum(t.Failed), t.Failed[NoExcuse], t.ExcusablePercent())
	out.WriteString("| Excuse | Failed | Made while it applied |\n|---|--:|--:|\n")
	causes := maps.Clone(t.Excusable)
	addCounts(causes, t.Failed)
	for _, cause := range slices.SortedFunc(maps.Keys(causes), func(a, b Cause) int { return cmp.Or(t.Failed[b]-t.Failed[a], cmp.Compare(a, b)) }) {
		fmt.Fprintf(&out, "| %s | %d | %d |\n", cause, t.Failed[cause], t.Excusable[cause])
	}
	out.WriteString("\n| Checked | Times |\n|---|--:|\n")
	for _, check := range Checks {
		fmt.Fprintf(&out, "| %s | %d |\n", check, t.Checked[check])
	}
	return out.String()
}
