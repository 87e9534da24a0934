package spec_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/pkg/spec"
)

// files gives the text of each file of the repository that matches, by name.
func files(t testing.TB, patterns ...string) map[string]string {
	t.Helper()
	var paths []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join("..", "..", pattern))
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", patterns)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(path)] = string(text)
	}
	return texts
}

func examples(t testing.TB) map[string]string { return files(t, "docs/examples/*.yaml") }

func schema(t *testing.T) *jsonschema.Resolved {
	t.Helper()
	text, err := spec.Schema()
	if err != nil {
		t.Fatal(err)
	}
	var root jsonschema.Schema
	if err := json.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func validate(t *testing.T, against *jsonschema.Resolved, text string) error {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return against.Validate(document)
}

func TestTheExamplesAreValid(t *testing.T) {
	against, reference := schema(t), files(t, "docs/spec.md")["spec.md"]
	for name, text := range examples(t) {
		t.Run(name, func(t *testing.T) {
			s, warnings, err := spec.Parse([]byte(text))
			if err != nil || (warnings != nil) != (name == "alb.yaml") {
				t.Fatal(warnings, err)
			}
			roundTrip(t, s)
			if err := validate(t, against, text); err != nil {
				t.Error(err)
			}
			if !strings.Contains(reference, "(examples/"+name+")") {
				t.Error("the reference has no link to it")
			}
		})
	}
}

func TestTheSpecsInTheManualAreValid(t *testing.T) {
	// A spec is in a YAML block, or in a shell's here-document.
	block, found := regexp.MustCompile("(?ms)^( *)(?:```ya?ml|[^\n]*<< ?'?EOF'?)\n(.*?)^ *(?:```|EOF)"), 0
	for name, page := range files(t, "README.md", "docs/*.md") {
		for _, match := range block.FindAllStringSubmatch(page, -1) {
			if indent, text := match[1], match[2]; strings.Contains("\n"+text, "\n"+indent+"nodes:") {
				found++
				if got := problems(t, text); got != nil {
					t.Errorf("%s:\n%s\n%v", name, text, got)
				}
			}
		}
	}
	if found == 0 {
		t.Error("found no spec")
	}
}

func TestTheSchemaJudgesFieldsAsTheParserDoes(t *testing.T) {
	against := schema(t)
	for text, valid := range map[string]bool{
		clean: true,
		balancers("scheme: INTERNAL, crossZone: 'no', listeners: {port: '1', idleTimeout: 90}, healthCheck: {port: 2}"): true,
		least + "tags: {a: 1.5, b: true}":                 true,
		least + "colour: red":                             false,
		least + "vpc: default":                            false,
		"loadBalancers: {name: a}":                        false,
		balancers("scheme: public"):                       false,
		balancers("listeners: {port: 65536}"):             false,
		balancers("healthCheck: {interval: 10000000000}"): false,
		balancers(make([]string, 11)...):                  false,
	} {
		if err, got := validate(t, against, text), problems(t, text); (err == nil) != valid || (got == nil) != valid {
			t.Errorf("%s\nschema: %v\nparser: %v", text, err, got)
		}
	}
}

// mappings visits each mapping in the schema, with the keys that lead to it.
func mappings(s *jsonschema.Schema, at []string, visit func(at []string, object *jsonschema.Schema)) {
	for _, choice := range s.AnyOf {
		mappings(choice, at, visit)
	}
	if s.Properties != nil {
		visit(at, s)
	}
	for key, property := range s.Properties {
		mappings(property, append(slices.Clone(at), key), visit)
	}
}

func TestTheParserTheSchemaAndTheReferenceHaveTheSameKeys(t *testing.T) {
	documented := map[string][]string{}
	section, code := "", regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(files(t, "docs/spec.md")["spec.md"]) {
		if strings.HasPrefix(line, "##") {
			section = strings.Trim(line, "#` \n")
		} else if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, match := range code.FindAllStringSubmatch(cells[1], -1) {
				documented[section] = append(documented[section], match[1])
			}
		}
	}
	documented["extraListeners"] = documented["listeners"]

	mappings(schema(t).Schema(), nil, func(at []string, object *jsonschema.Schema) {
		text, section := "{unheardOf: 1}", "Top level"
		for _, key := range slices.Backward(at) {
			text = "{" + key + ": " + text + "}"
		}
		if len(at) > 0 {
			section = at[len(at)-1]
		}
		_, listed, _ := strings.Cut(problems(t, text).Error(), "the keys here are ")
		listed, _, _ = strings.Cut(listed, "\n")
		parsed := slices.Sorted(strings.SplitSeq(listed, ", "))
		same(t, parsed, slices.Sorted(maps.Keys(object.Properties)))
		same(t, parsed, slices.Sorted(slices.Values(documented[section])))
	})
}
