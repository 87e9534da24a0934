package scenarios

import (
	"encoding/json"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestTheFirstOutputsWaitForEveryListenerButNotForEver(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		published := func() int {
			var outputs struct{ TargetGroups map[int32]string }
			for _, text := range r.Parameters(names.Default.Parameter(names.Outputs, rig.Cluster, "api")) {
				r.Check(json.Unmarshal([]byte(text), &outputs))
			}
			return len(outputs.TargetGroups)
		}
		r.Nodes(3)
		mend := r.Intercept(func(c sim.Call) (f sim.Fault) {
			if create, ok := c.Input.(*elb.CreateListenerInput); ok && *create.Port == 9345 {
				f.Err = sim.Refusal("TooManyListeners", "quota")
			}
			return f
		})
		r.Put("preset: rke2\n" + rig.Minimal)
		for want := range 3 {
			if want == 2 {
				mend()
			}
			time.Sleep(7 * time.Minute)
			if got := published(); got != want {
				r.T.Errorf("the outputs list %d target groups, want %d", got, want)
			}
		}
	})
}
