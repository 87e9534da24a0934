package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// leave stores the spec in effect with another state, unless the plan already shows that it could not finish.
func (t target) leave(ctx context.Context, f following, state spec.State, obstacle finding.Code, sequel, question string) (applied, error) {
	stored, err := t.specs(ctx)
	if err != nil {
		return applied{}, err
	}
	text := stored.text
	if text == nil {
		_, err := t.look(ctx, nil) // which says whether it is missing or invalid
		return applied{}, cmp.Or(err, t.noSpec())
	}
	if stored.effective.State != state {
		if text, err = spec.WithState(text, state); err != nil {
			return applied{}, err
		}
	}
	return t.apply(ctx, edit{following: f, seen: stored, text: text, question: question, alwaysAsk: true, check: func(p planReport) error {
		for _, f := range slices.Concat(p.Findings, p.FindingsAfter) {
			if f.Code == obstacle {
				return fmt.Errorf("nothing was changed, because it could not finish: %s: %s\n%s", f.Resource, f.Cause, obstacleRemedy(f))
			}
		}
		t.report().Wrap(term.Plain, "", sequel)
		if state == spec.Absent && p.spec.Nodes.Steps.On() {
			t.report().Wrap(term.Plain, "", "Any EBS snapshots that Fairlead took of etcd's data stay, and hold the cluster's secrets. To list them: "+
				names.Shell("aws", "ec2", "describe-snapshots", "--owner-ids", "self", "--filters",
					"Name=tag:"+names.TagDeployment+",Values="+string(t.cluster.Deployment), "Name=tag:"+names.TagCluster+",Values="+t.cluster.Name))
		}
		return nil
	}})
}

func obstacleRemedy(f finding.Finding) string {
	if f.Code == finding.ReleaseBlocked {
		return "remove the cause, and release again"
	}
	return f.Remedy + ", apply that, and destroy again"
}
