// Package balancer plans balancers, their target groups, security groups and
// records, and migrations between them. It is pure: no SDK, no I/O and no clock.
package balancer

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is all that a plan depends on.
type Input struct {
	Cluster names.Cluster
	Spec    spec.Spec
	// Revision differs each time that the spec is stored.
	Revision string
	// Approved is when this spec's text was approved, or zero.
	Approved time.Time
	Ledger   Ledger
	Holds    Holds
	Members  node.Input
	Snapshot snapshot.Snapshot
	// Partial means that some read failed, so a missing action does not mean that nothing is needed.
	Partial bool
	// HandedOver means that the Auto Scaling groups of a released cluster now register its nodes themselves.
	HandedOver bool
	Now        time.Time
}

// Plan holds actions that do not depend on each other, and the changes that must wait.
type Plan struct {
	Actions  []Action
	Waiting  []plan.Wait
	Findings []finding.Finding
	// Ledger and Holds must be stored before the actions are carried out.
	Ledger    Ledger
	Holds     Holds
	Needs     Needs
	Summaries []Summary
	// Deleting names the balancers that are being torn down, with nothing left in the way.
	Deleting []string
	// Serving means that each of the spec's listeners has a healthy target.
	Serving bool
	// Lagging means that something waits only for AWS's reads to show what has just been created.
	Lagging bool
}

// Needs are costly reads on which a plan turned out to depend.
type Needs struct {
	Changes []string
	Traffic []snapshot.Meter
	// Attachments asks for every group in the account: no call finds the groups that a pool is attached to.
	Attachments bool
	// Dependents asks for every endpoint service and whole hosted zones, for the same reason.
	Dependents bool
}

// Converge plans a cluster's balancers.
func Converge(in Input) Plan {
	c := newClusterPlanner(in)
	// A migration decides what becomes of the old balancer and of the records, so it is planned first.
	for _, b := range c.balancers {
		c.linkMigration(b)
	}
	for _, b := range c.balancers {
		if b.migration != nil {
			c.migrationPlanner(b.migration).plan()
		}
	}
	for _, b := range c.balancers {
		c.planBalancer(b)
	}
	// While anything is still to be done, it may be the rule that admits them.
	if len(in.Spec.External)+len(c.out.plan.Actions) == 0 {
		c.out.report(kubeletChecker{c.balancers, c.nodes}.findings(in.Spec.Preset)...)
	}

	plan := c.out.finish(in.Partial)
	for _, b := range c.balancers {
		if !b.forgotten {
			plan.Ledger = append(plan.Ledger, *b.entry)
		}
		if b.presence == ours {
			plan.Summaries = append(plan.Summaries, b.summary(in.Snapshot.Records))
		}
	}
	plan.Serving = all(c.balancers, func(b *managed) bool { return b.want == nil || b.successor != nil || b.serves() })
	plan = onlyReportIfPaused(in, plan)
	plan.Findings = finding.Sorted(plan.Findings)
	return plan
}
