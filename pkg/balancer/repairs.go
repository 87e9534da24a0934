package balancer

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
)

const (
	repairWindow     = time.Hour
	recurringRepairs = 3
	// mostRepairs bounds what is stored, whatever is done to a cluster.
	mostRepairs = 100
)

// Repair is a change that was made, as remembered for an hour.
type Repair struct {
	plan.Change
	At time.Time `json:"at"`
}

// Recurring returns the repairs that are worth remembering, and a finding for each that keeps coming back.
func Recurring(repairs []Repair, now time.Time) ([]Repair, []finding.Finding) {
	recent := filter(repairs, func(r Repair) bool { return now.Sub(r.At) < repairWindow })
	recent = recent[max(0, len(recent)-mostRepairs):]
	var findings []finding.Finding
	for _, r := range recent {
		// It is the same repair whatever it found there, unless it is a removal, which has only that.
		same := filter(recent, func(o Repair) bool {
			return o.Verb == r.Verb && o.Resource == r.Resource && o.New == r.New && (r.New != "" || o.Old == r.Old)
		})
		if len(same) >= recurringRepairs && r == same[len(same)-1] {
			findings = append(findings, finding.New(finding.RepairRecurring, r.Resource, "repaired %d times or more in an hour: %s", recurringRepairs, r.Change))
		}
	}
	return recent, finding.Sorted(findings)
}
