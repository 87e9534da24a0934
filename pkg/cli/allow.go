package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cli/adopt"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

type allowed struct {
	Cluster string           `json:"cluster"`
	Tagged  []awsclient.Mark `json:"tagged"`
	// Findings name what the spec selects and does not exist.
	Findings []finding.Finding `json:"findings"`
}

func (a *app) allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "allow CLUSTER [-f FILE]", Short: "Put the consent tag on what a spec names",
		Long: "Fairlead uses what others made only if it carries the tag " + names.TagAllow + ". This\n" +
			"sets that tag on the spec's Auto Scaling groups, lone instances, node security\n" +
			"groups, external pools and replaced balancers. With nodes.steps it also tags\n" +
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
		marks, err := consentMarks(preview.Input)
		if err != nil {
			return err
		}
		if err := t.mark(ctx, marks, a.report()); err != nil {
			return err
		}
		missing := slices.DeleteFunc(preview.Findings, func(f finding.Finding) bool {
			return !slices.Contains([]finding.Code{finding.SelectorEmpty, finding.ExternalMissing, finding.SourceUnresolved}, f.Code)
		})
		if len(marks) == 0 {
			a.report().Line("Nothing that the spec names lacks the tag %s=%s.", names.TagAllow, t.id)
		}
		printFindings(a.report(), missing)
		return emit(a, allowed{t.cluster.Name, list(marks), list(missing)})
	})
}

func consentMarks(in balancer.Input) ([]awsclient.Mark, error) {
	missing, err := adopt.ConsentTags(in)
	return marksFor(missing), err
}

// taggedThrough says which service's call tags each kind of resource.
var taggedThrough = map[resource.Kind]awsclient.Markable{
	resource.AutoScalingGroup: awsclient.MarkGroup, resource.Classic: awsclient.MarkClassic,
	resource.Instance: awsclient.MarkEC2, resource.SecurityGroup: awsclient.MarkEC2,
	resource.Balancer: awsclient.MarkELB, resource.Listener: awsclient.MarkELB, resource.TargetGroup: awsclient.MarkELB,
}

func marksFor(taggings []resource.Tagging) (marks []awsclient.Mark) {
	for _, t := range taggings {
		marks = append(marks, awsclient.Mark{Kind: taggedThrough[t.Resource.Kind], Resource: t.Resource.String(), ID: t.AWSID, Tags: t.Tags, Propagate: t.Propagate})
	}
	return marks
}

// checkDeployed keeps tags from naming a mistyped deployment. A table that exists and can't be read will do.
func (t target) checkDeployed(ctx context.Context) error {
	if _, err := t.status(ctx); store.NoTable(err) {
		return err
	}
	return nil
}
