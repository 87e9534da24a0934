package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/adopt"
	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// planReport is what a spec would change.
type planReport struct {
	Cluster string `json:"cluster"`
	// StoredVersion is the version of the parameter when the plan was made; 0 if there was none.
	StoredVersion int64 `json:"storedVersion"`
	// SpecChanged means that the spec says something else than the stored one. Comments and layout do not count.
	SpecChanged bool          `json:"specChanged"`
	Changes     []plan.Change `json:"changes"`
	Waiting     []plan.Wait   `json:"waiting"`
	// Findings are those that the spec has with AWS as it is, and FindingsAfter those that it would have in the end.
	Findings      []finding.Finding `json:"findings"`
	FindingsAfter []finding.Finding `json:"findingsAfter"`
	// FindingsNew are those of FindingsAfter that the spec in effect would not have, or all if no file was planned.
	FindingsNew []finding.Finding `json:"findingsNew"`
	Ports       []forecast.Port   `json:"ports"`
	Cuts        []forecast.Harm   `json:"cuts"`
	Risks       []forecast.Harm   `json:"risks"`
	// Held are the cuts for which the functions hold the spec until it is approved.
	Held []forecast.Harm `json:"held"`
	// Takeovers are the records that move from the nodes' own addresses to a balancer, once the spec is approved.
	Takeovers []string `json:"takeovers"`
	// Refusal says why apply would refuse to set the consent tags, and so to store the spec.
	Refusal string `json:"refusal,omitempty"`

	forecast forecast.Forecast
	spec     spec.Spec
	specDiff []string
	ending   bool
	// consent is the tags that apply would set first, and consentErr is why it would refuse to.
	consent    []resource.Tagging
	consentErr error
}

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan [CLUSTER] [-f FILE]", Short: "Show what would change; exit 2 if anything would",
		Long: "Shows all that the file would change, and what that would cut. With no file, it\n" +
			"shows how AWS has drifted from the stored spec. It writes nothing. It exits 2 if\n" +
			"there are changes, and 1 if a read fails.",
		Example: "  fairlead plan prod -f prod.yaml\n  fairlead plan prod    # drift from the stored spec\n" +
			"  fairlead plan -f clusters/ --no-cuts",
	}
	limits := limitFlags(cmd)
	one := func(ctx context.Context, t target, file specFile) error {
		stored, err := t.specs(ctx)
		if err != nil {
			return err
		}
		p, err := t.plan(ctx, stored, file.text, file.text != nil)
		if err != nil {
			return err
		}
		if !a.json() {
			p.print(a.out)
			p.printRefusal(a.out)
			if len(p.consent) > 0 {
				a.out.Fold(term.Plain, "", "Only apply sets the consent tags. To store the spec by other means, first run: "+t.command("allow", "-f", file.File))
			}
		}
		if err := cmp.Or(emit(a, p), limits.check(p)); err != nil || p.empty() {
			return err
		}
		return exitChanges
	}
	return a.onClusterOrFleet(cmd, "the spec to plan, in place of the stored one", one, func(ctx context.Context, f fleet) error {
		plans, err := f.plan(ctx)
		if err != nil {
			return err
		}
		if err := cmp.Or(emit(a, fleetPlan{plans}), checkFleet(plans, limits.check)); err != nil {
			return err
		}
		if slices.ContainsFunc(plans, func(p planReport) bool { return !p.empty() }) {
			return exitChanges
		}
		return nil
	})
}

