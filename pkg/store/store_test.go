package store_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
)

func withStore(t *testing.T, story func(*testing.T, *sim.World, *store.Store)) {
	synctest.Test(t, func(t *testing.T) {
		w := sim.New(1, func(s *sim.Settings) { s.Facts.ShortPages = true })
		defer w.Close()
		w.Deploy(string(names.Default), func(events.Function, aws.Config) sim.Handler { return nil }).Stop()
		story(t, w, store.New(w.Config("test"), names.Default))
	})
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestALeaseHasOneHolderUntilItEnds(t *testing.T) {
	withStore(t, func(t *testing.T, _ *sim.World, s *store.Store) {
		ctx, key := t.Context(), store.ClusterLease("prod")
		take := func(owner string) error { return s.Take(ctx, key, owner, time.Now().Add(time.Minute)) }
		expect(t, "a free lease", take("a"), nil)
		expect(t, "its holder's retry", take("a"), nil)
		expect(t, "a held lease", take("b"), store.ErrHeld)
		time.Sleep(61 * time.Second)
		expect(t, "an ended lease", take("b"), nil)
		expect(t, "the old holder giving it back", s.Give(ctx, key, "a"), nil)
		expect(t, "the lease after that", take("c"), store.ErrHeld)
		expect(t, "its holder giving it back", s.Give(ctx, key, "b"), nil)
		expect(t, "a returned lease", take("c"), nil)
	})
}

func TestAnOlderStatusDoesNotReplaceANewerOne(t *testing.T) {
	withStore(t, func(t *testing.T, _ *sim.World, s *store.Store) {
		ctx, key, now := t.Context(), store.StatusKey("prod"), time.Now()
		expect(t, "the newer", store.Save(ctx, s, key, "new", now), nil)
		expect(t, "the older", store.Save(ctx, s, key, "old", now.Add(-time.Second)), store.ErrOutdated)
		items, err := s.Read(ctx, key)
		if got := store.Decode[string](items, key); got != "new" {
			t.Errorf("read %q, %v", got, err)
		}
	})
}

func TestOfWritersAtOnceOnlyOneSucceeds(t *testing.T) {
	withStore(t, func(t *testing.T, w *sim.World, s *store.Store) {
		ctx, key := t.Context(), store.NodesKey("prod")
		first, err := store.Swap(ctx, s, key, store.Item{}, 1)
		expect(t, "the first write", err, nil)
		_, err = store.Swap(ctx, s, key, store.Item{}, 2)
		expect(t, "a write from the same read", err, store.ErrOutdated)
		second, err := store.Swap(ctx, s, key, first, 3)
		expect(t, "a write from the new item", err, nil)
		calls := len(w.Calls())
		if _, err := store.Swap(ctx, s, key, second, 3); err != nil || len(w.Calls()) > calls {
			t.Errorf("an unchanged value was written, or failed: %v", err)
		}
		if items, err := s.Scan(ctx); store.Decode[int](items, key) != 3 {
			t.Errorf("read %v, %v", items, err)
		}
	})
}

func TestEveryParameterIsReadWhateverThePagesAndBatches(t *testing.T) {
	withStore(t, func(t *testing.T, _ *sim.World, s *store.Store) {
		ctx := t.Context()
		var paths []string
		for i := range 35 {
			paths = append(paths, names.Default.Parameter(names.Specs, fmt.Sprint("c", i)))
			_, err := s.Put(ctx, paths[i], strings.Repeat("x", 1+i*200)) // the last ones need the advanced tier
			expect(t, "a put", err, nil)
		}
		for range 2 {
			_, err := s.Put(ctx, paths[0], "")
			expect(t, "a delete, and its repeat", err, nil)
		}
		listed, listErr := s.List(ctx, names.Specs)
		got, getErr := s.Get(ctx, paths...)
		if len(listed) != 34 || len(got) != 34 || len(listed["c34"].Text) != 6801 {
			t.Errorf("listed %d (%v) and got %d (%v), want 34", len(listed), listErr, len(got), getErr)
		}
	})
}

func TestAnItemMayBeLargerThanDynamoDBAllows(t *testing.T) {
	withStore(t, func(t *testing.T, _ *sim.World, s *store.Store) {
		var targets []string
		for i := range 30 * 500 {
			targets = append(targets, fmt.Sprintf("i-%017x on port %d is healthy", i%500*0x9e3779b97f4a7, i/500))
		}
		key := store.StatusKey("prod")
		expect(t, "saving", store.Save(t.Context(), s, key, targets, time.Now()), nil)
		items, err := s.Read(t.Context(), key)
		if got := store.Decode[[]string](items, key); err != nil || !slices.Equal(got, targets) {
			t.Errorf("got %d of %d targets, %v", len(got), len(targets), err)
		}
	})
}

func TestALargeParameterThatLacksAPartIsAnError(t *testing.T) {
	withStore(t, func(t *testing.T, w *sim.World, s *store.Store) {
		var text string
		for i := range 400 {
			text += fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i), byte(i >> 8)}))
		}
		stored, err := s.PutLarge(t.Context(), "/large", "", text)
		expect(t, "storing", err, nil)
		if got, err := s.Expand(t.Context(), "/large", stored); err != nil || got != text {
			t.Errorf("got %d of %d bytes, %v", len(got), len(text), err)
		}
		_, err = s.Put(t.Context(), slices.Max(slices.Collect(maps.Keys(w.Parameters("/large/")))), "")
		expect(t, "deleting a part", err, nil)
		if got, err := s.Expand(t.Context(), "/large", stored); err == nil {
			t.Errorf("got %d bytes and no error", len(got))
		}
	})
}
