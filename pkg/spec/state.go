package spec

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// WithState gives a valid spec's text with its state set. It edits the text in place, so comments,
// layout and line ends stay, and JSON stays JSON.
func WithState(text []byte, s State) ([]byte, error) {
	text, err := Read(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	want, _, err := ParseAccepted(text)
	if err != nil || want.State == s {
		return text, err
	}
	root, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	edited := setState(text, root, string(s))
	want.State = s
	if got, _, err := ParseAccepted(edited); err != nil || !reflect.DeepEqual(got, want) {
		return nil, errors.New("can't set state to " + quote(string(s)) + " without changing something else in the spec; edit it by hand")
	}
	return edited, nil
}

func setState(text []byte, root *yaml.Node, state string) []byte {
	flow := root.Style&yaml.FlowStyle != 0
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value != "state" {
			continue
		}
		value := root.Content[i+1]
		_, start := offsets(text, value)
		old := value.Value
		switch {
		case value.Kind == yaml.AliasNode:
			old = "*" + old
		case old == "":
			state = " " + state
		case isNull(value) && flow:
			state = quote(state)
		}
		return slices.Concat(text[:start], bytes.Replace(text[start:], []byte(old), []byte(state), 1))
	}

	// The new entry goes before the first, and copies its indentation.
	first := root.Content[0]
	lineStart, start := offsets(text, first)
	entry := "state: " + state
	if first.Style&yaml.DoubleQuotedStyle != 0 {
		entry = `"state": ` + quote(state)
	}
	if flow {
		entry += ","
	}
	switch indent := string(text[lineStart:start]); {
	case strings.TrimSpace(indent) != "":
		entry += " "
	case bytes.Contains(text, []byte("\r\n")):
		entry += "\r\n" + indent
	default:
		entry += "\n" + indent
	}
	return slices.Concat(text[:start], []byte(entry), text[start:])
}

// offsets says where in text a node's line and the node itself start. Columns count characters.
func offsets(text []byte, n *yaml.Node) (line, node int) {
	for range n.Line - 1 {
		line += bytes.IndexByte(text[line:], '\n') + 1
	}
	node = line
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(text[node:])
		node += size
	}
	return line, node
}
