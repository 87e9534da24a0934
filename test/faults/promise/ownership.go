package promise

import (
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// foreignResource is something of someone else's.
type foreignResource struct {
	what   string
	intact func() bool
}

// MustNotChange names something of someone else's, which every write must leave intact.
func (c *Checker) MustNotChange(what string, intact func() bool) {
	defer c.lock()()
	c.foreign = append(c.foreign, foreignResource{what, intact})
}

func (c *Checker) judgeOwnership(call sim.Call) {
	// IAM is the second line: the code must not even try. But a write that was planned just
	// before the tags went, with their resource or in a release, is denied through no fault of its own.
	code := errorCode(call.Err)
	denied := strings.HasPrefix(code, "AccessDenied") || code == "UnauthorizedOperation"
	// When a group can't be read, its hooks are renewed without knowing that its consent tag has gone.
	blind := call.Operation == "RecordLifecycleActionHeartbeat" && c.run(call).disturbed && time.Since(c.lastWithoutConsent) < maxFactAge
	if denied && !blind && time.Since(c.lastDisowned) > maxFactAge {
		c.breach(OnlyOurs, "%s", call)
	}
	if !call.Applied || call.Operation == "RecordLifecycleActionHeartbeat" {
		return
	}
	for _, k := range c.foreign {
		if !k.intact() {
			c.breach(OnlyOurs, "%s was changed", k.what)
		}
	}
	if removes := strings.HasPrefix(call.Operation, "Delete") || call.Operation == "RemoveTags"; removes {
		c.lastDisowned = call.End
	}
	if call.Service == sim.SSM || call.Operation == "CompleteLifecycleAction" {
		return
	}
	membership := call.Service == sim.AutoScaling || strings.Contains(call.Operation, "Snapshot") || strings.Contains(strings.ToLower(call.Operation), "register")
	if !c.anyRecentSpec(func(s Spec) bool { return s.State != "frozen" && (membership || s.State != "paused") }) && c.neighbour == "" {
		c.breach(OnlyOurs, "%s while the cluster is %s", call, c.spec().State)
	}
}

// WatchNeighbour names another cluster of the deployment. It must converge too, and its writes go on while this one is paused.
func (c *Checker) WatchNeighbour(cluster string) {
	defer c.lock()()
	c.neighbour = cluster
}
