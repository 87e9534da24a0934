package activity

import (
	"log/slog"

	"github.com/fairlead/fairlead/events"
)

// Event is an event for the bus. It is recorded once, when it is stored to be sent, whether or not the send succeeds.
type Event struct {
	Cluster Cluster
	events.Published
}

func (e Event) log(logger *slog.Logger) {
	e.Cluster.log(logger, slog.LevelInfo, "change", slog.String("type", string(e.Type)), slog.Any("detail", e.Detail))
}
