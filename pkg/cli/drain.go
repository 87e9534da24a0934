package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
)

func (a *app) drainCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "drain NODE", Short: "Take a node out of every target group, and wait for its connections to drain",
		Long: "Sets the tag " + names.TagExclude + " on an instance, in whichever cluster selects it.\n" +
			"It stays out until undrain. NODE is an instance id, a private DNS name or an\n" +
			"address.",
		Example: "  fairlead drain i-0123456789abcdef0\n  fairlead drain ip-10-0-1-5.ec2.internal",
	}
	cmd.Flags().BoolVar(&force, "force", false, "take it out even if it is the last healthy node, or a roll holds it; this may cost etcd its quorum")
	return a.onNode(cmd, func(ctx context.Context, n namedNode) (nodeResult, error) {
		if len(n.clusters) == 0 {
			return nodeResult{}, fmt.Errorf("no cluster of deployment %s selects %s", n.id, n.instance.ID)
		}
		belowFloor := false
		for _, t := range n.clusters {
			found, err := t.findNode(ctx, n.instance.ID)
			if err = cmp.Or(err, found.CheckDrain(force)); err != nil {
				return nodeResult{}, err
			}
			if warning, below := found.BelowFloor(force); below {
				a.err.Wrap(term.Yellow, "warning: ", warning)
				belowFloor = true
			}
		}
		if belowFloor && a.stdinTerminal { // a script, which can't answer, is only warned
			if err := a.confirm(ctx, "Drain it anyway?"); err != nil {
				return nodeResult{}, err
			}
		}
		exclude := resource.Tagging{Resource: resource.Instance.Named(n.instance.ID), AWSID: n.instance.ID, Tags: map[string]string{names.TagExclude: follow.ExcludeValue(force)}}
		if err := n.tag(ctx, []resource.Tagging{exclude}, a.report()); err != nil {
			return nodeResult{}, err
		}
		return n.await(ctx, true, "is out of every target group", follow.Node.Drained)
	})
}
