package steps

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func sent(step Step, on string, ago time.Duration, outcome Outcome) Command {
	return Command{Step: step, On: on, Sent: now.Add(-ago), Outcome: outcome}
}

func TestWhenAStepIsDoneOrDue(t *testing.T) {
	check, evict := Step{Check, Drained, "i-1"}, Step{Evict, Drained, "i-1"}
	const s, m = time.Second, time.Minute
	for name, c := range map[string]struct {
		step      Step
		log       Log
		done, due bool
	}{
		"never sent":                       {step: check, due: true},
		"sent about another state":         {step: check, log: Log{sent(Step{Check, Terminating, "i-1"}, "a", s, Done)}, due: true},
		"under way":                        {step: check, log: Log{sent(check, "a", m, Running)}},
		"delivered at the last moment":     {step: check, log: Log{sent(check, "a", 4*m, Running)}},
		"under way for too long":           {step: check, log: Log{sent(check, "a", 6*m, Running)}, due: true},
		"just put off":                     {step: check, log: Log{sent(check, "a", 5*s, NotYet)}},
		"put off a moment ago":             {step: check, log: Log{sent(check, "a", 15*s, NotYet)}, due: true},
		"put off again and again":          {step: check, log: slices.Repeat(Log{sent(check, "a", 15*s, NotYet)}, 4)},
		"a check that has just passed":     {step: check, log: Log{sent(check, "a", 15*s, Done)}, done: true},
		"a check that passed long ago":     {step: check, log: Log{sent(check, "a", 2*m, Done)}, due: true},
		"a check that a later one refutes": {step: check, log: Log{sent(check, "a", 20*s, Done), sent(check, "b", 15*s, NotYet)}, due: true},
		"an eviction whose copy failed":    {step: evict, log: Log{sent(evict, "a", 5*m, Done), sent(evict, "b", 4*m, Failed)}, done: true},
		"an eviction in an earlier life":   {step: evict, log: Log{sent(evict, "a", 11*m, Done)}, due: true},
	} {
		if got := c.log.Progress(c.step, now.Add(-10*m), now); got.Done != c.done || got.Due != c.due {
			t.Errorf("%s: done is %t and due %t", name, got.Done, got.Due)
		}
	}
}

func TestTriesGoRoundAllTheNodes(t *testing.T) {
	step, nodes := Step{Evict, Terminated, "i-1"}, []string{"a", "b", "c"}
	var log Log
	for range nodes {
		next := log.Progress(step, time.Time{}, now).Runner(nodes, now)
		if slices.ContainsFunc(log, func(c Command) bool { return c.On == next }) {
			t.Errorf("%s gets a second try after %+v", next, log)
		}
		log = append(log, sent(step, next, time.Second, NotYet))
	}
	// A send that SSM refuses leaves no trace.
	for _, schedule := range []time.Duration{time.Minute, 2 * time.Minute, 3 * time.Minute} {
		picked := map[string]bool{}
		for sweep := range time.Duration(20) {
			picked[Progress{}.Runner(nodes, now.Add(sweep*schedule))] = true
		}
		if len(picked) != len(nodes) {
			t.Errorf("a sweep every %s picks only %v", schedule, picked)
		}
	}
}

func TestWhatIsReadOfTheOutput(t *testing.T) {
	c := Command{Sent: now, Status: "Failed", Output: "members: a b c\nmembers: a b\none\ntwo\r\n\nthree\n----------ERROR-------\nfour\nfailed to run commands: exit status 1\nmembers: 10.0"}
	if members := (Log{c}).LastReport(func(string) bool { return true }).Members; !slices.Equal(members, []string{"a", "b"}) {
		t.Errorf("the members are %q", members)
	}
	if got := c.LastLines(); got != "two | three | four" {
		t.Errorf("the last lines are %q", got)
	}
	if c.Output = strings.Repeat("é", 2500); c.LastLines() != strings.Repeat("é", 400) {
		t.Errorf("a long line is cut to %q", c.LastLines())
	}
	if c.Output = ""; c.LastLines() != "Failed" {
		t.Errorf("no output reads %q", c.LastLines())
	}
}

func TestOnlyOurCommentsNameAStep(t *testing.T) {
	step := Step{Leave, Drained, "i-0123456789abcdef0"}
	if got, ok := ParseComment(step.Comment()); !ok || got != step {
		t.Errorf("read %v back", got)
	}
	if _, ok := ParseComment("please evict drained i-1"); ok {
		t.Error("took someone else's comment for a step")
	}
}
