package spec_test

import (
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/spec"
)

func TestWithStateChangesNothingElse(t *testing.T) {
	const rest = `"nodes": {"autoScalingGroups": "cp"}, "external": {"classic": "a"}`
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for before, after := range map[string]string{
		"# prod\n---\n" + least:                                   "# prod\n---\nstate: released\n" + least,
		crlf("# prod\n" + least):                                  crlf("# prod\nstate: released\n" + least),
		"\ufeff" + least:                                          "state: released\n" + least,
		least + "state:   Paused  # paused by ops\n":              least + "state:   released  # paused by ops\n",
		least + "state: 'active'":                                 least + "state: 'released'",
		least + "state:\n  active":                                least + "state:\n  released",
		least + "state:\n":                                        least + "state: released\n",
		least + "state: Released":                                 least + "state: Released",
		least + "tags: {state: &s active}\nstate: *s":             least + "tags: {state: &s active}\nstate: released",
		"{" + rest + "}":                                          `{"state": "released", ` + rest + "}",
		"{\n\t" + rest + "\n}":                                    "{\n\t\"state\": \"released\",\n\t" + rest + "\n}",
		`{"tags":{"é":"active"},"state":"active",` + rest + "}":   `{"tags":{"é":"active"},"state":"released",` + rest + "}",
		`{"tags":{"\ud842\udfb7":"a"},"state":null,` + rest + "}": `{"tags":{"\ud842\udfb7":"a"},"state":"released",` + rest + "}",
	} {
		got, err := spec.WithState([]byte(before), spec.Released)
		if err != nil {
			t.Errorf("%s\n%v", before, err)
		}
		same(t, after, string(got))
	}
}

func TestWithStateRefusesWhatItCannotDoSafely(t *testing.T) {
	for _, c := range []struct {
		text  string
		state spec.State
		cause string
	}{
		{nodes, spec.Absent, "loadBalancers"},
		{least, "gone", "by hand"},
		{least + "state: &s active\ntags: {was: *s}", spec.Absent, "by hand"},
	} {
		if _, err := spec.WithState([]byte(c.text), c.state); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s\ngave %v", c.text, err)
		}
	}
}
