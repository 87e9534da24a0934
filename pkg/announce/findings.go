package announce

import (
	"slices"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
)

// findingKey tells one finding from another. The cause is left out: it may count down, or name another node each time.
type findingKey struct {
	Code     finding.Code     `json:"code"`
	Severity finding.Severity `json:"severity"`
	Resource resource.ID      `json:"resource"`
}

func (a *announcer) findings(before []findingKey) (standing []findingKey) {
	for _, f := range finding.Sorted(a.Findings) {
		if f.Severity == finding.Critical && !a.Served {
			f.Severity = finding.Warning
		}
		key := findingKey{f.Code, f.Severity, f.Resource}
		// Only sweeps look at the deployment as a whole, so such a finding would seem to end at each edit of a spec.
		if slices.Contains(standing, key) || f.Code == finding.EventsUnsent || f.Resource.Kind == resource.Deployment {
			continue
		}
		if standing = append(standing, key); !slices.Contains(before, key) {
			detail := key.detail()
			detail.Cause, detail.Remedy = shortened(f.Cause), f.Remedy
			a.add(events.FindingStarted, f.Severity, "%s %s: %s: %s. To mend it: %s", f.Severity, f.Code, f.Resource, detail.Cause, detail.Remedy).Finding = detail
		}
	}
	for _, key := range before {
		switch {
		case slices.Contains(standing, key):
		case slices.Contains(standing, findingKey{key.Code, finding.Critical, key.Resource}): // it has got worse, and a pager must not close it
		case a.Partial:
			standing = append(standing, key)
		default:
			a.add(events.FindingEnded, finding.Info, "ended %s: %s", key.Code, key.Resource).Finding = key.detail()
		}
	}
	return standing
}

func (k findingKey) detail() *events.FindingDetail {
	return &events.FindingDetail{Code: string(k.Code), Severity: string(k.Severity), Resource: k.Resource.String()}
}
