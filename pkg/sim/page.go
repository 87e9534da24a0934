package sim

import (
	"slices"
	"strings"
)

const (
	tokenAfter = "after:"
	// tokenFull follows a short page, and asks for a full one so that a listing stays short.
	tokenFull = "full:"
)

// page cuts one page from items, which are sorted by key. A token holds the
// last key given, so that changes between two pages skip nothing that stayed.
func page[T any](w *World, c *Call, items []T, key func(T) string, token *string, size int32) ([]T, *string, error) {
	last, full := strings.CutPrefix(value(token), tokenFull)
	last, ok := strings.CutPrefix(last, tokenAfter)
	if !ok && value(token) != "" {
		return nil, nil, refusal("InvalidNextToken", "The token '%s' is invalid.", *token)
	}
	at, found := slices.BinarySearchFunc(items, last, func(v T, k string) int { return strings.Compare(key(v), k) })
	if found {
		at++
	}
	items = items[at:]
	n, next := min(len(items), int(size)), tokenAfter
	switch {
	case w.set.Facts.ShortPages && !full && c.Caller != Operator && c.dice.with("short").under(0.2):
		n, next = c.dice.with("length").below(n+1), tokenFull+tokenAfter
	case n == len(items):
		return items, nil, nil
	}
	if n > 0 {
		last = key(items[n-1])
	}
	return items[:n], new(next + last), nil
}
