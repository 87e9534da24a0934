package spec_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/fairlead/fairlead/pkg/spec"
)

const clean = `# Production
tags: {team: équipe 𠮷}

nodes:
  autoScalingGroups: [cp]
  drain: 180s
loadBalancers:
  - name: api
    scheme: internal
    crossZone: false
    allow: [10.0.0.0/8, 192.0.2.1/32, natGateways]
    subnets: [subnet-0123abcd]
    attributes: {zonal_shift.config.enabled: true}
    dns: [{name: api.example.com, zoneId: Z1}]
    listeners:
      - {port: 443, protocol: TCP, healthCheck: {interval: 30s}}
      - {port: 6443, healthCheck: {interval: 30s}}
`

const cleanJSON = `{
	"tags": {"team": "\u00e9quipe \ud842\udfb7"},
	"vpc": null,
	"nodes":	{"autoScalingGroups": ["cp"], "drain": 180},
	"loadBalancers": [{
		"name":"api", "crossZone":false, "allow": ["10.0.0.0\/8", "192.0.2.1/32", "natGateways"],
		"subnets": ["subnet-0123abcd"], "attributes": {"zonal_shift.config.enabled": "true"},
		"dns": [{"name": "api.example.com", "zoneId": "Z1"}],
		"listeners": [{"port": 443.0, "healthCheck": {"interval": 30}}, {"port": 6443, "healthCheck": {"interval": "30s"}}]
	}]
}
`

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestHoweverItIsSavedOrTypedASpecMeansTheSame(t *testing.T) {
	edit := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(clean) }
	want := parse(t, clean)
	for name, text := range map[string]string{
		"CRLF":               edit("\n", "\r\n"),
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16 LE, CRLF":    utf16(t, unicode.LittleEndian, edit("\n", "\r\n")),
		"UTF-16 BE":          utf16(t, unicode.BigEndian, clean),
		"trailing blanks":    edit("\n", " \t\n"),
		"tab on blank line":  edit("\n\n", "\n\t\n"),
		"no final newline":   strings.TrimSpace(clean),
		"document markers":   "---\n" + clean + "---\n",
		"JSON with tabs":     cleanJSON,
		"indented JSON":      "\t" + cleanJSON,
		"JSON in UTF-16":     utf16(t, unicode.LittleEndian, cleanJSON),
		"anchor":             edit("TCP, healthCheck: {", "TCP, healthCheck: &slow {", "6443, healthCheck: {interval: 30s}", "6443, healthCheck: *slow"),
		"merge key":          edit("- {port: 443", "- &first {port: 443", "6443, healthCheck: {interval: 30s}", "6443, <<: *first"),
		"letter case":        edit("internal", "Internal", "TCP", "tcp", "natGateways", "NATGATEWAYS", "true", "True"),
		"quotes":             edit(": 443", `: "443"`, "false", "'false'"),
		"YAML 1.1":           edit("false", "no", ": 443", ": 0443"),
		"durations":          edit("30s", "30", "180s", "3m"),
		"single values":      edit("[cp]", "cp", "[subnet-0123abcd]", "{id: subnet-0123abcd}", "[{name", "{name", "Z1}]", "Z1}"),
		"addresses":          edit("/32", ""),
		"DNS spelling":       edit("api.example.com", "API.Example.com.", "Z1", "/hostedzone/Z1"),
		"repeats":            edit("[cp]", "[cp, cp]", "natGateways", "natGateways, 10.0.0.0/8", "abcd]", "abcd, subnet-0123abcd]", "Z1}", "Z1}, "+record),
		"fields set to none": clean + "external:\nvpc: ~\n",
	} {
		t.Run(name, func(t *testing.T) {
			if text == clean {
				t.Fatal("the edit changed nothing")
			}
			same(t, want, parse(t, text))
		})
	}
}

func TestReadGivesPlainUTF8(t *testing.T) {
	text := strings.ReplaceAll(clean, "\n", "\r\n") + "#" + strings.Repeat("x", 40<<10)
	for _, saved := range []string{text, "\ufeff" + text, utf16(t, unicode.LittleEndian, text)} {
		got, err := spec.Read(iotest.OneByteReader(strings.NewReader(saved)))
		if err != nil || string(got) != text {
			t.Errorf("got %.40q, %v", got, err)
		}
	}
	if _, err := spec.Read(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read gave %v", err)
	}
}

