// Package demo wires the simulator to the engine, for the demo command and for tests.
package demo

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
)

// stepDocument stands in for each of the stack's documents. A simulated node keeps to the steps' contract, and runs no script.
const stepDocument = `{"parameters": {"Action": {}, "State": {}, "InstanceId": {}, "Addresses": {}},
	"mainSteps": [{"action": "aws:runShellScript", "inputs": {"timeoutSeconds": "120"}}]}`

// Install deploys the three real handlers in a simulated account, with the built-in steps.
func Install(w *sim.World, deployment names.Deployment, log *slog.Logger) *sim.Deployment {
	return install(w, deployment, log, activity.Recorders{})
}

func install(w *sim.World, deployment names.Deployment, log *slog.Logger, recorder activity.Recorder) *sim.Deployment {
	for _, preset := range spec.BuiltInSteps {
		if err := w.AddDocument(deployment.BuiltInSteps(string(preset)), []byte(stepDocument)); err != nil {
			panic(err)
		}
	}
	return w.Deploy(string(deployment), func(f events.Function, cfg aws.Config) sim.Handler {
		e := reconcile.New(cfg, deployment, log.With("function", f)).WithRecorder(recorder)
		return map[events.Function]sim.Handler{events.Register: e.Register, events.Deregister: e.Deregister, events.Reconcile: e.Reconcile}[f]
	})
}
