package feature

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// Cached returns the same rows with a cache, which their subsets share. It keeps each set
// that is computed until it holds so many bytes; other sets are computed at each reading.
// Sets that are held, or have a cache, are returned as they are.
//
// Fits and searches cache sets by themselves, within [marginal.WithMemory]. Cached is for
// keeping them from one call to the next.
func (x Sets) Cached(bytes int64) Sets {
	if !x.needsCache() {
		return x
	}
	c := &setCache{compute: x.source.get, entries: make(map[int]*cachedSet, x.Len())}
	for _, row := range x.rows {
		c.entries[row] = new(cachedSet)
	}
	c.free.Store(bytes)
	return Sets{source: &setSource{get: c.get, stored: true}, rows: x.rows}
}

func (x Sets) needsCache() bool { return x.Len() > 0 && x.Validate() == nil && !x.source.stored }

// A setCache never evicts. Its readers go through all the rows again and again, so
// evicting the least recently used set would drop each just before it is needed.
type setCache struct {
	compute func(ctx context.Context, row int) (Set, error)
	entries map[int]*cachedSet
	free    atomic.Int64 // bytes
}

type cachedSet struct {
	mu   sync.Mutex // held while the set is computed, so that two folds do not both compute it
	set  Set
	kept bool
}

func (c *setCache) get(ctx context.Context, row int) (Set, error) {
	e := c.entries[row]
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.kept {
		return e.set, nil
	}
	s, err := c.compute(ctx, row)
	if err == nil && c.take(4*int64(cap(s.Values))+int64(cap(s.Bytes))+8*int64(cap(s.Positions))) {
		e.set, e.kept = s, true
	}
	return s, err
}

func (c *setCache) take(bytes int64) bool {
	for free := c.free.Load(); free >= bytes; free = c.free.Load() {
		if c.free.CompareAndSwap(free, free-bytes) {
			return true
		}
	}
	return false
}

// cacheSets gives a cache to any sets in x that are computed on demand. The caches take
// three quarters of the memory of ctx, and the context that it returns has the rest.
func cacheSets(ctx context.Context, x marginal.Input) (context.Context, marginal.Input) {
	count := 0
	mapSets(x, func(s Sets) Sets {
		if s.needsCache() {
			count++
		}
		return s
	})
	if count == 0 {
		return ctx, x
	}
	each := work.Memory(ctx) / 4 * 3 / int64(count)
	// What is left is divided among the same number of tasks as the whole was.
	tasks := work.WholeMemory(ctx) / max(work.Memory(ctx), 1)
	rest := work.DivideMemory(work.WithMemory(ctx, work.WholeMemory(ctx)/4), int(min(tasks, math.MaxInt32)))
	return rest, mapSets(x, func(s Sets) Sets { return s.Cached(each) })
}

// mapSets replaces x, or those of its views, that are Sets.
func mapSets(x marginal.Input, replace func(Sets) Sets) marginal.Input {
	switch x := x.(type) {
	case Sets:
		return replace(x)
	case marginal.Views:
		x = slices.Clone(x)
		for i := range x {
			x[i].X = mapSets(x[i].X, replace)
		}
		return x
	}
	return x
}
