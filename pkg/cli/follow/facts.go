package follow

import (
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Facts words a status as lines of progress.
func Facts(s reconcile.Status) (facts []string) {
	for _, b := range s.Balancers {
		facts = append(facts, fmt.Sprintf("%s is %s at %s", resource.Balancer.Named(b.Name), b.State, b.DNSName))
		for _, p := range b.Ports {
			facts = append(facts, fmt.Sprintf("%s has %s", resource.ListenerOf(b.Name, p.Port), healthOf(p.Targets)))
		}
		if m := b.Migration; m != nil {
			facts = append(facts, fmt.Sprintf("migration from %s to %s: %s", m.From, resource.Balancer.Named(b.Name), m.Phase))
		}
	}
	for _, e := range s.External {
		facts = append(facts, fmt.Sprintf("%s has %s", e.Resource, healthOf(e.Targets)))
	}
	for _, w := range s.Waiting {
		facts = append(facts, DescribeWait(w))
	}
	for _, f := range finding.Grouped(s.Findings) {
		if f.Severity != finding.Info {
			facts = append(facts, fmt.Sprintf("%s %s: %s: %s", f.Severity, f.Code, strings.Join(f.Resources, ", "), strings.Join(f.Causes, "; ")))
		}
	}
	return facts
}

func healthOf(targets []snapshot.Target) string {
	return fmt.Sprintf("%d of %s healthy", snapshot.Count(targets, snapshot.Healthy), term.Count(len(targets), "target"))
}

// DescribeWait words a change that can't be made yet.
func DescribeWait(w plan.Wait) string {
	return fmt.Sprintf("%s (waits for %s%s)", w.Change, w.For, term.Until(w.Until))
}
