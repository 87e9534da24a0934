package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/selftest"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
)

func (a *app) selftestCommand() *cobra.Command {
	var cleanup bool
	var document, instanceType string
	cmd := &cobra.Command{
		Use: "selftest", Short: "Try the installed stack on a throwaway cluster, and report how AWS behaved", Args: operands,
		Long: "Boots three nodes, replaces one, undoes a hand edit and kills a node, while a\n" +
			"client connects. The kill must fail connections: that shows the client can see\n" +
			"a failure. It exits 1 if a check fails. The report holds no account id.",
		Example: "  fairlead selftest\n  fairlead selftest --cleanup\n  fairlead selftest --print policy",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("print") {
				return a.printSelftestDocument(cmd, document)
			}
			c, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			tester := selftest.New(c.config, c.id, a.err)
			if tester.InstanceType = instanceType; cleanup {
				return c.cleanUpSelftests(cmd.Context(), tester)
			}
			return c.selftest(cmd.Context(), tester)
		},
	}
	cmd.Flags().BoolVar(&cleanup, "cleanup", false, "remove what earlier runs left, and run nothing")
	cmd.Flags().StringVar(&document, "print", "", "print its IAM policy or its CloudFormation template, and run nothing")
	cmd.Flags().StringVar(&instanceType, "instance-type", "t4g.nano", "the arm64 `TYPE` of its instances")
	cmd.MarkFlagsMutuallyExclusive("cleanup", "print")
	offerWords(cmd, "print", "policy", "template")
	return cmd
}

func (a *app) printSelftestDocument(cmd *cobra.Command, document string) error {
	id, err := names.ParseDeployment(cmp.Or(a.deployment, a.getenv(names.DeploymentVariable)))
	switch {
	case err != nil:
	case document == "policy":
		_, err = io.WriteString(a.stdout, selftest.Policy(id))
	case document == "template":
		_, err = io.WriteString(a.stdout, selftest.Template())
	default:
		err = misuse(cmd, fmt.Sprintf("--print %q: use policy or template", document))
	}
	return err
}

const selftestNotice = `The self-test of the deployment %s makes these in %s, and then removes them:
  - a CloudFormation stack: a VPC with no gateway, and up to five %s instances
  - a spec, from which Fairlead builds an internal NLB in that VPC
It takes up to an hour, and costs about 0.10 USD with t4g.nano. Its cluster has no
healthy node at times, so it may raise the deployment's alarms.`

func (c *account) selftest(ctx context.Context, tester selftest.Tester) error {
	if _, err := c.statuses(ctx, "selftest"); err != nil { // to learn that the stack is there
		return err
	}
	for line := range strings.SplitSeq(fmt.Sprintf(selftestNotice, c.id, c.where, tester.InstanceType), "\n") {
		c.err.Line("%s", line)
	}
	if err := c.confirm(ctx, "Run it?"); err != nil {
		return err
	}
	report := tester.Run(ctx)
	printSelftestReport(c.report(), report)
	if err := emit(c.app, report); err != nil || report.Passed {
		return err
	}
	return exitFailed
}

func printSelftestReport(to *term.Screen, report selftest.Report) {
	colours := map[selftest.Result]term.Colour{selftest.Pass: term.Green, selftest.Fail: term.Red}
	to.Line("")
	to.Line("Self-test in %s", report.Region)
	for _, check := range report.Checks {
		to.Wrap(colours[check.Result], fmt.Sprintf("  %-7s  %-11s  ", check.Result, check.Name), check.Detail)
	}
	for _, denial := range report.Denials {
		to.Wrap(term.Red, "Denied: ", denial)
	}
	events := map[bool][]string{}
	for _, e := range report.Events {
		events[e.Arrived] = append(events[e.Arrived], fmt.Sprintf("%s to %s", e.Kind, e.Function))
	}
	to.Wrap(term.Plain, "Events that arrived: ", cmp.Or(strings.Join(events[true], ", "), "none"))
	if len(events[false]) > 0 {
		to.Wrap(term.Plain, "Events that did not: ", strings.Join(events[false], ", "))
	}
	if r := report.Routing; r != nil {
		to.Line("The NLB first routed to a new node %d s after it was registered.", r.NewNodeSeconds)
		to.Line("It went on routing to a deregistered node for %d s.", r.DeregisteredSeconds)
		to.Line("The default drain of %d s %s that.", r.DrainSeconds, map[bool]string{true: "covers", false: "does not cover"}[r.DrainCovers])
	}
}

func (c *account) cleanUpSelftests(ctx context.Context, tester selftest.Tester) error {
	clusters, err := tester.Leftovers(ctx)
	if err != nil {
		return failed("looking for earlier self-tests", err)
	}
	if len(clusters) == 0 {
		c.report().Line("No self-test has left anything in %s.", c.where)
	} else if err := c.confirm(ctx, "Remove %s? A self-test that is still running will fail.", strings.Join(clusters, ", ")); err != nil {
		return err
	}
	for _, cluster := range clusters {
		if err := tester.CleanUp(ctx, cluster); err != nil {
			return failed("removing "+cluster, err)
		}
		c.report().Line("Removed %s.", cluster)
	}
	return emit(c.app, struct {
		Removed []string `json:"removed"`
	}{list(clusters)})
}
