package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
)

func logged(minute int, fields string) string {
	return fmt.Sprintf(`{"time":"2026-03-01T02:%02d:00Z","cluster":"prod",%s}`, minute, fields)
}

func texts(in Input) (all []string) {
	in.Cluster = names.Cluster{Deployment: names.Default, Name: "prod"}
	for _, e := range Merge(in) {
		all = append(append(all, fmt.Sprintf("%s [%s] %s +%d", e.Time.Format("04"), e.Node, e.Text, e.Repeats)), e.Diff...)
	}
	return all
}

func TestTheLogIsPutInOrderAndRepeatsAreFolded(t *testing.T) {
	const (
		sick  = `"msg":"finding","severity":"warning","code":"node-unhealthy","resource":"instance/i-1","cause":"it fails"`
		ended = `"msg":"change","type":"Finding Ended","detail":{"summary":"fairlead/prod: ended","finding":{"code":"node-unhealthy","resource":"instance/i-1"}}`
		add   = `"msg":"action","action":"register","resource":"target-group/a","new":"10.0.0.4:6443","node":"i-2","reason":"it is new",`
	)
	log := []string{
		logged(50, sick), logged(1, sick), logged(2, sick), logged(3, ended), logged(4, sick),
		logged(10, add+`"result":"failed","error":"no"`), logged(11, add+`"result":"failed","error":"no"`), logged(12, add+`"result":"done"`),
		logged(13, `"msg":"action","action":"heartbeat","resource":"launch-hook/i-2","result":"done"`),
		logged(14, `"msg":"action","action":"release","resource":"launch-hook/i-2","new":"healthy","result":"done"`),
		// A line from before the log had node and reason.
		logged(15, `"msg":"action","action":"deregister","resource":"target-group/a","old":"i-3:6443","result":"done"`),
		"START RequestId: 1", `{"time":"2026-03-01T02:16:00Z","cluster":"dev",` + sick + "}",
	}
	want := []string{
		"01 [i-1] warning node-unhealthy: instance/i-1: it fails +1",
		"03 [i-1] ended +0",
		"04 [i-1] warning node-unhealthy: instance/i-1: it fails +0",
		"10 [i-2] failed to register target-group/a: 10.0.0.4:6443 of i-2, because it is new: no +1",
		"12 [i-2] register target-group/a: 10.0.0.4:6443 of i-2, because it is new +0",
		"14 [i-2] release launch-hook/i-2: healthy +0",
		"15 [i-3] deregister target-group/a: i-3:6443 +0",
		"50 [i-1] warning node-unhealthy: instance/i-1: it fails +0",
	}
	if diff := cmp.Diff(want, texts(Input{Log: log})); diff != "" {
		t.Error(diff)
	}
	if got := texts(Input{Log: log, Node: "i-2"}); !slices.Equal(got, want[3:6]) {
		t.Errorf("one node's history is %q", got)
	}
}

func TestAVersionIsComparedWithTheOneBeforeHoweverOldOrSaved(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 3, 1, 2, minute, 0, 0, time.UTC) }
	versions := []Version{{7, at(1), "ci", "a: 1\n"}, {8, at(2), "ops", "\ufeffa: 2\r\n"}, {9, at(3), "ci", "a: 2"}}
	want := []string{"02 [] version 8 stored by ops +0", "@@ -1,1 +1,1 @@", "-a: 1", "+a: 2", "03 [] version 9 stored by ci, with the same text +0"}
	if diff := cmp.Diff(want, texts(Input{Versions: versions, Since: at(2)})); diff != "" {
		t.Error(diff)
	}
	if got := texts(Input{Versions: versions[:1]}); len(got) != 1 {
		t.Errorf("the oldest version that is kept has a diff: %q", got)
	}
}

func findingLine(code, cause string) string {
	return fmt.Sprintf(`"msg":"finding","severity":"warning","code":%q,"resource":"target-group/a","cause":%q`, code, cause)
}

func TestEachCauseHasALineOfItsOwn(t *testing.T) {
	const failed = `"msg":"action","action":"delete","resource":"target-group/a","result":"failed","error":`
	var log []string
	for minute := range 2 {
		for _, fields := range []string{
			findingLine("stranger-kept", "no selector names i-1:6443"), findingLine("stranger-kept", "no selector names i-2:6443"),
			findingLine("stranger-kept", "no selector names i-2:8132"), failed + `"Throttling"`, failed + `"AccessDenied"`,
		} {
			log = append(log, logged(minute, fields))
		}
	}
	want := []string{
		"00 [] warning stranger-kept: target-group/a: no selector names i-1:6443 +1",
		"00 [] warning stranger-kept: target-group/a: no selector names i-2:6443 +1",
		"00 [] warning stranger-kept: target-group/a: no selector names i-2:8132 +1",
		"00 [] failed to delete target-group/a: Throttling +1",
		"00 [] failed to delete target-group/a: AccessDenied +1",
	}
	if diff := cmp.Diff(want, texts(Input{Log: log})); diff != "" {
		t.Error(diff)
	}
	if got := texts(Input{Log: log, Node: "i-2"}); !slices.Equal(got, want[1:3]) {
		t.Errorf("one node's history is %q", got)
	}
}

func TestACauseThatOnlyCountsOnIsFolded(t *testing.T) {
	for _, cause := range []string{
		"it can be held until 2026-03-01T10:%02d:00Z",
		"it has waited 1h%dm0s",
		"it has %d healthy nodes, and needs 30 to take over port 6443",
		"it had %d new connections",
		"RequestID: 5d1c1f0e-0000-4000-8000-0000000000%02d, EOF",
		"read tcp 169.254.76.1:400%02[1]d->192.0.2.%[1]d:443: connection reset by peer",
		"UnauthorizedOperation: Encoded authorization failure message: q-%dZx_9",
	} {
		var log []string
		for minute := range 20 {
			log = append(log, logged(minute, findingLine("any", fmt.Sprintf(cause, minute))))
		}
		if got := texts(Input{Log: log}); len(got) != 1 {
			t.Errorf("%q takes %d lines", cause, len(got))
		}
	}
}

func TestARepairNamesWhoMadeTheHandEdit(t *testing.T) {
	log := []string{logged(1, `"msg":"action","action":"create","resource":"listener/api:6443","result":"done","caller":"arn:aws:iam::123456789012:user/pat"`)}
	want := []string{"01 [] create listener/api:6443, after an edit by arn:aws:iam::123456789012:user/pat +0"}
	if diff := cmp.Diff(want, texts(Input{Log: log})); diff != "" {
		t.Error(diff)
	}
}
