package spec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode fills a part of the document from n. Unlike the YAML library's decoder, it goes on after
// an error, and it notes each value's line for the checks that follow.
func (r *report) decode(n *yaml.Node, into reflect.Value, tag reflect.StructTag, at path) {
	n = followAlias(n)
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch {
	case !strings.HasPrefix(n.ShortTag(), "!!") || n.ShortTag() == "!!binary":
		r.refuse(at, "the YAML tag %s means nothing in a spec; write the value itself", quote(n.ShortTag()))
	case isNull(n):
		r.refuse(at, "has no value")
	case into.Kind() == reflect.Slice:
		r.decodeList(n, into, tag, at)
	case into.Kind() == reflect.Map:
		r.decodeMap(n, into, tag, at)
	case hasShortForm(into.Type()) && n.Kind == yaml.ScalarNode:
		r.decode(n, into.Field(0), into.Type().Field(0).Tag, at)
	case into.Kind() == reflect.Struct:
		r.decodeStruct(n, into, at)
	case n.Kind != yaml.ScalarNode:
		r.refuse(at, "must be a single value, not %s", describeNode(n))
	default:
		if err := setScalar(into, tag, n.Value); err != nil {
			r.refuse(at, "%v", err)
		} else {
			r.checkSlips(tag, n.Value, at)
		}
	}
}

// hasShortForm reports whether a mapping may be written as the value of its first key alone.
func hasShortForm(t reflect.Type) bool {
	return t == reflect.TypeFor[subnetDoc]() || t == reflect.TypeFor[stepsDoc]()
}

func (r *report) decodeList(n *yaml.Node, into reflect.Value, tag reflect.StructTag, at path) {
	list := listItems(n)
	r.checkCount(len(list), tag, at)
	into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
	for i, item := range list {
		r.lines[at.index(i)] = item.Line
		r.decode(item, into.Index(i), tag, at.index(i))
	}
}

func (r *report) decodeMap(n *yaml.Node, into reflect.Value, tag reflect.StructTag, at path) {
	if n.Kind != yaml.MappingNode {
		r.refuse(at, "must be a mapping such as {key: value}, not %s", describeNode(n))
		return
	}
	entries := map[string]string{}
	for _, p := range r.pairs(n, at, at.entry) {
		var value string
		r.lines[at.entry(p.key)] = p.line
		if isNull(p.value) {
			// {role:master} is a key with no value, which must not pass for an empty one.
			r.refuse(at.entry(p.key), `has no value; write key: value, with the space, or "" for an empty one`)
		} else {
			r.decode(p.value, reflect.ValueOf(&value).Elem(), tag, at.entry(p.key))
		}
		entries[p.key] = value
	}
	r.checkCount(len(entries), tag, at)
	into.Set(reflect.ValueOf(entries))
}

func (r *report) checkCount(count int, tag reflect.StructTag, at path) {
	if most, err := strconv.Atoi(tag.Get("most")); err == nil && count > most {
		r.fail(at, "has %d entries; the limit is %d", count, most)
	}
}

func (r *report) decodeStruct(n *yaml.Node, into reflect.Value, at path) {
	keys := keysOf(into.Type())
	if n.Kind != yaml.MappingNode {
		r.refuse(at, "must be a mapping, not %s; its keys are %s", describeNode(n), strings.Join(keys, ", "))
		return
	}
	place := func(key string) path {
		if quoted := quote(key); key == "" || quoted[1:len(quoted)-1] != key {
			return at.key(quoted)
		}
		return at.key(key)
	}
	pairs := r.pairs(n, at, place)
	for _, p := range pairs {
		key := p.key
		if !slices.Contains(keys, key) {
			key = nearest(key, keys)
			hint := "the keys here are " + strings.Join(keys, ", ")
			if key != "" {
				hint = "did you mean " + key + "?"
			}
			r.errors = append(r.errors, Problem{p.line, string(place(p.key)), "unknown key; " + hint})
			// A near miss is read as what it likely means, so that its absence causes no second error.
			if key == "" || r.given(at.key(key)) || slices.ContainsFunc(pairs, func(q pair) bool { return q.key == key }) {
				continue
			}
		}
		if i := slices.Index(keys, key); !isNull(p.value) {
			r.lines[at.key(key)] = p.line
			r.decode(p.value, into.Field(i), into.Type().Field(i).Tag, at.key(key))
		}
	}
	for field := range into.Type().Fields() {
		if key, required := keyOf(field); required && !r.given(at.key(key)) {
			r.refuse(at.key(key), "required")
		}
	}
}
