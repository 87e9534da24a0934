package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/cli/selftest"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

const selftestCaller = "cli/selftest"

// selfTester runs the self-test under the Reader policy and the policy that the command prints.
type selfTester struct {
	*operator
	stack *standIn
}

func selfTest(t *testing.T, story func(selfTester), settings ...func(*sim.Settings)) {
	t.Parallel()
	operate(t, func(o *operator) {
		s := selfTester{o, newStandIn(o.Rig)}
		o.Check(o.Restrict(selftestCaller, policies.Full().Policy("reader", policies.Zone), []byte(o.run("selftest", "--print", "policy").stdout)))
		o.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation == "FilterLogEvents" {
				o.deliverLogs()
			}
			return sim.Fault{}
		})
		story(s)
		s.nothingLeft()
		s.stack.set(func() { s.stack.status = "" })
		s.stack.working.Wait()
	}, settings...)
}

func (s selfTester) selftest(ctx context.Context, flags ...string) result {
	var stdout, stderr strings.Builder
	code := run(ctx, append([]string{"selftest"}, flags...), environment{
		stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr, getenv: func(string) string { return "" },
		loadAWS: func(context.Context, string, string) (aws.Config, error) { return s.Config(selftestCaller), nil },
	})
	return result{code, stdout.String(), stderr.String()}
}

// failsWith runs the self-test, and checks that a check fails with these words, and that the clean-up does not.
func (s selfTester) failsWith(ctx context.Context, step selftest.Step, words string) (report selftest.Report) {
	s.T.Helper()
	got := s.selftest(ctx, "-y", "-o", "json")
	s.Check(json.Unmarshal([]byte(got.stdout), &report))
	failed := slices.ContainsFunc(report.Checks, func(c selftest.Check) bool {
		return c.Name == step && c.Result == selftest.Fail && strings.Contains(c.Detail, words)
	})
	if got.code != 1 || report.Passed || !failed || report.Checks[len(report.Checks)-1].Result != selftest.Pass || strings.Contains(got.stdout, policies.Account) {
		s.T.Errorf("want %s to fail with %q, a clean-up and no account id; got %+v", step, words, got)
	}
	return report
}

func (s selfTester) nothingLeft() {
	s.T.Helper()
	time.Sleep(3 * time.Minute) // a late event must not bring anything back
	left := s.Dump() + fmt.Sprint(s.Parameters("/"), s.Groups(), rig.Must(s.Engine.Statuses(s.T.Context())))
	if cluster := strings.TrimPrefix(s.stack.name, "fairlead-"); cluster != "" && !s.StatusOf(cluster).Checked.IsZero() {
		left += "the status of " + cluster
	}
	running := slices.ContainsFunc(s.Instances(), func(i sim.Instance) bool { return i.State != "terminated" && i.Group != rig.Group })
	if s.stack.exists() || running || strings.Contains(left, "selftest-") {
		s.T.Errorf("the stack is left: %t; instances: %t; and of the rest:\n%s", s.stack.exists(), running, left)
	}
}

func TestTheSelfTestPassesOnASoundAccountAndTouchesNoOtherCluster(t *testing.T) {
	selfTest(t, func(s selfTester) {
		s.Nodes(3)
		s.Boot(rig.Minimal)
		if got := s.selftest(s.T.Context()); got.code != 1 || s.stack.exists() || !strings.Contains(got.stderr, "0.10 USD") || !strings.Contains(got.stderr, "alarms") {
			s.T.Errorf("without a yes it must only say what it would do; got %+v", got)
		}
		before, start := s.Dump(), time.Now()
		got := s.selftest(s.T.Context(), "-y")
		s.T.Logf("after %s:\n%s%s", time.Since(start), got.stderr, got.stdout)
		for _, want := range []string{"pass     replacement  0 of ", "pass     hard-kill", "pass     events", "deregistered node for (11[5-9]|12[01]) s", "The default drain of 300 s covers that."} {
			if got.code != 0 || !regexp.MustCompile(want).MatchString(got.stdout) {
				s.T.Errorf("want exit 0 and %q; got exit %d", want, got.code)
			}
		}
		for line := range strings.Lines(before) {
			if !strings.Contains(s.Dump(), line) {
				s.T.Errorf("this has changed: %s", line)
			}
		}
	}, func(s *sim.Settings) { s.Timings.Deregister = sim.Span{Min: 2 * time.Minute, Max: 2 * time.Minute} })
}

func TestTheSelfTestMeasuresARoutingLagThatOutlastsTheDrain(t *testing.T) {
	selfTest(t, func(s selfTester) {
		r := s.failsWith(s.T.Context(), selftest.Replacement, "outlasts the drain").Routing
		if r == nil || r.DrainCovers || r.DeregisteredSeconds < 330 || r.DeregisteredSeconds > 425 || r.NewNodeSeconds < 150 || r.NewNodeSeconds > 180 {
			s.T.Errorf("want about 150 s to a new node and, to an old one, from its death up to 420 s; got %+v", r)
		}
	}, func(s *sim.Settings) {
		s.Timings.Register = sim.Span{Min: 150 * time.Second, Max: 150 * time.Second}
		s.Timings.Deregister = sim.Span{Min: 7 * time.Minute, Max: 7 * time.Minute}
	})
}

