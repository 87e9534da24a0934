package portable

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/infra/internal/zone"
)

// slots is how many items of a collection the template takes. CloudFormation has no
// loop without a transform, so each item has parameters of its own. The zones fill one policy.
const slots = zone.PerPolicy

type jsonObject = map[string]any

var noValue = ref("AWS::NoValue")

func ref(name string) jsonObject { return jsonObject{"Ref": name} }

func equals(parameter, value string) jsonObject {
	return jsonObject{"Fn::Equals": []any{ref(parameter), value}}
}

func not(condition any) jsonObject { return jsonObject{"Fn::Not": []any{condition}} }

func isSet(parameter string) jsonObject { return not(equals(parameter, "")) }

// combine is Fn::And or Fn::Or, which take no list of one.
func combine(function string, conditions []any) any {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return jsonObject{function: conditions}
}

type templateWriter struct {
	*Stack
	conditions jsonObject
	errs       []error
}

// A slot is the item of a collection that is being written.
type slot struct {
	items  *collection
	number int
}

// parameter is such as HostedZone1Id or StepDocument1.
func (s slot) parameter(field string) string {
	return fmt.Sprint(strings.TrimSuffix(title(s.items.prop.Key), "s"), s.number, strings.TrimPrefix(field, fieldName))
}

// CloudFormation is the template. Its functions name their zips as files beside it, for aws cloudformation package.
func (s *Stack) CloudFormation() ([]byte, error) {
	w := &templateWriter{Stack: s, conditions: jsonObject{}}
	parameters, rules := s.templateParameters()
	template, err := json.MarshalIndent(jsonObject{
		"AWSTemplateFormatVersion": "2010-09-09", "Description": s.description, "Parameters": parameters, "Rules": rules,
		"Resources": w.section(s.resources), "Outputs": w.section(s.outputs), "Conditions": w.conditions,
	}, "", " ")
	return append(template, '\n'), errors.Join(append(w.errs, err)...)
}

func (s *Stack) templateParameters() (parameters, rules jsonObject) {
	parameters, rules = jsonObject{}, jsonObject{}
	optional := func(name, pattern, description string) {
		parameters[name] = jsonObject{"Type": "String", "Default": "", "AllowedPattern": "^(" + pattern + ")?$", "Description": description}
	}
	for i, p := range s.props {
		plain := jsonObject{"Type": "String", "Default": p.Default, "Description": p.Description, "AllowedValues": p.Choices}
		pattern := p.Pattern
		if p.Reserved != "" {
			pattern = "(?!" + p.Reserved + ")" + pattern
		}
		switch {
		case p.Kind == Names || p.Kind == Zones:
			for number := 1; number <= slots; number++ {
				item := slot{&collection{prop: &s.props[i]}, number}
				if p.Kind == Names {
					optional(item.parameter(fieldName), pattern, p.Description)
					continue
				}
				id, records, role := item.parameter(fieldID), item.parameter(fieldRecords), item.parameter(fieldRole)
				optional(id, zone.IDPattern, "The id of a hosted zone in which specs may claim records")
				optional(records, zone.RecordPattern+"(,"+zone.RecordPattern+")*", "Its granted names, in lower case, with commas between them and no final dot; * stands for any run of characters")
				parameters[records].(jsonObject)["MaxLength"] = zone.MaxRecordsWithRole
				optional(role, zone.RolePattern, "The ARN of the role to assume, if the zone is in another account")
				rules[item.parameter("")] = jsonObject{
					"RuleCondition": combine("Fn::Or", []any{isSet(id), isSet(records), isSet(role)}),
					"Assertions": []any{jsonObject{
						"Assert": combine("Fn::And", []any{isSet(id), isSet(records)}), "AssertDescription": "A hosted zone needs both " + id + " and " + records,
					}},
				}
			}
			continue
		case p.Kind == Text && p.Default == "":
			optional(title(p.Key), pattern, p.Description)
			if p.None != "" {
				rules[title(p.Key)] = s.mustBeSet(p)
			}
			continue
		case p.Kind == Text:
			delete(plain, "AllowedValues")
			plain["AllowedPattern"] = "^" + pattern + "$"
		case p.Kind == Number:
			plain["Type"] = "Number"
		case p.Kind == Switch, p.Kind == OptOut:
			plain["Default"], plain["AllowedValues"] = "false", []string{"true", "false"}
		}
		parameters[title(p.Key)] = plain
		if p.Formerly != "" {
			// An update keeps the value that a stack had, so false may be only the old default.
			optional(title(p.Formerly), "true|false", "Deprecated; see "+title(p.Key))
			rules[title(p.Formerly)] = jsonObject{"RuleCondition": equals(title(p.Key), "true"), "Assertions": []any{jsonObject{
				"Assert": not(equals(title(p.Formerly), "true")), "AssertDescription": "With " + title(p.Key) + ", set " + title(p.Formerly) + " to false.",
			}}}
		}
	}
	return parameters, rules
}

func (s *Stack) mustBeSet(p Prop) jsonObject {
	parameters, message := s.alternatives(p, title)
	var anyOf []any
	for _, name := range parameters {
		anyOf = append(anyOf, isSet(name))
	}
	return jsonObject{"Assertions": []any{jsonObject{"Assert": combine("Fn::Or", anyOf), "AssertDescription": message}}}
}

