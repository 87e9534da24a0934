package doctor

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// StepNodes are the instances whose SSM agents must be read: none without nodes.steps.
func (in Input) StepNodes() (ids []string) {
	for _, n := range in.Members.Roster().Staying() {
		if in.Spec.Nodes.Steps.On() && n.Power == snapshot.Running {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// steps break no path now. Where they can't run, the next roll stops.
func (c *checker) steps() {
	nodes := c.StepNodes()
	if len(nodes) > 0 && c.group(func() {
		for _, id := range nodes {
			c.stepsOn(id)
		}
	}) && c.OnlineAgents.OK {
		c.check("steps", resource.Document.Named(etcd.Document(c.roster.Input))).
			ok("%s with the consent tag and an SSM agent that is online", term.Count(len(nodes), "node"))
	}
}

func (c *checker) stepsOn(id string) {
	here := c.check("steps", resource.Instance.Named(id))
	n, _ := c.roster.Find(id)
	if !c.Cluster.Deployment.Allowed(n.Tags) {
		f := etcd.NoConsent(c.Cluster, n)
		here.broken(f.Remedy, "%s", f.Cause)
	}
	if c.OnlineAgents.OK && !slices.Contains(c.OnlineAgents.Value, id) {
		f := etcd.NoAgent(n)
		here.broken(f.Remedy, "%s", f.Cause)
	} else {
		here.brokenByFinding(here.on, finding.NodeUnchecked)
	}
}