// plan works out what text, or the spec in effect if text is nil, would change.
func (t target) plan(ctx context.Context, stored storedSpecs, text []byte, withConsent bool) (planReport, error) {
	preview, err := t.preview(ctx, text)
	if err != nil {
		return planReport{}, err
	}
	p := planReport{spec: preview.Input.Spec, Cluster: t.cluster.Name, StoredVersion: stored.source.Version, Findings: list(preview.Findings), ending: follow.Ending(preview.Input.Spec.State)}
	in := forecast.Input{Input: preview.Input, Findings: preview.Findings, Previous: preview.Previous}
	in.Approved = in.Now // so that the plan shows what an approval leads to
	if withConsent && !p.ending {
		p.consent, p.consentErr = adopt.ConsentTags(preview.Input)
		if in.Consent = p.consent; p.consentErr != nil {
			p.Refusal = strings.ReplaceAll(p.consentErr.Error(), "\n", " ")
		}
	}
	f, failures := t.engine.Forecast(ctx, in)
	if len(failures) > 0 {
		return planReport{}, readsFailed(failures)
	}
	p.forecast, p.Changes, p.Waiting, p.FindingsAfter = f, list(f.Changes()), list(f.Waiting()), list(f.Findings)
	p.Ports, p.Cuts, p.Risks, p.Held = list(f.Ports), list(f.Cuts), list(f.Risks), list(f.Held)
	p.Takeovers, p.FindingsNew = []string{}, p.FindingsAfter
	for _, id := range f.Takeovers {
		if slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.Code == finding.RecordConflict && f.Resource == id }) {
			p.Takeovers = append(p.Takeovers, id.String())
		}
	}
	if text != nil {
		p.SpecChanged, p.specDiff = diffSpecs(stored.source.Text, preview.Input.Spec)
		p.FindingsNew = list(finding.Beyond(p.FindingsAfter, t.findingsAnyway(ctx, stored, p, withConsent)))
	}
	return p, nil
}

// findingsAnyway are the findings that the accepted spec would end with. If that spec can't be planned, there are none.
func (t target) findingsAnyway(ctx context.Context, stored storedSpecs, edit planReport, withConsent bool) []finding.Finding {
	if edited, _ := diffSpecs(stored.accepted.Text, edit.spec); !edited {
		return edit.FindingsAfter
	} else if stored.accepted.Text == "" || len(edit.FindingsAfter) == 0 {
		return nil
	}
	// With no accepted spec to compare with, that plan makes no further one.
	anyway, _ := t.plan(ctx, storedSpecs{}, []byte(stored.accepted.Text), withConsent)
	return anyway.FindingsAfter
}

// diffSpecs formats both specs, so that the way in which a file was saved makes no difference.
func diffSpecs(stored string, next spec.Spec) (changed bool, lines []string) {
	was, _, err := spec.ParseAccepted([]byte(stored))
	if err != nil {
		return true, nil
	}
	before, _ := spec.Format(was)
	after, _ := spec.Format(next)
	text := diff.Diff("", before, "", after)
	if text == nil {
		return false, nil
	}
	const header = 4 // the command, two file names, and the first hunk's place
	return true, strings.Split(strings.TrimSpace(string(text)), "\n")[header:]
}

func (p planReport) empty() bool {
	return !p.SpecChanged && len(p.Changes)+len(p.Waiting)+len(p.Held) == 0
}

// planLimits are the flags that refuse a plan.
type planLimits struct {
	noCuts bool
	// failOn lists the severities to refuse.
	failOn []finding.Severity
}

func limitFlags(cmd *cobra.Command) *planLimits {
	l := &planLimits{}
	cmd.Flags().BoolVar(&l.noCuts, "no-cuts", false, "fail if the plan cuts traffic, now or at the next roll, even with --yes")
	cmd.Flags().Func("fail-on", "fail if the edit brings a finding of this `severity` or worse: warning or critical", func(text string) error {
		l.failOn = map[string][]finding.Severity{"warning": {finding.Warning, finding.Critical}, "critical": {finding.Critical}}[text]
		if l.failOn == nil {
			return errors.New("use warning or critical")
		}
		return nil
	})
	offerWords(cmd, "fail-on", "warning", "critical")
	return l
}

func (l *planLimits) check(p planReport) error {
	if cuts := slices.Concat(p.Cuts, p.Held); l.noCuts && len(cuts) > 0 {
		return fmt.Errorf("--no-cuts refuses the plan for cluster %s: %s: %s", p.Cluster, cuts[0].Resource, cuts[0].Why)
	}
	for _, f := range p.FindingsNew {
		if slices.Contains(l.failOn, f.Severity) {
			return fmt.Errorf("--fail-on refuses the plan for cluster %s: %s %s: %s", p.Cluster, f.Severity, f.Code, f.Resource)
		}
	}
	return nil
}
