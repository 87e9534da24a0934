package cli

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// Parameter Store has no conditional overwrite, so these are the writes that the check before it can't stop.
func TestAWriteThatRacesWithApply(t *testing.T) {
	for name, c := range map[string]struct {
		race func(*operator) sim.Fault
		want string
	}{
		"someone else's is named": {func(o *operator) sim.Fault {
			o.Put("# Theirs.\n" + rig.Minimal)
			return sim.Fault{}
		}, "stored as version 3, over version 2"},
		"its own retry is not": {func(*operator) sim.Fault { return sim.Fault{LoseReply: true} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(o *operator) {
				o.Nodes(3)
				o.Boot(rig.Minimal)
				var once sync.Once
				o.Intercept(func(call sim.Call) (f sim.Fault) {
					if call.Operation == "PutParameter" && call.Caller == "cli/operator" {
						once.Do(func() { f = c.race(o) })
					}
					return f
				})
				o.stdin = strings.NewReader("# Ours.\n" + rig.Minimal)
				if got := o.run("apply", "prod", "-f", "-", "--yes"); (got.code == 0) != (c.want == "") || !strings.Contains(got.stderr, c.want) {
					o.T.Errorf("got %+v, want %q", got, c.want)
				}
			})
		})
	}
}

func TestFollowingOutlastsAnOutage(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3)
		o.Put(rig.Minimal)
		start := time.Now()
		o.Intercept(func(call sim.Call) (f sim.Fault) {
			if since := time.Since(start); call.Caller == "cli/reader" && since > 10*time.Second && since < time.Minute {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		if got := o.run("wait", "prod", "--for", "ready"); got.code != 0 || !strings.Contains(got.stderr, "ServiceUnavailable") {
			o.T.Errorf("got %+v, want it to report the outage and go on", got)
		}
	})
}
