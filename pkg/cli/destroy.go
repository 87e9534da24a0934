package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

func (a *app) destroyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "destroy CLUSTER", Short: "Delete all that Fairlead made for a cluster, and then its spec",
		Long: "Sets state: absent, after a plan and a question, and follows it. Each balancer\n" +
			"must have deletionProtection: false. The nodes are not touched.",
	}
	how := followFlags(cmd)
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		r, err := t.leave(ctx, *how, spec.Absent, finding.RemovalBlocked,
			"Then its target groups, security groups, rules, hooks and parameters go, and last its spec with its history.",
			"Destroy cluster "+t.cluster.Name+"'s balancers? Its API will be unreachable through them.")
		if err == nil && r.Outcome == follow.Finished {
			err = t.deleteSpec(ctx, r.revision, how.local)
		}
		return t.conclude(r, err)
	})
}

func (t target) deleteSpec(ctx context.Context, seen store.Revision, local bool) error {
	if _, err := t.write(ctx, seen, nil); err != nil {
		return err
	}
	if _, err := t.store.Put(ctx, t.path(names.Approved), ""); err != nil {
		return failed("deleting "+t.path(names.Approved), err)
	}
	t.report().Line("Deleted %s.", t.path(names.Specs))
	if local { // no sweep may come to drop its status
		if _, err := t.engine.Pass(ctx, t.cluster.Name); !errors.Is(err, reconcile.ErrNoSpec) {
			return failed("dropping its status", err)
		}
	}
	return nil
}
