package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// sizeBudget is what is left of the limits on a document with its aliases expanded.
type sizeBudget struct{ values, bytes int }

// parseTree gives the root of the one document in text, small enough to walk with its aliases expanded.
func parseTree(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(text)))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, oneProblem(0, "the spec is empty; it needs nodes, and loadBalancers or external")
		case errors.Is(err, io.EOF):
			if left := (sizeBudget{values: 10_000, bytes: 128 << 10}); !left.fits(root) {
				return nil, oneProblem(0, "the spec is over the limit of 10,000 values or 128 KiB once its aliases are expanded")
			}
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case isNull(document.Content[0]): // a stray ---
		case root != nil:
			return nil, oneProblem(document.Line, "a second document starts here; a spec is one document, for one cluster")
		default:
			root = document.Content[0]
		}
	}
}

// asYAML rewrites what the YAML library refuses although it is clear: tabs at the end of a line, and
// JSON's tabs, \/ and surrogate pairs. Values keep their places, for messages and for WithState.
func asYAML(text []byte) []byte {
	if json.Valid(text) {
		text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
		if !bytes.Contains(text, []byte(`\`)) {
			return text
		}
		return compile(`"(\\.|[^"\\])*"`).ReplaceAllFunc(text, func(quoted []byte) []byte {
			var value string
			if !bytes.Contains(quoted, []byte(`\`)) || json.Unmarshal(quoted, &value) != nil {
				return quoted
			}
			return fmt.Appendf(nil, "%-*q", utf8.RuneCount(quoted), value)
		})
	}
	lines := bytes.Split(text, []byte("\n"))
	for i, line := range lines {
		lines[i] = bytes.TrimRight(line, " \t\r")
	}
	return bytes.Join(lines, []byte("\n"))
}

// fits stops as soon as the budget runs out, which also ends an alias that contains itself.
func (left *sizeBudget) fits(n *yaml.Node) bool {
	left.values--
	left.bytes -= len(followAlias(n).Value)
	if left.values < 0 || left.bytes < 0 {
		return false
	}
	for _, child := range followAlias(n).Content {
		if !left.fits(child) {
			return false
		}
	}
	return true
}

func syntaxError(err error, text []byte) Problems {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 0
	if where, rest, found := strings.Cut(cause, ": "); found {
		if n, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
			line, cause = n, rest
		}
	}
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		cause += "; remove the Markdown fence around the spec"
	case bytes.ContainsRune(text, '\u00a0'):
		cause += "; the text has a no-break space, which YAML does not take for a space"
	case bytes.Contains(text, []byte("\n\t")) && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		cause += "; YAML is indented with spaces, not tabs"
	}
	return oneProblem(line, "not valid YAML or JSON: %s", cause)
}

func followAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	return followAlias(n).Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// pair is one entry of a mapping.
type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairs lists a mapping's own entries, then those that it merges in with << and does not override.
func (r *report) pairs(n *yaml.Node, at path, place func(key string) path) []pair {
	var all []pair
	var merged []*yaml.Node
	first := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, line, value := followAlias(n.Content[i]), n.Content[i].Line, n.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			r.errors = append(r.errors, Problem{line, string(at), "a key must be text, not " + describeNode(key)})
			continue
		case first[key.Value] > 0:
			r.errors = append(r.errors, Problem{line, string(place(key.Value)), "repeated key; the first is on line " + strconv.Itoa(first[key.Value])})
			continue
		case key.ShortTag() == "!!merge":
			merged = listItems(value)
		default:
			all = append(all, pair{key.Value, line, value})
		}
		first[key.Value] = line
	}
	for _, source := range merged {
		if followAlias(source).Kind != yaml.MappingNode {
			r.errors = append(r.errors, Problem{source.Line, string(at), "<< merges mappings, not " + describeNode(source)})
			continue
		}
		for _, p := range r.pairs(followAlias(source), at, place) {
			if first[p.key] == 0 {
				first[p.key] = p.line
				all = append(all, p)
			}
		}
	}
	return all
}

// listItems takes a single value for a list of one.
func listItems(n *yaml.Node) []*yaml.Node {
	if followAlias(n).Kind == yaml.SequenceNode {
		return followAlias(n).Content
	}
	return []*yaml.Node{n}
}

func describeNode(n *yaml.Node) string {
	switch followAlias(n).Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return quote(followAlias(n).Value)
	}
}
