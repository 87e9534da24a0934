package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/names"
)

func (a *app) undrainCommand() *cobra.Command {
	return a.onNode(&cobra.Command{
		Use: "undrain NODE", Short: "Put a drained node back, and wait for it to be healthy",
	}, func(ctx context.Context, n namedNode) (nodeResult, error) {
		if _, excluded := n.instance.Tags[names.TagExclude]; !excluded {
			a.report().Line("%s has no tag %s.", n.instance.ID, names.TagExclude)
		} else if err := n.cloud.UntagInstance(ctx, n.instance.ID, names.TagExclude); err != nil {
			return nodeResult{}, failed("removing the tag", err)
		} else {
			a.report().Line("Removed the tag %s from %s.", names.TagExclude, n.instance.ID)
		}
		if len(n.clusters) == 0 {
			return nodeResult{}, fmt.Errorf("no cluster of deployment %s selects %s, so it joins none", n.id, n.instance.ID)
		}
		return n.await(ctx, false, "is healthy in every target group", follow.Node.Restored)
	})
}
