// Package history merges the functions' log with the versions of a spec. It is pure: no SDK, no I/O and no clock.
package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Input is what was read, and what to keep of it.
type Input struct {
	Cluster names.Cluster
	// Log has the lines of all three functions, in any order.
	Log []string
	// Versions has all that Parameter Store keeps, oldest first: the first to show is compared with the one before.
	Versions []Version
	Since    time.Time
	// Node, if set, keeps only the entries about that node, and about the spec, whose edits may be their cause.
	Node string
}

// Version is one write of the spec.
type Version struct {
	Number   int64
	Stored   time.Time
	By, Text string
}

// Entry is one thing that happened.
type Entry struct {
	Time     time.Time        `json:"time"`
	Kind     Kind             `json:"kind"`
	Severity finding.Severity `json:"severity"`
	Node     string           `json:"node,omitempty"`
	Text     string           `json:"text"`
	// Repeats counts the later times that the same finding or failure was logged, up to Last.
	Repeats int       `json:"repeats,omitempty"`
	Last    time.Time `json:"last,omitzero"`
	// By is who wrote the spec, or whose hand edit an action repairs. Diff is for a write of the spec.
	By   string   `json:"by,omitempty"`
	Diff []string `json:"diff,omitempty"`
}

// Kind says what an entry is about.
type Kind string

// The kinds.
const (
	Spec      Kind = "spec"
	Action    Kind = "action"
	Finding   Kind = "finding"
	Verdict   Kind = "verdict"
	Node      Kind = "node"
	Migration Kind = "migration"
)

// Merge lists what happened, oldest first.
func Merge(in Input) []Entry {
	entries := slices.DeleteFunc(slices.Concat(fromVersions(in.Versions), fromLog(in.Cluster, in.Log)), func(e Entry) bool {
		return e.Time.Before(in.Since) || in.Node != "" && e.Node != in.Node && e.Kind != Spec && !strings.Contains(e.Text, in.Node)
	})
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return entries
}

func fromVersions(versions []Version) (entries []Entry) {
	before := ""
	for i, v := range versions {
		e := Entry{Time: v.Stored, Kind: Spec, Severity: finding.Info, Text: fmt.Sprintf("version %d stored by %s", v.Number, v.By), By: v.By}
		if i > 0 || v.Number == 1 { // Parameter Store keeps only the last 100
			if e.Diff = changedLines(before, v.Text); len(e.Diff) == 0 {
				e.Text += ", with the same text"
			}
		}
		entries, before = append(entries, e), v.Text
	}
	return entries
}

// changedLines is a unified diff without its heading. It is of the text as typed, since a version may not parse.
func changedLines(before, after string) []string {
	whole := func(text string) []byte {
		if text == "" {
			return nil
		}
		decoded, _ := spec.Read(strings.NewReader(text)) // Parameter Store holds only short UTF-8 text
		return []byte(strings.TrimRight(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\n") + "\n")
	}
	const headingLines = 3
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("", whole(before), "", whole(after))), "\n"), "\n")
	return lines[min(headingLines, len(lines)):]
}
