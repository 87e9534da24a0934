package node

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
)

// rollStalled is the finding for a terminating node that has waited too long. It names what the roll really waits on.
func (l *look) rollStalled(n *node, h hold) finding.Finding {
	waits := fmt.Sprintf("is terminating, and waits for %s; it can be held until %s", h.text, timestamp(h.until))
	hung := l.hungNodes()
	if len(hung) != 1 || h.waitsFor != Floor {
		return finding.New(finding.RollStalled, n.Resource(), "it %s", waits).WithRemedy("%s%s", l.stallRemedy(), l.orForce(n))
	}
	f := finding.New(finding.RollStalled, hung[0].Resource(), "it is unhealthy, and holds up a roll: %s %s", n.ID, waits)
	if why := l.whyNotRepair(hung[0]); why != "" {
		return f.WithRemedy("%s. Fairlead does not replace it by itself, because %s", l.mendOrReplace(hung[0]), why)
	}
	return f.WithRemedy("nothing, unless it is being worked on: Fairlead has its group replace it once it has been unhealthy for %s", l.overdueAfter())
}

// stallRemedy says why successors may not be turning healthy.
func (l *look) stallRemedy() string {
	switch dead := l.etcd.AwaitingEviction(); {
	case len(l.etcd.Unknown) > 0:
		return fmt.Sprintf("no node can join etcd while its member at %q is down: if that node is gone, remove the member with etcdctl member remove", l.etcd.Unknown[0])
	case len(dead) > 0:
		return fmt.Sprintf("no node can join etcd until the member of %s, which has terminated, is evicted: see the finding %s", dead[0], finding.StepFailing)
	}
	return "mend the image or the nodes that are not healthy; if a successor needs the old node's volume, set nodes.lastNodeHold: 0"
}

// mendOrReplace offers fairlead replace, unless that command would refuse.
func (l *look) mendOrReplace(n *node) string {
	if l.whyNotReplace(n) != "" {
		return "mend its API server"
	}
	return "mend its API server, or replace it with: " + l.Cluster.Command("replace", n.ID)
}

// orForce offers the command that lets a node go at once, unless that could end etcd's quorum or leave the API with no node.
func (l *look) orForce(n *node) string {
	others := l.where(func(other *node) bool {
		return other.ID != n.ID && other.staysUp() && other.record.Served != NeverServed
	})
	// A forced node goes even if etcd refuses, and nothing shows whether another that has drained has since hung.
	drained := func(other *node) bool { return !other.RegisteredInAPI() }
	if l.quorumNeeds(n) || !slices.ContainsFunc(others, func(other *node) bool { return other.Healthy }) || slices.ContainsFunc(others, drained) {
		return ""
	}
	force := []string{"fairlead", "drain", n.ID, "--force"}
	if d := l.Cluster.Deployment; d != names.Default {
		force = append(force, "--deployment", string(d))
	}
	return "; or let this node go with: " + names.Shell(force...)
}

// stepFailing pages for a step that holds up a roll or a join, once it has failed several times or taken too long.
func (l *look) stepFailing(n *node, s etcd.Status) []finding.Finding {
	waitsFor := waitForStep(n, s)
	// A node that can't leave is evicted without that step.
	if s.Done() || s.FirstTry || waitsFor == EtcdLeave || !s.Failing && l.waited(n, waitsFor) < stepPagesAfter || !l.HasServed {
		return nil
	}
	if n.record.Phase == Gone {
		f := finding.New(finding.StepFailing, n.Resource(), "it has terminated, and no node can join etcd while its member stays; it waits for %s", s.WaitsFor)
		return []finding.Finding{f.WithRemedy("mend the cause, and Fairlead tries again; you may also remove the member with etcdctl; if etcd runs elsewhere, set nodes.steps: none")}
	}
	f := finding.New(finding.StepFailing, n.Resource(), "it is terminating, and is held for %s", s.WaitsFor)
	if n.unhealthy() {
		f.Remedy += l.orForce(n)
	}
	return []finding.Finding{f}
}
