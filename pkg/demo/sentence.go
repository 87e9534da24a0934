package demo

import (
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

func describeFinding(f finding.Finding) string {
	switch node := f.Resource.Name; f.Code {
	case finding.SpecInvalid:
		return "refuses the spec, and goes on with the last good one:\n" + strings.ReplaceAll(f.Cause, "; ", ";\n")
	case finding.EditHeld:
		_, cuts, _ := strings.Cut(f.Cause, "cuts traffic: ")
		return "holds the edit, and pages with edit-held. It would cut traffic:\n" + strings.NewReplacer("; ", "\n", ". ", "\n").Replace(cuts)
	case finding.RollStalled:
		return "pages with roll-stalled: " + node + " is not healthy, so it stays at its launch hook"
	case finding.RefreshCancelled:
		return "pages with refresh-cancelled: " + node + " never turned healthy"
	}
	return fmt.Sprintf("reports %s: %s", f.Code, f.Cause)
}

// describeAction puts an action in plain words. It is empty for detail that would hide the story, such as single rules and tags.
func describeAction(action activity.Action) string {
	switch a := action.Planned.(type) {
	case plan.Register:
		return "registers " + a.Target.ID + " in the target group"
	case plan.Deregister:
		return "starts to drain " + a.Target.ID + ", which the group wants to terminate"
	case plan.RunStep:
		if a.Step.Action == steps.Evict {
			return "has " + a.On + " remove " + a.Step.Node + " from etcd"
		}
	case plan.CancelRefresh:
		return "cancels the instance refresh"
	case plan.Release:
		if a.Abandon {
			return "abandons " + a.Instance + ": " + a.Why
		}
		if a.On == snapshot.Launch {
			return "lets " + a.Instance + " into service: " + a.Why
		}
		return "lets " + a.Instance + " terminate: " + a.Why
	case balancer.CreateBalancer:
		return "creates the NLB"
	case balancer.ChangeRecords:
		if len(a.Edits[0].Delete) == 0 {
			return "points " + a.Edits[0].Name + " at it"
		}
		return "switches " + a.Edits[0].Name + " to the NLB, now as healthy as the old one"
	case balancer.SetHealthCheck:
		return fmt.Sprintf("sets the health check back to %s %s", a.New.Protocol, a.New.Path)
	case balancer.Detach:
		return "detaches the old balancer from the group: its metrics show no clients"
	case balancer.Delete:
		if a.Kind == balancer.KindClassic {
			return "deletes " + a.ID
		}
	}
	return ""
}
