package activity

import (
	"log/slog"

	"github.com/fairlead/fairlead/events"
)

// EventReceived says that an event about a cluster has reached a function. It is how to tell that the
// EventBridge rules work, since a sweep makes up for those that don't.
type EventReceived struct {
	Cluster string
	Kind    events.Kind
	// Node is empty for a change to the spec.
	Node string
}

func (e EventReceived) log(logger *slog.Logger) {
	logger.Info("event received", "cluster", e.Cluster, "event", e.Kind, "node", e.Node)
}
