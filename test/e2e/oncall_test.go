//go:build e2e

package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/fairlead/fairlead/events"
)

func (a *account) onCall(args ...string) string {
	return a.run(a.t, python(a.t), append([]string{filepath.Join(root, "test", "e2e", "testdata", "oncall.py")}, args...)...)
}

// bus keeps the events that moto accepts. moto's rules deliver none without a package that conda-forge's build leaves out.
type bus struct {
	*account
	events []busEvent
}

type busEvent struct {
	Source string          `json:"source"`
	Type   string          `json:"detail-type"`
	Detail json.RawMessage `json:"detail"`
}

func (a *account) watchBus() *bus {
	b, moto := &bus{account: a}, a.proxy.moto
	a.proxy.moto = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "AWSEvents.PutEvents" {
			moto.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		moto.ServeHTTP(reply, r)
		var call struct {
			Entries []struct{ Source, DetailType, Detail string }
		}
		if json.Unmarshal(body, &call) == nil && strings.Count(reply.Body.String(), "EventId") == len(call.Entries) {
			for _, e := range call.Entries {
				b.events = append(b.events, busEvent{e.Source, e.DetailType, json.RawMessage(e.Detail)})
			}
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	return b
}

// matching gives the type and the subject of the events that moto matches with a rule's pattern.
func (b *bus) matching(pattern string) (got []string) {
	b.proxy.mu.Lock()
	defer b.proxy.mu.Unlock()
	var all []events.Published
	check(b.t, json.Unmarshal([]byte(b.onCall("match", pattern, string(must(json.Marshal(b.events))(b.t)))), &all))
	for _, e := range all {
		subject := e.Detail.Cluster
		if d := e.Detail; d.Node != nil {
			subject = d.Node.ID
		} else if d.Finding != nil {
			subject = d.Finding.Code
		}
		got = append(got, fmt.Sprint(e.Type, ": ", subject))
	}
	return slices.Compact(slices.Sorted(slices.Values(got))) // on a slow machine a send may time out, and be repeated
}

func TestEventsHistoryAndDoctorOnMoto(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	bus := a.watchBus()
	register, deregister, reconcile := a.function("register"), a.function("deregister"), a.function("reconcile")
	manual := string(must(os.ReadFile(filepath.Join(root, "docs", "events.md")))(t))

	a.launch()
	spec := "nodes:\n  autoScalingGroups: [prod-control-plane]\n  steps: none\n  securityGroup: " + a.nodeGroup + "\nloadBalancers:\n  - name: api\n"
	a.putSpec(spec)
	reconcile.send("spec-change")
	a.sweepUntilQuiet(reconcile)

	stopped, joining := a.nodes()[0], a.launch()
	register.send("running", joining)
	must(a.ec2.StopInstances(t.Context(), &ec2.StopInstancesInput{InstanceIds: []string{stopped}}))(t)
	deregister.send("stopped", stopped)
	a.sweepUntilQuiet(reconcile)
	fairlead := filepath.Join(must(built())(t), "fairlead")
	if out := a.run(t, fairlead, "doctor", "prod", "--from", "10.0.0.9"); !strings.Contains(out, "ACLs and routes let clients in") || strings.Contains(out, "not checked") {
		t.Errorf("doctor says:\n%s", out)
	}
	a.putSpec(spec + "colour: red\n")
	reconcile.send("spec-change")
	reconcile.send("schedule")
	all := bus.matching(`{"source": ["fairlead"]}`)
	for _, want := range []string{"Spec Accepted: prod", "Verdict Changed: prod", "Node Left: " + stopped, "Node Joined: " + joining, "Spec Refused: prod"} {
		if !slices.Contains(all, want) {
			t.Errorf("%q is not among the events %q", want, all)
		}
	}
	same(t, "what the manual's pattern matches", []string{"Finding Started: spec-invalid"}, bus.matching(regexp.MustCompile(`(?m)^\{"source".*`).FindString(manual)))

	for name, f := range map[string]function{"register": register, "deregister": deregister, "reconcile": reconcile} {
		a.onCall("log", "/aws/lambda/fairlead-"+name, f.log)
	}
	history := a.run(t, fairlead, "history", "prod", "--node", stopped)
	if !regexp.MustCompile(`(?s)version 1 accepted.*deregister \S+ `+stopped+`\S*, because it is not running.*version 2 stored.*\+colour: red.*version 2 refused`).MatchString(history) || strings.Contains(history, joining) {
		t.Errorf("the history is:\n%s", history)
	}
	same(t, "the accepted spec", spec, a.run(t, fairlead, "get", "prod", "--accepted"))
}
