package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
)

// fleet is several clusters, each with the valid file that is named after it.
type fleet struct {
	*account
	members []fleetMember
}

type fleetMember struct {
	target
	text   []byte
	stored storedSpecs
}

type fleetPlan struct {
	Plans []planReport `json:"plans"`
}

// onClusterOrFleet completes a command that takes a cluster with at most one file, or else a folder or several files.
func (a *app) onClusterOrFleet(cmd *cobra.Command, usage string, one func(context.Context, target, specFile) error, many func(context.Context, fleet) error) *cobra.Command {
	paths := fileFlag(cmd, usage+"; with no CLUSTER, a folder of CLUSTER.yaml files, or several of them")
	var file specFile
	onCluster := a.onCluster(cmd, func(ctx context.Context, t target) error { return one(ctx, t, file) }).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case len(args) == 0 && isFleet(*paths):
			return a.onFleet(cmd.Context(), *paths, many)
		case len(args) == 0: // a lone file's name is no evidence: many are called spec.yaml
			return misuse(cmd, "CLUSTER is missing")
		case len(*paths) > 0 && isSpecFile(args[0]): // as when a shell expands -f *.yaml
			return misuse(cmd, args[0]+" is a file, where a cluster's name should be; give each file its own -f, or name their folder")
		}
		if file, err = a.oneFile(cmd, *paths); err != nil {
			return err
		}
		return onCluster(cmd, args)
	}
	return cmd
}

func isSpecFile(path string) bool {
	_, isSpec := clusterOf(path)
	_, err := os.Stat(path)
	return isSpec && err == nil
}

// onFleet asks nothing of AWS until every file is valid.
func (a *app) onFleet(ctx context.Context, paths []string, run func(context.Context, fleet) error) error {
	files, err := a.readFiles(ctx, paths)
	if err != nil {
		return err
	}
	if invalid := slices.DeleteFunc(slices.Clone(files), func(f specFile) bool { return f.Valid }); len(invalid) > 0 {
		printFiles(a.err, invalid)
		return fmt.Errorf("nothing was planned: %d of %s not valid", len(invalid), term.Count(len(files), "file"))
	}
	byCluster, err := byCluster(files)
	if err != nil {
		return err
	}
	f := fleet{}
	if f.account, err = a.connect(ctx); err != nil {
		return err
	}
	all, err := f.engine.Specs(ctx)
	if err != nil {
		return failed("listing the specs", err)
	}
	stored := map[string]storedSpecs{}
	var others []string
	for _, specs := range all {
		stored[specs.Cluster] = storedSpecsOf(specs)
		if _, listed := byCluster[specs.Cluster]; !listed {
			others = append(others, specs.Cluster)
		}
	}
	if len(others) > 0 && slices.ContainsFunc(paths, isFolder) {
		a.err.Wrap(term.Yellow, "note: ", "these clusters have no file, and are left as they are: "+strings.Join(others, ", "))
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		f.members = append(f.members, fleetMember{f.target(cluster), byCluster[cluster].text, stored[cluster]})
	}
	return run(reconcile.Paced(ctx), f)
}

func byCluster(files []specFile) (map[string]specFile, error) {
	found := map[string]specFile{}
	for _, file := range files {
		cluster, isSpec := clusterOf(file.File)
		if !isSpec || names.CheckCluster(cluster) != nil {
			return nil, fmt.Errorf("%s is not named CLUSTER.yaml, so it can't be one of several specs", file.File)
		}
		if other, twice := found[cluster]; twice {
			return nil, fmt.Errorf("%s and %s are both specs of cluster %s", other.File, file.File, cluster)
		}
		found[cluster] = file
	}
	return found, nil
}

// plan shows each plan that has anything to say, and then a line for every cluster.
func (f fleet) plan(ctx context.Context) (plans []planReport, err error) {
	for _, m := range f.members {
		p, err := m.plan(ctx, m.stored, m.text, true)
		if err != nil {
			return nil, fmt.Errorf("cluster %s could not be planned, so nothing was changed: %w", m.cluster.Name, err)
		}
		if plans = append(plans, p); !p.empty() || p.Refusal != "" || len(p.FindingsAfter)+len(p.Cuts)+len(p.Risks) > 0 {
			p.print(f.report())
			p.printRefusal(f.report())
			f.report().Line("")
		}
	}
	printFleetPlan(f.report(), plans)
	return plans, nil
}

// checkFleet gives every reason to refuse the plans, each alone and all together.
func checkFleet(plans []planReport, check func(planReport) error) error {
	var errs []error
	forecasts := map[string]forecast.Forecast{}
	for _, p := range plans {
		errs, forecasts[p.Cluster] = append(errs, check(p)), p.forecast
	}
	for _, clash := range forecast.Clashes(forecasts) {
		errs = append(errs, errors.New(clash))
	}
	return errors.Join(errs...)
}

func printFleetPlan(s *term.Screen, plans []planReport) {
	rows := []term.Row{term.NewRow(term.Bold, "CLUSTER", "SPEC", "CHANGES", "FINDINGS", "CUTS TRAFFIC")}
	changing, cutting := 0, 0
	for _, p := range plans {
		colour, state := term.Plain, "same"
		if p.SpecChanged {
			state = map[bool]string{true: "new", false: "edited"}[p.StoredVersion == 0]
		}
		if !p.empty() {
			colour, changing = term.Yellow, changing+1
		}
		if len(p.Cuts) > 0 {
			colour, cutting = term.Red, cutting+1
		}
		rows = append(rows, term.NewRow(colour, p.Cluster, state, fmt.Sprint(len(p.Changes)+len(p.Waiting)), countFindings(p.FindingsAfter), cmp.Or(p.whenItCuts(), "no")))
	}
	s.Table("", rows)
	s.Line("")
	s.Paint(term.Bold, "Plan: %d of %s would change; traffic is cut in %d.", changing, term.Count(len(plans), "cluster"), cutting)
}

// countFindings counts those of the worst severity.
func countFindings(findings []finding.Finding) string {
	if len(findings) == 0 {
		return "none"
	}
	worst := finding.Sorted(findings)[0].Severity
	n := len(slices.DeleteFunc(finding.Grouped(findings), func(f finding.Group) bool { return f.Severity != worst }))
	if worst == finding.Warning {
		return term.Count(n, "warning")
	}
	return fmt.Sprint(n, " ", worst)
}
