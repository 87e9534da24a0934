package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Problem is one error or warning about a spec.
type Problem struct {
	Line    int    `json:"line,omitempty"`  // 0: the text as a whole
	Field   string `json:"field,omitempty"` // such as loadBalancers[1].allow
	Message string `json:"message"`
}

// String says where the problem is, then what it is.
func (p Problem) String() string {
	switch {
	case p.Field != "" && p.Line > 0:
		return fmt.Sprintf("%s (line %d): %s", p.Field, p.Line, p.Message)
	case p.Field != "":
		return p.Field + ": " + p.Message
	case p.Line > 0:
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	}
	return p.Message
}

// Problems is all the errors in a spec, in the order of their lines.
type Problems []Problem

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Redacted is for the log and events. It leaves out the text that a problem quotes, and any key that a spec does not
// have, since the parameter may hold a secret that was meant for another one.
func (ps Problems) Redacted() Problems {
	known := allKeys(reflect.TypeFor[document]())
	quoted := compile(`"(\\.|[^"\\])*"|anchor '.*'`)
	var out Problems
	for _, p := range ps {
		parts := strings.Split(quoted.ReplaceAllString(p.Field, "…"), ".")
		if at := slices.IndexFunc(parts, func(part string) bool {
			return !slices.Contains(known, compile(`(\[(\d+|…)\])+$`).ReplaceAllString(part, ""))
		}); at >= 0 {
			parts = parts[:at]
		}
		out = append(out, Problem{p.Line, strings.Join(parts, "."), quoted.ReplaceAllString(p.Message, "…")})
	}
	return out
}

// allKeys lists the keys of a document type, and of every type within it.
func allKeys(t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return allKeys(t.Elem())
	case reflect.Struct:
		keys = keysOf(t)
		for field := range t.Fields() {
			keys = append(keys, allKeys(field.Type)...)
		}
	}
	return keys
}

func oneProblem(line int, format string, args ...any) Problems {
	return Problems{{Line: line, Message: fmt.Sprintf(format, args...)}}
}

// path is a place in the document, such as loadBalancers[1].allow. The root is empty.
type path string

func (p path) key(name string) path {
	if p == "" {
		return path(name)
	}
	return p + "." + path(name)
}

func (p path) index(i int) path { return p + "[" + path(strconv.Itoa(i)) + "]" }

// entry is the place of a key that the user chose, which may hold anything.
func (p path) entry(name string) path { return p + "[" + path(quote(name)) + "]" }

func (p path) parent() path { return p[:max(0, strings.LastIndexAny(string(p), ".["))] }

// quote makes a user's text safe and short enough for a message.
func quote(text string) string {
	const longest = 100
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "") + "…")
	}
	return strconv.Quote(text)
}

// report is the state of one Parse: where each value stands, and the problems found so far.
// Its methods turn the document as typed into a Spec, and go on after an error so that all are reported at once.
type report struct {
	lines    map[path]int
	refused  map[path]bool // values that were refused as typed
	errors   []Problem
	warnings []Problem
	// accepted lets slips pass.
	accepted bool
}

func newReport() *report {
	return &report{lines: map[path]int{}, refused: map[path]bool{}}
}

// refuse reports a value that can't be read. Later errors and warnings about it, or about anything within it, are dropped.
func (r *report) refuse(at path, format string, args ...any) {
	r.fail(at, format, args...)
	r.refused[at] = true
}

// fail reports a value that was read but is not allowed.
func (r *report) fail(at path, format string, args ...any) {
	if r.readable(at) {
		r.errors = append(r.errors, r.problem(at, format, args...))
	}
}

func (r *report) warn(at path, format string, args ...any) {
	if r.readable(at) {
		r.warnings = append(r.warnings, r.problem(at, format, args...))
	}
}

// readable reports whether none of these values, and nothing that holds one, was refused.
func (r *report) readable(paths ...path) bool {
	for _, at := range paths {
		for ; at != ""; at = at.parent() {
			if r.refused[at] {
				return false
			}
		}
	}
	return !r.refused[""]
}

// given reports whether the document has a value here, readable or not.
func (r *report) given(at path) bool { return r.lines[at] > 0 }

// problem finds the line for a path. A missing field gets the line of the mapping that should hold it.
func (r *report) problem(at path, format string, args ...any) Problem {
	nearest := at
	for nearest != "" && !r.given(nearest) {
		nearest = nearest.parent()
	}
	return Problem{Line: r.lines[nearest], Field: string(at), Message: fmt.Sprintf(format, args...)}
}

// sortedByLine sorts, and also drops repeats: a balancer's default is checked once for each listener that takes it.
func sortedByLine(problems []Problem) []Problem {
	problems = distinct(problems)
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}

// distinct keeps the first of each value. It gives nil for none.
func distinct[T comparable](values []T) []T {
	var kept []T
	seen := make(map[T]bool, len(values))
	for _, v := range values {
		if !seen[v] {
			seen[v] = true
			kept = append(kept, v)
		}
	}
	return kept
}
