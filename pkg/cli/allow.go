package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/adopt"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

type allowed struct {
	Cluster string             `json:"cluster"`
	Tagged  []resource.Tagging `json:"tagged"`
	// Findings name what the spec selects and does not exist.
	Findings []finding.Finding `json:"findings"`
}

func (a *app) allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "allow CLUSTER [-f FILE]", Short: "Put the consent tag on what a spec names",
		Long: "Fairlead uses what others made only if it carries the tag " + names.TagAllow + ". This\n" +
			"sets that tag on the spec's Auto Scaling groups, lone instances, node security\n" +
			"groups, external entries and replaced balancers. With steps on it also tags\n" +
			"the groups' instances, and has the groups pass the tag on.",
		Example: "  fairlead allow prod -f prod.yaml",
	}
	paths := fileFlag(cmd, "the spec, in place of the stored one")
	var file specFile
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		file, err = a.oneFile(cmd, *paths)
		return err
	}
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		if err := t.checkDeployed(ctx); err != nil {
			return err
		}
		preview, err := t.preview(ctx, file.text)
		if err != nil {
			return err
		}
		taggings, err := adopt.ConsentTags(preview.Input)
		if err != nil {
			return err
		}
		if err := t.tag(ctx, taggings, a.report()); err != nil {
			return err
		}
		missing := slices.DeleteFunc(preview.Findings, func(f finding.Finding) bool {
			return !slices.Contains([]finding.Code{finding.SelectorEmpty, finding.ExternalMissing, finding.SourceUnresolved}, f.Code)
		})
		if len(taggings) == 0 {
			a.report().Line("Nothing that the spec names lacks the tag %s=%s.", names.TagAllow, t.id)
		}
		printFindings(a.report(), missing)
		return emit(a, allowed{t.cluster.Name, list(taggings), list(missing)})
	})
}

// checkDeployed keeps tags from naming a mistyped deployment. A table that exists and can't be read will do.
func (t target) checkDeployed(ctx context.Context) error {
	if _, err := t.status(ctx); store.NoTable(err) {
		return err
	}
	return nil
}
