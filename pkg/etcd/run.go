package etcd

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// A step is failing once it has failed so often.
const failuresToReport = 3

// Status is how a step stands. Its zero means that nothing is left to wait for.
type Status struct {
	Step     steps.Step
	WaitsFor string
	// Unsure means that Run Command's history was not read. Only that tells which step is next.
	Unsure bool
	// Send holds the step, if it is due.
	Send []plan.Action
	// RunsOn is the node that runs it, or is about to.
	RunsOn string
	// FirstTry means that it runs, or is about to, and has had no setback. So far the node has waited only for Fairlead.
	FirstTry bool
	// Failing means that it has failed several times. PutOff means that it can't run or has often been tried, and so can wait for the next sweep.
	Failing, PutOff bool
}

// Done reports whether nothing is left to wait for.
func (s Status) Done() bool { return s.WaitsFor == "" }

// run sends a step to one of the runners if it is due, and says what the step waits for.
func (c Cluster) run(step steps.Step, runners []string) Status {
	return c.runFrom(c.progress(step), step, runners)
}

func (c Cluster) runFrom(progress steps.Progress, step steps.Step, runners []string) Status {
	s := Status{Step: step, WaitsFor: "the step " + step.String(), Failing: progress.Failures() >= failuresToReport, PutOff: len(progress.Setbacks) > failuresToReport}
	switch addresses := c.ByNode[step.Node].Addresses; {
	case progress.Done:
		return Status{}
	case c.unavailable() != "":
		s.WaitsFor, s.PutOff = s.WaitsFor+", which can't run: "+c.unavailable(), true
	case !c.Snapshot.Commands.OK:
		s.Unsure = true
	case progress.Running, len(addresses) == 0:
		s.RunsOn = progress.RunsOn
	case len(runners) == 0:
		s.WaitsFor, s.PutOff = s.WaitsFor+", which no node can run: it takes the consent tag, an SSM agent that is online, and for another node's step a check that has passed", true
	case step.Action == steps.Evict && c.Snapshot.Commands.Value.Evicting(c.Now):
		s.WaitsFor += ", which follows another eviction"
	case progress.Due:
		s.RunsOn = progress.Runner(runners, c.Now)
		s.Send = []plan.Action{plan.RunStep{Step: step, Addresses: addresses, On: s.RunsOn, Document: Document(c.Input), Try: progress.Tries + 1}}
	}
	if s.FirstTry = s.RunsOn != "" && len(progress.Setbacks) == 0; len(progress.Setbacks) > 0 {
		last := progress.Setbacks[len(progress.Setbacks)-1]
		s.WaitsFor += fmt.Sprintf("; its last try, on %s, gave: %s", last.On, last.LastLines())
	}
	return s
}

// unavailable says why no node can run any step, if that is so.
func (c Cluster) unavailable() string {
	switch {
	case Document(c.Input) == "":
		return fmt.Sprintf("the stack has no script for %s", c.Spec.Nodes.Steps.Preset)
	case c.Snapshot.Commands.Denied:
		return "the stack does not grant steps"
	}
	return ""
}

func (c Cluster) canRun(n roster.Node) bool {
	return n.Power == snapshot.Running && c.Cluster.Deployment.Allowed(n.Tags) && c.Snapshot.Commands.IsOnline(n.ID) &&
		!slices.Contains(c.Snapshot.Commands.Unread, n.ID)
}

func (c Cluster) itself(n roster.Node) []string {
	if c.canRun(n) {
		return []string{n.ID}
	}
	return nil
}

// otherVoters can run a step about a node: any running member, a draining one included. A node that has not
// passed its check may be in another etcd, where every step would find nothing to do.
func (c Cluster) otherVoters(but string) (ids []string) {
	for _, n := range c.Nodes {
		if n.ID != but && c.ByNode[n.ID].State == Voting && c.canRun(n) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// OneEvictionAtATime keeps only the first eviction among a plan's actions. Each is safe only for the members that its script saw.
func OneEvictionAtATime(actions []plan.Action) []plan.Action {
	evicting := false
	return slices.DeleteFunc(slices.Clone(actions), func(a plan.Action) bool {
		run, ok := a.(plan.RunStep)
		if !ok || run.Step.Action != steps.Evict {
			return false
		}
		second := evicting
		evicting = true
		return second
	})
}