func TestTheSelfTestNamesAMissingGrant(t *testing.T) {
	selfTest(t, func(s selfTester) {
		granted := string(policies.Full().Policy("reconcile", policies.Zone))
		s.Check(s.Restrict(s.Stack.Caller(events.Reconcile), []byte(strings.ReplaceAll(granted, ":CreateListener\"", ":CreateRule\""))))
		report := s.failsWith(s.T.Context(), selftest.FirstBoot, "elasticloadbalancing:CreateListener")
		if len(report.Denials) != 1 || !strings.Contains(report.Denials[0], "CreateListener") {
			s.T.Errorf("the denials are %q", report.Denials)
		}
	})
}

func TestTheSelfTestNamesRulesThatDeliverNothing(t *testing.T) {
	selfTest(t, func(s selfTester) {
		s.Stack.Deliver(func(sim.Event) []time.Duration { return nil })
		s.failsWith(s.T.Context(), selftest.FirstBoot, "EventBridge rules")
	})
}

func TestTheSelfTestNamesEventsThatOnlyTheSweepMadeUpFor(t *testing.T) {
	selfTest(t, func(s selfTester) {
		s.Stack.Stop(events.Deregister)
		s.failsWith(s.T.Context(), selftest.Events, "did not deliver terminate-hook to deregister, node-change to deregister")
	})
}

func TestTheSelfTestGivesCloudFormationsReason(t *testing.T) {
	selfTest(t, func(s selfTester) {
		s.stack.refuse = "The maximum number of VPCs has been reached in " + policies.Account
		s.failsWith(s.T.Context(), selftest.FirstBoot, "failed on Vpc: The maximum number of VPCs")
	})
}

func TestTheSelfTestSaysWhyNoNodeWasLaunchedAndTakesAnotherType(t *testing.T) {
	selfTest(t, func(s selfTester) {
		s.stack.onlyType = "m7g.medium"
		s.failsWith(s.T.Context(), selftest.FirstBoot, "(t4g.nano) is not supported")
		s.stack.refuse = "stop here"
		if s.selftest(s.T.Context(), "-y", "--instance-type", "m7g.medium"); !s.stack.canLaunch() {
			s.T.Errorf("the stack was given %s", s.stack.instanceType)
		}
	})
}

func TestTheSelfTestsPolicyHasWhatCloudFormationNeedsForAnInstance(t *testing.T) {
	for _, action := range []string{"ssm:ListAssociations", "ssm:DescribeAssociation", "ec2:DeleteTags"} {
		if !strings.Contains(selftest.Policy(names.Default), strconv.Quote(action)) {
			t.Errorf("it lacks %s", action)
		}
	}
}

func TestAnInterruptedSelfTestLeavesNothing(t *testing.T) {
	for operation, step := range map[string]selftest.Step{
		"CreateStack": selftest.FirstBoot, "PutParameter": selftest.FirstBoot, "SetDesiredCapacity": selftest.FirstBoot, "UpdateStack": selftest.FirstBoot,
		"TerminateInstanceInAutoScalingGroup": selftest.Replacement, "ModifyTargetGroupAttributes": selftest.HandEdit, "TerminateInstances": selftest.HardKill,
	} {
		t.Run(operation, func(t *testing.T) {
			selfTest(t, func(s selfTester) {
				ctx, interrupt := context.WithCancel(s.T.Context())
				defer interrupt()
				s.Observe(func(c sim.Call) {
					if c.Caller == selftestCaller && c.Operation == operation {
						interrupt()
					}
				})
				s.failsWith(ctx, step, "interrupted")
			})
		})
	}
}

func TestCleanupRemovesWhatAKilledSelfTestLeftThoughTheFunctionsAreDown(t *testing.T) {
	selfTest(t, func(s selfTester) {
		var killed atomic.Bool
		restart := s.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation == "TerminateInstanceInAutoScalingGroup" {
				killed.Store(true)
			}
			if c.Caller == selftestCaller && killed.Load() {
				return sim.Fault{Err: sim.Refusal("ExpiredToken", "The security token has expired")}
			}
			return sim.Fault{}
		})
		if got := s.selftest(s.T.Context(), "-y"); got.code != 1 || !strings.Contains(got.stdout, "--cleanup") || len(s.Balancers()) != 1 {
			s.T.Fatalf("the run should have left its cluster, and said so: %+v", got)
		}
		restart()
		s.Stack.Stop()
		const namesake = "selftest-0123abcd" // a real cluster, which only has such a name
		s.PutFor(namesake, rig.Minimal)
		if got := s.selftest(s.T.Context(), "--cleanup", "-y"); got.code != 0 || strings.Count(got.stdout, "Removed selftest-") != 1 {
			s.T.Errorf("got %+v", got)
		}
		path := names.Default.Parameter(names.Specs, namesake)
		if got := s.selftest(s.T.Context(), "--cleanup"); got.code != 0 || !strings.HasPrefix(got.stdout, "No self-test") || s.Parameters(path)[path] != rig.Minimal {
			s.T.Errorf("a second clean-up gave %+v, and left the namesake as %q", got, s.Parameters(path))
		}
		rig.Must(s.SSM.DeleteParameter(s.T.Context(), &ssm.DeleteParameterInput{Name: &path}))
	})
}
