package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// targets checks that the right nodes are in a pool, whatever their health.
func (c *checker) targets(pool resource.ID, targets []snapshot.Target) {
	here := c.check("targets", pool)
	switch {
	case !c.group(func() { c.selectors(here) }):
	case len(c.roster.Nodes) == 0:
		here.broken("start a node", "no selected node is running")
	case len(c.roster.Staying()) == 0:
		n, remedy := c.roster.Nodes[0], "start a node"
		if _, excluded := n.Tags[names.TagExclude]; excluded {
			remedy = "run: " + names.Cluster{Deployment: c.Cluster.Deployment, Name: n.ID}.Command("undrain")
		}
		here.broken(remedy, "no node is staying: %s is %s", n.ID, cmp.Or(n.Leaving, "no longer selected"))
	case !c.group(func() { c.missingNodes(here) }):
	case len(targets) == snapshot.Count(targets, snapshot.Draining):
		here.broken(c.selfRepair, "it has no target, and the nodes must be registered")
	default:
		here.ok("has %s", term.Count(len(targets), "target"))
	}
}

func (c *checker) selectors(here check) {
	for _, f := range c.roster.Findings {
		if f.Severity == finding.Critical || len(c.roster.Nodes) == 0 {
			here.brokenByFinding(f.Resource, f.Code)
		}
	}
}

func (c *checker) missingNodes(here check) {
	for _, change := range c.Changes {
		if change.Verb == resource.Register && change.Resource == here.on {
			here.broken(c.selfRepair, "%s is not in it, and must be registered", change.New)
		}
	}
	for _, n := range c.roster.Staying() {
		here.brokenByFinding(resource.Instance.Named(n.ID), finding.NodeZoneMissing, finding.NodeNoAddress)
	}
}

func (c *checker) health(pool resource.ID, targets []snapshot.Target, httpCheck bool) {
	here := c.check("health", pool)
	summary := fmt.Sprintf("%d of %s healthy", snapshot.Count(targets, snapshot.Healthy), term.Count(len(targets), "target"))
	var notHealthy []string
	for _, t := range targets {
		if t.Health != snapshot.Healthy {
			notHealthy = append(notHealthy, fmt.Sprintf("%s is %s (%s)", t.ID, t.Health, cmp.Or(t.Reason, "no reason given")))
		}
	}
	switch {
	case len(targets) == 0: // which the targets link has reported
	case len(notHealthy) == 0:
		here.ok("%s", summary)
	case len(notHealthy) < len(targets):
		here.note("%s; %s", summary, strings.Join(notHealthy, ", "))
	case snapshot.Count(targets, snapshot.Initial) > 0:
		here.broken("wait: a new target takes a few minutes", "its first health checks are still running")
	default:
		remedy := "check that the API server runs on the nodes, and answers on the health check's port"
		if httpCheck {
			remedy += "; with anonymous access off it answers a balancer with 401, so use healthCheck: {protocol: TCP}"
		}
		here.broken(remedy, "no target is healthy: %s", notHealthy[0])
	}
}

// majority is broken although a node may pass its check: a TCP check passes an API server that has no etcd.
func (c *checker) majority() {
	if c.LostMajority != "" {
		c.check("etcd", resource.Nodes.All()).
			broken("mend or start the nodes that have failed, and end none of the others; if etcd runs elsewhere, set nodes.steps: none", "%s", c.LostMajority)
	}
}

// hooks break no path now. Without them, the next node to go is not drained.
func (c *checker) hooks() {
	for _, g := range c.roster.Groups {
		here := c.check("hooks", resource.AutoScalingGroup.Named(g.Name))
		if c.group(func() {
			for _, on := range []snapshot.Transition{snapshot.Launch, snapshot.Terminate} {
				name := on.Hook(c.Cluster.Deployment)
				if !slices.ContainsFunc(g.Hooks.Value, func(h snapshot.Hook) bool { return h.Name == name && h.Transition == on }) {
					here.broken(c.selfRepair, "its nodes come and go without waiting for the balancer, and the hook %s must be put back", name)
				}
			}
		}) {
			here.ok("has both hooks")
		}
	}
}
