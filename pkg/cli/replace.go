package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func (a *app) replaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replace CLUSTER NODE", Short: "End one node through its group, and wait for its successor",
		Long: "Ends one node through its Auto Scaling group, and waits until its successor\n" +
			"serves. NODE is an instance id, a private DNS name or an address. The command\n" +
			"refuses where etcd would lose its quorum without the node.",
		Example: "  fairlead replace prod i-0123456789abcdef0",
	}
	timeout := cmd.Flags().Duration("timeout", rollTimeout, "how long to follow the replacement")
	return a.onCluster(cmd, func(ctx context.Context, t target) error { return t.replace(ctx, cmd.Flags().Arg(1), *timeout) })
}

func (t target) replace(ctx context.Context, name string, timeout time.Duration) error {
	v, n, err := t.replaceable(ctx, name)
	if err == nil && !roll.Ending(n) && !t.yes {
		if err = t.confirm(ctx, "End %s (%s, %s) and replace it?", n.ID, n.Address, n.Phase); err == nil {
			v, n, err = t.replaceable(ctx, n.ID) // another node may have failed while the question stood
		}
	}
	if err != nil {
		return err
	}
	if !roll.Ending(n) {
		if err := t.endNode(ctx, n); err != nil {
			return failed("ending "+n.ID, err)
		}
	}
	t.report().Line("Group %s is ending %s.", n.Group, n.ID)
	return t.seeThrough(ctx, timeout, roll.Replaced(v.View, n), n.ID+" has been replaced.", t.command("status", "--watch"))
}

// replaceable finds the node, and refuses unless it may be ended or already is ending.
func (t target) replaceable(ctx context.Context, typed string) (liveView, reconcile.Node, error) {
	v, err := t.liveView(ctx)
	if err != nil {
		return v, reconcile.Node{}, err
	}
	name, _ := follow.ParseNodeName(typed)
	found, _ := v.nodes.Roster.Find(name.Target())
	n, listed := v.Node(found.ID)
	switch why := v.nodes.WhyNotReplace(n.ID); {
	case !listed || name.Region != "" && name.Region != t.where:
		var choices []string
		for _, n := range v.Nodes {
			choices = append(choices, fmt.Sprintf("%s  %s  %s", n.ID, n.Address, n.Phase))
		}
		return v, n, fmt.Errorf("cluster %s has no node %q; it has:\n%s", t.cluster.Name, typed, strings.Join(choices, "\n"))
	case roll.Ending(n):
		return v, n, nil
	case v.State != spec.Active && v.State != spec.Paused:
		return v, n, fmt.Errorf("cluster %s has state: %s, in which no successor would join", t.cluster.Name, v.State)
	case why != "" && v.Capacity.Size < 3 && n.Group != "" && v.Unsettled() == "":
		return v, n, fmt.Errorf("%s was not ended, because %s\nto launch a successor first, run: %s", n.ID, why, t.command("roll", "--all"))
	case why != "":
		return v, n, fmt.Errorf("%s was not ended, because %s", n.ID, why)
	}
	return v, n, t.checkGuarded(v)
}

// endNode abandons a node that waits at Fairlead's launch hook, which is AWS's way to have it replaced.
func (t target) endNode(ctx context.Context, n reconcile.Node) error {
	if n.Lifecycle.Waits(snapshot.Launch) {
		err := t.cloud.Abandon(ctx, plan.LifecycleAction{Group: n.Group, Hook: t.id.LaunchHook(), Instance: n.ID, On: snapshot.Launch})
		if !errors.Is(err, awsclient.ErrNotPending) {
			return err
		}
	}
	return t.cloud.EndNode(ctx, n.ID)
}
