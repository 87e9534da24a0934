package selftest

import (
	"encoding/json"
	"slices"
	"strings"
)

// totals is a line that client.py has printed. Times are seconds since 1970, by the instance's clock.
type totals struct {
	At, LastFailure int64
	Tried, Failed   int
	// Nodes has the first and last connection to each node, by instance id.
	Nodes map[string]struct{ First, Last int64 }
}

// latestTotals finds the client's last whole line among all else that is written to a console. It is zero if there is none.
func latestTotals(console string) totals {
	for _, line := range slices.Backward(strings.Split(console, "\n")) {
		var t totals
		if _, text, ok := strings.Cut(line, "fairlead-selftest "); ok && json.Unmarshal([]byte(text), &t) == nil {
			return t
		}
	}
	return totals{}
}
