package selftest

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Routing is how the NLB behaved in the replacement.
type Routing struct {
	// NewNodeSeconds is from registering the successor to the client's first connection to it. It includes the rest of the node's boot.
	NewNodeSeconds int64 `json:"newNodeSeconds"`
	// DeregisteredSeconds is from deregistering the old node to the last connection that was sent to it.
	// Past the drain it is a lower bound, since the node has died by then.
	DeregisteredSeconds int64 `json:"deregisteredSeconds"`
	DrainSeconds        int64 `json:"drainSeconds"`
	DrainCovers         bool  `json:"drainCovers"`
}

// longestGapSeconds is more than a node that is still routed to goes between two of the client's connections.
const longestGapSeconds = 30

func routing(log []logLine, seen observations) *Routing {
	when := func(verb resource.Verb, node string) int64 {
		at := slices.IndexFunc(log, func(l logLine) bool {
			return l.Action == string(verb) && l.Result == activity.Done && strings.HasPrefix(l.Old+l.New, node+":")
		})
		if at < 0 {
			return 0
		}
		return log[at].Time.Unix()
	}
	registered, deregistered := when(resource.Register, seen.successor), when(resource.Deregister, seen.replaced)
	at := slices.IndexFunc(seen.steps, func(step played) bool { return step.name == Replacement })
	if registered == 0 || deregistered == 0 || at < 0 {
		return nil
	}
	client, drain := seen.steps[at].after, int64(spec.DefaultNodes().Drain/time.Second)
	lag := max(0, client.Nodes[seen.replaced].Last-deregistered)
	// A dead node can't give its name. If it answered until about the end of its drain, the failures after that were sent to it.
	if lag >= drain-longestGapSeconds {
		lag = max(lag, client.LastFailure-deregistered)
	}
	return &Routing{
		NewNodeSeconds: client.Nodes[seen.successor].First - registered, DeregisteredSeconds: lag, DrainSeconds: drain, DrainCovers: lag < drain,
	}
}
