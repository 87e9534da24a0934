package announce

import (
	"slices"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
)

// maxUnsent bounds a status item, which each sweep reads, while EventBridge refuses events.
const maxUnsent = 30

// Queue adds events to those that wait to be sent. To stay within the bound it drops the oldest
// of those that waited, critical ones last. It never drops one that has not been tried.
func Queue(unsent, added []events.Published) []events.Published {
	unsent = slices.Clone(unsent)
	for len(unsent) > maxUnsent {
		at := max(0, slices.IndexFunc(unsent, func(e events.Published) bool { return !Pages(e) }))
		unsent = slices.Delete(unsent, at, at+1)
	}
	return append(unsent, added...)
}

// Pages reports whether an event goes to the alarm topic.
func Pages(e events.Published) bool { return e.Detail.Severity == string(finding.Critical) }
