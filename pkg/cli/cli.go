// Package cli is the fairlead command.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/fairlead/fairlead/pkg/cli/probe"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
)

// Main runs the command in this process, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // the first signal lets a pass give its lease back; a second one kills
	terminal := func(f *os.File) bool { return xterm.IsTerminal(int(f.Fd())) }
	return run(ctx, os.Args[1:], environment{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, loadAWS: loadAWS, machine: probe.ThisMachine(),
		stdinTerminal: terminal(os.Stdin), stdoutTerminal: terminal(os.Stdout), stderrTerminal: terminal(os.Stderr),
	})
}

// environment is the process around the command.
type environment struct {
	stdin                                         io.Reader
	stdout, stderr                                io.Writer
	stdinTerminal, stdoutTerminal, stderrTerminal bool
	getenv                                        func(string) string
	loadAWS                                       func(ctx context.Context, profile, region string) (aws.Config, error)
	machine                                       probe.Machine
}

// app is one run of the command. Results go to out; questions, notes and progress to err.
type app struct {
	environment
	out, err *term.Screen
	answers  *bufio.Reader

	profile, region, deployment, output string
	yes, approve                        bool
	// severalClusters makes each action that is printed name its cluster.
	severalClusters bool
}

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	exitFailed  exitCode = 1
	exitChanges exitCode = 2
)

func run(ctx context.Context, args []string, env environment) int {
	a := newApp(env)
	root := a.commands()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	err := root.ExecuteContext(ctx)
	a.err.Transient("")
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted; what was already stored or tagged stays in force")
	}
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	a.err.Wrap(term.Red, "error: ", lines[0])
	for _, line := range lines[1:] {
		a.err.Wrap(term.Plain, "  ", strings.TrimLeft(line, "\t"))
	}
	return int(exitFailed)
}

func newApp(env environment) *app {
	return &app{
		environment: env, answers: bufio.NewReader(env.stdin),
		out: term.NewScreen(env.stdout, env.stdoutTerminal, env.getenv), err: term.NewScreen(env.stderr, env.stderrTerminal, env.getenv),
	}
}

func (a *app) commands() *cobra.Command {
	root := &cobra.Command{
		Use:   "fairlead",
		Short: "Keep a self-managed Kubernetes API reachable on AWS",
		Long: "Fairlead keeps a self-managed Kubernetes API reachable on AWS while its nodes\n" +
			"and load balancers change. This command checks, stores and follows the specs\n" +
			"that its Lambda functions carry out.",
		Example:       "  fairlead demo\n  fairlead apply prod -f prod.yaml\n  fairlead status prod",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.output != "text" && a.output != "json" {
				return fmt.Errorf("--output %q: use text or json", a.output)
			}
			return nil
		},
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsagesWrapped 80"))
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return misuse(cmd, err.Error()) })
	flags := root.PersistentFlags()
	flags.StringVar(&a.profile, "profile", "", "AWS profile (default: the SDK's usual chain)")
	flags.StringVar(&a.region, "region", "", "AWS region (default: the SDK's usual chain)")
	flags.StringVar(&a.deployment, "deployment", "", "deployment name (default: $"+names.DeploymentVariable+", else "+string(names.Default)+")")
	flags.StringVarP(&a.output, "output", "o", "text", "output format: text or json")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer yes to every question but the one that --approve answers")
	offerWords(root, "output", "text", "json")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			if cmd.ValidArgsFunction == nil {
				cmd.ValidArgsFunction = cobra.NoFileCompletions
			}
			root.AddCommand(cmd)
		}
	}
	group("Change a cluster", a.planCommand(), a.applyCommand(), a.approveCommand(), a.allowCommand(), a.rollbackCommand(), a.drainCommand(), a.undrainCommand())
	group("Replace nodes", a.rollCommand(), a.replaceCommand())
	group("Look at a cluster", a.statusCommand(), a.doctorCommand(), a.historyCommand(), a.getCommand(), a.waitCommand())
	group("Try the installed stack", a.selftestCommand())
	group("Take over or leave", a.adoptCommand(), a.releaseCommand(), a.destroyCommand())
	group("Without AWS", a.validateCommand(), a.schemaCommand(), a.demoCommand(), a.versionCommand())
	return root
}

func (a *app) json() bool { return a.output == "json" }

// report is where text for a person goes, which must not mix with JSON.
func (a *app) report() *term.Screen {
	if a.json() {
		return a.err
	}
	return a.out
}

// emit prints a command's result under -o json.
func emit[T any](a *app, result T) error {
	if !a.json() {
		return nil
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// list gives scripts an empty list rather than null.
func list[T any](items []T) []T { return append([]T{}, items...) }
