package etcd

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// LacksCheck reports whether steps are on, and the node has yet to show that it votes or that it runs no etcd.
func (c Cluster) LacksCheck(n roster.Node) bool {
	state := c.ByNode[n.ID].State
	return c.StepsRun() && state != Voting && state != NoEtcd
}

// MayLackVote keeps a node from counting towards the floor: its check has failed, or its launch hook still waits for that check.
func (c Cluster) MayLackVote(n roster.Node) bool {
	return c.LacksCheck(n) && (c.ByNode[n.ID].State == NotVoting || n.Staying() && n.Lifecycle.Waits(snapshot.Launch))
}

// CheckJoin checks a healthy node until it passes. That includes the nodes that were there before steps were.
// Before there is a balancer no node is healthy, and one is checked only if it may have to take another out of etcd.
func (c Cluster) CheckJoin(n roster.Node) Status {
	leaving := func(other roster.Node) bool {
		return other.Lifecycle.Waits(snapshot.Terminate) && c.MayHaveMember(other.ID)
	}
	if !c.LacksCheck(n) || !n.InAPI(snapshot.Healthy) && (len(c.APIPools)+len(c.UnreadPools) > 0 || c.any(Voting) || !slices.ContainsFunc(c.Nodes, leaving)) {
		return Status{}
	}
	return c.run(joinCheck(n.ID), c.itself(n))
}

// AwaitsFirstCheck reports whether a check could still show that a node votes. It can't if the node fails its health check and can run no step.
func (c Cluster) AwaitsFirstCheck(n roster.Node) bool {
	noStep := c.unavailable() != "" || c.Snapshot.Commands.OK && !c.canRun(n)
	return c.MustEvict(n) && c.ByNode[n.ID].State == Unchecked && (!noStep || !n.InAPI(snapshot.Unhealthy))
}

// CheckQueued is CheckJoin for a node that waits for its turn, and may be the only one that can run the others' steps.
// It is checked once even if it is not healthy.
func (c Cluster) CheckQueued(n roster.Node) Status {
	if !c.AwaitsFirstCheck(n) {
		return c.CheckJoin(n)
	}
	return c.run(joinCheck(n.ID), c.itself(n))
}

// orElse ends each remedy for steps that can't run.
const orElse = "; or, if etcd runs elsewhere or something else removes its members, set nodes.steps: none. Until then a roll stops, and pages"

// WhyUnchecked says what keeps a running node from running steps, or from passing its check. It is no finding yet that a check is under way.
func (c Cluster) WhyUnchecked(n roster.Node) []finding.Finding {
	setbacks, commands := c.progress(joinCheck(n.ID)).Setbacks, c.Snapshot.Commands
	var f finding.Finding
	switch {
	case !c.StepsRun() || n.Power != snapshot.Running || c.ByNode[n.ID].State == NoEtcd:
		return nil
	case Document(c.Input) == "":
		f = NoScript(c.Input)
	case !c.Cluster.Deployment.Allowed(n.Tags):
		f = NoConsent(c.Cluster, n)
	case !c.LacksCheck(n) || !n.Healthy:
		return nil
	case commands.Denied:
		f = NotGranted(c.Input)
	case commands.OK && !commands.IsOnline(n.ID):
		f = NoAgent(n)
	case len(setbacks) > 0:
		last := setbacks[len(setbacks)-1]
		f = finding.New(finding.NodeUnchecked, n.Resource(), "it does not count towards the floor until its check passes: %s", last.LastLines())
		if last.Split {
			f.Severity = finding.Critical // it answers clients from another cluster's data
		}
	default:
		return nil
	}
	return []finding.Finding{f}
}

// NoScript is the finding for a preset that has no built-in steps.
func NoScript(in roster.Input) finding.Finding {
	return finding.New(finding.NodeUnchecked, stepsField, "the stack has no script that takes a %s node out of etcd", in.Spec.Nodes.Steps.Preset).
		WithRemedy("name a document of your own with nodes.steps: {document: NAME}" + orElse)
}

// NotGranted is the finding for a document that the stack does not let Fairlead run.
func NotGranted(in roster.Input) finding.Finding {
	remedy := "deploy this release's stack, with its built-in steps left on"
	if document := in.Spec.Nodes.Steps.Document; document != "" {
		remedy = "create the document, and deploy the stack with it in the StepDocuments prop (-c stepDocuments=" + document + ")"
	}
	return finding.New(finding.NodeUnchecked, stepsField, "the SSM document %s does not exist, or the stack does not grant it", Document(in)).WithRemedy("%s%s", remedy, orElse)
}

// NoConsent is the finding for an instance that lacks the consent tag, without which IAM lets no step run on it.
func NoConsent(cluster names.Cluster, n roster.Node) finding.Finding {
	return finding.New(finding.NodeUnchecked, n.Resource(), "it lacks the tag %s=%s, so it can run no step", names.TagAllow, cluster.Deployment).
		WithRemedy("have its group pass the tag on at launch, and tag the running nodes, with: %s%s", cluster.Command("allow"), orElse)
}

// NoAgent is the finding for a node whose SSM agent does not answer.
func NoAgent(n roster.Node) finding.Finding {
	return finding.New(finding.NodeUnchecked, n.Resource(), "its SSM agent is not online, so it can run no step").
		WithRemedy("install the SSM agent, give the instance's role AmazonSSMManagedInstanceCore, and let it reach SSM's endpoints" + orElse)
}
