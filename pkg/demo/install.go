// Package demo wires the simulator to the engine, for the demo command and for tests.
package demo

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/engine"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
)

// Install deploys the three real handlers in a simulated account.
func Install(w *sim.World, deployment names.Deployment, log *slog.Logger) *sim.Deployment {
	return install(w, deployment, log, activity.Recorders{})
}

func install(w *sim.World, deployment names.Deployment, log *slog.Logger, recorder activity.Recorder) *sim.Deployment {
	return w.Deploy(string(deployment), func(f events.Function, cfg aws.Config) sim.Handler {
		e := engine.New(cfg, deployment, log.With("function", f)).WithRecorder(recorder)
		return map[events.Function]sim.Handler{events.Register: e.Register, events.Deregister: e.Deregister, events.Reconcile: e.Reconcile}[f]
	})
}
