// Package scenarios tells operators' stories on the simulator, under the synthesised IAM policies.
package scenarios

import (
	"fmt"
	"testing"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestThreeNodesRollWithoutAFailedConnection(t *testing.T) {
	for i, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst, sim.RootVolume} {
		t.Run(fmt.Sprint(strategy), func(t *testing.T) {
			rig.Run(t, uint64(i+1), func(r *rig.Rig) {
				r.Nodes(3)
				r.Boot(rig.Minimal)
				client := r.Connect(sim.Client{Name: r.Endpoint("api")})
				r.Roll(strategy)
				r.Converge()
				r.Unbroken(client)
				r.Silent()
				for _, hook := range r.HookOutcomes() {
					if hook.Expired || hook.Result != "CONTINUE" {
						r.T.Errorf("a hook was not released: %+v", hook)
					}
				}
				if findings := r.Status().Findings; len(findings) > 0 {
					r.T.Errorf("a clean roll left findings: %v", findings)
				}
			})
		})
	}
}
