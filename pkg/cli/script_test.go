package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// TestScripts plays each story in testdata, in simulated time.
func TestScripts(t *testing.T) {
	testscript.RunT(story{T: t}, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			s := env.T().(story)
			s.Chdir(env.WorkDir)
			env.Values[story{}] = s.operator
			env.Setenv("ZONE", s.operator.Zone)
			env.Setenv("PRIVATE_SUBNETS", strings.Join(s.operator.VPC.Private, ", "))
			env.Setenv("NODE_SG", s.operator.VPC.NodeSecurityGroup)
			return nil
		},
		Cmds: scriptCommands(),
	})
}

// story runs each script in a world of its own. They run in turn, since each has the working directory.
type story struct {
	*testing.T
	operator *operator
}

func (story) Parallel()     {}
func (story) Verbose() bool { return testing.Verbose() }

func (s story) Run(name string, script func(testscript.T)) {
	s.T.Run(name, func(t *testing.T) {
		operate(t, func(o *operator) { script(story{o.T, o}) })
	})
}

// slowTypist answers a question only after something else has happened.
type slowTypist struct {
	io.Reader
	meanwhile func()
}

func (s slowTypist) Read(p []byte) (int, error) {
	s.meanwhile()
	return s.Reader.Read(p)
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	expect := func(ts *testscript.TestScript, want int, args []string) {
		got := ts.Value(story{}).(*operator).run(args...)
		fmt.Fprint(ts.Stdout(), got.stdout)
		fmt.Fprint(ts.Stderr(), got.stderr)
		if got.code != want {
			ts.Fatalf("exit code %d, want %d", got.code, want)
		}
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){
		// [!] fairlead ARGS: it exits 0, or with ! 1.
		"fairlead": func(ts *testscript.TestScript, fails bool, args []string) {
			expect(ts, map[bool]int{true: 1}[fails], args)
		},
		// exits CODE fairlead ARGS
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			expect(ts, rig.Must(strconv.Atoi(args[0])), args[2:])
		},
	}
	for name, step := range steps {
		commands[name] = func(ts *testscript.TestScript, _ bool, args []string) { step(ts.Value(story{}).(*operator), ts, args) }
	}
	return commands
}

func expanded(ts *testscript.TestScript, file string) string {
	return os.Expand(ts.ReadFile(file), ts.Getenv)
}

