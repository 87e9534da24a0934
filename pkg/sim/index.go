package sim

import (
	"fmt"
	"slices"
)

// index is a map that lists in key order, so that no trace depends on map order.
type index[T any] struct {
	byKey  map[string]T
	keys   []string
	values []T
}

func (x *index[T]) get(key string) T { return x.byKey[key] }

// must is for scenarios, where a wrong name is a bug in the test.
func (x *index[T]) must(key string) T {
	v, ok := x.byKey[key]
	if !ok {
		panic(fmt.Sprintf("sim: %q does not exist", key))
	}
	return v
}

func (x *index[T]) put(key string, v T) {
	if x.byKey == nil {
		x.byKey = map[string]T{}
	}
	x.byKey[key] = v
	if at, found := slices.BinarySearch(x.keys, key); found {
		x.values[at] = v
	} else {
		x.keys, x.values = slices.Insert(x.keys, at, key), slices.Insert(x.values, at, v)
	}
}

func (x *index[T]) remove(key string) {
	if at, found := slices.BinarySearch(x.keys, key); found {
		delete(x.byKey, key)
		x.keys, x.values = slices.Delete(x.keys, at, at+1), slices.Delete(x.values, at, at+1)
	}
}

func each[T, U any](in []T, f func(T) U) []U {
	var out []U
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}

func where[T any](in []T, keep func(T) bool) []T {
	var out []T
	for _, v := range in {
		if keep(v) {
			out = append(out, v)
		}
	}
	return out
}

func without[T comparable](in []T, drop T) []T {
	return where(in, func(v T) bool { return v != drop })
}

func oneOf[T comparable](v T, options ...T) bool { return slices.Contains(options, v) }

func value[T any](p *T) (v T) { return valueOr(p, v) }

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

// optional is nil for a zero value, which AWS leaves out of an answer.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
