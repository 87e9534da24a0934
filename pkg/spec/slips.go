package spec

import (
	"net/netip"
	"reflect"
	"time"
)

// A slip is a value that can be read, but probably not as its writer meant. An edit
// with a slip is refused. A spec that an earlier release accepted with one still opens.

// checkSlips looks at a value that has been read without an error.
func (r *report) checkSlips(tag reflect.StructTag, text string, at path) {
	if r.accepted {
		return
	}
	if prefix, err := netip.ParsePrefix(text); err == nil && tag.Get("form") == "source" && prefix != prefix.Masked() {
		r.fail(at, "%s has host bits; write %s for that one address, or %s for the whole range",
			prefix, netip.PrefixFrom(prefix.Addr(), prefix.Addr().BitLen()), prefix.Masked())
	}
	if n, bare := parseWhole(text); bare && 1 <= n && n <= 59 && tag.Get("unit") != "" {
		unit := tag.Get("unit")
		if _, most := secondsRange(tag.Get("range")); unit == "hours" && n*time.Hour.Seconds() > most {
			unit = "minutes"
		}
		r.fail(at, "a bare %[1]d would count seconds; write %[1]ds for that, or %[1]d%[2]s for %[3]s", int(n), unit[:1], unit)
	}
}

// ParseEdit is Parse for a text that would replace an accepted one. If no more than its state differs, it may keep
// that spec's slips: a cluster must not have to be corrected before it can be paused, released or destroyed.
func ParseEdit(text, accepted []byte) (Spec, []Problem, error) {
	was, _, wasErr := ParseAccepted(accepted)
	now, warnings, err := ParseAccepted(text)
	changesState := was.State != now.State
	was.State = now.State
	if wasErr == nil && err == nil && (string(text) == string(accepted) || changesState && reflect.DeepEqual(was, now)) {
		return now, warnings, nil
	}
	return Parse(text)
}
