package portable

import (
	"fmt"
	"strings"
)

// A scope is where in the module an expression stands.
type scope struct {
	*moduleWriter
	// zones is the expression for the zones that count here: all of them, or those of one policy.
	zones string
	// items is the collection that is being repeated.
	items *collection
}

func (s scope) expression(n *node) string {
	switch {
	case n.kind == text:
		return s.text(n.text)
	case n.kind == literal:
		return n.text
	case s.isRecords(n):
		return "item.records"
	case n.kind == list:
		return s.list(n)
	case n.kind == joined:
		return fmt.Sprintf("join(%s, %s)", quote(n.text), s.list(n))
	case n.kind == choice:
		out := s.expression(n.children[len(n.children)-1])
		for _, option := range n.children[:len(n.children)-1] {
			out = s.ifThen(option.when, s.expression(option), out)
		}
		return out
	}
	var always, sometimes []string
	for _, field := range n.children {
		a := objectKey(field.key) + " = " + s.expression(field)
		if len(field.when) == 0 {
			always = append(always, a)
		} else {
			sometimes = append(sometimes, s.ifThen(field.when, objectOf(a), "{}"))
		}
	}
	if len(sometimes) == 0 {
		return objectOf(always...)
	}
	return sequence("merge(", append([]string{objectOf(always...)}, sometimes...), ")")
}

// list concatenates runs of plain items with the items that are conditional or repeated.
func (s scope) list(n *node) string {
	var lists, plain []string
	for _, item := range n.children {
		var next string
		switch target, _ := onlyReference(item.text); {
		case s.perZoneGroup(target):
			next = s.address(target) + "[*].arn"
		case item.each != nil:
			within := s
			within.items = item.each
			next = s.ifThen(item.when, fmt.Sprintf("[for item in %s : %s]", s.collection(item.each), within.expression(item)), "[]")
		case len(item.when) > 0:
			next = s.ifThen(item.when, "["+s.expression(item)+"]", "[]")
		default:
			plain = append(plain, s.expression(item))
			continue
		}
		if len(plain) > 0 {
			lists, plain = append(lists, sequence("[", plain, "]")), nil
		}
		lists = append(lists, next)
	}
	if len(plain) > 0 || len(lists) == 0 {
		lists = append(lists, sequence("[", plain, "]"))
	}
	if len(lists) == 1 {
		return lists[0]
	}
	return sequence("concat(", lists, ")")
}

func (s scope) collection(c *collection) string {
	switch {
	case c.prop.Kind == Names:
		return "var." + snakeCase(c.prop.Key)
	case c.withRole:
		return "[for zone in " + s.zones + " : zone if zone.role != null]"
	}
	return "[for zone in " + s.zones + " : zone if zone.role == null]"
}

func (s scope) ifThen(when condition, then, otherwise string) string {
	if len(when) == 0 {
		return then
	}
	var all []string
	for _, c := range when {
		var anyOf []string
		for _, f := range c.flags {
			anyOf = append(anyOf, s.flag(f))
		}
		test := strings.Join(anyOf, " || ")
		if strings.Contains(test, " ") && (c.negated || len(when) > 1) {
			test = "(" + test + ")"
		}
		if c.negated {
			test = "!" + test
		}
		all = append(all, test)
	}
	return fmt.Sprintf("%s ? %s : %s", strings.Join(all, " && "), then, otherwise)
}

func (s scope) flag(f *flag) string {
	switch name := "var." + snakeCase(f.prop.Key); f.prop.Kind {
	case Switch:
		return name
	case OptOut:
		return "!" + name + " && var." + snakeCase(f.prop.Formerly)
	case Choice:
		return name + " == " + quote(f.equals)
	case Text:
		if f.prop.None != "" {
			return name + " != null && " + name + " != " + quote(f.prop.None)
		}
		return name + " != null"
	}
	return "length(" + s.collection(f.items) + ") > 0"
}

func (s scope) text(text string) string {
	if reference, only := onlyReference(text); only {
		return s.reference(reference)
	}
	pieces := parts(text)
	for i, piece := range pieces {
		switch {
		case i%2 == 1:
			pieces[i] = "${" + s.reference(piece) + "}"
		case i < len(pieces)-1 && strings.HasSuffix(piece, "$"): // It would escape the reference that follows.
			pieces[i] = escape(strings.TrimSuffix(piece, "$")) + `${"$"}`
		default:
			pieces[i] = escape(piece)
		}
	}
	return `"` + strings.Join(pieces, "") + `"`
}

func (s scope) reference(reference string) string {
	if err := s.checkReference(reference, s.items); err != nil {
		s.errs = append(s.errs, err)
		return ""
	}
	switch v, isVariable := s.variables[reference]; {
	case pseudoParameters[reference] != "":
		return pseudoParameters[reference]
	case !isVariable:
		return s.attribute(reference)
	case v.items == nil:
		return "var." + snakeCase(v.prop.Key)
	case v.field == fieldName:
		return "item"
	case v.field == fieldRecords:
		return `join(",", item.records)`
	default:
		return "item." + strings.ToLower(v.field)
	}
}

// attribute is a Ref or an Fn::GetAtt of a resource.
func (s scope) attribute(reference string) string {
	id, name, _ := strings.Cut(reference, ".")
	rule := s.ruleFor(id)
	attribute := map[string]string{"": rule.ref, "Arn": "arn", "QueueName": "name"}[name]
	if attribute == "" || s.perZoneGroup(id) {
		s.fail("the reference to %s is not translated", reference)
	}
	if len(s.resources.field(id).when) > 0 {
		return s.address(id) + "[0]." + attribute
	}
	return s.address(id) + "." + attribute
}
