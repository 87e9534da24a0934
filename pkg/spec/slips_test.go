package spec_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/spec"
)

func specWith(nodes, balancer string) []byte {
	return []byte("nodes: {autoScalingGroups: [cp], " + nodes + "}\nloadBalancers: [{name: api, " + balancer + "}]\n")
}

func TestASlipIsRefusedInAnEditAndOpensOnceAccepted(t *testing.T) {
	for _, c := range []struct{ nodes, balancer, reading, otherReading string }{
		{"", "allow: [198.51.100.7/2]", "198.51.100.7/32", "192.0.0.0/2"},
		{"", "listeners: [{port: 6443, allow: ['2001:db8::1/32']}]", "2001:db8::1/128", "2001:db8::/32"},
		{"drain: 5", "", "5s", "5m"},
		{"drain: '59'", "", "59s", "59m"},
		{"launchTimeout: 1", "", "1s", "1m"},
		{"queueTimeout: 8", "", "8s", "8h"},
		{"lastNodeHold: 30", "", "30s", "30m"},
		{"", "dns: [{name: a.example.com, zoneId: Z1}], replaces: {classic: old, hold: 15}", "15s", "15m"},
	} {
		text := specWith(c.nodes, c.balancer)
		if _, _, err := spec.Parse(text); err == nil || !strings.Contains(err.Error(), "write "+c.reading) || !strings.Contains(err.Error(), "or "+c.otherReading) {
			t.Errorf("%s: got %v; want a refusal that names %s and %s", text, err, c.reading, c.otherReading)
		}
		for edit, refused := range map[string]bool{"": false, "state: released\n": false, "tags: {a: b}\n": true, "state: paused\ntags: {a: b}\n": true} {
			if _, _, err := spec.ParseEdit(append([]byte(edit), text...), text); refused != (err != nil) {
				t.Errorf("adding %q to the accepted %s: %v", edit, text, err)
			}
		}
	}
}

func TestNumbersThatAreNoSlipPass(t *testing.T) {
	if _, _, err := spec.Parse(specWith("drain: 0, launchTimeout: 60, lastNodeHold: 5s", "healthCheck: {interval: 10, timeout: 5}")); err != nil {
		t.Error(err)
	}
}

func TestARedactedRefusalQuotesNoText(t *testing.T) {
	const secret = "hunter2"
	for _, pasted := range []string{"abcdef.hunter2", "hunter2: x", "abc.hunter2: x", "x: hunter2", "hunter2: a\nhunter2: b", "*hunter2", "!hunter2 x", `a"hunter2\`, "- hunter2",
		"nodes: hunter2", "nodes: {hunter2: 1}", "preset: hunter2", "tags: {'aws:hunter2': x}", "tags: {a.hunter2}", "<<: hunter2", "x: !!int hunter2",
		string(specWith("drain: hunter2", "allow: [hunter2], attributes: {hunter2: x}, type: hunter2")),
	} {
		_, _, err := spec.Parse([]byte(pasted))
		problems, refused := errors.AsType[spec.Problems](err)
		if text := problems.Redacted().Error(); !refused || text == "" || strings.Contains(text, secret) {
			t.Errorf("%s: %s", pasted, text)
		}
	}
	_, _, err := spec.Parse(specWith("", "listeners: [{port: https}]"))
	problems, _ := errors.AsType[spec.Problems](err)
	same(t, "loadBalancers[0].listeners[0].port (line 2): must be a whole number from 1 to 65535, not …", problems.Redacted().Error())
}
