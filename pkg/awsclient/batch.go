package awsclient

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/resource"
)

// elbBatch is the most names or ARNs that an ELB describe call takes.
const elbBatch = 20

// batchResult holds what was found, and why other keys could not be read. A key in neither does not exist.
type batchResult[T any] struct {
	found  map[string]T
	failed map[string]error
}

// fill reads keys in batches. One missing or malformed key fails a whole batch, which is then split.
func (s *batchResult[T]) fill(keys []string, read func(batch []string, found map[string]T) error) {
	if s.found == nil {
		s.found, s.failed = map[string]T{}, map[string]error{}
	}
	// try reports whether the batch failed for a key of its own.
	try := func(batch []string) bool {
		err := read(batch, s.found)
		if err != nil && !Gone(err) && code(err) != "ValidationError" {
			for _, key := range batch {
				s.failed[key] = err
			}
			return false
		}
		return err != nil
	}
	var split func([]string)
	split = func(batch []string) {
		if len(batch) == 1 {
			return
		}
		left, right := batch[:len(batch)/2], batch[len(batch)/2:]
		switch inLeft, inRight := try(left), try(right); {
		case inLeft && inRight && len(batch) > 2: // many are missing, as before a create, and halving would take twice the calls
			for key := range slices.Chunk(batch, 1) {
				try(key)
			}
		case inLeft:
			split(left)
		case inRight:
			split(right)
		}
	}
	for batch := range slices.Chunk(distinct(keys), elbBatch) {
		if try(batch) {
			split(batch)
		}
	}
}

// get returns a copy of what was found, or nil if it does not exist; known is false if the read failed.
func (s *batchResult[T]) get(key string, id resource.ID, f *failures) (found *T, known bool) {
	if !f.ok(id, s.failed[key]) {
		return nil, false
	}
	if value, ok := s.found[key]; ok {
		return &value, true
	}
	return nil, true
}

// tagsOf is unknown, not untagged, for something that was described and then not found.
func tagsOf(s *batchResult[map[string]string], key string, id resource.ID, f *failures) (map[string]string, bool) {
	tags, _ := s.get(key, id, f)
	if tags == nil {
		return nil, false
	}
	return *tags, true
}
