package sim

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Tags are a resource's tags.
type Tags map[string]string

const maxTags = 50

var elbTagForm = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

func (t Tags) with(more Tags) Tags {
	out := Tags{}
	maps.Copy(out, t)
	maps.Copy(out, more)
	return out
}

func (t Tags) keys() []string { return slices.Sorted(maps.Keys(t)) }

func tagList[T any](t Tags, tag func(key, value *string) T) []T {
	return each(t.keys(), func(k string) T { return tag(&k, new(t[k])) })
}

func tagsFrom[T any](list []T, pair func(T) (key, value *string)) Tags {
	out := Tags{}
	for _, tag := range list {
		k, v := pair(tag)
		out[value(k)] = value(v)
	}
	return out
}

// check applies the rules that all services share, and refuses with the service's code.
func (t Tags) check(code string) error {
	for _, k := range t.keys() {
		switch {
		case k == "" || utf8.RuneCountInString(k) > 128 || utf8.RuneCountInString(t[k]) > 256:
			return refusal(code, "Tag '%s': a key has 1 to 128 characters, and a value at most 256", k)
		case strings.HasPrefix(strings.ToLower(k), "aws:"):
			return refusal(code, "Tag keys starting with 'aws:' are reserved for internal use")
		}
	}
	return nil
}