func TestAnEmptySpecIsRefused(t *testing.T) {
	for _, text := range []string{"", "\n", "# to do\n", "---\n", "\ufeff"} {
		if got := problems(t, text).Error(); !strings.Contains(got, "empty") {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

// hashes is a file of any size that takes no memory.
type hashes struct{}

func (hashes) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = '#'
	}
	return len(p), nil
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	file := &io.LimitedReader{R: hashes{}, N: 100e6}
	if _, err := spec.Read(file); err == nil || !strings.Contains(err.Error(), "64 KiB") {
		t.Errorf("got %v", err)
	}
	if read := 100e6 - file.N; read > 80<<10 {
		t.Errorf("read %d bytes", read)
	}
}

func bombs() map[string]string {
	lists, merges := "a0: &a0 [x, x]\n", "a0: &a0 {x: y}\n"
	for i := range 60 {
		lists += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	long := strings.Repeat("x", 30_000)
	return map[string]string{
		"long value":      balancers("allow: [&a " + long + strings.Repeat(", *a", 8000) + "]"),
		"long key":        nodes + "loadBalancers: [&a {? " + long + ": 1}" + strings.Repeat(", *a", 3000) + "]",
		"aliases":         lists,
		"merge keys":      merges,
		"recursive alias": "nodes: &a [*a, *a]",
		"recursive merge": "nodes: &a {<<: *a}",
		"flat":            "nodes: [" + strings.Repeat("a,", 32_000) + "]",
	}
}

func TestBombsAreRefused(t *testing.T) {
	for name, text := range bombs() {
		if got := problems(t, text); len(got) != 1 || !strings.Contains(got[0].Message, "10,000 values") {
			t.Errorf("%s: %.200v", name, got)
		}
	}
	if got := problems(t, strings.Repeat("[", 60_000)).Error(); !strings.Contains(got, "depth") {
		t.Errorf("deep nesting: %.200s", got)
	}
}

func TestAnErrorDoesNotRepeatALongValue(t *testing.T) {
	long := strings.Repeat("x", 30_000)
	for _, text := range []string{
		balancers("allow: [&a " + long + ", *a]"),
		nodes + "loadBalancers: [{name: " + long + "}]",
		nodes + "loadBalancers: [{? " + long + ": 1}]",
	} {
		if got := problems(t, text); len(got) == 0 || len(got.Error()) > 2000 {
			t.Errorf("%.80q: %d problems in %d bytes", text, len(got), len(got.Error()))
		}
	}
}

func TestCheckStorable(t *testing.T) {
	for _, c := range []struct{ text, warning, err string }{
		{text: strings.Repeat("x", 4096)},
		{text: `{"a": {"b": 1}}`},
		{text: strings.Repeat("é", 2049), warning: "advanced tier"},
		{text: strings.Repeat("x", 8192), warning: "advanced tier"},
		{text: strings.Repeat("x", 8193), err: "at most 8 KB"},
		{text: "a: 1\n# {{ name }}", err: "line 2: Parameter Store rejects"},
	} {
		warnings, err := spec.CheckStorable([]byte(c.text))
		if (warnings == nil) != (c.warning == "") || !strings.Contains(fmt.Sprint(warnings), c.warning) ||
			(err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%.20q (%d bytes) gave %v and %v", c.text, len(c.text), warnings, err)
		}
	}
}

func BenchmarkRefuse(b *testing.B) {
	inputs := map[string]func() io.Reader{"100 MB": func() io.Reader { return io.LimitReader(hashes{}, 100e6) }}
	inputs["ports by sources"] = func() io.Reader {
		return strings.NewReader(balancers("allow: [" + numbered(3000, "'::%d'") + "], listeners: [" + numbered(2000, "{port: %d}") + "]"))
	}
	for name, text := range bombs() {
		inputs[name] = func() io.Reader { return strings.NewReader(text) }
	}
	for name, open := range inputs {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				text, err := spec.Read(open())
				if err == nil {
					_, _, err = spec.Parse(text)
				}
				if err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parse(b, clean)
	}
}
