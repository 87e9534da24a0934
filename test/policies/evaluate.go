package policies

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Evaluated is a template as CloudFormation would carry it out. A reference to a resource reads <id> or <id.attribute>.
type Evaluated struct {
	Resources, Outputs map[string]map[string]any
}

// Evaluate applies parameters and conditions, and works out the intrinsic functions that Fairlead's templates use.
func Evaluate(template []byte, parameters map[string]string) (Evaluated, error) {
	var parsed struct {
		Parameters map[string]struct {
			Type    string
			Default any
		}
		Conditions map[string]any
		Rules      map[string]struct {
			RuleCondition any
			Assertions    []struct {
				Assert            any
				AssertDescription string
			}
		}
		Evaluated
	}
	if err := json.Unmarshal(template, &parsed); err != nil {
		return Evaluated{}, err
	}
	e := &evaluator{conditions: parsed.Conditions, values: map[string]any{"AWS::Partition": Partition, "AWS::Region": Region, "AWS::AccountId": Account, "AWS::NoValue": nil}}
	for name, p := range parsed.Parameters {
		e.values[name] = p.Default
		if given, ok := parameters[name]; ok {
			e.values[name] = given
		}
		if p.Type == "Number" {
			var number float64
			e.errs = append(e.errs, json.Unmarshal(fmt.Append(nil, e.values[name]), &number))
			e.values[name] = number
		}
	}
	for name := range parameters {
		if _, ok := parsed.Parameters[name]; !ok {
			e.errs = append(e.errs, fmt.Errorf("the template has no parameter %s", name))
		}
	}
	delete(parsed.Rules, "CheckBootstrapVersion") // It reads a parameter of the CDK's own stack.
	for _, rule := range parsed.Rules {
		for _, a := range rule.Assertions {
			if e.value(rule.RuleCondition) != false && e.value(a.Assert) != true {
				e.errs = append(e.errs, errors.New(a.AssertDescription))
			}
		}
	}
	for _, section := range []map[string]map[string]any{parsed.Resources, parsed.Outputs} {
		maps.DeleteFunc(section, func(_ string, entry map[string]any) bool {
			name, conditional := entry["Condition"].(string)
			delete(entry, "Condition")
			return conditional && !e.holds(name)
		})
	}
	e.resources = parsed.Resources
	for _, section := range []map[string]map[string]any{parsed.Resources, parsed.Outputs} {
		for id, entry := range section {
			section[id] = e.value(entry).(map[string]any)
		}
	}
	return parsed.Evaluated, errors.Join(e.errs...)
}

type evaluator struct {
	conditions, values map[string]any
	resources          map[string]map[string]any
	errs               []error
}

func (e *evaluator) holds(condition string) bool { return e.value(e.conditions[condition]).(bool) }

func (e *evaluator) reference(name string) any {
	if value, ok := e.values[name]; ok {
		return value
	}
	if id, _, _ := strings.Cut(name, "."); e.resources[id] == nil {
		e.errs = append(e.errs, fmt.Errorf("a reference to %s, which does not exist", name))
	}
	return "<" + name + ">"
}

// value gives nil for AWS::NoValue, which a list or an object then leaves out.
func (e *evaluator) value(value any) any {
	switch value := value.(type) {
	case []any:
		items := []any{}
		for _, item := range value {
			if item = e.value(item); item != nil {
				items = append(items, item)
			}
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			if name, isName := field.(string); isName && key == "Condition" {
				return e.holds(name)
			} else if key == "Ref" || strings.HasPrefix(key, "Fn::") {
				return e.intrinsic(key, field)
			} else if field = e.value(field); field != nil {
				fields[key] = field
			}
		}
		return fields
	}
	return value
}

var substitution = regexp.MustCompile(`\$\{[^}]*\}`)

func (e *evaluator) intrinsic(name string, argument any) any {
	switch name {
	case "Ref":
		return e.reference(argument.(string))
	case "Fn::Sub":
		return substitution.ReplaceAllStringFunc(argument.(string), func(match string) string {
			if literal, escaped := strings.CutPrefix(match, "${!"); escaped {
				return "${" + literal
			}
			return fmt.Sprint(e.reference(match[2 : len(match)-1]))
		})
	case "Fn::If":
		arguments := argument.([]any)
		if e.holds(arguments[0].(string)) {
			return e.value(arguments[1])
		}
		return e.value(arguments[2])
	}
	switch arguments, _ := e.value(argument).([]any); name {
	case "Fn::GetAtt":
		return e.reference(fmt.Sprint(arguments[0], ".", arguments[1]))
	case "Fn::Join":
		var texts []string
		for _, item := range arguments[1].([]any) {
			texts = append(texts, item.(string))
		}
		return strings.Join(texts, arguments[0].(string))
	case "Fn::Split":
		var items []any
		for item := range strings.SplitSeq(arguments[1].(string), arguments[0].(string)) {
			items = append(items, item)
		}
		return items
	case "Fn::Equals":
		return arguments[0] == arguments[1]
	case "Fn::Not":
		return arguments[0] == false
	case "Fn::And":
		return !slices.Contains(arguments, any(false))
	case "Fn::Or":
		return slices.Contains(arguments, any(true))
	}
	e.errs = append(e.errs, fmt.Errorf("%s is not evaluated", name))
	return nil
}

// Canonical rewrites a JSON value so that two which mean the same to AWS are equal: a
// list is a set, a list of one is its item, and a policy has a statement for each action.
func Canonical(value any) any {
	switch value := value.(type) {
	case []any:
		byText := map[string]any{}
		for _, item := range value {
			for _, part := range perAction(item) {
				part = Canonical(part)
				text, _ := json.Marshal(part) // It came from JSON.
				byText[string(text)] = part
			}
		}
		var items []any
		for _, text := range slices.Sorted(maps.Keys(byText)) {
			items = append(items, byText[text])
		}
		if len(items) == 1 {
			return items[0]
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[key] = Canonical(field)
		}
		return fields
	}
	return value
}

func perAction(item any) []any {
	statement, _ := item.(map[string]any)
	actions, isList := statement["Action"].([]any)
	if !isList {
		return []any{item}
	}
	var statements []any
	for _, action := range actions {
		one := maps.Clone(statement)
		one["Action"] = action
		statements = append(statements, one)
	}
	return statements
}
