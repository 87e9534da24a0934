package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

// Changes lists the writes that can be made at once.
func (f Forecast) Changes() (changes []plan.Change) {
	for _, s := range f.Steps {
		if s.First {
			changes = append(changes, s.Change)
		}
	}
	return changes
}

// Waiting lists the later writes, in order, and then the unfinished ones.
func (f Forecast) Waiting() (waits []plan.Wait) {
	for _, s := range f.Steps {
		if !s.First {
			s.For = cmp.Or(s.For, "the changes before it")
			waits = append(waits, s.Wait)
		}
	}
	return append(waits, f.Unfinished...)
}

// Moves lists the nodes that would begin to serve, and those that would no longer serve, on any port.
func (f Forecast) Moves() (join, leave []string) {
	var before, after []string
	for _, p := range f.Ports {
		if p.Before != nil {
			before = append(before, p.Before.Nodes...)
		}
		if p.After != nil {
			after = append(after, p.After.Nodes...)
		}
	}
	join = without(after, func(id string) bool { return slices.Contains(before, id) })
	leave = without(before, func(id string) bool { return slices.Contains(after, id) })
	return sortedSet(join), sortedSet(leave)
}

// Refusal is a finding that says that the spec reaches for what belongs to someone else, so that it
// should not be stored at all. One that the cluster already has is passed over, or it would stop every edit.
func (f Forecast) Refusal(standing []finding.Finding) (finding.Finding, bool) {
	for _, found := range f.Findings {
		known := slices.ContainsFunc(standing, func(s finding.Finding) bool { return s.Code == found.Code && s.Resource == found.Resource })
		if found.Blocking() == finding.BlocksStoring && !known {
			return found, true
		}
	}
	return finding.Finding{}, false
}

// Clashes lists what two clusters would both take. Each one's own forecast can't see that, since neither has it yet.
func Clashes(byCluster map[string]Forecast) (clashes []string) {
	owner := map[string]string{}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		for _, id := range sortedSet(byCluster[cluster].takes) {
			if other, taken := owner[id]; taken {
				clashes = append(clashes, fmt.Sprintf("clusters %s and %s would both take %s", other, cluster, id))
			}
			owner[id] = cluster
		}
	}
	return clashes
}

// takenBy names what an action takes that only one cluster can have.
func takenBy(a action) (ids []string) {
	switch a := a.(type) {
	case plan.PutHook:
		ids = append(ids, a.Change().Resource.String())
	case balancer.CreateBalancer:
		ids = append(ids, "the name "+a.Name)
	case balancer.ChangeRecords:
		for _, edit := range a.Edits {
			if len(edit.Create) > 0 {
				ids = append(ids, resource.RecordsIn(a.ZoneID, edit.Name).String())
			}
		}
	}
	return ids
}