// section writes resources or outputs, whose conditions are a key of their own.
func (w *templateWriter) section(n *node) jsonObject {
	out := jsonObject{}
	for _, entry := range n.children {
		for _, field := range entry.children {
			if field.key != "Properties" && field.key != "Value" && !field.constant() {
				w.errs = append(w.errs, fmt.Errorf("%s: CloudFormation takes no condition in %s", entry.key, field.key))
			}
		}
		fields := w.value(entry, slot{}).(jsonObject)
		if len(entry.when) > 0 {
			fields["Condition"] = w.condition(entry.when)
		}
		out[entry.key] = fields
	}
	return out
}

func (n *node) constant() bool {
	for _, child := range n.children {
		if !child.constant() {
			return false
		}
	}
	return len(n.when) == 0
}

func (w *templateWriter) value(n *node, in slot) any {
	switch {
	case n.kind == text:
		return w.text(n.text, in)
	case n.kind == literal:
		return json.RawMessage(n.text)
	case w.isRecords(n):
		return jsonObject{"Fn::Split": []any{",", w.value(n.children[0], in)}}
	case n.kind == list:
		return w.items(n, in)
	case n.kind == joined:
		return jsonObject{"Fn::Join": []any{n.text, w.items(n, in)}}
	case n.kind == choice:
		out := w.value(n.children[len(n.children)-1], in)
		for _, option := range n.children[:len(n.children)-1] {
			out = w.ifThen(option.when, w.value(option, in), out)
		}
		return out
	}
	fields := jsonObject{}
	for _, field := range n.children {
		fields[field.key] = w.ifThen(field.when, w.value(field, in), noValue)
	}
	return fields
}

func (w *templateWriter) items(n *node, in slot) []any {
	items := []any{}
	for _, item := range n.children {
		if item.each == nil {
			items = append(items, w.ifThen(item.when, w.value(item, in), noValue))
			continue
		}
		for number := 1; number <= slots; number++ {
			each := slot{item.each, number}
			items = append(items, w.ifThen(item.when, jsonObject{"Fn::If": []any{w.filled(each), w.value(item, each), noValue}}, noValue))
		}
	}
	return items
}

func (w *templateWriter) ifThen(when condition, then, otherwise any) any {
	if len(when) == 0 {
		return then
	}
	return jsonObject{"Fn::If": []any{w.condition(when), then, otherwise}}
}

func (w *templateWriter) text(text string, in slot) any {
	pieces := parts(text)
	if len(pieces) == 1 {
		return text
	}
	if reference, only := onlyReference(text); only {
		name := w.reference(reference, in)
		if id, attribute, ok := strings.Cut(name, "."); ok {
			return jsonObject{"Fn::GetAtt": []string{id, attribute}}
		}
		return ref(name)
	}
	for i, piece := range pieces {
		if pieces[i] = strings.ReplaceAll(piece, "${", "${!"); i%2 == 1 {
			pieces[i] = "${" + w.reference(piece, in) + "}"
		}
	}
	return jsonObject{"Fn::Sub": strings.Join(pieces, "")}
}

func (w *templateWriter) reference(reference string, in slot) string {
	if err := w.checkReference(reference, in.items); err != nil {
		w.errs = append(w.errs, err)
		return reference
	}
	switch v, ok := w.variables[reference]; {
	case !ok:
		return reference
	case v.items != nil:
		return in.parameter(v.field)
	default:
		return title(v.prop.Key)
	}
}

// condition defines a condition, and gives its name.
func (w *templateWriter) condition(when condition) string {
	var names []string
	var all []any
	for _, c := range when {
		var flagNames []string
		var anyOf []any
		for _, f := range c.flags {
			flagNames, anyOf = append(flagNames, f.name), append(anyOf, w.flag(f))
		}
		name, test := strings.Join(flagNames, "Or"), combine("Fn::Or", anyOf)
		if c.negated {
			name, test = "Not"+name, not(test)
		}
		names, all = append(names, name), append(all, test)
	}
	name := strings.Join(names, "And")
	w.conditions[name] = combine("Fn::And", all)
	return name
}

func (w *templateWriter) flag(f *flag) any {
	switch parameter := title(f.prop.Key); f.prop.Kind {
	case Switch:
		return equals(parameter, "true")
	case OptOut:
		return equals(parameter, "false")
	case Choice:
		return equals(parameter, f.equals)
	case Text:
		if f.prop.None != "" {
			return combine("Fn::And", []any{isSet(parameter), not(equals(parameter, f.prop.None))})
		}
		return isSet(parameter)
	}
	var anyOf []any
	for number := 1; number <= slots; number++ {
		anyOf = append(anyOf, jsonObject{"Condition": w.filled(slot{f.items, number})})
	}
	return combine("Fn::Or", anyOf)
}

// filled defines the condition that a slot holds an item of its collection, and gives its name.
func (w *templateWriter) filled(s slot) string {
	var name string
	switch id, role := s.parameter(fieldID), s.parameter(fieldRole); {
	case s.items.prop.Kind == Names:
		name = "Has" + s.parameter("")
		w.conditions[name] = isSet(s.parameter(fieldName))
	case s.items.withRole:
		name = s.parameter("HasRole")
		w.conditions[name] = combine("Fn::And", []any{isSet(id), isSet(role)})
	default:
		name = s.parameter("IsOwn")
		w.conditions[name] = combine("Fn::And", []any{isSet(id), equals(role, "")})
	}
	return name
}