// steps are what a script can do besides running the command.
var steps = map[string]func(o *operator, ts *testscript.TestScript, args []string){
	// type WORD...: the next run has a terminal, with these answers.
	"type": func(o *operator, _ *testscript.TestScript, args []string) {
		o.stdin, o.typing = strings.NewReader(strings.Join(args, "\n")+"\n"), true
	},
	// meanwhile FILE: someone else stores this spec while the next run's question is open.
	"meanwhile": func(o *operator, ts *testscript.TestScript, args []string) {
		o.stdin = slowTypist{o.stdin, func() { o.Put(expanded(ts, args[0])) }}
	},
	"pipe": func(o *operator, ts *testscript.TestScript, args []string) {
		o.stdin = strings.NewReader(ts.ReadFile(args[0]))
	},
	"terminal": func(o *operator, _ *testscript.TestScript, _ []string) { o.terminal = true },
	// setenv KEY VALUE, for the command. CALLER picks its credentials.
	"setenv": func(o *operator, _ *testscript.TestScript, args []string) { o.env[args[0]] = args[1] },
	"expand": func(_ *operator, ts *testscript.TestScript, args []string) {
		ts.Check(os.WriteFile(args[0], []byte(expanded(ts, args[0])), 0o600))
	},

	// group NAME SIZE [KEY=VALUE...] adds a group, and sets $NODE1 and so on.
	"group": func(o *operator, ts *testscript.TestScript, args []string) {
		for i, id := range o.AddGroup(sim.Group{Name: args[0], Size: rig.Must(strconv.Atoi(args[1])), Tags: tagsIn(args[2:])}) {
			ts.Setenv(fmt.Sprint("NODE", i+1), id)
		}
	},
	// instance VARIABLE [KEY=VALUE...]
	"instance": func(o *operator, ts *testscript.TestScript, args []string) {
		ts.Setenv(args[0], o.AddInstance(sim.Instance{Node: sim.Node{Tags: tagsIn(args[1:])}}))
	},
	// other-nlb NAME [NODE...] sets $OTHER_ARN, $OTHER_DNS and $OTHER_GROUP.
	"other-nlb": func(o *operator, ts *testscript.TestScript, args []string) {
		b := o.otherNLB(args[0], args[1:]...)
		ts.Setenv("OTHER_ARN", b.ARN)
		ts.Setenv("OTHER_DNS", b.DNSName)
		ts.Setenv("OTHER_GROUP", b.Listeners[0].TargetGroup.ARN)
	},
	// other-classic NAME also points api.example.com at it.
	"other-classic": func(o *operator, _ *testscript.TestScript, args []string) {
		o.point("api.example.com", o.otherClassic(args[0]))
	},
	// strip-tags takes the ownership tags off the balancer api and its listener.
	"strip-tags": func(o *operator, _ *testscript.TestScript, _ []string) {
		b := o.Live("api")
		for _, arn := range []string{b.ARN, b.Listeners[0].ARN} {
			keys := []string{names.TagDeployment, names.TagCluster, names.TagBalancer}
			rig.Must(o.ELB.RemoveTags(o.T.Context(), &elb.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: keys}))
		}
	},
	"sicken": func(o *operator, _ *testscript.TestScript, args []string) {
		for _, id := range args {
			o.SetNode(id, func(n *sim.Node) { n.Sick = true })
		}
	},
	// replace NODE has its group terminate it. Every node that the group launches from now on is sick.
	"replace": func(o *operator, _ *testscript.TestScript, args []string) {
		o.SetTemplate(rig.Group, func(n *sim.Node) { n.Sick = true })
		o.Replace(args[0])
	},
	// addresses NODE sets $ADDRESS, and $HOSTNAME as EC2 derives it.
	"addresses": func(o *operator, ts *testscript.TestScript, args []string) {
		node, _ := o.Instance(args[0])
		ts.Setenv("ADDRESS", node.IP)
		ts.Setenv("HOSTNAME", "ip-"+strings.ReplaceAll(node.IP, ".", "-"))
	},
	// put CLUSTER FILE stores a spec by other means; boot FILE stores prod's and waits for it.
	"put":      func(o *operator, ts *testscript.TestScript, args []string) { o.PutFor(args[0], expanded(ts, args[1])) },
	"boot":     func(o *operator, ts *testscript.TestScript, args []string) { o.Boot(expanded(ts, args[0])) },
	"converge": func(o *operator, _ *testscript.TestScript, _ []string) { o.Converge() },
	// approve-edits has boot approve each spec from now on.
	"approve-edits": func(o *operator, _ *testscript.TestScript, _ []string) { o.ApproveEdits() },
	// put-encrypted CLUSTER FILE stores a spec as a SecureString.
	"put-encrypted": func(o *operator, ts *testscript.TestScript, args []string) {
		rig.Must(o.SSM.PutParameter(o.T.Context(), &ssm.PutParameterInput{
			Name: new(names.Default.Parameter(names.Specs, args[0])), Value: new(expanded(ts, args[1])), Type: "SecureString", Overwrite: new(true),
		}))
	},
	"delete-parameter": func(o *operator, _ *testscript.TestScript, args []string) {
		rig.Must(o.SSM.DeleteParameter(o.T.Context(), &ssm.DeleteParameterInput{Name: &args[0]}))
	},
	"pass": func(_ *operator, _ *testscript.TestScript, args []string) {
		time.Sleep(rig.Must(time.ParseDuration(args[0])))
	},
	"lambda-down": func(o *operator, _ *testscript.TestScript, _ []string) { o.Stack.Stop() },
	// refuse OPERATION CODE fails each such call of the command's from now on.
	"refuse": func(o *operator, _ *testscript.TestScript, args []string) {
		o.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == args[0] && strings.HasPrefix(c.Caller, "cli/") {
				f.Err = sim.Refusal(args[1], "as the script says")
			}
			return f
		})
	},
	// refuse-lambda CODE OPERATION... does the same to the functions' calls.
	"refuse-lambda": func(o *operator, _ *testscript.TestScript, args []string) {
		o.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Function != "" && slices.Contains(args[1:], c.Operation) {
				f.Err = sim.Refusal(args[0], "as the script says")
			}
			return f
		})
	},

	// The rest print the truth.
	"account": func(o *operator, ts *testscript.TestScript, _ []string) { fmt.Fprint(ts.Stdout(), o.Dump()) },
	"parameters": func(o *operator, ts *testscript.TestScript, args []string) {
		found := o.Parameters(args[0])
		fmt.Fprint(ts.Stdout(), "")
		for _, path := range slices.Sorted(maps.Keys(found)) {
			fmt.Fprint(ts.Stdout(), found[path])
		}
	},
	"targets": func(o *operator, ts *testscript.TestScript, _ []string) {
		for _, g := range o.TargetGroups() {
			fmt.Fprintln(ts.Stdout(), g.Name)
			for _, t := range g.Targets {
				fmt.Fprintln(ts.Stdout(), t.Instance, t.State)
			}
		}
	},
	// writes lists each write that the command has made.
	"writes": func(o *operator, ts *testscript.TestScript, _ []string) {
		fmt.Fprint(ts.Stdout(), "")
		for _, c := range o.Calls() {
			if c.Write && c.Applied && strings.HasPrefix(c.Caller, "cli/") {
				fmt.Fprintln(ts.Stdout(), c.Operation)
			}
		}
	},
	// json fails unless the last output is one JSON document with no null in it.
	"json": func(_ *operator, ts *testscript.TestScript, _ []string) {
		text := ts.ReadFile("stdout")
		if !json.Valid([]byte(text)) || strings.Contains(text, ": null") {
			ts.Fatalf("not one JSON document without nulls:\n%s", text)
		}
		fmt.Fprint(ts.Stdout(), text)
	},
}

func tagsIn(pairs []string) sim.Tags {
	tags := sim.Tags{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		tags[key] = value
	}
	return tags
}
